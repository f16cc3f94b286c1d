"""PowerSkel: a table of amplitudes and a table of joints, paired row by row, for each part."""

import re
from functools import partial
from pathlib import Path

from radiopose.core.errors import RadioposeError
from radiopose.core.link import Link
from radiopose.core.recording import Recording
from radiopose.core.skeleton import SKELETONS
from radiopose.core.source import Source
from radiopose.formats.datasets import Dataset, DatasetSource, split_named
from radiopose.formats.labels.tables import powerskel_keypoints
from radiopose.formats.table import read_table

RATE = 30.0
# The files do not name their links. We take them as each receiver's three senders in turn.
LINKS = tuple(str(Link(f"node{s}", f"node{r}")) for r in range(4) for s in range(4) if s != r)
SUBCARRIERS = (*range(2, 27), *range(-26, 0))
# The name of a table of amplitudes, and of its joints: the authors' own, and a plainer pair.
_NAMES = {
    r"csi_(.+)_am_(?P<part>train|test)_(.+)\.csv(\.gz)?": r"kinect_xy_\g<part>_\1_\3",
    r"(?P<part>train|validate|test)_amplitudes\.csv(\.gz)?": r"\g<part>_labels",
}


def _tables(folder: Path) -> list[tuple[Path, re.Match[str], str]]:
    return [
        (path, match, match.expand(labels))
        for path in sorted(folder.glob("*_am*.csv*"))
        for pattern, labels in _NAMES.items()
        if (match := re.fullmatch(pattern, path.name))
    ]


def _sources(folder: Path) -> list[Source]:
    sources: list[Source] = []
    for path, match, stem in _tables(folder):
        labels = next((p for end in (".csv", ".csv.gz") if (p := folder / f"{stem}{end}").exists()), None)
        if labels is None:
            raise RadioposeError(f"{path}: its joints should be beside it in {stem}.csv. Copy that file too.")
        name = path.name.partition(".csv")[0].removesuffix("_amplitudes")
        sources.append(DatasetSource(name, partial(_load, path, labels), split_named(match["part"])))
    return sources


def _load(path: Path, labels: Path) -> Recording:
    table, keypoints = read_table(path), powerskel_keypoints(read_table(labels))
    amplitudes = table.numbers(range(table.values.shape[1]))
    if amplitudes.shape != (len(keypoints), len(LINKS) * len(SUBCARRIERS)):
        raise RadioposeError(
            f"{path} has {len(amplitudes):,} rows of {amplitudes.shape[1]} numbers. It should have "
            f"{len(LINKS) * len(SUBCARRIERS)} for each of the {len(keypoints):,} rows of {labels.name}: "
            "copy both again."
        )
    return Recording(
        RATE,
        amplitudes.reshape(-1, len(LINKS), len(SUBCARRIERS)),
        LINKS,
        SUBCARRIERS,
        keypoints=keypoints,
        joints=SKELETONS["powerskel17"].joints,
        unit="px",
        image_size=(512, 424),
        name=str(path),
    )


POWERSKEL = Dataset("PowerSkel", lambda folder: bool(_tables(folder)), _sources)
