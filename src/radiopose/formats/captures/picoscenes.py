"""PicoScenes: frames of named segments, from Intel 5300, QCA9300, AX200, AX210 and USRP."""

import numpy as np

from radiopose.formats.captures import atheros, ax200, picoscenes_csi
from radiopose.formats.captures.packets import Heard, Packets, groups, senders
from radiopose.formats.captures.records import DAMAGED, Framing, Records, header, read_at
from radiopose.formats.captures.source import Source
from radiopose.formats.captures.timing import UNIX_US

NAME = "picoscenes"
_MAGIC = b"\x15\x03\x15\x20"
_FRAME = header(version=(8, "<u2"), segments=(10, "u1"))
_SEGMENT = header(length=(0, "<u4"), name_length=(4, "u1"), name=(5, "<u8"))
_WANTED = b"RxSBasic", b"MVMExtra", b"CSI"
_RSSI_AT = {1: 22, 2: 24, 3: 28, 4: 36, 5: 38, 6: 41}  # in RxSBasic, by its version


def _is_sound(data: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return read_at(data, starts + 4, "<u4") == int.from_bytes(_MAGIC, "little")


_FRAMING = Framing("<I", 4, range(11, 8 << 20), (7, _MAGIC[3:]), _is_sound)


def recognises(head: bytes) -> bool:
    return head[4:8] == _MAGIC or _FRAMING.recognises(head)


def read(source: Source, packets: Packets) -> None:
    for records in _FRAMING.blocks(source, packets.skipped):
        data, starts, sizes, _ = records
        frame = read_at(data, starts, _FRAME)
        (basic, extra, csi), csi_stop, frame_at = _segments(records, frame)
        basic_version = np.where(basic > 0, read_at(data, basic, "<u2"), 0)
        usable = np.ones(len(starts), bool)
        for name, versions, known in (("frame", frame["version"], 2), ("RxSBasic", basic_version, 6)):
            for version in np.unique(versions[usable & (versions > known)]):
                packets.skipped[f"unsupported {name} version {version}"] += int((versions == version).sum())
            usable &= versions <= known
        for cause, failed in ((DAMAGED, frame_at > starts + sizes), ("record without CSI", csi == 0)):
            packets.skipped[cause] += int((usable & failed).sum())
            usable &= ~failed
        frame_at = np.where(usable, frame_at + 4 * (frame["version"] == 2), 0)
        sender = senders(data, frame_at + 10, frame_at + 16 <= starts + sizes)
        clocks, host = _clocks(data, basic + 2, basic_version, extra)
        heard = Heard(sender, _rssi(data, basic + 2, basic_version), clocks, host)
        rows = np.flatnonzero(usable)
        batches = picoscenes_csi.batches(data, csi[rows], csi_stop[rows], packets.skipped)
        packets.add(heard, (batch._replace(rows=rows[batch.rows]) for batch in batches))


def _segments(records: Records, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each wanted segment's version is (0 if absent), where the CSI stops, and where all do."""
    data, starts, sizes, _ = records
    stops = starts + sizes
    place = starts + 11 + 2 * (frame["version"] == 2)
    found = np.zeros((len(_WANTED), len(starts)), np.int64)
    csi_stop = np.zeros(len(starts), np.int64)
    for index in range(frame["segments"].max()):
        active = (frame["segments"] > index) & (place <= stops)
        if not active.any():
            break
        segment = read_at(data, place * active, _SEGMENT)
        following = place + 4 + segment["length"]
        version_at = place + 5 + segment["name_length"]
        for name, places in zip(_WANTED, found, strict=True):
            matches = active & _is_named(segment, name)
            np.copyto(places, version_at, where=matches)
            if name == b"CSI":
                np.copyto(csi_stop, following, where=matches)
        np.copyto(place, following, where=active)
    return found, csi_stop, place


def _is_named(segment: np.ndarray, name: bytes) -> np.ndarray:
    """Newer files end a name with a NUL, and count it."""
    starts_so = segment["name"] & (1 << 8 * len(name)) - 1 == int.from_bytes(name, "little")
    return starts_so & (segment["name_length"] - np.uint8(len(name)) <= 1)


def _clocks(
    data: np.ndarray, basic: np.ndarray, version: np.ndarray, extra: np.ndarray
) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """Which clock runs depends on the card and on the year, so all are offered."""
    card = np.where(version > 0, read_at(data, basic + 2, "<i8"), 0)
    card = np.where(card > 1000 * UNIX_US, card // 1000, card)  # a USRP gives Unix nanoseconds
    firmware = np.where(extra > 0, read_at(data, extra + 4 + ax200.CLOCK_AT, "<u4"), 0)
    system = np.where(version >= 4, read_at(data, basic + 10, "<i8"), 0) // 1000
    return (card, firmware, system), np.where(system > UNIX_US, system / 1e6, np.nan)


def _rssi(data: np.ndarray, basic: np.ndarray, versions: np.ndarray) -> np.ndarray:
    rssi = np.full(len(basic), np.nan, np.float32)
    for (version,), rows in groups(versions):
        if version in _RSSI_AT:
            rssi[rows] = read_at(data, basic[rows] + _RSSI_AT[version], "<f4" if version == 6 else "i1")
    rssi[(rssi == 0) | ~(abs(rssi) < 128)] = np.nan
    # The older cards give dB above the noise floor.
    return np.where(rssi > 0, rssi + atheros.NOISE_DBM, rssi)
