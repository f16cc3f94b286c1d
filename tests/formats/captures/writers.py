"""Writers of each capture format, one number at a time, sharing no code with the readers.

`csi` is always complex (rx, tx, subcarriers), with whole parts.
"""

import struct

import numpy as np

MAC = "02:00:00:00:00:0a"
OTHER_MAC = "02:00:00:00:00:0b"


def tones(first, last):
    return [*range(-last, -first + 1), *range(first, last + 1)]


def channel(*shape, seed=0, most=100):
    """Random, and never near zero, so that it is not taken for a null."""
    rng = np.random.default_rng(seed)
    parts = rng.integers(most // 4, most, (2, *shape)) * rng.choice([-1, 1], (2, *shape))
    return parts[0] + 1j * parts[1]


def frame(mac=MAC):
    """An 802.11 frame; an acknowledgement, which names no sender, if `mac` is None."""
    return bytes(10) + (bytes.fromhex(mac.replace(":", "")) + bytes(12) if mac else b"")


def bit_stream(fields):
    number = place = 0
    for value, bits in fields:
        number |= (int(value) & (1 << bits) - 1) << place
        place += bits
    return number.to_bytes(-(-place // 8), "little")


def int16_pairs(csi, imaginary_first=False):
    order = -1 if imaginary_first else 1
    return b"".join(struct.pack("<2h", *(int(v.real), int(v.imag))[::order]) for v in np.ravel(csi))


def esp32_values(*fields):
    """Each field is the subcarrier of every pair, in order, and {subcarrier: value} for those not null."""
    pairs = [complex(known.get(k, 0)) for order, known in fields for k in order]
    return [int(part) for value in pairs for part in (value.imag, value.real)]


def esp32_row(values, dialect="esp-csi", us=1000, mac=MAC, array=None, **changes):
    c = {
        "secondary": 1,
        "bandwidth": 0,
        "state": 0,
        "first_word": 0,
        "len": len(values),
        "channel": 6,
    } | changes
    rx = f"-50,11,1,7,{c['bandwidth']},1,1,0,0,0,0,-95,0,{c['channel']},{c['secondary']}"
    rx += f",{us},0,44,{c['state']}"
    tail = f"{c['len']},{c['first_word']}," + (array or '"[' + ",".join(map(str, values)) + ']"')
    radar, real_time = f"7,123,0,unknown,{mac},{rx}", f"0,{us / 1e6:.6f}"
    columns = {
        "tool": f"AP,{mac.upper()},{rx},{real_time},{c['len']},[" + "".join(f"{v} " for v in values) + "]",
        "esp-csi": f"7,{mac},{rx},{tail}",
        "c5": f"7,{mac},-50,11,159,14,29,{c['channel']},{us},44,{c['state']},{tail}",
        "radar": f"{radar},{tail}",
        "radar with gains": f"{radar},30,4,{tail}",
    }
    return f"CSI_DATA,{columns[dialect]}\n".encode()


def intel_payload(csi):
    fields = []
    for tone in range(30):
        fields += [(0, 3)] + [(part, 8) for v in csi[..., tone].ravel() for part in (v.real, v.imag)]
    return bit_stream(fields)


def selection(antennas):
    return sum(antenna << 2 * chain for chain, antenna in enumerate(antennas))


def intel_record(csi, us=1000, antennas=None, mac=None, wide=False):
    """Chain i of `csi` is on `antennas[i]`."""
    rx, tx, _ = csi.shape
    payload = intel_payload(csi)
    chosen, rate = selection(antennas or range(rx)), 0x800 * wide
    head = struct.pack("<BIH2x5BbBBHH", 0xBB, us, 1, rx, tx, 40, 40, 0, -90, 30, chosen, len(payload), rate)
    bodies = [b"\xc1" + frame(mac)] * bool(mac) + [head + payload]
    return b"".join(struct.pack(">H", len(body)) + body for body in bodies)


def atheros_payload(csi):
    return bit_stream((part, 10) for value in csi.T.ravel() for part in (value.imag, value.real))


def atheros_record(csi, us=1000, order="<", mac=MAC):
    payload, mpdu = b"" if csi is None else atheros_payload(csi), frame(mac)
    rx, tx, count = (0, 0, 0) if csi is None else csi.shape
    numbers = us, len(payload), 2437, 0, 0, 0x80, count == 114, count, rx, tx, 45, 44, 43, 42, len(mpdu)
    body = struct.pack(f"{order}QHH11BH", *numbers) + payload + mpdu
    return struct.pack(f"{order}H", len(body)) + body


def firmware_block(length=0, rx=0, tx=0, count=0, us=0, kind=2, mac=MAC, timestamp=0):
    address = frame(mac)[10:16]
    return struct.pack(
        "<I8xQ26xBB4xI4xII6s14xII176x", length, timestamp, rx, tx, count, 46, 44, address, us, kind << 8
    )


def feitcsi_record(csi, us=1000, **fields):
    return firmware_block(4 * csi.size, *csi.shape, us, **fields) + int16_pairs(csi)


def nexmon_payload(csi, core=0, stream=0, sequence=0, chip=0x65, mac=MAC, rssi=None, swap=False, fork=False):
    """`csi` is complex (FFT size,), ascending from the lowest subcarrier; or its bytes."""
    stored = csi if isinstance(csi, bytes) else int16_pairs(np.fft.ifftshift(csi))
    link = (core | stream << 3) << 8 * swap
    tail = struct.pack("<3H", link, {256: 2, 512: 3, 1024: 4}[len(stored)] << 11 | 6, chip) + stored
    address = frame(mac)[10:16]
    if fork:
        return struct.pack("<4s6x6s6x2xHbx10s", b"\x11" * 4, address, sequence, rssi, b"GOODDECODE") + tail
    start = b"\x11" * 4 if rssi is None else struct.pack("<2sbB", b"\x11\x11", rssi, 8)
    return start + address + struct.pack("<H", sequence) + tail


def udp(payload, port=5500, link_bytes=14):
    ip = struct.pack(">BxH5xB10x", 0x45, 28 + len(payload), 17)
    return bytes(link_bytes) + ip + struct.pack(">4H", 5500, port, 8 + len(payload), 0) + payload


def pcap_header(order="<", nano=False, link_type=1):
    return struct.pack(f"{order}IHH8xII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 65535, link_type)


def pcap_record(packet, us=1000, order="<", nano=False):
    fraction = us % 10**6 * (1000 if nano else 1)
    return struct.pack(f"{order}4I", 1_700_000_000 + us // 10**6, fraction, len(packet), len(packet)) + packet


def pcapng(packets_at_us, order="<"):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack(f"{order}II{len(body)}sI", kind, len(body) + 12, body, len(body) + 12)

    blocks = [
        block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1)),
        block(1, struct.pack(f"{order}HxxIHH5s3xHHB3x4x", 1, 65535, 2, 5, b"wlan0", 9, 1, 9)),
    ]
    for packet, us in packets_at_us:
        ns = 1_700_000_000 * 10**9 + us * 1000
        head = struct.pack(f"{order}5I", 0, ns >> 32, ns & 0xFFFFFFFF, len(packet), len(packet))
        blocks.append(block(6, head + packet))
    return b"".join(blocks)


def segment(name, version, body):
    return struct.pack(f"<IB{len(name)}sH", 3 + len(name) + len(body), len(name), name, version) + body


def csi_segment(device, shape, data, kind=1, bandwidth=20, version=4, antennas=(), after=b"", offset=0):
    rx, tx, count = shape
    fields = [
        (1, "H", device),
        (4, "B", 67),
        (1, "b", kind),
        (1, "H", bandwidth),
        (1, "Q", 5_200_000_000),
        (5, "9s", b""),
        (1, "Q", bandwidth * 10**6),
        (1, "I", 312_500),
        (1, "H", count),
        (1, "3s", bytes([tx, rx, 0])),
        (3, "H", 1),
        (1, "B", selection(antennas)),
        (2, "h", offset),
        (1, "I", len(data)),
    ]
    head = b"".join(struct.pack(f"<{code}", value) for since, code, value in fields if version >= since)
    return segment(b"CSI\0", version, head + data + after)


def ax200_segment(csi, device=0x2000, **fields):
    return csi_segment(device, csi.shape, int16_pairs(csi, imaginary_first=True), **fields)


def usrp_segment(csi, subcarriers, version=2, matrix_version=2, part="f", major="C"):
    sizes = struct.pack("<3I" if matrix_version == 1 else "<3Q", *csi.shape[::-1])
    values = (csi if major == "C" else csi.T).ravel().astype({"f": "<c8", "d": "<c16"}[part]).tobytes()
    kind = {"f": b"CF\x20", "d": b"CD\x40"}[part]
    matrix = b"BBv%d\3" % matrix_version + sizes + kind + major.encode() + values
    listed = struct.pack(f"<{len(subcarriers)}h", *subcarriers)
    data, after = (matrix, listed + bytes(2)) if version == 7 else (listed + matrix, b"")
    return csi_segment(0x1234, csi.shape, data, version=version, after=after)


def picoscenes_record(*segments, us=1000, basic=3, version=1, mac=MAC, system_ns=0):
    noise_at = {1: 21, 2: 23, 3: 27, 4: 35}.get(basic, 37)
    body = (struct.pack("<HQ", 0x2000, us) + struct.pack("<Q", system_ns) * (basic >= 4)).ljust(
        noise_at, b"\0"
    )
    body += struct.pack("<10f" if basic == 6 else "<10b", -92, -55, *[-60] * 8)
    segments = [segment(b"RxSBasic\0", basic, body), *segments]
    head = struct.pack("<IHB", 0x20150315, version, len(segments)) + b"\1\0" * (version == 2)
    mpdu = struct.pack("<I", len(frame(mac))) * (version == 2) + frame(mac)
    record = head + b"".join(segments) + mpdu
    return struct.pack("<I", len(record)) + record
