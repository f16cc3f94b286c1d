"""Both ends of the exchange that makes datagrams authentic and fresh (see docs/protocol.md)."""

import hashlib
import hmac
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from radiopose.formats import wire
from radiopose.formats.wire import HEADER, TAG_BYTES, Health, Heartbeat, Round

WINDOW = 256  # how many datagrams of its node may overtake one
MOST_SESSIONS = 4096
_WINDOW_MASK = (1 << WINDOW) - 1
_TICKET = slice(HEADER.size - 8, HEADER.size)


class Signer:
    def __init__(self, key: bytes) -> None:
        self._keyed = hmac.new(key, digestmod=hashlib.sha256)  # a copy is cheaper than keying again

    def tag(self, message: bytes) -> bytes:
        state = self._keyed.copy()
        state.update(message)
        return state.digest()[:TAG_BYTES]

    def signed(self, datagram: bytes) -> bool:
        return hmac.compare_digest(self.tag(datagram[:-TAG_BYTES]), datagram[-TAG_BYTES:])


class Refusal(NamedTuple):
    cause: str  # a key of CAUSES
    node: bytes | None = None  # for "forged" and "no key" it is only a claim, so keep few of them
    reply: bytes | None = None  # to send back to where the datagram came from


CAUSES = {
    "junk": "Not a radiopose datagram. Something else sends to this port.",
    "wrong length": "Cut short or too long. Look for a tunnel or relay that alters datagrams.",
    "newer protocol": "The node's firmware is newer than this program. Upgrade radiopose.",
    "no key": "There is no site key to check it with. Give the site file that provisioned the node.",
    "forged": "Not signed with this site's key. If the node is yours, provision it again.",
    "unlisted": "It has the site's key but is in no room. Add its MAC to the site file.",
    "too many nodes": f"One collector takes {MOST_SESSIONS:,} nodes at most.",
    "greeting": "A node said hello. If it keeps doing so, a firewall blocks our replies.",
    "stale": "From an earlier session: one or two are usual after a restart, more are replays.",
    "replayed": "Seen before, or very late. WiFi repeats a few by itself.",
}


def _new_ticket() -> int:
    return secrets.randbelow(2**64 - 1) + 1  # 0 stands for no ticket


@dataclass(slots=True)
class _Session:
    offer: int = field(default_factory=_new_ticket)  # the ticket that opens the next session
    ticket: int = -1
    boot: int = -1
    newest: int = 0
    seen: int = 0  # bit i is set if sequence number `newest - i` was admitted


class Guard:
    """The collector's end: admits each datagram of a key holder once. Strangers cost it no memory."""

    def __init__(self, key: bytes | None, nodes: Collection[bytes] | None = None) -> None:
        """With `nodes`, only those MACs are admitted."""
        self._signer = Signer(key) if key else None
        self._nodes = None if nodes is None else frozenset(nodes)
        self._sessions: dict[bytes, _Session] = {}

    def admit(self, datagram: bytes) -> Round | Heartbeat | Refusal:
        try:
            packet = wire.decode(datagram)
        except wire.Malformed as error:
            return Refusal(str(error))
        node = packet.node
        if self._signer is None:
            return Refusal("no key", node)
        if not self._signer.signed(datagram):
            return Refusal("forged", node)
        if (session := self._sessions.get(node)) is None:
            if self._nodes is not None and node not in self._nodes:
                return Refusal("unlisted", node)
            if len(self._sessions) >= MOST_SESSIONS:
                return Refusal("too many nodes", node)
            session = self._sessions[node] = _Session()

        ticket = int.from_bytes(datagram[_TICKET], "little")
        if ticket == session.offer:
            session = self._sessions[node] = _Session(ticket=ticket, boot=packet.boot, newest=packet.sequence)
        elif ticket != session.ticket or packet.boot != session.boot:
            welcome = HEADER.pack(
                wire.MAGIC,
                wire.VERSION,
                wire.WELCOME,
                0,
                0,
                node,
                0,
                packet.boot,
                packet.sequence,
                session.offer,
            )
            return Refusal("stale" if ticket else "greeting", node, welcome + self._signer.tag(welcome))

        behind = session.newest - packet.sequence
        if behind < 0:
            session.seen = (session.seen << min(-behind, WINDOW) | 1) & _WINDOW_MASK
            session.newest = packet.sequence
        elif behind >= WINDOW or session.seen >> behind & 1:
            return Refusal("replayed", node)
        else:
            session.seen |= 1 << behind
        return packet


class Uplink:
    """A node's end, as in the firmware. Its datagrams are marked as simulated. A new one is a reboot."""

    def __init__(self, key: bytes, node: bytes, rate: int, channel: int = 6) -> None:
        self.node, self.rate, self.channel = node, rate, channel
        self.boot = secrets.randbits(32)
        self.sequence = 0  # of the next datagram
        self.ticket = 0
        self._ticket_since = 0
        self._signer = Signer(key)

    def round(self, number: int, layout: int, records: np.ndarray) -> bytes:
        """`records` are 1 to 7 rows from `wire.encode_records`."""
        return self._datagram(wire.ROUND, wire.encode_round(number, layout, records))

    def heartbeat(self, health: Health) -> bytes:
        return self._datagram(wire.HEARTBEAT, wire.encode_health(health))

    def receive(self, datagram: bytes) -> bool:
        """Take the ticket from a collector's welcome. Says whether it was one, and fresh."""
        if len(datagram) != HEADER.size + TAG_BYTES or not self._signer.signed(datagram):
            return False
        magic, version, kind, _, _, node, _, boot, answered, ticket = HEADER.unpack_from(datagram)
        mine = (magic, version, kind, node, boot) == (
            wire.MAGIC,
            wire.VERSION,
            wire.WELCOME,
            self.node,
            self.boot,
        )
        if not mine or not self._ticket_since <= answered < self.sequence:
            return False
        self.ticket, self._ticket_since = ticket, self.sequence
        return True

    def _datagram(self, kind: int, body: bytes) -> bytes:
        if self.sequence == 2**32 - 1:  # Numbers never repeat in a session: start another.
            self.boot, self.sequence, self.ticket, self._ticket_since = secrets.randbits(32), 0, 0, 0
        sender = self.channel, self.node, self.rate, self.boot, self.sequence, self.ticket
        message = HEADER.pack(wire.MAGIC, wire.VERSION, kind, wire.SIMULATED, *sender) + body
        self.sequence += 1
        return message + self._signer.tag(message)
