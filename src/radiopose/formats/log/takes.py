"""A log as recordings, with the camera's keypoints and what the guide asked for."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath
from radiopose.core.recording import Recording
from radiopose.formats.log.layout import Cue
from radiopose.formats.log.reader import Contents
from radiopose.formats.pairing import to_recordings, with_labels

DOUBT_SECONDS = 1.0  # around a sighting, during which the room does not count as empty

log = logging.getLogger(__name__)


def read_takes(path: StrPath, rate: float | None = None, split: bool = True) -> list[Recording]:
    """A recording for each room and, unless `split` is False, for each step of the guide."""
    path = Path(path)
    contents = Contents.read(path)
    rooms, labels = contents.rooms(), contents.labels()
    if not rooms:
        refused = listed(f"{count:,} {cause}" for cause, count in contents.skipped.items())
        raise RadioposeError(
            f"{path} holds no packets (refused: {refused}). Run `radiopose sensors check` to see why."
        )
    takes = []
    for room, capture in rooms.items():
        name = f"{path.stem}-{_file_name(room)}" if len(rooms) > 1 else path.stem
        streams = sorted(capture.streams, key=lambda stream: (stream.sender, stream.receiver))
        for source in to_recordings(replace(capture, streams=tuple(streams)), rate, name=name):
            whole = replace(source.load(), subject=contents.subject)
            if labels:
                whole = with_labels(whole, labels)
            spans = list(_spans(whole, contents.cues))
            whole = _with_presence(whole, spans)
            if not (split and contents.cues):
                takes.append(whole)
                continue
            ended = 0
            for number, (cue, frames) in enumerate(spans, 1):
                # A model that has never seen anybody leave takes every exit for a fall.
                with_exit = not cue.present and whole.labelled[ended : frames.start].any()
                take = whole.cut(ended if with_exit else frames.start, frames.stop)
                take.name = f"{whole.name}-{number:02}-{_file_name(str(cue.activity))}"
                take.activity = cue.activity if cue.present else None
                take.subject = None if take.empty.all() else take.subject
                takes.append(take)
                ended = frames.stop
    if not takes:
        raise RadioposeError(f"{path} holds no packets from any of the guide's steps. Record it again.")
    return takes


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
