"""When a packet was measured. It is decided once, as the packet arrives, and the log stores the answer."""

import math
import time
from collections.abc import Callable

UPLOAD_AT = 0.75  # of a round
EARLIEST, LATEST = -0.5, 2.0  # seconds from its round within which a datagram can arrive
OUT_OF_STEP = 0.25  # seconds without a datagram that fits, after which one that does not is believed
SERIAL_LAG = 0.02  # the most by which a serial row is dated back, in seconds


def steady_clock() -> Callable[[], float]:
    """Unix seconds that are set once, so that they never step when the host's clock does."""
    offset, counter = time.time() - time.perf_counter(), time.perf_counter
    return lambda: offset + counter()


class RoundClock:
    """Turns a room's round numbers into times, all on one grid, so that no network jitter reaches them.

    The quickest datagrams show how far the nodes' crystals have drifted from the host's. When that
    is a whole round, the numbers slip by one place on the grid.
    """

    def __init__(self) -> None:
        self._rate = 0
        self._origin = 0.0
        self._number = self._place = 0  # a round's number, and its place on the grid
        self._fitted = -math.inf
        self._least_lag, self._lags = math.inf, 0

    def time_of(self, number: int, rate: int, since: float, now: float) -> float | None:
        """The start of a round whose datagram came between `since` and `now`; None if it is out of step."""
        place = self._place + (number - self._number + 2**31) % 2**32 - 2**31
        start = self._origin + place / rate
        if rate != self._rate or now - start < EARLIEST or since - start > LATEST + 1 / rate:
            return self._restart(number, rate, now) if now - self._fitted > OUT_OF_STEP else None
        self._number, self._place, self._fitted = number, place, now
        self._least_lag = min(self._least_lag, now - start)
        self._lags += 1
        if self._lags >= 20 * rate:
            self._place += int(self._least_lag * rate - UPLOAD_AT)
            self._least_lag, self._lags = math.inf, 0
        return start

    def _restart(self, number: int, rate: int, now: float) -> float:
        if rate != self._rate:
            self._rate, self._origin = rate, now - UPLOAD_AT / rate
        self._number, self._place = number, round((now - self._origin) * rate - UPLOAD_AT)
        self._fitted, self._least_lag, self._lags = now, math.inf, 0
        return self._origin + self._place / rate


class TickClock:
    """Spaces a serial port's rows by the board's own microseconds, since the port delivers them in bursts."""

    def __init__(self) -> None:
        self._ticks, self._time = 0, -math.inf

    def time_of(self, ticks: int, now: float) -> float:
        spaced = self._time + (ticks - self._ticks) % 2**32 / 1e6
        self._ticks, self._time = ticks, min(max(spaced, now - SERIAL_LAG), now)
        return self._time
