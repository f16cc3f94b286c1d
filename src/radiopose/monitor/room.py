"""One room: its frames become readings, and its readings become alerts."""

import logging
import math
import time as clock
from collections import deque
from itertools import compress
from zlib import crc32

import numpy as np

from radiopose.core.errors import RadioposeError
from radiopose.core.poses import Pose
from radiopose.dsp.motion import MotionDetector
from radiopose.inference.card import Body
from radiopose.inference.estimator import Estimator
from radiopose.monitor.alerts import Alert, Store
from radiopose.monitor.models import Model
from radiopose.monitor.readings import Reading, State
from radiopose.monitor.settings import WatchedRoom, Zone
from radiopose.monitor.watch import Event, Watch
from radiopose.sensors.room import Frames

log = logging.getLogger(__name__)

SILENT_SECONDS = 2.0  # a link or a room that is unheard for this long is lost
START_SECONDS = 20.0  # for listed nodes to find a server that has just started
RETRY_SECONDS = 5.0
SENSE_SECONDS = 0.35  # beside a model the detector need not be prompt, and long blocks cost less
HUSH_SECONDS = 2.0  # of quiet radio, by when a model has caught up with the last movement
ACTIVITY_LOOKS = 10


class Room:
    """Only the engine's thread changes a room. Other threads read it."""

    def __init__(self, name: str, store: Store, now: float, replayed: bool) -> None:
        self.name, self.replayed = name, replayed
        self.settings = WatchedRoom()
        self.model: Model | None = None
        self.watch = Watch(Body(), self.settings.rules)
        self.latest = Reading(name, "waiting", now)
        self.since = now  # when the state last changed
        self.updated = clock.monotonic()
        self._estimator: Estimator | None = None
        self.detector: MotionDetector | None = None
        self.activity: str | None = None  # the commonest of late, since single frames flicker
        self.failure = ""
        self.moved_channel = False
        self.awaits_stock = False  # boards that the command line names, and the site file does not
        self.links: tuple[str, ...] = ()
        self._store, self._started = store, now
        self._phase = crc32(name.encode()) / 2**32
        self._layout: tuple[object, ...] = ()
        self._channel: int | None = None
        self._simulated_radio = False
        self._retry_at = -math.inf
        self._motion: State = "calibrating"
        self._stirred = math.inf  # when something last moved, or may have
        self._unseen: list[np.ndarray] = []  # frames that the detector has yet to take
        self._activities: deque[str | None] = deque(maxlen=ACTIVITY_LOOKS)
        self._heard = np.empty(0)  # (links,), when each was last heard
        self._open: dict[Event, str] = {}  # the id of each event's alert
        for alert in store.alerts():
            if alert.room == name and alert.ended is None and not (alert.replayed or replayed):
                self._open[Event(alert.kind, alert.zone)] = alert.id
        self.watch.events = dict.fromkeys(self._open, "")

    @property
    def events(self) -> list[Event]:
        return list(self._open)

    def configure(self, settings: WatchedRoom, model: Model | None, now: float) -> None:
        old, body = self.watch, model.body if model else Body()
        if model is not self.model:
            self._layout, self._retry_at, self._channel = (), -math.inf, None
        self.settings, self.model = settings, model
        if old.time == -math.inf or (body, settings.rules) != (old.body, old.rules):
            self.watch = Watch(body, settings.rules, self._zones())
            self.watch.resume(old.events, now, down=old.down)
        self.apply_zones()

    def apply_zones(self) -> None:
        self.watch.set_zones(self._zones())

    def _zones(self) -> list[Zone]:
        return [*self.settings.zones, *self._store.zones(self.name)]

    def take(self, frames: Frames) -> list[Reading]:
        if not len(frames.csi):  # how a replay ends
            self._show(Reading(self.name, "waiting", frames.time, self.latest.frame, self.latest.simulated))
        elif self.prepare(frames):
            return [
                self.accept(frames, index, self._estimate(frames, index)) for index in range(len(frames.csi))
            ]
        return []

    def _estimate(self, frames: Frames, index: int) -> Pose | None:
        if self._estimator is None:
            return None
        if not frames.links:
            return self._estimator.step(points=frames.csi[index])
        return self._estimator.step(frames.csi[index], frames.rssi[index])

    def prepare(self, frames: Frames) -> bool:
        """Get ready for these frames. False while the room rests after a failure."""
        self._simulated_radio = frames.simulated
        layout = frames.links, frames.subcarriers, frames.rate, frames.channel
        if layout == self._layout:
            return True
        if frames.time < self._retry_at and frames.links == self.links:  # stock links come one by one
            return False
        self._estimator, self.detector, self._unseen = None, None, []
        self.links, self._heard = frames.links, np.full(len(frames.links), frames.time)
        self._channel = self._channel or frames.channel
        self.moved_channel = self.model is not None and frames.channel != self._channel
        self._motion, self._stirred = "calibrating", math.inf
        if frames.links:
            self.detector = MotionDetector(len(frames.links), len(frames.subcarriers), frames.rate)
        if self.model:
            self._estimator = self.model.estimator.fork(frames.links or None, frames.subcarriers or None)
        self._layout = layout
        return True

    def accept(self, frames: Frames, index: int, pose: Pose | None) -> Reading:
        """Take one frame, with the model's answer if there is a model."""
        time = frames.time + index / frames.rate
        due = self.watch.is_due(time, self._phase)
        if self.detector:
            self._unseen.append(frames.csi[index])
            if due and (pose is None or len(self._unseen) >= SENSE_SECONDS * frames.rate):
                self._sense(self.detector, time)
        simulated = frames.simulated or (pose is not None and pose.synthetic)
        reading = Reading(
            self.name, pose.status if pose else self._motion, time, self.latest.frame + 1, simulated
        )
        if frames.links:
            reading.csi, reading.links = frames.csi[index], frames.links
        if pose and pose.status in ("person", "unfamiliar"):
            reading.activity = pose.activity
            if pose.keypoints.size and not math.isnan(pose.keypoints.item(0)):
                reading.keypoints, reading.radius = pose.keypoints, pose.radius
        if due:
            self._look(reading, self._blindness(reading))
            self.failure = ""
            self._activities.append(reading.activity)
            self.activity = max(self._activities, key=self._activities.count)
        if reading.state == "empty" and self.watch.occupied:
            reading.state = "person"
        return self._show(reading)

    def fail(self, error: Exception, frames: Frames) -> None:
        """Rest, and try again later. Meanwhile the room has no signal, which raises its alert."""
        expected = isinstance(error, RadioposeError)
        failure = str(error) if expected else f"internal error: {error!r}"
        if failure != self.failure:
            log.error("%s: %s", self.name, failure, exc_info=None if expected else error)
        self.failure, self._layout, self._retry_at = failure, (), frames.time + RETRY_SECONDS
        self.links = frames.links
        self._show(Reading(self.name, "no_signal", frames.time, self.latest.frame, frames.simulated))

    def idle(self, now: float) -> None:
        """Keep the rules going when no frames come, for silence must not look like safety."""
        self.updated = clock.monotonic()
        latest = self.latest
        if latest.state == "waiting":
            listed = not self.replayed and (self.settings.nodes or self.settings.serial or self.awaits_stock)
            if listed and now - self._started > START_SECONDS:
                self._look(Reading(self.name, "no_signal", now), "no node has been heard since the start")
        elif self.failure or now - latest.time > SILENT_SECONDS:
            self._show(Reading(self.name, "no_signal", latest.time, latest.frame, latest.simulated))
            self._look(
                Reading(self.name, "no_signal", now), self.failure.rstrip(".") or "the nodes are silent"
            )

    def clear(self) -> None:
        """Somebody has been to look, so forget the person who was down or still."""
        self.watch.forget_person()
        self._settle(
            {event: text for event, text in self.watch.events.items() if event.kind == "monitoring_lost"}
        )

    def _show(self, reading: Reading) -> Reading:
        if reading.state != self.latest.state:
            self.since = reading.time
        self.latest = reading
        return reading

    def _sense(self, detector: MotionDetector, time: float) -> None:
        amplitude, self._unseen = np.abs(self._unseen), []
        self._heard[(amplitude.sum(axis=2) > 0).any(axis=0)] = time
        self._motion = detector.update(amplitude)
        # The detector's silence counts only once it has shown that it can see motion in this radio.
        if self._motion == "motion" or (
            self._stirred < time and (self._motion != "quiet" or detector.restless)
        ):
            self._stirred = time

    def _blindness(self, reading: Reading) -> str:
        if self.links:
            recent = self._heard > reading.time - SILENT_SECONDS
            if not recent.any():
                return "the nodes are silent"
            needed = self.model.estimator.card.radio.links if self.model else ()
            count = len(set(compress(self.links, recent.tolist())).intersection(needed))
            if 2 * count < len(needed):
                return f"only {count} of {len(needed)} links are heard"
        return "too little radio data arrives" if reading.state == "no_signal" else ""

    def _look(self, reading: Reading, blindness: str) -> None:
        hushed = reading.time - self._stirred > HUSH_SECONDS
        radius = 0.0 if reading.radius is None else float(reading.radius.mean())
        self.watch.look(reading.time, reading.state, reading.keypoints, blindness, hushed, radius)
        self._settle(self.watch.events)

    def _settle(self, events: dict[Event, str]) -> None:
        """Raise an alert for each new event, and end those whose event is over."""
        if events.keys() == self._open.keys():
            return
        for event in self._open.keys() - events.keys():
            self._store.stamp(self._open[event], "ended")
        self._open = {event: self._open.get(event) or self._raise(event, events[event]) for event in events}

    def _raise(self, event: Event, message: str) -> str:
        # On real radio the person is real, whatever the model learnt from, so only the radio counts here.
        alert = Alert(
            room=self.name,
            kind=event.kind,
            zone=event.zone,
            message=message,
            simulated=self._simulated_radio,
            replayed=self.replayed,
        )
        return self._store.add(alert).id
