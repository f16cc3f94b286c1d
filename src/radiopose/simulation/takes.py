"""Short takes of one activity each, cut from scenes, for training and testing."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from radiopose.core.files import StrPath, atomic_folder
from radiopose.core.recording import Recording
from radiopose.formats.sigmf import write_sigmf
from radiopose.simulation.radar import SAMPLE_RATE
from radiopose.simulation.room import Room
from radiopose.simulation.scene import Scene

SWEEPS_FILE = "walk.sigmf-meta"
# These happen anywhere in the area, so it takes twice the takes to cover them.
_ROAMING = ("walking", "falling", "lying")


def simulate_take(
    room: Room, activity: str, person: int = 0, seed: int = 0, seconds: float | None = None
) -> Recording:
    """So that a set holds every motion of a scene, some takes begin with the way into their activity,
    and of every four walks the third comes into the room and the fourth leaves it.
    """
    seconds = room.seconds if seconds is None else seconds
    rng = room.random("take", activity, person, seed)
    steps, lead = [(activity, seconds + 2)], rng.uniform(-2, 1)
    if activity == "falling":
        lead = rng.uniform(0.1, 0.45) * min(seconds, 8)
    elif activity in ("standing", "sitting", "lying") and rng.random() < 0.4:
        lead = min(3.5, seconds * 0.45)
        if activity == "standing":
            steps.insert(0, (str(rng.choice(["lying", "lying", "sitting"])), 1))
    elif activity == "walking" and "empty" in room.activities and seed % 4 == 3:
        steps, lead = [(activity, seconds), ("empty", seconds)], rng.uniform(0.3, 0.7) * seconds
    elif activity == "walking" and "empty" in room.activities and seed % 4 == 2:
        steps.insert(0, ("empty", 2))
        lead = rng.uniform(0, 0.25) * min(seconds, 8)
    scene = Scene(room, steps, person, seed)
    take = scene.recording(max(scene.spans[-1].start - lead, 0), seconds)
    return replace(
        take, activity=activity, name=f"{activity}-{take.subject or f'room{person + 1}'}-{seed + 1}"
    )


def simulate_set(room: Room, part: Literal["train", "test"]) -> Iterator[Recording]:
    """The test takes are new ones, by the first person and by one who is not in the training takes."""
    for person in range(room.people) if part == "train" else (0, room.people):
        for activity in room.activities:
            count = room.takes * (2 if activity in _ROAMING else 1)
            for seed in range(count) if part == "train" else [count]:
                yield simulate_take(room, activity, person, seed)


def write_set(room: Room, folder: StrPath) -> None:
    """Write the folders `train` and `test`, and for a radar the raw sweeps of a short walk."""
    with atomic_folder(folder) as draft:
        for part in ("train", "test"):
            for take in simulate_set(room, part):
                take.save(draft / part / f"{take.name}.npz")
        if room.radar:
            sweeps = Scene(room, [("walking", 4)]).sweeps()
            write_sigmf(draft / SWEEPS_FILE, sweeps, SAMPLE_RATE, room.radar.carrier, "simulated radar")
