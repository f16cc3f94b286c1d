"""Encoded frames and their labels in a disposable file, so that memory stays flat as the data grows."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import IO

import numpy as np
import torch

from radiopose.core.recording import Recording
from radiopose.core.skeleton import Skeleton
from radiopose.inference.packets import Feeder
from radiopose.learning.method import Batch, Method

CHUNK = 512  # frames handled at once
OVERVIEW_FRAMES, OVERVIEW_BYTES = 20_000, 16_000_000


class Cache:
    """Takes laid end to end in `file`, one row for each frame, with a field for each of `Batch`."""

    def __init__(self, method: Method, file: IO[bytes], slots: int) -> None:
        self._method, self._file, self._slots = method, file, slots
        self._row = np.dtype([])
        self._hash = hashlib.sha256()
        self._bounds = [0]  # the first row of each take, and the end
        self._taught = np.empty(0, np.uint32)  # rows that have a label of any kind

    def __len__(self) -> int:
        return self._bounds[-1]

    @property
    def frames_in_epoch(self) -> int:
        return len(self) if self._method.scores_whole_clip else len(self._taught)

    @property
    def teaches(self) -> bool:
        return len(self._taught) > 0

    def add(self, recording: Recording, unlabelled_too: bool = False) -> None:
        feeder, labels = Feeder(self._method.radio, recording), self._labels(recording)
        taught = labels["weight"].any(axis=1)
        if self._method.scores_whole_clip or not self._method.body.joints:
            taught |= (labels["empty"] >= 0) | (labels["activity"] >= 0)
        if not taught.any():
            if not unlabelled_too:
                return
            taught = np.ones(len(recording), bool)
        for first in range(0, len(recording), CHUNK):
            chunk = slice(first, first + CHUNK)
            self._write(self._encode(feeder.feed(chunk)) | {key: labels[key][chunk] for key in labels})
        self._taught = np.append(self._taught, (len(self) + np.flatnonzero(taught)).astype(np.uint32))
        self._bounds.append(len(self) + len(recording))

    def sample(self, clips: int, rng: np.random.Generator) -> Batch:
        """Clips around labelled frames drawn at random. None crosses from one take into another."""
        method = self._method
        anchor = self._taught[rng.integers(len(self._taught), size=(clips, 1))].astype(np.int64)
        take = np.searchsorted(self._bounds, anchor, side="right")
        first, stop = np.take(self._bounds, take - 1), np.take(self._bounds, take)
        steps = np.exp(rng.uniform(-method.pace, method.pace, (clips, 1))) * np.arange(method.clip)
        steps = steps.round().astype(np.int64)
        span = steps[:, -1:]
        if method.scores_whole_clip:
            begin = np.maximum(np.minimum(anchor - rng.integers(span + 1), stop - 1 - span), first)
        else:
            begin = anchor - span
        wanted = begin + steps
        rows = self._read(wanted.clip(first, stop - 1))
        outside = (wanted < first) | (wanted >= stop)
        for key, absent in ("valid", False), ("weight", 0), ("activity", -1), ("empty", -1):
            rows[key][outside] = absent
        return _batch(rows)

    def overview(self) -> Batch:
        """The same clips each time, enough of them to take statistics from."""
        rng = np.random.default_rng(0)
        frames = min(2 * len(self), OVERVIEW_FRAMES, OVERVIEW_BYTES // self._row.itemsize)
        return self.sample(max(frames // self._method.clip, 2), rng)

    def takes(self) -> Iterator[Iterator[Batch]]:
        """Each take as consecutive batches of one clip."""
        for first, stop in zip(self._bounds, self._bounds[1:], strict=False):
            chunks = (np.arange(row, min(row + CHUNK, stop)) for row in range(first, stop, CHUNK))
            yield (_batch(self._read(rows[None])) for rows in chunks)

    def poses(self, most: int = 100_000) -> tuple[np.ndarray, np.ndarray]:
        """Keypoints, NaN where unknown, and activities of up to `most` frames from all over the data."""
        chosen = self._taught[:: -(-len(self._taught) // most)]
        keypoints, activities = [], []
        for first in range(0, len(chosen), CHUNK):
            rows = self._read(chosen[first : first + CHUNK])
            keypoints.append(np.where(rows["weight"][..., None] > 0, rows["keypoints"], np.nan))
            activities.append(rows["activity"].copy())
        return np.concatenate(keypoints), np.concatenate(activities)

    def digest(self) -> str:
        return self._hash.hexdigest()

    def _encode(self, feed: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if self._slots:
            spare = self._slots - feed["valid"].shape[1]
            feed = {key: np.pad(x, [(0, 0), (0, spare), (0, 0)][: x.ndim]) for key, x in feed.items()}
        inputs = {key: torch.from_numpy(values)[None] for key, values in feed.items()}
        with torch.no_grad():
            frames = self._method.encode(inputs["radio"], inputs.get("rssi"))
        return {"frames": frames[0].numpy(), "valid": feed["valid"]}

    def _labels(self, recording: Recording) -> dict[str, np.ndarray]:
        body, frames = self._method.body, len(recording)
        keypoints = np.full((frames, len(body.joints), body.axes), np.nan, np.float32)
        weight = np.ones(keypoints.shape[:2], np.float32)
        labelled, empty = recording.labelled, recording.empty
        if recording.keypoints is not None and labelled.any():
            order = Skeleton(recording.joints).find_all(*body.joints)
            keypoints[labelled] = recording.keypoints[labelled][:, order] if order else np.nan
            if recording.confidence is not None:
                weight = recording.confidence[:, order]
        # Where a camera found nobody, the person may have fallen or left: such frames teach nothing.
        person = labelled if labelled.any() else ~empty & bool(recording.activity)
        activity = body.activities.index(recording.activity) if recording.activity in body.activities else -1
        return {
            "keypoints": np.nan_to_num(keypoints),
            "weight": weight * np.isfinite(keypoints[..., 0]),
            "activity": np.where(person, activity, -1),
            "empty": np.where(empty, 1, np.where(person, 0, -1)).astype(np.float32),
        }

    def _write(self, columns: dict[str, np.ndarray]) -> None:
        self._row = np.dtype([(key, values.dtype, values.shape[1:]) for key, values in columns.items()])
        rows = np.empty(len(columns["valid"]), self._row)
        for key, values in columns.items():
            rows[key] = values
        self._file.seek(0, 2)
        self._hash.update(data := rows.tobytes())
        self._file.write(data)
        self._file.flush()

    def _read(self, rows: np.ndarray) -> np.ndarray:
        # Mapped anew each time, so that the pages read do not pile up in the process.
        raw = np.memmap(self._file, np.uint8, "r", shape=(len(self), self._row.itemsize))
        return np.asarray(raw).take(rows, axis=0).view(self._row)[..., 0]


@contextmanager
def open_caches(method: Method, beside: Path, slots: int) -> Iterator[tuple[Cache, Cache]]:
    """For training and validation, in files that vanish with the process.

    They lie beside the output, since the system's temporary folder may be kept in memory.
    """
    folder = next(parent for parent in beside.resolve().parents if parent.exists())
    with tempfile.TemporaryFile(dir=folder) as first, tempfile.TemporaryFile(dir=folder) as second:
        yield Cache(method, first, slots), Cache(method, second, slots)


def _batch(rows: np.ndarray) -> Batch:
    return Batch(**{field.name: torch.from_numpy(rows[field.name].copy()) for field in fields(Batch)})
