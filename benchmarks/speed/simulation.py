"""How fast rooms are simulated. There is no peer that makes CSI from a moving body."""

import tempfile
from pathlib import Path

from benchmarks.speed.timing import Row, best_of, command
from radiopose.simulation import Room, Scene
from radiopose.simulation.scene import STORY


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        seconds = best_of(lambda: command("simulate", "-o", folder), repeats=1)
        simulated = Room().seconds * len(list(Path(folder).rglob("*.npz")))
    rows = [Row("simulate", "CLI", "the default room", seconds, note=f"{simulated / seconds:.0f}x real time")]
    eight = {f"node{n}": (0.5 + 0.7 * n, 1 + n % 2 * 3, 1.3) for n in range(8)}
    for name, room, repeats in [
        ("4 nodes", Room(), 1),
        ("4 nodes", Room(), 10),
        ("8 nodes", Room(nodes=eight), 1),
    ]:
        scene = Scene(room, STORY * repeats)
        seconds = best_of(lambda scene=scene: sum(map(len, scene.chunks())), repeats=2)
        about = f"a scene of {scene.seconds / 60:.0f} minutes, {name}"
        rows.append(
            Row("simulate", "Python", about, seconds, note=f"{scene.seconds / seconds:.0f}x real time")
        )
    return rows
