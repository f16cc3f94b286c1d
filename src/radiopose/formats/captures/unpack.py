"""Stored numbers to complex values, many packets at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from radiopose.formats.captures.records import read_at

_PIECE_VALUES = 1 << 15  # so that the steps between raw bytes and the result stay in the cache


class Unpacker(NamedTuple):
    width: int  # bytes read from each packet
    values: int  # complex values made of them
    parts: Callable[[np.ndarray], np.ndarray]  # uint8 (packets, width) to (packets, 2 * values), real first


class Payload(NamedTuple):
    """The stored CSI of some packets. It is unpacked last, straight into its final array."""

    data: np.ndarray  # uint8
    starts: np.ndarray  # (packets,)
    unpacker: Unpacker

    def raw(self, packets: slice) -> np.ndarray:
        width = self.unpacker.width
        return read_at(self.data, self.starts[packets], f"V{width}").view(np.uint8).reshape(-1, width)

    def lean(self) -> "Payload":
        """Itself, or a copy if it would keep a block alive that is mostly something else."""
        if 2 * len(self.starts) * self.unpacker.width > len(self.data):
            return self
        starts = np.arange(len(self.starts)) * self.unpacker.width
        return Payload(self.raw(slice(None)).ravel(), starts, self.unpacker)

    def first(self) -> np.ndarray:
        return self.unpacker.parts(self.raw(slice(1))).astype(np.float32, order="C").view(np.complex64)[0]

    def unpack_into(self, csi: np.ndarray, rows: np.ndarray) -> None:
        """Write each packet to its row of `csi`, which is complex64 and in rows of one packet's values."""
        parts = csi.reshape(-1, self.unpacker.values).view(np.float32)
        step = max(_PIECE_VALUES // self.unpacker.values, 1)
        in_order = (np.diff(rows) == 1).all()
        for first in range(0, len(rows), step):
            piece = slice(first, first + step)
            values = self.unpacker.parts(self.raw(piece))
            parts[slice(rows[first], rows[first] + len(values)) if in_order else rows[piece]] = values


def pairs(index: np.ndarray, dtype: str, imaginary_first: bool = False) -> Unpacker:
    """For whole-byte numbers. `index` (rx, tx, subcarriers) says which stored pair each value is."""
    size = np.dtype(dtype).itemsize
    index = index.ravel()
    numbers = (2 * index[:, None] + ([1, 0] if imaginary_first else [0, 1])).ravel()

    def parts(raw: np.ndarray) -> np.ndarray:
        if imaginary_first:
            return raw.view(dtype).take(numbers, axis=1, mode="wrap")
        return raw.view(f"V{2 * size}").take(index, axis=1, mode="wrap").view(dtype)

    return Unpacker((int(index.max()) + 1) * 2 * size, len(index), parts)


def bit_fields(real: np.ndarray, imaginary: np.ndarray, bits: int) -> Unpacker:
    """For a bit stream, lowest bit first, of two's complement numbers that span at most two bytes each.

    `real` and `imaginary` (rx, tx, subcarriers) give the bit at which each number starts.
    """
    byte, shift = np.divmod(np.stack([real, imaginary], axis=-1).ravel(), 8)
    words = int(byte.max()) // 2 + 1
    word = byte // 2 + byte % 2 * words
    to_top = (1 << 16 - bits - shift).astype(np.int16)

    def parts(raw: np.ndarray) -> np.ndarray:
        from_even_and_odd_bytes = np.concatenate([raw[:, :-1], raw[:, 1:]], axis=1).view("<i2")
        numbers = from_even_and_odd_bytes.take(word, axis=1, mode="wrap")
        numbers *= to_top
        numbers >>= 16 - bits
        return numbers

    return Unpacker(2 * words + 1, real.size, parts)
