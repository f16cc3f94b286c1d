"""What the API, the page and MQTT say about a room."""

import time
from typing import Literal

from pydantic import BaseModel, Field

from radiopose.core.skeleton import Skeleton
from radiopose.monitor.alerts import Kind, Store
from radiopose.monitor.readings import Reading, State
from radiopose.monitor.room import Room
from radiopose.monitor.settings import Zone
from radiopose.monitor.watch import UNFAMILIAR
from radiopose.sensors.advice import SILENT_SECONDS, advise
from radiopose.sensors.health import Health, LinkHealth, NodeHealth

STALLED_SECONDS = 5.0
NO_NODES = (
    "No nodes are set up yet. Add some with `radiopose sensors provision`, and start again with "
    "`--site site.toml`. For a board with stock firmware, start with `--serial PORT` or `--accept ruview`. "
    "To look around with no hardware, run `radiopose demo --live`."
)


class RoomSummary(BaseModel):
    name: str
    state: State = Field(description="With no model: calibrating, motion or quiet, in place of a status.")
    since: float = Field(description="Unix seconds at which the state began.")
    simulated: bool = Field(description="The radio, or what the model was trained on, is simulated.")
    replayed: bool
    activity: str | None = Field(description="The commonest of the last second.")
    down: bool = Field(description="The person went down, and has not been seen to rise.")
    unseen: bool = Field(description="The radio has lost a person who is taken to be there still.")
    alerts: list[Kind] = Field(description="The kinds of the alerts that have not ended.")
    fall_alerts: bool
    motion: float | None = Field(description="With no model: above 1 is motion.")
    notes: list[str]


class RoomState(RoomSummary):
    time: float = Field(description="Unix seconds at which the newest frame began.")
    frame: int
    keypoints: list[list[float | None]] | None = Field(description="The coordinates of each joint.")
    radius: list[float | None] | None = Field(description="Holds each true joint 90 % of the time.")


class Figure(BaseModel):
    """How to read and draw a room's keypoints."""

    joints: tuple[str, ...]
    bones: tuple[tuple[int, int], ...]
    unit: Literal["px", "m"]
    up: str | None
    image_size: tuple[int, int] | None
    mean_pose: list[list[float]]

    @classmethod
    def of(cls, room: Room) -> "Figure | None":
        if (model := room.model) is None or not model.body.joints:
            return None
        bones, mean_pose = Skeleton(model.body.joints).bones, model.estimator.card.baselines.mean_pose
        return cls(bones=bones, mean_pose=mean_pose, **model.body.model_dump())


class RoomDetail(RoomState):
    model: str | None
    figure: Figure | None
    last_seen: list[list[float | None]] | None = Field(description="Where an unseen person was.")
    site_zones: list[Zone]
    drawn_zones: list[Zone]
    nodes: list[NodeHealth]
    links: list[LinkHealth]
    advice: list[str]


def current(room: Room) -> Reading:
    """The newest reading, unless the engine has stalled: an old skeleton must not pass for a live one."""
    latest = room.latest
    if stalled(room):
        return Reading(room.name, "no_signal", latest.time, latest.frame, latest.simulated)
    return latest


def stalled(room: Room) -> bool:
    return time.monotonic() - room.updated > STALLED_SECONDS


def summary(room: Room, reading: Reading) -> dict[str, object]:
    """The fields of a `RoomSummary`."""
    watch, detector = room.watch, room.detector
    return {
        "name": room.name,
        "state": reading.state,
        "since": room.since,
        "simulated": reading.simulated,
        "replayed": room.replayed,
        "activity": reading.activity and (room.activity or reading.activity),
        "down": watch.down,
        "unseen": watch.occupied and reading.keypoints is None and reading.state != "waiting",
        "alerts": sorted({event.kind for event in room.events}),
        "fall_alerts": watch.detects_falls,
        "motion": round(detector.level, 2) if detector and reading.state in ("motion", "quiet") else None,
        "notes": _notes(room, reading),
    }


def state(room: Room) -> dict[str, object]:
    """The fields of a `RoomState`."""
    reading = current(room)
    return reading.fields() | summary(room, reading)


def detail(room: Room, store: Store, health: Health, equipped: bool) -> dict[str, object]:
    """The fields of a `RoomDetail`."""
    fields, last_seen = state(room), room.watch.last_seen
    return fields | {
        "model": room.model and room.model.folder.name,
        "figure": Figure.of(room),
        "last_seen": last_seen.tolist() if fields["unseen"] and last_seen is not None else None,
        "site_zones": room.settings.zones,
        "drawn_zones": store.zones(room.name),
        "nodes": health.rooms[room.name].nodes,
        "links": sorted(health.rooms[room.name].links, key=lambda link: link.name),
        "advice": _advice(room, health, equipped),
    }


def _advice(room: Room, health: Health, equipped: bool) -> list[str]:
    """Only while something is silent: the counts behind it go back to the start, and would never leave."""
    own = health.rooms[room.name]
    silences = [node.silent_seconds for node in own.nodes] + [link.silent_seconds for link in own.links]
    if room.replayed or (
        silences and all(seconds is not None and seconds < SILENT_SECONDS for seconds in silences)
    ):
        return []
    if not equipped and not health.refused:
        return [NO_NODES]
    others = tuple(f"{name}: " for name in health.rooms if name != room.name)
    return [line for line in advise(health) if not line.startswith(others)]


def _notes(room: Room, reading: Reading) -> list[str]:
    body, detector = room.watch.body, room.detector
    notes = [room.failure] if room.failure else []
    if reading.state == "unfamiliar":
        notes.append(f"The skeleton is doubtful: {UNFAMILIAR}.")
    if room.moved_channel:
        notes.append("The WiFi channel has changed since the start. A model holds for one channel only.")
    if room.model and room.settings.nodes and room.settings.rate < 0.9 * room.model.rate:
        notes.append(
            f"The nodes measure too slowly for the model. Set the room's rate to {room.model.rate:g}."
        )
    if room.model is None:
        notes.append("Fall alerts unavailable: with no model there is no skeleton, only motion.")
    elif not room.watch.detects_falls:
        cause = "was taught no poses on the floor" if body.joints else "gives no skeleton"
        notes.append(f"Fall alerts unavailable: the model {'gives no legs' if body.knows_floor else cause}.")
    if room.model and not body.knows_empty:
        notes.append("The model was taught no empty room, so it cannot tell whether anybody is there.")
    if room.model is None and detector and detector.restless:
        notes.append("The room has not been quiet yet (a person, or a fan), so slight motion may go unseen.")
    return notes + room.watch.idle_zones
