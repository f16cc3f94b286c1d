"""Virtual nodes that speak our own protocol."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from pydantic import SecretStr

from radiopose.core.errors import RadioposeError
from radiopose.core.files import atomic_file
from radiopose.core.recording import Recording
from radiopose.core.toml import quoted
from radiopose.formats import wire
from radiopose.formats.session import Uplink
from radiopose.sensors.keys import Secrets, ensure_key
from radiopose.sensors.site import Room, Site
from radiopose.sensors.virtual.player import Faults, UdpPlayer, rounds_of
from radiopose.sensors.virtual.script import Script, node_names

# Seconds to wait for a first welcome, and for each further one: a collector may hear only some rooms.
PATIENCE = (30.0, 2.0)


class VirtualSite(Site):
    """A site whose key is in memory."""

    key: SecretStr

    def secrets(self) -> Secrets:
        return Secrets(key=self.key)


def virtual_site(recording: Recording, rooms: int = 1) -> VirtualSite:
    """Rooms whose nodes are named as in the recording, with locally administered MACs."""
    names, tables = node_names(recording), {}
    if not 1 <= round(recording.rate) <= 100:
        raise RadioposeError(f"{recording.name} has {recording.rate:g} frames a second; nodes send 1 to 100.")
    for room in range(1, rooms + 1):
        nodes = {name: b"\x02SM" + room.to_bytes(2) + bytes([n]) for n, name in enumerate(names, 1)}
        tables[f"room{room}" if rooms > 1 else "room"] = Room(nodes=nodes, rate=round(recording.rate))
    return VirtualSite(
        name="virtual", udp="127.0.0.1:5005", rooms=tables, key=SecretStr(secrets.token_hex(32))
    )


class _Node:
    """Our own firmware."""

    def __init__(self, script: Script, name: str, macs: dict[str, bytes], key: bytes, rate: int) -> None:
        self._script, self._identity = script, (key, macs[name], rate)
        self._layout = wire.layout_of(script.subcarriers)
        heard = [n for n, link in enumerate(script.links) if link.receiver == name and link.sender in macs]
        self._links = np.array(heard, int)
        senders = b"".join(macs[script.links[n].sender] for n in heard)
        self._senders = np.frombuffer(senders, np.int8).reshape(-1, 6)
        self.reboot()

    def reboot(self) -> None:
        self.uplink, self._rounds = Uplink(*self._identity), 0

    def receive(self, datagram: bytes) -> None:
        self.uplink.receive(datagram)

    def greeting(self) -> bytes:
        peers = len(self._links) or 1
        return self.uplink.heartbeat(wire.Health(self._rounds // self.uplink.rate, peers=peers, heard=peers))

    def packets(self, number: int) -> Iterator[tuple[bytes, int]]:
        self._rounds += 1
        if self._rounds % self.uplink.rate == 0 or (not self.uplink.ticket and self._rounds % 5 == 1):
            yield self.greeting(), 0
        frame = number % len(self._script.records)
        records = self._script.records[frame].take(self._links, axis=0)
        records[:, :6] = self._senders
        records = records[self._script.heard[frame].take(self._links)]
        if self.uplink.ticket and len(records):
            yield self.uplink.round(number, self._layout, records), len(records)


class VirtualNodes(UdpPlayer):
    """Every node of a site, in our own protocol. Round 0 waits for a collector to welcome them."""

    def __init__(
        self,
        site: Site,
        recording: Recording,
        address: tuple[str, int],
        faults: Faults | None = None,
        seconds: float | None = None,
        loop: bool = True,
    ) -> None:
        script, key, rate = Script(recording), site.secrets().site_key, round(recording.rate)
        if not key or not site.nodes:
            raise RadioposeError("The site has no key or no nodes. Leave out --site to have one made.")
        self.address = address
        self._nodes: dict[bytes, _Node] = {}
        for name, room in site.rooms.items():
            if len(room.nodes) > len(script.nodes):
                raise RadioposeError(
                    f"{name} has {len(room.nodes)} nodes, and {recording.name} only {len(script.nodes)}. "
                    "Give a recording with as many."
                )
            # Nodes that the recording does not name play its nodes in order.
            roles = list(room.nodes) if set(room.nodes) <= set(script.nodes) else script.nodes
            macs = dict(zip(roles, room.nodes.values(), strict=False))
            self._nodes |= {mac: _Node(script, role, macs, key, rate) for role, mac in macs.items()}
        super().__init__(list(self._nodes.values()), rate, rounds_of(recording, rate, seconds, loop), faults)

    def _connect(self, opened: ExitStack, stopping: threading.Event) -> None:
        super()._connect(opened, stopping)
        waiting, deadline = list(self._nodes.values()), time.monotonic() + PATIENCE[0]
        while waiting and time.monotonic() < deadline and not stopping.is_set():
            greeted, waiting = waiting[:100], waiting[100:]  # more replies could overflow the socket
            for node in greeted:
                self._send(node.greeting())
            time.sleep(0.05)
            self._listen()
            unwelcome = [node for node in greeted if not node.uplink.ticket]
            if len(unwelcome) < len(greeted):
                deadline = time.monotonic() + PATIENCE[1]
            waiting += unwelcome

    def _listen(self) -> None:
        with suppress(ConnectionError, BlockingIOError):
            while True:
                reply = self._socket.recv(2048)
                if len(reply) >= wire.HEADER.size and (
                    node := self._nodes.get(wire.HEADER.unpack_from(reply)[5])
                ):
                    node.receive(reply)


def save_site(site: VirtualSite, path: Path) -> None:
    """Write its site file, and beside it a secrets file with a key, for a collector in another process."""
    lines = [
        "# Virtual nodes, for `radiopose sensors simulate`.",
        f'name = "{site.name}"',
        f'udp = "{site.udp}"',
    ]
    for name, room in site.rooms.items():
        lines += ["", f"[rooms.{name}]", f"rate = {room.rate}", "", f"[rooms.{name}.nodes]"]
        lines += [f'{quoted(node)} = "{mac.hex(":")}"' for node, mac in room.nodes.items()]
    ensure_key(path.with_name(f"{path.stem}.secrets.toml"))
    with atomic_file(path) as draft:
        draft.write_text("\n".join(lines) + "\n", "utf-8")
