"""A room's logged packets, to streams."""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from radiopose.core.capture import Estimate, Stream
from radiopose.formats import ruview, stock, wire
from radiopose.formats.log.layout import RUVIEW, WIRE, Origin

BATCH = 4096  # packets decoded at a time


@dataclass
class Packets:
    """One channel's messages."""

    origin: Origin
    used: bool  # False if the live frames went without them
    time: list[float] = field(default_factory=list)
    data: list[bytes] = field(default_factory=list)

    def add(self, time: float, data: bytes) -> None:
        self.time.append(time)
        self.data.append(data)


class _Piece(NamedTuple):
    """Some of a stream."""

    sender: str
    receiver: str
    layout: str
    subcarriers: tuple[int, ...]
    place: np.ndarray  # (packets,), in the batch
    rssi: np.ndarray
    csi: np.ndarray  # (packets, subcarriers)


class Decoded(NamedTuple):
    streams: tuple[Stream, ...]  # in order of first appearance
    simulated: bool
    first: tuple[Estimate, ...]  # the first packet's training fields, if it has several


def decode(channels: Sequence[Packets], skipped: Counter[str]) -> Decoded:
    """Empties the channels, to spare memory, and counts what cannot be decoded in `skipped`."""
    parts = defaultdict(list)
    simulated, first = False, None
    for channel in channels:
        for at in range(0, len(channel.data), BATCH):
            time, packets = _parse(channel, slice(at, at + BATCH), skipped)
            simulated = simulated or any(packet.simulated for packet in packets)
            if first is None and packets:
                first = () if channel.origin.protocol == WIRE else stock.estimates_of(packets[0])
            names = dict(channel.origin.nodes)
            pieces = (
                _round_pieces(packets, names, skipped)
                if channel.origin.protocol == WIRE
                else _stock_pieces(packets)
            )
            for piece in sorted(pieces, key=lambda piece: piece.place[0]):
                numbers = piece.csi.view(np.float32).astype(np.int16)  # they are whole, and this halves them
                parts[piece[:4]].append((time[piece.place], piece.rssi, numbers))
        channel.data.clear()
    streams = []
    for sender, receiver, layout, subcarriers in list(parts):
        arrays = zip(*parts.pop((sender, receiver, layout, subcarriers)), strict=True)
        time, rssi, numbers = map(np.concatenate, arrays)
        csi = numbers.astype(np.float32).view(np.complex64)
        order = slice(None) if (np.diff(time) >= 0).all() else np.argsort(time, kind="stable")
        ordered = csi[order, None, None], np.array(subcarriers), time[order], rssi[order]
        streams.append(Stream(sender, receiver, *ordered, layout=layout))
    return Decoded(tuple(streams), simulated, first or ())


def _parse(channel: Packets, batch: slice, skipped: Counter[str]) -> tuple[np.ndarray, list[Any]]:
    times, packets = [], []
    for time, data in zip(channel.time[batch], channel.data[batch], strict=True):
        try:
            packets.append(_packet(channel, data))
            times.append(time)
        except (wire.Malformed, struct.error):
            skipped["damaged packet"] += 1
    return np.array(times), packets


def _packet(channel: Packets, data: bytes) -> wire.Round | stock.Packet:
    if channel.origin.protocol == WIRE:
        if isinstance(one := wire.decode(data), wire.Round):
            return one
        raise wire.Malformed("junk")
    is_ruview = channel.origin.protocol == RUVIEW
    packet = ruview.decode(data) if is_ruview else stock.decode_row(data, channel.origin.receiver)
    if not stock.readable(len(packet.buffer), packet.flags):
        raise wire.Malformed("unknown layout")
    return packet


def _round_pieces(rounds: list[wire.Round], names: dict[str, str], skipped: Counter[str]) -> Iterator[_Piece]:
    alike = defaultdict(list)
    for place, one in enumerate(rounds):
        alike[one.node.hex(), one.layout].append(place)
    for (node, layout), places in alike.items():
        source, senders, rssi, csi = wire.unpack([rounds[place] for place in places])
        for sender in dict.fromkeys(senders.tolist()):
            rows = senders == sender
            if (peer := f"{sender:012x}") in names and node in names and peer != node:
                arrays = np.array(places)[source[rows]], rssi[rows], csi[rows]
                yield _Piece(names[peer], names[node], "HT20", wire.subcarriers_of(layout), *arrays)
            else:
                skipped["sender not in the room"] += int(rows.sum())


def _stock_pieces(packets: list[stock.Packet]) -> Iterator[_Piece]:
    rssi = np.array([packet.rssi for packet in packets], np.float32)
    for places, layout, subcarriers, csi in stock.measure(packets):
        by_link = defaultdict(list)
        for row, place in enumerate(places.tolist()):
            by_link[packets[place][:2]].append(row)
        for (sender, receiver), rows in by_link.items():
            yield _Piece(sender, receiver, layout, subcarriers, places[rows], rssi[places[rows]], csi[rows])
