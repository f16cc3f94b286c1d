"""Where packets come in: a UDP socket, and serial ports that may be unplugged at any time."""

import logging
import re
import socket
import threading
from collections import Counter, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import PurePath

import serial

from radiopose.core.errors import RadioposeError
from radiopose.formats.captures.esp32_text import LineParser, Row
from radiopose.sensors.clock import TickClock
from radiopose.sensors.site import Room, Site, parse_address

RECEIVE_BUFFER = 4 * 2**20  # bytes; the system may grant less
MOST_WAITING = 10_000  # serial rows
RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


def default_udp(site: Site, accepts_datagrams: bool, has_serial: bool) -> str | None:
    """Open to the network only if something from there could be used."""
    if accepts_datagrams or "udp" in site.model_fields_set:
        return site.udp
    return None if has_serial else f"127.0.0.1:{parse_address(site.udp)[1]}"


def rooms_of(site: Site, ports: Mapping[str, str], has_stock: bool) -> tuple[dict[str, Room], str]:
    """The site's rooms, and which is for stock firmware: unsigned packets never join our nodes'."""
    rooms = dict(site.rooms)
    stock = next((name for name, room in rooms.items() if not room.nodes), "stock" if rooms else "room")
    if ports or has_stock or not rooms:
        room = rooms.get(stock, Room())
        if room.nodes:
            raise RadioposeError("Add a room without nodes to the site file, for the stock firmware.")
        rooms[stock] = room.model_copy(update={"serial": {**room.serial, **ports}})
    return rooms, stock


def udp_socket(host: str) -> socket.socket:
    udp = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    udp.setblocking(False)
    return udp


def listen(address: str) -> socket.socket:
    host, port = parse_address(address)
    udp = udp_socket(host)
    with suppress(OSError):
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
    try:
        udp.bind((host, port))
    except (OSError, TypeError) as error:  # TypeError: a host name that cannot be encoded
        udp.close()
        raise RadioposeError(
            f"Cannot listen on UDP {address}: {getattr(error, 'strerror', error)}. Stop any other `record`, "
            "`serve` or `sensors check` on that port, or give another address of this computer with --udp."
        ) from None
    return udp


def parse_ports(texts: list[str]) -> dict[str, tuple[str, int]]:
    """The device and baud rate of each board, by name, from `[NAME=]PORT[@BAUD]`."""
    ports = {}
    for text in texts:
        if not (parts := re.fullmatch(r"(?:([^=/>]+)=)?([^@=]+)(?:@([1-9][0-9]{2,7}))?", text)):
            raise RadioposeError(f"{text!r} is not a serial port. Write, say, COM3 or desk=COM3@115200.")
        # A lone board is called what a capture file's is, so that a model trained on one hears the other.
        name = parts[1] or ("receiver" if len(texts) == 1 else PurePath(parts[2]).name)
        if name in ports:
            raise RadioposeError(f"Two serial ports are called {name!r}. Name each, as in desk={parts[2]}.")
        ports[name] = parts[2], int(parts[3] or Room().baud)
    return ports


class SerialInput:
    """Reads a board's rows in a thread, and opens its port again whenever it goes away."""

    def __init__(self, device: str, baud: int, now: Callable[[], float], required: bool) -> None:
        """A port that is `required` must be there at the start."""
        self.device, self.problem = device, ""
        self.rows: deque[tuple[Row, float, float]] = deque()  # each with its time and its arrival
        self.skipped: deque[Counter[str]] = deque()  # by cause
        self._baud, self._now = baud, now
        self._closing = threading.Event()
        self._port = self._open()
        if required and not self._port:
            raise RadioposeError(
                f"{device}: {self.problem}. Check the cable and the port's name, close any serial monitor, "
                "and on Linux join the dialout group."
            )
        self._thread = threading.Thread(target=self._keep_reading, name=device, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _open(self) -> serial.Serial | None:
        try:
            port = serial.Serial(self.device, self._baud, timeout=0.1, exclusive=True)
        except Exception as error:  # pyserial lets termios.error through, which is no OSError
            self.problem = f"cannot open it ({getattr(error.__context__, 'strerror', None) or error})"
            return None
        self.problem = ""
        return port

    def _keep_reading(self) -> None:
        while True:
            if port := self._port:
                try:
                    with port:
                        self._read(port)
                except OSError:
                    self.problem = "unplugged"
                    log.warning("%s is unplugged. Waiting for it to come back.", self.device)
            if self._closing.wait(RETRY_SECONDS):
                return
            self._port = self._open()
            if self._port:
                log.info("%s is plugged in.", self.device)

    def _read(self, port: serial.Serial) -> None:
        parser, clock = LineParser(), TickClock()
        try:
            while not self._closing.is_set():
                chunk = port.read(port.in_waiting or 1)
                self._parse(chunk, parser, clock)
                if 1 < len(chunk) < 1024:  # parsing costs much the same for little text as for more
                    self._closing.wait(0.005)
            self._parse(port.read(port.in_waiting), parser, clock)
        finally:
            self._parse(b"\n", parser, clock)  # the last row may be whole but for its line's end

    def _parse(self, chunk: bytes, parser: LineParser, clock: TickClock) -> None:
        now = self._now()
        for row in parser.feed(chunk):
            if len(self.rows) < MOST_WAITING:
                self.rows.append((row, clock.time_of(row.timestamp, now), now))
            else:
                parser.skipped["overflow"] += 1
        if parser.skipped and len(self.skipped) < MOST_WAITING:
            self.skipped.append(parser.skipped.copy())
            parser.skipped.clear()
