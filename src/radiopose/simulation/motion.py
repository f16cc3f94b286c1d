"""Motion as key poses in time, with gait and fidgeting laid over them."""

from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from radiopose.simulation.body import AT_EASE, SIDES, Controls, Person

# Beside the body's controls: metres walked so far, how much it fidgets, and whether it is in the room.
_START: dict[str, Any] = AT_EASE | {"walked": 0.0, "restless": 1.0, "here": 1.0}
_FIDGET = {
    "place": 0.015,
    "pitch": 0.012,
    "heading": 0.04,
    "bend": 0.02,
    "twist": 0.05,
    "nod": 0.06,
    "roll": 0.008,
    "right_hand": 0.02,
    "left_hand": 0.02,
}


class Motion:
    """Write it with `move`, then read any stretch of it with `controls`."""

    def __init__(self, person: Person, rng: np.random.Generator, **start: Any) -> None:
        self.person = person
        self.now = 0.0
        self.pose = _START | start
        self._times, self._poses = [self.now], [self.pose]
        self._curves: dict[str, PchipInterpolator] = {}
        # Each control wavers as a sum of three slow sines: (sine, axis) of radians per second, and of phase.
        shapes = {name: (3, np.size(_START[name])) for name in _FIDGET}
        self._waves = {n: (rng.uniform(0.4, 3, s), rng.uniform(0, 2 * np.pi, s)) for n, s in shapes.items()}

    def move(self, seconds: float, **changes: Any) -> None:
        """Arrive after `seconds` at the last pose with these changes."""
        self.now += max(float(seconds), 0.01)
        self.pose = self.pose | changes
        self._times.append(self.now)
        self._poses.append(self.pose)
        self._curves = {}

    def controls(self, time: np.ndarray) -> Controls:
        self._curves = self._curves or {
            name: PchipInterpolator(self._times, [pose[name] for pose in self._poses]) for name in _START
        }
        held = time.clip(0, self.now)
        controls = {name: curve(held) for name, curve in self._curves.items()}
        for name, (speeds, phases) in self._waves.items():
            waver = np.sin(time[:, None, None] * speeds + phases).sum(axis=1) * _FIDGET[name] / 1.2
            offset = (waver + self.person.habits.get(name, 0)) * controls["restless"][:, None]
            controls[name] += offset.reshape(controls[name].shape)
        self._add_gait(controls, speed=self._curves["walked"](held, nu=1))
        return controls

    def _add_gait(self, controls: Controls, speed: np.ndarray) -> None:
        """Steps follow the distance walked, so that the foot on the floor hardly slides."""
        stride = 1.3  # two steps, in leg lengths
        phase = 2 * np.pi * controls["walked"] / (stride * self.person.leg)
        vigour = np.tanh(speed / 0.35)
        for side, sign in SIDES.items():
            swing = sign * vigour * np.sin(phase)
            controls[f"{side}_foot"][:, 0] += stride / 5.6 * np.arcsin(0.95 * swing)  # nearly a triangle
            controls[f"{side}_foot"][:, 2] += 0.13 * vigour * np.maximum(sign * np.cos(phase), 0) ** 2
            controls[f"{side}_hand"][:, 0] -= 0.28 * swing
        controls["twist"] += 0.1 * vigour * np.sin(phase)
        controls["bend"] += 0.05 * vigour
