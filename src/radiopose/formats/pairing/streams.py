"""Which streams of a capture belong in one recording."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from radiopose.core.capture import Capture, Stream
from radiopose.core.errors import RadioposeError, listed

log = logging.getLogger(__name__)

STRAY_SHARE = 0.05  # of the packets of the receiver's busiest stream
SHARED_TONES = 0.8  # chips differ by a tone or two within one layout
REORDER_SECONDS = 1.0  # a packet further behind than this tells of a clock set back


def describe(stream: Stream) -> str:
    shape = f"{len(stream.rx)}x{len(stream.tx)}x{len(stream.subcarriers)}"
    return f"{stream.sender}>{stream.receiver} ({stream.layout} {shape}, packets: {len(stream.time):,})"


def cut(stream: Stream, keep: np.ndarray) -> Stream:
    """The packets where `keep` is True, without copying them if they are one run."""
    rows = np.flatnonzero(keep)
    run = slice(rows[0], rows[-1] + 1) if len(rows) and rows[-1] - rows[0] < len(rows) else rows
    return replace(stream, csi=stream.csi[run], time=stream.time[run], rssi=stream.rssi[run])


def wanted(capture: Capture, name: str, senders: Collection[str], links: Collection[str]) -> list[Stream]:
    """The streams of the senders asked for, without strays or packets that the clock cannot place."""
    streams = list(capture.streams)
    if senders:
        heard = dict.fromkeys(stream.sender.lower() for stream in streams)
        asked = {sender.lower() for sender in senders}
        if not (streams := [stream for stream in streams if stream.sender.lower() in asked]):
            raise RadioposeError(
                f"{name}: it has no packets from {listed(senders)}. It heard {listed(heard)}."
            )
    if capture.rate is None:  # In our own logs, every link is meant.
        rivals = {id(s): (s.receiver, s.sender if senders else "") for s in streams}
        busiest = {rivals[id(s)]: len(s.time) for s in sorted(streams, key=lambda s: len(s.time))}
        strays = {
            s: None
            for s in streams
            if len(s.time) < STRAY_SHARE * busiest[rivals[id(s)]] and not set(s.links) & set(links)
        }
        if strays:
            log.warning(f"{name}: left out as strays, seldom heard: {listed(map(describe, strays), 4)}.")
        streams = [stream for stream in streams if stream not in strays]
    if capture.clock == "none":
        return streams
    timed = [cut(stream, _in_order(stream.time)) for stream in streams]
    if lost := sum(len(stream.time) for stream in streams) - sum(len(stream.time) for stream in timed):
        log.warning(f"{name}: left out {lost:,} packets whose time is missing, or repeats time gone by.")
    return [stream for stream in timed if len(stream.time)]


def _in_order(time: np.ndarray) -> np.ndarray:
    # The clock has reached a time once several packets in a row agree, so a wild stamp does not count.
    padded = np.concatenate([time, np.full(4, -np.inf)])
    reached = np.fmax.accumulate(reduce(np.fmin, [padded[n : n + len(time)] for n in range(5)]))
    return np.isfinite(time) & ~(time < reached - REORDER_SECONDS)


def by_layout(streams: Sequence[Stream]) -> list[list[Stream]]:
    """Groups that can share a subcarrier axis, each in the order given."""
    groups: list[list[Stream]] = []
    for stream in sorted(streams, key=lambda stream: -len(stream.time)):
        if home := next((group for group in groups if _alike(group[0], stream)), None):
            home.append(stream)
        else:
            groups.append([stream])
    order = {stream: position for position, stream in enumerate(streams)}
    return [sorted(group, key=order.__getitem__) for group in groups]


def _alike(one: Stream, other: Stream) -> bool:
    shared = len(np.intersect1d(one.subcarriers, other.subcarriers))
    return (
        one.layout == other.layout
        and one.csi.dtype == other.csi.dtype
        and shared >= SHARED_TONES * max(len(one.subcarriers), len(other.subcarriers))
    )
