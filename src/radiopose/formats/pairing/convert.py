"""Captures, logs and public data sets to recordings on disk."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.source import Source
from radiopose.formats.captures import is_capture, read_capture
from radiopose.formats.data import DATASETS, find_sources
from radiopose.formats.kinds import kind_of
from radiopose.formats.pairing.frames import to_recordings

log = logging.getLogger(__name__)


def sources_in(
    path: Path,
    rate: float | None = None,
    split: str | None = None,
    protocol: str | None = None,
    senders: Collection[str] = (),
    chip: str | None = None,
    field: str | None = None,
) -> Iterable[Source]:
    """What `convert` writes, each named by its path in the output. One capture is in memory at a time."""
    if split is None and protocol is None and (captures := _captures(path)):
        return _framed(captures, rate, senders, chip, field)
    if senders or chip or field:
        raise RadioposeError(f"--sender, --chip and --field are for captures, and {path} is none.")
    return [_in_its_part(source) for source in find_sources(path, split, protocol, rate=rate)]


def _framed(
    captures: dict[str, Path],
    rate: float | None,
    senders: Collection[str],
    chip: str | None,
    field: str | None,
) -> Iterator[Source]:
    for name, file in captures.items():
        if kind_of(file) == "log":
            folder = PurePosixPath(name).parent
            yield from (replace(take, name=str(folder / take.name)) for take in find_sources(file, rate=rate))
            continue
        capture = read_capture(file, chip=chip, field=field)
        timeless = capture.clock == "none" and rate is None
        if timeless:
            log.warning(
                f"{file}: its rate is unknown, so time counts packets. Give the true one with --rate."
            )
        yield from to_recordings(capture, 1.0 if timeless else rate, name=name, senders=senders)


def _captures(path: Path) -> dict[str, Path]:
    """By name in the output. None if they are all logs, or lie among a public data set."""
    if not path.is_dir():
        return {_stem(path): path} if is_capture(path) else {}
    files = []
    for above, folders, names in os.walk(path):
        if any(dataset.recognises(Path(above)) for dataset in DATASETS):
            return {}
        folders[:] = sorted(name for name in folders if name[0] != ".")
        files += [Path(above, name) for name in sorted(names) if name[0] != "."]
    captures = list(filter(is_capture, files))
    if all(kind_of(file) == "log" for file in captures):
        return {}
    if others := sorted({*files} - {*captures}):
        log.info(f"Passing over what is no capture: {listed((file.name for file in others), 4)}.")
    short = {file: (file.parent.relative_to(path) / _stem(file)).as_posix() for file in captures}
    uses = Counter(name.casefold() for name in short.values())
    return {
        name if uses[name.casefold()] == 1 else file.relative_to(path).as_posix(): file
        for file, name in short.items()
    }


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _in_its_part(source: Source) -> Source:
    """A folder for each part keeps the official split, which a recording does not store."""
    if source.split is None:
        return source
    *folders, name = source.name.split("/")
    others = [folder for folder in folders if folder.lower() != source.split]
    return replace(source, name="/".join([source.split, *others, name]))
