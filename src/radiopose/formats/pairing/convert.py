"""Captures, logs and public data sets to recordings on disk."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from radiopose.core.errors import RadioposeError
from radiopose.core.source import Source
from radiopose.formats.captures import is_capture, read_capture
from radiopose.formats.data import DATASETS, find_sources
from radiopose.formats.log import is_log
from radiopose.formats.pairing.frames import to_recordings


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

    def framed(captures: list[Path]) -> Iterator[Source]:
        stems = [Path(file.name.removesuffix(".gz")).stem for file in captures]
        for file, stem in zip(captures, stems, strict=True):
            if _is_log(file):
                yield from find_sources(file, rate=rate)
                continue
            name = file.name if [s.casefold() for s in stems].count(stem.casefold()) > 1 else stem
            yield from to_recordings(
                read_capture(file, chip=chip, field=field), rate, name=name, senders=senders
            )

    if split is None and protocol is None and (captures := _captures(path)):
        return framed(captures)
    if senders or chip or field:
        raise RadioposeError(f"--sender, --chip and --field are for captures, and {path} is none.")
    return [_in_its_part(source) for source in find_sources(path, split, protocol, rate=rate)]


def _captures(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if is_capture(path) else []
    if any(dataset.recognises(path) for dataset in DATASETS):
        return []
    files = [file for file in sorted(path.iterdir()) if file.name[0] != "." and is_capture(file)]
    return [] if all(map(_is_log, files)) else files


def _is_log(path: Path) -> bool:
    with path.open("rb") as file:
        return is_log(file.read(16))


def _in_its_part(source: Source) -> Source:
    """A folder for each part keeps the official split, which a recording does not store."""
    if source.split is None or source.name.startswith(f"{source.split}/"):
        return source
    return replace(source, name=f"{source.split}/{source.name}")
