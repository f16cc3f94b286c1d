"""The little of each recording that the report draws."""

from dataclasses import dataclass

import numpy as np

from radiopose.plots.skeleton import which_way_up

FRAMES = 12
TRACE_SECONDS, TRACE_POINTS = 30.0, 300


@dataclass(frozen=True, eq=False)
class Examples:
    """Arrays with a first axis of two hold the prediction and then the truth."""

    joints: tuple[str, ...]
    up: str | None
    seconds: np.ndarray  # (frames,), evenly spread over the labelled frames
    poses: np.ndarray  # (2, frames, joints, axes)
    trace_joint: str  # the one that moves most
    trace_seconds: np.ndarray  # (points,)
    trace: np.ndarray  # (2, points, axes)

    @classmethod
    def pick(
        cls,
        joints: tuple[str, ...],
        up: str | None,
        seconds: np.ndarray,
        predicted: np.ndarray,
        truth: np.ndarray,
    ) -> "Examples":
        frames = np.unique(((np.arange(FRAMES) + 0.5) / FRAMES * len(truth)).astype(int))
        stop = int(np.searchsorted(seconds, seconds[0] + TRACE_SECONDS))
        early = np.arange(0, stop, -(-stop // TRACE_POINTS))
        joint = int(np.ma.masked_invalid(truth[early]).var(axis=0).sum(axis=-1).argmax())
        return cls(
            joints,
            which_way_up(truth, joints, up),
            seconds[frames],
            np.stack([predicted[frames], truth[frames]]),
            joints[joint],
            seconds[early],
            np.stack([predicted[early, joint], truth[early, joint]]),
        )
