"""Opening whatever file `info` or `plot` is given."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from radiopose.core.capture import Capture
from radiopose.core.errors import RadioposeError
from radiopose.core.files import decode_text
from radiopose.core.labels import Labels
from radiopose.core.poses import Poses
from radiopose.core.recording import Recording
from radiopose.core.source import Source
from radiopose.formats.captures import is_capture, read_capture
from radiopose.formats.datasets.powerskel import is_amplitudes, read_amplitudes
from radiopose.formats.kinds import kind_of
from radiopose.formats.labels import read_labels
from radiopose.formats.labels.times import VIDEO_SUFFIXES, is_times, read_times
from radiopose.formats.predictions import read_poses

if TYPE_CHECKING:
    from radiopose.inference.card import Card

_LABEL_SUFFIXES = {".csv", ".json", ".skeleton", ".tsv"}


class FrameTimes(NamedTuple):
    seconds: np.ndarray
    clock: str


def open_file(
    path: Path, chip: str | None = None, field: str | None = None
) -> "Capture | Labels | Recording | Poses | FrameTimes | Card | list[Source]":
    if path.is_dir():
        return _open_folder(path)
    with path.open("rb") as file:
        head = file.read(4096)
    if path.name == "model.json":
        return _open_folder(path.parent)
    match kind_of(path):
        case "recording":
            return Recording.load(path)
        case "labels":
            return read_labels(path)
        case "poses":
            return read_poses(path)
    if path.suffix.lower() in VIDEO_SUFFIXES or is_times(decode_text(head)):
        return FrameTimes(*read_times(path))
    if not is_capture(path):
        if is_amplitudes(path):
            return read_amplitudes(path)
        try:
            return read_labels(path)
        except RadioposeError:
            if _LABEL_SUFFIXES & {suffix.lower() for suffix in path.suffixes}:
                raise
    return read_capture(path, chip=chip, field=field)


def _open_folder(folder: Path) -> "Card | Labels | list[Source]":
    if (folder / "model.json").exists():
        from radiopose.inference.card import Card

        return Card.load(folder)
    if any(folder.glob("*_keypoints.json")):
        return read_labels(folder)
    from radiopose.formats.data import find_sources

    return find_sources(folder)
