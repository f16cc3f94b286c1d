import numpy as np
import pytest

from radiopose.dsp.posture import on_floor, upward_axis
from tests.monitor.acting import BOWING, JOINTS, LYING, SITTING, SQUATTING, STANDING

POSES = np.array([STANDING, SITTING, BOWING, SQUATTING, LYING, LYING * np.nan])
ONLY_LYING = [False, False, False, False, True, False]


@pytest.mark.parametrize(
    ("keypoints", "up"),
    [(POSES, "+z"), (POSES[..., [0, 2, 1]] - 5, "+y"), (POSES[..., [0, 2]] * [150, -150] + 400, "-y")],
)
def test_only_lying_is_on_the_floor_in_any_axes_and_unit(keypoints, up):
    assert upward_axis(keypoints, JOINTS) == up
    assert (
        on_floor(keypoints, JOINTS, up).tolist() == on_floor(keypoints, JOINTS, None).tolist() == ONLY_LYING
    )


def test_a_body_that_lies_toward_the_camera_is_on_the_floor():
    assert on_floor(POSES[..., [1, 2]] * [150, -150], JOINTS, "-y").tolist() == ONLY_LYING


def test_one_side_of_the_body_is_enough_and_no_legs_is_not():
    one_side = POSES.copy()
    one_side[:, 1::2] = np.nan
    assert on_floor(one_side, JOINTS, "+z").tolist() == ONLY_LYING
    assert not on_floor(POSES[:, :7], JOINTS[:7], "+z").any()
