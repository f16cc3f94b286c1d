"""Which of our own files a path holds, by content, without reading its arrays."""

import zipfile
from pathlib import Path
from typing import Literal

from radiopose.core.errors import RadioposeError

Kind = Literal["recording", "labels", "poses", "log"]
LOG_MAGIC = b"\x89MCAP"


def kind_of(path: Path) -> Kind | None:
    """A damaged or odd `.npz` counts as a recording, whose loader says what is wrong with it."""
    with path.open("rb") as file:
        head = file.read(8)
    if head.startswith(LOG_MAGIC):
        return "log"
    if not (head.startswith(b"PK\x03\x04") or path.suffix.lower() == ".npz"):
        return None
    keys = _keys(path)
    if keys & {"csi", "points"}:
        return "recording"
    # Keypoints with a rate but no times are more likely a recording that lacks its radio.
    is_labels = "keypoints" in keys and ("rate" not in keys or "time" in keys)
    return "poses" if "status" in keys else "labels" if is_labels else "recording"


def check_recording_output(path: Path) -> None:
    """A recording may replace another, but nothing else."""
    if path.suffix.lower() != ".npz":
        raise RadioposeError(f"{path}: a recording's name ends in .npz.")
    if path.is_file() and path.stat().st_size and not _keys(path) & {"csi", "points"}:
        raise would_be_lost(path, "a recording")


def would_be_lost(path: Path, wanted: str) -> RadioposeError:
    return RadioposeError(f"{path} holds something other than {wanted}, and would be lost. Choose another.")


def _keys(path: Path) -> set[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {name.removesuffix(".npy") for name in archive.namelist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return set()
