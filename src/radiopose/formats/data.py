"""DATA: a recording, a folder of them, a public data set, a capture or a log."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath
from radiopose.core.recording import Recording
from radiopose.core.source import Source, Split
from radiopose.formats.captures import is_capture, read_capture
from radiopose.formats.datasets import Dataset
from radiopose.formats.datasets.mars import MARS
from radiopose.formats.datasets.mmfi import MMFI
from radiopose.formats.datasets.powerskel import POWERSKEL, is_amplitudes, read_amplitudes
from radiopose.formats.datasets.wisppn import WIPOSE, WISPPN
from radiopose.formats.kinds import kind_of

DATASETS = (MARS, MMFI, POWERSKEL, WIPOSE, WISPPN)
NO_SPLIT = "none"
# Folders that stand for a split, as `convert` and `simulate` write them, where `train` is among them.
_PARTS: dict[str, Split] = {
    "train": "train",
    "val": "validate",
    "validate": "validate",
    "validation": "validate",
    "test": "test",
}
_NAMES = listed(dataset.name for dataset in DATASETS)

Item = StrPath | Recording | Source
Data = Item | Iterable[Item]


def find_sources(
    paths: Data, split: str | None = None, protocol: str | None = None, *, rate: float | None = None
) -> list[Source]:
    """Every recording in `paths`, in a fixed order and under a name of its own, to be loaded on demand.

    `split` and `protocol` choose among a public data set's own; the split "none" ignores the official one.
    Captures and logs are framed at `rate`, or else at their own.
    """
    if not (items := as_items(paths)):
        raise RadioposeError("No data was given. Name a recording, a folder of them or a public data set.")
    search = _Search(None if split == NO_SPLIT else split, None if protocol is None else str(protocol), rate)
    sources = _named_apart(items, [search.item(item) for item in items])
    if (search.split or search.protocol) and not search.met_dataset:
        raise RadioposeError(
            f"--split and --protocol choose within a public data set ({_NAMES}), and none was given. "
            "Leave them out; --hold-out keeps subjects or groups from training."
        )
    return [replace(source, split=None) for source in sources] if split == NO_SPLIT else sources


def load_data(paths: Data, split: str | None = None, protocol: str | None = None) -> list[Recording]:
    """Every recording in `paths`, in memory."""
    return [source.load() for source in find_sources(paths, split, protocol)]


def as_items(data: Data) -> list[Item]:
    return [data] if isinstance(data, str | os.PathLike | Recording | Source) else list(data)


class _Search:
    def __init__(self, split: str | None, protocol: str | None, rate: float | None) -> None:
        self.split, self.protocol, self.rate = split, protocol, rate
        self.met_dataset = False
        self._met: set[Path] = set()
        self._repeats = 0
        self._read_log = lru_cache(maxsize=1)(partial(_read_log, rate=rate))  # one log in memory at a time

    def item(self, item: Item) -> list[Source]:
        if isinstance(item, Source):
            self.met_dataset |= item.split is not None
            return [item]
        if isinstance(item, Recording):
            return [Source(Path(item.name).name.removesuffix(".npz") or "recording", lambda: item)]
        path, repeats = Path(item), self._repeats
        if not path.exists():
            raise RadioposeError(f"{path} does not exist. Check the path.")
        if not path.is_dir():
            return self._file(path)
        sources = list(self._folder(path))
        if sources or self._repeats > repeats:
            return sources
        # Captures count only where nothing else does, as they often lie beside the recordings made of them.
        if sources := [source for file in _entries(path) if is_capture(file) for source in self._file(file)]:
            return sources
        raise RadioposeError(
            f"{path} holds no recordings (.npz), logs or captures, and is no public data set that radiopose "
            f"knows ({_NAMES}). Make recordings with `radiopose pair`."
        )

    def _is_new(self, path: Path) -> bool:
        """What is named twice, or linked to from within itself, is read once."""
        new = (place := path.resolve()) not in self._met
        self._met.add(place)
        self._repeats += not new
        return new

    def _file(self, path: Path) -> list[Source]:
        if not self._is_new(path):
            return []
        if (kind := kind_of(path)) not in (None, "log"):
            return [Source(path.stem, partial(Recording.load, path))]
        if kind == "log":
            takes = self._read_log(path)
            return [Source(take.name, partial(self._log_take, path, n)) for n, take in enumerate(takes)]
        if is_amplitudes(path) and not is_capture(path):
            return [Source(path.stem, partial(read_amplitudes, path))]
        return [Source(Path(path.name.removesuffix(".gz")).stem, partial(_read_capture, path, self.rate))]

    def _log_take(self, path: Path, number: int) -> Recording:
        return self._read_log(path)[number]

    def _folder(self, folder: Path) -> Iterator[Source]:
        if not self._is_new(folder):
            return
        if dataset := next((dataset for dataset in DATASETS if dataset.recognises(folder)), None):
            yield from self._dataset(dataset, folder)
            return
        entries = _entries(folder)
        parts = _PARTS if any(path.name.lower() == "train" and path.is_dir() for path in entries) else {}
        for path in entries:
            if path.is_dir():
                for source in self._folder(path):
                    part = source.split or parts.get(path.name.lower())
                    yield replace(source, name=f"{path.name}/{source.name}", split=part)
            elif path.suffix.lower() in (".mcap", ".npz") and kind_of(path) not in ("labels", "poses"):
                yield from self._file(path)

    def _dataset(self, dataset: Dataset, folder: Path) -> list[Source]:
        self.met_dataset = True
        options = {}
        for key, chosen, known in (
            ("split", self.split, dataset.splits),
            ("protocol", self.protocol, dataset.protocols),
        ):
            if chosen is not None and chosen not in known:
                remedy = f"Choose from {listed(sorted(known))}." if known else f"Leave --{key} out."
                raise RadioposeError(f"{folder}: {dataset.name} has no {key} {chosen!r}. {remedy}")
            if len(known) > 1:
                options[key] = chosen or known[0]
        return dataset.sources(folder, **options)


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _read_capture(path: Path, rate: float | None) -> Recording:
    from radiopose.formats.pairing import to_recording

    return to_recording(read_capture(path), rate, name=str(path))


def _read_log(path: Path, rate: float | None) -> Sequence[Recording]:
    from radiopose.formats.log import read_takes

    return read_takes(path, rate)


def _named_apart(items: list[Item], groups: list[list[Source]]) -> list[Source]:
    """Where names clash, put each one's folder in front, and failing that a number behind."""
    uses = Counter(source.name.casefold() for group in groups for source in group)
    taken: Counter[str] = Counter()
    sources = []
    for item, group in zip(items, groups, strict=True):
        prefix = ""
        if isinstance(item, str | os.PathLike) and any(uses[source.name.casefold()] > 1 for source in group):
            path = Path(item).resolve()
            prefix = f"{(path if path.is_dir() else path.parent).name or 'data'}/"
        for source in group:
            name = prefix + source.name
            while name.casefold() in taken:
                taken[name.casefold()] += 1
                name = f"{name}-{taken[name.casefold()]}"
            taken[name.casefold()] = 1
            sources.append(replace(source, name=name))
    return sources
