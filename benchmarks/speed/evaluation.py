"""Reading data sets, scoring, and writing predictions. The peers are the usual ways to do each."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.animation import PillowWriter
from matplotlib.figure import Figure
from scipy.spatial import procrustes

import radiopose
from benchmarks import SHARED_DATA
from benchmarks.speed.timing import Row, best_of, command
from radiopose.core.poses import Poses
from radiopose.core.recording import Recording
from radiopose.evaluation import metrics
from radiopose.evaluation.content import fingerprints
from radiopose.formats.predictions import SUFFIXES, write_poses
from radiopose.plots.animation import write_gif
from radiopose.plots.skeleton import draw_skeleton, frame_axes

ROOM, MARS = SHARED_DATA / "room", SHARED_DATA / "mars"
once = partial(best_of, repeats=1)


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = folder / "model"
        radiopose.train(ROOM / "calibrate", model, epochs=1)  # speed does not depend on accuracy
        estimator, takes = radiopose.Estimator.load(model), radiopose.load_data(ROOM / "take")
        return [
            _mars(),
            *_scoring(model, estimator, takes, folder),
            *_writing(estimator.predict(_repeated(takes[0], 3600)), folder),
            _animating(estimator.predict(takes[0]), takes[0], folder),
        ]


def _repeated(take: Recording, seconds: float) -> Recording:
    rows = np.arange(round(seconds * take.rate)) % len(take)
    return replace(take, csi=take.csi[rows], rssi=take.rssi[rows], keypoints=take.keypoints[rows])


def _mars() -> Row:
    def parse_alone() -> None:
        for path in MARS.glob("*/timesplit/*.csv.gz"):
            np.genfromtxt(path, delimiter=",", skip_header=1)

    ours = best_of(lambda: radiopose.load_data(MARS), 2)
    return Row("load MARS", "Python", "1.3 M points", ours, "numpy.genfromtxt", once(parse_alone))


def _scoring(model: Path, estimator: radiopose.Estimator, takes: list[Recording], folder: Path) -> list[Row]:
    hour, small = _repeated(takes[0], 3600), f"{len(takes)} takes of 8 s"
    whole = once(lambda: radiopose.evaluate(estimator, hour))
    truth = np.nan_to_num(np.concatenate([take.keypoints for take in takes]))
    moved = truth + np.random.default_rng(0).normal(size=truth.shape)
    return [
        Row("evaluate", "Python", small, best_of(lambda: radiopose.evaluate(estimator, takes))),
        Row("evaluate", "Python", "an hour", whole, note=f"{3600 / whole:,.0f} times real time"),
        Row(
            "evaluate --report",
            "CLI",
            small,
            best_of(lambda: command("evaluate", model, ROOM / "take", "--report", folder / "report.html"), 2),
        ),
        Row("fingerprints", "Python", "an hour", once(lambda: fingerprints(hour))),
        Row(
            "Procrustes alignment",
            "Python",
            f"{len(truth):,} frames",
            best_of(lambda: metrics.procrustes(moved, truth)),
            "scipy.spatial.procrustes",
            once(lambda: [procrustes(*pair) for pair in zip(truth, moved, strict=True)]),
        ),
    ]


def _writing(poses: Poses, folder: Path) -> list[Row]:
    rows = [
        Row(
            f"write {suffix}",
            "Python",
            "an hour",
            once(partial(write_poses, poses, folder / f"poses{suffix}")),
        )
        for suffix in SUFFIXES
    ]
    return [
        *rows,
        Row("write .gif", "Python", "an hour", once(lambda: write_gif(poses, folder / "hour.gif"))),
    ]


def _animating(poses: Poses, take: Recording, folder: Path) -> Row:
    def with_matplotlib() -> None:
        figure, writer = Figure((8.16, 4.28), dpi=100), PillowWriter(fps=15)
        panels = figure.subplots(1, 2)
        for axes in panels:
            frame_axes(axes, take.keypoints)
            axes.set_axis_off()
        with writer.saving(figure, folder / "peer.gif", 100):
            for frame in range(0, len(take), 2):
                for axes, keypoints in zip(panels, (poses.keypoints, take.keypoints), strict=True):
                    for line in list(axes.lines):
                        line.remove()
                    draw_skeleton(axes, keypoints[frame], take.joints)
                writer.grab_frame()

    ours = best_of(lambda: write_gif(poses, folder / "ours.gif", take))
    return Row("write .gif", "Python", "8 s, with truth", ours, "Matplotlib", once(with_matplotlib))
