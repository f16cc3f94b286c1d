"""Radio and labels onto one clock."""

import logging
import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath
from radiopose.core.labels import Labels
from radiopose.core.recording import Recording
from radiopose.dsp.clocks import ROUGH, Match, body_motion, match, radio_motion
from radiopose.formats.pairing.placing import with_labels
from radiopose.formats.pairing.sides import Side, join, read_sides
from radiopose.formats.pairing.zones import likely_cause, parse_zone, seconds_ahead

log = logging.getLogger(__name__)

WALL = ("unix", "local")
SAME_ZONE_SECONDS = 600.0  # a local clock this near to UTC's is in that zone
LONGEST_SEARCH_SECONDS = 6 * 3600.0
TOLERATED_FRAMES = 2.0  # between the clocks' offset and the motion's, before a warning


class Offset(NamedTuple):
    """What was added to the labels' times to meet one radio clock."""

    radio: str
    seconds: float
    source: str  # "clocks", "given" or "motion"
    match: Match | None = None


class Paired(NamedTuple):
    recording: Recording
    offsets: list[Offset]
    radio_seconds: float  # before it was cut to the labels


def pair(
    radio: Sequence[StrPath],
    labels: Labels | None = None,
    *,
    offsets: Sequence[float] = (),
    timezone: str | None = None,
    find_offset: bool = False,
    empty: bool = False,
    rate: float | None = None,
    senders: Collection[str] = (),
    chip: str | None = None,
    field: str | None = None,
) -> Paired:
    """Join captures, logs or recordings, one for each receiver, and label them. See `docs/labels.md`."""
    _check_request(paths := [Path(path) for path in radio], labels, offsets, find_offset, empty)
    sides = read_sides(paths, rate, senders, chip, field)
    if timezone:
        sides, labels = _in_utc(sides, labels, timezone)
    if len({side.clock for side in sides}) == 1 and sides[0].clock in WALL:
        recording, start = join([side.recording for side in sides], [side.start for side in sides])
        sides = [Side(recording, sides[0].clock, start)]
    if offsets and len(offsets) != len(sides):
        raise RadioposeError(
            f"The radio has {len(sides)} clock(s), so give --offset {len(sides)} time(s), in the "
            "files' order."
        )

    found = []
    if labels is None:
        if len(sides) > 1 and not (offsets or empty):  # In an empty room, one moment is like another.
            raise RadioposeError(
                "The captures have clocks of their own, and nothing lines them up. Give --labels, an "
                "--offset for each, or --empty if nobody was there. "
                "`radiopose record` gives boards one clock."
            )
        starts = [-offset for offset in offsets] or [0.0] * len(sides)
    else:
        givens: Sequence[float | None] = offsets or [None] * len(sides)
        placed = [_place(side, labels, given, find_offset) for side, given in zip(sides, givens, strict=True)]
        starts, found = [start for start, _ in placed], [offset for _, offset in placed]
    recording, start = join([side.recording for side in sides], starts)

    # `start` is on the labels' clock. It is Unix time too if either side knows that.
    unix = [side.start - at for side, at in zip(sides, starts, strict=True) if side.clock == "unix"]
    unix += [0.0] if labels is not None and labels.clock == "unix" else []
    recording, seconds = replace(recording, start=start + unix[0] if unix else None), recording.seconds
    if labels is not None:
        recording = _labelled(recording, start, labels)
    if empty:
        if recording.labelled.any():
            raise RadioposeError(
                f"{recording.name}: its own camera saw somebody, so it is not an empty room."
            )
        recording = replace(recording, present=np.zeros(len(recording), bool))
    return Paired(recording, found, seconds)


def _check_request(
    paths: list[Path], labels: Labels | None, offsets: Sequence[float], find_offset: bool, empty: bool
) -> None:
    if len({path.resolve() for path in paths}) < len(paths):
        raise RadioposeError(f"A file is given twice in {listed(paths)}. Give one for each receiver.")
    if offsets and find_offset:
        raise RadioposeError("Give either --offset or --find-offset, not both.")
    if not all(abs(offset) < 1e10 for offset in offsets):
        raise RadioposeError("--offset is no usable number. Give seconds.")
    if labels is None:
        if find_offset or len(offsets) == 1:
            raise RadioposeError("One offset is between radio and labels. Give --labels, or leave it out.")
        return
    if empty:
        raise RadioposeError("An empty room has no labels. Give either --empty or --labels.")
    if np.isnan(labels.keypoints).all():
        raise RadioposeError(
            "No frame of the labels shows one person. For a take with nobody in the room, "
            "give --empty instead."
        )
    if labels.time is None or (len(labels.time) > 2 and len(np.unique(labels.time)) < len(labels.time) / 2):
        raise RadioposeError(
            "The labels do not say when each frame was taken. Give --times with the video or its "
            "timestamp file, or --fps."
        )


def _in_utc(sides: list[Side], labels: Labels | None, timezone: str) -> tuple[list[Side], Labels | None]:
    zone = parse_zone(timezone)
    if labels is not None and labels.clock == "local" and labels.time is not None:
        labels = replace(labels, time=labels.time - seconds_ahead(zone, labels.time[0]), clock="unix")
    elif all(side.clock != "local" for side in sides):
        log.warning("No file has local wall time, so --timezone changes nothing.")
    return [
        Side(side.recording, "unix", side.start - seconds_ahead(zone, side.start))
        if side.clock == "local"
        else side
        for side in sides
    ], labels


def _place(side: Side, labels: Labels, given: float | None, find_offset: bool) -> tuple[float, Offset]:
    """The labels' time at the side's frame 0, and the offset that says so."""
    assert labels.time is not None
    recording, first, last = side.recording, float(labels.time.min()), float(labels.time.max())
    shared = side.clock in WALL and labels.clock in WALL
    # Without a wall clock in common, each side counts from its own beginning.
    unshifted = side.start if shared else first if labels.clock in WALL else 0.0
    fit = _match(recording, labels)
    if find_offset or (given is None and not shared):
        start = first - fit.seconds
        if fit.doubt:
            remedy = "Check that they are of one take, and give --offset."
            if fit.doubt == ROUGH:
                remedy = (
                    f"If an error of {2 * fit.error:.2f} s will do, give --offset {unshifted - start:.2f}."
                )
            raise RadioposeError(
                f"{recording.name}: its motion matches the labels' too weakly to find the offset: "
                f"{fit.doubt}. {remedy} Longer takes, with sudden moves and uneven pauses, match best."
            )
        return start, Offset(recording.name, unshifted - start, "motion", fit)

    start = unshifted - (given or 0.0)
    ahead = first - start
    apart = ahead >= recording.seconds or last < start
    if shared and (apart or (side.clock != labels.clock and abs(ahead) > SAME_ZONE_SECONDS)):
        cause = likely_cause(first - side.start, side.clock, labels.clock)
        if not apart and "time zone" not in cause:
            cause = "One of them has local time and the other UTC. Give --timezone."
        raise RadioposeError(f"{recording.name}: the labels begin {_gap(ahead)} it does. {cause}")
    if apart:
        raise RadioposeError(
            f"{recording.name}: it lasts {recording.seconds:,.1f} s, but with that offset the labels "
            "run from "
            f"{ahead:,.1f} to {last - start:,.1f} s. Check --offset, or leave it out to have it found."
        )
    tolerated = TOLERATED_FRAMES / min(recording.rate, 30) + 2 * fit.error
    if fit.doubt in (None, ROUGH) and abs(fit.seconds - ahead) > tolerated:
        log.warning(
            f"{recording.name}: the motion fits best with the labels moved by {fit.seconds - ahead:+.2f} s. "
            "Add that to --offset, or give --find-offset."
        )
    return start, Offset(recording.name, given or 0.0, "clocks" if given is None else "given")


def _match(recording: Recording, labels: Labels) -> Match:
    assert labels.time is not None
    time, rows = np.unique(labels.time, return_index=True)
    if (span := time[-1] - time[0]) > min(LONGEST_SEARCH_SECONDS, max(10 * recording.seconds, 3600)):
        return Match(0.0, 0.0, math.inf, f"the labels span {span / 3600:,.1f} hours")
    return match(
        radio_motion(recording), body_motion(time, labels.keypoints[rows], recording.rate), recording.rate
    )


def _labelled(recording: Recording, start: float, labels: Labels) -> Recording:
    """The part of the recording that the camera watched, with its labels."""
    assert labels.time is not None
    first, last = ((time - start) * recording.rate for time in (labels.time.min(), labels.time.max()))
    first, stop = min(max(round(first), 0), len(recording) - 1), round(last) + 1
    recording = with_labels(
        recording.cut(first, max(stop, first + 1)), labels, start + first / recording.rate
    )
    if not recording.labelled.any():
        raise RadioposeError(
            f"{recording.name}: the labels show nobody during the {recording.seconds:.1f} s that it shares "
            "with them. Check that they are of one take."
        )
    return recording


def _gap(seconds: float) -> str:
    size = abs(seconds)
    amount = f"{size:.1f} s" if size < 900 else f"{size / 3600:,.2f} hours"
    return f"{amount} {'after' if seconds > 0 else 'before'}"
