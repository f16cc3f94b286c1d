"""Binary files that are a run of records, each giving its own length: finding them, also after damage."""

import struct
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from radiopose.formats.captures.source import Source

BLOCK_BYTES = 4 << 20
SLACK = 512  # zeros after a block, so that a header can be read at any place in it
_TRIAL = 256  # records on which a guess at the sizes is tried first
DAMAGED = "damaged record"
CUT_SHORT = "record cut short by the end of the file"


def read_at(data: np.ndarray, places: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """The number, or the record of numbers, that starts at each of these bytes. It may be a view."""
    dtype = np.dtype(dtype)
    # Plain bytes are gathered many times faster than fields are.
    gathered = f"V{dtype.itemsize}" if dtype.names else dtype
    everywhere = np.ndarray(len(data) - dtype.itemsize + 1, gathered, data, strides=1)
    return everywhere[as_slice(places) or places].view(dtype)


def read_rows(data: np.ndarray, places: np.ndarray, width: int) -> np.ndarray:
    """uint8 (places, width): the bytes from each place on. It may be a view."""
    return read_at(data, places, f"V{width}")[:, None].view(np.uint8)


def as_slice(places: np.ndarray) -> slice | None:
    """The same places, if they are evenly spaced, as they are in most files: a slice needs no copy."""
    if len(places) < 2:
        return None
    first, last, step = int(places[0]), int(places[-1]), int(places[1] - places[0])
    even = step > 0 and last - first == step * (len(places) - 1) and (places[1:] - places[:-1] == step).all()
    return slice(first, last + 1, step) if even else None


def header(**fields: tuple[int, DTypeLike]) -> np.dtype:
    """A record type from `name=(offset, type)`."""
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "offsets": offsets, "formats": formats})


class Records(NamedTuple):
    data: np.ndarray  # a block of the file, uint8; the next block overwrites it
    starts: np.ndarray  # (records,), in `data`
    sizes: np.ndarray  # (records,), bytes
    offset: int  # of `data` in the file


@dataclass(frozen=True)
class Framing:
    length: str  # `struct` format of the length field, from the record's start
    uncounted: int  # bytes of a record that its length leaves out
    sizes: range  # of records that can be real
    mark: tuple[int, bytes]  # an offset, and the values that a sound record may have there
    is_sound: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # of data, starts and sizes
    foreign: str = "damaged or unknown record"  # the cause, for a record that is whole but not sound

    def recognises(self, head: bytes) -> bool:
        """Whether there are two sound records in a row near the start, or the very first is sound."""
        end = min(len(head), 1 << 16)
        starts, stops = self._sound_records(np.frombuffer(head[:end] + bytes(SLACK), np.uint8), 0, end)
        return bool(np.isin(stops, starts).any() or self.opens(head) or self.opens(head[1:]))

    def opens(self, head: bytes) -> bool:
        """Whether a sound record starts at the first byte."""
        head = head[: 1 << 18]
        data = np.frombuffer(head + bytes(SLACK), np.uint8)
        starts, stop = self._follow(data, 0, 1, len(head))
        return bool(starts and self.is_sound(data, np.array(starts), np.array([stop]))[0])

    def blocks(self, source: Source, skipped: Counter[str], offset: int = 0) -> Iterator[Records]:
        """The sound records after the first `offset` bytes. All else is counted in `skipped`."""
        source.read(offset)
        buffer, rest, last = np.empty(0, np.uint8), b"", False
        while not last:
            # One buffer serves every block, and so stays in the cache.
            if len(buffer) < (size := len(rest) + BLOCK_BYTES) + SLACK:
                buffer = np.empty(size + size // 8 + SLACK, np.uint8)
            buffer.data[: len(rest)] = rest
            end = len(rest) + source.read_into(buffer.data[len(rest) : size])
            data, last = buffer[: end + SLACK], end < size
            data[end:] = 0
            starts, used = self._split(data, end, last, skipped)
            if len(starts):
                yield Records(data, starts, self._sizes(data, starts), offset)
            rest, offset = data[used:end].tobytes(), offset + used

    def _split(self, data: np.ndarray, end: int, last: bool, skipped: Counter[str]) -> tuple[np.ndarray, int]:
        """The starts of sound records, and the place from which the next block must go on."""
        starts, stop = self._chain(data, end)
        sound = self.is_sound(data, starts, np.diff(starts, append=stop))
        # A record is known to be whole once the next begins where it should, so the last ones wait.
        if not last and sound[:-1].all() and end - stop < self.sizes.stop:
            return starts[:-2], int(starts[-2]) if len(starts) > 1 else 0
        if sound.all() and stop == end:
            return starts, end
        trusted = max(int(np.append(sound, False).argmin()) - 1, 0)
        found, used = self._search(data, int(starts[trusted]) if trusted else 0, end, last, skipped)
        return np.concatenate([starts[:trusted], np.array(found, np.int64)]), used

    def _chain(self, data: np.ndarray, end: int) -> tuple[np.ndarray, int]:
        """Follow the lengths from the start. Most files repeat one or two sizes, which needs no loop."""
        pair, period = self._follow(data, 0, 1, end)
        second, period = self._follow(data, period, period + 1, end)
        starts, place = np.empty(0, np.int64), 0
        if second:
            guess = (np.arange(0, end - period + 1, period)[:, None] + (pair + second)).ravel()
            for tried in (guess[:_TRIAL], guess):
                right = tried[:-1] + self._sizes(data, tried[:-1]) == tried[1:]
                if (count := int(np.append(right, False).argmin())) < len(right):
                    break
            starts, place = guess[:count], int(guess[count])
        others, stop = self._follow(data, place, end, end)
        return np.concatenate([starts, np.fromiter(others, np.int64, len(others))]), stop

    def _follow(self, data: np.ndarray, place: int, until: int, end: int) -> tuple[list[int], int]:
        """Records from `place` that start before `until` and stop by `end`, and where the last stops."""
        starts = []
        view, unpack, uncounted = data.data, struct.Struct(self.length).unpack_from, self.uncounted
        least, most = self.sizes.start, self.sizes.stop
        while place < until and least <= (size := unpack(view, place)[0] + uncounted) < most:
            starts.append(place)
            place += size
        if place > end:
            place = starts.pop()
        return starts, place

    def _search(
        self, data: np.ndarray, place: int, end: int, last: bool, skipped: Counter[str]
    ) -> tuple[list[int], int]:
        """Find records by their looks, since the lengths have led astray."""
        horizon = end if last else end - 2 * self.sizes.stop
        starts, stops = (array.tolist() for array in self._sound_records(data, place, end))
        stop_of = dict(zip(starts, stops, strict=True))
        starts.append(end)
        found = []
        while place < horizon:
            following = starts[bisect_right(starts, place)]
            stop = stop_of.get(place)
            if stop and (stop <= following or stop in stop_of or stop == end):
                found.append(place)
                place = stop
                continue
            goal = min(following, horizon)
            others, reached = self._follow(data, place, goal, following)
            if reached >= goal:
                skipped[self.foreign] += len(others)
            else:
                skipped[CUT_SHORT if goal == end else DAMAGED] += 1
            place = max(reached, goal)
        return found, place

    def _sound_records(self, data: np.ndarray, place: int, end: int) -> tuple[np.ndarray, np.ndarray]:
        offset, values = self.mark
        found = [np.empty(0, np.int64)]
        for first in range(place, end, 1 << 20):
            piece = data[first + offset : min(first + (1 << 20), end) + offset]
            starts = first + np.flatnonzero(np.logical_or.reduce([piece == value for value in values]))
            sizes = self._sizes(data, starts)
            fits = (sizes >= self.sizes.start) & (sizes < self.sizes.stop) & (starts + sizes <= end)
            found.append(starts[fits][self.is_sound(data, starts[fits], sizes[fits])])
        starts = np.concatenate(found)
        return starts, starts + self._sizes(data, starts)

    def _sizes(self, data: np.ndarray, starts: np.ndarray) -> np.ndarray:
        dtype = np.dtype(self.length[0] + self.length[-1])
        offset = struct.calcsize(self.length) - dtype.itemsize
        return read_at(data, starts + offset, dtype).astype(np.int64) + self.uncounted
