"""What the runs of a comparison train on and are tested on."""

import hashlib
import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.recording import Recording
from radiopose.core.source import Source
from radiopose.evaluation.content import Known, fingerprints
from radiopose.formats.data import NO_SPLIT, Data, as_items, find_sources

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Take:
    source: Source
    subject: str | None
    links: tuple[str, ...]
    synthetic: bool
    fingerprints: tuple[str, ...]
    digest: str  # of radio and labels, so that a run on changed data is not taken for done

    @classmethod
    def of(cls, source: Source, recording: Recording) -> "Take":
        digest = hashlib.sha256(repr(source.split).encode())
        for key, value in vars(recording).items():
            if key != "name":
                digest.update(value.tobytes() if hasattr(value, "tobytes") else repr(value).encode())
        facts = recording.subject, recording.links, recording.synthetic, fingerprints(recording)
        return cls(source, *facts, digest.hexdigest())


class Fold(NamedTuple):
    training: list[Take]
    tests: dict[str, list[Take]]
    subject: str | None = None  # who is held out


def make_folds(
    data: Data, test: Data, each_subject: bool, split: str | None, protocol: str | None
) -> list[Fold]:
    """One fold, or one for each subject. No test recording, nor a copy or cut of one, is trained on."""
    sources = find_sources(data, NO_SPLIT if each_subject else split, protocol)
    found = _test_sets(test, split, protocol)
    if not found and (official := [source for source in sources if source.split == "test"]):
        found = {"official test set": official}
    if not found and not each_subject:
        raise RadioposeError("There is nothing to test on. Give --test DATA, or --each-subject.")
    tests = {name: [Take.of(source, source.load()) for source in own] for name, own in found.items()}
    tested = Known(mark for takes in tests.values() for take in takes for mark in take.fingerprints)
    training, repeated = [], []
    for source in sources:
        if source.split == "test":
            continue
        if (recording := source.load()) in tested:
            repeated.append(source.name)
        else:
            training.append(Take.of(source, recording))
    if not training:
        raise RadioposeError("Every recording to train on is also test data. Keep the two apart.")
    if repeated:
        log.warning(
            "Not training on %d recordings that are also test data: %s.", len(repeated), listed(repeated, 4)
        )
    return _by_subject(training, tests) if each_subject else [Fold(training, tests)]


def hearing(takes: Iterable[Take], links: Sequence[str]) -> list[Source]:
    """Their sources with these links alone, or with all if none is named."""
    if not links:
        return [take.source for take in takes]
    heard = (take.source for take in takes if not set(links).isdisjoint(take.links))
    return [replace(source, load=partial(_load_links, source, links)) for source in heard]


def _load_links(source: Source, links: Sequence[str]) -> Recording:
    recording = source.load()
    kept = {place: link for place, link in enumerate(recording.links) if link in links}
    rssi = None if recording.rssi is None else recording.rssi[:, list(kept)]
    return replace(recording, csi=recording.radio[:, list(kept)], rssi=rssi, links=tuple(kept.values()))


def _test_sets(test: Data, split: str | None, protocol: str | None) -> dict[str, list[Source]]:
    """Each folder is a test set of its own, and the rest together make one."""
    items = as_items(test) if test else []
    folders = [item for item in items if isinstance(item, str | os.PathLike) and Path(item).is_dir()]
    names = [Path(folder).resolve().name for folder in folders]
    if len({*names, "test"}) <= len(names) and len(items) > 1:
        names = [str(folder) for folder in folders]
    sets: dict[str, Data] = dict(zip(names, folders, strict=True))
    if rest := [item for item in items if item not in folders]:
        sets["test files" if folders else "test"] = rest
    return {name: _test_part(own, split, protocol) for name, own in sets.items()}


def _test_part(data: Data, split: str | None, protocol: str | None) -> list[Source]:
    sources = find_sources(data)
    if any(source.split for source in sources):
        sources = find_sources(data, split, protocol)
    return [source for source in sources if source.split in (None, "test")] or sources


def _by_subject(takes: list[Take], tests: dict[str, list[Take]]) -> list[Fold]:
    subjects = sorted({take.subject for take in takes if take.subject})
    if len(subjects) < 2:
        raise RadioposeError(
            f"--each-subject needs two or more people, and the data names {listed(subjects)}. "
            "Give each recording a `subject`, or use --test."
        )
    return [
        Fold(
            [take for take in takes if take.subject != subject],
            {"held-out subject": [take for take in takes if take.subject == subject]} | tests,
            subject,
        )
        for subject in subjects
    ]
