"""Public captures, against values that were decoded independently."""

import csv
import json
from collections import Counter

import numpy as np
import pytest

from radiopose.core.errors import RadioposeError
from radiopose.formats.captures import is_capture, read_capture
from tests.conftest import SHARED_DATA
from tests.formats.captures.buffers import decode_buffer

FORMATS = "esp32", "picoscenes", "intel5300", "atheros", "nexmon", "feitcsi"
NAMES = [
    f"{folder}/{path.name}" for folder in FORMATS for path in sorted(SHARED_DATA.glob(f"captures/{folder}/*"))
]


@pytest.fixture(scope="module")
def expected(shared):
    return json.loads((shared / "captures/expected.json").read_text(encoding="utf-8"))["files"]


def test_all_51_are_tried_and_no_other_file_is_taken_for_one(shared, expected):
    assert sum(expected[name]["frames"] > 0 for name in NAMES) == 51
    assert {name for name in expected if is_capture(shared / "captures" / name)} == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_counts_values_and_times(shared, expected, name):
    path, truth = shared / "captures" / name, expected[name]
    if not truth["frames"]:
        with pytest.raises(RadioposeError, match="no valid frames"):
            read_capture(path)
        return
    capture = read_capture(path)
    details = truth["details"]
    errors = details.get("rx_state_nonzero", 0)
    assert (capture.format, capture.frames) == (truth["format"], truth["frames"] - errors)
    assert capture.measurements == truth.get("measurements", {"count": capture.frames})["count"]
    spliced = name.endswith("two_rows_on_one_line.txt")
    damaged = details.get("rejected_rows", 0) + bool(details.get("trailing_bytes")) + spliced
    assert sum(capture.skipped.values()) == errors + damaged

    first = {(v.get("field"), v["subcarrier"], v["rx"], v["tx"]): v for v in capture.first_packet()}
    for value in truth["first_frame"]["values"]:
        found = first[value.get("field"), value["k"], value["rx"], value["tx"]]
        assert (found["re"], found["im"]) == pytest.approx((value["re"], value["im"]), rel=1e-6)
    if capture.format == "esp32":
        power = Counter()
        for value in first.values():
            power[value["field"]] += value["re"] ** 2 + value["im"] ** 2
        assert power == truth["first_frame"]["power_sum_occupied"]

    links = [link for stream in capture.streams for link in stream.links]
    assert len(set(links)) == len(links)
    assert all(
        (np.diff(stream.subcarriers) > 0).all() and 0 not in stream.subcarriers for stream in capture.streams
    )
    if not errors:
        check_senders_and_shapes(capture, truth)
        check_last_frame(capture, truth["last_frame"])
        check_times(capture, truth)


def check_senders_and_shapes(capture, truth):
    senders, shapes, true_shapes = Counter(), Counter(), Counter()
    for stream in capture.streams:
        packets = np.isfinite(stream.csi[..., 0]).sum() if capture.format == "nexmon" else len(stream.csi)
        senders[stream.sender] += packets
        shapes[stream.csi.shape[1:3]] += len(stream.csi)
    assert senders.pop("unknown", 0) == truth["frames_without_transmitter"]
    assert senders == truth["transmitters"]
    for entry in truth.get("measurements", truth)["shapes"]:
        true_shapes[tuple(entry["shape"][1:])] += entry["count"]
    assert shapes == true_shapes


def check_last_frame(capture, frame):
    widest = frame["values"][-1].get("field")
    values = [value for value in frame["values"] if value.get("field") == widest]

    def ends_with_it(stream):
        tones, csi = stream.subcarriers.tolist(), stream.csi[-1]
        return all(
            v["k"] in tones
            and v["rx"] < csi.shape[0]
            and v["tx"] < csi.shape[1]
            and np.isclose(csi[v["rx"], v["tx"], tones.index(v["k"])], complex(v["re"], v["im"]), 1e-6, 0)
            for v in values
        )

    if capture.format == "nexmon":  # its values are those of one core and stream
        values = [
            value | {"rx": frame["fields"]["core"], "tx": frame["fields"]["stream"]} for value in values
        ]
    assert any(ends_with_it(s) for s in capture.streams if s.sender == (frame["transmitter"] or "unknown"))


def check_times(capture, truth):
    times = np.concatenate([stream.time for stream in capture.streams])
    stamps, fields = truth["timestamps"], truth["first_frame"]["fields"]
    if stamps["first"] == stamps["last"]:
        assert capture.clock == "none" and np.isnan(times).all()
        return
    first, last = (stamps[end] / {"us": 1e6, "ns": 1e9}[stamps["unit"]] for end in ("first", "last"))
    slack = (
        0.012 if capture.measurements < capture.frames else 2e-6
    )  # a measurement has its first packet's time
    assert np.ptp(times) == pytest.approx(last - first, abs=slack)
    host = float(fields.get("appended_column", 0)) or fields.get("system_time_ns", 0) / 1e9
    if host:
        assert capture.clock == "unix" and -1 < times.min() - host < 1e-6
    elif capture.clock == "local":
        assert np.datetime64(int(times.min()), "s") == np.datetime64("2025-08-26T09:30:16")
    else:
        assert times.min() == pytest.approx(first, abs=2e-6)
        assert capture.clock == ("unix" if first > 1e9 else "boot")


def test_gzipped_logs_of_another_author(shared):
    with (shared / "esp32-har/index.csv").open(encoding="utf-8") as index:
        takes = list(csv.DictReader(index))[::12]
    for take in takes:
        capture = read_capture(shared / "esp32-har" / take["file"])
        assert capture.frames + capture.skipped.get("receive error", 0) == int(take["packets"])
        main = max(capture.streams, key=lambda stream: len(stream.csi))
        assert len(main.subcarriers) == 52 and len(main.csi) > 0.98 * capture.frames


@pytest.mark.parametrize(("chip", "at_k3"), [("esp32", 3), ("s3", 3), ("c3", 3), ("c5", 35), ("c6", 35)])
def test_tone_order_is_found_from_the_nulls_of_five_chips(shared, chip, at_k3):
    for path in shared.glob(f"esp32-presence/*_{chip}_64sc_2026*.npz"):
        for buffer in np.load(path)["csi_data"][::50]:
            tones = decode_buffer(buffer.tobytes())
            assert tones.csi[tones.subcarriers == 3] == complex(buffer[2 * at_k3 + 1], buffer[2 * at_k3])
