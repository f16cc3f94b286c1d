"""The loop that takes frames from a source, through the rooms, to whoever listens."""

import logging
import math
import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Protocol

from radiopose.monitor.alerts import Store
from radiopose.monitor.models import Model
from radiopose.monitor.readings import Reading
from radiopose.monitor.room import Room
from radiopose.monitor.settings import MonitorSite
from radiopose.sensors.health import Health
from radiopose.sensors.room import Frames

log = logging.getLogger(__name__)

POLL_SECONDS = 0.05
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
            self.process(self.source.poll(POLL_SECONDS))
            self.attend()

    def process(self, batch: Sequence[Frames]) -> None:
        readings = []
        for frames in batch:
            room = self.rooms[frames.room]
            try:
                readings += room.take(frames)
            except Exception as error:  # whatever goes wrong in one room, the others stay watched
                room.fail(error, frames)
        if readings:
            for listener in tuple(self.listeners):
                listener(readings)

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
