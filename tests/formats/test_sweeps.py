import json
import tracemalloc

import numpy as np
import pytest
from scipy.constants import speed_of_light as c

from benchmarks.radar import CARRIER, CONDITIONS, RATE, SWEEP, Echo, dechirped, errors, targets_in, trial
from radiopose.core.errors import RadioposeError
from radiopose.core.recording import Recording
from radiopose.formats.sigmf import write_sigmf
from radiopose.formats.sweeps import Sweeps

ROOM = [Echo(0.3, 0), Echo(5.2, -15)]
MOVER = Echo(4, -40, 0.8)


def written(folder, *signals):
    write_sigmf(folder / "a.sigmf-meta", [np.array(signals)], RATE, CARRIER, "simulated")
    return folder / "a.sigmf-meta"


@pytest.mark.parametrize("bandwidth", [25e6, 150e6])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_faint_mover_is_found_and_nothing_else(tmp_path, condition, bandwidth):
    worst, false = trial(bandwidth, CONDITIONS[condition], seed=1000, folder=tmp_path)
    assert worst is not None
    assert false == 0


@pytest.mark.parametrize("bandwidth", [25e6, 150e6])
def test_two_movers_are_told_apart_despite_an_unbalanced_mixer(tmp_path, bandwidth):
    movers = [Echo(2.5, -10, 1.1), Echo(6, -40, -0.6)]
    signal = dechirped(ROOM + movers, bandwidth, seconds=0.3)
    targets = targets_in(signal + 0.03 * signal.conj(), bandwidth, tmp_path)
    assert (np.array([errors(*pair) for pair in zip(targets, movers, strict=True)]) < (0.5, 0.03)).all()


@pytest.mark.parametrize("swapped", [False, True])
def test_the_other_sign_convention_draws_a_warning(tmp_path, caplog, swapped):
    signal = dechirped([*ROOM, MOVER], 150e6, seconds=0.3)
    assert bool(targets_in(signal.conj() if swapped else signal, 150e6, tmp_path)) != swapped
    assert ("negative range" in caplog.text) == swapped


def test_silence_has_no_target(tmp_path):
    assert targets_in(np.zeros(50_000, complex), 25e6, tmp_path) == []


@pytest.mark.parametrize(("late", "first"), [(0, 0), (0.4, 150), (0.9, 25)])
def test_the_first_sweep_is_found(tmp_path, late, first):
    path = written(tmp_path, dechirped(ROOM, 25e6, 0.1, late=late))
    assert Sweeps(path, 25e6, SWEEP).first == pytest.approx(first, abs=1)


def test_a_recording_is_the_response_across_the_band(tmp_path):
    path = written(tmp_path, *(dechirped([Echo(metres, 0)], 150e6, 0.2) for metres in (3, 7)))
    recording = Sweeps(path, 150e6, SWEEP).to_recording()
    assert (recording.csi.shape, recording.rate, recording.coherent) == ((6, 2, 64), 30, True)
    slopes = np.polyfit(np.arange(64) * 150e6 / 64, np.unwrap(np.angle(recording.csi[0])).T, 1)[0]
    assert -slopes * c / (4 * np.pi) == pytest.approx([3, 7], rel=0.01)


def test_a_recording_keeps_the_phase_of_a_mover(tmp_path):
    recording = Sweeps(written(tmp_path, dechirped([MOVER], 25e6, 0.2, -90)), 25e6, SWEEP).to_recording(200)
    turn = np.angle(recording.csi[1:] / recording.csi[:-1]).mean()
    assert turn == pytest.approx(-4 * np.pi * MOVER.speed * CARRIER / c / 200, rel=0.01)


@pytest.mark.parametrize(
    ("bandwidth", "sweep", "cause"),
    [
        (25, SWEEP, "Both are in Hz"),
        (float("nan"), SWEEP, "Both are in Hz"),
        (25e6, 1, "Give seconds"),
        (25e6, 0.00101, "not a whole number"),
        (25e6, 0.02, "5 whole sweeps"),
        (25e6, 0.0008, r"repeat every 250\.0 samples"),
        (25e6, 0.002, r"repeat every 250\.0 samples"),
        (25e6, 0.0005, r"repeat every 250\.0 samples"),
    ],
)
def test_settings_that_do_not_fit_the_file_are_refused(tmp_path, bandwidth, sweep, cause):
    with pytest.raises(RadioposeError, match=cause):
        Sweeps(written(tmp_path, dechirped(ROOM, 25e6, 0.1)), bandwidth, sweep)


def test_memory_does_not_follow_the_file(tmp_path):
    def peak(repeats):
        sweeps = Sweeps(written(tmp_path, np.tile(signal, repeats)), 25e6, SWEEP)
        tracemalloc.start()
        sweeps.survey()
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    signal = dechirped(ROOM, 25e6, 1)
    assert peak(10) < 1.3 * peak(1)


def test_the_command_reports_draws_and_converts(cli, tmp_path):
    settings = [written(tmp_path, dechirped([*ROOM, MOVER], 150e6)), "--bandwidth", 150e6, "--sweep", SWEEP]
    facts = json.loads(
        cli("radar", *settings, "--json", "-o", tmp_path / "a.npz", "--plot", tmp_path / "a.png").stdout
    )
    assert facts["range_resolution_m"] == pytest.approx(1, rel=0.01)
    assert facts["synthetic"]
    assert [target["speed_m_s"] for target in facts["targets"]] == pytest.approx([0.8] * 3, abs=0.02)
    assert Recording.load(tmp_path / "a.npz").synthetic
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "also an input" in cli("radar", *settings, "-o", tmp_path / "a.sigmf-data", fails=True).stderr
