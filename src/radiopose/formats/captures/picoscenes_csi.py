"""The `CSI` segment of PicoScenes, in each of its versions and for each device."""

import struct
from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np

from radiopose.formats.captures import atheros, ax200, intel5300
from radiopose.formats.captures.packets import Batch, Shape, groups
from radiopose.formats.captures.records import DAMAGED, read_at
from radiopose.formats.captures.unpack import Payload, Unpacker, pairs

_INTEL5300, _QCA9300, _AX200, _AX210, _USRP = 0x5300, 0x9300, 0x2000, 0x2100, 0x1234
_KINDS = {0: "legacy", 1: "HT", 2: "HT", 3: "HE", 4: "HE", 5: "EHT", 6: "EHT"}
_FIELDS = (  # name, type, and the version that brought it
    ("version", "<u2", 1),
    ("device", "<u2", 1),
    ("firmware", "u1", 4),
    ("kind", "i1", 1),
    ("bandwidth", "<u2", 1),
    ("carrier", "<i8", 1),
    ("second_carrier", "V9", 5),
    ("sampling_rate", "<u8", 1),
    ("spacing", "<u4", 1),
    ("tones", "<u2", 1),
    ("tx", "u1", 1),
    ("rx", "u1", 1),
    ("extra_streams", "u1", 1),
    ("matrices", "<u2", 3),
    ("selection", "u1", 1),
    ("offset", "<i2", 2),
    ("length", "<u4", 1),
)
_KEY = "device", "kind", "bandwidth", "tones", "tx", "rx", "extra_streams", "length"
_NEWEST = 7


@cache
def _header(version: int) -> np.dtype:
    return np.dtype([(name, dtype) for name, dtype, since in _FIELDS if since <= version])


def batches(
    data: np.ndarray, starts: np.ndarray, stops: np.ndarray, skipped: Counter[str]
) -> Iterator[Batch]:
    """Sort segments by shape. Each starts at its version."""
    for (version,), rows in groups(read_at(data, starts, "<u2")):
        if not 1 <= version <= _NEWEST:
            skipped[f"unsupported CSI segment version {version}"] += len(rows)
            continue
        head = read_at(data, starts[rows], _header(version))
        body = starts[rows] + head.itemsize
        centre = head["carrier"] + (head["offset"] * head["spacing"].astype(np.int64) if version >= 2 else 0)
        antennas = intel5300.antenna_set(head["rx"], head["selection"]) * (head["device"] == _INTEL5300)
        columns = (
            body + head["length"] <= stops[rows],
            (centre + 500_000) // 10**6,
            antennas,
            *(head[key] for key in _KEY),
        )
        for (fits, megahertz, *values), part in groups(*columns):
            key = dict(zip(("antennas", *_KEY), values, strict=True))
            unread = len(part)
            if fits:
                for shape, payload, read in _decode(data, body[part], stops[rows[part]], version, key):
                    yield Batch(shape._replace(channel=f"{megahertz}MHz"), payload, rows[part[read]])
                    unread -= len(read)
            if unread:
                kind = _KINDS.get(key["kind"], "unknown")
                skipped[
                    f"unsupported {kind} packet from device {key['device']:#06x}" if fits else DAMAGED
                ] += unread


def _decode(
    data: np.ndarray, starts: np.ndarray, stops: np.ndarray, version: int, key: dict[str, int]
) -> Iterator[Batch]:
    if key["device"] == _USRP:
        yield from _usrp(data, starts, stops, version, key)
    elif 1 <= key["rx"] <= 4:
        lead = (5 if version == 1 else 7) * (key["device"] == _INTEL5300)  # bytes back to its `selection`
        if found := _card(key, lead):
            yield Batch(found[0], Payload(data, starts - lead, found[1]), np.arange(len(starts)))


def _card(key: dict[str, int], lead: int) -> tuple[Shape, Unpacker] | None:
    """The older cards' count of streams is not always that of the data, so the length gives it."""
    device, tones, rx, length = key["device"], key["tones"], key["rx"], key["length"]
    if device == _INTEL5300 and key["antennas"]:
        tx = (length - 12) // 60 // rx
        if 1 <= tx <= 3 and length == intel5300.payload_bytes(rx, tx):
            return intel5300.decoder(key["antennas"], tx, key["bandwidth"] == 40, lead)
    elif device == _QCA9300 and tones in atheros.STREAM_BYTES:
        tx, spare = divmod(length, rx * atheros.STREAM_BYTES[tones])
        if 1 <= tx <= 4 and spare < 4:
            return atheros.decoder(tones, rx, tx)
    elif device in (_AX200, _AX210):
        tx = key["tx"] + key["extra_streams"]
        if 1 <= tx <= 4 and length == 4 * tones * rx * tx:
            return ax200.decoder(_KINDS.get(key["kind"], ""), tones, rx, tx, picoscenes=True)
    return None


def _usrp(
    data: np.ndarray, starts: np.ndarray, stops: np.ndarray, version: int, key: dict[str, int]
) -> Iterator[Batch]:
    """Each packet has its own list of tones, and a matrix that describes itself."""
    list_bytes = 2 * key["tones"]
    list_at, matrix_at = (key["length"], 0) if version >= 7 else (0, list_bytes)
    matrix_bytes = key["length"] - matrix_at
    alike: dict[tuple[bytes, bytes], list[int]] = {}
    for row, (start, stop) in enumerate(zip(starts.tolist(), stops.tolist(), strict=True)):
        if matrix_bytes > 0 and start + list_at + list_bytes <= stop:
            matrix = data[start + matrix_at :][:64].tobytes()
            described = matrix[: 9 + matrix[4] * (4 if matrix[3:4] == b"1" else 8)]
            alike.setdefault((data[start + list_at :][:list_bytes].tobytes(), described), []).append(row)
    for (tone_list, described), rows in alike.items():
        tones = np.frombuffer(tone_list, "<i2")
        if (found := _matrix(described, len(tones), matrix_bytes)) and len(set(tones)) == len(tones):
            index, dtype = found
            kind = _KINDS.get(key["kind"], "")
            layout = (
                "L-LTF" if kind == "legacy" else f"{'VHT' if key['kind'] == 2 else kind}{key['bandwidth']}"
            )
            rx, tx = (tuple(range(count)) for count in index.shape[:2])
            payload = Payload(
                data, starts[rows] + matrix_at + len(described), pairs(index[..., tones.argsort()], dtype)
            )
            yield Batch(Shape(layout, tuple(sorted(tones.tolist())), rx, tx), payload, np.array(rows))


def _matrix(described: bytes, tones: int, size: int) -> tuple[np.ndarray, str] | None:
    """The place of each value as (rx, tx, tones), and the type of its parts."""
    count = described[4]
    dtype = {b"CD\x40": "<f8", b"CF\x20": "<f4"}.get(described[-4:-1])
    if described[:4] not in (b"BBv1", b"BBv2") or not 1 <= count <= 4 or not dtype:
        return None
    sizes = struct.unpack_from(f"<{count}{'I' if described[3:4] == b'1' else 'Q'}", described, 5)
    stored, tx, rx, matrices = (*sizes, 1, 1, 1)[:4]
    needed = len(described) + 2 * np.dtype(dtype).itemsize * stored * tx * rx
    if stored != tones or matrices != 1 or not stored * tx * rx or needed > size:
        return None
    return np.arange(stored * tx * rx).reshape(
        (stored, tx, rx), order="C" if described[-1:] == b"R" else "F"
    ).T, dtype
