"""What a model says."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Status = Literal["person", "empty", "no_signal", "unfamiliar"]


@dataclass(frozen=True, eq=False, slots=True)
class Pose:
    """One frame's answer."""

    status: Status
    keypoints: np.ndarray  # (joints, 2 or 3); NaN when the room is empty or silent
    radius: np.ndarray | None = None  # (joints,), holds the true joint 90 % of the time
    activity: str | None = None
    synthetic: bool = False  # the model was trained on simulated data


@dataclass(frozen=True, eq=False)
class Poses:
    """An answer for each frame of a recording."""

    status: np.ndarray  # (frames,), a Status each
    keypoints: np.ndarray  # (frames, joints, 2 or 3); NaN when the room is empty or silent
    joints: tuple[str, ...]
    unit: str
    rate: float
    radius: np.ndarray | None = None  # (frames, joints)
    activity: np.ndarray | None = None  # (frames,), names; "" with nobody there
    up: str | None = None
    image_size: tuple[int, int] | None = None
    start: float | None = None  # Unix seconds of frame 0
    synthetic: bool = False  # the input or the model's training data was simulated

    def __len__(self) -> int:
        return len(self.status)

    @property
    def answered(self) -> np.ndarray:
        """(frames,), True where someone is shown. Unfamiliar radio shows nobody if the room seems empty."""
        return np.isin(self.status, ["person", "unfamiliar"]) & ~np.isnan(self.keypoints[:, :1]).any(
            axis=(1, 2)
        )
