"""Stored numbers to complex values, many packets at a time."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from radiopose.formats.captures.records import read_at

_PIECE_VALUES = 1 << 15  # so that the steps between raw bytes and the result stay in the cache
_LONG_RUN = 32  # numbers; from here on, slices beat picking them one by one


class Unpacker(NamedTuple):
    width: int  # bytes read from each packet
    values: int  # complex values made of them
    fill: Callable[
        [np.ndarray, np.ndarray], object
    ]  # uint8 (packets, width) to float32 (packets, 2 * values)


class Payload(NamedTuple):
    """The stored CSI of some packets. It is unpacked last, straight into its final array."""

    data: np.ndarray  # uint8
    starts: np.ndarray  # (packets,)
    unpacker: Unpacker

    def raw(self, piece: slice, stride: int = 0) -> np.ndarray:
        """uint8 (packets, width). Packets that are evenly spaced, by `stride`, need no copy."""
        starts, width = self.starts[piece], self.unpacker.width
        if stride:
            return np.ndarray((len(starts), width), np.uint8, self.data, starts[0], (stride, 1))
        return read_at(self.data, starts, f"V{width}").view(np.uint8).reshape(-1, width)

    def lean(self) -> "Payload":
        """Itself, or a copy if it would keep a block alive that is mostly something else."""
        if 2 * len(self.starts) * self.unpacker.width > len(self.data):
            return self
        starts = np.arange(len(self.starts)) * self.unpacker.width
        return Payload(self.raw(slice(None)).ravel(), starts, self.unpacker)

    def first(self) -> np.ndarray:
        csi = np.empty(self.unpacker.values, np.complex64)
        self.unpacker.fill(self.raw(slice(1)), csi.view(np.float32)[None])
        return csi

    def unpack_into(self, csi: np.ndarray, rows: np.ndarray) -> None:
        """Write each packet to its row of `csi`, which is complex64 and in rows of one packet's values."""
        parts = csi.reshape(-1, self.unpacker.values).view(np.float32)
        step = max(_PIECE_VALUES // self.unpacker.values, 1)
        stride, in_order = _spacing(self.starts), _spacing(rows) == 1
        for first in range(0, len(rows), step):
            raw = self.raw(slice(first, first + step), stride)
            if in_order:
                self.unpacker.fill(raw, parts[rows[first] :][: len(raw)])
            else:
                self.unpacker.fill(raw, piece := np.empty((len(raw), parts.shape[1]), np.float32))
                parts[rows[first : first + step]] = piece


def _spacing(places: np.ndarray) -> int:
    """The step between them if it is even, else 0."""
    steps = np.diff(places)
    return int(steps[0]) if len(steps) and (steps == steps[0]).all() else 0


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


def bit_pairs(bit: np.ndarray, bits: int, imaginary_first: bool = False) -> Unpacker:
    """For a bit stream, lowest bit first, of pairs of two's complement numbers with `bits` each.

    `bit` (rx, tx, subcarriers) says where each pair starts. It must end within the 32 bits from
    the even byte before.
    """
    half_word, shift = np.divmod(bit.ravel(), 16)
    words = int(half_word.max()) // 2 + 1
    word, shift = half_word // 2 + half_word % 2 * words, shift.astype(np.uint32)

    def fill(raw: np.ndarray, parts: np.ndarray) -> None:
        at_every_even_byte = np.concatenate([raw[:, :-2], raw[:, 2:]], axis=1).view("<u4")
        pair = at_every_even_byte.take(word, axis=1, mode="wrap")
        pair >>= shift
        if bits == 8 and not imaginary_first:
            parts[:] = pair.astype("<u2").view(np.int8)
            return
        # Move each number to the top of its own half of the word, where its sign belongs.
        real, imaginary = (bits, 0) if imaginary_first else (0, bits)
        halves = pair << 32 - bits - real >> 16
        halves |= pair >> imaginary << 32 - bits
        parts[:] = halves.view(np.int16) >> 16 - bits

    return Unpacker(4 * words + 2, bit.size, fill)
