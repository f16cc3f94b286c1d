"""Captures of channel state information: a module for each format, recognised by content."""

import logging
from pathlib import Path
from types import ModuleType

from radiopose.core.capture import Capture
from radiopose.core.errors import RadioposeError
from radiopose.core.files import StrPath
from radiopose.formats.captures import atheros, esp32, feitcsi, intel5300, nexmon, picoscenes
from radiopose.formats.captures.packets import Packets
from radiopose.formats.captures.source import Source, open_source
from radiopose.formats.kinds import LOG_MAGIC

# In the order tried. Each has NAME, `recognises(head)` and `read(source, packets)`.
FORMATS = (picoscenes, nexmon, feitcsi, intel5300, atheros, esp32)
_PICKLES = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_ARCHIVES = (b"PK\x03\x04", b"7z\xbc\xaf", b"Rar!", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"\x1f\x8b\x08")

log = logging.getLogger(__name__)


def read_capture(path: StrPath, *, chip: str | None = None, field: str | None = None) -> Capture:
    """Read a capture in any format, gzipped or not, or a log made by `radiopose record`.

    Args:
        chip: Nexmon only. The chip, where the file's own word for it is unknown or wrong.
        field: ESP32 only. "L-LTF" reads that training field of every row, in place of its widest.
    """
    path = Path(path)
    with open_source(path) as source:
        if source.head.startswith(LOG_MAGIC) and not source.gzipped:
            from radiopose.formats.log import read_log

            return read_log(path)
        if (reader := _reader_of(source.head)) is None:
            raise RadioposeError(f"{path}: {_what_else(source)}")
        packets = Packets(source, reader.NAME, chip, field)
        try:
            reader.read(source, packets)
            if source.cut_short:
                packets.skipped["gzip stream cut short"] += 1
            capture = packets.finish()
        except MemoryError:
            raise RadioposeError(f"{path}: it does not fit in memory. Split it into parts.") from None
    if capture.skipped:
        log.warning(
            "%s: read %s packets and skipped others (%s).", path, f"{capture.frames:,}", packets.causes
        )
    for note in capture.notes:
        log.warning("%s: %s", path, note)
    return capture


def is_capture(path: StrPath) -> bool:
    """Whether the start of the file is that of a capture or a log."""
    if not Path(path).is_file():
        return False
    with open_source(Path(path)) as source:
        return source.head.startswith(LOG_MAGIC) or _reader_of(source.head) is not None


def _reader_of(head: bytes) -> ModuleType | None:
    # An archive or a pickle may hold captures as they are, which must not be read as one.
    if _is_archive(head) or _is_pickle(head):
        return None
    return next((reader for reader in FORMATS if reader.recognises(head)), None)


def _is_pickle(head: bytes) -> bool:
    """The length of a capture's first record can be the same two bytes."""
    return head.startswith(_PICKLES) and head[2:4] != bytes(2) and not atheros.recognises(head)


def _is_archive(head: bytes) -> bool:
    return head.startswith(_ARCHIVES) or head[257:262] == b"ustar"


def _what_else(source: Source) -> str:
    if not source.head:
        return "the file is empty. Check that the capture tool heard packets, and record again."
    if _is_pickle(source.head):
        return (
            "this is a Python pickle, which is never opened, as it can run code. Give the original capture."
        )
    if _is_archive(source.head) or source.head.startswith(LOG_MAGIC):
        return "this is an archive, not a capture. Unpack it, and give one of the files inside."
    if b'"core:' in source.head[:4096] or source.path.suffix == ".sigmf-data":
        return "this is SigMF. Read a radar's sweeps with `radiopose radar`."
    return (
        f"unknown format (it starts {source.head[:16]!r}). Captures from ESP32, PicoScenes, Intel 5300, "
        "Atheros, Nexmon and FeitCSI are read: give the file as the capture tool wrote it."
    )
