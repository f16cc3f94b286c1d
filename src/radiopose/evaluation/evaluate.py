"""Scoring a model on data that it has not seen."""

import os
from pathlib import Path
from typing import get_args

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath
from radiopose.core.source import Source, Split
from radiopose.evaluation.content import Known
from radiopose.evaluation.hold_out import is_held_out
from radiopose.evaluation.results import Result, caveats, results
from radiopose.evaluation.scorer import Scorer
from radiopose.formats.data import Data, as_items, find_sources
from radiopose.formats.datasets import DatasetSource
from radiopose.inference.card import Card
from radiopose.inference.estimator import Estimator

PARTS = (*get_args(Split), "all")


def evaluate(
    model: StrPath | Estimator,
    data: Data,
    *,
    split: str | None = None,
    protocol: str | None = None,
    part: str | None = None,
    report: StrPath | None = None,
) -> Result:
    """Scores as plain values, laid out in `docs/evaluation.md`. `report` names an HTML page to write.

    Of a public data set it scores `part`. By default that is the subjects or groups which the model was
    kept from, and failing those the official test set.
    """
    if part not in (None, *PARTS):
        raise RadioposeError(f"There is no part {part!r}. Choose from {listed(PARTS)}.")
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise RadioposeError(f"{report}: the report is a web page. Give a name that ends in .html.")
    estimator = Estimator.load(model) if isinstance(model, str | os.PathLike) else model
    card = estimator.card
    sources, scope = _choose(_find(data, card, split, protocol), card, part)

    scorer = Scorer(card)
    trained_on = Known(fingerprint for take in card.trained_on for fingerprint in take.fingerprints)
    seen, unlabelled = [], []
    for source in sources:
        recording = source.load()
        if not scorer.can_score(recording):
            unlabelled.append(source.name)
        elif recording in trained_on:
            seen.append(source.name)
        else:
            scorer.add(source.name, recording, estimator.predict(recording))
    if not scorer.takes:
        raise _nothing_to_score(card, seen, unlabelled)

    warnings = caveats(scorer) + [
        f"Left out {len(names)} of {len(sources)} recordings, {cause}: {listed(names, 4)}."
        for names, cause in ((seen, "which the model was trained on"), (unlabelled, "which have no labels"))
        if names
    ]
    left_out = {"trained_on": seen, "unlabelled": unlabelled}
    result = {
        "method": card.method,
        "scope": scope,
        **results(scorer),
        "left_out": left_out,
        "warnings": warnings,
    }
    if report is not None:
        from radiopose.evaluation.report import write_report

        write_report(result, scorer, report)
    return result


def _find(data: Data, card: Card, split: str | None, protocol: str | None) -> list[Source]:
    """A public data set is split as it was for training, unless the caller says otherwise."""
    items = as_items(data)
    sources = find_sources(items, split, protocol, rate=card.radio.rate)
    as_trained = split or card.settings.get("split"), protocol or card.settings.get("protocol")
    if as_trained != (split, protocol) and any(isinstance(source, DatasetSource) for source in sources):
        return find_sources(items, *as_trained, rate=card.radio.rate)
    return sources


def _choose(sources: list[Source], card: Card, part: str | None) -> tuple[list[Source], str | None]:
    """The sources to score, and what they are if a data set's split chose them."""
    official = [source for source in sources if source.split]
    if not official or part == "all":
        return sources, None
    own = [source for source in sources if not source.split]
    held_out = [] if part or not card.held_out else [s for s in official if _is_held_out(s, card)]
    if held_out:
        return held_out + own, f"all of {listed(card.held_out)}, held out from training"
    part = part or "test"
    if not (chosen := [source for source in official if source.split == part]) and not own:
        present = listed(sorted({source.split or "" for source in official}))
        raise RadioposeError(f"The data has no official {part} set, only {present}. Choose one with --part.")
    kind = "official " if any(isinstance(source, DatasetSource) for source in chosen) else ""
    return chosen + own, f"the {kind}{part} set" if chosen else None


def _is_held_out(source: Source, card: Card) -> bool:
    return is_held_out(source if isinstance(source, DatasetSource) else source.load(), card.held_out)


def _nothing_to_score(card: Card, seen: list[str], unlabelled: list[str]) -> RadioposeError:
    if seen:
        return RadioposeError(
            f"The model was trained on every labelled recording given ({listed(seen, 4)}), so a score would "
            "mean nothing. Give it new recordings, or train with --hold-out."
        )
    wanted = "labelled frame" if card.body.joints else "activity"
    return RadioposeError(
        f"There is no {wanted} and no empty room to score in {listed(unlabelled, 4)}. "
        "Add labels with `radiopose pair`, or run `radiopose predict` to see the answers alone."
    )
