"""ESP32 text logs: ESP32-CSI-Tool, esp-csi and esp-radar."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache

import numpy as np
import webencodings

from radiopose.core.capture import Estimate
from radiopose.core.errors import RadioposeError
from radiopose.core.files import decode_text
from radiopose.formats.captures.esp32_text import NOT_PAIRS, RECEIVE_ERROR, Rows, parse_lines, whole_lines
from radiopose.formats.captures.esp32_tones import Field, choose_fields
from radiopose.formats.captures.packets import Batch, Heard, Packets, Shape
from radiopose.formats.captures.source import Source
from radiopose.formats.captures.unpack import Payload, Unpacker

NAME = "esp32"
BLOCK_BYTES = 1 << 21
_STAMP_EVERY = 16  # rows; a sample of the host's times is enough to place the device's clock
_UNIX = re.compile(rb"(?<![\d.])([12]\d{9})(?:[.,](\d+)|(\d{3}|\d{6}|\d{9})(?:\.\d+)?)?(?!\d)")
_DATE = re.compile(
    rb"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[T _](\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)(Z|[+-]\d\d:?\d\d)?"
)
_CLOCK_TEXT = re.compile(rb"(?<![:\w])\d\d?:\d\d:\d\d(?!:\w\w:)")


def recognises(head: bytes) -> bool:
    return (
        re.search(r'CSI_DATA"? *[,;\t|]|local_timestamp"?[,;]"?(ant|sig_len)', decode_text(head)) is not None
    )


def read(source: Source, packets: Packets) -> None:
    if packets.training_field not in (None, "L-LTF"):
        raise RadioposeError(
            f"{source.path}: `field` is {packets.training_field!r}. Give 'L-LTF', or leave it out."
        )
    count, shown, undated = 0, b"", False
    for lines in _blocks(source):
        rows = parse_lines(lines)
        table = rows.table
        packets.skipped += rows.skipped
        packets.skipped[RECEIVE_ERROR] += int(table["failed"].sum())
        shown = shown or rows.first_skipped
        if not len(table):
            continue
        if not count:
            undated = bool(_CLOCK_TEXT.search(b" ".join(_beside(rows, 0))))
        packets.first = packets.first or _first_packet(rows)
        place = count + np.arange(len(table))
        count += len(table)
        host = _host_times(rows, place, packets)
        packets.add(
            Heard(table["sender"], table["rssi"], (table["timestamp"],), host), _batches(rows, packets)
        )
    if not packets.frames:
        raise _nothing_valid(packets, shown)
    if undated and not packets.wall_clock:
        packets.notes.append(
            "its host times are not used: write them as Unix time or YYYY-MM-DD HH:MM:SS.fff."
        )


def _blocks(source: Source) -> Iterator[bytes]:
    decoder, rest = webencodings.IncrementalDecoder("utf-8"), b""
    while block := source.read(BLOCK_BYTES):
        lines, rest = whole_lines(rest + decoder.decode(block).encode())
        if b"CSI_DATA" in lines:
            yield lines
    yield rest + decoder.decode(b"", final=True).encode()


def _batches(rows: Rows, packets: Packets) -> Iterator[Batch]:
    for indices, values, flags, channel in rows.alike(np.flatnonzero(~rows.table["failed"])):
        if not (choices := choose_fields(values, flags)):
            packets.skipped[f"row of {values.shape[1]} values, which fit no known layout"] += len(indices)
        for part, fields in choices:
            field = next((one for one in fields if packets.training_field in (None, one.name)), None)
            if field is None:
                packets.skipped[f"row without an {packets.training_field}"] += len(part)
                continue
            raw = field.parts(values if len(part) == len(values) else values[part]).view(np.uint8)
            payload = Payload(
                raw.ravel(), np.arange(len(raw)) * raw.shape[1], _unpacker(len(field.subcarriers))
            )
            yield Batch(
                Shape(field.layout, field.subcarriers, channel=f"ch{channel}"), payload, indices[part]
            )


@cache
def _unpacker(tones: int) -> Unpacker:
    return Unpacker(4 * tones, tones, lambda raw, parts: np.copyto(parts, raw.view(np.int16)))


def _first_packet(rows: Rows) -> tuple[Estimate, ...]:
    """Every training field of the first row, even if it is a receive error: other tools keep those."""
    _, values, flags, _ = rows.alike(np.zeros(1, int))[0]
    fields: list[Field] = [field for _, found in choose_fields(values, flags) for field in found]
    return tuple(
        Estimate(field.decode(values)[None], field.subcarriers, field=field.name)
        for field in sorted(fields, key=lambda field: min(field.positions))
    )


def _beside(rows: Rows, index: int) -> tuple[bytes, ...]:
    """Where a wall time may stand: after the array, before the row, or in a column of its own."""
    start, opens, closes = rows.table[["start", "open", "close"]][index].item()
    data = rows.numbers.data.data
    columns = bytes(data[start:opens]).split(b",")
    inside = (
        columns[2]
        if len(columns) > 26
        else columns[23]
        if columns[22:23] == [b"1"] and len(columns) == 26
        else b""
    )
    before = (bytes(data[max(start - 64, 0) : start]) + b" ").splitlines()[-1]
    return bytes(data[closes : closes + 64]).splitlines()[0], before, inside


def _host_times(rows: Rows, place: np.ndarray, packets: Packets) -> np.ndarray:
    host = np.full(len(place), np.nan)
    sample = np.flatnonzero((place < 256) | (place % _STAMP_EVERY == 0)).tolist()
    for misses, index in enumerate(sample):
        for text in _beside(rows, index):
            seconds, clock = _wall_time(text) if len(text) >= 10 else (0.0, "")
            if clock and packets.wall_clock in ("", clock):
                host[index], packets.wall_clock = seconds, clock
                break
        if misses > 2 and not packets.wall_clock:
            break
    return host


def _wall_time(text: bytes) -> tuple[float, str]:
    """Seconds since 1970, and "unix", "local" or, if there is no time in the text, ""."""
    if found := _DATE.search(text):
        year, month, day, hour, minute, second, zone = (part.decode() for part in found.groups(b""))
        try:
            moment = datetime.fromisoformat(
                f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute}:{second}{zone}"
            )
        except ValueError:
            return 0.0, ""
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), "unix" if zone else "local"
    if b"CSI_DATA" not in text and b":" not in text and (found := _UNIX.search(text)):
        return float(b"%b.%b" % (found[1], found[2] or found[3] or b"0")), "unix"
    return 0.0, ""


def _nothing_valid(packets: Packets, line: bytes) -> RadioposeError:
    text = line.decode(errors="replace")
    example = (
        f" The first bad row is {text[:150] + ' ... ' + text[-30:] if len(text) > 185 else text!r}."
        if line
        else ""
    )
    if 2 * packets.skipped[NOT_PAIRS] > packets.skipped.total():
        remedy = "The firmware printed amplitudes or phases, not complex CSI. Build it with CSI_RAW set."
    elif packets.skipped[RECEIVE_ERROR]:
        remedy = "Its rows are marked as receive errors. Move the sender closer, or use a quieter channel."
    elif line:
        remedy = (
            "The serial link probably dropped bytes: check that both ends use the same baud rate, or lower "
            "it or the packet rate, and record again. If the firmware's columns were changed, restore them."
        )
    else:
        remedy = (
            "Rows must start with CSI_DATA. If there are none, check that a sender was on the same channel."
        )
    problem = f"no valid frames in this ESP32 log (skipped: {packets.causes})."
    return RadioposeError(f"{packets.source.path}: {problem}{example} {remedy}")
