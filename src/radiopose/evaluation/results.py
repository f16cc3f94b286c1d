"""From running totals to the plain values that `evaluate --json` prints."""

from collections import Counter
from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from radiopose.core.errors import listed
from radiopose.core.poses import Status
from radiopose.evaluation.metrics import PCK_PERCENTS, ratio_interval
from radiopose.evaluation.scorer import ANSWERERS, MEASURES, SPEEDS, Scorer, Take

VERSION = 1
Result = dict[str, Any]


def results(scorer: Scorer) -> Result:
    takes, body = scorer.takes, scorer.card.body
    by_take = np.array([take.sums for take in takes])
    status = sum((take.status for take in takes), Counter[str]())
    by_joint, by_speed = scorer.sums.sum(axis=2), scorer.sums.sum(axis=3)
    return {
        "version": VERSION,
        "synthetic": scorer.synthetic,
        "unit": body.unit if body.joints else None,
        **_of_takes(takes),
        "intervals": _named(lambda measure: ratio_interval(*by_take[:, 0, measure].T)),
        "radius": _radius(takes),
        "activity": _activity(takes, body.activities),
        "empty": {
            "frames": sum(take.empty for take in takes),
            "frames_with_skeleton": sum(take.ghosts for take in takes),
        },
        "status": {name: 100 * status[name] / status.total() for name in get_args(Status)},
        "by_joint": {
            name: _with_baselines(by_joint[:, :, n])
            for n, name in enumerate(body.joints)
            if by_joint[..., n, 1].any()
        },
        **{f"by_{key}": _grouped(takes, key) for key in ("subject", "group", "activity")},
        "by_speed": {
            name: {"labelled_frames": int(frames), **_with_baselines(by_speed[:, :, n])}
            for n, name in enumerate(SPEEDS)
            if (frames := scorer.frames_by_speed[n])
        },
        "by_recording": {take.name: _of_takes([take]) for take in takes},
    }


def caveats(scorer: Scorer) -> list[str]:
    """What a reader must know before quoting the scores."""
    card, takes, notes = scorer.card, scorer.takes, []
    if scorer.synthetic:
        notes.append(
            "SIMULATED data shaped this model or these scores. They say nothing certain of a real room."
        )
    people = {take.subject for take in takes if take.subject and take.empty < take.frames}
    if known := sorted(people & {take.subject for take in card.trained_on}):
        notes.append(
            f"The same people are in the training and the test data ({listed(known)}), so expect less on a "
            f"new person. To measure that, train with --hold-out subject={known[-1]}."
        )
    if missed := sum(take.missed for take in takes):
        notes.append(
            f"{missed:,} labelled frames got no answer. Each is a miss in PCK, and costs the mean pose's "
            "error in the mean errors."
        )
    if any(take.labelled for take in takes):
        total, count = np.sum([take.totals("mpjpe") for take in takes], axis=0).T
        if count.all() and (total / count).argmin():
            notes.append("A baseline that ignores the radio has a lower mean error than the model.")
        if not scorer.sums[0, 0, ..., 1].any():
            notes.append(
                "There is no PCK, because the labels have no right shoulder and left hip to measure by."
            )
        scored = scorer.sums[..., 1].sum(axis=(0, 1, 2))
        if unscored := [name for name, used in zip(card.body.joints, scored, strict=True) if not used]:
            notes.append(f"The data has no labels for {listed(unscored)}, so these are not scored.")
    if new := sorted(
        {take.activity for take in takes if take.told and take.activity} - {*card.body.activities}
    ):
        notes.append(f"The model was never taught {listed(new)}, so its activity there counts as wrong.")
    if any(take.empty for take in takes) and not card.body.knows_empty:
        notes.append(
            "The model was taught no empty room, so it cannot tell one. Add an empty take to training."
        )
    if any(10 * take.status["unfamiliar"] > take.frames for take in takes):
        notes.append(
            "Some of the radio is unfamiliar to the model. If the room has changed, try `radiopose adapt`."
        )
    return notes


def _ratio(total: float, count: float) -> float | None:
    return float(total / count) if count else None


def _named(value: Callable[[int], Any]) -> Result:
    """The keys of every set of scores, given the value of a measure."""
    values = {name: value(measure) for measure, name in enumerate(MEASURES)}
    return {
        "pck": {str(percent): values[percent] for percent in PCK_PERCENTS},
        **{name: values[name] for name in ("mpjpe", "mae", "root_relative_mpjpe", "pa_mpjpe")},
        "mae_by_axis": {axis: values[axis] for axis in "xyz" if values[axis] is not None},
    }


def _scores(sums: np.ndarray) -> Result:
    return _named(lambda measure: _ratio(*sums[measure]))


def _with_baselines(sums: np.ndarray) -> Result:
    baselines = {name: _scores(sums[n]) for n, name in enumerate(ANSWERERS) if n}
    return {**_scores(sums[0]), "baselines": baselines}


def _of_takes(takes: list[Take]) -> Result:
    return {
        "recordings": len(takes),
        "frames": sum(take.frames for take in takes),
        "labelled_frames": sum(take.labelled for take in takes),
        "missed_frames": sum(take.missed for take in takes),
        **_with_baselines(np.sum([take.sums for take in takes], axis=0)),
        "activity_accuracy": _ratio(*_told_right(takes).sum(axis=1)),
    }


def _grouped(takes: list[Take], key: str) -> Result:
    groups: dict[str, list[Take]] = {}
    for take in takes:
        if (name := getattr(take, key)) and (take.labelled or take.told):
            groups.setdefault(name, []).append(take)
    return {name: _of_takes(groups[name]) for name in sorted(groups)}


def _told_right(takes: list[Take]) -> np.ndarray:
    """(2, takes): a hundred times the frames told right, and the frames judged."""
    return np.array([(100 * take.told[take.activity or ""], take.told.total()) for take in takes]).T


def _activity(takes: list[Take], taught: tuple[str, ...]) -> Result | None:
    if not (takes := [take for take in takes if take.told]):
        return None
    names = list(dict.fromkeys([*taught, *sorted(take.activity or "" for take in takes)]))
    counts = np.zeros((len(names), len(names) + 1), int)
    for take in takes:
        counts[names.index(take.activity or "")] += [take.told[name] for name in [*names, ""]]
    voted = [take.told.most_common(1)[0][0] == take.activity for take in takes]
    return {
        "accuracy": _ratio(*_told_right(takes).sum(axis=1)),
        "interval": ratio_interval(*_told_right(takes)),
        "recording_accuracy": 100 * sum(voted) / len(voted),
        "commonest_baseline": _ratio(100 * counts.sum(axis=1).max(), counts.sum()),
        "frames": int(counts.sum()),
        "names": names,
        "confusion": counts[:, :-1].tolist(),
        "unanswered": counts[:, -1].tolist(),
    }


def _radius(takes: list[Take]) -> Result | None:
    inside, total, joints = np.array([take.radius for take in takes]).T
    if not joints.any():
        return None
    return {
        "coverage": _ratio(100 * inside.sum(), joints.sum()),
        "interval": ratio_interval(100 * inside, joints),
        "mean": _ratio(total.sum(), joints.sum()),
    }
