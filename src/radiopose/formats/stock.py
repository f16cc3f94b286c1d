"""Packets from stock ESP32 firmware, decoded in one way for live frames and for the log."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from radiopose.core.capture import Estimate
from radiopose.formats.captures.esp32_text import Row
from radiopose.formats.captures.esp32_tones import CLASSIC, NEWER, Field, Flags, choose_fields

SIMULATED_MAC = "02:53:49:4d"  # how a virtual board's sender begins: a local address that spells SIM
# sender, timestamp, RSSI, channel; then newer chip, secondary channel, bandwidth and first word (-1 unknown)
_ROW = struct.Struct("<6sIhhhhhh")


class Packet(NamedTuple):
    sender: str
    receiver: str
    rssi: int
    channel: int | None
    simulated: bool
    buffer: bytes  # as the chip filled it: imaginary, real, ...
    flags: Flags | None  # None: signed bytes of an unknown layout, as RuView sends. Else int16 numbers.


class Measured(NamedTuple):
    """The packets of one layout."""

    rows: np.ndarray  # (packets,), their places in the input
    layout: str
    subcarriers: tuple[int, ...]
    csi: np.ndarray  # (packets, subcarriers), complex64


def encode_row(row: Row) -> bytes:
    """A serial row as the log stores it, at a third of the size of its text."""
    flags = row.flags.family == NEWER, *(-1 if flag is None else flag for flag in row.flags[1:])
    head = _ROW.pack(bytes.fromhex(row.sender.replace(":", "")), row.timestamp, row.rssi, row.channel, *flags)
    return head + row.values.astype("<i2").tobytes()


def decode_row(data: bytes, receiver: str) -> Packet:
    mac, _, rssi, channel, newer, secondary, bandwidth, first_word = _ROW.unpack_from(data)
    known = [None if flag < 0 else flag for flag in (secondary, bandwidth)]
    flags = Flags(
        NEWER if newer else CLASSIC, known[0], known[1], None if first_word < 0 else bool(first_word)
    )
    sender = mac.hex(":")
    return Packet(sender, receiver, rssi, channel, sender.startswith(SIMULATED_MAC), data[_ROW.size :], flags)


@lru_cache(maxsize=1024)
def readable(size: int, flags: Flags | None) -> bool:
    """Whether some layout has a buffer of `size` bytes."""
    whole_pairs = size > 0 and size % (4 if flags else 2) == 0
    return whole_pairs and bool(choose_fields(_values([bytes(size)], flags), flags or Flags()))


def measure(packets: Sequence[Packet]) -> Iterator[Measured]:
    """The CSI of each packet that is readable."""
    alike = defaultdict(list)
    for place, packet in enumerate(packets):
        alike[len(packet.buffer), packet.flags].append(place)
    for (size, flags), places in alike.items():
        if readable(size, flags):
            values = _values([packets[place].buffer for place in places], flags)
            for rows, fields in choose_fields(values, flags or Flags()):
                field = fields[0] if flags else _common_field(fields)
                yield Measured(
                    np.array(places)[rows], field.layout, field.subcarriers, field.decode(values[rows])
                )


def estimates_of(packet: Packet) -> tuple[Estimate, ...]:
    """Every training field of one packet."""
    values = _values([packet.buffer], packet.flags)
    return tuple(
        Estimate(field.decode(values)[None], field.subcarriers, field.name)
        for _, fields in choose_fields(values, packet.flags or Flags())
        for field in sorted(fields, key=lambda field: min(field.positions))
    )


def _values(buffers: list[bytes], flags: Flags | None) -> np.ndarray:
    return np.frombuffer(b"".join(buffers), "<i2" if flags else np.int8).reshape(len(buffers), -1)


@cache
def _common_field(fields: tuple[Field, ...]) -> Field:
    """RuView mixes packets of all kinds. All have the legacy field, and some have junk on its tone +1."""
    legacy = next((field for field in fields if field.name == "L-LTF"), None)
    if legacy is None:
        return fields[0]
    kept = [(k, at) for k, at in zip(legacy.subcarriers, legacy.positions, strict=True) if k != 1]
    subcarriers, positions = zip(*kept, strict=True)
    return replace(legacy, subcarriers=subcarriers, positions=positions)
