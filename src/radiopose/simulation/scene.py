"""A continuous scene: one person going through a list of activities, and what the radio makes of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from radiopose.core.errors import RadioposeError
from radiopose.core.recording import Recording
from radiopose.simulation.actor import Actor
from radiopose.simulation.body import JOINTS, Person
from radiopose.simulation.channel import Channel
from radiopose.simulation.radar import Fmcw
from radiopose.simulation.room import Room
from radiopose.simulation.wifi import Wifi

STORY = (
    ("walking", 4),
    ("open_door", 7),
    ("crank_trolley", 7),
    ("close_upper_door", 7),
    ("sitting", 5),
    ("close_earth_switch", 7),
    ("hang_sign", 6),
    ("falling", 20),
    ("standing", 3),
    ("empty", 8),
)
_BLOCK = 256  # frames simulated at once


class Scene:
    """`steps` are (activity, seconds). The way to each activity comes on top of its seconds."""

    def __init__(
        self, room: Room, steps: Sequence[tuple[str, float]] = STORY, person: int = 0, seed: int = 0
    ) -> None:
        if not steps or not all(0 < seconds < np.inf for _, seconds in steps):
            raise RadioposeError("A scene needs at least one step, each of more than zero seconds.")
        self.room, self.radio, self.subject = (
            room,
            Fmcw(room) if room.radar else Wifi(room),
            f"person{person + 1}",
        )
        self._identity = (room.day, person, seed, *(f"{name} {seconds:g}" for name, seconds in steps))
        actor = self._cast(person, inside=steps[0][0] != "empty")
        for activity, seconds in steps:
            actor.perform(activity, seconds)
        self.seconds, self.falls, self.spans = actor.motion.now, actor.falls, actor.spans
        self._motions = [actor.motion]
        # Beside nobody, a bystander would make a room that is declared empty a lie.
        if room.bystander and any(activity != "empty" for activity, _ in steps):
            bystander = self._cast("bystander", inside=True)
            bystander.perform("walking", self.seconds)
            self._motions.append(bystander.motion)

    def _observe(self, channel: Channel, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The response (frames, links, frequencies), and joints (frames, joints, xyz), NaN while away."""
        controls = [motion.controls(time) for motion in self._motions]
        here = controls[0]["here"].clip(0, 1)[:, None]  # a bystander comes and goes with the person
        joints, points, sections = [], [], []
        for motion, control in zip(self._motions, controls, strict=True):
            joints.append(motion.person.joints(control))
            points.append(motion.person.reflectors(joints[-1], control, time))
            sections.append(here * motion.person.sections)
        response = channel.response(np.hstack(points), np.hstack(sections))
        return response, np.where(here[..., None] > 0.01, joints[0], np.nan)

    def recording(self, start: float = 0, seconds: float | None = None) -> Recording:
        """The whole scene, or a stretch of it."""
        frames = max(round((self.seconds - start if seconds is None else seconds) * self.room.rate), 1)
        return self._record(round(start * self.room.rate), frames)

    def chunks(self, seconds: float = 10) -> Iterator[Recording]:
        """The whole scene as consecutive recordings, made as they are asked for."""
        total, step = round(self.seconds * self.room.rate), max(round(seconds * self.room.rate), 1)
        for first in range(0, total, step):
            yield replace(self._record(first, min(step, total - first)), start=first / self.room.rate)

    def sweeps(self) -> Iterator[np.ndarray]:
        """What the room's radar would sample, as consecutive blocks of (receivers, samples)."""
        radar, rng = Fmcw(self.room, raw=True), self.room.random("sweeps", *self._identity)
        total = round(self.seconds / radar.sweep.seconds)
        for first in range(0, total, _BLOCK):
            time = np.arange(first, min(first + _BLOCK, total)) * radar.sweep.seconds
            sweeps = radar.measure(self._observe(radar.channel, time)[0], rng)["csi"]
            yield sweeps.transpose(1, 0, 2).reshape(len(radar.links), -1)

    def _cast(self, person: int | str, inside: bool) -> Actor:
        body = Person.random(self.room.random("person", person))
        return Actor(self.room, body, self.room.random("motion", person, *self._identity), inside)

    def _record(self, first: int, frames: int) -> Recording:
        room, radio = self.room, self.radio
        rng = room.random("noise", first, *self._identity)
        blocks = []
        for time in np.array_split((first + np.arange(frames)) / room.rate, -(-frames // _BLOCK)):
            response, joints = self._observe(radio.channel, time)
            blocks.append(radio.measure(response, rng) | {"keypoints": joints})
        fields: dict[str, Any] = {key: np.concatenate([block[key] for block in blocks]) for key in blocks[0]}
        fields["present"] = np.isfinite(fields["keypoints"][:, 0, 0])
        if room.unit == "px":
            fields |= {"keypoints": room.project(fields["keypoints"]), "image_size": room.camera.image_size}
        return Recording(
            rate=room.rate,
            links=radio.links,
            subcarriers=radio.subcarriers,
            coherent=radio.coherent,
            joints=JOINTS,
            unit=room.unit,
            up="-y" if room.unit == "px" else "+z",
            subject=self.subject if fields["present"].any() else None,
            group=f"day{room.day}",
            synthetic=True,
            name="simulated scene",
            **fields,
        )
