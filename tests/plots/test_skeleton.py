import numpy as np
import pytest
from matplotlib.figure import Figure

from radiopose.plots.skeleton import draw_skeleton, frame_axes


@pytest.mark.parametrize(
    ("head", "up"),
    [
        ([0, -1], None),
        ([0, 1], "+y"),
        ([0, 0, 1], "+z"),
        ([0, -1, 0], "-y"),
        ([0, 1, 0], "+y"),
        ([-1, 0], "-x"),
    ],
)
def test_the_head_is_above_the_neck_on_the_page(head, up):
    keypoints, axes = np.array([head, np.zeros(len(head))]), Figure().subplots()
    draw_skeleton(axes, keypoints, ("head", "neck"), up=up)
    frame_axes(axes, keypoints, up)
    bones, joints = axes.lines
    on_page = axes.transData.transform(joints.get_xydata())
    assert on_page[0, 1] > on_page[1, 1] and on_page[0, 0] == pytest.approx(on_page[1, 0])
    assert np.isfinite(bones.get_xydata()).all(axis=1).sum() == 2
