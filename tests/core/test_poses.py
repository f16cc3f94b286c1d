import numpy as np

from radiopose import Poses


def test_unfamiliar_radio_without_keypoints_is_no_answer():
    status = np.array(["person", "unfamiliar", "unfamiliar", "empty"])
    keypoints = np.ones((4, 2, 2)) * np.array([1, 1, np.nan, np.nan])[:, None, None]
    assert Poses(status, keypoints, ("a", "b"), "px", 30).answered.tolist() == [True, True, False, False]
