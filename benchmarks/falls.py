"""Fall alerts: `python -m benchmarks.falls [--radio [MODEL]]`.

First on real keypoints, which tests the rules alone. With `--radio`, also through the simulated radio and a
model, which is trained here unless a folder is given.
"""

import argparse
import csv
import logging
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

import radiopose
from benchmarks import SHARED_DATA
from radiopose.core.poses import Pose
from radiopose.inference.card import Body
from radiopose.monitor.alerts import Store
from radiopose.monitor.models import Model
from radiopose.monitor.room import Room as MonitoredRoom
from radiopose.monitor.settings import Rules, WatchedRoom
from radiopose.monitor.watch import Watch
from radiopose.sensors.room import Frames
from radiopose.simulation import OPERATIONS, Room, Scene, simulate_set

HOLD_SECONDS = 10.0
WORK = (*OPERATIONS, "walking", "standing", "sitting")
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


def fall_scenes(room: Room, seed: int, count: int) -> Iterator[Scene]:
    """Some work and then a fall, by six people in turn."""
    for number in range(count):
        steps = [(WORK[number % len(WORK)], 3), ("falling", 15)]
        yield Scene(room, steps, person=number % (room.people + 1), seed=seed + number)


def work_scenes(room: Room, seed: int, minutes: int) -> Iterator[Scene]:
    """Shifts, each of which begins and ends with the room empty."""
    random, seconds, number = np.random.default_rng(seed), 0.0, 0
    while seconds < 60 * minutes:
        jobs = [(str(random.choice(WORK)), int(random.integers(5, 30))) for _ in range(12)]
        scene = Scene(room, [("empty", 3), *jobs, ("empty", 10)], number % (room.people + 1), seed + number)
        seconds, number = seconds + scene.seconds, number + 1
        yield scene


def empty_scenes(room: Room, seed: int, minutes: int) -> Iterator[Scene]:
    """Somebody leaves, and nobody comes back."""
    yield Scene(room, [("walking", 10), ("empty", 10)], seed=seed)
    yield from (Scene(room, [("empty", 300)], seed=seed + number) for number in range(minutes // 5))


def watched(
    model: Model, scenes: Iterable[Scene], shown: list[tuple[str, str]] | None = None
) -> list[tuple[float, str]]:
    """The alerts of a server's room that hears these scenes end to end.

    `shown` gets each frame's status from the model, and the state that the room shows.

    The poses come from `predict`, which gives the same as a live step and is many times faster.
    """
    store, time, raised = Store(), 0.0, []
    room = MonitoredRoom("room", store, time, replayed=True)
    room.configure(WatchedRoom(), model, time)
    for scene in scenes:
        take = scene.recording()
        poses = model.estimator.predict(take)
        frames = Frames(
            "room", take.csi, take.rssi, take.links, take.subcarriers, take.rate, time, True, None
        )
        room.prepare(frames)
        for index, status in enumerate(poses.status.tolist()):
            before = room.events
            reading = room.accept(frames, index, Pose(status, poses.keypoints[index], poses.radius[index]))
            raised += [(round(reading.time, 1), event.kind) for event in room.events if event not in before]
            if shown is not None:
                shown.append((status, reading.state))
        time += take.seconds
    return raised


def report_radio(folder: Path, seed: int, falls: int, minutes: int) -> None:
    model = Model.load(folder)
    room, delays, others = Room(unit=model.body.unit), [], 0
    for scene in fall_scenes(room, seed, falls):
        raised = watched(model, [scene])
        caught = [time - scene.falls[0] for time, kind in raised if kind == "fall" and time > scene.falls[0]]
        delays, others = delays + caught[:1], others + len(raised) - len(caught[:1])
    print(f"Simulated falls with an alert: {len(delays)} of {falls}; other alerts in those scenes: {others}")
    if delays:
        print(f"  after the impact: median {np.median(delays):.1f} s, longest {max(delays):.1f} s")
    for title, scenes in (("work", work_scenes), ("empty room", empty_scenes)):
        raised = watched(model, scenes(room, seed, minutes))
        print(f"Alerts in {minutes} simulated minutes of {title}: {len(raised)}", *raised)
    report_lying(model, room, seed)


def report_lying(model: Model, room: Room, seed: int, count: int = 12) -> None:
    """Five minutes on the floor, after a fall or after lying down slowly."""
    lost, empty_shares = 0, []
    for number in range(count):
        steps = [("walking", 5), ("falling" if number % 2 else "lying", 5), ("lying", 300)]
        watched(model, [Scene(room, steps, person=number % room.people, seed=seed + number)], shown := [])
        statuses, states = np.array(shown[-round(300 * room.rate) :]).T
        lost += bool((states == "empty").any())
        empty_shares.append(np.mean(statuses == "empty"))
    print(f"People who lay still for five minutes and were ever shown as an empty room: {lost} of {count}")
    print(f"  the model said so in {np.mean(empty_shares):.1%} of frames, at worst {max(empty_shares):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--radio", nargs="?", const="", metavar="MODEL")
    parser.add_argument("--seed", type=int, default=9000, help="of the scenes; use another to tune the rules")
    parser.add_argument("--falls", type=int, default=60)
    parser.add_argument("--minutes", type=int, default=60)
    options = parser.parse_args()
    logging.getLogger("radiopose.monitor").setLevel(logging.ERROR)
    report_real()
    if options.radio is not None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(options.radio or scratch)
            if not options.radio:
                radiopose.train(list(simulate_set(Room(), "train")), folder)
            report_radio(folder, options.seed, options.falls, options.minutes)


if __name__ == "__main__":
    main()
