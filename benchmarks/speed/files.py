"""`info`, `plot`, `convert`, `label` and `pair`, on small and large inputs."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import SHARED_DATA
from benchmarks.speed.captures import repeated
from benchmarks.speed.timing import Row, best_of, command
from radiopose.camera import environment
from radiopose.core.labels import Labels
from radiopose.formats.labels import read_labels
from radiopose.formats.labels.native import write_labels
from radiopose.formats.table import read_table
from radiopose.simulation import Room, Scene

CAPTURE = "esp32/tool_two_transmitters.csv"


def tables(folder: Path) -> Iterator[Row]:
    block = "".join(
        "{:.0f},{:.5f},{:.5f},{:.5f},{:.5f}\n".format(*row)
        for row in np.random.default_rng(0).normal(size=(1000, 5))
    )
    (path := folder / "table.csv").write_text("frame,x,y,z,doppler\n" + 1000 * block)
    bare = best_of(partial(np.loadtxt, path, delimiter=",", skiprows=1), 2)
    seconds = best_of(partial(read_table, path), 2)
    yield Row("read_table", "Python", "a million rows", seconds, "numpy.loadtxt, told the dialect", bare)


def pairing(folder: Path) -> Iterator[Row]:
    take = Scene(Room(seed=7)).recording().cut(0, 1800)
    assert take.keypoints is not None
    for minutes in (1, 30):
        keypoints = np.tile(take.keypoints, (minutes, 1, 1))
        radio = replace(
            take,
            csi=np.tile(take.radio, (minutes, 1, 1)),
            rssi=None,
            keypoints=None,
            confidence=None,
            present=None,
        )
        radio.save(folder / "radio.npz")
        write_labels(
            folder / "labels.json",
            Labels(keypoints, take.joints, "px", time=np.arange(len(radio)) / take.rate),
        )
        size = f"{minutes} min of 12 links"
        # The search by motion runs with a given offset too, as a check on it.
        pair = [
            "pair",
            folder / "radio.npz",
            "--labels",
            folder / "labels.json",
            "--offset",
            0,
            "-o",
            folder / "take.npz",
        ]
        yield Row("pair", "CLI", size, best_of(partial(command, *pair), 1))
        yield Row(
            "plot",
            "CLI",
            size,
            best_of(partial(command, "plot", folder / "take.npz", "-o", folder / "take.png"), 1),
        )
        yield Row(
            "read_labels",
            "Python",
            f"{minutes} min",
            best_of(partial(read_labels, folder / "labels.json"), 1),
        )


def public_files(folder: Path) -> Iterator[Row]:
    for name in ("captures/kinect/named_columns.csv", "room/day/p0_task1_t4.npz"):
        yield Row("info", "CLI", name, best_of(partial(command, "info", SHARED_DATA / name)))
    for megabytes in (100, 1000):
        seconds = best_of(
            partial(command, "convert", repeated(CAPTURE, megabytes, folder), "-o", folder / "out"), 1
        )
        yield Row("convert", "CLI", f"ESP32, {megabytes} MB", seconds, note=f"{megabytes / seconds:.0f} MB/s")
        shutil.rmtree(folder / "out")
    if environment.is_installed():
        video = SHARED_DATA / "video" / "walk-in-stand-leave.mp4"
        seconds = best_of(partial(command, "label", video, "-o", folder / "video.json"), 1)
        yield Row(
            "label", "CLI", "231 frames of 768 x 432", seconds, note=f"{231 / seconds:.0f} frames a second"
        )


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [*tables(folder), *pairing(folder), *(public_files(folder) if SHARED_DATA.is_dir() else ())]
