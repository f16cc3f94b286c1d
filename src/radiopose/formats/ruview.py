"""The UDP frames of RuView's ESP32 firmware: a header, then the chip's CSI buffer untouched."""

import struct

from radiopose.formats.stock import Packet
from radiopose.formats.wire import Malformed

# magic, node, antennas, pairs, MHz, sequence, RSSI, noise floor, and two reserved bytes
_HEADER = struct.Struct("<IBBHIIbb2x")
_MAGIC = 0xC5110001
_FAMILY = b"\x11\xc5"  # the upper half of the magic of all its messages
_SIMULATED = b"simulated"  # what our virtual nodes append
_SENDER = "router"  # the frame does not say
_RECEIVERS = [f"node{number}" for number in range(256)]


def decode(datagram: bytes) -> Packet:
    if datagram[2:4] != _FAMILY:
        raise Malformed("junk")
    if datagram[:2] != b"\x01\x00":
        raise Malformed("other RuView message")
    if len(datagram) <= _HEADER.size:
        raise Malformed("wrong length")
    _, node, antennas, pairs, megahertz, _, rssi, _ = _HEADER.unpack_from(datagram)
    end = _HEADER.size + 2 * antennas * pairs
    simulated = len(datagram) != end
    if simulated and datagram[end:] != _SIMULATED:
        raise Malformed("wrong length")
    if antennas != 1:
        raise Malformed("unknown layout")
    buffer = datagram[_HEADER.size : end]
    return Packet(_SENDER, _RECEIVERS[node], rssi, _channel(megahertz), simulated, buffer, None)


def encode(node: int, sequence: int, channel: int, rssi: int, buffer: bytes) -> bytes:
    """A virtual node's frame, on a 2.4 GHz channel."""
    head = _HEADER.pack(_MAGIC, node, 1, len(buffer) // 2, 2407 + 5 * channel, sequence % 2**32, rssi, -92)
    return head + buffer + _SIMULATED


def _channel(megahertz: int) -> int | None:
    if 2412 <= megahertz <= 2484:
        return min((megahertz - 2407) // 5, 14)
    return (megahertz - 5000) // 5 if 5000 < megahertz < 5925 else None
