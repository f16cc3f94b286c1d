"""Motion detection on real ESP32 clips: `python -m benchmarks.motion`.

A new detector hears a pair's quiet clip and then its movement clip. The first 3 s calibrate it, and every
later frame is scored, so the time that it takes to notice the movement counts against it.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import SHARED_DATA
from radiopose.dsp.framer import Framer
from radiopose.dsp.motion import CALIBRATION_SECONDS, MotionDetector

RATE = 30.0
BLOCK = 3  # frames to a verdict, as in the server
MOVEMENT_STARTS = {"test_c3_64sc_20260317_180816.npz": 3455, "test_c3_64sc_20260329_130804.npz": 3040}
FFT_ORDER, CENTRED = np.r_[38:64, 2:27], np.r_[6:32, 33:59]


def read_frames(folder: Path, row: dict[str, str]) -> np.ndarray:
    pairs = np.load(folder / row["file"])["csi_data"].astype(np.float32)
    csi = (pairs[:, 1::2] + 1j * pairs[:, ::2])[:, CENTRED if row["chip"] in ("c5", "c6") else FFT_ORDER]
    framer = Framer(1, csi.shape[1], RATE, start=0.0)
    time = np.linspace(0, float(row["seconds"]), len(csi), endpoint=False)
    framer.push(time, np.zeros(len(csi), int), csi, np.zeros(len(csi)))
    return framer.pull()[0]


def read_pairs(folder: Path, current: bool) -> Iterator[tuple[str, np.ndarray, int]]:
    """A name, frames, and the first frame with movement."""
    with (folder / "index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["current"] == str(current)]
    movements = iter(row for row in rows if row["label"] == "movement")
    for row in (row for row in rows if row["label"] != "movement"):
        frames = read_frames(folder, row)
        if row["label"] == "test":
            yield row["file"], frames, round(len(frames) * MOVEMENT_STARTS[row["file"]] / int(row["packets"]))
        elif "noisy" in row["file"]:
            yield row["file"], frames, len(frames)
        else:
            yield row["file"], np.concatenate([frames, read_frames(folder, next(movements))]), len(frames)


def count(frames: np.ndarray, movement_starts: int) -> np.ndarray:
    """Frames of hits, misses, false alarms and rightly quiet."""
    detector = MotionDetector(1, frames.shape[2], RATE)
    ends = np.arange(BLOCK, len(frames) + 1, BLOCK)
    said = np.array([detector.update(frames[end - BLOCK : end]) == "motion" for end in ends])
    scored = ends > CALIBRATION_SECONDS * RATE
    said, moving = said[scored], ends[scored] > movement_starts
    return BLOCK * np.array([said & moving, ~said & moving, said & ~moving, ~said & ~moving]).sum(axis=1)


def f1(counts: np.ndarray) -> float:
    hits, misses, false_alarms, _ = counts
    return float(2 * hits / (2 * hits + misses + false_alarms))


def main() -> None:
    for current, title in ((False, "Removed clips (settings were chosen on these)"), (True, "Current clips")):
        print(title)
        counts = {name: count(*pair) for name, *pair in read_pairs(SHARED_DATA / "esp32-presence", current)}
        for name, (hits, misses, false_alarms, quiet) in counts.items():
            print(f"  {name:45} missed {misses:3} of {hits + misses:4}", end=", ")
            print(f"false {false_alarms:3} of {false_alarms + quiet:4}")
        hits, misses, false_alarms, quiet = total = sum(counts.values())
        print(f"  F1 {f1(total):.3f}, recall {hits / (hits + misses):.1%}", end=", ")
        print(f"false alarms in {false_alarms / (false_alarms + quiet):.1%} of quiet frames")


if __name__ == "__main__":
    main()
