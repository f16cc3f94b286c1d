"""Labels in CSV: Kinect v2 with named columns, and PowerSkel's bare rows."""

import re
from pathlib import Path

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.skeleton import SKELETONS
from radiopose.formats.labels.people import People, check_joint_count
from radiopose.formats.labels.times import parse_times
from radiopose.formats.table import Table, joint_name, read_table

_TIME = (
    "timestamp",
    "time",
    "time_s",
    "time_ms",
    "timestamp_ms",
    "datetime",
    "relative_time",
    "seconds",
    "t",
)
_FRAME = ("frame", "frame_number", "frame_id", "frame_index")
_BODY = ("body", "body_id", "body_index", "tracking_id", "person", "person_id")
_CONFIDENCE = re.compile(r"(.+?)[\W_]*(?:conf|confidence|score|visibility|((?:tracking[\W_]?)?state))", re.I)
_POWERSKEL = SKELETONS["powerskel17"].joints
KINECT_REACH = 50.0  # m, far beyond what it sees


def read(path: Path) -> People:
    table = read_table(path)
    if joints := table.joints("xy")[0]:
        check_joint_count(path, len(joints))
        return _named(table)
    if table.names:
        raise RadioposeError(
            f"{path}: none of its columns ({listed(table.names)}) is a joint's. "
            "Name them like Head_x and Head_y."
        )
    keypoints = powerskel_keypoints(table)
    rows = np.arange(len(keypoints))
    return People("powerskel", len(rows), rows, keypoints, _POWERSKEL, numbers=rows)


def powerskel_keypoints(table: Table) -> np.ndarray:
    """(rows, 17, 2) in pixels, from 17 x values and then 17 y values, with -1 for a missing joint."""
    if table.values.shape[1] == 12 * 51:
        raise RadioposeError(f"{table.path}: these are PowerSkel's amplitudes. Give its labels.")
    if (width := table.values.shape[1]) != 2 * len(_POWERSKEL):
        raise RadioposeError(
            f"{table.path}: it has {width} columns, where PowerSkel's labels have 34. "
            "For other labels, add a header with names like Head_x and Head_y."
        )
    keypoints = table.numbers(range(width)).reshape(-1, 2, len(_POWERSKEL)).transpose(0, 2, 1)
    return np.where((keypoints >= 0).all(axis=-1, keepdims=True), keypoints, np.nan).astype(np.float32)


def _named(table: Table) -> People:
    joints, keypoints = table.joints("xy")
    up = "-y"
    if table.has_axis("z"):
        joints, keypoints = table.joints("xyz")
        up = _upward(table.path, keypoints)

    rows = np.arange(len(keypoints))
    time, clock, numbers = None, "relative", rows
    if (column := table.find(*_TIME)) is not None:
        time, clock = parse_times(table.path, table.texts(column))
    if (column := table.find(*_FRAME)) is not None:
        if not (abs(counted := table.numbers([column])[:, 0]) < 1e15).all():
            raise RadioposeError(f"{table.path}: some rows have no `{table.names[column]}`. Fill them in.")
        numbers = counted.astype(int)
    elif time is not None and table.find(*_BODY) is not None:  # a row for each body in view
        numbers = np.unique(time, return_inverse=True)[1]
    numbers, firsts, frame = np.unique(numbers, return_index=True, return_inverse=True)
    seen = np.nan_to_num(keypoints).any(axis=(1, 2))
    time = None if time is None else time[firsts]
    format = "keypoint table" if up == "-y" else "kinect"
    trust = _confidence(table, joints)[seen]
    confidence = None if np.isnan(trust).all() else np.nan_to_num(trust, nan=1)
    return People(
        format, len(numbers), frame[seen], keypoints[seen], joints, confidence, numbers, time, clock, up
    )


def _confidence(table: Table, joints: tuple[str, ...]) -> np.ndarray:
    """(rows, joints), from columns such as `Head_score`; NaN for a joint that has none."""
    confidence = np.full((len(table.values), len(joints)), np.nan)
    for column, name in enumerate(table.names):
        if (match := _CONFIDENCE.fullmatch(name)) and (joint := joint_name(match[1])) in joints:
            # A Kinect's states are 0 for untracked, 1 for inferred and 2 for tracked.
            confidence[:, joints.index(joint)] = table.values[:, column] / (2 if match[2] else 1)
    return confidence


def _upward(path: Path, keypoints: np.ndarray) -> str:
    """A Kinect's y is up and its z, the depth, is positive. Some exports, such as MARS, swap the two."""
    seen = keypoints[np.isfinite(keypoints).all(axis=-1) & keypoints.any(axis=-1)]
    if len(seen) and np.median(abs(seen).max(axis=1)) > KINECT_REACH:
        raise RadioposeError(f"{path}: its joints are too far off to be in metres. Convert them to metres.")
    _, y, z = (seen <= 0).mean(axis=0) if len(seen) else (0, 0, 0)
    return "+z" if z > y + 0.01 else "+y"
