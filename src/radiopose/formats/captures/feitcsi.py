"""FeitCSI, for Intel's AX200 and AX210."""

from collections.abc import Iterator

import numpy as np

from radiopose.formats.captures import ax200
from radiopose.formats.captures.packets import Batch, Heard, Packets, groups, senders
from radiopose.formats.captures.records import Framing, header, read_at
from radiopose.formats.captures.source import Source
from radiopose.formats.captures.unpack import Payload

NAME = "feitcsi"
_HEADER = header(
    timestamp=(12, "<i8"),
    rx=(46, "u1"),
    tx=(47, "u1"),
    tones=(52, "<u4"),
    rssi=(60, "2<u4"),
    clock=(ax200.CLOCK_AT, "<u4"),
    rate=(92, "<u4"),
)
_KINDS = {1: "legacy", 2: "HT", 3: "HT", 4: "HE", 5: "EHT"}


def _is_sound(data: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    head = read_at(data, starts, _HEADER)
    length = 4 * head["tones"].astype(np.int64) * head["rx"] * head["tx"]
    return (sizes == ax200.BLOCK_BYTES + length) & (np.maximum(head["rx"], head["tx"]) <= 4)


_FRAMING = Framing(
    "<I", ax200.BLOCK_BYTES, range(ax200.BLOCK_BYTES + 4, 1 << 18), (46, b"\1\2\3\4"), _is_sound
)


def recognises(head: bytes) -> bool:
    return _FRAMING.recognises(head)


def read(source: Source, packets: Packets) -> None:
    for data, starts, _, _ in _FRAMING.blocks(source, packets.skipped):
        head = read_at(data, starts, _HEADER)
        below_1mw = head["rssi"].astype(np.float32)
        below_1mw[(below_1mw == 0) | (below_1mw > 127)] = np.nan
        heard = Heard(senders(data, starts + 68), -np.fmin(*below_1mw.T), (head["clock"], head["timestamp"]))
        packets.add(heard, _batches(data, starts, head, packets))


def _batches(data: np.ndarray, starts: np.ndarray, head: np.ndarray, packets: Packets) -> Iterator[Batch]:
    for (code, tones, rx, tx), rows in groups(head["rate"] >> 8 & 7, head["tones"], head["rx"], head["tx"]):
        kind = _KINDS.get(code, "unknown")
        if found := ax200.decoder(kind, tones, rx, tx, picoscenes=False):
            yield Batch(found[0], Payload(data, starts[rows] + ax200.BLOCK_BYTES, found[1]), rows)
        else:
            packets.skipped[f"unsupported {kind} packet of {tones} tones"] += len(rows)
