"""Pose labels in any known format, recognised by content."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath, decode_text
from radiopose.core.labels import Labels
from radiopose.core.skeleton import SKELETONS, Skeleton
from radiopose.formats.kinds import LOG_MAGIC
from radiopose.formats.labels import detections, native, ntu, tables
from radiopose.formats.labels.people import People, one_person
from radiopose.formats.labels.times import is_times, read_times

log = logging.getLogger(__name__)

KNOWN = "AlphaPose, OpenPose, COCO, Kinect CSV, NTU, PowerSkel or `radiopose label`"


def read_labels(
    path: StrPath,
    *,
    times: StrPath | None = None,
    fps: float | None = None,
    order: str | None = None,
    skeleton: str | None = None,
) -> Labels:
    """One person's joints. Frames that show nobody or several people are NaN, and counted.

    Args:
        times: a file with the time of each video frame, or the video itself.
        fps: the video's frame rate, if it is steady. Either replaces the labels' own times.
        order: the skeleton that the file's joints follow, where their count misleads.
        skeleton: a skeleton to convert to.
    """
    path = Path(path)
    found = _read(path)
    if isinstance(found, People):
        labels, numbers = one_person(found)
    else:
        labels, numbers = found, np.arange(len(found.keypoints))
    if order:
        if len(joints := _skeleton(order).joints) != len(labels.joints):
            raise RadioposeError(
                f"{path}: it has {len(labels.joints)} joints, but {order} has {len(joints)}."
            )
        labels = replace(labels, joints=joints)
    if times is not None or fps is not None:
        time, clock = _frame_times(path, numbers, times, fps)
        labels = replace(labels, time=time, clock=clock)
    if crowded := labels.unlabelled.get("several people"):
        log.warning(
            f"{path}: {crowded:,} of {len(labels.keypoints):,} frames show several people and are left "
            "unlabelled: radiopose is for one person in a room."
        )
    return converted(labels, skeleton) if skeleton else labels


def converted(labels: Labels, skeleton: str) -> Labels:
    source, target = Skeleton(labels.joints), _skeleton(skeleton)
    sources = source.convert(np.ones((1, len(source.joints))), target)[0]
    if unknown := [joint for joint, known in zip(target.joints, sources, strict=True) if np.isnan(known)]:
        log.warning(f"The labels have nothing for {listed(unknown)} of {skeleton}, which stay unknown.")
    confidence = (
        None if labels.confidence is None else np.nan_to_num(source.convert(labels.confidence, target))
    )
    keypoints = source.convert(labels.keypoints, target)
    return replace(labels, keypoints=keypoints, joints=target.joints, confidence=confidence)


def _skeleton(name: str) -> Skeleton:
    if name.lower() not in SKELETONS:
        raise RadioposeError(f"No skeleton is called {name!r}. Choose from {', '.join(SKELETONS)}.")
    return SKELETONS[name.lower()]


def _read(path: Path) -> Labels | People:
    if path.is_dir():
        return detections.read_folder(path)
    with path.open("rb") as file:
        head = file.read(4096)
    text = decode_text(head).lstrip()
    if head.startswith(b"PK"):
        return native.read_archive(path)
    if head.startswith(LOG_MAGIC):
        return _read_log(path)
    if head.startswith(b"\x80"):
        raise RadioposeError(f"{path}: a pickle, which could run code and is never opened. Save it as JSON.")
    if not text:
        raise RadioposeError(f"{path}: the file is empty.")
    if text.startswith(("{", "[")) or path.suffix.lower() == ".json":
        content = detections.read_json(path)
        return (
            native.from_json(path, content) if native.is_native(content) else detections.parse(path, content)
        )
    if ntu.is_ntu(text):
        return ntu.read(path)
    if is_times(text):
        raise RadioposeError(f"{path}: it holds frame times but no joints. Give it with --times.")
    if "\0" in text and not head.startswith(b"\x1f\x8b"):
        raise RadioposeError(f"{path}: not a label file. Give one from {KNOWN}.")
    return tables.read(path)


def _read_log(path: Path) -> Labels:
    from radiopose.formats.log import read_log_labels

    if (labels := read_log_labels(path)) is None:
        raise RadioposeError(f"{path}: this log holds no keypoints. `radiopose record --camera` adds them.")
    return labels


def _frame_times(
    path: Path, numbers: np.ndarray | None, times: StrPath | None, fps: float | None
) -> tuple[np.ndarray, str]:
    if numbers is None:
        raise RadioposeError(f"{path}: its image names are not numbered. Name each after its video frame.")
    if times is None:
        if not fps or not 0 < fps <= 10_000:
            raise RadioposeError(f"--fps is {fps}. Give the video's frames per second, such as 30.")
        return numbers / fps, "relative"
    if fps is not None:
        raise RadioposeError("Give either --times or --fps, not both.")
    seconds, clock = read_times(times)
    if numbers[0] > 0 and numbers[-1] == len(seconds):  # pictures numbered from 1, as FFmpeg writes them
        numbers = numbers - 1
    if numbers[-1] >= len(seconds):
        raise RadioposeError(
            f"{path} goes up to frame {numbers[-1]:,}, but {times} has {len(seconds):,} times. "
            "Check that they are of one video."
        )
    if (spare := len(seconds) - 1 - numbers[-1]) > 0.1 * len(seconds):
        log.warning(f"{times} goes on for {spare:,} frames after the last label. Are they of one video?")
    return seconds[numbers], clock
