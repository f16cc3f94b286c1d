"""An articulated body: a few controls in, joints with constant bone lengths out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from radiopose.core.skeleton import SKELETONS

JOINTS = SKELETONS["powerskel17"].joints
SIDES = {"right": -1, "left": 1}
# The controls, standing at ease. Angles are in radians. A hand is (forward, outward, up) from its
# shoulder in arm lengths, and a foot the same from its hip in leg lengths.
AT_EASE: dict[str, Any] = {
    "place": (0.0, 0.0),  # of the point between the feet
    "heading": 0.0,
    "pitch": 0.0,  # of the whole body, forward
    "roll": 0.0,  # of the whole body, to its right
    "bend": 0.03,  # of the trunk, forward
    "twist": 0.0,  # of the shoulders, to the left
    "nod": 0.05,
    "right_hand": (0.1, 0.08, -0.96),
    "left_hand": (0.1, 0.08, -0.96),
    "right_foot": (0.0, 0.03, -0.99),
    "left_foot": (0.0, 0.03, -0.99),
}
# What reflects: the middle between two joints, and its radar cross-section in square metres.
_PARTS = [
    ("chest", "chest", 0.15),
    ("abdomen", "abdomen", 0.1),
    ("sacrum", "sacrum", 0.075),
    ("head", "head", 0.03),
    *[
        (f"{side}_{upper}", f"{side}_{lower}", section)
        for side in SIDES
        for upper, lower, section in [
            ("shoulder", "elbow", 0.02),
            ("elbow", "wrist", 0.015),
            ("hip", "knee", 0.04),
            ("knee", "ankle", 0.02),
        ]
    ],
]
_MIDDLES = np.array([[((name == a) + (name == b)) / 2 for name in JOINTS] for a, b, _ in _PARTS])
_CLEARANCE = 0.06  # between the floor and the lowest joint

Controls = dict[str, np.ndarray]  # each (frames,) or (frames, axes)


@dataclass(frozen=True, eq=False)
class Person:
    height: float
    build: float  # scales widths and cross-sections
    pace: float  # scales the speed of everything
    breaths_per_second: float
    habits: dict[str, np.ndarray]  # offsets to the controls

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Person":
        spreads = {"bend": 0.04, "nod": 0.06, "twist": 0.04, "right_hand": 0.025, "left_hand": 0.025}
        habits = {name: rng.normal(0, spread, np.shape(AT_EASE[name])) for name, spread in spreads.items()}
        height, build, pace, breaths = rng.uniform((1.58, 0.9, 0.85, 0.2), (1.88, 1.12, 1.15, 0.32))
        return cls(height, build, pace, breaths, habits)

    @property
    def leg(self) -> float:
        return 0.49 * self.height

    @property
    def sections(self) -> np.ndarray:
        """(parts,), radar cross-sections in square metres."""
        return np.array([section for *_, section in _PARTS]) * self.build * self.height / 1.73

    def joints(self, controls: Controls) -> np.ndarray:
        """(frames, joints, xyz) in the room, resting on the floor."""
        height, bend = self.height, controls["bend"]
        spine, girdle = _turn(1, 0.6 * bend), _turn(1, bend) @ _turn(2, controls["twist"])
        at = {"sacrum": np.zeros((len(bend), 3)), "abdomen": 0.14 * height * spine[..., 2]}
        at["chest"] = at["abdomen"] + 0.14 * height * girdle[..., 2]
        at["neck"] = at["chest"] + 0.045 * height * girdle[..., 2]
        at["head"] = at["neck"] + 0.08 * height * _turn(1, bend + controls["nod"])[..., 2]
        # On the floor, the elbows stay level with it.
        flat, aside = (np.sin(controls[tilt])[:, None] ** 4 for tilt in ("pitch", "roll"))
        elbows = (1 - flat) * (-0.6, 0.35, -0.7) + flat * (0, 1, -0.3) - aside * (0, 0.45, 0)
        for side, sign in SIDES.items():
            mirror = np.array([1, sign, 1])
            shoulder = at["chest"] + sign * 0.105 * height * self.build * girdle[..., 1]
            hip = at["sacrum"] + (0, sign * 0.052 * height * self.build, 0)
            arm = _limb(shoulder, controls[f"{side}_hand"] * mirror, elbows * mirror, 0.33 * height)
            leg = _limb(hip, controls[f"{side}_foot"] * mirror, np.array([1, 0.1 * sign, 0.2]), self.leg)
            names = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
            at |= {f"{side}_{name}": point for name, point in zip(names, arm + leg, strict=True)}
        joints = np.stack([at[name] for name in JOINTS], axis=1)
        joints -= (at["left_ankle"] + at["right_ankle"])[:, None] / 2
        joints = joints @ _attitude(controls).transpose(0, 2, 1)
        joints[..., :2] += controls["place"][:, None]
        joints[..., 2] += _CLEARANCE - joints[..., 2].min(axis=1, keepdims=True)
        return joints

    def reflectors(self, joints: np.ndarray, controls: Controls, time: np.ndarray) -> np.ndarray:
        """(frames, parts, xyz). Breathing moves the chest and belly by 5 mm each way."""
        points = _MIDDLES @ joints
        breath = 0.005 * np.sin(2 * np.pi * self.breaths_per_second * time + 0.6 * np.sin(0.21 * time))
        points[:, :2] += (breath[:, None] * _attitude(controls)[..., 0])[:, None]
        return points


def _attitude(controls: Controls) -> np.ndarray:
    return _turn(2, controls["heading"]) @ _turn(1, controls["pitch"]) @ _turn(0, controls["roll"])


def _turn(axis: int, angle: np.ndarray) -> np.ndarray:
    """(frames, 3, 3), right-handed rotations about an axis."""
    a, b = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.zeros((len(angle), 3, 3))
    matrix[:, axis, axis] = 1
    matrix[:, a, a] = matrix[:, b, b] = np.cos(angle)
    matrix[:, b, a], matrix[:, a, b] = np.sin(angle), -np.sin(angle)
    return matrix


def _limb(root: np.ndarray, target: np.ndarray, pole: np.ndarray, length: float) -> list[np.ndarray]:
    """Root, middle and end of two equal bones that reach toward `target` and fold toward `pole`."""
    distance = np.linalg.norm(target, axis=-1, keepdims=True)
    along, reach = target / distance, distance.clip(0.2, 0.995)
    across = pole - (pole * along).sum(axis=-1, keepdims=True) * along
    across *= np.sqrt(1 - reach**2) / np.linalg.norm(across, axis=-1, keepdims=True)
    return [root, root + length * (reach * along + across) / 2, root + length * reach * along]
