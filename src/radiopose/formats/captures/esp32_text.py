"""The rows that ESP32 firmware prints, in each dialect, from a file or a serial port."""

import base64
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from radiopose.formats.captures.esp32_tones import CLASSIC, NEWER, Flags
from radiopose.formats.captures.packets import groups, sender_name
from radiopose.formats.captures.records import read_at, read_rows
from radiopose.formats.captures.text_numbers import MARGIN, Numbers

MAX_LINE_BYTES = 1 << 16
UNFINISHED = "row cut short"
HEADLESS = "row without its start"
UNKNOWN_COLUMNS = "row with the wrong columns"
NOT_NUMBERS = "row with text among its numbers"
WRONG_COUNT = "row with the wrong count of values"
NOT_PAIRS = "row of amplitudes or phases, not pairs"
RECEIVE_ERROR = "receive error"

_RX = (
    "rssi rate sig_mode mcs bandwidth smoothing not_sounding aggregation stbc fec_coding sgi noise_floor "
    "ampdu_cnt channel secondary local_timestamp ant sig_len rx_state"
)
_DIALECTS = {  # the columns before the array, by their count
    len(columns := f"type {names}".split()): columns
    for names in (
        f"role mac {_RX} real_time_set real_timestamp len",
        f"id mac {_RX} len first_word",
        "id mac rssi rate noise_floor fft_gain agc_gain channel local_timestamp sig_len rx_state "
        "len first_word",
        f"id timestamp target_seq target mac {_RX} len first_word",
        f"id timestamp target_seq target mac {_RX} agc_gain fft_gain len first_word",
    )
}
_HEX = np.full(256, 255, np.uint8)
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
_ROW = np.dtype(
    [(name, "i8") for name in ("start", "open", "close", "first_value", "sender", "timestamp")]
    + [(name, "i2") for name in ("size", "rssi", "channel", "secondary", "bandwidth")]
    + [(name, "?") for name in ("first_word", "newer", "failed")]
)


class Rows(NamedTuple):
    """The well-formed rows of some lines, receive errors among them."""

    numbers: Numbers
    table: np.ndarray  # (rows,) of `_ROW`; its places are in `numbers.data`
    skipped: Counter[str]
    first_skipped: bytes  # a line to show

    def alike(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, Flags, int]]:
        """Sort `rows` by size, flags and channel: their indices, int16 (rows, values), flags and channel."""
        table, found = self.table.take(rows), []
        columns = (
            table[name] for name in ("size", "channel", "newer", "secondary", "bandwidth", "first_word")
        )
        for (size, channel, newer, secondary, bandwidth, first_word), part in groups(*columns):
            values = read_rows(self.numbers.values.view(np.uint8), 2 * table["first_value"][part], 2 * size)
            flags = Flags(NEWER) if newer else Flags(CLASSIC, secondary, bandwidth)
            found.append(
                (rows[part], values.view(np.int16), flags._replace(first_word=bool(first_word)), channel)
            )
        return found


class Row(NamedTuple):
    sender: str
    timestamp: int  # microseconds since boot, in 32 bits
    rssi: int
    channel: int
    values: np.ndarray  # int16, as printed
    flags: Flags


class LineParser:
    """Rows from the bytes of a serial port, however they are cut."""

    def __init__(self) -> None:
        self.skipped: Counter[str] = Counter()
        self._rest = b""

    def feed(self, chunk: bytes) -> list[Row]:
        lines, self._rest = whole_lines(self._rest + chunk)
        if b"CSI_DATA" not in lines:
            return []
        parsed = parse_lines(lines)
        table = parsed.table
        self.skipped += parsed.skipped + Counter({RECEIVE_ERROR: int(table["failed"].sum())})
        rows = {}
        for indices, buffers, flags, channel in parsed.alike(np.flatnonzero(~table["failed"])):
            for index, values in zip(indices, buffers, strict=True):
                sender, timestamp, rssi = table[["sender", "timestamp", "rssi"]][index].item()
                rows[index] = Row(sender_name(sender), timestamp, rssi, channel, values, flags)
        return [rows[index] for index in sorted(rows)]


def whole_lines(text: bytes) -> tuple[bytes, bytes]:
    """Those that have ended, and the start of the next."""
    cut = text.rfind(b"\n") + 1
    cut = max(cut, text.rfind(b"\r", cut) + 1)
    return text[:cut], text[cut:][-MAX_LINE_BYTES:]


def parse_lines(text: bytes) -> Rows:
    rows = _parse(text)
    if rows.skipped.total() >= len(rows.table) and (tidy := _tidied(text)) != text:
        again = _parse(tidy)
        if len(again.table) >= len(rows.table):
            return again
    return rows


def _tidied(text: bytes) -> bytes:
    """Undo what a spreadsheet or a script did to the rows, and spell out arrays that are in base64."""
    if b"CSI_DATA" not in text:
        return text
    text = text.replace(b'"', b"")
    if found := re.search(rb"CSI_DATA *([;\t|])", text):
        separator = re.escape(found[1])
        decimal_comma = rb"(%b[-\d :]+),(?=\d+ *(?:%b|\r|\n|$))" % (separator, separator)
        text = re.sub(decimal_comma, rb"\1.", text).replace(found[1], b",")
    if b" ," in text or b", " in text:
        text = b",".join(field.strip(b" ") for field in text.split(b","))
    text = re.sub(rb"\.0+,", b",", text)
    return re.sub(
        rb"(?<=,[01],)([A-Za-z0-9+/]{4}){16,256}+([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?", _spelled, text
    )


def _spelled(found: re.Match[bytes]) -> bytes:
    return str(np.frombuffer(base64.b64decode(found[0]), np.int8).tolist()).encode()


def _parse(text: bytes) -> Rows:
    numbers = Numbers(text)
    data, marks = numbers.data, numbers.mark_places
    marked = data.take(marks)

    def first_after(wanted: np.ndarray, starts: np.ndarray) -> np.ndarray:
        places = marks.compress(wanted)
        return np.append(places, len(data))[places.searchsorted(starts)]

    starts = marks.compress(marked == ord("_")) - 3
    starts = starts[read_at(data, starts, "<u8") == int.from_bytes(b"CSI_DATA", "little")]
    is_header = read_at(data, starts - 4, "<u4") | 0x202020 == int.from_bytes(b"len,", "little")
    starts = starts[(data[starts + 8] == ord(",")) & ~is_header]
    is_line_end = (marked == ord("\n")) | (marked == ord("\r"))
    line_ends = first_after(is_line_end, starts)
    opens = first_after(marked == ord("["), starts)
    closes = first_after(marked == ord("]"), opens)

    table = np.zeros(len(starts), _ROW)
    table["start"], table["open"], table["close"] = starts, opens, closes
    causes = ("", UNFINISHED, UNKNOWN_COLUMNS, NOT_NUMBERS, WRONG_COUNT, NOT_PAIRS)
    # Of rows that ran together on one line, the last alone is trusted.
    finished = (closes < line_ends) & (np.append(starts[1:], len(data)) > line_ends)
    cause = np.where(finished, causes.index(UNKNOWN_COLUMNS), causes.index(UNFINISHED))
    first_comma = numbers.commas.before(starts)
    for (count,), rows in groups((numbers.commas.before(opens) - first_comma) * finished):
        if count in _DIALECTS:
            commas = numbers.comma_places[first_comma[rows] + np.arange(count)[:, None]]
            part = table if len(rows) == len(table) else table[rows]
            faults = _read_columns(numbers, _DIALECTS[count], commas, part)
            if part is not table:
                table[rows] = part
            cause[rows] = np.select(list(faults.values()), [causes.index(fault) for fault in faults])
    skipped = +Counter(dict(zip(causes[1:], np.bincount(cause, minlength=6)[1:].tolist(), strict=True)))
    if len(brackets := marks.compress(marked == ord("]"))) > finished.sum():
        after_numbers = numbers.ends.between(brackets - MARGIN, brackets) >= 12
        headless = np.setdiff1d(first_after(is_line_end, brackets[after_numbers]), line_ends)
        skipped += Counter({HEADLESS: len(headless)})
    shown = np.flatnonzero(cause)[:1]
    line = b"".join(text[starts[row] - MARGIN : line_ends[row] - MARGIN] for row in shown)
    return Rows(numbers, table.compress(cause == 0), skipped, line)


def _read_columns(
    numbers: Numbers, columns: list[str], commas: np.ndarray, table: np.ndarray
) -> dict[str, np.ndarray]:
    """Fill in rows of one dialect, given the comma after each column (columns, rows); find their faults."""
    data, opens, closes = numbers.data, table["open"], table["close"]
    after = dict(zip(columns, commas, strict=True))
    before = dict(zip(columns[1:], commas + 1, strict=False))

    after_mac, first_value = numbers.ends.before(after["mac"]), numbers.ends.before(opens)

    def column(name: str) -> np.ndarray:
        """Counted from the address, or from the array for those that follow a decimal number."""
        from_mac, to_array = (
            columns.index(name) - columns.index("mac") - 1,
            len(columns) - columns.index(name),
        )
        return numbers.values.take(
            first_value - to_array if to_array <= 2 else after_mac + from_mac, mode="clip"
        )

    mac = read_rows(data, before["mac"], 18).T
    high, low = _HEX.take(mac[0::3]), _HEX.take(mac[1::3])
    has_mac = ((high | low) < 16).all(axis=0) & (after["mac"] == before["mac"] + 17)
    table["sender"] = 256.0 ** np.arange(6) @ (high << 4 | low)
    table["timestamp"] = (
        numbers.long_between(before["local_timestamp"], after["local_timestamp"]) & 0xFFFFFFFF
    )
    for name in ("rssi", "channel", "secondary", "bandwidth"):
        table[name] = column(name) if name in columns else 0
    table["newer"] = "sig_mode" not in columns
    is_tool = "first_word" not in columns
    table["first_word"] = is_tool or column("first_word") != 0
    # Newer esp-csi prints the packet's format where it used to print the error code.
    formats = (
        0 if is_tool else column("sig_mode") if "sig_mode" in columns else np.clip(column("rx_state"), 0, 15)
    )
    table["failed"] = (column("rx_state") != 0) & (column("rx_state") != formats)

    odd = numbers.odd.between(after["mac"], commas[-1] + 1)
    spare = first_value - after_mac - (len(columns) - 1 - columns.index("mac"))
    if is_tool:  # its `real_timestamp` has a decimal point, or an exponent too
        marks = np.minimum(numbers.odd.between(before["real_timestamp"], after["real_timestamp"]), 3)
        odd -= marks
        spare -= np.clip(spare, 0, marks)
    else:
        odd += numbers.odd.between(after["type"], after["id"])
    size, declared = numbers.ends.before(closes) - first_value, column("len")
    odd += (in_array := numbers.odd.between(opens + 1, closes))
    odd += numbers.long.between(opens, closes)
    table["first_value"], table["size"] = first_value, size
    # ESP32-CSI-Tool prints the first 128 values alone unless it is told otherwise.
    complete = (size == declared) | is_tool & (size == 128) & (declared > 128)
    in_decimals = (size > 0) & (2 * in_array == size)
    return {
        UNKNOWN_COLUMNS: ~has_mac | (opens - commas[-1] > 3),
        NOT_PAIRS: is_tool & (~complete & ((2 * size == declared) | (size == 64)) | in_decimals),
        NOT_NUMBERS: (odd > 0) | (spare != 0),
        WRONG_COUNT: ~complete | (size % 2 == 1) | (size == 0),
    }
