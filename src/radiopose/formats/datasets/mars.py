"""MARS (An and Ogras, 2021): radar points with Kinect joints. One recording for each contiguous piece."""

from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from radiopose.core.errors import RadioposeError
from radiopose.core.recording import Recording
from radiopose.core.skeleton import SKELETONS
from radiopose.core.source import Source, Split
from radiopose.formats.datasets import Dataset, DatasetSource
from radiopose.formats.labels.times import UNITS, unix_unit
from radiopose.formats.table import read_table

RATE = 10.0
SLOTS = 64
BREAK_FRAMES = 100  # the radar's count skips up to 12 within a recording, and over 700 between two
MOVEMENTS = (
    "left_upper_limb_extension",
    "right_upper_limb_extension",
    "both_upper_limb_extension",
    "left_front_lunge",
    "right_front_lunge",
    "squat",
    "left_side_lunge",
    "right_side_lunge",
    "left_limb_extension",
    "right_limb_extension",
)
_MOVEMENTS_OF = {"4": (*MOVEMENTS[:8], MOVEMENTS[9])}  # subject 4 left one out
# The authors' names for the joints of "mars19", in its order.
_JOINTS = (
    *("SpineBase", "SpineMid", "Neck", "Head"),
    *(part + side for side in ("Left", "Right") for part in ("Shoulder", "Elbow", "Wrist")),
    *(part + side for side in ("Left", "Right") for part in ("Hip", "Knee", "Ankle", "Foot")),
    "SpineShoulder",
)


class _Piece(NamedTuple):
    number: int
    movement: str | None
    first: int
    stop: int
    start: float | None = None


class _Tables:
    """One subject's radar and Kinect files of one split, parsed at most once."""

    def __init__(self, folder: Path, split: str) -> None:
        self.radar, self.kinect = (_table_path(folder, kind, split) for kind in ("radar", "kinect"))

    @cached_property
    def frames(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The radar's frame numbers, points (frames, slots, 5) and keypoints (frames, 19, 3)."""
        rows = read_table(self.radar).columns("Frame #", "X", "Y", "Z", "Doppler", "Intensity")
        labels = read_table(self.kinect).columns(*(f"{joint}_{axis}" for joint in _JOINTS for axis in "XYZ"))
        begins = np.r_[True, rows[1:, 0] != rows[:-1, 0]]  # numbers repeat, so a frame is a run of one
        firsts, frame = np.flatnonzero(begins), np.cumsum(begins) - 1
        if len(firsts) != len(labels):
            raise RadioposeError(
                f"{self.radar} has {len(firsts):,} frames, but {self.kinect.name} has {len(labels):,} rows. "
                "They pair one to one: copy both again."
            )
        slot = np.arange(len(rows)) - firsts[frame]
        fits = slot < SLOTS  # as the authors do
        points = np.full((len(firsts), SLOTS, 5), np.nan, np.float32)
        points[frame[fits], slot[fits]] = rows[fits, 1:]
        return rows[firsts, 0], points, labels.reshape(len(labels), -1, 3).astype(np.float32)

    def pieces(self, subject: str) -> list[_Piece]:
        """Without an index, a piece ends where the radar's count of frames jumps."""
        numbers = self.frames[0]
        edges = [0, *(np.flatnonzero(abs(np.diff(numbers)) > BREAK_FRAMES) + 1).tolist(), len(numbers)]
        movements = _MOVEMENTS_OF.get(subject, MOVEMENTS)
        named = len(edges) - 1 == len(movements)
        return [
            _Piece(n + 1, movements[n] if named else None, first, stop)
            for n, (first, stop) in enumerate(pairwise(edges))
        ]

    def load(self, piece: _Piece, subject: str, name: str) -> Recording:
        _, points, keypoints = self.frames
        if not 0 <= piece.first < piece.stop <= len(points):
            raise RadioposeError(
                f"{self.radar} has {len(points):,} frames, but index.csv lists frames {piece.first:,} to "
                f"{piece.stop:,}. Copy both again, or remove index.csv."
            )
        return Recording(
            rate=RATE,
            points=points[piece.first : piece.stop].copy(),
            keypoints=keypoints[piece.first : piece.stop],
            joints=SKELETONS["mars19"].joints,
            unit="m",
            up="+z",
            start=piece.start,
            subject=subject,
            activity=piece.movement,
            name=name,
        )


def _table_path(folder: Path, kind: str, split: str) -> Path:
    plain = folder / f"{kind}_data_{split}.csv"
    packed = plain.with_suffix(".csv.gz")
    return packed if packed.exists() and not plain.exists() else plain


def _read_index(path: Path) -> dict[tuple[str, str], list[_Piece]]:
    """The pieces of each subject and split, if the folder has a list of them. The authors' has none."""
    pieces: dict[tuple[str, str], list[_Piece]] = {}
    if not path.exists():
        return pieces
    table = read_table(path)
    numbers = table.columns("subject", "recording", "first_frame", "frames", "start_time")
    movement, split = table.find("movement"), table.find("split")
    if movement is None or split is None or not np.isfinite(numbers).all():
        raise RadioposeError(
            f"{path}: it lacks a movement, a split or a number. Copy it again, or remove it."
        )
    for row, name, part in zip(
        numbers, table.texts(movement).values(), table.texts(split).values(), strict=True
    ):
        if part.lower() not in get_args(Split):
            raise RadioposeError(f"{path}: {part!r} is no split. Write train, validate or test.")
        subject, number, first, frames = map(int, row[:4])
        start = row[4] * UNITS[unit] if (unit := unix_unit(row[4])) else None
        piece = _Piece(number, name.lower() or None, first, first + frames, start)
        pieces.setdefault((str(subject), part.lower()), []).append(piece)
    return pieces


def _subject_folders(folder: Path) -> list[Path]:
    """From the authors' repository, `synced_data`, one variant of it, or one subject."""
    for above in ("", "woutlier/", "synced_data/woutlier/"):
        if found := sorted(folder.glob(f"{above}subject*/timesplit")):
            return [path.parent for path in found]
    return [folder.resolve()] if any(folder.glob("timesplit/radar_data_*")) else []


def _sources(folder: Path) -> list[Source]:
    sources: list[Source] = []
    homes = _subject_folders(folder)
    index = _read_index(homes[0].parent / "index.csv")
    for home in homes:
        subject = home.name.removeprefix("subject")
        for split in get_args(Split):
            tables = _Tables(home / "timesplit", split)
            if not (tables.radar.exists() or tables.kinect.exists()):
                continue
            for piece in index.get((subject, split)) or tables.pieces(subject):
                name = f"{split}/{home.name}_{piece.number:02}"
                sources.append(
                    DatasetSource(name, partial(tables.load, piece, subject, name), split, subject)
                )
    return sources


MARS = Dataset("MARS", lambda folder: bool(_subject_folders(folder)), _sources)
