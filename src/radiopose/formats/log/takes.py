"""A log as recordings, with the camera's keypoints and what the guide asked for."""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from radiopose.core.capture import Capture
from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath
from radiopose.core.recording import Recording
from radiopose.formats.log.layout import Cue
from radiopose.formats.log.reader import Contents
from radiopose.formats.pairing import to_recordings, with_labels

DOUBT_SECONDS = 1.0  # around a sighting, during which the room does not count as empty

log = logging.getLogger(__name__)


def read_takes(path: StrPath, rate: float | None = None, split: bool = True) -> Sequence[Recording]:
    """A recording for each room and, unless `split` is False, for each step of the guide.

    When split, a log may have any length: it is also cut into parts, of which one is in memory at a time.
    """
    path = Path(path)
    takes: Sequence[Recording]
    if split:
        takes = _Parts(contents := Contents.survey(path), rate)
    else:
        contents = Contents.read(path)
        takes = _takes(contents, contents.rooms(), path.stem, rate, split=False)
    if next(iter(takes), None) is not None:
        return takes
    if contents.cues and contents.packets:
        raise RadioposeError(f"{path} holds no packets from any of the guide's steps. Record it again.")
    refused = listed(f"{count:,} {cause}" for cause, count in contents.skipped.items())
    raise RadioposeError(
        f"{path} holds no packets (refused: {refused}). Run `radiopose sensors check` to see why."
    )


class _Parts(Sequence[Recording]):
    """A log's takes, read when they are asked for."""

    def __init__(self, contents: Contents, rate: float | None) -> None:
        self._contents, self._rate = contents, rate
        self._places: list[tuple[int, int]] = []  # the part of each take found so far, and its place there
        self._found = 0  # parts
        self._held: dict[int, list[Recording]] = {}

    def __len__(self) -> int:
        self._find(math.inf)
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[n] for n in range(len(self))[index]]
        self._find(index if index >= 0 else math.inf)
        part, place = self._places[index]
        return self._part(part)[place]

    def _find(self, index: float) -> None:
        while len(self._places) <= index and self._found < len(self._contents.parts):
            self._places += [(self._found, place) for place in range(len(self._part(self._found)))]
            self._found += 1

    def _part(self, number: int) -> list[Recording]:
        if number not in self._held:
            self._held.clear()
            contents, name = self._contents, self._contents.path.stem
            if len(contents.parts) > 1:
                name += f"-part{number + 1:0{len(str(len(contents.parts)))}}"
            rooms = contents.part(*contents.parts[number]).rooms()
            self._held[number] = _takes(contents, rooms, name, self._rate, split=True)
        return self._held[number]


def _takes(
    contents: Contents, rooms: dict[str, Capture], stem: str, rate: float | None, split: bool
) -> list[Recording]:
    takes: list[Recording] = []
    labels = contents.labels()
    several = len({packets.origin.room for packets in contents.packets.values()}) > 1
    for room, capture in rooms.items():
        name = f"{stem}-{_file_name(room)}" if several else stem
        streams = sorted(capture.streams, key=lambda stream: (stream.sender, stream.receiver))
        for source in to_recordings(replace(capture, streams=tuple(streams)), rate, name=name):
            whole = replace(source.load(), subject=contents.subject)
            if labels:
                whole = with_labels(whole, labels)
            spans = list(_spans(whole, contents.cues))
            whole = _with_presence(whole, spans)
            takes += _steps(whole, spans) if split and contents.cues else [whole]
    return takes


def _steps(whole: Recording, spans: list[tuple[Cue, slice]]) -> Iterator[Recording]:
    ended = 0
    for number, (cue, frames) in enumerate(spans, 1):
        # A model that has never seen anybody leave takes every exit for a fall.
        with_exit = not cue.present and whole.labelled[ended : frames.start].any()
        take = whole.cut(ended if with_exit else frames.start, frames.stop)
        take.name = f"{whole.name}-{number:02}-{_file_name(str(cue.activity))}"
        take.activity = cue.activity if cue.present else None
        take.subject = None if take.empty.all() else take.subject
        ended = frames.stop
        yield take


def _spans(recording: Recording, cues: list[Cue]) -> Iterator[tuple[Cue, slice]]:
    """The frames of each step that has any."""
    assert recording.start is not None
    edges = [math.ceil((cue.time - recording.start) * recording.rate) for cue in cues] + [len(recording)]
    for cue, first, stop in zip(cues, edges, edges[1:], strict=False):
        frames = slice(max(first, 0), min(stop, len(recording)))
        if cue.activity and frames.start < frames.stop:
            yield cue, frames


def _with_presence(recording: Recording, spans: list[tuple[Cue, slice]]) -> Recording:
    """The room is empty where the guide asked for that, unless the camera saw somebody."""
    empty = np.zeros(len(recording), bool)
    for cue, frames in spans:
        empty[frames] = not cue.present
    if not empty.any():
        return recording
    reach = round(DOUBT_SECONDS * recording.rate)
    seen = np.convolve(recording.labelled, np.ones(2 * reach + 1))[reach : reach + len(recording)] > 0
    if doubted := (empty & seen).sum():
        log.warning(
            f"{recording.name}: the camera saw somebody during {doubted / recording.rate:.1f} s of the "
            "empty room, so that time does not count as empty."
        )
    return replace(recording, present=~empty | seen)


def _file_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text)
