"""No movement for too long."""

import numpy as np

MOVEMENT = 0.12  # of the body's size: a hand that travels about 20 cm
SETTLING = 0.1  # the share of each new pose in the running mean, which evens out jitter over a second
SETTLED_SECONDS = 10.0


class StillnessRule:
    """Nobody leaves without moving, so a still person whom the radio loses is taken to be there yet."""

    def __init__(self) -> None:
        self.still_since: float | None = None
        self._mean: np.ndarray | None = None  # (joints, axes)
        self._anchor: np.ndarray | None = None
        self._size = 0.0
        self._last_seen = 0.0

    def see(self, time: float, keypoints: np.ndarray, hushed: bool) -> None:
        """While the radio is `hushed`, a skeleton that moves is the model's drift."""
        self._last_seen = time
        if self._mean is None or self._anchor is None:
            self._mean = self._anchor = keypoints
            self.still_since = time if self.still_since is None else self.still_since
        mean = self._mean + SETTLING * (keypoints - self._mean)
        self._mean = np.where(np.isnan(mean), keypoints, mean)
        span = np.fmax.reduce(keypoints) - np.fmin.reduce(keypoints)
        self._size = max(0.9999 * self._size, float(np.sqrt(span @ span)))  # a body on the floor looks small
        shift = self._mean - self._anchor
        if hushed:
            self._anchor = self._mean
        elif np.fmax.reduce((shift * shift).sum(axis=1)) > (MOVEMENT * self._size) ** 2:
            self._anchor, self.still_since = self._mean, time

    @property
    def settled(self) -> bool:
        """The person had been still for a while when last seen."""
        return self.still_since is not None and self._last_seen - self.still_since >= SETTLED_SECONDS

    def miss(self) -> None:
        """The room looks empty."""
        if not self.settled:
            self.still_since = self._mean = self._anchor = None

    def resume(self, time: float, seconds: float) -> None:
        """Carry on from before a restart, when the person had been still for `seconds`."""
        self.still_since, self._last_seen = time - max(seconds, SETTLED_SECONDS), time
