"""One room's live frames: which packets are still awaited, and when to stop waiting."""

import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from radiopose.dsp.framer import Framer
from radiopose.formats import wire
from radiopose.sensors.site import Room

WAIT = 0.03  # seconds from a round's first datagram until its frame goes without the others
SILENCE = 0.5  # seconds that a round is awaited while nothing at all comes
ABSENT = 1.0  # seconds after which a silent node is no longer awaited
LONGEST_GAP = 10.0  # seconds; if the host sleeps for longer, no empty frames are made for that time
LAYOUT_LEAD = 100  # packets by which another layout must outnumber a settled one to replace it
_ROUNDING = 1e-4  # seconds


@dataclass(frozen=True, eq=False, slots=True)
class Frames:
    """Consecutive frames of one room; usually a single one."""

    room: str
    csi: np.ndarray  # (frames, links, subcarriers), complex64; NaN where a packet was lost
    rssi: np.ndarray  # (frames, links), dBm
    links: tuple[str, ...]  # the same object until a link appears
    subcarriers: tuple[int, ...]
    rate: float
    time: float  # Unix seconds at which the first begins
    simulated: bool
    channel: int | None


class LiveRoom:
    """The `add` methods answer with the cause if a packet is left out of the frames, and else with ""."""

    def __init__(self, name: str, room: Room, rate: float, patience: float) -> None:
        """`patience` is how many seconds after its end a frame is given up for silent."""
        self.name, self.rate = name, rate
        self.simulated = False
        self.channel: int | None = None
        self.due = math.inf  # when `release` should be called next
        self._patience = patience
        self._links = room.links
        self._columns = {name: column for column, name in enumerate(self._links)}
        self._node_columns = {
            (int.from_bytes(sender), receiver): column
            for column, (sender, receiver) in enumerate(permutations(room.nodes.values(), 2))
        }
        self._subcarriers: tuple[int, ...] = ()
        self._lead = 0
        self._framer: Framer | None = None
        self._settled = -math.inf  # the time up to which no packet is awaited any more
        self._open: dict[float, tuple[float, list[wire.Round]]] = {}  # deadline and datagrams, by time
        self._heard: dict[bytes, float] = {}
        self._awaited = set(room.nodes.values())

    def add_round(self, one: wire.Round, time: float, now: float) -> str:
        self._heard[one.node] = now
        self._awaited.add(one.node)
        if cause := self._admit(time, wire.subcarriers_of(one.layout)):
            return cause
        deadline, rounds = self._open.get(time) or self._open.setdefault(time, (now + WAIT, []))
        rounds.append(one)
        self.due = -math.inf if len(rounds) >= len(self._awaited) else min(self.due, deadline)
        return ""

    def add_packet(
        self, link: str, time: float, subcarriers: tuple[int, ...], csi: np.ndarray, rssi: float
    ) -> str:
        if cause := self._admit(time, subcarriers):
            return cause
        assert self._framer
        if link not in self._columns:
            self._columns[link] = len(self._links)
            self._links += (link,)
            self._framer.add_link()
        self._framer.put(time, self._columns[link], csi, rssi)
        return ""

    def release(self, now: float) -> Frames | None:
        """The frames that are due, given that everything that arrived before `now` has been added."""
        self._close_rounds(now)
        if not self._open:
            self._skip_long_gap(now - self._patience)
            self._settled = max(self._settled, now - self._patience)
        framer = self._framer
        assert framer
        first, until = framer.released, framer.frame_of(self._settled)
        if not self._open:
            self.due = framer.start + (max(first, until) + 1) / self.rate + self._patience
        if until <= first:
            return None
        csi, rssi = framer.pull(until)
        time = framer.start + first / self.rate
        state = self.simulated, self.channel
        return Frames(self.name, csi, rssi, self._links, self._subcarriers, self.rate, time, *state)

    def set_rate(self, rate: float) -> None:
        if rate != self.rate:
            self.rate = rate
            if self._framer:
                self._framer.start += self._framer.released / self._framer.rate
                self._renew(0)

    def _admit(self, time: float, subcarriers: tuple[int, ...]) -> str:
        if self._framer is None:
            self._subcarriers, self._settled, self.due = subcarriers, time, -math.inf
            self._framer = Framer(len(self._links), len(subcarriers), self.rate, time)
        self._skip_long_gap(time)
        if self._framer.frame_of(time) < self._framer.released:
            return "late"
        if subcarriers is self._subcarriers or subcarriers == self._subcarriers:
            self._lead = min(self._lead + 1, LAYOUT_LEAD)
        elif self._lead:
            self._lead -= 1
            return "other layout"
        else:
            self._subcarriers, self._lead = subcarriers, LAYOUT_LEAD // 4
            self._open.clear()
            self._renew(self._framer.released)
        return ""

    def _skip_long_gap(self, time: float) -> None:
        if time - self._settled > LONGEST_GAP and self._framer:
            self._open.clear()
            self._settled = time
            self._renew(self._framer.frame_of(time))

    def _renew(self, released: int) -> None:
        assert self._framer
        self._framer = Framer(len(self._links), len(self._subcarriers), self.rate, self._framer.start)
        self._framer.released = released

    def _close_rounds(self, now: float) -> None:
        assert self._framer
        for time in sorted(self._open):
            deadline, rounds = self._open[time]
            if len(rounds) < len(self._awaited) or time > self._settled + _ROUNDING:
                if now < deadline:
                    self.due = deadline
                    return
                self._awaited = {node for node, heard in self._heard.items() if now - heard < ABSENT}
            del self._open[time]
            self._settled = max(self._settled, time + 1 / rounds[0].rate)
            source, senders, rssi, csi = wire.unpack(rounds)
            for row, (index, sender) in enumerate(zip(source.tolist(), senders.tolist(), strict=True)):
                if (column := self._node_columns.get((sender, rounds[index].node))) is not None:
                    self._framer.put(time, column, csi[row], rssi[row])
