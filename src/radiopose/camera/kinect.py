"""A Kinect v2 as the teacher, through PyKinect2 on Windows. It sees in the dark, and in 3D."""

import importlib
import importlib.util
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Self
from unittest import mock

import numpy as np

from radiopose.camera.teacher import Sighting
from radiopose.core.errors import RadioposeError
from radiopose.core.skeleton import SKELETONS

JOINTS = SKELETONS["kinect25"].joints  # in the order of the SDK's JointType
CONFIDENCE = np.array([0, 0.5, 1], np.float32)  # by TrackingState: not tracked, inferred, tracked
SILENCE_SECONDS = 10.0  # the sensor takes a few seconds to start


class Kinect:
    """Yields joints in metres, in the sensor's own space: x to its left, y up, z away from it."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._stopped = clock, threading.Event()
        try:
            constants, runtime = _import_pykinect2()
            self._runtime = runtime.PyKinectRuntime(constants.FrameSourceTypes_Body)
        except (ImportError, OSError, SyntaxError) as error:  # SyntaxError: its source's encoding is Windows'
            raise RadioposeError(
                f"Cannot open the Kinect ({error}). It needs Windows, the Kinect for Windows Runtime 2.0, "
                'and, in the checkout, pip install ".[kinect]"'
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runtime.close()

    def stop(self) -> None:
        self._stopped.set()

    def __iter__(self) -> Iterator[Sighting]:
        seen, last = None, self._clock()
        while not self._stopped.wait(0.002):
            # `has_new_body_frame` stays true in the released version, but each frame has bodies of its own.
            frame, now = self._runtime.get_last_body_frame(), self._clock()
            if frame is not None and frame.bodies[0] is not seen:
                seen, last = frame.bodies[0], now
                yield _sighting([body for body in frame.bodies if body.is_tracked], now)
            elif now - last > SILENCE_SECONDS:
                raise RadioposeError("The Kinect sends nothing. Check its power supply and its USB 3 port.")


def _sighting(bodies: list[Any], now: float) -> Sighting:
    keypoints, confidence = np.full((len(JOINTS), 3), np.nan, np.float32), np.zeros(len(JOINTS), np.float32)
    if len(bodies) != 1:
        return Sighting(now, keypoints, confidence, "several people" if bodies else "nobody")
    for index in range(len(JOINTS)):
        joint = bodies[0].joints[index]  # a C pointer, which has no end to iterate to
        if joint.TrackingState:
            keypoints[index] = joint.Position.x, joint.Position.y, joint.Position.z
            confidence[index] = CONFIDENCE[joint.TrackingState]
    return Sighting(now, keypoints, confidence, None)


def _import_pykinect2() -> tuple[Any, Any]:
    """Its one release predates today's Python, NumPy and comtypes, and asserts a 32-bit structure's size."""
    name = "pykinect2.PyKinectV2"
    if name not in sys.modules:
        spec: Any = importlib.util.find_spec(name)
        constants = importlib.util.module_from_spec(spec)
        code = compile(spec.loader.get_source(name), spec.origin, "exec", optimize=1)  # without its asserts
        with mock.patch("comtypes._check_version"):
            exec(code, vars(constants))
        sys.modules[name] = constants
    runtime: Any = importlib.import_module("pykinect2.PyKinectRuntime")
    runtime.time = _Amended(time, clock=time.perf_counter)
    runtime.numpy = _Amended(np, object=object)
    return sys.modules[name], runtime


class _Amended:
    """A module with names added, for one library's eyes only."""

    def __init__(self, module: object, **names: object) -> None:
        vars(self).update(names, _module=module)

    def __getattr__(self, name: str) -> object:
        return getattr(self._module, name)
