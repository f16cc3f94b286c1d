"""What was heard, used and refused, for each node and link."""

from collections import Counter
from dataclasses import dataclass, field, replace

from radiopose.core.link import Link
from radiopose.formats import wire

USUAL_GREETINGS = 5


@dataclass(frozen=True)
class LinkHealth:
    name: str
    packets: int
    rate: float  # packets a second, lately
    rssi: float | None  # dBm, of the last packet
    silent_seconds: float | None  # None if it was never heard


@dataclass(frozen=True)
class NodeHealth:
    name: str
    heard: int  # datagrams or serial rows with CSI, and whatever was refused
    used: int
    refused: dict[str, int]  # by cause
    silent_seconds: float | None  # None if it was never heard
    lost: int = 0  # sent by the node, and never received
    restarts: int = 0
    channel: int | None = None
    channel_changes: int = 0
    # From its last heartbeat:
    measuring: bool | None = None  # whether it hears a peer
    access_point: str | None = None  # the BSSID
    access_point_changes: int = 0
    beacons_refused: int = 0
    beacons_unreadable: int = 0


@dataclass(frozen=True)
class RoomHealth:
    simulated: bool
    channel: int | None
    rate: float | None  # rounds a second that the site file asks of its nodes
    nodes: list[NodeHealth]
    links: list[LinkHealth]


@dataclass(frozen=True)
class Health:
    rooms: dict[str, RoomHealth]
    refused: dict[str, int]  # datagrams of no known node, by cause
    examples: dict[str, str]  # for each of those causes, where the last one came from
    inputs: dict[str, str]  # each socket and serial port, and its problem if it has one


@dataclass(slots=True)
class LinkTally:
    packets: int = 0
    rssi: float | None = None
    last: float | None = None
    rate: float = 0.0
    counted: int = 0  # `packets` when the rate was last worked out

    def hear(self, rssi: float, now: float) -> None:
        self.packets += 1
        self.rssi, self.last = rssi, now


@dataclass(slots=True)
class NodeTally:
    name: str
    links: dict[str, LinkTally] = field(default_factory=dict)  # by sender
    used: int = 0
    refused: Counter[str] = field(default_factory=Counter)
    last: float | None = None
    channel: int | None = None
    channel_changes: int = 0
    said: wire.Health | None = None  # in its last heartbeat
    access_point_changes: int = 0
    restarts: int = 0
    lost: int = 0
    greetings: int = 0  # since it was last heard
    boot: int | None = None
    newest: int = 0  # sequence number

    def refuse(self, cause: str) -> None:
        """A node has to greet before it is heard, so only greetings that go on are a fault."""
        self.greetings += cause == "greeting"
        if cause != "greeting" or self.greetings > USUAL_GREETINGS:
            self.refused[cause] += 1

    def follow(self, packet: wire.Round | wire.Heartbeat) -> None:
        """Count restarts and gaps. A datagram that was overtaken fills its gap again."""
        self.greetings = 0
        if packet.boot != self.boot:
            self.restarts += self.boot is not None
            self.boot, self.newest = packet.boot, packet.sequence
        elif packet.sequence > self.newest:
            self.lost += packet.sequence - self.newest - 1
            self.newest = packet.sequence
        elif self.lost:
            self.lost -= 1

    def take_heartbeat(self, beat: wire.Heartbeat) -> None:
        self.follow(beat)
        self.access_point_changes += self.said is not None and self.said.bssid != beat.health.bssid
        self.said = beat.health

    def measure_rates(self, seconds: float) -> None:
        for link in self.links.values():
            link.rate, link.counted = (link.packets - link.counted) / seconds, link.packets

    def health(self, now: float) -> NodeHealth:
        used, refused, said = self.used, dict(self.refused), self.said
        counts = used + sum(refused.values()), used, refused, _since(self.last, now), self.lost, self.restarts
        health = NodeHealth(self.name, *counts, self.channel, self.channel_changes)
        if said is None:
            return health
        return replace(
            health,
            measuring=said.measuring,
            access_point=said.bssid.hex(":"),
            access_point_changes=self.access_point_changes,
            beacons_refused=said.refused,
            beacons_unreadable=said.unreadable,
        )

    def link_health(self, now: float) -> list[LinkHealth]:
        return [
            LinkHealth(str(Link(sender, self.name)), one.packets, one.rate, one.rssi, _since(one.last, now))
            for sender, one in dict(self.links).items()
        ]


def _since(last: float | None, now: float) -> float | None:
    return None if last is None else max(now - last, 0.0)
