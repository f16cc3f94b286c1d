"""The one causal framer: packets to frames, for files and live input alike."""

from math import floor

import numpy as np

_MARGIN = 1e-6  # keeps a packet stamped on a boundary in its frame, despite rounding in Unix seconds
_BLOCK = 16  # frames allocated at a time, so that live use seldom allocates


class Framer:
    """Frame k holds each link's last packet of the time `[start + k / rate, start + (k + 1) / rate)`.

    Complex CSI has a random phase in each packet, so it is never interpolated or averaged: a link
    with no packet in a frame is NaN. The frames do not depend on how the packets are batched.
    """

    def __init__(
        self, links: int, subcarriers: int, rate: float, start: float, dtype: type = np.complex64
    ) -> None:
        self.rate, self.start = rate, start
        self.released = 0  # frames already pulled
        self.late = 0  # packets that came after their frame was pulled
        self._held = 0  # frames up to the newest that holds a packet
        self._csi: np.ndarray = np.empty((0, links, subcarriers), dtype)
        self._rssi = np.empty((0, links), np.float32)
        self._time = np.empty((0, links))

    def frame_at(self, time: np.ndarray) -> np.ndarray:
        return np.floor((time - self.start + _MARGIN) * self.rate).astype(np.int64)

    def frame_of(self, time: float) -> int:
        """`frame_at` for one time."""
        return floor((time - self.start + _MARGIN) * self.rate)

    def put(self, time: float, link: int, csi: np.ndarray, rssi: float) -> None:
        """`push` for one packet, without its fixed cost."""
        row = self.frame_of(time) - self.released
        if row < 0:
            self.late += 1
            return
        if row >= self._held:
            self._reserve(row + 1)
        if not self._time.item(row, link) > time:
            self._csi[row, link], self._rssi[row, link], self._time[row, link] = csi, rssi, time

    def add_link(self) -> None:
        """Append a link, which is lost in the frames held so far."""
        self._csi, self._rssi, self._time = (
            np.insert(array, array.shape[1], np.nan, axis=1) for array in (self._csi, self._rssi, self._time)
        )

    def push(self, time: np.ndarray, link: np.ndarray, csi: np.ndarray, rssi: np.ndarray) -> None:
        """Add packets in any order: time in seconds, link and rssi (packets,); csi (packets, subcarriers)."""
        row = self.frame_at(time) - self.released
        self.late += int((row < 0).sum())
        order = np.argsort(time, kind="stable")
        newest_first = order[row[order] >= 0][::-1]
        _, firsts = np.unique((row * self._time.shape[1] + link)[newest_first], return_index=True)
        chosen = newest_first[firsts]
        self._reserve(int(row.max(initial=-1)) + 1)
        chosen = chosen[~(self._time[row[chosen], link[chosen]] > time[chosen])]
        cell = row[chosen], link[chosen]
        self._csi[cell], self._rssi[cell], self._time[cell] = csi[chosen], rssi[chosen], time[chosen]

    def pull(self, until: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Release the frames before frame number `until`, or all that hold a packet.

        Returns csi (frames, links, subcarriers) and rssi (frames, links).
        """
        count = self._held if until is None else max(until - self.released, 0)
        self._reserve(count)
        frames = self._csi[:count], self._rssi[:count]
        self._csi, self._rssi, self._time = self._csi[count:], self._rssi[count:], self._time[count:]
        self.released += count
        self._held -= count
        return frames

    def _reserve(self, frames: int) -> None:
        self._held = max(self._held, frames)
        if frames > len(self._csi):
            self._csi, self._rssi, self._time = (
                _padded(array, max(frames, _BLOCK)) for array in (self._csi, self._rssi, self._time)
            )


def _padded(array: np.ndarray, length: int) -> np.ndarray:
    padded = np.full((length, *array.shape[1:]), np.nan, array.dtype)
    padded[: len(array)] = array
    return padded
