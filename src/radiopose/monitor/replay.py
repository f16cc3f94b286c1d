"""A file in place of the nodes: played once, in real time."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.recording import Recording
from radiopose.formats.captures import read_capture
from radiopose.formats.log import is_log
from radiopose.formats.log.reader import Contents
from radiopose.formats.pairing import to_recording
from radiopose.inference.packets import Feeder
from radiopose.monitor.models import Model
from radiopose.sensors.clock import steady_clock
from radiopose.sensors.health import Health, LinkHealth, RoomHealth
from radiopose.sensors.room import Frames

log = logging.getLogger(__name__)

MOTION_RATE = 30.0  # frames a second of a capture that no model asks a rate of


def read_replay(
    path: Path, rooms: Sequence[str], models: Mapping[str, Model], default: Model | None
) -> dict[str, Recording]:
    """A recording for each room that the file feeds: a log's own rooms, or else the site's first."""
    first = rooms[0] if rooms else "room"
    with path.open("rb") as file:
        head = file.read(16)
    if path.suffix.lower() == ".npz":
        found = {first: Recording.load(path)}
    else:
        captures = (is_log(head) and Contents.read(path).rooms()) or {first: read_capture(path)}
        if rooms and not captures.keys() <= set(rooms):
            if len(captures) > 1:
                raise RadioposeError(
                    f"{path} holds the rooms {listed(captures)}. Give the site file that has them."
                )
            captures = {first: captures.popitem()[1]}
        found = {}
        for room, capture in captures.items():
            model = models.get(room, default)
            rate, links = (model.rate, model.estimator.card.radio.links) if model else (MOTION_RATE, ())
            found[room] = to_recording(capture, rate, name=str(path), links=links)
    for room, recording in found.items():
        if model := models.get(room, default):
            Feeder(model.estimator.card.radio, recording)  # refuses what does not fit, and says why
        elif recording.csi is None:
            raise RadioposeError(f"{path} holds radar points, which only a model can read. Name one.")
    return found


class Replay:
    """Polled like the collector. Radar points travel as `csi` with no links, and no frames mark the end."""

    def __init__(self, recordings: Mapping[str, Recording], rooms: Sequence[str] = ()) -> None:
        self.now = steady_clock()
        self.rooms = tuple(rooms or recordings)
        self._recordings = recordings
        self._played = dict.fromkeys(recordings, 0)  # only the rooms that are still playing
        self._began: float | None = None

    def describe(self) -> str:
        return listed(f"a replay of {each.name} ({each.seconds:.0f} s)" for each in self._recordings.values())

    def set_rate(self, room: str, rate: float) -> None:
        """A file keeps its rate."""

    def poll(self, timeout: float) -> list[Frames]:
        began = self._began = self._began or self.now()
        dues = [began + (played + 1) / self._recordings[room].rate for room, played in self._played.items()]
        time.sleep(max(min([timeout, *(due - self.now() for due in dues)]), 0))
        batch = []
        for room, first in list(self._played.items()):
            recording = self._recordings[room]
            due = int((self.now() - began) * recording.rate)
            if due > first:
                self._played[room] = stop = min(due, len(recording))
                radio = recording.radio[first:stop]
                rssi = (
                    np.full(radio.shape[:2], np.nan) if recording.rssi is None else recording.rssi[first:stop]
                )
                axes = (recording.links, recording.subcarriers) if recording.csi is not None else ((), ())
                start = began + first / recording.rate
                batch.append(
                    Frames(room, radio, rssi, *axes, recording.rate, start, recording.synthetic, None)
                )
                if first == stop:
                    del self._played[room]
                    log.info("%s: the replay is over.", room)
        return batch

    def health(self) -> Health:
        rooms = {room: RoomHealth(False, None, None, [], []) for room in self.rooms}
        for room, played in list(self._played.items()):
            recording = self._recordings[room]
            rooms[room] = RoomHealth(recording.synthetic, None, None, [], _link_health(recording, played))
        return Health(rooms, {}, {}, {})


def _link_health(recording: Recording, played: int) -> list[LinkHealth]:
    """Over the last second played."""
    if recording.csi is None or not played:
        return []
    recent = slice(max(played - max(round(recording.rate), 1), 0), played)
    links = []
    for column, name in enumerate(recording.links):
        heard = np.abs(recording.csi[recent, column]).sum(axis=1) > 0
        rssi = (
            recording.rssi[recent, column][heard][-1]
            if recording.rssi is not None and heard.any()
            else np.nan
        )
        level, silence = float(rssi) if np.isfinite(rssi) else None, 0.0 if heard.any() else None
        links.append(LinkHealth(name, int(heard.sum()), float(heard.mean() * recording.rate), level, silence))
    return links
