"""Key poses, in the controls of `body`. A sequence is a list of (seconds to get there, what changes)."""

from typing import Any

import numpy as np

from radiopose.simulation.body import AT_EASE

Pose = dict[str, Any]
Keys = list[tuple[float, Pose]]
Triple = tuple[float, float, float]


def _hands(right: Triple, left: Triple | None = None) -> Pose:
    return {"right_hand": right, "left_hand": left or right}


def _feet(right: Triple, left: Triple | None = None) -> Pose:
    return {"right_foot": right, "left_foot": left or right}


STAND: Pose = {name: value for name, value in AT_EASE.items() if name not in ("place", "heading")}
STAND["restless"] = 1.0
SQUAT = STAND | _feet((0.12, 0.1, -0.45)) | _hands((0.45, 0.1, -0.7)) | {"bend": 0.75}
SIT = STAND | _feet((0.5, 0.06, -0.5)) | _hands((0.5, 0.0, -0.68)) | {"bend": 0.0}
_HALF_SIT = STAND | _feet((0.3, 0.05, -0.72)) | _hands((0.25, 0.05, -0.85)) | {"bend": 0.65}
_LUNGE = _feet((-0.25, 0.1, -0.85), (0.25, 0.1, -0.85))

SIT_DOWN: Keys = [(0.8, _HALF_SIT), (0.8, SIT)]
RISE_FROM_CHAIR: Keys = [(0.8, _HALF_SIT), (0.8, STAND)]
RISE_FROM_FLOOR: Keys = [(2.0, SQUAT), (1.2, STAND)]

_CRANK = [
    (0.19, {"right_hand": (0.62, -0.2 + 0.24 * np.cos(angle), -0.35 + 0.24 * np.sin(angle))})
    for angle in np.arange(18) * 2 * np.pi / 6
]
# One round of each activity that is done on the spot.
ROUNDS: dict[str, Keys] = {
    "crank_trolley": [
        (0.9, _feet((0.05, 0.14, -0.72)) | _hands((0.62, 0, -0.5), (0.6, -0.15, -0.4)) | {"bend": 0.55}),
        *_CRANK,
    ],
    "open_door": [
        (0.9, STAND | {"right_hand": (0.85, -0.2, -0.25), "twist": 0.25, "bend": 0.12}),
        (0.4, {"right_hand": (0.85, -0.2, -0.35)}),
        (
            1.1,
            _feet((-0.2, 0.15, -0.96), (0.1, 0.05, -0.98)) | {"right_hand": (0.3, 0.8, -0.3), "twist": -0.5},
        ),
        (0.6, {"bend": 0.2}),
        (1.1, STAND | {"right_hand": (0.85, -0.15, -0.25), "twist": 0.2}),
        (0.8, STAND),
    ],
    "open_switch": [
        (0.9, STAND | _hands((0.75, 0.15, 0.4), (0.7, 0.3, -0.1)) | {"nod": -0.1}),
        (0.5, {"right_hand": (0.75, 0.2, 0.45)}),
        (0.4, {"right_hand": (0.65, 0.3, -0.35), "bend": 0.18, "nod": 0.2}),
        (0.7, {}),
        (0.8, STAND),
    ],
    "close_upper_door": [
        (1.1, STAND | _hands((0.25, 0.6, 0.75), (0.3, 0.15, -0.6)) | {"nod": -0.35, "bend": -0.06}),
        (1.0, _hands((0.5, -0.05, 0.85), (0.5, 0.1, 0.8))),
        (0.8, {"bend": 0.08}),
        (1.1, STAND),
    ],
    "close_earth_switch": [
        (1.0, STAND | _LUNGE | _hands((0.7, 0.35, 0.0), (0.7, -0.55, -0.05)) | {"bend": 0.3, "twist": -0.4}),
        (0.4, {}),
        (1.1, _hands((0.4, -0.55, -0.65), (0.35, 0.35, -0.75)) | {"bend": 0.85, "twist": 0.45}),
        (0.5, {}),
        (1.0, STAND | _LUNGE | {"bend": 0.25}),
    ],
    "hang_sign": [
        (0.8, STAND | _hands((0.45, -0.1, -0.5)) | {"nod": 0.45}),
        (1.0, _hands((0.8, -0.05, 0.3)) | {"nod": -0.05, "bend": 0.1}),
        (0.5, _hands((0.8, 0.1, 0.36), (0.8, 0.0, 0.24))),
        (0.5, _hands((0.8, 0.0, 0.26), (0.8, 0.1, 0.32))),
        (0.9, STAND),
    ],
    "standing": [(1.5, STAND), (2.0, {}), (1.2, _hands((0.35, -0.1, -0.65)) | {"nod": 0.3}), (1.5, {})],
    "sitting": [(1.5, SIT), (2.0, {}), (1.4, _hands((0.5, -0.15, -0.4)) | {"bend": 0.3}), (1.5, {})],
}


def on_floor(quarter: int, rng: np.random.Generator) -> Pose:
    """Lying still with the head to the front (0), left (1), back (2) or right (3) of where one stood."""
    pose: Pose = dict.fromkeys(["bend", "twist", "nod", "restless", "pitch", "roll"], 0.0)
    for side in ("right", "left"):
        spread, curl = rng.uniform(0, 1, 2)
        if quarter % 2:
            upper = (side == "right") == (quarter == 1)
            pose[f"{side}_hand"] = (0.5 + 0.3 * spread, -0.5 if upper else -0.05, -0.5 + 0.7 * curl)
            pose[f"{side}_foot"] = (0.25 * spread, -0.15 if upper else 0.0, -0.95 + 0.25 * curl)
        else:
            pose[f"{side}_hand"] = (0.0, 0.25 + 0.35 * spread, -0.85 + 1.3 * curl**2)
            pose[f"{side}_foot"] = (0.0, 0.03 + 0.2 * spread, -1.0)
    tilts = [{"pitch": 1.55}, {"roll": -1.45, "bend": 0.3}, {"pitch": -1.57}, {"roll": 1.45, "bend": 0.3}]
    return pose | tilts[quarter]


def toppling(floor: Pose, share: float) -> Pose:
    """Part of the way down to `floor`: knees giving way, arms flung out."""
    tilt = {name: share * floor[name] for name in ("pitch", "roll")}
    legs = _feet((0.1, 0.05, -1 + 0.55 * share), (0.0, 0.05, -1 + 0.45 * share))
    return tilt | legs | _hands((0.6, 0.3, -0.7 + share)) | {"bend": 0.6 * share}
