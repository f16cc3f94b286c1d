"""Nexmon CSI, from Broadcom chips: a UDP packet for each core and spatial stream."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from radiopose.core.capture import Estimate
from radiopose.core.errors import RadioposeError, listed
from radiopose.formats.captures import pcap, tones
from radiopose.formats.captures.packets import Heard, Packets, Shape, groups, senders
from radiopose.formats.captures.records import header, read_at
from radiopose.formats.captures.source import Source
from radiopose.formats.captures.unpack import Payload, Unpacker, pairs

NAME = "nexmon"
CHIPS = {"4339": (0x0001,), "43455c0": (0x0065, 0xA6DC), "4358": (0x0003, 0xDEAD), "4366c0": (0x006A, 0xE834)}
_FLOAT_BITS = {"4358": (5, 8), "4366c0": (6, 11)}  # of the exponent, and of each magnitude
_BANDS = {2: (tones.HT20, 64), 3: (tones.HT40, 128), 4: (tones.VHT80, 256)}  # by the chanspec's bandwidth
_TAIL = header(link=(0, "<u2"), chanspec=(2, "<u2"), chip=(4, "<u2"))  # ends both kinds of header
_FORK_MARK = np.frombuffer(b"GOODDECO", "<u8")[0]  # of a Raspberry Pi fork's longer header
_MOST = 4  # cores, and streams
_FOREIGN = "not a Nexmon packet"
_UNKNOWN_CHIP = "unknown chip field"

recognises = pcap.recognises


class _Columns(NamedTuple):
    sender: np.ndarray
    rssi: np.ndarray
    unix_us: np.ndarray
    sequence: np.ndarray
    chanspec: np.ndarray
    core: np.ndarray
    stream: np.ndarray


def read(source: Source, packets: Packets) -> None:
    packets.wall_clock = "unix"
    batches: list[tuple[Payload, np.ndarray]] = []
    blocks: list[_Columns] = []
    count = 0
    for datagrams in pcap.datagrams(source, packets, 5500, _FOREIGN):
        columns, payloads = _parse(datagrams, packets)
        batches += [(payload, count + rows) for payload, rows in payloads]
        blocks.append(columns)
        count += len(columns.sender)
    for cause, skipped in packets.skipped.items():
        if cause.startswith(_UNKNOWN_CHIP) and skipped > count:
            raise _unknown_chip(packets, cause)
    if not batches:
        return
    every = _Columns(*map(np.concatenate, zip(*blocks, strict=True)))
    payload, (first, *_) = min(batches, key=lambda batch: batch[1][0])
    packets.first = (Estimate(payload.first()[None, None], _tones(every.chanspec[first] >> 11 & 7)),)

    measurement = _measurements(every)
    shapes, shape_index, link = _shapes(every, measurement)
    heard = Heard(measurement, every.sender, every.rssi, (every.unix_us,), link=link)
    while batches:
        payload, rows = batches.pop(0)
        for (index,), part in groups(shape_index[rows]):
            packets.add(shapes[index], payload._replace(starts=payload.starts[part]), heard, rows[part])


def _parse(datagrams: pcap.Datagrams, packets: Packets) -> tuple[_Columns, list[tuple[Payload, np.ndarray]]]:
    """The usable packets of a block: their headers, and their CSI with its rows among them."""
    data, starts, sizes, unix_us = datagrams
    magic = read_at(data, starts, "<u4")
    forked = read_at(data, starts + 28, "<u8") == _FORK_MARK
    csi_at = starts + np.where(forked, 44, 18)
    tail = read_at(data, csi_at - 6, _TAIL)
    link = (tail["link"] | tail["link"] >> 8) & 0xFF  # some builds swap its bytes
    core, stream, band = link & 7, link >> 3, tail["chanspec"] >> 11 & 7
    usable = np.ones(len(starts), bool)
    for cause, failed in {
        _FOREIGN: magic & 0xFFFF != 0x1111,
        "unsupported Nexmon header": (band < 2) | (band > 4) | (core >= _MOST) | (stream >= _MOST),
        "packet shorter than its bandwidth needs": starts + sizes < csi_at + (64 << band),
    }.items():
        packets.skipped[cause] += int((usable & failed).sum())
        usable &= ~failed
    if not packets.chip:
        known = np.isin(tail["chip"], np.concatenate(list(CHIPS.values())))
        for (code,), rows in groups(tail["chip"][usable & ~known]):
            packets.skipped[f"{_UNKNOWN_CHIP} {code:#06x}"] += len(rows)
        usable &= known
    rssi = read_at(data, starts + np.where(forked, 26, 2), "i1").astype(np.float32)
    rssi[(magic == 0x11111111) & ~forked] = np.nan
    sender = senders(data, starts + np.where(forked, 10, 4))
    sequence = read_at(data, starts + np.where(forked, 24, 10), "<u2")
    columns = sender, rssi, unix_us, sequence, tail["chanspec"], core, stream
    payloads = _payloads(data, csi_at[usable], tail[usable], packets)
    return _Columns(*(column[usable] for column in columns)), list(payloads)


def _payloads(
    data: np.ndarray, starts: np.ndarray, tail: np.ndarray, packets: Packets
) -> Iterator[tuple[Payload, np.ndarray]]:
    named = packets.chip and packets.chip.lower().removeprefix("bcm")
    if named and named not in CHIPS:
        raise _unknown_chip(packets, f"unknown chip {packets.chip!r}")
    for (code, band), rows in groups(tail["chip"], tail["chanspec"] >> 11 & 7):
        chip = named or next(name for name, codes in CHIPS.items() if code in codes)
        yield Payload(data, starts[rows], _unpacker(chip, band)).lean(), rows


def _unknown_chip(packets: Packets, what: str) -> RadioposeError:
    return RadioposeError(f"{packets.path}: {what}. Name the chip with --chip: {listed(CHIPS)}.")


def _measurements(every: _Columns) -> np.ndarray:
    """Number the measurements. Their packets can be far apart in time, and the sequence can be stuck."""
    bits = 1 << every.core * _MOST + every.stream
    if not np.ptp(bits):
        return np.arange(len(bits))
    columns = every.sender, every.sequence, every.chanspec
    opens = np.r_[True, np.logical_or.reduce([np.diff(column) != 0 for column in columns])].tolist()
    seen = 0
    for packet, bit in enumerate(bits.tolist()):
        if opens[packet] or seen & bit:
            opens[packet], seen = True, 0
        seen |= bit
    return np.cumsum(opens)


def _shapes(every: _Columns, measurement: np.ndarray) -> tuple[list[Shape], np.ndarray, np.ndarray]:
    """The shapes, and for each packet the index of its shape and of its link in that.

    A measurement with fewer spatial streams is another channel. One that lacks a core has lost a packet.
    """
    opens = np.flatnonzero(np.diff(measurement, prepend=-1))
    top_stream = np.repeat(np.maximum.reduceat(every.stream, opens), np.diff(opens, append=len(measurement)))
    shapes: list[Shape] = []
    shape_index, link = np.empty((2, len(measurement)), np.int64)
    for (_, chanspec, _), rows in groups(every.sender, every.chanspec, top_stream):
        cores, streams = every.core[rows], every.stream[rows]
        rx, tx = np.flatnonzero(np.bincount(cores)), np.flatnonzero(np.bincount(streams))
        shape_index[rows] = len(shapes)
        link[rows] = rx.searchsorted(cores) * len(tx) + tx.searchsorted(streams)
        band, antennas = chanspec >> 11 & 7, (tuple(rx.tolist()), tuple(tx.tolist()))
        shapes.append(Shape(_BANDS[band][0].name, _tones(band), *antennas, f"ch{chanspec & 255}"))
    return shapes, shape_index, link


@cache
def _tones(band: int) -> tuple[int, ...]:
    """Newer firmware writes a status word over k = +2 at 40 and 80 MHz."""
    return tuple(k for k in _BANDS[band][0].tones.tolist() if k != 2 or band == 2)


@cache
def _unpacker(chip: str, band: int) -> Unpacker:
    index = np.array(_tones(band)) % _BANDS[band][1]
    if chip not in _FLOAT_BITS:
        return pairs(index, "<i2")
    exponent_bits, bits = _FLOAT_BITS[chip]

    def fill(raw: np.ndarray, parts: np.ndarray) -> None:
        words = raw.view("<i4").take(index, axis=1, mode="wrap")
        # Build the float32 of +-2^exponent from its bits.
        scale = (words << 32 - exponent_bits >> 32 - exponent_bits) + 127 << 23
        for part, lowest in enumerate((exponent_bits + bits + 1, exponent_bits)):
            signed_scale = (words >> lowest + bits << 31 | scale).view(np.float32)
            parts[:, part::2] = (words >> lowest & (1 << bits) - 1).astype(np.float32) * signed_scale

    return Unpacker(4 * _BANDS[band][1], len(index), fill)
