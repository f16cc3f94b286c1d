"""The datagrams that nodes upload, as docs/protocol.md lays them out. `session` signs and checks them."""

import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from radiopose.core.errors import RadioposeError

MAGIC = b"RPOS"
VERSION = 1
ROUND, HEARTBEAT, WELCOME = 1, 2, 3
SIMULATED = 1  # a bit of the flags
TAG_BYTES = 16
MOST_NODES = 8  # in a room
CHIPS = {0: "virtual", 1: "ESP32", 2: "ESP32-S3", 3: "ESP32-C3"}

# magic, version, kind, flags, channel, node, rate, boot, sequence, ticket
HEADER = struct.Struct("<4sBBBB6sHIIQ")
_ROUND = struct.Struct("<IQ")
_HEARTBEAT = struct.Struct("<I6sbBBBIIIII")
_RECORDS_AT = HEADER.size + _ROUND.size
_RECORD_HEAD = 8  # sender, RSSI and noise floor


class Malformed(RadioposeError):
    """Not a whole datagram of this protocol. The message is one of a few fixed causes, fit for counting."""


class Round(NamedTuple):
    """What one node heard of its peers in one round."""

    node: bytes  # the receiver's MAC
    boot: int  # random, and new after each restart
    sequence: int  # counts the node's datagrams of both kinds
    simulated: bool
    channel: int
    rate: int  # rounds a second
    number: int  # shared by the room; wraps at 2**32, and jumps when the whole room restarts
    layout: int  # see `subcarriers_of`
    links: int
    records: bytes  # see `unpack`


class Health(NamedTuple):
    """What a node says of itself. The counts run from its start."""

    uptime: int = 0  # seconds
    bssid: bytes = bytes(6)
    rssi: int = 0  # of the access point, dBm
    chip: int = 0  # a key of CHIPS
    peers: int = 0  # the other nodes of its room; 0 if it is in none
    heard: int = 0  # peers measured since the last heartbeat
    revision: int = 0  # of its settings
    measured: int = 0  # link packets
    dropped: int = 0  # packets that found a queue full or could not be sent
    refused: int = 0  # peers' broadcasts that were forged, replayed or late
    unreadable: int = 0  # peers' broadcasts whose CSI had an unknown layout

    @property
    def measuring(self) -> bool:
        return self.heard > 0


class Heartbeat(NamedTuple):
    node: bytes
    boot: int
    sequence: int
    simulated: bool
    channel: int
    rate: int
    health: Health


class Links(NamedTuple):
    """Link packets, one a row."""

    source: np.ndarray  # (packets,), the index of the Round that held each
    sender: np.ndarray  # (packets,), uint64: the MAC as `int.from_bytes(mac)`
    rssi: np.ndarray  # (packets,), float32 dBm
    csi: np.ndarray  # (packets, subcarriers), complex64


def decode(datagram: bytes) -> Round | Heartbeat:
    """Read a datagram without checking its tag: for logs, which hold only what a `Guard` admitted."""
    if datagram[:4] != MAGIC:
        raise Malformed("junk")
    if len(datagram) < _RECORDS_AT + TAG_BYTES:
        raise Malformed("wrong length")
    _, version, kind, flags, channel, node, rate, boot, sequence, _ = HEADER.unpack_from(datagram)
    if version != VERSION:
        raise Malformed("newer protocol" if version > VERSION else "junk")
    simulated = bool(flags & SIMULATED)
    if kind == ROUND and rate:
        number, layout = _ROUND.unpack_from(datagram, HEADER.size)
        records = datagram[_RECORDS_AT:-TAG_BYTES]
        links, rest = divmod(len(records), _RECORD_HEAD + 2 * layout.bit_count())
        if rest or not layout or not 0 < links < MOST_NODES:
            raise Malformed("wrong length")
        return Round(node, boot, sequence, simulated, channel, rate, number, layout, links, records)
    if kind == HEARTBEAT:
        if len(datagram) != HEADER.size + _HEARTBEAT.size + TAG_BYTES:
            raise Malformed("wrong length")
        health = Health(*_HEARTBEAT.unpack_from(datagram, HEADER.size))
        return Heartbeat(node, boot, sequence, simulated, channel, rate, health)
    raise Malformed("junk")


def unpack(rounds: Sequence[Round]) -> Links:
    """The link packets of one or more rounds of one layout. Many at once cost little more than one."""
    width = _RECORD_HEAD + 2 * rounds[0].layout.bit_count()
    records = np.frombuffer(b"".join([one.records for one in rounds]), np.int8).reshape(-1, width)
    return Links(
        np.repeat(np.arange(len(rounds)), [one.links for one in rounds]),
        records[:, :8].view(">u8")[:, 0] >> 16,
        records[:, 6].astype(np.float32),
        records[:, _RECORD_HEAD:].astype(np.float32).view(np.complex64),
    )


@lru_cache(maxsize=64)
def subcarriers_of(layout: int) -> tuple[int, ...]:
    """Bit k + 32 of a layout says that subcarrier k is sent. They are sent in ascending order."""
    return tuple(bit - 32 for bit in range(64) if layout >> bit & 1)


def layout_of(subcarriers: Iterable[int]) -> int:
    indices = [int(k) for k in subcarriers]
    if not indices or indices != sorted(set(indices)) or indices[0] < -32 or indices[-1] > 31:
        raise RadioposeError("Nodes measure 20 MHz: their subcarriers must ascend, from -32 to 31 at most.")
    return sum(1 << (k + 32) for k in indices)


HT20 = layout_of(k for k in range(-28, 29) if k)  # what the firmware sends


def encode_records(senders: Sequence[bytes], csi: np.ndarray, rssi: np.ndarray) -> np.ndarray:
    """Records (..., senders, bytes) of finite csi (..., senders, subcarriers) and rssi (..., senders).

    Values are rounded and clipped to signed bytes, so scale the CSI first.
    """
    records = np.zeros((*csi.shape[:-1], _RECORD_HEAD + 2 * csi.shape[-1]), np.int8)
    records[..., :6] = np.frombuffer(b"".join(senders), np.int8).reshape(-1, 6)
    records[..., 6] = np.clip(np.rint(rssi), -128, 127)
    records[..., _RECORD_HEAD::2] = np.clip(np.rint(csi.real), -128, 127)
    records[..., _RECORD_HEAD + 1 :: 2] = np.clip(np.rint(csi.imag), -128, 127)
    return records


def encode_round(number: int, layout: int, records: np.ndarray) -> bytes:
    return _ROUND.pack(number % 2**32, layout) + records.tobytes()


def encode_health(health: Health) -> bytes:
    return _HEARTBEAT.pack(*health)
