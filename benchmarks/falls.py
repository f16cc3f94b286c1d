"""Fall alerts: `python -m benchmarks.falls [--radio [MODEL]]`.

First on real keypoints, which tests the rules alone. With `--radio`, also through the simulated radio and a
model, which is trained here unless a folder is given.
"""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmarks import SHARED_DATA
from radiopose.inference.card import Body
from radiopose.monitor.settings import Rules
from radiopose.monitor.watch import Watch

HOLD_SECONDS = 10.0
SIDES = ("left", "right")
PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
JOINTS = tuple(f"{side}_{part}" for part in PARTS for side in SIDES)
BLAZEPOSE = [11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
CMU_BONES = ("clavicle", "humerus", "radius", "hipjoint", "femur", "tibia")  # each ends at one of PARTS


def alerts(body: Body, frames: Iterable[tuple[float, str, np.ndarray]]) -> list[tuple[float, str]]:
    """The time and kind of each alert that the server would raise on these poses."""
    watch, raised = Watch(body, Rules()), []
    for time, status, keypoints in frames:
        if watch.is_due(time):
            before = watch.events
            watch.look(time, status, keypoints)
            raised += [(time, event.kind) for event in watch.events if event not in before]
    return raised


def held(time: np.ndarray, keypoints: np.ndarray) -> Iterator[tuple[float, str, np.ndarray]]:
    """A clip, and then its last frame for a while. Where the camera found nobody, the room is empty."""
    extra = time[-1] + np.arange(1, HOLD_SECONDS * 15 + 1) / 15
    for index, moment in enumerate([*time, *extra]):
        pose = keypoints[min(index, len(keypoints) - 1)]
        yield moment, "person" if np.isfinite(pose).any() else "empty", pose


def video_alerts(data: Path) -> dict[str, dict[str, list[tuple[float, str]]]]:
    """The alerts of each clip, under `fall` and `adl` (activities of daily life)."""
    body = Body(joints=JOINTS, axes=2, unit="px", up="-y", knows_floor=True)
    found: dict[str, dict[str, list[tuple[float, str]]]] = {"fall": {}, "adl": {}}
    with (data / "falls" / "index.csv").open() as file:
        for row in csv.DictReader(file):
            clip = np.load(data / "falls" / row["file"])
            frames = held(clip["time"], clip["keypoints"][:, BLAZEPOSE, :2])
            found[row["label"]][Path(row["file"]).stem] = alerts(body, frames)
    return found


def mocap_alerts(data: Path) -> dict[str, list[tuple[float, str]]]:
    body = Body(joints=JOINTS, axes=3, unit="m", up="+y", knows_floor=True)
    clips = dict(np.load(data / "mocap" / "cmu_joints_30hz.npz"))
    names, _ = clips.pop("joint_names").tolist(), clips.pop("parents")
    order = [names.index(side[0] + bone) for bone in CMU_BONES for side in SIDES]
    return {
        name: alerts(body, held(np.arange(len(clip)) / 30, clip[:, order])) for name, clip in clips.items()
    }


def report_real() -> None:
    video = video_alerts(SHARED_DATA)
    missed = [name for name, raised in video["fall"].items() if [kind for _, kind in raised] != ["fall"]]
    print(f"Real falls with one alert: {len(video['fall']) - len(missed)} of {len(video['fall'])}", *missed)
    for title, clips in (("daily activities", video["adl"]), ("motion capture", mocap_alerts(SHARED_DATA))):
        alarmed = [name for name, raised in clips.items() if raised]
        print(f"Clips of {title} with an alert: {len(alarmed)} of {len(clips)}", *alarmed)


if __name__ == "__main__":
    report_real()
