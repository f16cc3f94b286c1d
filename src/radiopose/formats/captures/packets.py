"""What every reader fills: batches of like packets, which become streams once the file has ended."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from radiopose.core.capture import Capture, Estimate, Stream
from radiopose.core.errors import RadioposeError
from radiopose.formats.captures.records import read_at
from radiopose.formats.captures.timing import time_line
from radiopose.formats.captures.unpack import Payload

MAX_SHAPES = 1_000
MAX_STREAMS = 50_000
NO_SENDER = -1


class Shape(NamedTuple):
    """What packets must share, beside their sender, to be one stream."""

    layout: str
    subcarriers: tuple[int, ...]
    rx: tuple[int, ...] = (0,)
    tx: tuple[int, ...] = (0,)
    channel: str = ""


class Heard(NamedTuple):
    """What is known of each packet beside its CSI. Every array is (packets,)."""

    place: np.ndarray  # grows along the file; packets that share it are one measurement
    sender: np.ndarray  # from `senders`
    rssi: np.ndarray  # dBm; NaN if unknown
    clocks_us: tuple[np.ndarray, ...]  # the likeliest first; 0 where one gave nothing
    host_s: np.ndarray | None = None  # the host's wall clock; NaN where unknown
    link: np.ndarray | None = None  # where a packet holds one link alone: its index in rx * tx


@dataclass
class Packets:
    path: Path
    format: str
    chip: str | None = None  # the user's choices, as in `read_capture`
    training_field: str | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    wall_clock: str = ""  # "unix" or "local", from a reader that knows
    first: tuple[Estimate, ...] = ()  # from a reader whose first packet is not a stream's first row
    _heard: list[Heard] = field(default_factory=list)
    _payloads: dict[Shape, list[tuple[Payload, np.ndarray]]] = field(default_factory=dict)
    _count: int = 0

    def add(self, shape: Shape, payload: Payload, heard: Heard, rows: np.ndarray) -> None:
        """Take the packets in `payload`: those `rows` of `heard`, which is one object for a whole block."""
        if not self._heard or self._heard[-1] is not heard:
            self._count += len(self._heard[-1].place) if self._heard else 0
            self._heard.append(heard)
        self._payloads.setdefault(shape, []).append((payload.lean(), self._count + rows))
        if len(self._payloads) > MAX_SHAPES:
            raise self._too_varied(f"{MAX_SHAPES:,} shapes of packet")

    def __bool__(self) -> bool:
        return bool(self._payloads)

    def finish(self) -> Capture:
        if not self:
            causes = "; ".join(f"{count:,} {cause}" for cause, count in self.skipped.most_common(5) if count)
            raise RadioposeError(
                f"{self.path}: this {self.format} file has no valid frames ({causes or 'no records'}). "
                "Check that the capture tool was reporting CSI, and record again."
            )
        heard = self._joined()
        accepted = np.zeros(len(heard.place), bool)
        for batches in self._payloads.values():
            for _, rows in batches:
                accepted[rows] = True
        kept = slice(None) if accepted.all() else accepted
        host = None if heard.host_s is None or np.isnan(heard.host_s).all() else heard.host_s[kept]
        line = time_line([ticks[kept] for ticks in heard.clocks_us], host, self.wall_clock)
        time = np.empty(len(accepted))
        time[kept] = line.seconds
        streams: dict[int, Stream] = {}
        for shape, batches in self._payloads.items():
            for row, stream in _streams(shape, batches, heard, time):
                streams[row] = stream
                if len(streams) > MAX_STREAMS:
                    raise self._too_varied(f"{MAX_STREAMS:,} pairs of sender and shape")
        return Capture(
            self.format,
            tuple(streams[row] for row in sorted(streams)),
            len(line.seconds),
            dict((+self.skipped).most_common()),
            line.clock,
            notes=(*self.notes, *line.notes),
            first=self.first,
        )

    def _joined(self) -> Heard:
        place, sender, rssi, clocks, host, link = zip(*self._heard, strict=True)
        self._heard.clear()
        return Heard(
            np.concatenate(place),
            np.concatenate(sender),
            np.concatenate(rssi, dtype=np.float32),
            tuple(np.concatenate(ticks, dtype=np.int64) for ticks in zip(*clocks, strict=True)),
            None if host[0] is None else np.concatenate(host),
            None if link[0] is None else np.concatenate(link),
        )

    def _too_varied(self, limit: str) -> RadioposeError:
        return RadioposeError(
            f"{self.path}: it holds over {limit}, so it is damaged or unfiltered. "
            "Capture again, filtering by the sender's address."
        )


def _streams(
    shape: Shape, batches: list[tuple[Payload, np.ndarray]], heard: Heard, time: np.ndarray
) -> Iterator[tuple[int, Stream]]:
    """A stream for each sender, with its first packet's index. Empties `batches`, to free their blocks."""
    packets = np.concatenate([rows for _, rows in batches])
    sender = heard.sender[packets]
    order = np.lexsort((packets, sender)) if np.ptp(sender) else np.argsort(packets, kind="stable")
    opens = np.diff(heard.place[packets[order]], prepend=-1) != 0
    leaders = packets[order[opens]]
    target = np.empty(len(packets), np.int64)
    target[order] = np.cumsum(opens) - 1
    csi = np.empty((len(leaders), len(shape.rx), len(shape.tx), len(shape.subcarriers)), np.complex64)
    if heard.link is not None:
        links = len(shape.rx) * len(shape.tx)
        target = target * links + heard.link[packets]
        if len(packets) < len(leaders) * links:
            csi.fill(np.nan)
    while batches:
        payload, rows = batches.pop(0)
        with np.errstate(over="ignore", invalid="ignore"):  # damaged floats may be anything
            payload.unpack_into(csi, target[: len(rows)])
        target = target[len(rows) :]
    sender, subcarriers = heard.sender[leaders], np.array(shape.subcarriers)
    for first, stop in pairwise([0, *np.flatnonzero(np.diff(sender)) + 1, len(sender)]):
        rows = leaders[first:stop]
        arrays = csi[first:stop], subcarriers, time[rows], heard.rssi[rows]
        name = sender_name(int(sender[first]))
        yield int(rows[0]), Stream(name, "receiver", *arrays, shape.rx, shape.tx, shape.layout, shape.channel)


def senders(data: np.ndarray, places: np.ndarray, present: np.ndarray | bool = True) -> np.ndarray:
    """The MAC addresses at these bytes, as numbers."""
    return np.where(present, read_at(data, places, "<i8") & (1 << 48) - 1, NO_SENDER)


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
