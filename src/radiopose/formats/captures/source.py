"""A file's bytes in blocks, through gzip where need be."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from radiopose.core.errors import RadioposeError

HEAD_BYTES = 1 << 20  # what recognition sees
MAX_GZIP_RATIO = 100  # real captures shrink 2 to 10 times
ANY_RATIO_BYTES = 16 << 20


class Source:
    def __init__(self, path: Path, file: BufferedReader) -> None:
        self.path = path
        self.gzipped = file.peek(3).startswith(b"\x1f\x8b\x08")
        self.cut_short = False  # the gzip stream stopped early
        self._stored, self._size = file, path.stat().st_size
        self._file = gzip.GzipFile(fileobj=file) if self.gzipped else file
        self._unread = memoryview(b"")
        self.head = bytes(self.read(HEAD_BYTES))
        self._unread = memoryview(self.head)

    @property
    def share_read(self) -> float:
        return min((self._stored.tell() + 1) / (self._size + 1), 1.0)

    def read(self, size: int) -> bytearray:
        block = bytearray(size)
        del block[self.read_into(block) :]
        return block

    def read_into(self, block: bytearray | memoryview) -> int:
        """Fill `block`, or as much of it as the file has left, and return the count of bytes."""
        view = memoryview(block)
        count = min(len(view), len(self._unread))
        view[:count], self._unread = self._unread[:count], self._unread[count:]
        try:
            while count < len(view) and not self.cut_short and (more := self._file.readinto1(view[count:])):
                count += more
        except EOFError:
            self.cut_short = True
        except (gzip.BadGzipFile, zlib.error) as error:
            raise RadioposeError(f"{self.path}: its gzip data is damaged ({error}). Copy it again.") from None
        if self._file.tell() > max(ANY_RATIO_BYTES, MAX_GZIP_RATIO * self._stored.tell()):
            raise RadioposeError(
                f"{self.path}: it unpacks to over {MAX_GZIP_RATIO} times its size, which no real capture "
                "does. If you trust it, unpack it yourself."
            )
        return count


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    if not path.is_file():
        problem = "it is not a plain file" if path.exists() else "there is no such file"
        raise RadioposeError(f"{path}: {problem}. Give the path of one capture.")
    with path.open("rb") as file:
        yield Source(path, file)
