"""Intel 5300, Atheros, FeitCSI and PicoScenes. A comment names the public report that a test answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from radiopose.core.errors import RadioposeError
from tests.formats.captures import writers as w

HT20 = w.tones(1, 28)
HT20_DATA = [k for k in HT20 if abs(k) not in (7, 21)]
AX200 = w.ax200_segment(w.channel(2, 1, 56))


# linux-80211n-csitool-supplementary#319, csiread#6
def test_intel_shapes_and_permutations_are_taken_from_each_record(read):
    three, two, wide = w.channel(3, 2, 30), w.channel(2, 1, 30), w.channel(3, 3, 30)
    capture = read(
        w.intel_record(three, 1000, (2, 0, 1)),
        w.intel_record(two, 2000, (2, 0)),
        w.intel_record(three, 3000, (0, 1, 2)),
        w.intel_record(two, 4000, (1, 2)),
        w.intel_record(wide, 5000, wide=True),
        w.intel_record(two, 6000, (1, 1)),
    )
    main, a_and_c, b_and_c, at_40 = capture.streams
    assert_array_equal(main.csi, [three[[1, 2, 0]], three])
    assert_array_equal(a_and_c.csi, [two[::-1]])
    assert_array_equal(at_40.csi, [wide])
    assert at_40.subcarriers.tolist() == list(range(-58, 59, 4))
    assert main.subcarriers[13:17].tolist() == [-2, -1, 1, 3]
    assert main.links[:2] == ("unknown/0>receiver/0", "unknown/1>receiver/0")
    assert a_and_c.links == ("unknown@HT20-2x1-rx02/0>receiver/0", "unknown@HT20-2x1-rx02/0>receiver/2")
    assert b_and_c.rx == (1, 2)
    assert_allclose(main.rssi, 40 + 10 * np.log10(2) - 44 - 30, atol=1e-3)
    assert capture.skipped == {"impossible antenna selection": 1}


def test_intel_sender_comes_from_the_frame_just_before(read):
    csi = w.channel(1, 1, 30)
    other_code = b"\0\5\xc2abcd"
    capture = read(
        w.intel_record(csi, mac=w.MAC), w.intel_record(csi), other_code, w.intel_record(csi, mac=w.MAC)
    )
    assert [(stream.sender, len(stream.csi)) for stream in capture.streams] == [(w.MAC, 2), ("unknown", 1)]
    assert capture.skipped == {"damaged or unknown record": 1}


# CSIKit#7
@pytest.mark.parametrize(("order", "marker"), [("<", b""), ("<", b"\0"), (">", b""), (">", b"\xff")])
@pytest.mark.parametrize("shape", [(1, 1, 56), (3, 2, 56), (1, 1, 114), (2, 3, 114)])
def test_atheros_in_either_byte_order(read, order, marker, shape):
    csi = w.channel(*shape, most=512)
    records = [w.atheros_record(one, 1000 * n, order) for n, one in enumerate([None, csi, None, -csi], 1)]
    capture = read(marker, *records)
    (stream,) = capture.streams
    assert (capture.format, capture.skipped) == ("atheros", {"record without CSI": 2})
    assert_array_equal(stream.csi, [csi, -csi])
    assert stream.subcarriers.tolist() == (HT20 if shape[2] == 56 else w.tones(2, 58))
    assert (stream.sender, stream.time.tolist(), stream.rssi.tolist()) == (w.MAC, [0.002, 0.004], [-50, -50])


# FeitCSI#15
def test_feitcsi_does_not_trust_its_timestamp(read):
    csi = w.channel(2, 2, 56)
    stamps = (1000, 987_654_321), (2000, 0), (3000, 5)
    capture = read(*(w.feitcsi_record(csi, us, timestamp=stamp) for us, stamp in stamps))
    (stream,) = capture.streams
    assert (capture.clock, stream.time.tolist(), stream.rssi[0]) == ("boot", [0.001, 0.002, 0.003], -44)
    assert stream.subcarriers.tolist() == HT20_DATA
    assert_array_equal(stream.csi[0], csi[..., np.isin(HT20, HT20_DATA)])


@pytest.mark.parametrize(
    ("kind", "stored", "layout", "kept", "position", "k"),
    [
        (0, 52, "L-LTF", 52, 26, 1),
        (1, 52, "HT20", 52, 7, -20),  # data tones alone
        (2, 498, "VHT160", 468, 256, 6),
        (2, 484, "VHT160", 468, 242, 6),
        (3, 484, "HE40", 468, 242, 3),
        (3, 2020, "HE160", 1960, 1024, 12),
        (4, 980, "HE80", 980, 490, 3),
    ],
)
def test_ax210_padding_and_pilots(read, kind, stored, layout, kept, position, k):
    csi = w.channel(2, 2, stored, most=30_000)
    (stream,) = read(w.picoscenes_record(w.ax200_segment(csi, device=0x2100, kind=kind))).streams
    assert (stream.layout, stream.csi.shape) == (layout, (1, 2, 2, kept))
    assert_array_equal(stream.csi[0, ..., stream.subcarriers.tolist().index(k)], csi[..., position])


# CSIKit#37
@pytest.mark.parametrize(("frame", "basic", "csi"), [(1 + n % 2, min(n, 6), n) for n in range(1, 8)])
def test_picoscenes_versions(read, frame, basic, csi):
    values = w.channel(2, 1, 52)
    decoy = w.segment(b"PilotCSI\0", 4, bytes(60))
    segment = w.ax200_segment(values, kind=0, version=csi)
    (stream,) = read(w.picoscenes_record(segment, decoy, us=5000, basic=basic, version=frame)).streams
    assert_array_equal(stream.csi, [values])
    assert (stream.sender, stream.time[0], stream.rssi[0], stream.channel) == (w.MAC, 0.005, -55, "5200MHz")


# CSIKit#37
@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (w.picoscenes_record(AX200, basic=9), "unsupported RxSBasic version 9"),
        (w.picoscenes_record(AX200, version=3), "unsupported frame version 3"),
        (w.picoscenes_record(w.ax200_segment(w.channel(1, 1, 56), version=8)), "CSI segment version 8"),
        (w.picoscenes_record(w.ax200_segment(w.channel(1, 1, 56), device=0x77)), "from device 0x0077"),
        (w.picoscenes_record(w.ax200_segment(w.channel(1, 1, 242), kind=5)), "unsupported EHT packet"),
        (w.picoscenes_record(), "record without CSI"),
    ],
    ids=range(6),
)
def test_picoscenes_names_what_it_cannot_read(read, record, cause):
    with pytest.raises(RadioposeError, match=f"no valid frames.*{cause}"):
        read(record, record)
    assert read(record, w.picoscenes_record(AX200)).frames == 1


# CSIKit#51
@pytest.mark.filterwarnings("error")
def test_picoscenes_older_cards(read):
    intel, atheros = w.channel(2, 2, 30), w.channel(3, 1, 114, most=512)
    first, second = read(
        w.picoscenes_record(w.csi_segment(0x5300, intel.shape, w.intel_payload(intel), antennas=(2, 1))),
        w.picoscenes_record(w.csi_segment(0x9300, atheros.shape, w.atheros_payload(atheros)), mac=None),
    ).streams
    assert_array_equal(first.csi, [intel[::-1]])
    assert_array_equal(second.csi, [atheros])
    assert (first.rx, second.sender) == ((1, 2), "unknown")


@pytest.mark.parametrize("form", [(2, 1, "f", "C"), (4, 2, "d", "R"), (7, 2, "f", "R"), (7, 1, "d", "C")])
def test_usrp_matrices(read, form):
    csi = w.channel(2, 3, 56) / 64
    capture = read(w.picoscenes_record(w.usrp_segment(csi, HT20[::-1], *form), us=1_700_000_000_250_000_000))
    (stream,) = capture.streams
    assert_array_equal(stream.csi, [csi[..., ::-1]])
    assert (stream.subcarriers.tolist(), capture.clock, stream.time[0]) == (HT20, "unix", 1_700_000_000.25)


# csiread#39
def test_picoscenes_tries_each_clock(read, caplog):
    def extra(us):
        return w.segment(b"MVMExtra\0", 1, b"\x10\x01" + w.firmware_block(us=us))

    firmware = read(*(w.picoscenes_record(extra(us), AX200, us=0) for us in (1000, 3000)))
    assert (firmware.clock, firmware.streams[0].time.tolist()) == ("boot", [0.001, 0.003])
    system = read(
        *(w.picoscenes_record(AX200, us=0, basic=4, system_ns=17 * 10**17 + n * 10**9) for n in (0, 2))
    )
    assert (system.clock, system.streams[0].time.tolist()) == ("unix", [1.7e9, 1.7e9 + 2])
    stopped = read(w.picoscenes_record(extra(0), AX200, us=0) * 2)
    assert stopped.clock == "none" and "no usable clock" in caplog.text


def test_packets_on_another_part_of_the_channel_stay_apart(read):
    csi = w.channel(1, 1, 52)
    capture = read(*(w.picoscenes_record(w.ax200_segment(csi, kind=0, offset=k)) for k in (96, -96, -96)))
    assert [stream.links for stream in capture.streams] == [
        (f"{w.MAC}@L-LTF-5230MHz>receiver",),
        (f"{w.MAC}>receiver",),
    ]
