import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from radiopose import RadioposeError
from radiopose.core.capture import Capture, Stream
from radiopose.core.labels import Labels
from radiopose.core.recording import Recording
from radiopose.dsp.framer import Framer
from radiopose.formats.captures import read_capture
from radiopose.formats.pairing import frames, to_recording, to_recordings, with_labels

STEADY = 50 + np.arange(300) / 30


def stream(time=STEADY, sender="a", tones=range(1, 11), rx=1, layout="HT20"):
    """Packet n holds n + 1 in its real part, and 100 x antenna + subcarrier in its imaginary part."""
    tones, count = np.array(tones), np.arange(len(time)) + 1
    csi = count[:, None, None, None] + 1j * (100 * np.arange(rx)[:, None, None] + tones)
    rssi = -count.astype(np.float32)
    return Stream(
        sender, "r", csi.astype(np.complex64), tones, np.array(time), rssi, tuple(range(rx)), layout=layout
    )


def capture(*streams, **facts):
    return Capture("test", streams, sum(len(one.time) for one in streams), **facts)


def packets(recording, link=0):
    return np.nan_to_num(recording.csi[:, link, 0].real).astype(int).tolist()


def test_jitter_loses_no_packet_and_gaps_stay_gaps():
    time = np.delete(STEADY + np.random.default_rng(0).uniform(-0.004, 0.004, 300), range(100, 160))
    recording = to_recording(capture(stream(time, rx=2), clock="unix"))
    assert (recording.rate, recording.links) == (30, ("a/0>r/0", "a/0>r/1"))
    assert packets(recording) == [*range(1, 101), *[0] * 60, *range(101, 241)]
    assert (recording.csi[5, 1, 2], recording.rssi[5].tolist()) == (6 + 103j, [-6, -6])
    assert recording.start == pytest.approx(50, abs=0.001)


def test_a_target_rate_keeps_the_packet_due_at_each_frame():
    recording = to_recording(capture(stream()), rate=10)
    assert packets(recording)[:4] == [1, 4, 7, 10] and recording.start is None


def test_a_log_is_framed_as_it_was_live_whatever_the_block(monkeypatch):
    monkeypatch.setattr(frames, "BLOCK_BYTES", 500)
    random = np.random.default_rng(1)
    streams = [stream(np.sort(random.uniform(1.7e9, 1.7e9 + 9, n)), f"n{n}") for n in (700, 3)]
    live = Framer(2, 10, 25, start=min(one.time[0] for one in streams))
    for link, one in enumerate(streams):
        live.push(one.time, np.full(len(one.time), link), one.csi[:, 0, 0], one.rssi)
    recording = to_recording(capture(*streams, clock="unix", rate=25))
    np.testing.assert_equal((recording.csi, recording.rssi), live.pull())
    assert recording.start == live.start


def test_other_layouts_and_strays_are_never_dropped_in_silence(caplog):
    wide, stray = stream(STEADY[::2], "b", range(1, 30), layout="HT40"), stream(STEADY[:3], "stray")
    mixed = capture(stream(), wide, stream(STEADY[::3], "c"), stray)
    assert to_recording(mixed).links == ("a>r", "c>r")
    assert "stray>r" in caplog.text and "other layouts: b>r" in caplog.text
    assert to_recording(mixed, links=["b>r"]).links == ("b>r",)
    assert to_recording(mixed, senders=["STRAY"]).links == ("stray>r",)
    shapes = {source.name: source.load().csi.shape for source in to_recordings(mixed, name="x")}
    assert shapes == {"x-1": (300, 2, 10), "x-2": (150, 1, 29)}


def test_links_share_the_subcarriers_that_all_have(caplog):
    other = replace(stream(STEADY + 1, tones=range(2, 11)), sender="b")
    recording = to_recording(capture(stream(), other))
    assert (recording.links, recording.subcarriers) == (("a>r", "b>r"), tuple(range(2, 11)))
    assert recording.csi[30, :, 0].tolist() == [31 + 2j, 1 + 2j] and "subcarriers 1," in caplog.text


@pytest.mark.parametrize("wild", [1.7e9, -1e9, np.nan])
def test_a_wild_stamp_costs_one_packet(caplog, wild):
    recording = to_recording(capture(stream(np.where(np.arange(300) == 7, wild, STEADY))))
    assert packets(recording) == [n * (n != 8) for n in range(1, 301)] and "left out 1 " in caplog.text


def test_a_clock_set_forward_parts_the_capture_and_allocates_nothing_between():
    jumped = capture(stream(np.r_[STEADY, STEADY + 1.7e9]))
    assert [len(source.load()) for source in to_recordings(jumped)] == [300, 300]
    with pytest.raises(RadioposeError, match="parts it in 2"):
        to_recording(jumped)
    with pytest.raises(RadioposeError, match="lower --rate"):
        to_recording(capture(stream(np.arange(1000) * 50.0)), rate=1000)


def test_a_clock_set_back_does_not_mix_two_times(caplog):
    recording = to_recording(capture(stream(np.r_[STEADY, STEADY[:200]])))
    assert packets(recording) == list(range(1, 301)) and "left out 200 packets" in caplog.text


def test_no_clock_needs_a_rate():
    clockless = capture(stream(np.full(5, np.nan)), clock="none")
    with pytest.raises(RadioposeError, match="--rate"):
        to_recording(clockless)
    assert packets(to_recording(clockless, 100)) == [1, 2, 3, 4, 5]


def test_memory_is_little_more_than_the_recording():
    large = capture(stream(np.arange(100_000) / 100, tones=range(100)))
    tracemalloc.start()
    recording = to_recording(large)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * recording.csi.nbytes


def test_every_public_capture_frames_to_its_own_packets(shared):
    expected, framed = json.loads((shared / "captures" / "expected.json").read_text())["files"], 0
    for name, facts in expected.items():
        if "timestamps" in facts and facts["frames"] and facts["format"] != "powerskel":
            heard = read_capture(shared / "captures" / name)
            recording = to_recording(heard, 100 if heard.clock == "none" else None)
            source = next(one for one in heard.streams if one.links[0] == recording.links[0])
            sent = source.csi[:, 0, 0][:, np.isin(source.subcarriers, recording.subcarriers)]
            rows = recording.csi[:, 0][np.isfinite(recording.csi[:, 0, 0])]
            assert len(rows) and {row.tobytes() for row in rows} <= {row.tobytes() for row in sent}, name
            framed += 1
    assert framed >= 51


def placed(time, x, rate=30):
    labels = Labels(np.repeat(np.float32(x), 2).reshape(-1, 1, 2), ("head",), "px", time=np.array(time))
    return with_labels(Recording(rate, np.ones((30, 1, 1))), labels, start=0).keypoints[:, 0, 0]


def test_labels_give_the_pose_at_each_frames_own_moment():
    time = np.arange(-1, 32) / 30 + np.random.default_rng(2).uniform(0, 0.015, 33)
    np.testing.assert_allclose(placed(time, 300 * time), 10 * np.arange(30), atol=1e-3)


def test_slower_labels_and_gaps_leave_frames_unknown():
    assert np.flatnonzero(np.isfinite(placed(np.arange(10) / 10, range(10)))).tolist() == list(
        range(0, 30, 3)
    )
    x = placed([0, 0.033, 0.067, 0.1, 0.9], [1, 1, np.nan, 1, 9])
    assert {n: x[n] for n in np.flatnonzero(np.isfinite(x))} == {0: 1, 1: 1, 3: 1, 27: 9}
