"""Captures to recordings."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from radiopose.core.capture import Capture, Stream
from radiopose.core.errors import RadioposeError, listed
from radiopose.core.recording import MAX_RATE, Recording
from radiopose.core.source import Source
from radiopose.dsp.framer import Framer
from radiopose.dsp.rates import frame_rate, packet_rate
from radiopose.formats.pairing.streams import STRAY_SHARE, by_layout, cut, describe, wanted

log = logging.getLogger(__name__)

# Gaps are stored as NaN, so a recording may outgrow its packets: to this size, or by this factor.
ALLOWED_BYTES, ALLOWED_GROWTH = 256 << 20, 20
BREAK_SECONDS = 60.0  # a silence at which a capture that would grow too much is parted
BLOCK_BYTES = 4 << 20  # framed at a time


@dataclass(frozen=True, eq=False)
class Take:
    """Streams of one layout, in one stretch of time, on one clock."""

    name: str
    streams: Sequence[Stream]
    rate: float
    clock: str
    synthetic: bool
    on_grid: bool  # the packets' times are those of their frames already, as in our own logs

    @property
    def packets(self) -> int:
        return sum(len(stream.time) for stream in self.streams)

    @property
    def links(self) -> tuple[str, ...]:
        return tuple(link for stream in self.streams for link in stream.links)

    @property
    def span(self) -> tuple[float, float]:
        return min(s.time.min() for s in self.streams), max(s.time.max() for s in self.streams)

    @property
    def too_sparse(self) -> bool:
        first, last = self.span
        size = (last - first) * self.rate * sum(stream.csi[0].nbytes for stream in self.streams)
        return size > max(ALLOWED_BYTES, ALLOWED_GROWTH * sum(stream.csi.nbytes for stream in self.streams))

    def between(self, first: float, last: float) -> "Take":
        streams = [cut(stream, (first <= stream.time) & (stream.time <= last)) for stream in self.streams]
        return replace(self, streams=[stream for stream in streams if len(stream.time)])

    def frame(self) -> Recording:
        if self.too_sparse:
            first, last = self.span
            raise RadioposeError(
                f"{self.name}: {self.packets:,} packets over {last - first:,.0f} s would leave nearly every "
                f"frame empty at {self.rate:g} Hz. Give a lower --rate, or choose a --sender."
            )
        tones = reduce(np.intersect1d, [stream.subcarriers for stream in self.streams])
        if odd := sorted({int(k) for stream in self.streams for k in stream.subcarriers} - set(tones)):
            log.warning(f"{self.name}: left out subcarriers {listed(odd)}, which only some links have.")
        start, opening = self._start()
        frames = int(Framer(0, 0, self.rate, opening).frame_at(np.array(self.span[1]))) + 1
        csi = np.empty((frames, len(self.links), len(tones)), self.streams[0].csi.dtype)
        rssi = np.empty(csi.shape[:2], np.float32)
        ends = np.cumsum([len(stream.links) for stream in self.streams])
        kept = 0
        for stream, end in zip(self.streams, ends, strict=True):
            links = slice(end - len(stream.links), end)
            kept += _fill(csi[:, links], rssi[:, links], stream, tones, self.rate, opening)
        if kept < 0.95 * self.packets:
            log.info(
                f"{self.name}: at {self.rate:g} frames a second, {kept:,} of {self.packets:,} packets are "
                "kept, the last of each frame."
            )
        return Recording(
            self.rate,
            csi,
            self.links,
            tuple(tones.tolist()),
            rssi if np.isfinite(rssi).any() else None,
            start=start if self.clock == "unix" else None,
            synthetic=self.synthetic,
            name=self.name,
        )

    def _start(self) -> tuple[float, float]:
        """The time at which the packets kept in frame 0 are due, and the time at which that frame opens."""
        first = self.span[0]
        if self.on_grid:
            return first, first
        # Packets that came on the frames' edges would fall to either side, and leave frames empty.
        time = _busiest(self.streams).time
        beat = self.rate * max(round((packet_rate(time) or 0) / self.rate), 1)
        turn = np.angle(np.exp(2j * np.pi * (time - first) * beat).sum()) / (2 * np.pi)
        start = first + float(np.clip(turn, -0.49, 0.49)) / beat
        # Of several packets in a frame the last is kept, which is due nearer the frame's end.
        return start, start - 1 / self.rate + 0.5 / beat


def to_recording(
    capture: Capture,
    rate: float | None = None,
    *,
    name: str = "capture",
    links: Collection[str] = (),
    senders: Collection[str] = (),
) -> Recording:
    """Frame a capture by timestamp, at `rate` or its own.

    Of several layouts it keeps the one with most of `links`, or else with most packets, and says so.
    """
    return main_take(find_takes(capture, rate, name, links, senders), links).frame()


def to_recordings(
    capture: Capture,
    rate: float | None = None,
    *,
    name: str = "capture",
    senders: Collection[str] = (),
) -> list[Source]:
    """A recording for each layout and stretch of time, called `name` if there is one, else numbered."""
    takes = [take for parts in find_takes(capture, rate, name, (), senders) for take in parts]
    if len(takes) > 1:
        takes = [replace(take, name=f"{name}-{number}") for number, take in enumerate(takes, 1)]
    return [Source(take.name, take.frame) for take in takes]


def find_takes(
    capture: Capture,
    rate: float | None,
    name: str,
    links: Collection[str] = (),
    senders: Collection[str] = (),
) -> list[list[Take]]:
    """For each layout, its stretches of time."""
    if rate is not None and not 0 < rate <= MAX_RATE:
        raise RadioposeError(f"The rate is {rate:g}. Give frames per second, from 0 to {MAX_RATE:,.0f}.")
    clock, own_rate = capture.clock, capture.rate
    if not (streams := wanted(capture, name, senders, links)):
        raise RadioposeError(f"{name}: it holds no usable packets. See what `radiopose info` says of it.")
    groups = _by_row(streams, rate, name) if clock == "none" else by_layout(streams)
    synthetic, on_grid = capture.synthetic, own_rate is not None or clock == "none"
    return [
        _stretches(
            Take(name, group, rate or own_rate or frame_rate(_busiest(group).time), clock, synthetic, on_grid)
        )
        for group in groups
    ]


def main_take(layouts: list[list[Take]], links: Collection[str] = ()) -> Take:
    def merit(take: Take) -> tuple[int, int]:
        return len(set(take.links) & set(links)), take.packets

    parts = max(layouts, key=lambda parts: max(map(merit, parts)))
    take, remedy = max(parts, key=merit), "`radiopose convert` writes a recording for each."
    if len(parts) > 1:
        raise RadioposeError(
            f"{take.name}: its clock jumps or it falls silent for long, which parts it in "
            f"{len(parts)}. {remedy}"
        )
    if others := [stream for other in layouts if other is not parts for p in other for stream in p.streams]:
        log.warning(f"{take.name}: left out other layouts: {listed(map(describe, others), 4)}. {remedy}")
    return take


def _busiest(streams: Sequence[Stream]) -> Stream:
    return max(streams, key=lambda stream: len(stream.time))


def _by_row(streams: list[Stream], rate: float | None, name: str) -> list[list[Stream]]:
    """Without a clock nothing lines streams up, so each stands alone."""
    if rate is None:
        raise RadioposeError(
            f"{name}: its packets carry no times. Give the rate they were sent at with --rate."
        )
    log.warning(f"{name}: its packets carry no times, so each is taken as one frame at {rate:g} Hz.")
    return [[replace(stream, time=np.arange(len(stream.time)) / rate)] for stream in streams]


def _stretches(take: Take) -> list[Take]:
    """The take whole, gaps and all, unless those would swamp it."""
    time = np.sort(np.concatenate([stream.time for stream in take.streams]))
    pieces = np.split(time, np.flatnonzero(np.diff(time) > BREAK_SECONDS) + 1)
    # A few stamps far from all others are a clock's fault, unless packets are always that rare.
    least = min(STRAY_SHARE * max(map(len, pieces)), 10)
    if wild := sum(len(piece) for piece in pieces if len(piece) < least):
        log.warning(f"{take.name}: left out {wild:,} packets stamped far from all others.")
        pieces = [piece for piece in pieces if len(piece) >= least]
        take = take.between(pieces[0][0], pieces[-1][-1])
    if take.too_sparse and len(pieces) <= 1 / STRAY_SHARE:
        return [take.between(piece[0], piece[-1]) for piece in pieces]
    return [take]


def _fill(
    csi: np.ndarray, rssi: np.ndarray, stream: Stream, tones: np.ndarray, rate: float, opening: float
) -> int:
    """Frame a stream into its links, in blocks so that memory stays flat. Returns the packets kept."""
    columns = slice(None) if len(tones) == len(stream.subcarriers) else np.isin(stream.subcarriers, tones)
    framer = Framer(1, csi[0].size, rate, opening, csi.dtype.type)
    order = np.argsort(stream.time, kind="stable")
    frame = framer.frame_at(stream.time[order])
    block = max(BLOCK_BYTES // csi[0].nbytes, 1)
    for first in range(0, len(csi), block):
        stop = min(first + block, len(csi))
        heard = order[slice(*np.searchsorted(frame, [first, stop]))]
        for rows in np.split(heard, range(block, len(heard), block)):
            packets = stream.csi[rows][..., columns].reshape(len(rows), csi[0].size)
            framer.push(stream.time[rows], np.zeros(len(rows), int), packets, stream.rssi[rows])
        values, rssi[first:stop] = framer.pull(stop)
        csi[first:stop] = values.reshape(-1, *csi.shape[1:])
    return 1 + int(np.count_nonzero(np.diff(frame)))
