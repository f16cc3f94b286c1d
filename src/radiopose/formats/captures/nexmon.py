"""Nexmon CSI, from Broadcom chips: a UDP packet for each core and spatial stream."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from radiopose.core.capture import Estimate, Stream
from radiopose.core.errors import RadioposeError, listed
from radiopose.formats.captures import pcap, tones
from radiopose.formats.captures.packets import MAC_BITS, Batch, Heard, Packets, Shape, groups
from radiopose.formats.captures.records import header, read_at
from radiopose.formats.captures.source import Source
from radiopose.formats.captures.unpack import Payload, Unpacker, pairs

NAME = "nexmon"
CHIPS = {"4339": (0x0001,), "43455c0": (0x0065, 0xA6DC), "4358": (0x0003, 0xDEAD), "4366c0": (0x006A, 0xE834)}
_CHIP_OF = {code: name for name, codes in CHIPS.items() for code in codes}
_FLOAT_BITS = {"4358": (5, 8), "4366c0": (6, 11)}  # of the exponent, and of each magnitude
_BANDS = {2: (tones.HT20, 64), 3: (tones.HT40, 128), 4: (tones.VHT80, 256)}  # by the chanspec's bandwidth
_HEADER = header(
    magic=(0, "<u4"),
    rssi=(2, "i1"),
    sender=(4, "<i8"),
    sequence=(10, "<u2"),
    link=(12, "<u2"),
    chanspec=(14, "<u2"),
    chip=(16, "<u2"),
)
_FORK_HEADER = header(
    magic=(0, "<u4"),
    sender=(10, "<i8"),
    rssi=(26, "i1"),
    mark=(28, "<u8"),
    sequence=(24, "<u2"),
    link=(38, "<u2"),
    chanspec=(40, "<u2"),
    chip=(42, "<u2"),
)
_FORK_MARK = np.frombuffer(b"GOODDECO", "<u8")[0]  # of a Raspberry Pi fork's longer header
_MOST = 4  # cores, and streams
_FOREIGN = "not a Nexmon packet"
_UNKNOWN_CHIP = "unknown chip field"

recognises = pcap.recognises


def read(source: Source, packets: Packets) -> None:
    named = packets.chip and packets.chip.lower().removeprefix("bcm")
    if named and named not in CHIPS:
        raise _unknown_chip(source, f"unknown chip {packets.chip!r}")
    packets.wall_clock, packets.regroup = "unix", _measurements
    for datagrams in pcap.datagrams(source, packets, 5500, _FOREIGN):
        _add(datagrams, packets, named)
    for cause, skipped in packets.skipped.items():
        if cause.startswith(_UNKNOWN_CHIP) and skipped > packets.frames:
            raise _unknown_chip(source, cause)


def _add(datagrams: pcap.Datagrams, packets: Packets, named_chip: str | None) -> None:
    data, starts, sizes, unix_us = datagrams
    long = read_at(data, starts, _FORK_HEADER)
    short = long.getfield(_HEADER)
    forked = long["mark"] == _FORK_MARK
    fields = {name: short[name] for name in _HEADER.names or ()}
    if forked.any():
        fields = {name: np.where(forked, long[name], values) for name, values in fields.items()}
    csi_at = starts + np.where(forked, _FORK_HEADER.itemsize, _HEADER.itemsize)
    link = (fields["link"] | fields["link"] >> 8) & 0xFF  # some builds swap its bytes
    core, stream, band = link & 7, link >> 3, fields["chanspec"] >> 11 & 7
    faults = {
        _FOREIGN: fields["magic"] & 0xFFFF != 0x1111,
        "unsupported Nexmon header": (band < 2) | (band > 4) | (core >= _MOST) | (stream >= _MOST),
        "packet shorter than its bandwidth needs": starts + sizes < csi_at + (64 << band),
    }
    batches = []
    for (*failed, code, chanspec), rows in groups(*faults.values(), fields["chip"], fields["chanspec"]):
        if any(failed):
            packets.skipped[list(faults)[failed.index(True)]] += len(rows)
        elif chip := named_chip or _CHIP_OF.get(code):
            width = chanspec >> 11 & 7
            shape = Shape(_BANDS[width][0].name, _tones(width), channel=f"ch{chanspec & 255}")
            batches.append(Batch(shape, Payload(data, csi_at[rows], _unpacker(chip, width)), rows))
        else:
            packets.skipped[f"{_UNKNOWN_CHIP} {code:#06x}"] += len(rows)
    if batches and not packets.first:
        shape, payload, _ = min(batches, key=lambda batch: batch.rows[0])
        csi = np.empty((1, 1, len(shape.subcarriers)), np.complex64)
        payload._replace(starts=payload.starts[:1]).unpack_into(csi, np.zeros(1, int))
        packets.first = (Estimate(csi, shape.subcarriers),)
    rssi = np.where((fields["magic"] == 0x11111111) & ~forked, np.float32("nan"), fields["rssi"])
    tag = fields["sequence"].astype(np.int32) << 8 | link
    packets.add(Heard(fields["sender"] & MAC_BITS, rssi, (unix_us,), tag=tag), batches)


def _unknown_chip(source: Source, what: str) -> RadioposeError:
    return RadioposeError(f"{source.path}: {what}. Name the chip with --chip: {listed(CHIPS)}.")


def _measurements(single: Stream, numbers: np.ndarray, tags: np.ndarray) -> Iterator[tuple[int, Stream]]:
    """Join a sender's packets, each of one link, into rows of all its cores and streams.

    A measurement with fewer spatial streams is another channel. One that lacks a core has lost a packet.
    """
    cores, streams = tags & 7, tags >> 3 & 7
    opens = _opens(np.r_[True, (np.diff(numbers) > 1) | (np.diff(tags >> 8) != 0)], cores * _MOST + streams)
    top_stream = np.maximum.reduceat(streams, np.flatnonzero(opens))[np.cumsum(opens) - 1]
    for _, rows in groups(top_stream):
        rx, tx = np.flatnonzero(np.bincount(cores[rows])), np.flatnonzero(np.bincount(streams[rows]))
        leaders = rows[opens[rows]]
        shape = len(leaders), len(rx), len(tx), len(single.subcarriers)
        cell = np.cumsum(opens[rows]) - 1, rx.searchsorted(cores[rows]), tx.searchsorted(streams[rows])
        target = np.ravel_multi_index(cell, shape[:3])
        if np.array_equal(target, np.arange(len(tags))) and np.prod(shape) == single.csi.size:
            csi = single.csi.reshape(shape)
        else:
            csi = np.full(shape, np.nan, np.complex64)
            for piece in np.array_split(np.arange(len(rows)), len(rows) // 1000 + 1):
                csi.reshape(-1, 1, 1, shape[3])[target[piece]] = single.csi[rows[piece]]
        time, rssi = single.time[leaders], single.rssi[leaders]
        joined = replace(single, csi=csi, time=time, rssi=rssi, rx=tuple(rx.tolist()), tx=tuple(tx.tolist()))
        yield int(numbers[rows[0]]), joined


def _opens(known: np.ndarray, links: np.ndarray) -> np.ndarray:
    """True at each measurement's first packet. The sequence can be stuck, so a repeated link opens one."""
    if not np.ptp(links):
        return np.ones(len(links), bool)
    opens, seen = known.tolist(), 0
    for packet, bit in enumerate((1 << links).tolist()):
        if opens[packet] or seen & bit:
            opens[packet], seen = True, 0
        seen |= bit
    return np.array(opens)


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
