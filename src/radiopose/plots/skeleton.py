"""Drawing a skeleton the right way up, on plain 2D axes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from radiopose.core.skeleton import Skeleton
from radiopose.dsp.posture import upward_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PREDICTED = "#0d9488"
TURN_DEGREES = 25.0  # a 3D body is seen from a little to one side, so that a step forward shows


def upright(keypoints: np.ndarray, up: str | None = None, turn_degrees: float = TURN_DEGREES) -> np.ndarray:
    """(..., 2 or 3) to (..., 2): right and up, as seen from the sensor. 3D is turned about the vertical.

    Without `up`, 2D is a picture's (y down) and 3D is z up.
    """
    axes = keypoints.shape[-1]
    up = up or ("-y" if axes == 2 else "+z")
    vertical = "xyz".index(up[1])
    across = keypoints[..., [axis for axis in range(axes) if axis != vertical]]
    turn = np.radians(turn_degrees if axes == 3 else 0)
    right = across[..., 0] * np.cos(turn) + across[..., -1] * np.sin(turn)
    return np.stack([right, keypoints[..., vertical] * (1 if up[0] == "+" else -1)], axis=-1)


def which_way_up(keypoints: np.ndarray, joints: tuple[str, ...], up: str | None) -> str | None:
    """`up` if it is known, or else for 3D (frames, joints, 3) what the body itself suggests."""
    return up or (upward_axis(keypoints, joints) if keypoints.shape[-1] == 3 else None)


def bounds(flat: np.ndarray, margin: float = 0.08) -> tuple[np.ndarray, np.ndarray]:
    """The low and high corners of a box round (..., 2) points, which a stray few do not stretch."""
    points = flat.reshape(-1, 2)
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return np.zeros(2), np.ones(2)
    stray = 0.1 if len(points) > 1000 else 0
    low, high = np.percentile(points, [stray, 100 - stray], axis=0)
    room = margin * ((high - low).max() or 1.0)
    return low - room, high + room


def draw_skeleton(
    axes: "Axes",
    keypoints: np.ndarray,
    joints: tuple[str, ...],
    colour: str | None = None,
    up: str | None = None,
    **style: Any,
) -> None:
    """Draw one (joints, 2 or 3) pose. 2D keeps its coordinates, so it can lie over a picture."""
    flat = _drawn(keypoints, up)
    ends = flat[np.array(Skeleton(tuple(joints)).bones, int).reshape(-1, 2)]
    strokes = np.concatenate([ends, np.full((len(ends), 1, 2), np.nan)], axis=1).reshape(-1, 2)
    style = {"color": colour or PREDICTED, "linewidth": 2, "solid_capstyle": "round", **style}
    axes.plot(*strokes.T, **style)
    axes.plot(
        *flat.T, "o", color=style["color"], markersize=1.7 * style["linewidth"], alpha=style.get("alpha")
    )


def frame_axes(
    axes: "Axes", keypoints: np.ndarray, up: str | None = None, image_size: tuple[int, int] | None = None
) -> None:
    """Fit the axes to the picture or else to (..., 2 or 3) keypoints, to scale, with up at the top."""
    flat = keypoints.shape[-1] == 2
    low, high = ((0, 0), image_size) if flat and image_size else bounds(_drawn(keypoints, up))
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    if flat and up in (None, "-y"):
        axes.invert_yaxis()


def _drawn(keypoints: np.ndarray, up: str | None) -> np.ndarray:
    as_it_is = keypoints.shape[-1] == 2 and up in (None, "-y")
    return keypoints if as_it_is else upright(keypoints, up)
