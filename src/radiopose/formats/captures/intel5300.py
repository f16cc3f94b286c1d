"""Intel 5300, as the Linux 802.11n CSI Tool logs it."""

from functools import cache

import numpy as np

from radiopose.formats.captures.packets import NO_SENDER, Heard, Packets, Shape, groups, senders
from radiopose.formats.captures.records import Framing, header, read_at
from radiopose.formats.captures.source import Source
from radiopose.formats.captures.unpack import Payload, Unpacker, bit_pairs

NAME = "intel5300"
_CSI, _FRAME = 0xBB, 0xC1  # record codes; an 802.11 frame belongs to the CSI that follows it
_HEADER = header(
    code=(2, "u1"),
    clock=(3, "<u4"),
    rx=(11, "u1"),
    tx=(12, "u1"),
    rssi=(13, "3u1"),
    agc=(17, "u1"),
    selection=(18, "u1"),
    length=(19, "<u2"),
    rate=(21, "<u2"),
)
_TONES = {"HT20": (*range(-28, -1, 2), -1, *range(1, 28, 2), 28), "HT40": tuple(range(-58, 59, 4))}
_POWER = np.r_[0, 10 ** (np.arange(1, 256) / 10)].astype(np.float32)  # of an RSSI; 0 means no antenna


def payload_bytes(rx: np.ndarray | int, tx: np.ndarray | int) -> np.ndarray | int:
    return 60 * rx * tx + 12


@cache
def decoder(rx: int, tx: int, selection: int, wide: bool) -> tuple[Shape, Unpacker] | None:
    """Undoes the permutation of chains, which changes from packet to packet. None if it is not one."""
    antennas = [selection >> 2 * chain & 3 for chain in range(rx)]
    if len(set(antennas) - {3}) < rx:
        return None
    chain, stream, tone = np.ix_(np.argsort(antennas), np.arange(tx), np.arange(30))
    bit = 3 * (tone + 1) + 16 * ((tone * rx + chain) * tx + stream)
    layout = "HT40" if wide else "HT20"
    return Shape(layout, _TONES[layout], tuple(sorted(antennas)), tuple(range(tx))), bit_pairs(bit, 8)


def _is_sound(data: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    head = read_at(data, starts, _HEADER)
    rx, tx = head["rx"].astype(np.int32), head["tx"].astype(np.int32)
    length = payload_bytes(rx, tx)
    csi = (head["code"] == _CSI) & (rx * tx > 0) & (rx <= 3) & (tx <= 3) & (head["length"] == length)
    frame = (head["code"] == _FRAME) & (data[starts + sizes + 2] == _CSI)
    return csi & (sizes == 23 + length) | frame


_FRAMING = Framing(">H", 2, range(3, 1 << 13), (2, bytes([_CSI, _FRAME])), _is_sound)


def recognises(head: bytes) -> bool:
    return _FRAMING.recognises(head)


def read(source: Source, packets: Packets) -> None:
    frame_stop, frame_sender = -1, NO_SENDER  # of the record before the block
    for data, starts, sizes, offset in _FRAMING.blocks(source, packets.skipped):
        is_frame = data[starts + 2] == _FRAME
        stops = np.r_[frame_stop, offset + starts + sizes]
        named = np.r_[frame_sender, senders(data, starts + 13, is_frame & (sizes >= 19))]
        frame_stop, frame_sender = stops[-1], named[-1]
        sender = np.where(stops[:-1] == offset + starts, named[:-1], NO_SENDER)[~is_frame]
        starts = starts[~is_frame]
        head = read_at(data, starts, _HEADER)
        power = sum(_POWER.take(head["rssi"][:, antenna]) for antenna in range(3))
        rssi = 10 * np.log10(np.where(power, power, np.nan)) - 44 - head["agc"]
        heard = Heard(offset + starts, sender, rssi, (head["clock"].copy(),))
        for key, rows in groups(head["rx"], head["tx"], head["selection"] & 63, head["rate"] & 0x800):
            if found := decoder(*key[:3], bool(key[3])):
                packets.add(found[0], Payload(data, starts[rows] + 23, found[1]), heard, rows)
            else:
                packets.skipped["impossible antenna selection"] += len(rows)
