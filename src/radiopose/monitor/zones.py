"""Which joints are inside a zone."""

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.skeleton import Skeleton
from radiopose.inference.card import Body
from radiopose.monitor.settings import Zone


class Fence:
    """A zone, fitted to one model's skeleton and axes."""

    def __init__(self, zone: Zone, body: Body) -> None:
        self.zone = zone
        skeleton = Skeleton(body.joints)
        problem = ""
        if not body.joints:
            problem = "needs a model that gives a skeleton"
        elif unknown := [name for name in zone.joints if skeleton.find(name) is None]:
            problem = f"names {listed(unknown)}, but the model's joints are {listed(body.joints, 40)}"
        elif zone.unit not in (None, body.unit):
            problem = f"is in {zone.unit}, but the model answers in {body.unit}. Draw it again"
        elif zone.heights and body.axes == 2:
            problem = "has heights, but the model is 2D. Remove them"
        if problem:
            raise RadioposeError(f"The zone {zone.name!r} {problem}.")
        assert body.up is not None
        anywhere = skeleton.root if zone.kind == "rest" else list(range(len(body.joints)))
        self._joints = skeleton.find_all(*zone.joints) or anywhere
        self._names = np.array(body.joints)[self._joints]
        self._up, self._sign = "xyz".index(body.up[1]), 1 if body.up[0] == "+" else -1
        self._plane = [axis for axis in range(body.axes) if body.axes == 2 or axis != self._up]
        self._x, self._y = np.array(zone.corners).T
        self._next_y = np.roll(self._y, -1)
        rise = self._next_y - self._y
        self._slope = (np.roll(self._x, -1) - self._x) / np.where(rise == 0, 1, rise)

    def inside(self, keypoints: np.ndarray) -> list[str]:
        """Names of the zone's joints that lie in it: a ray from those crosses an odd number of edges."""
        joints = keypoints[self._joints]
        x, y = joints[:, self._plane].T[..., None]
        crossings = ((self._y > y) != (self._next_y > y)) & (x < self._x + (y - self._y) * self._slope)
        inside = crossings.sum(axis=1) % 2 == 1
        if self.zone.heights:
            height = self._sign * joints[:, self._up]
            inside &= (self.zone.heights[0] <= height) & (height <= self.zone.heights[1])
        return self._names[inside].tolist()
