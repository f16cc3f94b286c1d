"""Intel 5300, as the Linux 802.11n CSI Tool logs it."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from radiopose.formats.captures.packets import NO_SENDER, Batch, Heard, Packets, Shape, groups, senders
from radiopose.formats.captures.records import Framing, header, read_at
from radiopose.formats.captures.source import Source
from radiopose.formats.captures.unpack import Payload, Unpacker, words_at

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


def antenna_set(rx: np.ndarray, selection: np.ndarray) -> np.ndarray:
    """A bit for each antenna in use, or 0 if the chains are not on as many different antennas."""
    return _ANTENNA_SETS.take(np.minimum(rx, 4).astype(np.intp) << 6 | selection & 63)


def _antennas(rx: int, selection: int) -> list[int]:
    return [selection >> 2 * chain & 3 for chain in range(rx)]


_ANTENNA_SETS = np.array(
    [
        sum(1 << antenna for antenna in used) if len(used := set(_antennas(rx, selection)) - {3}) == rx else 0
        for rx in range(5)
        for selection in range(64)
    ],
    np.uint8,
)


@cache
def decoder(antennas: int, tx: int, wide: bool, lead: int) -> tuple[Shape, Unpacker]:
    """For the bytes from the antenna selection on, `lead` of which come before the payload.

    The selection changes from packet to packet, so each one's chains are put in the antennas' order.
    """
    rx = antennas.bit_count()
    chain, stream, tone = np.ix_(np.arange(rx), np.arange(tx), np.arange(30))
    width, words = words_at(8 * lead + 3 * (tone + 1) + 16 * ((tone * rx + chain) * tx + stream))
    chains = np.argsort([_antennas(rx, selection) for selection in range(256)])

    def fill(raw: np.ndarray, parts: np.ndarray) -> None:
        by_chain = words(raw).astype("<u2").reshape(-1, tx * 30)
        order = chains.take(raw[:, 0], axis=0) + rx * np.arange(len(raw))[:, None]
        parts[:] = by_chain.take(order, axis=0).reshape(len(raw), -1).view(np.int8)

    layout, used = "HT40" if wide else "HT20", tuple(n for n in range(3) if antennas >> n & 1)
    return Shape(layout, _TONES[layout], used, tuple(range(tx))), Unpacker(width, rx * tx * 30, fill)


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
        packets.add(Heard(sender, rssi, (head["clock"],)), _batches(data, starts, head, packets))


def _batches(data: np.ndarray, starts: np.ndarray, head: np.ndarray, packets: Packets) -> Iterator[Batch]:
    columns = antenna_set(head["rx"], head["selection"]), head["tx"], head["rate"] & 0x800
    for (antennas, tx, wide), rows in groups(*columns):
        if antennas:
            shape, unpacker = decoder(antennas, tx, bool(wide), lead=5)
            yield Batch(shape, Payload(data, starts[rows] + 18, unpacker), rows)
        else:
            packets.skipped["impossible antenna selection"] += len(rows)
