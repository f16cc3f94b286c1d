"""PowerSkel: a table of amplitudes and a table of joints, paired row by row, for each part."""

import re
from functools import partial
from pathlib import Path

from radiopose.core.errors import RadioposeError
from radiopose.core.files import decode_text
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
_WIDTH = len(LINKS) * len(SUBCARRIERS)
# The name of a table of amplitudes, and of its joints: the authors' own, and a plainer pair.
_NAMES = {
    r"csi_(.+)_am_(?P<part>train|test)_(.+)\.csv(\.gz)?": r"kinect_xy_\g<part>_\1_\3",
    r"(?P<part>train|validate|test)_amplitudes\.csv(\.gz)?": r"\g<part>_labels",
}


def is_amplitudes(path: Path) -> bool:
    """Whether one of its first lines has a cell for every link and subcarrier."""
    with path.open("rb") as file:
        lines = decode_text(file.read(1 << 16)).splitlines()[:5]
    return any(line.rstrip(mark).count(mark) == _WIDTH - 1 for line in lines for mark in ",;\t")


def read_amplitudes(path: Path) -> Recording:
    """One table by itself, with its joints if they lie beside it."""
    stems = [stem for table, _, stem in _tables(path.parent) if table.name == path.name]
    return _load(path, _labels(path.parent, stems[0]) if stems else None)


def _tables(folder: Path) -> list[tuple[Path, re.Match[str], str]]:
    return [
        (path, match, match.expand(labels))
        for path in sorted(folder.glob("*_am*.csv*"))
        for pattern, labels in _NAMES.items()
        if (match := re.fullmatch(pattern, path.name))
    ]


def _labels(folder: Path, stem: str) -> Path | None:
    return next((path for end in (".csv", ".csv.gz") if (path := folder / f"{stem}{end}").exists()), None)


def _sources(folder: Path) -> list[Source]:
    sources: list[Source] = []
    for path, match, stem in _tables(folder):
        if (labels := _labels(folder, stem)) is None:
            raise RadioposeError(f"{path}: its joints should be beside it in {stem}.csv. Copy that file too.")
        name = path.name.partition(".csv")[0].removesuffix("_amplitudes")
        sources.append(DatasetSource(name, partial(_load, path, labels), split_named(match["part"])))
    return sources


def _load(path: Path, labels: Path | None) -> Recording:
    table = read_table(path)
    amplitudes = table.numbers(range(table.values.shape[1]))
    keypoints = powerskel_keypoints(read_table(labels)) if labels else None
    if amplitudes.shape != (rows := len(amplitudes if keypoints is None else keypoints), _WIDTH):
        raise RadioposeError(
            f"{path} has {len(amplitudes):,} rows of {amplitudes.shape[1]} numbers. It should have "
            f"{_WIDTH} for each of the {rows:,} rows of {(labels or path).name}: copy the data set again."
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
