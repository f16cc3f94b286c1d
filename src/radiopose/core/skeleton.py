"""Skeletons. Bones, the torso and conversions all follow from the joints' names."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_SIDES = {"left": "left", "l": "left", "right": "right", "r": "right"}
_SYNONYMS = {
    **dict.fromkeys(["spine_base", "pelvis", "mid_hip", "hip_center", "hip_centre"], "sacrum"),
    **dict.fromkeys(["spine_mid", "spine"], "abdomen"),
    **dict.fromkeys(["spine_shoulder", "thorax"], "chest"),
}
# A joint hangs from the first of these that the skeleton has; `*` is the joint's own side.
_PARENTS = {
    "abdomen": "sacrum",
    "chest": "abdomen sacrum",
    "neck": "chest abdomen sacrum",
    "nose": "neck chest",
    "head": "nose neck chest",
    "*eye": "nose head",
    "*ear": "*eye nose head",
    "*shoulder": "chest neck right_shoulder",
    "*elbow": "*shoulder",
    "*wrist": "*elbow",
    "*hand": "*wrist *elbow",
    "*hand_tip": "*hand",
    "*thumb": "*hand",
    "*hip": "sacrum *shoulder neck",
    "*knee": "*hip",
    "*ankle": "*knee",
    "*foot": "*ankle",
    "*heel": "*ankle",
    "*big_toe": "*ankle",
    "*small_toe": "*big_toe",
}
# Joints that a conversion may place midway between two others.
_MIDPOINTS = {
    "neck": ("left_shoulder", "right_shoulder"),
    "chest": ("left_shoulder", "right_shoulder"),
    "sacrum": ("left_hip", "right_hip"),
    "head": ("left_ear", "right_ear"),
}


def standard_name(name: str) -> str:
    """One spelling for `ShoulderRight`, `RShoulder`, `R.Shoulder` and `right_shoulder`."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]
    part = "_".join(word for word in words if word not in _SIDES)
    return "_".join([*(_SIDES[word] for word in words if word in _SIDES), _SYNONYMS.get(part, part)])


@dataclass(frozen=True)
class Skeleton:
    joints: tuple[str, ...]

    @cached_property
    def _positions(self) -> dict[str, int]:
        standard = {standard_name(name): position for position, name in enumerate(self.joints)}
        return standard | {name: position for position, name in enumerate(self.joints)}

    def find(self, name: str) -> int | None:
        return self._positions.get(name, self._positions.get(standard_name(name)))

    def find_all(self, *names: str) -> list[int]:
        """Positions of those of `names` that this skeleton has."""
        return [position for name in names if (position := self.find(name)) is not None]

    @cached_property
    def bones(self) -> tuple[tuple[int, int], ...]:
        """(parent, child) positions."""
        bones = []
        for child, name in enumerate(map(standard_name, self.joints)):
            side = next((side for side in ("left_", "right_") if name.startswith(side)), "")
            rule = _PARENTS.get(f"*{name.removeprefix(side)}" if side else name, "")
            parents = self.find_all(*rule.replace("*", side).split())
            if parents and parents[0] != child:
                bones.append((parents[0], child))
        return tuple(bones)

    @property
    def torso(self) -> tuple[int, int] | None:
        """Right shoulder and left hip, whose distance is the unit of PCK."""
        ends = self.find_all("right_shoulder", "left_hip")
        return (ends[0], ends[1]) if len(ends) == 2 else None

    @property
    def root(self) -> list[int]:
        """The joints whose mean is the body's origin."""
        hips = self.find_all("sacrum") or self.find_all("left_hip", "right_hip")
        return hips or list(range(len(self.joints)))

    @property
    def mirror(self) -> list[int]:
        """Each joint's twin on the other side, or itself; empty unless there are sides and they match."""
        other = {"left": "right", "right": "left"}
        names = [standard_name(name).partition("_") for name in self.joints]
        twins = self.find_all(*(other.get(side, side) + dash + part for side, dash, part in names))
        return twins if len(twins) == len(names) and twins != sorted(twins) else []

    def convert(self, values: np.ndarray, target: "Skeleton") -> np.ndarray:
        """(frames, joints, ...) in this skeleton to the same in `target`; NaN where it has no source."""
        converted = np.full((len(values), len(target.joints), *values.shape[2:]), np.nan, np.float32)
        for position, name in enumerate(target.joints):
            ends = self.find_all(*_MIDPOINTS.get(standard_name(name), ()))
            if sources := self.find_all(name) or (ends if len(ends) == 2 else []):
                converted[:, position] = values[:, sources].mean(axis=1)
        return converted


def _skeleton(names: str) -> Skeleton:
    """`l:a,b` stands for `left_a left_b`, and `lr:a,b` for `left_a right_a left_b right_b`."""
    joints = []
    for item in names.split():
        sides, _, parts = item.rpartition(":")
        for part in parts.split(","):
            joints += [f"{_SIDES[side]}_{part}" for side in sides] or [part]
    return Skeleton(tuple(joints))


_ARM, _LEG = "shoulder,elbow,wrist", "hip,knee,ankle"
_COCO = f"nose lr:eye,ear,{_ARM},{_LEG}"
SKELETONS = {
    "coco17": _skeleton(_COCO),
    "halpe26": _skeleton(f"{_COCO} head neck sacrum lr:big_toe,small_toe,heel"),
    "openpose18": _skeleton(f"nose neck r:{_ARM} l:{_ARM} r:{_LEG} l:{_LEG} rl:eye,ear"),
    "body25": _skeleton(
        f"nose neck r:{_ARM} l:{_ARM} sacrum r:{_LEG} l:{_LEG} rl:eye,ear "
        "l:big_toe,small_toe,heel r:big_toe,small_toe,heel"
    ),
    "kinect25": _skeleton(
        f"sacrum abdomen neck head l:{_ARM},hand r:{_ARM},hand l:{_LEG},foot r:{_LEG},foot chest "
        "l:hand_tip,thumb r:hand_tip,thumb"
    ),
    "mars19": _skeleton(f"sacrum abdomen neck head l:{_ARM} r:{_ARM} l:{_LEG},foot r:{_LEG},foot chest"),
    "powerskel17": _skeleton(f"head chest r:{_ARM} l:{_ARM} r:{_LEG} l:{_LEG} abdomen neck sacrum"),
    "h36m17": _skeleton(f"sacrum r:{_LEG} l:{_LEG} abdomen chest neck head l:{_ARM} r:{_ARM}"),
}
