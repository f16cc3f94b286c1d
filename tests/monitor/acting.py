"""A stick figure that acts out scenes, and a stand-in for a model that reads the script."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

from radiopose.core.poses import Pose
from radiopose.inference.card import Baselines, Body, Radio
from radiopose.monitor.models import Model

RATE, TONES = 30, np.arange(52)
JOINTS = (
    "head",
    *(
        f"{side}_{part}"
        for part in ("shoulder", "wrist", "hip", "knee", "ankle")
        for side in ("left", "right")
    ),
)
BODY = Body(joints=JOINTS, axes=3, unit="m", up="+z", knows_floor=True, knows_empty=True)
LINKS = tuple(f"{a}>{b}" for a in "abcd" for b in "abcd" if a != b)


def figure(head, *pairs):
    """From the (forward, height) of the head, then of shoulders, wrists, hips, knees and ankles."""
    return np.array(
        [(head[0], 0, head[1])] + [(x, y, z) for x, z in pairs for y in (0.17, -0.17)], np.float32
    )


STANDING = figure((0, 1.65), (0, 1.45), (0, 0.85), (0, 0.95), (0, 0.5), (0, 0.08))
SITTING = figure((-0.4, 1.2), (-0.4, 1.0), (-0.1, 0.6), (-0.4, 0.5), (0, 0.5), (0, 0.08))
BOWING = figure((0.6, 0.6), (0.45, 0.7), (0.45, 0.15), (0, 0.93), (0, 0.5), (0, 0.08))
SQUATTING = figure((0.2, 0.95), (0.1, 0.78), (0.4, 0.3), (-0.15, 0.33), (0.25, 0.42), (0, 0.08))
LYING = figure((1.6, 0.12), (1.37, 0.12), (0.8, 0.05), (0.87, 0.12), (0.42, 0.1), (0, 0.08))


def hold(pose, seconds, status="person"):
    return [(status, pose)] * round(seconds * RATE)


def move(start, end, seconds):
    return [("person", start + share * (end - start)) for share in np.linspace(0, 1, round(seconds * RATE))]


def nobody(seconds, status="empty"):
    return hold(None, seconds, status)


def ahead(pose, metres):
    return pose + np.float32([metres, 0, 0])


FALL = hold(STANDING, 2) + move(STANDING, LYING, 0.8)


def channel(seconds, moving=False, noise=0.03, links=2, seed=0):
    """Two static paths and, if `moving`, a weak one whose length changes; each packet has a random gain."""
    random, time = np.random.default_rng(seed), np.arange(seconds * RATE)[:, None, None] / RATE
    csi = 1 + 0.4 * np.exp(0.05j * TONES) + moving * 0.1 * np.exp(0.12j * TONES + 2j * np.pi * 1.3 * time)
    csi = csi + noise * random.normal(size=(len(time), links, len(TONES), 2)) @ [1, 1j]
    return (
        csi
        * random.uniform(10, 40, (len(time), links, 1))
        * np.exp(6j * random.random((len(time), links, 1)))
    )


class Prompter:
    """Answers each frame with the next line of `script`."""

    def __init__(self, body):
        radio = Radio(kind="csi", rate=RATE, links=LINKS)
        baselines = Baselines(mean_pose=STANDING.tolist())
        self.card = SimpleNamespace(radio=radio, body=body, baselines=baselines, synthetic=False)
        self.script, self.radius = iter(()), 0.1

    def fork(self, *_):
        return self

    def step(self, *_):
        status, keypoints = next(self.script)
        return Pose(
            status, STANDING * np.nan if keypoints is None else keypoints, np.full(len(JOINTS), self.radius)
        )


def prompted_model(body=BODY):
    return Model(Path("prompter"), (), Prompter(body), body)
