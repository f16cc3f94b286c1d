import numpy as np
import pytest

from benchmarks.clocks import simulated
from radiopose.core.recording import Recording
from radiopose.dsp.clocks import body_motion, match, radio_motion


def fit(radio, time, keypoints):
    return match(radio_motion(radio), body_motion(time, keypoints, radio.rate), radio.rate)


@pytest.fixture(scope="module")
def cases():
    return [simulated(200 + n, steps=4, camera_rate=rate, links=12) for n, rate in enumerate((30, 15))]


def test_the_offset_is_found_within_a_frame(cases):
    for radio, time, keypoints in cases:
        found = fit(radio, time + 1234.5, keypoints)
        assert found.doubt is None and found.seconds == pytest.approx(time[0], abs=1 / 30)


def test_a_camera_that_began_first_and_lost_the_person_for_a_while(cases):
    radio, time, keypoints = cases[0]
    keypoints = np.where((abs(time - 15) < 2)[:, None, None], np.nan, keypoints)
    found = fit(radio.cut(150, len(radio)), time, keypoints)
    assert found.doubt is None and found.seconds == pytest.approx(time[0] - 5, abs=1 / 30)


def test_another_takes_labels_are_refused(cases):
    assert fit(cases[0].radio, *cases[1][1:]).doubt and fit(cases[1].radio, *cases[0][1:]).doubt


def test_a_statue_and_a_glimpse_are_refused(cases):
    radio, time, keypoints = cases[0]
    assert fit(radio, time, np.ones_like(keypoints)).doubt
    assert fit(radio, time[:1], keypoints[:1]).doubt
    assert fit(radio.cut(0, 2), time, keypoints).doubt


def test_motion_that_repeats_is_refused(cases):
    radio, time, keypoints = cases[0]
    looped = Recording(30, np.tile(radio.csi, (3, 1, 1)))
    assert "repeats itself" in fit(looped, time, keypoints).doubt
