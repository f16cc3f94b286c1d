"""UDP datagrams in the two containers of tcpdump and Wireshark, pcap and pcapng."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from radiopose.core.errors import RadioposeError
from radiopose.formats.captures.packets import Packets
from radiopose.formats.captures.records import Framing, header, read_at
from radiopose.formats.captures.source import Source

_PCAP = {  # magic: byte order, and ticks in a second
    b"\xd4\xc3\xb2\xa1": ("<", 10**6),
    b"\x4d\x3c\xb2\xa1": ("<", 10**9),
    b"\xa1\xb2\xc3\xd4": (">", 10**6),
    b"\xa1\xb2\x3c\x4d": (">", 10**9),
}
_PCAPNG = b"\x0a\x0d\x0d\x0a"
_LINK_HEADER_BYTES = {1: 14, 101: 0, 113: 16, 276: 20}  # Ethernet, raw IP, and those of `tcpdump -i any`
_IP_AND_UDP_BYTES = 28
_INTERFACE_BLOCK, _RESOLUTION_OPTION = 1, 9


class Datagrams(NamedTuple):
    data: np.ndarray  # a block of the file, uint8
    starts: np.ndarray  # (datagrams,), of the payloads in `data`
    sizes: np.ndarray  # (datagrams,), bytes of payload that were stored
    unix_us: np.ndarray  # (datagrams,)


@dataclass(frozen=True)
class _Container:
    is_ng: bool
    order: str
    ticks_per_s: int
    link_type: int
    first_record: int


def recognises(head: bytes) -> bool:
    return head[:4] in _PCAP or (
        head[:4] == _PCAPNG and head[8:12] in (b"\x4d\x3c\x2b\x1a", b"\x1a\x2b\x3c\x4d")
    )


def datagrams(source: Source, packets: Packets, port: int, foreign: str) -> Iterator[Datagrams]:
    """Those to `port` over IPv4. Other traffic is counted as skipped, under `foreign`."""
    file = _container(source)
    word = f"{file.order}u4"
    stored_at, packet_at = (20, 28) if file.is_ng else (8, 16)
    headers = _LINK_HEADER_BYTES[file.link_type] + _IP_AND_UDP_BYTES
    port_at = packet_at + headers - 6

    record = header(
        time=(stored_at - 8, f"2{word}"),
        stored=(stored_at, word),
        original=(stored_at + 4, word),
        ip_version=(port_at - 22, "u1"),
        protocol=(port_at - 13, "u1"),
        port=(port_at, ">u2"),
    )

    def is_sound(data: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        head = read_at(data, starts, record)
        stored = head["stored"].astype(np.int64)
        fits = (stored > headers) & (stored <= sizes - packet_at) & (stored <= head["original"])
        return fits & (head["ip_version"] == 0x45) & (head["protocol"] == 17) & (head["port"] == port)

    length, uncounted, least = (f"{file.order}4xI", 0, 12) if file.is_ng else (f"{file.order}8xI", 16, 17)
    framing = Framing(
        length, uncounted, range(least, 1 << 19), (port_at, bytes([port >> 8])), is_sound, foreign
    )
    for data, starts, _, _ in framing.blocks(source, packets.skipped, file.first_record):
        head = read_at(data, starts, record)
        high, low, stored = (column.astype(np.int64) for column in (*head["time"].T, head["stored"]))
        seconds, ticks = np.divmod(high << 32 | low, file.ticks_per_s) if file.is_ng else (high, low)
        unix_us = seconds * 10**6 + (ticks * (1e6 / file.ticks_per_s)).astype(np.int64)
        yield Datagrams(data, starts + packet_at + headers, stored - headers, unix_us)


def _container(source: Source) -> _Container:
    head = source.head
    try:
        if head[:4] == _PCAPNG:
            file = _first_interface(head)
        else:
            order, ticks_per_s = _PCAP[head[:4]]
            file = _Container(False, order, ticks_per_s, struct.unpack_from(f"{order}I", head, 20)[0], 24)
    except struct.error:
        raise RadioposeError(
            f"{source.path}: its pcap header is cut short or damaged. Copy it again."
        ) from None
    if file.link_type not in _LINK_HEADER_BYTES:
        raise RadioposeError(
            f"{source.path}: this pcap has link type {file.link_type}, and so no UDP packets of CSI. "
            "Capture with `tcpdump -i wlan0 dst port 5500`."
        )
    return file


def _first_interface(head: bytes) -> _Container:
    order = "<" if head[8] == 0x4D else ">"
    place, ticks_per_s = 0, 10**6
    while (block := struct.unpack_from(f"{order}IIH", head, place))[0] != _INTERFACE_BLOCK:
        place += max(block[1], 12)
    stop, option = place + block[1], place + 16
    while option < stop - 4:
        code, size, value = struct.unpack_from(f"{order}HHB", head, option)
        if code == _RESOLUTION_OPTION:
            ticks_per_s = min(2 ** (value & 127) if value & 128 else 10**value, 10**18)
        option += 4 + (size + 3) // 4 * 4
    return _Container(True, order, ticks_per_s, block[2], min(stop, len(head)))
