"""Every small integer in a block of text, found in a few passes over its bytes instead of one by one."""

import numpy as np

from radiopose.formats.captures.records import SLACK, read_rows

MARGIN = 64  # line ends put before the text, so that any place in it can look back
_PIECE_BYTES = 1 << 17  # so that the passes stay in the cache


class Tally:
    """Counts the marked bytes in any stretch of a text at once, from one bit for each byte."""

    def __init__(self, bits: np.ndarray) -> None:
        self._words = bits.view("<u8")
        self._through = np.cumsum(np.bitwise_count(self._words), dtype=np.int64)

    def before(self, places: np.ndarray) -> np.ndarray:
        word = places >> 6
        onwards = self._words.take(word, mode="clip") >> (places & 63).astype(np.uint64)
        return self._through.take(word, mode="clip") - np.bitwise_count(onwards)

    def between(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        return self.before(stops) - self.before(starts)


class Numbers:
    """Places are indices into `data`, which is the text between margins."""

    def __init__(self, text: bytes) -> None:
        self.data = np.frombuffer(b"".join([b"\n" * MARGIN, text, b"\n" * SLACK]), np.uint8)
        bits = np.zeros((4, len(self.data) // 64 * 8 + 8), np.uint8)
        values, commas, marks = [], [], []
        for first in range(MARGIN, MARGIN + len(text) + 1, _PIECE_BYTES):
            piece = self.data[first - 4 : first + _PIECE_BYTES + 1]
            found, masks = _scan(piece)
            for row, mask in zip(bits, masks, strict=True):
                packed = np.packbits(mask, bitorder="little")
                row[first // 8 :][: len(packed)] = packed
            values.append(found)
            commas.append(first + masks[1].nonzero()[0])
            marks.append(first + ((piece[4:-1] - np.uint8(ord("[")) < 5) | (piece[4:-1] < 14)).nonzero()[0])
        self.values = np.concatenate(values)  # int16, of each number in turn; right up to four digits
        self.comma_places = np.concatenate(commas)
        self.mark_places = np.concatenate(marks)  # of brackets, underscores, line ends and a few others
        # Numbers' last digits; commas; what has no place in a list of integers; numbers of over four digits.
        self.ends, self.commas, self.odd, self.long = map(Tally, bits)

    def long_between(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """The int64 numbers, of up to 12 digits, that fill these stretches."""
        figures = read_rows(self.data, stops - 12, 12).T.copy()
        figures -= np.uint8(ord("0"))
        figures *= (figures < 10) & (np.arange(-12, 0)[:, None] >= starts - stops)
        magnitude = (10.0 ** np.arange(11, -1, -1) @ figures).astype(np.int64)
        return np.where(self.data[starts] == ord("-"), -magnitude, magnitude)


def _scan(text: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """The numbers that end in `text[4:-1]`, and a mask of its bytes for each tally."""

    def back(array: np.ndarray, count: int) -> np.ndarray:
        return array[4 - count : len(text) - 1 - count]

    figure = text - np.uint8(ord("0"))
    digit, minus, comma = figure < 10, text == ord("-"), text == ord(",")
    # Work out, at every byte, the number that would end there, as a pair of digits and the pair before.
    figure *= digit.view(np.uint8)
    figure[1:] += figure[:-1] * np.uint8(10) * digit[1:].view(np.uint8)
    two = back(digit, 1)
    three = two & back(digit, 2)
    four = three & back(digit, 3)
    negative = back(minus, 1) | two & back(minus, 2) | three & back(minus, 3) | four & back(minus, 4)
    hundreds = back(figure, 2) * two.view(np.uint8)
    signed_units = back(figure, 0) + negative.view(np.uint8) * np.uint8(128)

    is_end = back(digit, 0) > back(digit, -1)
    ends = is_end.nonzero()[0]
    units = signed_units.take(ends, mode="wrap").view(np.int8)
    values = hundreds.take(ends, mode="wrap").astype(np.int16) * 100 + (units & 127)
    values *= units >> 7 | 1
    fine = back(digit, 0) | (back(text, 0) == ord(" ")) | (back(comma, 0) > back(comma, 1))
    fine |= back(minus, 0) & (back(digit, -1) > two)
    return values, (is_end, back(comma, 0), ~fine, is_end & four & back(digit, 4))
