import json

import numpy as np
import pytest
import sigmf

from radiopose.core.errors import RadioposeError
from radiopose.formats.sigmf import Sigmf, write_sigmf

NUMBERS = np.array([0.5, -0.25, 0, 0.75, -1, 0.125, 0.25, -0.5])
SAMPLES = NUMBERS[::2] + 1j * NUMBERS[1::2]
DATA = NUMBERS.astype("<f4").tobytes()


def make(folder, data=DATA, captures=({},), **about):
    def core(fields):
        return {f"core:{key}": value for key, value in fields.items() if value is not None}

    content = {
        "global": core({"datatype": "cf32_le", "sample_rate": 1e6, "version": "1.0.0"} | about),
        "captures": [core({"sample_start": 0, "frequency": 5.75e9} | capture) for capture in captures],
    }
    (folder / "a.sigmf-meta").write_text(json.dumps(content))
    (folder / about.get("dataset", "a.sigmf-data")).write_bytes(data)
    return folder / "a.sigmf-meta"


@pytest.mark.parametrize(
    ("datatype", "stored"),
    [
        ("cf32_be", NUMBERS.astype(">f4")),
        ("cf64_le", NUMBERS),
        ("ci32_le", (NUMBERS * 2**31).astype("<i4")),
        ("ci16_be", (NUMBERS * 2**15).astype(">i2")),
        ("ci8", (NUMBERS * 128).astype("i1")),
        ("cu8", (NUMBERS * 128 + 128).astype("u1")),
    ],
)
def test_every_complex_type_gives_the_same_samples(tmp_path, datatype, stored):
    np.testing.assert_array_equal(
        Sigmf(make(tmp_path, stored.tobytes(), datatype=datatype)).read(1, 3), [SAMPLES[1:]]
    )


def test_channels_are_interleaved(tmp_path):
    np.testing.assert_array_equal(
        Sigmf(make(tmp_path, num_channels=2)).read(0, 2), [SAMPLES[::2], SAMPLES[1::2]]
    )


def test_headers_and_a_footer_are_skipped(tmp_path):
    captures = [
        {"header_bytes": 3, "datetime": "2001-09-09T01:46:40.5Z"},
        {"sample_start": 1, "header_bytes": 2},
    ]
    data = b"abc" + DATA[:8] + b"de" + DATA[8:] + b"the footer"
    file = Sigmf(make(tmp_path, data, captures, dataset="a.bin", trailing_bytes=10))
    assert (file.samples, file.start) == (4, 1e9 + 0.5)
    np.testing.assert_array_equal(file.read(0, 4), [SAMPLES])


@pytest.mark.parametrize(("offset", "start", "skipped"), [(0, 1, 1), (500, 500, 0), (500, 0, 0)])
def test_samples_count_from_the_first_capture(tmp_path, offset, start, skipped):
    file = Sigmf(make(tmp_path, captures=[{"sample_start": start}], offset=offset))
    np.testing.assert_array_equal(file.read(0, file.samples), [SAMPLES[skipped:]])


def test_a_cut_sample_is_dropped_with_a_warning(tmp_path, caplog):
    assert Sigmf(make(tmp_path, DATA[:-3])).samples == 3
    assert "cut" in caplog.text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sample_rate": None}, "`core:sample_rate` is missing"),
        ({"sample_rate": -1}, "`core:sample_rate` is -1"),
        ({"datatype": "rf32_le"}, "'rf32_le' is not supported"),
        ({"version": "2.0.0"}, "reads version 1"),
        ({"sha512": "00"}, "checksum"),
        ({"captures": []}, "`core:frequency` is missing"),
        ({"captures": [{}, {"sample_start": 2, "frequency": 2.4e9}]}, "differ in `core:frequency`"),
        ({"captures": [{}, {"sample_start": 2, "global_index": 9}]}, "samples were lost"),
        ({"captures": [{"sample_start": 2}, {}]}, "not in order"),
        ({"captures": [{}, {"sample_start": 9}]}, "cut short"),
        ({"data": b""}, "empty"),
        ({"data": np.array([0, 1, np.nan, 0], "<f4").tobytes()}, "sample 1 is not a usable number"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, settings, cause):
    with pytest.raises(RadioposeError, match=cause):
        Sigmf(make(tmp_path, **settings)).read(0, 2)


def test_the_reference_library_agrees_both_ways(tmp_path):
    write_sigmf(tmp_path / "ours.sigmf-meta", [SAMPLES.reshape(2, 2)] * 2, 1e6, 5.75e9, "simulated")
    theirs = sigmf.sigmffile.fromfile(tmp_path / "ours.sigmf-meta")
    theirs.validate()
    theirs.tofile(tmp_path / "ours.sigmf-meta", overwrite=True)
    ours = Sigmf(tmp_path / "ours.sigmf-data")
    assert ours.synthetic
    np.testing.assert_array_equal(ours.read(0, 4), theirs.read_samples().T)


def test_a_blank_field_is_an_absent_one(tmp_path):
    assert (
        Sigmf(make(tmp_path, captures=[{"datetime": ""}], dataset="a.sigmf-data", version="")).start is None
    )
