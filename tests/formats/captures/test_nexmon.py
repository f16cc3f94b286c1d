"""A comment names the public report that a test answers."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from radiopose.core.errors import RadioposeError
from tests.formats.captures import writers as w

CSI = w.channel(64, most=2000)
OCCUPIED = np.array(w.tones(1, 28)) + 32


def pcap(*payloads, step_us=1000):
    records = (w.pcap_record(w.udp(payload), n * step_us) for n, payload in enumerate(payloads))
    return w.pcap_header() + b"".join(records)


# nexmon_csi#54, nexmon_csi#387
@pytest.mark.parametrize(("size", "first", "last"), [(64, 1, 28), (128, 2, 58), (256, 2, 122)])
def test_fft_order_is_undone_and_junk_tones_are_left_out(read, size, first, last):
    kept = [k for k in w.tones(first, last) if k != 2 or size == 64]
    csi = np.array([complex(k, -k) if k in kept else 30_000 for k in range(-size // 2, size // 2)])
    (stream,) = read(pcap(w.nexmon_payload(csi) + b"tail")).streams
    assert stream.subcarriers.tolist() == kept
    assert_array_equal(stream.csi.ravel(), np.array(kept) * (1 - 1j))


# nexmon_csi#180, CSIKit#32
@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("sequences", [(16, 32, 48), (65535,) * 3])
def test_cores_and_streams_are_grouped_by_sequence_not_time(read, sequences, swap):
    sent = w.channel(3, 4, 4, 64)
    lost = 1, 2, 3
    payloads = [
        w.nexmon_payload(sent[m, core, stream], core, stream, sequences[m], swap=swap)
        for m, core, stream in np.ndindex(3, 4, 4)
        if (m, core, stream) != lost
    ]
    capture = read(pcap(*payloads, step_us=12_000))
    sent[lost] = np.nan
    assert (capture.frames, capture.measurements) == (47, 3)
    assert_array_equal(capture.streams[0].csi, sent[..., OCCUPIED])
    assert [complex(v["re"], v["im"]) for v in capture.first_packet()] == sent[0, 0, 0, OCCUPIED].tolist()


def test_measurements_with_fewer_spatial_streams_stay_apart(read):
    links = (2, 0, 16), (2, 1, 16), (2, 0, 32), (2, 0, 48), (2, 1, 48)
    two, one = read(pcap(*(w.nexmon_payload(CSI, *link) for link in links))).streams
    assert (two.csi.shape, two.rx, one.csi.shape) == ((2, 1, 2, 56), (2,), (1, 1, 1, 56))


# CSIKit#11, csiread#36
@pytest.mark.parametrize(
    ("header", "rssi"), [({}, np.nan), ({"rssi": -61}, -61), ({"rssi": -70, "fork": True}, -70)]
)
def test_the_header_variant_is_found_from_the_bytes(read, header, rssi):
    (stream,) = read(pcap(w.nexmon_payload(CSI, **header))).streams
    assert_array_equal(stream.csi.ravel(), CSI[OCCUPIED])
    assert_array_equal(stream.rssi, [rssi])
    assert stream.sender == w.MAC


# CSIKit#11
def test_an_unknown_header_is_named(read):
    with pytest.raises(RadioposeError, match="unsupported Nexmon header"):
        read(pcap(b"\x11" * 4 + bytes(30) + w.int16_pairs(CSI)))


# csiread#30
def test_an_unknown_chip_must_be_named(read):
    file = pcap(w.nexmon_payload(CSI, chip=0x4242))
    with pytest.raises(RadioposeError, match=r"0x4242.*--chip: 4339, 43455c0"):
        read(file)
    with pytest.raises(RadioposeError, match="unknown chip '4343'"):
        read(file, chip="4343")
    assert_array_equal(read(file, chip="BCM43455c0").streams[0].csi.ravel(), CSI[OCCUPIED])


@pytest.mark.parametrize(("chip", "exponent_bits", "bits"), [(0x0003, 5, 8), (0xE834, 6, 11)])
def test_packed_floats(read, chip, exponent_bits, bits):
    csi, exponents = (
        w.channel(64, most=1 << bits),
        np.arange(64) % (1 << exponent_bits) - (1 << exponent_bits - 1),
    )
    words = (
        w.bit_stream(
            [
                (e, exponent_bits),
                (abs(v.imag), bits),
                (v.imag < 0, 1),
                (abs(v.real), bits),
                (v.real < 0, 1),
                (1, 1),
            ]
        )
        for v, e in zip(csi, exponents, strict=True)
    )
    (stream,) = read(
        pcap(w.nexmon_payload(b"".join(word.ljust(4, b"\xff") for word in words), chip=chip))
    ).streams
    assert_array_equal(stream.csi.ravel(), (csi * 2.0**exponents)[w.tones(1, 28)])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("container", "link_type", "link_bytes"), [("us", 1, 14), ("ns", 113, 16), ("ng", 1, 14)]
)
def test_containers_and_other_traffic(read, order, container, link_type, link_bytes):
    ours, other = (w.udp(w.nexmon_payload(CSI), port, link_bytes) for port in (5500, 53))
    packets = [(other, 0), (ours, 250), (other, 300), (other, 400), (ours, 1_000_001), (other, 2_000_000)]
    nano = container == "ns"
    records = [w.pcap_header(order, nano, link_type), *(w.pcap_record(*one, order, nano) for one in packets)]
    capture = read(w.pcapng(packets, order)) if container == "ng" else read(*records)
    assert (capture.clock, capture.skipped) == ("unix", {"not a Nexmon packet": 4})
    assert_allclose(capture.streams[0].time - 1.7e9, [0.00025, 1.000001], atol=3e-7)


def test_a_pcap_of_something_else_is_refused(read):
    with pytest.raises(RadioposeError, match=r"link type 127.*tcpdump"):
        read(w.pcap_header(link_type=127), struct.pack("<4I", 0, 0, 4, 4), bytes(4))
    with pytest.raises(RadioposeError, match="shorter than its bandwidth needs"):
        read(pcap(w.nexmon_payload(CSI)[:96]))
