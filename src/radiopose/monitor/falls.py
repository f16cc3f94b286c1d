"""A fall: a descent, then staying down. Heights are in body lengths, so pixels and metres read alike."""

from collections import deque
from typing import NamedTuple

from radiopose.dsp.posture import LOW_HIPS, LOW_SHOULDERS

DESCENT_SECONDS = 8.0  # long enough for a slow collapse
DROP = 0.3  # of the shoulders; a fall from a bed is about this
VANISHING_SECONDS = 2.0
VANISHING_DROPS = (0.4, 0.15)  # of shoulders and hips: more than sitting down, and no mere bow
RISEN = 0.5  # shoulders above the feet
RISEN_SECONDS = 1.0
SURE_SECONDS = 4.5  # a briefer dip may be the model's mistake, which it must be free to take back
VAGUE = 1.8  # as a person leaves, the skeleton crumples for a moment, with radii beyond this
VAGUE_SECONDS = 1.0


class Heights(NamedTuple):
    time: float
    shoulders: float
    hips: float
    feet: float
    length: float
    radius: float  # the mean of the joints'


def _is_flat(body: Heights, length: float) -> bool:
    return body.shoulders - body.feet < LOW_SHOULDERS * length and body.hips - body.feet < LOW_HIPS * length


class FallRule:
    """Only the sight of the person rising ends a fall. A skeleton that vanishes does not."""

    def __init__(self) -> None:
        self.down_seconds: float | None = None  # spent low or unseen since a descent
        self._history: deque[Heights] = deque()
        self._length = 0.0
        self._risen_seconds = 0.0

    def see(self, now: Heights, seconds: float, trusted: bool, hushed: bool) -> None:
        """An untrusted pose, from unfamiliar radio, can end a descent but can neither begin nor undo one."""
        while self._history and self._history[0].time < now.time - DESCENT_SECONDS:
            self._history.popleft()
        if self.down_seconds is not None:
            # Nobody rises while the radio is hushed: that is a model drifting back to its usual pose.
            drifting = hushed and self.down_seconds >= SURE_SECONDS
            if drifting or not trusted or now.shoulders - now.feet < RISEN * (self._length or now.length):
                self.miss(now.time, seconds)
            else:
                self._risen_seconds += seconds
                if self._risen_seconds >= RISEN_SECONDS:
                    self.down_seconds = None
            return
        if self._history:
            top = max(self._history, key=lambda past: past.shoulders)
            if now.radius > VAGUE * top.length and now.time - self._history[-1].time < VAGUE_SECONDS:
                return
            if top.shoulders - now.shoulders > DROP * top.length and _is_flat(now, top.length):
                self.go_down(top.length)
                return
        if trusted:
            self._history.append(now)

    def miss(self, time: float, seconds: float) -> None:
        """There is no skeleton now."""
        if self.down_seconds is not None:
            self.down_seconds, self._risen_seconds = self.down_seconds + seconds, 0.0
        elif self._history and time - (last := self._history[-1]).time < VANISHING_SECONDS:
            recent = (past for past in self._history if past.time > last.time - VANISHING_SECONDS)
            top = max(recent, key=lambda past: past.shoulders)
            shoulders, hips = (drop * top.length for drop in VANISHING_DROPS)
            if _is_flat(last, top.length):  # rolling off a bed
                shoulders = hips
            if top.shoulders - last.shoulders > shoulders and top.hips - last.hips > hips:
                self.go_down(top.length)

    def go_down(self, length: float = 0.0, seconds: float = 0.0) -> None:
        self.down_seconds, self._risen_seconds, self._length = seconds, 0.0, length
        self._history.clear()
