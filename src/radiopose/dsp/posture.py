"""How high a body is, from any named skeleton, in pixels or metres."""

from collections.abc import Sequence

import numpy as np

from radiopose.core.skeleton import Skeleton

# Standing, the shoulders are one body length above the ankles; seated 0.7; crouching about 0.5.
LOW_SHOULDERS = 0.35
LOW_HIPS = 0.35


class Posture:
    """Reduces a skeleton to four levels (shoulders, hips, knees, ankles) and their heights."""

    def __init__(self, joints: Sequence[str], up: str) -> None:
        self._groups = _groups(Skeleton(tuple(joints)))
        self._axis, self._sign = "xyz".index(up[1]), 1.0 if up[0] == "+" else -1.0
        self.measurable = bool(self._groups.any(axis=1).all())

    def measure(self, keypoints: np.ndarray) -> np.ndarray:
        """(..., joints, axes) to (..., 4): the heights of shoulders, hips and feet, and the body's length.

        The length runs from shoulders to ankles along the body. All is NaN where a level is unknown.
        """
        levels = _levels(self._groups, keypoints)
        steps = levels[..., 1:, :] - levels[..., :-1, :]
        measures = self._sign * levels[..., self._axis]
        measures[..., 2] = np.minimum(measures[..., 2], measures[..., 3])  # kneeling, the knees are the feet
        measures[..., 3] = np.sqrt((steps * steps).sum(axis=-1)).sum(axis=-1)
        return measures


def on_floor(keypoints: np.ndarray, joints: Sequence[str], up: str | None) -> np.ndarray:
    """(frames, joints, axes) of one take to (frames,): True where shoulders and hips are down by the feet.

    A body that lies along a camera's axis looks short, so its length is taken from the whole take.
    """
    posture = Posture(joints, up or upward_axis(keypoints, joints))
    shoulders, hips, feet, length = posture.measure(keypoints).T
    if not np.isfinite(length).any():
        return np.zeros(len(keypoints), bool)
    length = np.maximum(length, np.nanpercentile(length, 80))
    return (shoulders - feet < LOW_SHOULDERS * length) & (hips - feet < LOW_HIPS * length)


def upward_axis(keypoints: np.ndarray, joints: Sequence[str]) -> str:
    """For labels that do not say which way is up: the axis along which shoulders mostly lie above hips."""
    levels = _levels(_groups(Skeleton(tuple(joints))), keypoints)
    rise = np.nansum(levels[:, 0] - levels[:, 1], axis=0)
    axis = int(np.abs(rise).argmax()) if rise.any() else len(rise) - 1
    return ("+" if rise[axis] >= 0 else "-") + "xyz"[axis]


def _groups(skeleton: Skeleton) -> np.ndarray:
    """(4, joints): 1 for the joints of each level."""

    def pair(part: str) -> list[int]:
        return skeleton.find_all(f"left_{part}", f"right_{part}")

    levels = (
        pair("shoulder") or skeleton.find_all("chest", "neck"),
        pair("hip") or skeleton.find_all("sacrum"),
        pair("knee") or pair("ankle") or pair("foot"),
        pair("ankle") or pair("foot") or pair("knee"),
    )
    groups = np.zeros((4, len(skeleton.joints)), np.float32)
    for row, positions in zip(groups, levels, strict=True):
        row[positions] = 1
    return groups


def _levels(groups: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """(..., 4, axes): the mean of each level's known joints."""
    known = np.isfinite(keypoints)
    counts = groups @ known
    return groups @ np.where(known, keypoints, 0) / np.where(counts > 0, counts, np.nan)
