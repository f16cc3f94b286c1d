"""The Atheros CSI Tool, in either byte order."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Literal, get_args

import numpy as np

from radiopose.formats.captures.packets import Batch, Heard, Packets, Shape, groups, senders
from radiopose.formats.captures.records import Framing, header, read_at
from radiopose.formats.captures.source import Source
from radiopose.formats.captures.tones import HT20, HT40
from radiopose.formats.captures.unpack import Payload, Unpacker, words_at

NAME = "atheros"
NOISE_DBM = -95  # RSSI is given above the noise floor, which the driver takes to be this
STREAM_BYTES = {56: 140, 114: 285}  # of one link, by its tones
_Order = Literal["<", ">"]
_HEADER = header(
    clock=(2, "u8"),
    length=(10, "u2"),
    channel=(12, "u2"),
    tones=(18, "u1"),
    rx=(19, "u1"),
    tx=(20, "u1"),
    rssi=(21, "u1"),
    frame_length=(25, "u2"),
)


@cache
def decoder(tones: int, rx: int, tx: int) -> tuple[Shape, Unpacker]:
    chain, stream, tone = np.ix_(np.arange(rx), np.arange(tx), np.arange(tones))
    width, words = words_at(20 * ((tone * tx + stream) * rx + chain))

    def fill(raw: np.ndarray, parts: np.ndarray) -> None:
        # Ten bits imaginary, ten real: move each to the top of half a word, where its sign belongs.
        imaginary = words(raw)
        pair = imaginary >> 4
        pair &= 0xFFFF
        imaginary <<= 22
        pair |= imaginary
        numbers = pair.view(np.int16)
        numbers >>= 6
        parts[:] = numbers

    plan = HT20 if tones == 56 else HT40
    shape = Shape(plan.name, tuple(plan.tones.tolist()), tuple(range(rx)), tuple(range(tx)))
    return shape, Unpacker(width, rx * tx * tones, fill)


def _is_sound(order: _Order, data: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    head = read_at(data, starts, _HEADER.newbyteorder(order))
    length = head["length"].astype(np.int64)
    links = head["rx"].astype(np.int64) * head["tx"]
    needed = links * head["tones"] * 20 // 8
    shaped = (
        np.isin(head["tones"], list(STREAM_BYTES)) & (links > 0) & (np.maximum(head["rx"], head["tx"]) <= 3)
    )
    # The hardware may round the CSI up to whole words.
    has_csi = shaped & (length >= needed) & (length < needed + 4)
    on_a_channel = (head["channel"] > 2000) & (head["channel"] < 7200)
    return (sizes == 27 + length + head["frame_length"]) & (has_csi | (length == 0) & on_a_channel)


_FRAMINGS = {
    order: Framing(f"{order}H", 2, range(27, 1 << 16), (18, bytes(STREAM_BYTES)), partial(_is_sound, order))
    for order in get_args(_Order)
}


def _byte_order(head: bytes) -> _Order | None:
    return next((order for order in get_args(_Order) if _FRAMINGS[order].recognises(head)), None)


def recognises(head: bytes) -> bool:
    return _byte_order(head) is not None


def read(source: Source, packets: Packets) -> None:
    order = _byte_order(source.head) or "<"
    framing, fields = _FRAMINGS[order], _HEADER.newbyteorder(order)
    # Some versions start the file with a byte that gives the order.
    marked = (
        source.head[0] in (0x00, 0xFF) and framing.opens(source.head[1:]) and not framing.opens(source.head)
    )
    for data, starts, _, _ in framing.blocks(source, packets.skipped, int(marked)):
        head = read_at(data, starts, fields)
        sender = senders(data, starts + 37 + head["length"], head["frame_length"] >= 16)
        rssi = np.where(head["rssi"] < 128, head["rssi"] + np.float32(NOISE_DBM), np.nan)
        heard = Heard(sender, rssi, (head["clock"].astype(np.int64),))
        packets.add(heard, _batches(data, starts, head, packets))


def _batches(data: np.ndarray, starts: np.ndarray, head: np.ndarray, packets: Packets) -> Iterator[Batch]:
    columns = head["length"] > 0, head["channel"], head["tones"], head["rx"], head["tx"]
    for (has_csi, channel, *sizes), rows in groups(*columns):
        if has_csi:
            shape, unpacker = decoder(*sizes)
            yield Batch(
                shape._replace(channel=f"{channel}MHz"), Payload(data, starts[rows] + 27, unpacker), rows
            )
        else:
            packets.skipped["record without CSI"] += len(rows)
