"""Stored numbers to complex values, many packets at a time."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from radiopose.formats.captures.records import as_slice, read_rows

_PIECE_VALUES = 1 << 17  # so that the steps between raw bytes and the result stay in the cache
_LONG_RUN = 32  # numbers; from here on, slices beat picking them one by one


class Unpacker(NamedTuple):
    width: int  # bytes read from each packet
    values: int  # complex values made of them
    fill: Callable[
        [np.ndarray, np.ndarray], object
    ]  # uint8 (packets, width) to float32 (packets, 2 * values)


class Payload(NamedTuple):
    """The stored CSI of some packets."""

    data: np.ndarray  # uint8
    starts: np.ndarray  # (packets,)
    unpacker: Unpacker

    @np.errstate(over="ignore", invalid="ignore")  # damaged floats may be anything
    def unpack_into(self, csi: np.ndarray, rows: np.ndarray) -> None:
        """Write each packet to its row of `csi`, complex64 (rows, rx, tx, subcarriers)."""
        parts = csi.reshape(-1, self.unpacker.values).view(np.float32)
        step = max(_PIECE_VALUES // self.unpacker.values, 1)
        for first in range(0, len(rows), step):
            piece = slice(first, first + step)
            raw = read_rows(self.data, self.starts[piece], self.unpacker.width)
            if together := as_slice(rows[piece]):
                self.unpacker.fill(raw, parts[together])
            else:
                self.unpacker.fill(raw, apart := np.empty((len(raw), parts.shape[1]), np.float32))
                parts[rows[piece]] = apart


def pairs(index: np.ndarray, dtype: str, imaginary_first: bool = False) -> Unpacker:
    """For whole-byte numbers. `index` (rx, tx, subcarriers) says which stored pair each value is."""
    numbers = (2 * index.reshape(-1, 1) + ([1, 0] if imaginary_first else [0, 1])).ravel()
    runs = list(pairwise([0, *np.flatnonzero(np.diff(numbers) != 1) + 1, len(numbers)]))

    def fill(raw: np.ndarray, parts: np.ndarray) -> None:
        stored = raw.view(dtype)
        if len(numbers) < _LONG_RUN * len(runs):
            parts[:] = stored.take(numbers, axis=1, mode="wrap")
        else:
            for first, stop in runs:
                parts[:, first:stop] = stored[:, numbers[first] : numbers[stop - 1] + 1]

    return Unpacker((int(numbers.max()) + 1) * np.dtype(dtype).itemsize, index.size, fill)


def words_at(bit: np.ndarray) -> tuple[int, Callable[[np.ndarray], np.ndarray]]:
    """For a bit stream, lowest bit first: the bytes to read, and what makes uint32 (packets, words) of them.

    Each word starts at its `bit`, and is right up to the 32nd bit from the even byte before that.
    """
    half_word, shift = np.divmod(bit.ravel(), 16)
    count = int(half_word.max()) // 2 + 1
    index, shift = half_word // 2 + half_word % 2 * count, shift.astype(np.uint32)

    def words(raw: np.ndarray) -> np.ndarray:
        at_every_even_byte = np.concatenate([raw[:, : 4 * count], raw[:, 2:]], axis=1).view("<u4")
        found = at_every_even_byte.take(index, axis=1, mode="wrap")
        found >>= shift
        return found

    return 4 * count + 2, words
