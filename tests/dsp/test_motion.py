import numpy as np
import pytest

from benchmarks import motion
from radiopose.dsp.motion import MotionDetector
from tests.monitor.acting import RATE, TONES, channel


def verdicts(detector, csi):
    return [detector.update(block) for block in np.split(csi, len(csi) // 3)]


@pytest.mark.parametrize("loss", [0, 0.5])
def test_it_calibrates_and_then_tells_motion_from_gain_and_noise(loss):
    detector = MotionDetector(2, len(TONES), RATE)
    csi = np.concatenate([channel(4), channel(3, moving=True), channel(3, noise=0.1, seed=1)])
    csi[np.random.default_rng(2).random(csi.shape[:2]) < loss] = np.nan
    said = verdicts(detector, csi)
    assert set(said[:29]) == {"calibrating"} and set(said[30:40]) == {"quiet"}
    assert set(said[47:70]) == {"motion"} and set(said[82:]) == {"quiet"}
    assert verdicts(detector, np.full((30, 2, len(TONES)), np.nan))[-1] == "no_signal"


def test_calibration_during_motion_is_flagged_and_mends_itself():
    detector = MotionDetector(2, len(TONES), RATE)
    verdicts(detector, channel(3, moving=True))
    assert detector.restless
    verdicts(detector, channel(3))
    assert not detector.restless and verdicts(detector, channel(1, moving=True))[-1] == "motion"


def test_a_router_that_switches_antennas_is_not_motion():
    csi = channel(20)
    csi[np.random.default_rng(3).random(len(csi)) < 0.3] *= 1 + 0.3 * np.cos(0.1 * TONES)
    assert "motion" not in verdicts(MotionDetector(2, len(TONES), RATE), csi)


def test_real_clips(shared):
    pairs = motion.read_pairs(shared / "esp32-presence", current=True)
    assert motion.f1(sum(motion.count(*pair) for _, *pair in pairs)) >= 0.98
