"""Files that are cut, corrupted or no captures at all."""

import gzip
import io
import pickle
import random
import tarfile
import tracemalloc
import zipfile
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from radiopose.core.errors import RadioposeError
from radiopose.formats.captures import esp32, packets, read_capture, records
from tests.formats.captures import writers as w

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
COUNT = 12


def esp32_row(n, us):
    known = dict(zip(w.tones(1, 26), w.channel(52, seed=n), strict=True))
    return w.esp32_row(w.esp32_values((range(-32, 32), known)), "tool", us)


WRITERS = {
    "esp32": esp32_row,
    "intel5300": lambda n, us: w.intel_record(w.channel(3, 1, 30, seed=n), us, mac=w.MAC),
    "atheros": lambda n, us: w.atheros_record(w.channel(2, 2, 56, seed=n), us),
    "feitcsi": lambda n, us: w.feitcsi_record(w.channel(2, 1, 56, seed=n), us),
    "nexmon": lambda n, us: w.pcap_record(w.udp(w.nexmon_payload(w.channel(64, seed=n)) + bytes(n % 3)), us),
    "picoscenes": lambda n, us: w.picoscenes_record(w.ax200_segment(w.channel(2, 1, 56, seed=n)), us=us),
    "usrp": lambda n, us: w.picoscenes_record(
        w.usrp_segment(w.channel(1, 1, 56, seed=n), w.tones(1, 28)), us=us
    ),
}
RECORDS = {name: [write(n, 10_000 * (n + 1)) for n in range(COUNT)] for name, write in WRITERS.items()}
every_format = pytest.mark.parametrize("name", WRITERS)


def file_of(name, pieces=None):
    return w.pcap_header() * (name == "nexmon") + b"".join(RECORDS[name] if pieces is None else pieces)


def packets_in(capture):
    return [zlib.crc32(row) for stream in capture.streams for row in stream.csi]


@pytest.fixture(scope="module")
def clean(read):
    return {name: packets_in(read(file_of(name))) for name in WRITERS}


@pytest.fixture
def peak_bytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@every_format
@given(whole=st.integers(1, COUNT - 1), part=st.integers(50, 200))
def test_a_cut_file_keeps_its_whole_records(read, clean, name, whole, part):
    capture = read(file_of(name, RECORDS[name][:whole]), RECORDS[name][whole][:part])
    assert packets_in(capture) == clean[name][:whole]
    assert sum(capture.skipped.values()) == 1


@every_format
@given(
    index=st.integers(0, COUNT - 1),
    at=st.integers(0, 200),
    lost=st.integers(0, 20),
    # Not `st.binary`, which tries constants from the source, and so gives a file another format's magic.
    new=st.builds(lambda seed, size: random.Random(seed).randbytes(size), st.integers(), st.integers(0, 20)),
)
def test_damage_costs_only_the_records_that_it_touches(read, clean, name, index, at, lost, new):
    pieces = list(RECORDS[name])
    pieces[index] = pieces[index][:at] + new + pieces[index][at + lost :]
    capture = read(file_of(name, pieces))
    # Bytes lost from a record's start look the same as bytes lost from the end of the one before.
    touched = {clean[name][index], clean[name][index - (at < 12)]}
    assert set(packets_in(capture)) >= set(clean[name]) - touched
    assert capture.frames == COUNT or capture.skipped


@every_format
@given(seed=st.integers(0, 2**32), flips=st.sampled_from([1, 10, 100, 1000]), length=st.integers(0, 9000))
def test_corruption_gives_a_capture_or_a_clear_error(read, name, seed, flips, length):
    rng = np.random.default_rng(seed)
    data = np.frombuffer(file_of(name), np.uint8).copy()
    data[rng.integers(len(data), size=flips)] = rng.choice([0, 1, 255, *rng.integers(256, size=4)], flips)
    with suppress(RadioposeError):
        capture = read(data[:length].tobytes())
        assert 0 < capture.frames <= COUNT
        for stream in capture.streams:
            assert stream.csi.shape == (
                len(stream.time),
                len(stream.rx),
                len(stream.tx),
                len(stream.subcarriers),
            )
            assert np.isfinite(stream.time).all() or capture.clock == "none"


@every_format
@pytest.mark.parametrize("block", [97, 1500])
def test_blocks_do_not_show(read, monkeypatch, name, block):
    pieces = [*RECORDS[name][:5], RECORDS[name][5][:100], *RECORDS[name][6:]] * 3
    whole = read(file_of(name, pieces))
    for module in (records, esp32):
        monkeypatch.setattr(module, "BLOCK_BYTES", block)
    in_blocks = read(file_of(name, pieces))
    assert packets_in(in_blocks) == packets_in(whole) and whole.frames == 3 * (COUNT - 1)
    assert in_blocks.skipped == whole.skipped
    assert_array_equal(in_blocks.streams[0].time, whole.streams[0].time)


@every_format
def test_gzip(read, clean, name):
    packed = gzip.compress(file_of(name))
    assert packets_in(read(packed)) == clean[name]
    cut = read(packed[: len(packed) // 2])
    assert packets_in(cut) == clean[name][: cut.frames] and "gzip stream cut short" in cut.skipped
    with pytest.raises(RadioposeError, match="gzip data is damaged"):
        read(packed[:-8], bytes(8))


@pytest.mark.parametrize(
    ("name", "at"), [("picoscenes", 0), ("picoscenes", 11), ("feitcsi", 0), ("nexmon", 8)]
)
def test_a_length_of_gigabytes_is_not_believed(read, peak_bytes, name, at):
    first, *others = RECORDS[name]
    lying = first[:at] + b"\xf0\xff\xff\x7f" + first[at + 4 :]
    assert read(file_of(name, [lying, *others])).frames == COUNT - 1
    with pytest.raises(RadioposeError):
        read(file_of(name, [lying]))
    assert peak_bytes() < 20e6


@pytest.mark.parametrize(
    ("start", "problem"),
    [(b"", "unknown format"), (file_of("feitcsi"), "100 times its size")],
    ids=["", "feitcsi"],
)
def test_a_gzip_bomb_is_refused_early(read, peak_bytes, start, problem):
    ten_gigabytes = [gzip.compress(bytes(1 << 20))] * 10_000
    with pytest.raises(RadioposeError, match=problem):
        read(gzip.compress(start), *ten_gigabytes)
    assert peak_bytes() < 40e6


def archive(kind):
    buffer, content = io.BytesIO(), file_of("intel5300")
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w") as file:
            file.writestr("take", content)
    else:
        with tarfile.open(fileobj=buffer, mode="w:gz") as file:
            member = tarfile.TarInfo("take")
            member.size = len(content)
            file.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


REFUSALS = {
    "empty": (b"", "is empty"),
    "empty gzip": (gzip.compress(b""), "is empty"),
    "noise": (np.random.default_rng(0).bytes(200_000), "unknown format"),
    "nested JSON": (b"[" * 200_000, "unknown format"),
    "header alone": (b"type,role,mac,len,CSI_DATA,timestamp\n", "no valid frames"),
    "pcap header alone": (w.pcap_header(), "no valid frames"),
    "pcap header cut": (w.pcap_header()[:10], "cut short"),
    "pcapng header cut": (w.pcapng([])[:30], "cut short"),
    "endless row": (b"CSI_DATA," + b"1," * 500_000, "no valid frames"),
    "zip": (archive("zip"), "an archive"),
    "tar": (archive("tar"), "an archive"),
    **{f"pickle {n}": (pickle.dumps([file_of("esp32")], n), "pickle") for n in (2, 3, 4, 5)},
}


@pytest.mark.parametrize("case", REFUSALS)
def test_what_is_no_capture_is_refused(read, case):
    content, problem = REFUSALS[case]
    with pytest.raises(RadioposeError, match=f"take: .*{problem}"):
        read(content)


def test_a_folder_or_a_missing_file_is_refused(tmp_path):
    for path, problem in ((tmp_path, "not a plain file"), (tmp_path / "absent", "no such file")):
        with pytest.raises(RadioposeError, match=problem):
            read_capture(path)


def test_a_crowd_of_senders_is_refused(read, monkeypatch):
    monkeypatch.setattr(packets, "MAX_STREAMS", 5)
    with pytest.raises(RadioposeError, match="filtering by the sender"):
        read(*(w.feitcsi_record(w.channel(1, 1, 56), mac=f"02:00:00:00:00:0{n}") for n in range(6)))


@pytest.mark.parametrize("name", ["esp32", "intel5300", "atheros", "nexmon", "picoscenes"])
def test_peak_memory_is_within_three_times_the_decoded_size(tmp_path, name):
    (tmp_path / "take").write_bytes(file_of(name, RECORDS[name] * (30_000_000 // len(file_of(name)))))
    tracemalloc.start()
    (stream,) = read_capture(tmp_path / "take").streams
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (tmp_path / "take").unlink()
    assert peak < 3 * stream.csi.nbytes
