"""Every small integer in a block of text, found in a few passes over its bytes instead of one by one."""

import numpy as np

from radiopose.formats.captures.records import SLACK, read_at

MARGIN = 32  # line ends put before the text, so that any place in it can look back


class Numbers:
    """Places are indices into `data`, which is the text between margins."""

    def __init__(self, text: bytes) -> None:
        self.data = data = np.frombuffer(b"".join([b"\n" * MARGIN, text, b"\n" * SLACK]), np.uint8)
        figure = data - np.uint8(ord("0"))
        digit, minus, comma = figure < 10, data == ord("-"), data == ord(",")

        def back(array: np.ndarray, count: int) -> np.ndarray:
            """What lies `count` bytes before each of `data[4:]`."""
            return array[4 - count : len(array) - count]

        # Work out, at every byte, the number that would end there.
        figure *= digit.view(np.uint8)
        figure[1:] += figure[:-1] * np.uint8(10) * digit[1:].view(np.uint8)
        two, three = back(digit, 1), back(digit, 1) & back(digit, 2)
        four = three & back(digit, 3)
        negative = back(minus, 1) | two & back(minus, 2) | three & back(minus, 3) | four & back(minus, 4)
        self._at = np.zeros(len(data), np.int16)
        np.multiply(back(figure, 2) * two.view(np.uint8), 100, out=self._at[4:], dtype=np.int16)
        self._at += figure
        self._at[4:] *= 1 - 2 * negative.view(np.int8)

        self.ends = np.flatnonzero(digit[:-1] > digit[1:])  # the last digit of each number
        self.commas = np.flatnonzero(comma)
        odd = ~(digit | minus | comma | (data == ord(" ")))
        odd[1:-1] |= minus[1:-1] & (digit[:-2] | ~digit[2:]) | comma[1:-1] & comma[:-2]
        self.odd = np.flatnonzero(odd)  # what has no place in a list of integers
        self.long = (
            np.flatnonzero(four & back(digit, 4) & back(digit, 0)) + 4
        )  # a fifth digit, or a later one

    def ending_at(self, places: np.ndarray) -> np.ndarray:
        """The int16 numbers, of up to four digits, whose last digits are at these places."""
        return self._at.take(places, mode="wrap")

    def long_between(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """The int64 numbers, of up to 16 digits, that fill these stretches."""
        window = read_at(self.data, stops - 16, "V16").view(np.uint8).reshape(-1, 16)
        figures = window - np.uint8(ord("0"))
        figures *= (figures < 10) & (np.arange(-16, 0) >= (starts - stops)[:, None])
        return figures @ 10 ** np.arange(15, -1, -1) * np.where(self.data[starts] == ord("-"), -1, 1)


def count_between(places: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """How many of the ascending `places` lie in each stretch."""
    return places.searchsorted(stops) - places.searchsorted(starts)
