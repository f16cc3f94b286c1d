"""MM-Fi (Yang et al., 2023): a folder for each sequence, with a file for each tenth of a second."""

import re
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from radiopose.core.errors import RadioposeError
from radiopose.core.link import Link
from radiopose.core.recording import Recording
from radiopose.core.skeleton import SKELETONS
from radiopose.core.source import Source, Split
from radiopose.formats.datasets import Dataset, DatasetSource
from radiopose.formats.datasets.matlab import pick, read_variables

FRAME_RATE, PACKETS = 10.0, 10
LINKS = tuple(str(Link("sender", "receiver", receiver_antenna=str(antenna))) for antenna in range(3))
SUBCARRIERS = (*range(-58, -1), *range(2, 59))
_DAILY = (2, 3, 4, 5, 13, 14, 17, 18, 19, 20, 21, 22, 23, 27)
ACTIONS = {
    "3": tuple(range(1, 28)),
    "1": _DAILY,
    "2": tuple(action for action in range(1, 28) if action not in _DAILY),
}
_LEVELS = ("E[0-9][0-9]/", "S[0-9][0-9]/", "A[0-9][0-9]/")
_RADIOS = {"wifi-csi": "mat", "mmwave": "bin"}
_MAX_POINTS = 4096


def _sequences(folder: Path) -> list[Path]:
    """From the whole set, a scene, a subject or one sequence."""
    for depth in range(len(_LEVELS) + 1):
        above = "".join(_LEVELS[depth:])
        if found := {path.parent for radio in _RADIOS for path in folder.glob(above + radio)}:
            return sorted(found)
    return []


def _recognises(folder: Path) -> bool:
    return any(_frame_files(sequence, radio) for sequence in _sequences(folder) for radio in _RADIOS)


def _sources(folder: Path, split: str, protocol: str) -> list[Source]:
    sequences = _sequences(folder)
    radio = "wifi-csi" if any((sequence / "wifi-csi").is_dir() for sequence in sequences) else "mmwave"
    sources: list[Source] = []
    for sequence in sequences:
        place = re.search(r"/S(\d\d)/A(\d\d)$", sequence.absolute().as_posix())
        if not place:
            sources.append(DatasetSource(sequence.resolve().name, partial(_load, sequence, radio)))
        elif (action := int(place[2])) in ACTIONS[protocol]:
            subject = int(place[1])
            names = {"subject": f"S{subject:02}", "group": f"E{(subject + 9) // 10:02}"}
            load = partial(_load, sequence, radio, activity=f"A{action:02}", **names)
            part = _part(split, subject, ACTIONS[protocol].index(action))
            sources.append(DatasetSource(f"{names['group']}_S{subject:02}_A{action:02}", load, part, **names))
    if not sources:
        raise RadioposeError(f"{folder}: none of its actions is in protocol {protocol}. Choose another.")
    return sources


def _part(split: str, subject: int, action_position: int) -> Split:
    tested = {
        "random": subject in _random_test_subjects(action_position),
        "cross-subject": subject % 5 == 0,
        "cross-scene": subject > 30,
    }
    return "test" if tested[split] else "train"


@cache
def _random_test_subjects(action_position: int) -> list[int]:
    """The authors' draw, with the seed and ratio of their supplied configuration."""
    return (np.random.RandomState(action_position).permutation(40)[32:] + 1).tolist()


def _frame_files(sequence: Path, radio: str) -> dict[int, Path]:
    """By frame number, from 1. An empty file is a lost frame."""
    named = (
        (re.fullmatch(r"frame(\d{1,4})", p.stem), p) for p in sequence.glob(f"{radio}/*.{_RADIOS[radio]}")
    )
    return {int(match[1]): path for match, path in named if match and int(match[1]) and path.stat().st_size}


def _load(sequence: Path, radio: str, **names: Any) -> Recording:
    files = _frame_files(sequence, radio)
    if not files:
        raise RadioposeError(
            f"{sequence / radio} holds no frames. Unpack it again, or remove {sequence.name}."
        )
    first, last = min(files), max(files)
    paths = [files.get(number) for number in range(first, last + 1)]
    values: dict[str, Any]
    if radio == "mmwave":
        values, rows = {"points": _points(paths)}, 1
    else:
        values, rows = {"csi": _csi(paths), "links": LINKS, "subcarriers": SUBCARRIERS}, PACKETS
    if (labels := sequence / "ground_truth.npy").exists():
        keypoints = np.full((len(paths) * rows, 17, 3), np.nan, np.float32)
        keypoints[rows - 1 :: rows] = _labels(labels, last)[first - 1 : last]  # with a frame's last packet
        values |= {"keypoints": keypoints, "joints": SKELETONS["h36m17"].joints, "unit": "m", "up": "-y"}
    return Recording(FRAME_RATE * rows, name=str(sequence), **values, **names)


def _csi(paths: list[Path | None]) -> np.ndarray:
    """(packets, links, subcarriers)"""
    shape = len(LINKS), len(SUBCARRIERS), PACKETS
    decibels, phase = np.full((2, len(paths), PACKETS, *shape[:2]), np.nan, np.float32)
    for frame, path in enumerate(paths):
        if path:
            variables = read_variables(path, "CSIamp", "CSIphase")
            decibels[frame] = pick(path, variables, ("CSIamp",), shape).transpose(2, 0, 1)
            phase[frame] = pick(path, variables, ("CSIphase",), shape).transpose(2, 0, 1)
    amplitude = np.exp(decibels * np.float32(np.log(10) / 20))  # -inf is a true zero
    return (amplitude * (np.cos(phase) + 1j * np.sin(phase))).reshape(-1, *shape[:2])


def _points(paths: list[Path | None]) -> np.ndarray:
    """(frames, slots, 5)"""
    for path in filter(None, paths):
        if (size := path.stat().st_size) % 40 or size > 40 * _MAX_POINTS:
            raise RadioposeError(
                f"{path}: {size:,} bytes are not up to {_MAX_POINTS:,} points of five float64. Copy it again."
            )
    clouds = [np.fromfile(path, "<f8").reshape(-1, 5) if path else np.empty((0, 5)) for path in paths]
    points = np.full((len(clouds), max(map(len, clouds)), 5), np.nan, np.float32)
    for frame, cloud in enumerate(clouds):
        points[frame, : len(cloud)] = cloud
    return points


def _labels(path: Path, frames: int) -> np.ndarray:
    try:
        labels = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise RadioposeError(f"{path}: not a readable .npy file ({error}). Copy it again.") from error
    if labels.dtype.kind != "f" or labels.shape[1:] != (17, 3) or len(labels) < frames:
        raise RadioposeError(
            f"{path}: its shape is {labels.shape}; it should be ({frames}, 17, 3). Copy it again."
        )
    return labels


MMFI = Dataset("MM-Fi", _recognises, _sources, ("random", "cross-subject", "cross-scene"), tuple(ACTIONS))
