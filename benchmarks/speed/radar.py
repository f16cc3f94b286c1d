"""`radiopose radar` on files of 1 MS/s. It should run at five times real time, in flat memory."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

from benchmarks.radar import CARRIER, SWEEP, Echo, dechirped
from benchmarks.speed.timing import Row, best_of, command
from radiopose.formats.sigmf import write_sigmf
from radiopose.formats.sweeps import Sweeps

BANDWIDTH, RATE = 150e6, 1e6


def survey(path: Path) -> None:
    Sweeps(path, BANDWIDTH, SWEEP).survey()


def peak_megabytes(path: Path) -> float:
    tracemalloc.start()
    survey(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def run() -> list[Row]:
    echoes = [Echo(0.3, 0), Echo(6, -20), Echo(4, -40, 0.8)]
    second = dechirped(echoes, BANDWIDTH, seconds=1, jitter=0.01, rate=RATE)[None]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sweeps.sigmf-meta"
        radar = partial(command, "radar", path, "--bandwidth", BANDWIDTH, "--sweep", SWEEP, "--json")
        for length in (6, 60):
            write_sigmf(path, [second] * length, RATE, CARRIER, "simulated echoes")
            for feature, interface, work in [
                ("radar", "Python", partial(survey, path)),
                ("radar", "CLI", radar),
                ("radar -o", "CLI", partial(radar, "-o", path.with_suffix(".npz"))),
            ]:
                seconds = best_of(work, repeats=1 if length > 10 else 3)
                note = f"{length / seconds:.1f}x real time"
                if interface == "Python":
                    note += f", {peak_megabytes(path):.0f} MB of arrays at most"
                rows.append(Row(feature, interface, f"{length} s at 1 MS/s", seconds, note=note))
    return rows
