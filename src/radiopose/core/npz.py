"""Versioned `.npz` files, without pickles."""

import zipfile
import zlib
from collections.abc import Container, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from radiopose.core.errors import RadioposeError
from radiopose.core.files import StrPath, atomic_file

MAX_BYTES = 8 << 30  # fifteen hours of twelve links at 30 Hz
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, MemoryError, RuntimeError, TokenError)


def read_npz(path: Path, newest_version: int, keys: Container[str] | None = None) -> dict[str, np.ndarray]:
    """The arrays among `keys`, or all of them, but for `version`, which is checked."""
    arrays, place = {}, ""
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                assert archive.zip is not None
                if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to over {MAX_BYTES >> 30} GiB")
                for key in archive.files:
                    if keys is None or key in keys or key == "version":
                        place = f"`{key}`: "
                        arrays[key] = np.asarray(archive[key])
        except (*_DAMAGE, OSError) as error:
            raise RadioposeError(
                f"{path}: not a readable .npz file ({place}{error}). Copy it again, or write it with "
                "numpy.savez from plain numbers and text, without None or other objects."
            ) from error
    version = arrays.pop("version", np.array(1)).squeeze().tolist()
    if version not in range(1, newest_version + 1):
        raise RadioposeError(
            f"{path}: format version {version!r:.20}, but this radiopose reads the numbers up to "
            f"{newest_version}. Upgrade it."
        )
    return arrays


def write_npz(path: StrPath, values: Mapping[str, Any], version: int) -> None:
    """Write the values that are not None."""
    arrays: dict[str, Any] = {key: value for key, value in values.items() if value is not None}
    with atomic_file(path) as draft, draft.open("wb") as file:
        np.savez(file, version=version, **arrays)
