"""Reading text, and writing so that nothing is left half-written."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import webencodings

from radiopose.core.errors import RadioposeError

StrPath = str | os.PathLike[str]


def decode_text(data: bytes) -> str:
    """UTF-8, or whatever a byte-order mark declares."""
    return webencodings.decode(data, "utf-8")[0]


def read_text(path: Path, limit_bytes: int) -> str:
    if (size := path.stat().st_size) > limit_bytes:
        raise RadioposeError(
            f"{path}: {size:,} bytes is over the limit of {limit_bytes:,} for such a file. "
            "Check that it is the file you meant, or split it."
        )
    return decode_text(path.read_bytes())


def _draft_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{secrets.token_hex(4)}-{path.name}")


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a draft path, with the same suffix, that replaces `path` only on success."""
    path = Path(path)
    if path.is_dir():
        raise RadioposeError(f"{path} is a folder. Give the name of a file to write.")
    draft = _draft_beside(path)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_free_folder(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise RadioposeError(f"{path} already holds something. Choose another output, or remove it first.")


@contextmanager
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """Yield a draft folder that becomes `path` only on success. `path` must be absent or empty."""
    path = Path(path)
    require_free_folder(path)
    draft = _draft_beside(path.resolve())
    draft.mkdir()
    try:
        yield draft
        require_free_folder(path)
        if path.exists():  # Keep the folder itself: it may be the working directory or a mount.
            for child in draft.iterdir():
                shutil.move(child, path)
        else:
            draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def require_not_input(output: Path, *inputs: Path) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise RadioposeError(f"{output} is also an input, and would be lost. Choose another output.")
