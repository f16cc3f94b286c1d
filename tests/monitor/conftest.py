import time

import numpy as np
import pytest

from radiopose import Recording
from radiopose.monitor.alerts import Store
from radiopose.monitor.engine import Engine
from radiopose.monitor.settings import MonitorSite
from radiopose.sensors.health import Health, RoomHealth
from radiopose.sensors.room import Frames
from tests.monitor.acting import BODY, LINKS, RATE, TONES, prompted_model


class Rehearsal:
    """An engine whose clock and frames the test supplies."""

    def __init__(self, store=None, body=BODY, **site):
        self.site = MonitorSite.model_validate({"rooms": {"bay": {}}, **site})
        self.rooms, self.time, self.store = list(self.site.rooms), 1000.0, store or Store()
        self.engine = Engine(self, self.store)
        self.engine.configure(self.site, {name: prompted_model(body) for name in self.rooms})
        self.room = self.engine.rooms[self.rooms[0]]

    def now(self):
        return self.time

    def poll(self, timeout):
        time.sleep(0.005)
        return []

    def set_rate(self, room, rate):
        pass

    def health(self):
        return Health({name: RoomHealth(False, None, None, [], []) for name in self.rooms}, {}, {}, {})

    def play(self, script, links=12, rooms=None, radio=None):
        radio = np.ones((len(script), 12, len(TONES))) if radio is None else radio
        radio[:, links:] = np.nan
        rooms = rooms or self.rooms[:1]
        for name in rooms:
            if model := self.engine.rooms[name].model:
                model.estimator.script = iter(script)
        for csi in radio:
            rest = csi[None], np.zeros((1, 12)), LINKS, tuple(TONES), RATE, self.time, False, 6
            self.engine.process([Frames(name, *rest) for name in rooms])
            self.time += 1 / RATE
            self.engine.attend()

    def pass_time(self, seconds):
        for _ in range(4 * seconds):
            self.time += 0.25
            self.engine.attend()

    @property
    def kinds(self):
        """Of all alerts so far, oldest first."""
        return [alert.kind for alert in reversed(self.store.alerts())]


@pytest.fixture
def rehearse():
    return Rehearsal


@pytest.fixture(scope="session")
def tiny_take(tiny_takes):
    return Recording.load(min((tiny_takes / "train").glob("*open_door*")))
