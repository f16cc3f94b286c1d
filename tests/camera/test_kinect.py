"""The stand-in has the interface of PyKinect2 0.1.0, and that release's faults on a current Python."""

import sys
import threading
import types
from itertools import islice

import numpy as np
import pytest

from radiopose import RadioposeError
from radiopose.camera import kinect
from radiopose.formats.log import read_log_labels
from radiopose.sensors.collector import Collector
from radiopose.sensors.recorder import Recorder, open_camera

CONSTANTS = """
import ctypes
FrameSourceTypes_Body = 32
class Point(ctypes.Structure):
    _fields_ = [(axis, ctypes.c_float) for axis in "xyz"]
class Joint(ctypes.Structure):
    _fields_ = [("JointType", ctypes.c_int), ("Position", Point), ("TrackingState", ctypes.c_int)]
assert ctypes.sizeof(Joint) == 0, "a size that holds on 32 bits alone"
from comtypes import _check_version
_check_version("")
"""
RUNTIME = """
import ctypes, time, types, numpy
from pykinect2 import PyKinectV2
people = [0, 1, 2]  # in each frame; the last frame then stays the newest for ever

def body(tracked):
    if not tracked:
        return types.SimpleNamespace(is_tracked=False)
    joints = (PyKinectV2.Joint * 25)(*[(n, (n / 8, 1, 2), 2 - n % 3) for n in range(25)])
    pointer = ctypes.cast(joints, ctypes.POINTER(PyKinectV2.Joint))
    return types.SimpleNamespace(is_tracked=True, joints=pointer)

class PyKinectRuntime:
    def __init__(self, sources):
        assert sources == 32
        self.began, self.calls, self.bodies, self.closed = time.clock(), 0, None, False

    def get_last_body_frame(self):
        frame, phase = divmod(self.calls, 3)
        self.calls += 1
        if phase == 1 and frame < len(people):
            self.bodies = numpy.ndarray(6, dtype=numpy.object)
            self.bodies[:] = [body(5 - slot < people[frame]) for slot in range(6)]
        return None if self.bodies is None else types.SimpleNamespace(bodies=numpy.copy(self.bodies))

    def close(self):
        self.closed = True
"""


@pytest.fixture
def device(tmp_path, monkeypatch):
    def refuse(version):
        raise ImportError("Wrong version")

    (tmp_path / "pykinect2").mkdir()
    for name, source in {"__init__": "", "PyKinectV2": CONSTANTS, "PyKinectRuntime": RUNTIME}.items():
        (tmp_path / "pykinect2" / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "comtypes", types.SimpleNamespace(_check_version=refuse))
    monkeypatch.setattr(kinect, "SILENCE_SECONDS", 1.0)
    yield
    for name in [name for name in sys.modules if name.startswith("pykinect2")]:
        del sys.modules[name]


def test_each_frame_gives_one_sighting_of_one_person_at_most(device):
    with kinect.Kinect() as sensor:
        nobody, one, two = islice(sensor, 3)
    assert sensor._runtime.closed
    assert [nobody.cause, one.cause, two.cause] == ["nobody", None, "several people"]
    assert np.isnan(nobody.keypoints).all() and np.isnan(two.keypoints).all()
    head, elbow, hand = (kinect.JOINTS.index(name) for name in ("head", "left_elbow", "left_hand"))
    assert one.keypoints[head].tolist() == [3 / 8, 1, 2] and np.isnan(one.keypoints[elbow]).all()
    assert one.confidence[[head, hand, elbow]].tolist() == [1, 0.5, 0]


def test_a_kinect_that_falls_silent_stops_the_recorder_and_its_joints_are_kept(device, tmp_path):
    with (
        Collector(udp="127.0.0.1:0", log=tmp_path / "log.mcap", framing=False) as collector,
        open_camera("kinect", collector.now) as camera,
        pytest.raises(RadioposeError, match="sends nothing"),
    ):
        Recorder(collector, threading.Event(), camera).run(30)
    labels = read_log_labels(tmp_path / "log.mcap")
    assert (labels.keypoints.shape, labels.unit, labels.up) == ((3, 25, 3), "m", "+y")
    assert labels.time[0] == pytest.approx(collector.now(), abs=30)


def test_without_the_library_it_says_what_is_needed(monkeypatch):
    monkeypatch.setitem(sys.modules, "pykinect2", None)
    with pytest.raises(RadioposeError, match="needs Windows"):
        kinect.Kinect()
