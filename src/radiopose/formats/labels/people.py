"""From everyone a camera saw to the labels of one person."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from radiopose.core.errors import RadioposeError
from radiopose.core.labels import Labels

MIN_CONFIDENCE = 0.2  # below it, a pose model is guessing
MAX_JOINTS = 256


@dataclass(frozen=True, eq=False)
class People:
    format: str
    frames: int
    frame: np.ndarray  # (people,), the frame, from 0, in which each was seen
    keypoints: np.ndarray  # (people, joints, 2 or 3)
    joints: tuple[str, ...]
    confidence: np.ndarray | None = None  # (people, joints)
    numbers: np.ndarray | None = None  # (frames,), ascending places in the video, if they are known
    time: np.ndarray | None = None  # (frames,), seconds
    clock: str = "relative"
    up: str = "-y"
    image_size: tuple[int, int] | None = None


def check_joint_count(path: Path, count: int) -> None:
    if count > MAX_JOINTS:
        raise RadioposeError(
            f"{path}: it has {count:,} joints, and the limit is {MAX_JOINTS}. Export the body's."
        )


def one_person(people: People) -> tuple[Labels, np.ndarray | None]:
    """The labels, and each row's place in the video. Nothing says whose radio echo is whose, so a
    frame with company is left unlabelled."""
    crowd = np.bincount(people.frame, minlength=people.frames)
    alone = crowd[people.frame] == 1
    keypoints = np.full((people.frames, *people.keypoints.shape[1:]), np.nan, np.float32)
    with np.errstate(over="ignore"):
        keypoints[people.frame[alone]] = people.keypoints[alone]
    # Trackers write zeros for a joint that they did not see.
    known = np.asarray(np.isfinite(keypoints).all(axis=-1) & keypoints.any(axis=-1))
    confidence = None
    if people.confidence is not None:
        confidence = np.zeros(known.shape, np.float32)
        confidence[people.frame[alone]] = np.nan_to_num(people.confidence[alone]).clip(0, 1)
        known &= confidence >= MIN_CONFIDENCE
        confidence[~known] = 0
    keypoints[~known] = np.nan
    causes = {
        "nobody": crowd == 0,
        "several people": crowd > 1,
        "doubtful": (crowd == 1) & ~known.any(axis=1),
    }
    labels = Labels(
        keypoints,
        people.joints,
        "px" if keypoints.shape[-1] == 2 else "m",
        confidence,
        people.time,
        people.clock,
        people.up,
        people.image_size,
        people.format,
        {cause: int(frames.sum()) for cause, frames in causes.items() if frames.any()},
    )
    return labels, people.numbers
