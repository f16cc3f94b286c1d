"""Turns a list of activities into motion, with the walking, sitting down and getting up between them."""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from radiopose.simulation import poses
from radiopose.simulation.body import Person
from radiopose.simulation.motion import Motion
from radiopose.simulation.room import OPERATIONS, Room, known_activity


class Span(NamedTuple):
    activity: str
    start: float  # seconds
    stop: float


class Actor:
    def __init__(self, room: Room, person: Person, rng: np.random.Generator, inside: bool = True) -> None:
        self.room, self.rng = room, rng
        self.low, self.high = room.corners
        self.door = np.array([max(self.low[0] - 0.9, 0.25), (self.low[1] + self.high[1]) / 2])
        self.pace = person.pace * rng.uniform(0.9, 1.1)
        self.posture = "standing" if inside else "away"
        place = self._anywhere() if inside else self.door
        self.motion = Motion(person, rng, place=place, heading=rng.uniform(-3, 3), here=float(inside))
        self.spans: list[Span] = []
        self.falls: list[float] = []  # seconds at which the body hits the floor

    def perform(self, activity: str, seconds: float) -> None:
        """Get to where the activity is done, then do it for at least `seconds`."""
        set_out = self.motion.now
        self._prepare(known_activity(activity))
        start = self.motion.now
        if activity == "walking":
            while self.motion.now < start + seconds:
                self._stroll()
        elif activity in poses.ROUNDS:
            self._repeat(poses.ROUNDS[activity], until=start + seconds)
        else:
            if activity == "falling":
                self._go_down(falling=True)
            self.motion.move(start + seconds - self.motion.now)
        if start > set_out:
            self.spans.append(Span("walking", set_out, start))
        self.spans.append(Span(activity, start, self.motion.now))

    def _prepare(self, activity: str) -> None:
        if (activity, self.posture) in (("empty", "away"), ("lying", "lying"), ("sitting", "sitting")):
            return
        got_up = self._stand_up()
        if activity in OPERATIONS:
            self._walk(self._cabinet(OPERATIONS.index(activity)))
            self._turn(np.pi / 2 + self.rng.normal(0, 0.12))
        elif activity == "sitting":
            self._walk(self.low + (self.high - self.low) * (0.88, 0.1) + self.rng.normal(0, 0.05, 2))
            self._turn(np.pi + self.rng.normal(0, 0.2))
            self._play(poses.SIT_DOWN)
            self.posture = "sitting"
        elif activity == "empty":
            self._walk(self.door)
            self.motion.move(0.3, here=0.0)
            self.posture = "away"
        elif activity != "walking" and not (activity == "standing" and got_up):
            self._walk(self._anywhere(), halt=activity != "falling" or self.rng.random() < 0.4)
            if activity == "lying":
                self._go_down(falling=False)

    def _stand_up(self) -> bool:
        """Come in, or get up; says whether it was the latter."""
        posture, self.posture = self.posture, "standing"
        if posture == "away":
            self.motion.move(0.3, here=1.0)
            return False
        rise = {"lying": poses.RISE_FROM_FLOOR, "sitting": poses.RISE_FROM_CHAIR}.get(posture)
        self._play(rise or [(0.6, poses.STAND)])
        return rise is not None

    def _anywhere(self) -> np.ndarray:
        return self.rng.uniform(self.low, self.high, 2)

    def _cabinet(self, number: int) -> np.ndarray:
        share = (number + 0.5) / len(OPERATIONS)
        return self.low + (self.high - self.low) * (share, 1) + self.rng.normal(0, (0.06, 0.03))

    def _stroll(self) -> None:
        places = [self._anywhere(), self._anywhere(), self._cabinet(int(self.rng.integers(len(OPERATIONS))))]
        farthest = max(places, key=lambda place: np.linalg.norm(place - self.motion.pose["place"]))
        self._walk(self.door if self.rng.random() < 0.08 else farthest)

    def _turn(self, heading: float) -> None:
        pose = self.motion.pose
        angle = _wrapped(heading - pose["heading"])
        seconds = (0.15 + 0.28 * abs(angle)) / self.pace
        self.motion.move(seconds, heading=pose["heading"] + angle, walked=pose["walked"] + 0.12 * abs(angle))

    def _walk(self, target: np.ndarray, halt: bool = True) -> None:
        origin = self.motion.pose["place"]
        way = target - origin
        if (distance := float(np.hypot(*way))) < 0.05:
            return
        self._turn(np.arctan2(way[1], way[0]))
        speed, walked = self.pace * self.rng.uniform(0.7, 1.05), self.motion.pose["walked"]
        ramp = min(0.2, distance / 3)  # metres of speeding up and of slowing down, at half the speed
        legs = [(2 * ramp, ramp), (distance - 2 * ramp, distance - ramp), ((1 + halt) * ramp, distance)]
        for effort, gone in legs:
            self.motion.move(effort / speed, place=origin + way * gone / distance, walked=walked + gone)

    def _play(self, keys: poses.Keys) -> None:
        for seconds, pose in keys:
            hands = {name: self.rng.normal(pose[name], 0.03) for name in pose if name.endswith("hand")}
            self.motion.move(seconds / self.pace * self.rng.uniform(0.85, 1.15), **(pose | hands))

    def _repeat(self, keys: poses.Keys, until: float) -> None:
        for key in cycle(keys):
            self._play([key])
            if self.motion.now >= until:
                return

    def _go_down(self, falling: bool) -> None:
        """Toward free floor, on whichever side of the body faces it."""
        pose = self.motion.pose
        bearings = self.rng.uniform(-np.pi, np.pi, 32)
        heads = pose["place"] + 1.7 * np.stack([np.cos(bearings), np.sin(bearings)], axis=1)
        low, high = (
            np.maximum(self.low - 0.5, 0.3),
            np.minimum(self.high + 0.5, np.add(self.room.size[:2], -0.3)),
        )
        beyond = np.linalg.norm(heads - heads.clip(low, high), axis=1)
        angle = _wrapped(bearings[beyond.argmin()] - pose["heading"])
        quarter = round(angle / (np.pi / 2))
        heading = pose["heading"] + angle - quarter * np.pi / 2
        floor = poses.on_floor(quarter % 4, self.rng) | {"heading": heading}
        if falling:
            slowness = self.rng.uniform(0.85, 1.3)
            for seconds, key in (
                (0.4, poses.toppling(floor, 0.15)),
                (0.3, poses.toppling(floor, 0.5)),
                (0.3, floor),
            ):
                self.motion.move(seconds * slowness, **key)
            self.falls.append(self.motion.now)
        else:
            self._play([(1.5, poses.SQUAT)])
            self.motion.move(2.2 / self.pace, **floor)
        self.posture = "lying"


def _wrapped(angle: float) -> float:
    return (angle + np.pi) % (2 * np.pi) - np.pi
