"""Small recordings with noise for radio, and a model whose errors are known beforehand."""

import numpy as np

from radiopose.core.poses import Poses
from radiopose.core.recording import Recording
from radiopose.inference.card import Baselines, Body, Card, Radio

JOINTS = ("right_shoulder", "left_hip", "right_hip", "right_elbow")
POSE = np.float32([[100, 100], [160, 180], [120, 180], [80, 140]])  # the torso is 100 long


def take(seed, frames=60, **values):
    rng = np.random.default_rng(seed)
    csi = rng.integers(-30, 30, (frames, 3, 40)) + 1j * rng.integers(-30, 30, (frames, 3, 40))
    labels = {"keypoints": np.tile(POSE, (frames, 1, 1)), "joints": JOINTS}
    return Recording(**{"rate": 30.0, "csi": csi, "name": f"take{seed}"} | labels | values)


def empty_take(seed, frames=60):
    return take(seed, frames, keypoints=None, joints=(), present=np.zeros(frames, bool))


class Scripted:
    """Stands where an Estimator would, and always answers POSE moved by `offset`."""

    def __init__(self, offset=(0, 0), status=("person",), told="walk", joints=JOINTS, **card):
        self.offset, self.status, self.told = np.float32(offset), status, told
        baselines = Baselines(
            mean_pose=np.add(POSE, [0, 45]).tolist(), activity_poses={"walk": np.add(POSE, [25, 0]).tolist()}
        )
        self.card = Card(
            method="scripted",
            radio=Radio(kind="csi", rate=30),
            body=Body(joints=joints, activities=("walk", "sit"), knows_empty=True),
            synthetic=False,
            **{"trained_on": [], "settings": {}, "baselines": baselines if joints else Baselines()} | card,
        )

    def predict(self, recording):
        status, joints = np.resize(self.status, len(recording)), self.card.body.joints
        there = np.isin(status, ["person", "unfamiliar"])
        keypoints = np.where(there[:, None, None], POSE + self.offset, np.nan)[:, : len(joints)]
        radius = np.where(there[:, None], np.float32([20, 20, 20, 5]), np.nan)[:, : len(joints)]
        return Poses(status, keypoints, joints, "px", recording.rate, radius, np.where(there, self.told, ""))
