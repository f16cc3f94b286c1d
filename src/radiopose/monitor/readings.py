"""What the monitor makes of one frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic_core import to_json

State = Literal["waiting", "person", "empty", "no_signal", "unfamiliar", "calibrating", "motion", "quiet"]


@dataclass(eq=False)
class Reading:
    """One frame's answer for one room."""

    room: str
    state: State
    time: float = 0.0  # Unix seconds at which the frame began
    frame: int = -1  # counts from 0 in each room
    simulated: bool = False
    keypoints: np.ndarray | None = None  # (joints, axes)
    radius: np.ndarray | None = None  # (joints,)
    activity: str | None = None
    csi: np.ndarray | None = None  # (links, subcarriers), for the waterfall
    links: tuple[str, ...] = ()

    def fields(self) -> dict[str, object]:
        return {
            "state": self.state,
            "time": self.time,
            "frame": self.frame,
            "simulated": self.simulated,
            "keypoints": _listed(self.keypoints),
            "radius": _listed(self.radius),
            "activity": self.activity,
        }

    @cached_property
    def json(self) -> bytes:
        """Made once, however many clients take it."""
        return as_json({"room": self.room, **self.fields()})

    def amplitude(self, link: str) -> list[float] | None:
        """One link's amplitude on each subcarrier; None if its packet was lost."""
        if self.csi is None or link not in self.links:
            return None
        row = np.abs(self.csi[self.links.index(link)])
        return _listed(row / row.mean()) if np.isfinite(row).all() and row.any() else None


def as_json(value: object) -> bytes:
    return to_json(value, inf_nan_mode="null")


def _listed(array: np.ndarray | None) -> list | None:
    return None if array is None else array.astype(float).round(5).tolist()
