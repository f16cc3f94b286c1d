"""Packets from a site's nodes and from stock firmware, to frames for each room and to the log."""

import logging
import select
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from radiopose.core.errors import RadioposeError, listed
from radiopose.formats import ruview, wire
from radiopose.formats.log.writer import LogWriter
from radiopose.formats.session import Guard, Refusal
from radiopose.sensors.clock import steady_clock
from radiopose.sensors.health import Health
from radiopose.sensors.inputs import SerialInput, default_udp, listen, parse_ports, rooms_of
from radiopose.sensors.intake import Intake
from radiopose.sensors.room import Frames
from radiopose.sensors.site import Site, is_loopback

LARGEST_DATAGRAM = 2048  # bytes; a longer one is cut to this, and so refused
BURST = 256  # datagrams read before frames get their turn
LONGEST_BACKLOG = 1.0  # seconds for which a socket that never runs dry can hold frames back
COUNT_SECONDS = 0.4  # with the log's own delay, a kill loses under a second of counts too

_log = logging.getLogger(__name__)


class Collector:
    """Call `poll` in a loop, from one thread. `health` may be called from any.

    `rate` is the frames' rate, for all rooms or by room; by default the nodes' own. Without `framing`
    packets are only counted and logged, so none is ever too late. `only` names the one room to hear.
    """

    def __init__(
        self,
        site: Site | None = None,
        udp: str | None = None,
        serial: Sequence[str] = (),
        accept: Collection[str] = (),
        rate: float | Mapping[str, float] | None = None,
        log: Path | None = None,
        *,
        framing: bool = True,
        only: str | None = None,
        subject: str | None = None,
        clock: Callable[[], float] | None = None,
    ) -> None:
        site = site or Site()
        if unknown := {name.lower() for name in accept} - {"ruview"}:
            raise RadioposeError(f"--accept takes ruview, and not {listed(sorted(unknown))}.")
        self.now = clock or steady_clock()
        self.accepts_ruview = bool(accept)
        self._refused: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._logged: Counter[str] = Counter()
        self._warned = False
        self._drained = self._ticked = self._counted = self.now()

        ports = parse_ports(list(serial))
        rooms, self._stock = rooms_of(
            site, {name: device for name, (device, _) in ports.items()}, bool(accept)
        )
        if only is not None:
            if only not in rooms or ((ports or accept) and only != self._stock):
                raise RadioposeError(
                    f"{only!r} is not a room with these inputs. The rooms are {listed(rooms)}."
                )
            rooms = {only: rooms[only]}
        self._nodes = {mac: place for mac, place in site.nodes.items() if place[0] in rooms}
        self._elsewhere = site.nodes.keys() - self._nodes.keys()
        key = site.secrets().site_key
        self._guard = Guard(key, self._nodes)
        rates = rate if isinstance(rate, Mapping) else dict.fromkeys(rooms, rate)
        self._intakes = {name: Intake(name, room, rates.get(name), framing) for name, room in rooms.items()}
        self._live = [intake.live for intake in self._intakes.values() if intake.live]
        self.rooms = tuple(rooms)
        self.stock_room = self._stock if ports or accept else None

        has_serial = any(room.serial for room in rooms.values())
        udp = udp or default_udp(site, bool(accept or key), has_serial)
        with ExitStack() as opened:
            self._socket = opened.enter_context(listen(udp)) if udp else None
            self.address: tuple[str, int] | None = self._socket.getsockname()[:2] if self._socket else None
            self._ports: dict[tuple[str, str], SerialInput] = {}
            for name, room in rooms.items():
                for board, device in room.serial.items():
                    given = name == self._stock and board in ports
                    port = SerialInput(device, ports[board][1] if given else room.baud, self.now, given)
                    self._ports[name, board] = port
                    opened.callback(port.close)
            self.log = LogWriter(log, subject) if log else None
            self._inputs = opened.pop_all()
        for intake in self._intakes.values():
            intake.log = self.log

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Take in what has arrived, and finish the log."""
        with ExitStack() as closing:
            if self.log:
                closing.callback(self.log.close)
            with self._inputs:
                for port in self._ports.values():
                    port.close()
                stop = self.now()
                for _ in range(100):
                    if self._drain() >= stop:
                        break
            self._log_counts()

    def describe(self) -> str:
        """What it listens to, for a start-up message."""
        inputs = [f"serial {port.device}" for port in self._ports.values()]
        if self.address:
            reach = "this computer only" if is_loopback(self.address[0]) else "open to the network"
            unsigned = "; RuView frames are taken from anyone" if self.accepts_ruview else ""
            inputs.insert(0, f"{self._udp_name()} ({reach}{unsigned})")
        return listed(inputs)

    def set_rate(self, room: str, rate: float) -> None:
        self._intakes[room].set_rate(rate)

    def poll(self, timeout: float = 0.1) -> list[Frames]:
        """Wait until some room's frames are due, or for `timeout` seconds."""
        end = self.now() + timeout
        while True:
            known = self._drain()
            due = [frames for room in self._live if room.due <= known and (frames := room.release(known))]
            now = self.now()
            if now - self._ticked >= 1:
                self._tick(now)
            if now - self._counted >= COUNT_SECONDS:
                self._log_counts()
            if due or now >= end:
                return due
            wait = max(min([end, *[room.due for room in self._live]]) - now, 0)
            if self._socket:
                select.select([self._socket], [], [], wait)
            else:
                time.sleep(wait)

    def health(self) -> Health:
        now = self.now()
        inputs = {self._udp_name(): ""} if self.address else {}
        inputs |= {port.device: port.problem for port in self._ports.values()}
        rooms = {name: intake.health(now) for name, intake in self._intakes.items()}
        return Health(rooms, dict(self._refused), dict(self._examples), inputs)

    def refused(self) -> Counter[str]:
        """Everything that was not used, by cause."""
        refused = self._refused.copy()
        for intake in self._intakes.values():
            for node in intake.nodes.values():
                refused.update(node.refused)
        return refused

    def _drain(self) -> float:
        """Take in what is waiting. Returns the time up to which everything has been."""
        began = self.now()
        for (room, board), port in self._ports.items():
            intake = self._intakes[room]
            for _ in range(len(port.rows)):
                intake.take_row(board, *port.rows.popleft())
            for _ in range(len(port.skipped)):
                intake.nodes[board].refused.update(port.skipped.popleft())
        if not self._socket or self._read_datagrams(self._socket.recvfrom):
            self._drained = began
        return max(self._drained, began - LONGEST_BACKLOG)

    def _read_datagrams(self, receive: Callable[[int], tuple[bytes, Any]]) -> bool:
        """Says whether that emptied the socket."""
        for _ in range(BURST):
            try:
                datagram, source = receive(LARGEST_DATAGRAM)
            except BlockingIOError:
                return True
            except ConnectionError:  # on Windows: an earlier reply found nobody
                continue
            except OSError:  # on Windows: it did not fit
                self._refused["wrong length"] += 1
                continue
            if datagram.startswith(wire.MAGIC):
                self._take_signed(datagram, source)
            else:
                self._take_unsigned(datagram, source)
        return False

    def _take_signed(self, datagram: bytes, source: Any) -> None:
        packet = self._guard.admit(datagram)
        if isinstance(packet, wire.Round):
            room = self._intakes[self._nodes[packet.node][0]]
            room.take_round(packet, datagram, self._drained, self.now())
        elif isinstance(packet, Refusal):
            if packet.reply and self._socket:
                with suppress(OSError):
                    self._socket.sendto(packet.reply, source)
            if packet.node in self._nodes:
                name, node = self._nodes[packet.node]
                self._intakes[name].nodes[node].refuse(packet.cause)
            elif packet.node not in self._elsewhere:
                self._refuse(
                    packet.cause, f"{packet.node.hex(':')} at {source[0]}" if packet.node else source[0]
                )
        else:
            self._intakes[self._nodes[packet.node][0]].take_heartbeat(packet, self.now())

    def _take_unsigned(self, datagram: bytes, source: Any) -> None:
        try:
            packet = ruview.decode(datagram)
        except wire.Malformed as error:
            self._refuse(str(error), source[0])
            return
        if self.accepts_ruview:
            self._intakes[self._stock].take_ruview(packet, datagram, self.now())
        else:
            self._refuse("RuView not accepted", source[0])

    def _refuse(self, cause: str, source: str) -> None:
        self._refused[cause] += 1
        self._examples[cause] = source

    def _tick(self, now: float) -> None:
        for intake in self._intakes.values():
            for node in intake.nodes.values():
                node.measure_rates(now - self._ticked)
        self._ticked = now
        if self._live and self.log and self.log.error and not self._warned:
            _log.warning("Recording has stopped. %s", self.log.error)
            self._warned = True

    def _log_counts(self) -> None:
        self._counted = self.now()
        if self.log and (refused := self.refused()) != self._logged:
            self.log.counts(self._counted, refused)
            self._logged = refused

    def _udp_name(self) -> str:
        assert self.address
        host, port = self.address
        return f"UDP [{host}]:{port}" if ":" in host else f"UDP {host}:{port}"
