"""Packets as they were heard."""

from dataclasses import dataclass, field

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
    layout: str = ""  # such as "HT20"; tells apart streams between the same two nodes

    @property
    def links(self) -> tuple[str, ...]:
        """A name for each (rx, tx) pair, in the order of `csi.reshape(packets, -1, subcarriers)`."""
        if self.rx == self.tx == (0,):
            return (str(Link(self.sender, self.receiver)),)
        return tuple(str(Link(self.sender, self.receiver, str(t), str(r))) for r in self.rx for t in self.tx)


@dataclass(frozen=True, eq=False)
class Capture:
    format: str
    streams: tuple[Stream, ...]  # in order of first appearance
    frames: int  # accepted packets
    skipped: dict[str, int] = field(default_factory=dict)  # records by cause
    clock: str = "boot"  # "unix", "local" (wall time of an unknown zone), "boot" or "none"
    synthetic: bool = False
    rate: float | None = None  # frames per second, where the source states it
