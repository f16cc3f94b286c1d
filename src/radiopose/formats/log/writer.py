"""Writing the log so that it is a finished MCAP file at every moment."""

import json
import os
import struct
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.records import Channel, DataEnd, Footer, Header, McapRecord, Metadata

from radiopose.core.errors import RadioposeError
from radiopose.formats.log.layout import (
    COUNTS,
    CUES,
    KEYPOINTS,
    MAGIC,
    PROFILE,
    VERSION,
    Cue,
    Origin,
)

FLUSH_SECONDS = 0.2
MOST_WAITING = 500_000  # messages; a disk this far behind will not catch up
# The head of an MCAP message, for packets: the library takes several times as long over each.
_MESSAGE = struct.Struct("<BQHIQQ")  # opcode, length, channel, sequence, log time, publish time


def _bytes_of(*records: McapRecord) -> bytes:
    builder = RecordBuilder()
    for record in records:
        record.write(builder)
    return builder.end()


def _nanoseconds(seconds: float) -> int:
    """Exact, so that dividing by 10**9 gives back the very same float."""
    return int(seconds) * 10**9 + round(seconds % 1 * 1e9)


_ENDING = _bytes_of(DataEnd(0), Footer(0, 0, 0)) + MAGIC


class LogWriter:
    """Takes messages from any thread without blocking. After a failed write, `error` says why it stopped.

    Each flush replaces the file's ending with the new messages and another ending. There is no index,
    which would grow in memory.
    """

    def __init__(self, path: Path, subject: str | None = None) -> None:
        self.path = path
        self.error: RadioposeError | None = None
        self.size = 0  # bytes before the ending
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._file = path.open("xb", buffering=0)
        except FileExistsError:
            raise RadioposeError(
                f"{path} already exists, and a log is never overwritten. Choose another name."
            ) from None
        about = {"version": str(VERSION)} | ({"subject": subject} if subject else {})
        self._waiting = deque([MAGIC + _bytes_of(Header(PROFILE, PROFILE), Metadata(PROFILE, about))])
        self._flush()
        if self.error:
            self._file.close()
            path.unlink()
            raise self.error
        self._channels: dict[object, int] = {}
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._keep_flushing, name="log", daemon=True)
        self._thread.start()

    def packet(self, origin: Origin, arrival: float, time: float, data: bytes, unused: str = "") -> None:
        """`time` places it in a frame. `unused` is the cause, if the live frames went without it."""
        channel = self._channels.get((origin, unused)) or self._add_channel(
            (origin, unused), f"/rooms/{origin.room}/{origin.protocol}", origin.protocol, origin.about(unused)
        )
        self._message(channel, arrival, time, data)

    def keypoints(self, about: Mapping[str, object], time: float, values: np.ndarray) -> None:
        """`values` are (joints, axes + 1): coordinates, then confidence. `about` has fields of `Labels`."""
        channel = self._channels.get(KEYPOINTS) or self._add_channel(
            KEYPOINTS, KEYPOINTS, "float32", {key: json.dumps(value) for key, value in about.items()}
        )
        self._message(channel, time, time, values.astype("<f4").tobytes())

    def cue(self, cue: Cue) -> None:
        self._json(CUES, cue.time, {"activity": cue.activity, "present": cue.present})

    def counts(self, time: float, refused: Mapping[str, int]) -> None:
        """What was refused so far, by cause. Those packets are not stored."""
        self._json(COUNTS, time, refused)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        with self._file:
            self._flush()
            with suppress(OSError):  # not every file system can
                os.fsync(self._file.fileno())

    def _json(self, topic: str, time: float, value: object) -> None:
        channel = self._channels.get(topic) or self._add_channel(topic, topic, "json", {})
        self._message(channel, time, time, json.dumps(value).encode())

    def _add_channel(self, key: object, topic: str, encoding: str, about: dict[str, str]) -> int:
        with self._lock:
            number = len(self._channels) + 1
            self._waiting.append(_bytes_of(Channel(number, topic, encoding, about, schema_id=0)))
            self._channels[key] = number
        return number

    def _message(self, channel: int, arrival: float, time: float, data: bytes) -> None:
        if self.error:
            return
        times = _nanoseconds(arrival), _nanoseconds(time)
        self._waiting.append(_MESSAGE.pack(Opcode.MESSAGE, 22 + len(data), channel, 0, *times) + data)
        if len(self._waiting) > MOST_WAITING:
            self._fail("the disk cannot keep up")

    def _keep_flushing(self) -> None:
        while not self._closing.wait(FLUSH_SECONDS):
            self._flush()

    def _flush(self) -> None:
        if self.error or not self._waiting:
            return
        try:
            self._append(b"".join([self._waiting.popleft() for _ in range(len(self._waiting))]))
        except OSError as error:
            with suppress(OSError):  # the old ending fits where it was
                self._file.truncate(self.size + len(_ENDING))
                self._append(b"")
            self._fail(error.strerror or str(error))

    def _append(self, records: bytes) -> None:
        self._file.seek(self.size)
        rest = memoryview(records + _ENDING)
        while rest:
            rest = rest[self._file.write(rest) :]
        self.size += len(records)

    def _fail(self, cause: str) -> None:
        kept = " What was recorded until then is in the log." if self.size else ""
        self.error = RadioposeError(
            f"{self.path}: cannot write ({cause}).{kept} Free some disk space, or record to another disk."
        )
