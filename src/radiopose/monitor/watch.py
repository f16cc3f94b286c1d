"""One room's alert rules. They go by the frames' clock alone, so a file gives the same alerts as live."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.dsp.posture import Posture
from radiopose.inference.card import Body
from radiopose.monitor.alerts import Kind
from radiopose.monitor.falls import FallRule, Heights
from radiopose.monitor.settings import STILL_SECONDS, Rules, Zone
from radiopose.monitor.stillness import StillnessRule
from radiopose.monitor.zones import Fence

LOOK_SECONDS = 0.1  # whatever the frame rate
MEDIAN_OF = 3  # looks
ARRIVAL_SECONDS = 1.0  # a briefer skeleton in an empty room is a ghost
ZONE_SECONDS = (0.25, 3.0)  # inside before an alert, and outside before it ends
UNFAMILIAR = (
    "the model cannot read this radio. If nodes or furniture have moved, run `radiopose adapt`; "
    "a second person does this too"
)


class Event(NamedTuple):
    kind: Kind
    zone: str | None = None


class Patience:
    """Turns on once a condition has mostly held for a while, and off once it has mostly been absent."""

    def __init__(self, on_seconds: float, off_seconds: float) -> None:
        self._on_seconds, self._off_seconds = on_seconds, off_seconds
        self._charge = 0.0
        self.on = False

    def update(self, condition: bool, seconds: float) -> bool:
        limit = self._off_seconds if self.on else self._on_seconds
        self._charge = min(max(self._charge + (seconds if condition else -seconds), 0.0), limit)
        if self._charge == limit and condition:
            self.turn_on()
        elif self._charge == 0 and not condition:
            self.on = False
        return self.on

    def turn_on(self) -> None:
        self.on, self._charge = True, self._off_seconds


class Watch:
    def __init__(self, body: Body, rules: Rules, zones: Iterable[Zone] = ()) -> None:
        """`body.up` must be set if there are joints."""
        self.body, self.rules = body, rules
        self.events: dict[Event, str] = {}  # what holds now, and how to say it
        self._posture = Posture(body.joints, body.up or "-y")
        self.detects_falls = body.knows_floor and self._posture.measurable
        self.still_seconds = rules.still_seconds or (STILL_SECONDS if body.joints else None)
        self._lost = Patience(rules.lost_seconds, min(rules.lost_seconds, 5.0))
        self._unfamiliar = Patience(rules.unfamiliar_seconds, rules.unfamiliar_seconds / 2)
        self._fences: list[Fence] = []
        self._intrusions: dict[str, Patience] = {}
        self.time = -math.inf
        self.set_zones(zones)
        self.forget_person()

    def set_zones(self, zones: Iterable[Zone]) -> None:
        self._fences, self.idle_zones = [], []
        for zone in zones:
            try:
                self._fences.append(Fence(zone, self.body))
            except RadioposeError as error:
                self.idle_zones.append(str(error))
        names = [fence.zone.name for fence in self._fences if fence.zone.kind == "danger"]
        self._intrusions = {name: self._intrusions.get(name) or Patience(*ZONE_SECONDS) for name in names}

    def forget_person(self) -> None:
        """Somebody has been to look."""
        self._fall, self._stillness = FallRule(), StillnessRule()
        self._recent: deque[np.ndarray] = deque(maxlen=MEDIAN_OF)
        self._last_empty = -math.inf
        self._resting = False
        self._intrusions = {name: Patience(*ZONE_SECONDS) for name in self._intrusions}
        self.last_seen: np.ndarray | None = None

    def resume(self, events: dict[Event, str], time: float, down: bool = False) -> None:
        """Take up events from before a restart or a new model, so that each stays one alert."""
        self.events = dict(events)
        if down:
            self._fall.go_down()
        for kind, zone in events:
            if kind == "fall":
                self._fall.go_down(seconds=self.rules.fall_seconds)
            elif kind == "no_movement":
                self._stillness.resume(time, (self.still_seconds or 0) + 60)
            elif kind == "monitoring_lost":
                self._lost.turn_on()
            elif zone in self._intrusions:
                self._intrusions[zone].turn_on()

    @property
    def down(self) -> bool:
        return self.detects_falls and self._fall.down_seconds is not None and not self._resting

    @property
    def occupied(self) -> bool:
        """Somebody went down or stopped moving here, and has not been seen to leave."""
        return bool(self.body.joints) and (self._fall.down_seconds is not None or self._stillness.settled)

    def is_due(self, time: float, phase: float = 0.5) -> bool:
        """Rooms that differ in `phase`, from 0 to 1, do not all look on the same frame."""
        return time / LOOK_SECONDS + phase >= np.floor(self.time / LOOK_SECONDS + phase) + 1

    def look(
        self,
        time: float,
        state: str,
        keypoints: np.ndarray | None,
        blindness: str = "",
        hushed: bool = False,
        radius: float = 0.0,
    ) -> None:
        """Bring `events` up to date.

        `blindness` says why the radio cannot be relied on, if so; `hushed`, that it shows nothing moving.
        `radius` is the mean of the joints'.
        """
        seconds, self.time = min(time - self.time, 0.5), time
        if state == "empty":
            self._last_empty = time
        if keypoints is None or not np.isfinite(keypoints).any():
            self._recent.clear()
            keypoints = None
        else:
            self._recent.append(keypoints)
            keypoints = np.sort(self._recent, axis=0)[(len(self._recent) - 1) // 2]
        if time - self._last_empty < ARRIVAL_SECONDS:
            keypoints = None
        self._follow(time, state, keypoints, hushed)
        if self.detects_falls:
            self._follow_fall(state, keypoints, radius, seconds, hushed)
        events = self._person_events(time, state) | self._zone_events(state, keypoints, seconds)
        lost = self._lost.update(bool(blindness), seconds)
        if self._unfamiliar.update(state == "unfamiliar", seconds) or lost:
            events[Event("monitoring_lost")] = f"Monitoring lost: {blindness if lost else UNFAMILIAR}."
        self.events = events

    def _follow(self, time: float, state: str, keypoints: np.ndarray | None, hushed: bool) -> None:
        if keypoints is not None and state == "person":
            self.last_seen = keypoints
            self._stillness.see(time, keypoints, hushed)
            self._resting = any(f.zone.kind == "rest" and f.inside(keypoints) for f in self._fences)
        elif state == "empty":
            self._stillness.miss()
        elif state == "motion" or (state == "quiet" and self._stillness.still_since is None):
            self._stillness.still_since = time
        if self._resting:
            self._stillness.still_since = time

    def _follow_fall(
        self, state: str, keypoints: np.ndarray | None, radius: float, seconds: float, hushed: bool
    ) -> None:
        measures = [math.nan] if keypoints is None else self._posture.measure(keypoints).tolist()
        if math.isnan(sum(measures)):
            self._fall.miss(self.time, seconds)
        else:
            self._fall.see(Heights._make([self.time, *measures, radius]), seconds, state == "person", hushed)
        if self._resting and self._fall.down_seconds and Event("fall") not in self.events:
            self._fall.down_seconds = 0.0  # the count begins if they leave the bed without rising

    def _person_events(self, time: float, state: str) -> dict[Event, str]:
        still_since = self._stillness.still_since
        if self.detects_falls and (self._fall.down_seconds or 0) >= self.rules.fall_seconds:
            return {Event("fall"): "Fall: the person went down and has not got up."}
        if self.still_seconds is None or still_since is None or time - still_since < self.still_seconds:
            return {}
        if state in ("no_signal", "unfamiliar") and Event("no_movement") not in self.events:
            return {}  # that is for "monitoring lost" to say
        minutes = self.still_seconds / 60
        duration = f"{minutes:.3g} minutes" if minutes >= 2 else f"{self.still_seconds:g} seconds"
        return {Event("no_movement"): f"No movement for {duration}."}

    def _zone_events(self, state: str, keypoints: np.ndarray | None, seconds: float) -> dict[Event, str]:
        events = {}
        for fence in (fence for fence in self._fences if fence.zone.kind == "danger"):
            name, intrusion = fence.zone.name, self._intrusions[fence.zone.name]
            joints = fence.inside(keypoints) if keypoints is not None and state == "person" else []
            if state == "person" or (state == "empty" and not self.occupied):  # only these show a way out
                intrusion.update(bool(joints), seconds)
            if intrusion.on:
                part = listed(joints, 2).replace("_", " ")
                events[Event("zone", name)] = f"Danger zone “{name}” entered: {part}."
        return events
