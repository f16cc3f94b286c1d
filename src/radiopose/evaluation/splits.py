"""Choosing what to train on, what to validate on and what to hold out, from a few facts about each take."""

import logging
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.recording import Recording
from radiopose.core.source import Source, Split
from radiopose.evaluation.content import fingerprints
from radiopose.evaluation.hold_out import KEYS, hold_out_names, is_held_out
from radiopose.inference.card import Take

VALIDATION_SHARE = 0.1  # of the recordings
STRETCH_SHARE = 0.15  # of each recording's labelled frames, when there are too few recordings
GAP_SECONDS = 2.0
_FEWEST_RECORDINGS = 5
_MOST_STRETCHES = 12
_FRAME_SHARES = 0.02, 0.3  # whole recordings serve only if their share of the frames lies between these

Lesson = Literal["joints", "empty", "activity"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Facts:
    """All that a split needs to know of a recording."""

    name: str
    frames: int
    rate: float
    teaches: Lesson | None
    stretches: tuple[tuple[int, int], ...]  # the first and stop frames of what would validate, if it must
    subject: str | None = None
    group: str | None = None
    activity: str | None = None
    has_empty: bool = False
    split: Split | None = None
    fingerprints: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: Source, recording: Recording) -> "Facts":
        labelled, empty = np.flatnonzero(recording.labelled), recording.empty
        teaches: Lesson | None = (
            "joints"
            if len(labelled)
            else "activity"
            if recording.activity and not empty.all()
            else "empty"
            if empty.any()
            else None
        )
        return cls(
            name=source.name,
            frames=len(recording),
            rate=recording.rate,
            teaches=teaches,
            stretches=_stretches(labelled if len(labelled) else np.arange(len(recording)), recording.rate),
            subject=recording.subject,
            group=recording.group,
            activity=recording.activity,
            has_empty=bool(empty.any()),
            split=source.split,
            fingerprints=fingerprints(recording),
        )


def _stretches(useful: np.ndarray, rate: float) -> tuple[tuple[int, int], ...]:
    """The end of each minute or more of the useful frames, since a long take may hold many activities."""
    minutes = int((useful[-1] - useful[0]) / rate // 60)
    blocks = np.array_split(useful, max(min(minutes, _MOST_STRETCHES, len(useful) // 100), 1))
    return tuple((int(block[int(len(block) * (1 - STRETCH_SHARE))]), int(block[-1]) + 1) for block in blocks)


class Part(NamedTuple):
    """Frames `first` to `stop` of the recording at `index`."""

    index: int  # type: ignore[assignment]
    first: int
    stop: int


@dataclass(frozen=True)
class Plan:
    train: list[Part]
    validate: list[Part]
    held_out: list[int]
    held_out_names: list[str]  # such as "subject=p3"

    def takes(self, facts: Sequence[Facts]) -> list[Take]:
        """For the model's card: each recording once for each role that it plays."""
        frames: Counter[tuple[Literal["train", "validate"], int]] = Counter()
        for part in self.train:
            frames["train", part.index] += part.stop - part.first
        for part in self.validate:
            frames["validate", part.index] += part.stop - part.first
        return [
            Take(
                name=facts[index].name,
                role=role,
                frames=count,
                subject=facts[index].subject,
                group=facts[index].group,
                fingerprints=facts[index].fingerprints,
            )
            for (role, index), count in frames.items()
        ]


def plan_split(facts: Sequence[Facts], hold_out: str | Iterable[str] = (), seed: int = 0) -> Plan:
    """Recordings that share content stay on one side, and an official test set is on neither."""
    names = hold_out_names(facts, hold_out)
    held_out = [index for index, fact in enumerate(facts) if is_held_out(fact, names)]
    barred = {*held_out, *(index for index, fact in enumerate(facts) if fact.split == "test")}
    families = [family for family in _families(facts) if barred.isdisjoint(family)]
    if copies := len(facts) - len(barred) - sum(map(len, families)):
        log.warning("Left out %d recordings that repeat held-out or test recordings.", copies)
    if not families:
        raise RadioposeError(
            f"Holding out {listed(names)} leaves nothing to train on. Hold out less, or add recordings."
            if names
            else "All of the data is an official test set. Add the training set, or pass --split none."
        )
    chosen = _official_validation(facts, families) or _whole_validation(facts, families, seed)
    if chosen:
        aside = {index for family in chosen for index in family}
        parts = [Part(index, 0, facts[index].frames) for family in families for index in family]
        train, validate = [p for p in parts if p.index not in aside], [p for p in parts if p.index in aside]
    else:
        train, validate = _stretch_validation(facts, families)
    return Plan(sorted(train), sorted(validate), held_out, names)


def _families(facts: Sequence[Facts]) -> list[list[int]]:
    """The recordings, with those that share content together."""
    leader = list(range(len(facts)))

    def find(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    first_with: dict[str, int] = {}
    for index, fact in enumerate(facts):
        for fingerprint in fact.fingerprints:
            leader[find(index)] = find(first_with.setdefault(fingerprint, index))
    families: dict[int, list[int]] = {}
    for index in range(len(facts)):
        families.setdefault(find(index), []).append(index)
    return list(families.values())


def _official_validation(facts: Sequence[Facts], families: list[list[int]]) -> list[list[int]]:
    """Where it is made of the training subjects, one who has no other recordings trains on theirs."""
    official = [family for family in families if all(facts[index].split == "validate" for index in family)]
    taught = {facts[i].subject for family in families for i in family if facts[i].split != "validate"}
    if not taught:
        return []
    known = [family for family in official if facts[family[0]].subject in taught]
    if known and (lent := {facts[family[0]].subject for family in official} - taught):
        log.info(
            "Subject %s has no training recordings, so trains on validation ones.",
            listed(sorted(map(str, lent))),
        )
    return known or official


def _whole_validation(facts: Sequence[Facts], families: list[list[int]], seed: int) -> list[list[int]]:
    """About a tenth of each kind of recording, or nothing if the main kind can spare none."""
    chosen: list[list[int]] = []
    left = Counter(lesson for family in families for lesson in _lessons(facts, family))
    for kind in ("joints", "activity", "empty"):
        pool = [family for family in families if facts[family[0]].teaches == kind]
        random.Random(seed).shuffle(pool)
        picked = _spread(facts, pool, left) if len(pool) >= _FEWEST_RECORDINGS else []
        if pool and not picked and not chosen:
            return []
        chosen += picked
    return chosen


def _lessons(facts: Sequence[Facts], family: list[int]) -> set[tuple[str | None, str | None]]:
    """What training must keep at least one take of."""
    lessons: set[tuple[str | None, str | None]] = {(facts[i].teaches, facts[i].activity) for i in family}
    return lessons | {("empty room", None) for index in family if facts[index].has_empty}


def _spread(facts: Sequence[Facts], pool: list[list[int]], left: Counter) -> list[list[int]]:
    """Pick in turn from the activity, subject and group that have given the fewest."""
    sizes = [sum(facts[index].frames for index in family) for family in pool]
    lessons = [_lessons(facts, family) for family in pool]
    tags = [[(key, getattr(facts[family[0]], key)) for key in ("activity", *KEYS)] for family in pool]
    fewest, most = (share * sum(sizes) for share in _FRAME_SHARES)
    given: Counter = Counter()
    waiting, picked, frames = list(range(len(pool))), [], 0
    for _ in range(max(round(VALIDATION_SHARE * len(pool)), 1)):
        waiting = [n for n in waiting if frames + sizes[n] <= most and all(left[x] > 1 for x in lessons[n])]
        if not waiting:
            break
        best = min(waiting, key=lambda n: [given[tag] for tag in tags[n]])
        waiting.remove(best)
        given.update(tags[best])
        left.subtract(lessons[best])
        picked.append(pool[best])
        frames += sizes[best]
    return picked if frames >= fewest else []


def _stretch_validation(facts: Sequence[Facts], families: list[list[int]]) -> tuple[list[Part], list[Part]]:
    """Stretches of each recording validate, between gaps that neither side sees."""
    train, validate = [], []
    for family in families:
        longest = max(family, key=lambda index: facts[index].frames)
        fact = facts[longest]
        begins = fact.stretches[0][0]
        gap = min(round(GAP_SECONDS * fact.rate), -(-begins // 8))
        if fact.teaches and begins > gap:
            edges = [
                0,
                *(edge for first, stop in fact.stretches for edge in (first - gap, stop + gap)),
                fact.frames,
            ]
            train += [Part(longest, a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]
            validate += [Part(longest, *stretch) for stretch in fact.stretches]
            shared = set(fact.fingerprints)
            family = [i for i in family if i != longest and shared.isdisjoint(facts[i].fingerprints)]
        train += [Part(index, 0, facts[index].frames) for index in family]
    return train, validate
