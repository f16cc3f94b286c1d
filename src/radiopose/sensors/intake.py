"""One room's packets: each is counted, given its time, and passed to the live frames and the log."""

from collections import deque

from radiopose.core.link import Link
from radiopose.formats import stock, wire
from radiopose.formats.captures.esp32_text import Row
from radiopose.formats.log.layout import RUVIEW, SERIAL, WIRE, Origin
from radiopose.formats.log.writer import LogWriter
from radiopose.sensors.clock import SERIAL_LAG, RoundClock
from radiopose.sensors.health import LinkTally, NodeTally, RoomHealth
from radiopose.sensors.room import SILENCE, LiveRoom
from radiopose.sensors.site import Room

STOCK_RATE = 30.0  # live frames a second for stock firmware, which has no rounds
MOST_SENDERS = 32  # for one serial port; a passive board hears every device around it
_RECENT = 64  # RuView datagrams remembered for each node, to tell duplicates


class Intake:
    def __init__(self, name: str, room: Room, rate: float | None, framing: bool) -> None:
        self.name = name
        self.log: LogWriter | None = None
        self.simulated = False
        self.channel: int | None = None
        self.nodes = {node: NodeTally(node) for node in (*room.nodes, *room.serial)}
        self.live: LiveRoom | None = None
        self._rounds = room.rate if room.nodes else None
        self._names = {mac: node for node, mac in room.nodes.items()}
        self._logged_names = tuple((mac.hex(), node) for mac, node in self._names.items())
        self._clock = RoundClock()
        self._recent: dict[str, deque[int]] = {}
        self._rate = rate
        for node in room.nodes:
            self.nodes[node].links = {peer: LinkTally() for peer in room.nodes if peer != node}
        if framing:
            patience = SILENCE if room.nodes else 1.5 * SERIAL_LAG if room.serial else 0.0
            self._rate = rate or (None if room.nodes else STOCK_RATE)
            self.live = LiveRoom(name, room, rate or self._rounds or STOCK_RATE, patience)

    def set_rate(self, rate: float) -> None:
        self._rate = rate
        if self.live:
            self.live.set_rate(rate)

    def take_heartbeat(self, beat: wire.Heartbeat, now: float) -> None:
        node = self.nodes[self._names[beat.node]]
        node.take_heartbeat(beat)
        self._note(node, now, beat.channel, beat.simulated)

    def take_round(self, one: wire.Round, datagram: bytes, since: float, now: float) -> None:
        node = self.nodes[self._names[one.node]]
        node.follow(one)
        self._note(node, now, one.channel, one.simulated)
        time = self._clock.time_of(one.number, one.rate, since, now)
        if time is None:
            node.refused["out of step"] += 1
            return
        records = one.records
        for at in range(0, len(records), len(records) // one.links):
            if link := node.links.get(self._names.get(records[at : at + 6], "")):
                link.hear((records[at + 6] ^ 128) - 128, now)  # a signed byte
        unused = ""
        if self.live:
            if not self._rate:
                self.live.set_rate(one.rate)
            unused = self.live.add_round(one, time, now)
        self._count(node, unused)
        if self.log:
            origin = Origin(WIRE, self.name, self._rate or one.rate, "", self._logged_names)
            self.log.packet(origin, now, time, datagram, unused)

    def take_ruview(self, packet: stock.Packet, datagram: bytes, now: float) -> None:
        if (recent := self._recent.get(packet.receiver)) is None:
            recent = self._recent[packet.receiver] = deque(maxlen=_RECENT)
            self.nodes.setdefault(packet.receiver, NodeTally(packet.receiver))
        if (digest := hash(datagram)) in recent:
            self.nodes[packet.receiver].refused["duplicate"] += 1
        else:
            recent.append(digest)
            self._take_stock(Origin(RUVIEW, self.name, self._rate), packet, datagram, now, now)

    def take_row(self, receiver: str, row: Row, time: float, now: float) -> None:
        data = stock.encode_row(row)
        origin = Origin(SERIAL, self.name, self._rate, receiver)
        self._take_stock(origin, stock.decode_row(data, receiver), data, time, now)

    def health(self, now: float) -> RoomHealth:
        nodes = list(self.nodes.values())
        links = [link for node in nodes for link in node.link_health(now)]
        return RoomHealth(self.simulated, self.channel, self._rounds, [n.health(now) for n in nodes], links)

    def _take_stock(self, origin: Origin, packet: stock.Packet, data: bytes, time: float, now: float) -> None:
        node = self.nodes[packet.receiver]
        self._note(node, now, packet.channel, packet.simulated)
        if not stock.readable(len(packet.buffer), packet.flags):
            node.refused["unknown layout"] += 1
            return
        if (link := node.links.get(packet.sender)) is None:
            if len(node.links) >= MOST_SENDERS:
                node.refused["too many senders"] += 1
                return
            link = node.links[packet.sender] = LinkTally()
        link.hear(packet.rssi, now)
        unused = ""
        if self.live:
            (one,) = stock.measure([packet])
            name = str(Link(packet.sender, packet.receiver))
            unused = self.live.add_packet(name, time, one.subcarriers, one.csi[0], packet.rssi)
        self._count(node, unused)
        if self.log:
            self.log.packet(origin, now, time, data, unused)

    def _count(self, node: NodeTally, unused: str) -> None:
        if unused:
            node.refused[unused] += 1
        else:
            node.used += 1

    def _note(self, node: NodeTally, now: float, channel: int | None, simulated: bool) -> None:
        node.last = now
        if channel == node.channel and self.simulated >= simulated:
            return
        if channel != node.channel:
            node.channel_changes += node.channel is not None
            node.channel = self.channel = channel
        self.simulated |= simulated
        if self.live:
            self.live.channel, self.live.simulated = self.channel, self.simulated
