"""The one causal framer: packets to frames, for files and live input alike."""

import numpy as np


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
        self._csi: np.ndarray = np.empty((0, links, subcarriers), dtype)
        self._rssi = np.empty((0, links), np.float32)
        self._time = np.empty((0, links))

    def frame_at(self, time: np.ndarray) -> np.ndarray:
        # The margin keeps a packet stamped on a boundary in its frame, despite rounding in Unix seconds.
        return np.floor((time - self.start + 1e-6) * self.rate).astype(np.int64)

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
        count = len(self._csi) if until is None else max(until - self.released, 0)
        self._reserve(count)
        frames = self._csi[:count], self._rssi[:count]
        self._csi, self._rssi, self._time = self._csi[count:], self._rssi[count:], self._time[count:]
        self.released += count
        return frames

    def _reserve(self, frames: int) -> None:
        if frames > len(self._csi):
            self._csi, self._rssi, self._time = (
                _padded(array, frames) for array in (self._csi, self._rssi, self._time)
            )


def _padded(array: np.ndarray, length: int) -> np.ndarray:
    padded = np.full((length, *array.shape[1:]), np.nan, array.dtype)
    padded[: len(array)] = array
    return padded
