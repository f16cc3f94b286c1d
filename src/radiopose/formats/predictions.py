"""Predicted poses on disk: .npz, .csv and COCO results."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath, atomic_file
from radiopose.core.npz import read_npz, write_npz
from radiopose.core.poses import Poses, Status
from radiopose.formats.kinds import kind_of, would_be_lost

VERSION = 1
SUFFIXES = (".npz", ".csv", ".json")
_CHUNK = 4096  # frames turned into text at a time
_DECIMALS = {"px": 2, "m": 4}
_TEXT_HEAD = re.compile(rb'frame,time,status,|\[\n(\]|\{"image_id".*"status".*"synthetic")')


def write_poses(poses: Poses, path: StrPath) -> None:
    """The suffix chooses the format; `docs/evaluation.md` describes each."""
    suffix = (path := Path(path)).suffix.lower()
    if suffix not in SUFFIXES:
        raise RadioposeError(f"{path}: poses cannot be written as {suffix!r}. Use {listed(SUFFIXES)}.")
    if path.is_file() and path.stat().st_size and not is_poses(path):
        raise would_be_lost(path, "poses")
    if suffix == ".npz":
        values = {field.name: getattr(poses, field.name) for field in fields(poses)}
        names = {key: np.asarray(values[key], str) for key in ("status", "joints", "activity")}
        write_npz(
            path, values | {key: array for key, array in names.items() if values[key] is not None}, VERSION
        )
        return
    with atomic_file(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(_csv_lines(poses) if suffix == ".csv" else _coco_lines(poses))


def is_poses(path: StrPath) -> bool:
    """Whether `write_poses` wrote it, in any of its formats."""
    with (path := Path(path)).open("rb") as file:
        return bool(_TEXT_HEAD.match(file.read(1 << 16))) or kind_of(path) == "poses"


def read_poses(path: StrPath) -> Poses:
    arrays = read_npz(Path(path), VERSION)
    if missing := [key for key in ("status", "keypoints", "joints", "unit", "rate") if key not in arrays]:
        raise RadioposeError(f"{path}: it has no {listed(missing)}. Give a file from `radiopose predict`.")
    frames, joints = arrays["status"].size, arrays["joints"].size
    layouts: dict[str, tuple[str, list[tuple[int, ...]]]] = {
        "status": ("U", [(frames,)]),
        "keypoints": ("f", [(frames, joints, 2), (frames, joints, 3)]),
        "joints": ("U", [(joints,)]),
        "radius": ("f", [(frames, joints)]),
        "activity": ("U", [(frames,)]),
        "image_size": ("iu", [(2,)]),
        **dict.fromkeys(["unit", "up"], ("U", [()])),
        **dict.fromkeys(["rate", "start", "synthetic"], ("fiub", [()])),
    }
    values: dict[str, Any] = {}
    for key in layouts.keys() & arrays:
        array, (kinds, shapes) = arrays[key], layouts[key]
        if array.dtype.kind not in kinds or array.shape not in shapes:
            raise RadioposeError(f"{path}: `{key}` is {array.dtype} {array.shape}. Run `predict` again.")
        is_tuple = key in ("joints", "image_size")
        values[key] = tuple(array.tolist()) if is_tuple else array if array.ndim else array.item()
    if not (frames and values["rate"] > 0 and np.isin(values["status"], get_args(Status)).all()):
        raise RadioposeError(
            f"{path}: its `rate` or `status` is not one that `predict` writes. Run it again."
        )
    return Poses(**values)


def spreadsheet_text(text: str) -> str:
    """With a mark before whatever a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text


def _cells(*texts: str) -> str:
    csv.writer(line := io.StringIO()).writerow(map(spreadsheet_text, texts))
    return line.getvalue().removesuffix("\r\n")


def _csv_lines(poses: Poses) -> Iterator[str]:
    axes = "xyz"[: poses.keypoints.shape[2]]
    names = [f"{joint}_{axis}" for joint in poses.joints for axis in axes]
    names += [] if poses.radius is None else [f"{joint}_radius" for joint in poses.joints]
    texts = {"status": poses.status} | ({} if poses.activity is None else {"activity": poses.activity})
    constants = {"unit": poses.unit, "synthetic": str(poses.synthetic).lower()}
    yield _cells("frame", "time", *texts, *constants, *names) + "\r\n"
    numbers = f",%.{_DECIMALS.get(poses.unit, 4)}f" * len(names)
    cells: dict[tuple[str, ...], str] = {}
    for first in range(0, len(poses), _CHUNK):
        part = slice(first, first + _CHUNK)
        values = poses.keypoints[part].reshape(len(poses.status[part]), -1)
        if poses.radius is not None:
            values = np.hstack([values, poses.radius[part]])
        rows = zip(*(column[part].tolist() for column in texts.values()), strict=True)
        for frame, (words, row) in enumerate(zip(rows, values.tolist(), strict=True), first):
            if words not in cells:
                cells[words] = _cells(*words, *constants.values())
            time = (poses.start or 0) + frame / poses.rate
            yield f"{frame},{time:.4f},{cells[words]}{(numbers % tuple(row)).replace('nan', '')}\r\n"


def _coco_lines(poses: Poses) -> Iterator[str]:
    """A result for each frame with an answer. COCO has x, y and a flag for each joint; 3D goes beside it."""
    decimals = _DECIMALS.get(poses.unit, 4)
    answered = np.flatnonzero(poses.answered)
    yield "["
    for first in range(0, len(answered), _CHUNK):
        frames = answered[first : first + _CHUNK]
        points = poses.keypoints[frames].astype(float).round(decimals)
        known = np.isfinite(points).all(axis=-1, keepdims=True)
        points = np.where(known, points, 0)
        columns: dict[str, np.ndarray] = {
            "image_id": frames,
            "category_id": np.ones(len(frames), int),
            "keypoints": np.concatenate([points[..., :2], known], axis=-1).reshape(len(frames), -1),
            "score": np.where(poses.status[frames] == "person", 1.0, 0.1),
            "status": poses.status[frames],
            "synthetic": np.full(len(frames), poses.synthetic),
        }
        if points.shape[2] == 3:
            columns["keypoints_3d"] = points.reshape(len(frames), -1)
        if poses.radius is not None:
            columns["radius"] = np.nan_to_num(poses.radius[frames]).astype(float).round(decimals)
        if poses.activity is not None:
            columns["activity"] = poses.activity[frames]
        for count, row in enumerate(
            zip(*(column.tolist() for column in columns.values()), strict=True), first
        ):
            yield (",\n" if count else "\n") + json.dumps(dict(zip(columns, row, strict=True)))
    yield "\n]\n"
