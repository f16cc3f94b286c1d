"""The default model's accuracy, with default settings: `python -m benchmarks.accuracy FOLDER [SET...]`.

Models are kept in FOLDER, and one that is there already is only scored.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import radiopose
from benchmarks import SHARED_DATA
from benchmarks.speed.timing import measured
from radiopose import Estimator, Recording
from radiopose.core.link import Link

ROOMS = "room", "room-corners"


def made(model: Path, *arguments: object) -> Path:
    """Run the command that makes `model`, and note its time and peak memory."""
    cost = model.with_suffix(".cost.txt")
    if not model.exists():
        cost.write_text("{:.0f} s, peak {} MB".format(*measured(*arguments, "-o", model)))
    print(f"{model.name}: {cost.read_text()}")
    return model


def show(label: str, model: Path, data: object) -> dict:
    scores = radiopose.evaluate(model, data)
    unit, factor = ("cm", 100) if scores["unit"] == "m" else ("px", 1)
    radius = scores["radius"]
    answers = [scores, *scores["baselines"].values()]  # the model, the mean pose, the activity's pose
    pck, mpjpe, mae = (
        " / ".join(f"{value:.{digits}f}" for value in values)
        for values, digits in (
            ([each["pck"]["20"] for each in answers], 1),
            ([each["mpjpe"] * factor for each in answers], 1),
            ([each["mae"] * factor for each in answers], 2),
        )
    )
    print(
        f"  {label}: PCK@20 {pck}; MPJPE {mpjpe} {unit}; MAE {mae} {unit}; "
        f"radius holds {radius['coverage']:.1f} % at {radius['mean'] * factor:.1f} {unit}; "
        f"activity {scores['activity']['accuracy']:.1f} %; unfamiliar {scores['status']['unfamiliar']:.1f} %",
        flush=True,
    )
    return scores


def show_empty(label: str, model: Path, data: Path) -> None:
    empty = radiopose.evaluate(model, data)["empty"]
    print(f"  {label}: {empty['frames_with_skeleton']} of {empty['frames']} empty frames have a skeleton")


def show_alarm(label: str, model: Path, takes: list[Recording]) -> None:
    estimator = Estimator.load(model)
    flags = np.array([estimator.predict(take).status == "unfamiliar" for take in takes])
    first = np.where(flags.any(axis=1), flags.argmax(axis=1) / takes[0].rate, np.inf)
    print(f"  {label}: {flags.mean():.1%} unfamiliar, in each take within {first.max():.1f} s")


def without(node: str, take: Recording) -> Recording:
    dead = np.array([node in Link.parse(link).nodes for link in take.links])
    return replace(take, csi=np.where(dead[:, None], np.nan, take.csi))


def swapped(take: Recording) -> Recording:
    names = {"node0": "node1", "node1": "node0"}
    ends = (Link.parse(link).nodes for link in take.links)
    return replace(take, links=tuple(">".join(names.get(node, node) for node in pair) for pair in ends))


def room(name: str, folder: Path) -> None:
    data = SHARED_DATA / name
    model = made(folder / name, "train", data / "train", data / "empty")
    for part in ("take", "person", "day"):
        show(part, model, data / part)
    show_empty("empty-day", model, data / "empty-day")
    takes = radiopose.load_data(data / "take")
    for node in sorted({Link.parse(link).sender for link in takes[0].links}):
        show(f"take, {node} dead", model, [without(node, take) for take in takes])
    other = next(each for each in ROOMS if each != name)
    show_alarm("another room", model, radiopose.load_data(SHARED_DATA / other / "take"))
    show_alarm("two nodes swapped", model, [swapped(take) for take in takes])

    unlabelled = folder / f"{name}-unlabelled-takes"
    for number, take in enumerate(radiopose.load_data(data / "calibrate")):
        replace(take, keypoints=None, activity=None).save(unlabelled / f"{number}.npz")
    lessons = {"labelled": data / "calibrate", "unlabelled": unlabelled, "empty": data / "empty-day"}
    for kind, lesson in lessons.items():
        adapted = made(folder / f"{name}-{kind}", "adapt", model, lesson)
        show("day", adapted, data / "day")
        if kind != "empty":
            show_empty("empty-day", adapted, data / "empty-day")


def mars(folder: Path) -> None:
    data = SHARED_DATA / "mars"
    show("official test set", made(folder / "mars", "train", data), data)


def mars_people(folder: Path) -> None:
    data, errors = SHARED_DATA / "mars", []
    for subject in "1234":
        model = made(folder / f"mars-{subject}", "train", data, "--hold-out", subject)
        errors.append(show(f"subject {subject}", model, data)["mpjpe"])
    print(f"Each person held out: mean MPJPE {100 * np.mean(errors):.2f} cm")


def main() -> None:
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or (*ROOMS, "mars", "mars-people"):
        if name in ROOMS:
            room(name, folder)
        else:
            {"mars": mars, "mars-people": mars_people}[name](folder)


if __name__ == "__main__":
    main()
