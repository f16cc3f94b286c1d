"""What every reader fills: a block of packets at a time, sorted into streams."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from radiopose.core.capture import Capture, Estimate, Stream
from radiopose.core.errors import RadioposeError, listed
from radiopose.formats.captures.records import read_at
from radiopose.formats.captures.source import Source
from radiopose.formats.captures.timing import time_line
from radiopose.formats.captures.unpack import Payload

MAX_STREAMS = 10_000
MAC_BITS = (1 << 48) - 1
NO_SENDER = -1
_MOST_GROWTH = 32  # at a time, since the rest of a file may hold nothing


class Shape(NamedTuple):
    """What packets must share, beside their sender, to be one stream."""

    layout: str
    subcarriers: tuple[int, ...]
    rx: tuple[int, ...] = (0,)
    tx: tuple[int, ...] = (0,)
    channel: str = ""


class Heard(NamedTuple):
    """What is known of each packet of a block, beside its CSI. Every array is (packets,)."""

    sender: np.ndarray  # from `senders`
    rssi: np.ndarray  # dBm; NaN if unknown
    clocks_us: tuple[np.ndarray, ...]  # the likeliest first; 0 where one gave nothing
    host_s: np.ndarray | None = None  # the host's wall clock; NaN where unknown
    tag: np.ndarray | None = None  # whatever the reader's `regroup` needs


class Batch(NamedTuple):
    shape: Shape
    payload: Payload
    rows: np.ndarray  # ascending: which of the block's packets these are


class _Growing:
    """One stream's CSI, in an array sized by a guess at the whole file, so that it is seldom copied."""

    def __init__(self, shape: Shape) -> None:
        self.csi = np.empty((0, len(shape.rx), len(shape.tx), len(shape.subcarriers)), np.complex64)
        self.count = 0
        self.packets: list[np.ndarray] = []  # their numbers in the file

    def extend(self, packets: np.ndarray, share_read: float) -> np.ndarray:
        """The rows to fill for these packets."""
        first, self.count = self.count, self.count + len(packets)
        self.packets.append(packets)
        if self.count > len(self.csi):
            room = int(self.count * min(1.1 / share_read, _MOST_GROWTH))
            filled, self.csi = self.csi[:first], np.empty((room, *self.csi.shape[1:]), np.complex64)
            self.csi[:first] = filled
        return self.csi[first : self.count]

    def finish(self) -> np.ndarray:
        self.csi.resize((self.count, *self.csi.shape[1:]), refcheck=False)
        return self.csi


@dataclass
class Packets:
    source: Source
    format: str
    chip: str | None = None  # the user's choices, as in `read_capture`
    training_field: str | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    frames: int = 0
    # What a reader may set:
    notes: list[str] = field(default_factory=list)
    wall_clock: str = ""  # "unix" or "local"
    first: tuple[Estimate, ...] = ()  # as in `Capture`
    regroup: Callable[[Stream, np.ndarray, np.ndarray], Iterable[tuple[int, Stream]]] | None = None
    _heard: list[Heard] = field(default_factory=list)
    _streams: dict[tuple[Shape, int], _Growing] = field(default_factory=dict)

    @property
    def causes(self) -> str:
        """Why records were skipped, for a message."""
        return listed(f"{cause}: {count:,}" for cause, count in (+self.skipped).most_common())

    def add(self, heard: Heard, batches: Iterable[Batch]) -> None:
        """Decode a block. Its packets that are in no batch are left out, and should be counted as skipped."""
        pieces = defaultdict(list)
        accepted = np.zeros(len(heard.sender), bool)
        for shape, payload, rows in batches:
            accepted[rows] = True
            for (sender,), part in groups(heard.sender[rows]):
                pieces[shape, sender].append((payload._replace(starts=payload.starts[part]), rows[part]))
        numbers = self.frames - 1 + np.cumsum(accepted)
        for key, alike in pieces.items():
            rows = np.sort(np.concatenate([rows for _, rows in alike])) if len(alike) > 1 else alike[0][1]
            csi = self._growing(key).extend(numbers[rows], self.source.share_read)
            for payload, part in alike:
                payload.unpack_into(csi, rows.searchsorted(part) if len(alike) > 1 else np.arange(len(rows)))
        if pieces:
            self.frames = int(numbers[-1]) + 1
            clocks = tuple(ticks[accepted] for ticks in heard.clocks_us)
            host, tag = (None if array is None else array[accepted] for array in (heard.host_s, heard.tag))
            self._heard.append(Heard(np.empty(0), heard.rssi[accepted], clocks, host, tag))

    def finish(self) -> Capture:
        if not self.frames:
            raise RadioposeError(
                f"{self.source.path}: no valid frames in this {self.format} file (skipped: {self.causes}). "
                "Check that the capture tool was reporting CSI, and record again."
            )
        _, rssi, clocks, host, tags = zip(*self._heard, strict=True)
        every_rssi = np.concatenate(rssi, dtype=np.float32)
        every_tag = np.concatenate(tags) if self.regroup else np.empty(0)
        line = time_line(
            [np.concatenate(ticks, dtype=np.int64) for ticks in zip(*clocks, strict=True)],
            None if host[0] is None else np.concatenate(host),
            self.wall_clock,
        )
        streams: dict[int, Stream] = {}  # by the number of the first packet
        while self._streams:
            (shape, sender), growing = self._streams.popitem()
            packets = np.concatenate(growing.packets)
            arrays = growing.finish(), np.array(shape.subcarriers), line.seconds[packets], every_rssi[packets]
            labels = shape.rx, shape.tx, shape.layout, shape.channel
            stream = Stream(sender_name(sender), "receiver", *arrays, *labels)
            streams.update(
                self.regroup(stream, packets, every_tag[packets]) if self.regroup else {packets[0]: stream}
            )
        return Capture(
            self.format,
            tuple(streams[first] for first in sorted(streams)),
            self.frames,
            dict((+self.skipped).most_common()),
            line.clock,
            notes=(*self.notes, *line.notes),
            first=self.first,
        )

    def _growing(self, key: tuple[Shape, int]) -> _Growing:
        if key not in self._streams:
            if len(self._streams) == MAX_STREAMS:
                raise RadioposeError(
                    f"{self.source.path}: it holds over {MAX_STREAMS:,} pairs of sender and shape, so it is "
                    "damaged or unfiltered. Capture again, filtering by the sender's address."
                )
            self._streams[key] = _Growing(key[0])
        return self._streams[key]


def senders(data: np.ndarray, places: np.ndarray, present: np.ndarray | bool = True) -> np.ndarray:
    """The MAC addresses at these bytes, as numbers."""
    return np.where(present, read_at(data, places, "<i8") & MAC_BITS, NO_SENDER)


def sender_name(sender: int) -> str:
    return "unknown" if sender == NO_SENDER else sender.to_bytes(6, "little").hex(":")


def groups(*columns: np.ndarray) -> Iterator[tuple[list[int], np.ndarray]]:
    """Each distinct row of the integer columns, with the ascending indices at which it occurs."""
    if not (count := len(columns[0])):
        return
    varying = [column for column in columns if (column != column[0]).any()]
    order = np.lexsort(varying) if varying else np.arange(count)
    changes = np.zeros(count - 1, bool)
    for column in varying:
        changes |= np.diff(column[order]) != 0
    for first, stop in pairwise([0, *np.flatnonzero(changes) + 1, count]):
        yield [int(column[order[first]]) for column in columns], order[first:stop]
