"""The loop that takes frames from a source, through the rooms, to whoever listens."""

import logging
import math
import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Protocol

from radiopose.core.poses import Pose
from radiopose.inference.estimator import step_together
from radiopose.monitor.alerts import Store
from radiopose.monitor.models import Model
from radiopose.monitor.readings import Reading
from radiopose.monitor.room import Room
from radiopose.monitor.settings import MonitorSite
from radiopose.sensors.health import Health
from radiopose.sensors.room import Frames

log = logging.getLogger(__name__)

POLL_SECONDS = 0.05
GATHER_SECONDS = 0.006  # for more rooms to join a run of the graph, which halves the cost of each
IDLE_SECONDS = 0.25
Listener = Callable[[list[Reading]], None]  # called on the engine's thread, so it must not block


class Source(Protocol):
    """The collector, or a replay."""

    @property
    def rooms(self) -> Sequence[str]: ...
    def poll(self, timeout: float) -> Sequence[Frames]: ...
    def now(self) -> float: ...
    def set_rate(self, room: str, rate: float) -> None: ...
    def health(self) -> Health: ...


class Engine:
    def __init__(self, source: Source, store: Store, replayed: bool = False) -> None:
        self.source, self.store = source, store
        self.rooms = {name: Room(name, store, source.now(), replayed) for name in source.rooms}
        self.listeners: set[Listener] = set()
        self.problems: list[Callable[[], str]] = [lambda: store.problem]  # each says what is wrong, or ""
        self._requests: queue.SimpleQueue[tuple[Callable[[], object], Future[None]]] = queue.SimpleQueue()
        self._idled = -math.inf
        for alert in store.alerts():  # nothing else would end those of an old replay, or of a removed room
            if alert.replayed or (not replayed and alert.room not in self.rooms):
                store.stamp(alert.id, "ended")

    def configure(self, site: MonitorSite, models: Mapping[str, Model]) -> None:
        for name, room in self.rooms.items():
            model, old = models.get(name), room.model
            if model and model is not old and (old is None or model.rate != old.rate):
                self.source.set_rate(name, model.rate)
            room.configure(site.room(name), model, self.source.now())

    def trouble(self) -> list[str]:
        """What is wrong with the server itself."""
        return [text for problem in self.problems if (text := problem())]

    def request(self, change: Callable[[], object]) -> Future[None]:
        """Have the engine's thread make a change, between frames."""
        self._requests.put((change, done := Future[None]()))
        return done

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            batch = list(self.source.poll(POLL_SECONDS))
            gathered = self.source.now() + GATHER_SECONDS
            while 0 < len(batch) < len(self.rooms) and (rest := gathered - self.source.now()) > 0:
                batch += self.source.poll(rest)
            self.process(batch)
            self.attend()

    def process(self, batch: Sequence[Frames]) -> None:
        """Rooms that share a model take each step together, in one run of its graph."""
        while batch:
            turn: dict[str, Frames] = {}
            later = [frames for frames in batch if turn.setdefault(frames.room, frames) is not frames]
            groups: dict[Model | None, list[tuple[Room, Frames]]] = defaultdict(list)
            for name, frames in turn.items():
                room = self.rooms[name]
                try:
                    if not len(frames.csi):  # how a replay ends
                        room.wait(frames.time)
                    elif room.prepare(frames):
                        groups[room.model].append((room, frames))
                except Exception as error:
                    room.fail(error, frames)
            for members in groups.values():
                index = 0
                while members := [(room, frames) for room, frames in members if index < len(frames.csi)]:
                    members = self._step(members, index)
                    index += 1
            batch = later

    def attend(self) -> None:
        while not self._requests.empty():
            change, done = self._requests.get()
            if done.set_running_or_notify_cancel():
                try:
                    change()
                    done.set_result(None)
                except Exception as error:
                    done.set_exception(error)
        if (now := self.source.now()) - self._idled >= IDLE_SECONDS:
            self._idled = now
            for room in self.rooms.values():
                room.idle(now)

    def _step(self, members: list[tuple[Room, Frames]], index: int) -> list[tuple[Room, Frames]]:
        """Take frame `index` of each room, and return the rooms that did not fail."""
        try:
            poses = _poses(members, index)
        except Exception as error:
            if len(members) > 1:  # find the one that is at fault
                return [sound for member in members for sound in self._step([member], index)]
            members[0][0].fail(error, members[0][1])
            return []
        readings, sound = [], []
        for (room, frames), pose in zip(members, poses, strict=True):
            try:
                readings.append(room.accept(frames, index, pose))
                sound.append((room, frames))
            except Exception as error:
                room.fail(error, frames)
        for listener in tuple(self.listeners):
            listener(readings)
        return sound


def _poses(members: list[tuple[Room, Frames]], index: int) -> Sequence[Pose | None]:
    estimators = [room.estimator for room, _ in members if room.estimator]
    if not estimators:
        return [None] * len(members)
    radio = [frames.csi[index] for _, frames in members]
    if not members[0][1].links:  # radar points
        return [estimator.step(points=points) for estimator, points in zip(estimators, radio, strict=True)]
    return step_together(estimators, radio, [frames.rssi[index] for _, frames in members])
