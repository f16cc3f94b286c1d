import logging
from dataclasses import replace

import numpy as np
import pytest

from radiopose import RadioposeError
from radiopose.core.labels import Labels
from radiopose.formats.pairing.pair import pair
from radiopose.formats.pairing.zones import likely_cause, parse_zone, seconds_ahead
from radiopose.simulation import Room, Scene
from tests.formats.pairing.stock import write_esp32

NOON = 1_705_320_000.0  # 15 January 2024, UTC
LATE = 45  # frames by which the camera starts after the radio
STORY = ["open_door", "sitting", "hang_sign", "walking", "lying", "crank_trolley", "sitting", "open_switch"]


@pytest.fixture(scope="module")
def take():
    """With little noise, since one link of a take this short is otherwise often refused."""
    return Scene(Room(seed=300, snr_db=45), [(step, 4) for step in STORY]).recording()


@pytest.fixture(scope="module")
def files(take, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    take.csi[[0, 20], :] = np.nan_to_num(take.csi[[0, 20], :], nan=5)  # so that the files begin on time
    replace(take, keypoints=None, joints=(), confidence=None, coherent=False).save(folder / "radio.npz")
    return {
        "boot": write_esp32(folder / "boot.txt", take, 1),
        "other": write_esp32(folder / "other.txt", take, 5, first=20, boot=4290),  # its counter wraps
        "host": write_esp32(folder / "host.txt", take, 1, host=NOON),
        "host2": write_esp32(folder / "host2.txt", take, 5, first=20, host=NOON + 20 / 30),
        "recording": folder / "radio.npz",
    }


def camera(take, start=0.0, clock="relative"):
    keypoints = take.keypoints[LATE:]
    return Labels(keypoints, take.joints, "px", time=start + np.arange(len(keypoints)) / 30, clock=clock)


def assert_in_step(recording, take, links=(1,), atol=0.01):
    """Each frame holds the radio and the pose of one moment of the take."""
    frames = slice(LATE, LATE + min(len(recording), len(take) - LATE - 5))
    recording = recording.cut(0, frames.stop - LATE)
    np.testing.assert_equal(recording.csi.real, take.csi[frames][:, links].real)
    if atol:
        np.testing.assert_allclose(recording.keypoints, take.keypoints[frames], atol=atol)


def test_boot_clocks_are_lined_up_by_motion(files, take):
    recording, offsets, _ = pair([files["boot"], files["other"]], camera(take))
    assert [offset.seconds for offset in offsets] == pytest.approx([LATE / 30, (LATE - 20) / 30], abs=1 / 30)
    assert [link.partition(">")[2] for link in recording.links] == ["receiver1", "receiver2"]
    assert recording.labelled.mean() > 0.99 and recording.start is None


def test_given_offsets(files, take):
    recording = pair([files["boot"], files["other"]], camera(take), offsets=[1.5, 25 / 30]).recording
    assert_in_step(recording, take, (1, 5))
    with pytest.raises(RadioposeError, match="give --offset 2 time"):
        pair([files["boot"], files["other"]], camera(take), offsets=[1.5])
    with pytest.raises(RadioposeError, match="with that offset"):
        pair([files["boot"]], camera(take), offsets=[900])


@pytest.mark.parametrize("zone", ["+11", "Australia/Sydney"])
def test_local_labels_with_their_zone(files, take, zone):
    labels = camera(take, NOON + 11 * 3600 + 1.5, "local")
    recording = pair([files["host"], files["host2"]], labels, timezone=zone).recording
    assert_in_step(recording, take, (1, 5))
    assert recording.start == pytest.approx(NOON + 1.5, abs=1e-3, rel=0)
    with pytest.raises(RadioposeError, match=r"11.00 hours after.*--timezone \+11"):
        pair([files["host"]], labels)


def test_wall_clocks_that_disagree_with_the_motion(files, take, caplog):
    labels = camera(take, NOON + 2.0, "unix")
    pair([files["host"]], labels)
    assert float(caplog.text.split("labels moved by ")[1].split()[0]) == pytest.approx(-0.5, abs=1 / 30)
    (offset,) = pair([files["host"]], labels, find_offset=True).offsets
    assert offset.seconds == pytest.approx(-0.5, abs=1 / 30)


def test_a_recording_as_the_radio_side(files, take):
    recording, (offset,), _ = pair([files["recording"]], camera(take, NOON, "unix"))
    assert offset.seconds == pytest.approx(1.5, abs=1 / 60) and recording.synthetic
    assert recording.start == pytest.approx(NOON, abs=1 / 30, rel=0)
    assert_in_step(recording, take, range(12), atol=None)


def test_a_weak_match_is_refused(files, take):
    with pytest.raises(RadioposeError, match="too weakly"):
        pair([files["boot"]], replace(camera(take), keypoints=take.keypoints[LATE:][::-1]))


def test_receivers_without_labels_need_offsets(files, take):
    with pytest.raises(RadioposeError, match="nothing lines them up"):
        pair([files["boot"], files["other"]])
    recording = pair([files["boot"], files["other"]], offsets=[0, -20 / 30]).recording
    assert_in_step(recording.cut(LATE, len(recording)), take, (1, 5), atol=None)


def test_only_a_declared_take_is_empty(files, take):
    assert pair([files["boot"], files["other"]], empty=True).recording.empty.all()
    nobody = replace(camera(take), keypoints=np.full_like(take.keypoints[LATE:], np.nan))
    with pytest.raises(RadioposeError, match="give --empty instead"):
        pair([files["boot"]], nobody)
    with pytest.raises(RadioposeError, match="either --empty or --labels"):
        pair([files["boot"]], camera(take), empty=True)


def test_labels_without_times_or_with_absurd_ones(files, take):
    with pytest.raises(RadioposeError, match="--fps"):
        pair([files["boot"]], replace(camera(take), time=None))
    with pytest.raises(RadioposeError, match=r"labels span .* hours"):
        pair([files["boot"]], replace(camera(take), time=camera(take).time * 1e9))


def test_fast_captures_come_down_to_a_cameras_rate(shared, caplog):
    caplog.set_level(logging.INFO)
    path = shared / "captures" / "esp32" / "radar_52_tones.csv"
    assert (pair([path]).recording.rate, pair([path], rate=100).recording.rate) == (30, 100)
    assert "of 992 packets are kept" in caplog.text


def test_zones():
    hours = [
        seconds_ahead(parse_zone(zone), NOON) / 3600 for zone in ("utc", "UTC-3:30", "+0545", "Europe/Berlin")
    ]
    assert hours == [0, -3.5, 5.75, 1]
    assert seconds_ahead(parse_zone("Europe/Berlin"), NOON + 180 * 86400) == 7200
    assert "--timezone +5:30" in likely_cause(5.5 * 3600 + 20, "unix", "local")
    assert "--timezone -8." in likely_cause(8 * 3600 - 70, "local", "unix")
    assert "--offset -3600" in likely_cause(3610, "unix", "unix")
    assert "time zone" not in likely_cause(86400 * 3, "unix", "local")
    with pytest.raises(RadioposeError, match="no time zone"):
        parse_zone("Mars/Olympus")
