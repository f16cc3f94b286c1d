"""Activities from real ESP32 CSI, takes and days held out: `python -m benchmarks.activities OUTPUT`.

It trains the default model once for each fold, and resumes.
"""

import csv
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from radiopose.core.recording import Recording
from radiopose.evaluation.evaluate import evaluate
from radiopose.formats.captures import read_capture
from radiopose.formats.pairing import to_recording
from radiopose.learning.training import train

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "esp32-har"
RATE = 30
BUDGET = 12  # seconds of training for each fold


def recordings() -> list[tuple[dict[str, str], Recording]]:
    """Each row of the index, with its capture as a recording that has an activity and no joints."""
    with (DATA / "index.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    framed = (to_recording(read_capture(DATA / row["file"]), RATE, name=row["file"]) for row in rows)
    return [
        (row, replace(recording, links=("sender>receiver",), activity=row["class"], group=row["day"]))
        for row, recording in zip(rows, framed, strict=True)
    ]


def hold_out_each(key: str, takes: list[tuple[dict[str, str], Recording]], output: Path) -> None:
    print("\n| Held out | Frames told right (%) | Recordings told right (%) |\n|---|---:|---:|")
    scores = []
    for value in sorted({row[key] for row, _ in takes}):
        if not (model := output / f"{key}-{value}").exists():
            train([recording for row, recording in takes if row[key] != value], model, budget=BUDGET)
        told = evaluate(model, [recording for row, recording in takes if row[key] == value])["activity"]
        scores.append((told["accuracy"], told["recording_accuracy"]))
        print("| {} {} | {:.1f} | {:.0f} |".format(key, value, *scores[-1]), flush=True)
    print("| mean | {:.1f} | {:.0f} |".format(*map(fmean, zip(*scores, strict=True))))


if __name__ == "__main__":
    everything, folder = recordings(), Path(sys.argv[1])
    hold_out_each(
        "take", [(row, recording) for row, recording in everything if row["day"] in ("1", "2")], folder
    )
    hold_out_each("day", everything, folder)
