"""A comment names the public report that a test answers."""

import base64
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from radiopose.core.errors import RadioposeError
from radiopose.formats.captures import esp32, text_numbers
from radiopose.formats.captures.esp32_text import LineParser
from tests.formats.captures import writers as w
from tests.formats.captures.buffers import decode_buffer


def field(first, last, seed):
    tones = w.tones(first, last)
    return dict(zip(tones, w.channel(len(tones), seed=seed), strict=True))


def rising(half, last=None):
    return range(-half, half + 1 if last is None else last + 1)


def fft(half, last=None):
    return [*range(half + 1 if last is None else last + 1), *range(-half, 0)]


LEGACY, HT20, HT40, HE20 = field(1, 26, 1), field(1, 28, 2), field(2, 58, 3), field(2, 122, 4)
STBC20, STBC40 = field(1, 28, 5), field(2, 58, 6)
RISING, FFT = rising(32, 31), fft(32, 31)
VALUES = w.esp32_values((RISING, LEGACY))
DIALECTS = "tool", "esp-csi", "c5", "radar", "radar with gains"
# Secondary channel and bandwidth (None on a C5 or C6), and the fields.
LAYOUTS = [
    (0, 0, [(FFT, LEGACY)]),
    (2, 1, [(RISING, LEGACY)]),
    (2, 1, [(w.tones(1, 26), LEGACY)]),
    (0, 0, [(FFT, LEGACY), (FFT, HT20)]),
    (1, 0, [(RISING, LEGACY), (RISING, HT20)]),
    (0, 0, [(FFT, LEGACY), (FFT, HT20), (FFT, STBC20)]),
    (1, 0, [(RISING, LEGACY), (rising(30, 31), HT20), (rising(30, 31), STBC20)]),
    (2, 0, [(RISING, LEGACY), (rising(32, 30), HT20), (rising(32, 30), STBC20)]),
    (1, 1, [(RISING, LEGACY), (fft(64, 63), HT40)]),
    (2, 1, [(RISING, LEGACY), (fft(60), HT40), (fft(60), STBC40)]),
    (2, 1, [(fft(64, 63), HT40)]),
    (None, None, [(rising(64, 63), HT40)]),
    *((None, None, [(order(26), LEGACY)]) for order in (rising, fft)),
    *((None, None, [(order(28), HT20)]) for order in (rising, fft)),
    *((None, None, [(order(58), HT40)]) for order in (rising, fft)),
    *((None, None, [(order(122), HE20)]) for order in (rising, fft)),
    (None, None, [(fft(28), HT20), (fft(28), STBC20)]),
    (None, None, [(rising(58), HT40), (rising(58), STBC40)]),
]


def as_dict(stream, packet=0):
    return dict(zip(stream.subcarriers.tolist(), stream.csi[packet, 0, 0], strict=True))


def rows(count=4, dialect="esp-csi"):
    return [w.esp32_row(VALUES, dialect, 10_000 * (n + 1)) for n in range(count)]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects_without_a_header(read, dialect):
    (stream,) = read(*rows(2, dialect)).streams
    assert as_dict(stream) == LEGACY
    assert (stream.links, stream.channel) == ((f"{w.MAC}>receiver",), "ch6")
    assert (stream.time.tolist(), stream.rssi.tolist()) == ([0.01, 0.02], [-50, -50])


@pytest.mark.parametrize("pairs", [w.tones(1, 26), RISING])
def test_base64_arrays(read, pairs):
    values = w.esp32_values((pairs, LEGACY))
    array = base64.b64encode(np.int8(values).tobytes()).decode()
    assert as_dict(read(w.esp32_row(values, "radar with gains", array=array)).streams[0]) == LEGACY


# esp-csi#156, esp-csi#240
@pytest.mark.parametrize(("secondary", "bandwidth", "fields"), LAYOUTS)
def test_every_layout_is_one_link_with_its_widest_field(read, secondary, bandwidth, fields):
    values = w.esp32_values(*fields)
    dialect = "c5" if secondary is None else "esp-csi"
    capture = read(w.esp32_row(values, dialect, secondary=secondary, bandwidth=bandwidth))
    widest = max((known for _, known in fields), key=len)
    assert as_dict(capture.streams[0]) == widest
    in_first_packet = [(v["subcarrier"], complex(v["re"], v["im"])) for v in capture.first_packet()]
    assert in_first_packet == [item for _, known in fields for item in known.items()]
    unflagged = decode_buffer(np.int8(values).tobytes())
    assert dict(zip(unflagged.subcarriers, unflagged.csi, strict=True)).items() <= widest.items()
    assert len(unflagged.csi) >= len(widest) - 2  # the first word is distrusted


def test_c6_packets_of_20_mhz(read):
    layouts = [(RISING, HT20)], [(RISING, LEGACY)], [(RISING, HT20), (RISING, STBC20)]
    ht, legacy = read(*(w.esp32_row(w.esp32_values(*fields), "c5") for fields in layouts)).streams
    assert (as_dict(ht, 0), as_dict(ht, 1), as_dict(legacy)) == (HT20, HT20, LEGACY)


def test_the_legacy_field_joins_all_packets_on_request(read):
    lines = w.esp32_row(w.esp32_values((RISING, LEGACY), (fft(64, 63), HT40)), bandwidth=1) * 2, rows(1)[0]
    assert [s.links for s in read(*lines).streams] == [(f"{w.MAC}>receiver",), (f"{w.MAC}@L-LTF>receiver",)]
    (stream,) = read(*lines, field="L-LTF").streams
    assert as_dict(stream, 0) == as_dict(stream, 2) == LEGACY


# esp-csi#153
def test_tone_order_follows_each_rows_secondary_channel(read):
    (stream,) = read(w.esp32_row(VALUES), w.esp32_row(w.esp32_values((FFT, LEGACY)), secondary=0)).streams
    assert as_dict(stream, 0) == as_dict(stream, 1) == LEGACY


# esp-csi#45
@pytest.mark.parametrize("dialect", ["tool", "esp-csi"])
def test_an_invalid_first_word_is_left_out(read, dialect):
    values = [127, -128, 97, 0, *w.esp32_values((FFT, LEGACY))[4:]]
    (stream,) = read(w.esp32_row(values, dialect, secondary=0, first_word=1)).streams
    assert as_dict(stream) == {k: value for k, value in LEGACY.items() if k != 1}


# esp-idf#18982
def test_the_12_bit_legacy_mode(read):
    sent = dict(zip([k for k in w.tones(1, 26) if k % 2 == 0], w.channel(26, most=500), strict=True))
    unpacked = w.esp32_values((sent, sent))
    packed = (np.array([*unpacked, 0], "<i2") & 0xFFF).view(np.int8).tolist()
    (stream,) = read(w.esp32_row(packed, "c5"), w.esp32_row(unpacked, "c5")).streams
    assert as_dict(stream, 0) == as_dict(stream, 1) == sent


# ESP32-CSI-Tool#12
def test_the_tool_may_print_fewer_values_than_it_declares(read):
    capture = read(w.esp32_row(VALUES, "tool", len=384), w.esp32_row(VALUES, "esp-csi", len=384))
    assert (as_dict(capture.streams[0]), capture.frames) == (LEGACY, 1)


# esp-csi#186, ESP32-CSI-Tool#114
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda row: row[:200] + b"\n", "row cut short"),
        (lambda row: row[:200], "row cut short"),
        (lambda row: row[5:], "row without its start"),
        (lambda row: row.replace(b",11,", b",", 1), "row with the wrong columns"),
        (lambda row: row.replace(b":0a", b":0z"), "row with the wrong columns"),
        (lambda row: row.replace(b"[0,", b"["), "row with the wrong count of values"),
        *(
            (
                lambda row, text=text: row.replace(b"[0,0,", b"[0,%b," % text),
                "row with text among its numbers",
            )
            for text in (b"I (123) wifi", b"1.5", b"1-2", b"--1", b"-", b"", b"12345")
        ),
        (lambda row: row.replace(b",-50,", b",-5 0,"), "row with text among its numbers"),
        (lambda row: row.replace(b",44,0,", b",44,65,"), "receive error"),
    ],
)
def test_only_the_damaged_row_is_skipped(read, caplog, damage, cause):
    first, second, *others = rows()
    capture = read(first, damage(second), *others)
    assert (capture.streams[0].time.tolist(), capture.skipped) == ([0.01, 0.03, 0.04], {cause: 1})
    assert f"{cause}: 1" in caplog.text


def test_newer_firmwares_packet_format_is_not_an_error(read):
    assert read(w.esp32_row(VALUES, "esp-csi", state=1), w.esp32_row(VALUES, "c5", state=2)).frames == 2


# esp-csi#244
def test_when_nothing_parses_a_row_and_the_likely_cause_are_shown(read):
    with pytest.raises(RadioposeError, match=r"wrong columns: 4.*CSI_DATA,7,02:00.*baud rate"):
        read(*(row.replace(b",44,", b",44," * 9) for row in rows()))
    with pytest.raises(RadioposeError, match="amplitudes or phases, not complex"):
        read(w.esp32_row([0.5] * 64, "tool", len=128))


def with_separator(text, separator):
    """As a spreadsheet saves it where the decimal mark is a comma."""
    pieces = re.split(r"(\[.*?\])", text)
    return "".join(p if p[:1] == "[" else p.replace(",", separator).replace(".", ",") for p in pieces)


VARIATIONS = {
    "semicolons and decimal commas": lambda text: with_separator(text, ";").encode(),
    "tabs": lambda text: with_separator(text, "\t").encode(),
    "spaces after commas": lambda text: text.replace(",", ", ").encode(),
    "all quoted": lambda text: re.sub(r'"?(\[.*?\]|[^,\n"]+)"?', r'"\1"', text).encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "empty rows": lambda text: text.replace("\n", "\r\r\n\n").encode(),
    "no last line end": lambda text: text.strip().encode(),
    "title": lambda text: f"Küche, take 2\n\n{text}".encode("cp1252"),
    "colour and prompts": lambda text: text.replace("CSI", "\x1b[0;32mI (5) up\x1b[0m\ncsi> CSI").encode(),
    "row numbers": lambda text: text.replace("CSI", "12,12,CSI").encode(),
    "UTF-8 mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: f"\ufeff{text}".encode("utf-16-le"),
    "UTF-16 big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
}


@pytest.mark.parametrize("dialect", ["tool", "esp-csi"])
@pytest.mark.parametrize("variation", VARIATIONS)
def test_ordinary_variations_give_the_same_result(read, monkeypatch, dialect, variation):
    monkeypatch.setattr(esp32, "BLOCK_BYTES", 777)
    text = "".join(f"{row.decode().strip()},1700000000.2{n}\n" for n, row in enumerate(rows(4, dialect)))
    capture = read(VARIATIONS[variation](text))
    (stream,) = capture.streams
    assert (capture.skipped, capture.clock, as_dict(stream, 3)) == ({}, "unix", LEGACY)
    assert_allclose(stream.time - 1.7e9, [0.2, 0.21, 0.22, 0.23], atol=1e-6)


# esp-csi#182
@pytest.mark.parametrize(
    ("stamp", "clock"),
    [
        (lambda row, ms: row, "boot"),
        (lambda row, ms: row.strip() + b",1700000000%03d\n" % ms, "unix"),
        (lambda row, ms: b"1700000000.%03d;" % ms + row, "unix"),
        (lambda row, ms: row.strip() + b",2023-11-14 22:13:20.%03d\n" % ms, "local"),
        (lambda row, ms: b"[2023-11-15T00:13:20.%03d+02:00] " % ms + row, "unix"),
        (lambda row, ms: row.replace(b",0,0.", b",1,1700000000.%03d" % ms), "unix"),
    ],
)
def test_a_host_time_places_the_boot_clock(read, stamp, clock):
    late_ms = 137, 110, 151, 180  # the second row was seen at once
    capture = read(*map(stamp, rows(4, "tool"), late_ms))
    start = 0.01 if clock == "boot" else 1_700_000_000.1
    assert capture.clock == clock
    assert_allclose(capture.streams[0].time - start, [0, 0.01, 0.02, 0.03], atol=1e-4)


def test_a_host_time_without_a_date_is_not_guessed(read, caplog):
    assert read(*(b"22:13:20.123 -> " + row for row in rows())).clock == "boot"
    assert "host times are not used" in caplog.text


# esp-csi#3
def test_times_are_the_devices_however_uneven_and_across_sign_and_wrap(read):
    us = 2**31 - 2000 + np.cumsum([0, 3000, 110_000, 2**30, 2**30 - 112_000, 3000])
    (stream,) = read(*(w.esp32_row(VALUES, us=int(stamp)) for stamp in us.astype(np.int32))).streams
    assert_allclose(stream.time, us / 1e6, atol=1e-9, rtol=0)


@given(st.lists(st.integers(-9999, 9999), max_size=200), st.sampled_from([",", " ", ", "]))
def test_integers_are_read_as_python_reads_them(values, separator):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_numbers, "_PIECE_BYTES", 64)
        assert text_numbers.Numbers(separator.join(map(str, values)).encode()).values.tolist() == values


@pytest.mark.parametrize("size", [1, 100, 5000])
def test_live_rows_do_not_depend_on_how_the_bytes_come(size):
    text = b"boot\r\n" + b"".join(
        [*rows(2), b"CSI_DATA,1,2\n", w.esp32_row(VALUES, "c5", 30_000, w.OTHER_MAC)]
    )
    parser = LineParser()
    found = [row for first in range(0, len(text), size) for row in parser.feed(text[first : first + size])]
    assert [row[:4] for row in found] == [
        (mac, us, -50, 6) for mac, us in [(w.MAC, 10_000), (w.MAC, 20_000), (w.OTHER_MAC, 30_000)]
    ]
    assert parser.skipped == {"row cut short": 1}
    for row in found:
        assert_array_equal(decode_buffer(row.values, row.flags).csi, list(LEGACY.values()))
