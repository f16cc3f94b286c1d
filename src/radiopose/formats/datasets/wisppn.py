"""WiSPPN (Wang et al., 2019) and Wi-Pose, which copies it: a file for each video frame, with five packets."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.link import Link
from radiopose.core.recording import Recording
from radiopose.core.skeleton import SKELETONS
from radiopose.core.source import Source
from radiopose.formats.datasets import Dataset, DatasetSource, split_named
from radiopose.formats.datasets.matlab import pick, read_variables

log = logging.getLogger(__name__)

RATE, PACKETS = 100.0, 5
BREAK_FRAMES = 40  # two seconds without a file end a recording
LINKS = tuple(str(Link("sender", "receiver", str(t), str(r))) for t in range(3) for r in range(3))
SUBCARRIERS = (*range(-28, 0, 2), -1, *range(1, 28, 2), 28)  # of an Intel 5300 at 20 MHz
_CSI, _JOINTS = ("csi_serial", "CSI"), ("jointsVector", "SkeletonPoints")
_WISPPN = re.compile(r"(?P<clip>[^.].*)_(?P<frame>\d+)\.mat")
_WIPOSE = re.compile(r"(?P<clip>(?P<activity>[A-Za-z_-]+)_\d+)-frame(?P<frame>\d+)\.mat")


def _matches(pattern: re.Pattern[str], folder: Path) -> Iterator[re.Match[str]]:
    with os.scandir(folder) as entries:
        yield from filter(None, (pattern.fullmatch(entry.name) for entry in entries))


def _recognises(pattern: re.Pattern[str], folder: Path) -> bool:
    for match in islice(_matches(pattern, folder), 10):
        with suppress(RadioposeError):  # it may be any other MATLAB file, or a damaged one among many
            if read_variables(folder / match[0], *_CSI):
                return True
    return False


def _sources(pattern: re.Pattern[str], image_size: tuple[int, int] | None, folder: Path) -> list[Source]:
    clips: dict[tuple[str, str | None], dict[int, str]] = {}
    for match in _matches(pattern, folder):
        files = clips.setdefault((match["clip"], match.groupdict().get("activity")), {})
        files[int(match["frame"])] = match[0]
    if odd := sorted(path.name for path in folder.glob("[!.]*.mat") if not pattern.fullmatch(path.name)):
        log.warning(f"{folder}: left out {listed(odd, 4)}, which are not named like the other frames.")
    sources: list[Source] = []
    split = split_named(folder.resolve().name)
    for (clip, activity), files in sorted(clips.items()):
        numbers = np.array(sorted(files))
        runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > BREAK_FRAMES) + 1)
        for run in runs:
            name = clip if len(runs) == 1 else f"{clip}_{run[0]}"
            frames = {number - int(run[0]): files[number] for number in run.tolist()}
            sources.append(
                DatasetSource(name, partial(_load, folder, frames, name, activity, image_size), split)
            )
    return sources


def _load(
    folder: Path, files: dict[int, str], name: str, activity: str | None, image_size: tuple[int, int] | None
) -> Recording:
    """A frame's joints go with the last of its packets, so that a causal model has heard all five."""
    frames, joints = max(files) + 1, SKELETONS["openpose18"].joints
    csi = np.full((frames, PACKETS, len(LINKS), len(SUBCARRIERS)), np.nan, np.float32)
    labels = np.full((frames * PACKETS, len(joints), 3), np.nan, np.float32)
    for frame, file in files.items():
        path = folder / file
        variables = read_variables(path, *_CSI, *_JOINTS)
        csi[frame] = pick(path, variables, _CSI, (PACKETS, 30, 3, 3)).reshape(PACKETS, 30, 9).swapaxes(1, 2)
        values = pick(path, variables, _JOINTS, (54,), (72,), (3, 18), (18, 3))
        values = values.T if values.shape == (18, 3) else values
        labels[(frame + 1) * PACKETS - 1] = values.reshape(-1, len(joints))[:3].T
    found = (labels[..., 2] > 0) & labels[..., :2].any(axis=-1)
    return Recording(
        RATE,
        csi.reshape(-1, *csi.shape[2:]),
        LINKS,
        SUBCARRIERS,
        keypoints=np.where(found[..., None], labels[..., :2], np.nan),
        confidence=labels[..., 2],
        joints=joints,
        unit="px",
        image_size=image_size,
        activity=activity,
        name=str(folder / name),
    )


WISPPN = Dataset("WiSPPN", partial(_recognises, _WISPPN), partial(_sources, _WISPPN, (1280, 720)))
WIPOSE = Dataset("Wi-Pose", partial(_recognises, _WIPOSE), partial(_sources, _WIPOSE, None))
