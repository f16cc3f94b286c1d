"""One person's joints as a camera saw them, on the camera's own clock."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Labels:
    keypoints: np.ndarray  # (frames, joints, 2 or 3), float32; NaN where unknown
    joints: tuple[str, ...]
    unit: str  # "px" or "m"
    confidence: np.ndarray | None = None  # (frames, joints), 0 to 1
    time: np.ndarray | None = None  # (frames,), seconds; None if the file has no times
    clock: str = "relative"  # "unix", "local" (wall time of an unknown zone) or "relative"
    up: str | None = None  # the upward axis, such as "+z"
    image_size: tuple[int, int] | None = None  # width, height
    format: str = ""
    unlabelled: dict[str, int] = field(default_factory=dict)  # frames by cause
    synthetic: bool = False
