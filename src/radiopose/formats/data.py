"""DATA: a recording, a folder of them, a public data set, a capture or a log."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath
from radiopose.core.recording import Recording
from radiopose.core.source import Source
from radiopose.formats.datasets import Dataset
from radiopose.formats.datasets.mars import MARS

DATASETS = (MARS,)
NO_SPLIT = "none"

Item = StrPath | Recording | Source
Data = Item | Iterable[Item]

log = logging.getLogger(__name__)


def find_sources(paths: Data, split: str | None = None, protocol: str | None = None) -> list[Source]:
    """Every recording in `paths`, in a fixed order and under a name of its own, without loading any.

    `split` and `protocol` choose among a public data set's own; the split "none" ignores the official one.
    """
    items = [paths] if isinstance(paths, str | os.PathLike | Recording | Source) else list(paths)
    if not items:
        raise RadioposeError("No data was given. Name a recording, a folder of them or a public data set.")
    search = _Search(split, None if protocol is None else str(protocol))
    groups = [search.item(item) for item in items]
    if not search.met_dataset and (protocol or split not in (None, NO_SPLIT)):
        raise RadioposeError(
            f"--split and --protocol choose within a public data set ({listed(d.name for d in DATASETS)}), "
            "and none was given. Leave them out; --hold-out keeps subjects or groups from training."
        )
    sources = _named_apart(items, groups)
    return [replace(source, split=None) for source in sources] if split == NO_SPLIT else sources


def load_data(paths: Data, split: str | None = None, protocol: str | None = None) -> list[Recording]:
    """Every recording in `paths`, in memory."""
    return [source.load() for source in find_sources(paths, split, protocol)]


class _Search:
    def __init__(self, split: str | None, protocol: str | None) -> None:
        self.split, self.protocol = None if split == NO_SPLIT else split, protocol
        self.met_dataset = False

    def item(self, item: Item) -> list[Source]:
        if isinstance(item, Source):
            return [item]
        if isinstance(item, Recording):
            return [Source(Path(item.name).stem or "recording", lambda: item)]
        path = Path(item)
        if not path.exists():
            raise RadioposeError(f"{path} does not exist. Check the path.")
        if not path.is_dir():
            return self._file(path)
        sources = list(self._folder(path))
        if not sources:
            raise RadioposeError(
                f"{path} holds no recordings (.npz) and is no public data set that radiopose knows "
                f"({listed(d.name for d in DATASETS)}). Make recordings with `radiopose pair` or `convert`."
            )
        return sources

    def _file(self, path: Path) -> list[Source]:
        return [Source(path.stem, partial(Recording.load, path))]

    def _folder(self, folder: Path) -> Iterator[Source]:
        if dataset := next((dataset for dataset in DATASETS if dataset.recognises(folder)), None):
            yield from self._dataset(dataset, folder)
            return
        for path in sorted(folder.iterdir()):
            if path.name.startswith("."):
                continue
            if path.is_dir():
                yield from (replace(s, name=f"{path.name}/{s.name}") for s in self._folder(path))
            elif path.suffix.lower() == ".npz":
                yield from self._file(path)

    def _dataset(self, dataset: Dataset, folder: Path) -> list[Source]:
        self.met_dataset = True
        options = {}
        for key, chosen, known in (
            ("split", self.split, dataset.splits),
            ("protocol", self.protocol, dataset.protocols),
        ):
            if chosen is not None and chosen not in known:
                remedy = f"Choose from {listed(known)}." if known else f"Leave --{key} out."
                raise RadioposeError(f"{folder}: {dataset.name} has no {key} {chosen!r}. {remedy}")
            if len(known) > 1:
                options[key] = chosen or known[0]
        return dataset.sources(folder, **options)


def _named_apart(items: list[Item], groups: list[list[Source]]) -> list[Source]:
    """Where names clash, put each one's folder in front, and failing that a number behind."""
    names = Counter(source.name.casefold() for group in groups for source in group)
    taken: Counter[str] = Counter()
    sources = []
    for item, group in zip(items, groups, strict=True):
        prefix = ""
        if isinstance(item, str | os.PathLike) and any(names[s.name.casefold()] > 1 for s in group):
            path = Path(item).resolve()
            prefix = f"{(path if path.is_dir() else path.parent).name or 'data'}/"
        for source in group:
            name = prefix + source.name
            while taken[name.casefold()]:
                taken[name.casefold()] += 1
                name = f"{name}-{taken[name.casefold()]}"
            taken[name.casefold()] = 1
            sources.append(replace(source, name=name))
    return sources
