"""Packets as they were heard."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from radiopose.core.link import Link


@dataclass(frozen=True, eq=False)
class Stream:
    """All packets of one shape from one sender to one receiver, in the order heard."""

    sender: str
    receiver: str
    csi: np.ndarray  # (packets, rx, tx, subcarriers), complex64, or float32 for amplitude alone
    subcarriers: np.ndarray  # (subcarriers,), signed indices, ascending, without nulls
    time: np.ndarray  # (packets,), float64 seconds, unwrapped; NaN if the file has no clock
    rssi: np.ndarray  # (packets,), float32 dBm; NaN if unknown
    rx: tuple[int, ...] = (0,)  # antenna numbers along the rx axis
    tx: tuple[int, ...] = (0,)  # antenna or stream numbers along the tx axis
    layout: str = ""  # such as "HT20"
    channel: str = ""  # such as "ch6" or "2437MHz"
    variant: str = ""  # set by `Capture` on all but the longest stream between the same two nodes

    @property
    def links(self) -> tuple[str, ...]:
        """A name for each (rx, tx) pair, in the order of `csi.reshape(packets, -1, subcarriers)`."""
        sender = f"{self.sender}@{self.variant}" if self.variant else self.sender
        if self.rx == self.tx == (0,):
            return (str(Link(sender, self.receiver)),)
        return tuple(str(Link(sender, self.receiver, str(t), str(r))) for r in self.rx for t in self.tx)


class Estimate(NamedTuple):
    """The channel as one packet, or one of its training fields, measured it."""

    csi: np.ndarray  # (rx, tx, subcarriers)
    subcarriers: tuple[int, ...]
    field: str = ""  # named where a packet holds several


@dataclass(frozen=True, eq=False)
class Capture:
    format: str
    streams: tuple[Stream, ...]  # in order of first appearance
    frames: int  # accepted packets
    skipped: dict[str, int] = field(default_factory=dict)  # records by cause
    clock: str = "boot"  # "unix", "local" (wall time of an unknown zone), "boot" or "none"
    synthetic: bool = False
    notes: tuple[str, ...] = ()  # what was done to the clock, in sentences
    first: tuple[Estimate, ...] = ()  # the first packet, where that is not the first stream's first row
    rate: float | None = None  # frames per second, where the source states it

    def __post_init__(self) -> None:
        object.__setattr__(self, "streams", _told_apart(self.streams))

    @property
    def measurements(self) -> int:
        """Rows in all streams. Fewer than `frames` where each antenna sends a packet of its own."""
        return sum(len(stream.csi) for stream in self.streams)

    def first_packet(self) -> list[dict[str, Any]]:
        """Every value read from the first packet, unscaled, to check against another tool.

        As in other tools, `rx` and `tx` count the antennas that the packet has, from 0.
        """
        estimates = self.first or [
            Estimate(one.csi[0], tuple(one.subcarriers.tolist())) for one in self.streams[:1]
        ]
        return [
            {"subcarrier": one.subcarriers[k], "rx": r, "tx": t}
            | {"re": float(value.real), "im": float(value.imag)}
            | ({"field": one.field} if one.field else {})
            for one in estimates
            for (r, t, k), value in np.ndenumerate(one.csi)
            if np.isfinite(value)
        ]


def _told_apart(streams: tuple[Stream, ...]) -> tuple[Stream, ...]:
    """The longest stream between two nodes keeps the plain name, which a model can find in other files."""
    between = defaultdict(list)
    for stream in sorted(streams, key=lambda stream: -len(stream.csi)):
        between[stream.sender, stream.receiver].append(stream)
    variants = {}
    for main, *others in between.values():
        variants[main] = ""
        uses: Counter[str] = Counter()
        for stream in others:
            name = _difference(stream, main)
            uses[name] += 1
            variants[stream] = name if uses[name] == 1 else f"{name}-{uses[name]}"
    return tuple(
        one if one.variant == variants[one] else replace(one, variant=variants[one]) for one in streams
    )


def _difference(stream: Stream, main: Stream) -> str:
    """Such as "HT40", or "HT20-2x1-rx02" for antennas 0 and 2 where the main stream has others."""
    parts = [stream.layout]
    if (stream.rx, stream.tx) != (main.rx, main.tx):
        parts.append(f"{len(stream.rx)}x{len(stream.tx)}")
        if stream.rx != tuple(range(len(stream.rx))):
            parts.append("rx" + "".join(map(str, stream.rx)))
    if stream.layout == main.layout and len(stream.subcarriers) != len(main.subcarriers):
        parts.append(f"{len(stream.subcarriers)}tones")
    if stream.channel != main.channel:
        parts.append(stream.channel)
    return "-".join(filter(None, parts)) or "other"
