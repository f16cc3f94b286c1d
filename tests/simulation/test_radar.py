import numpy as np
import pytest

from radiopose.formats.sigmf import write_sigmf
from radiopose.formats.sweeps import Sweeps
from radiopose.simulation import Room, Scene

ROOM = Room(unit="m", radar={"position": (3, 0.5, 1.1), "bandwidth": 160e6, "receivers": 2})


def swept(scene, folder):
    write_sigmf(folder / "scene.sigmf-meta", scene.sweeps(), 1e6, 5.75e9, "simulated")
    return Sweeps(folder / "scene.sigmf-meta", 160e6, 1e-3)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    scene = Scene(ROOM, [("walking", 1)])
    return scene.recording(), swept(scene, tmp_path_factory.mktemp("walk"))


def test_the_strongest_target_is_the_walker(walk):
    recording, sweeps = walk
    antennas = np.add(ROOM.radar.position, [[[-0.08, 0, 0]], [[0.08, 0, 0]], [[1.5, 0, 0]]])
    out, *back = np.linalg.norm(recording.keypoints[:, 1] - antennas, axis=-1)
    ranges = (out + back) / 2  # as each receiver sees the chest
    speeds = np.gradient(ranges, axis=1) * recording.rate
    strongest = {target.time_s: target for target in sweeps.survey().targets[::-1]}.values()
    times, found_ranges, found_speeds, _ = np.array(list(strongest)).T
    frames = (times * recording.rate).astype(int)
    assert len(frames) > 10
    assert np.median(np.abs(found_ranges - ranges[:, frames]).min(axis=0)) < 0.3
    assert np.median(np.abs(found_speeds - speeds[:, frames]).min(axis=0)) < 0.1


def test_frames_made_from_sweeps_are_the_simulators_own(walk):
    direct, converted = walk[0], walk[1].to_recording()
    assert (direct.links, direct.subcarriers, direct.rate) == (converted.links, converted.subcarriers, 30)
    assert direct.coherent
    assert converted.coherent
    still = direct.csi[:10].mean(axis=0)
    assert np.abs(converted.csi[:10] - still).mean() < 0.01 * np.abs(still).mean()


def test_an_empty_room_has_no_target(tmp_path):
    assert swept(Scene(ROOM, [("empty", 0.6)]), tmp_path).survey().targets == []
