"""`compare`: train several methods on one split, score them alike, and write tables and plots."""

import hashlib
import json
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath, atomic_file, require_free_folder
from radiopose.core.recording import Recording
from radiopose.evaluation.evaluate import evaluate
from radiopose.formats.data import Data
from radiopose.inference.card import CARD, Card
from radiopose.inference.estimator import Estimator
from radiopose.learning.folds import Fold, Take, hearing, make_folds
from radiopose.learning.method import find_method, make_recipe
from radiopose.learning.studies import QUICK, Variant, variants_of
from radiopose.learning.tables import COLUMNS, SCORES, Result, Row, as_csv, as_latex, as_markdown, summarise
from radiopose.learning.training import train
from radiopose.plots.comparison import plot_bars, plot_curves

VERSION = 1
DEFAULT_BUDGET = 60.0
UNLIMITED_EPOCHS = 1_000_000  # so that a budget alone is spent in full
TIMED_FRAMES = 100
_BASELINES = {"mean_pose": "mean pose", "activity_pose": "each activity's median pose"}
_PLOTTED = (
    "pck20",
    "pck50",
    "error_px",
    "error_m",
    "top1",
    "weights",
    "history_seconds",
    "training_seconds",
    "latency_ms",
)

log = logging.getLogger(__name__)


class Comparison(NamedTuple):
    rows: list[Row]
    caption: str
    results: list[Result]


def compare(
    data: Data,
    output: StrPath,
    test: Data = (),
    study: str = "methods",
    *,
    methods: Sequence[str] = (),
    variants: Sequence[Variant] = (),
    budget: float | None = None,
    epochs: int | None = None,
    seeds: int = 1,
    each_subject: bool = False,
    published: bool = False,
    settings: Mapping[str, Any] = {},
    split: str | None = None,
    protocol: str | None = None,
) -> Comparison:
    """Run `study`, or `variants` of one's own under that name, and write `output/<study>.*`.

    Each model and its scores are kept in `output/runs`, so the same call resumes and studies share runs.
    """
    output = Path(output)
    if not (output / "runs").is_dir():
        require_free_folder(output)
    if seeds < 1:
        raise RadioposeError(f"--seeds is {seeds}. Give 1 or more.")
    if budget is None and epochs is None and not published:
        budget = DEFAULT_BUDGET
    folds = make_folds(data, test, each_subject, split, protocol)
    links = list(dict.fromkeys(link for fold in folds for take in fold.training for link in take.links))
    limits = {"budget": budget, "epochs": UNLIMITED_EPOCHS if budget and epochs is None else epochs}
    chosen = _with_recipes(variants or variants_of(study, methods, links), published, limits, settings)

    results: list[Result] = []
    curves: dict[str, dict[str, list[float]]] = {}
    runs = list(product(range(seeds), folds, chosen))
    for number, (seed, fold, variant) in enumerate(runs, 1):
        without = f", without subject {fold.subject}" if fold.subject else ""
        log.info("Run %d of %d: %s, seed %d%s", number, len(runs), variant.name, seed, without)
        model = _trained(variant, fold, seed, output / "runs")
        curves.setdefault(variant.name, Card.load(model).curves)
        for name, takes in fold.tests.items():
            own, baselines = _scores(model, takes, variant.links)
            results.append(Result(name, variant.name, own, seed, fold.subject))
            done = {
                result.variant for result in results if (result.test, result.subject) == (name, fold.subject)
            }
            results += [
                Result(name, key, baselines[key], 0, fold.subject) for key in baselines if key not in done
            ]

    synthetic = any(
        take.synthetic for fold in folds for takes in (fold.training, *fold.tests.values()) for take in takes
    )
    caption = _caption(study, synthetic, budget, epochs, published, settings, seeds, folds)
    comparison = Comparison(summarise(results), caption, results)
    _write(comparison, synthetic, output, study)
    _plot(comparison, curves, output, study)
    return comparison


def _with_recipes(
    variants: Sequence[Variant], published: bool, limits: dict[str, Any], settings: Mapping[str, Any]
) -> list[Variant]:
    """Each with its whole recipe, checked before any training. A setting goes to the methods that have it."""
    known = {variant.method: find_method(variant.method).Recipe.model_fields for variant in variants}
    free = {key for fields in known.values() for key in fields}
    free -= {*limits, *(key for variant in variants for key in variant.settings)}
    if wrong := settings.keys() - free:
        raise RadioposeError(
            f"This study cannot take --set {listed(sorted(wrong))}. It takes {listed(sorted(free), 60)}."
        )
    whole = []
    for variant in variants:
        base = {} if published else QUICK.get(variant.method, {})
        own = {key: value for key, value in settings.items() if key in known[variant.method]}
        recipe = make_recipe(variant.method, {**base, **limits, **own, **variant.settings})
        whole.append(variant._replace(settings=recipe.model_dump(mode="json")))
    return whole


def _key(takes: Sequence[Take], *facts: object) -> str:
    text = json.dumps([VERSION, [take.digest for take in takes], *facts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _trained(variant: Variant, fold: Fold, seed: int, runs: Path) -> Path:
    model = runs / f"{variant.method}-{_key(fold.training, variant.settings, variant.links, seed)}" / "model"
    if not (model / CARD).exists():
        model.parent.mkdir(parents=True, exist_ok=True)
        train(hearing(fold.training, variant.links), model, variant.method, seed=seed, **variant.settings)
    return model


def _scores(model: Path, takes: list[Take], links: Sequence[str]) -> list[Any]:
    """The model's figures, and the trivial baselines' by name."""
    path = model.with_name(f"scores-{_key(takes)}.json")
    if not path.exists():
        estimator, sources = Estimator.load(model), hearing(takes, links)
        card, scores = estimator.card, evaluate(estimator, sources, part="all")
        own = dict(_pose_figures(scores, scores["unit"])) | {
            "weights": card.weights,
            "history_seconds": card.history_seconds,
            "training_seconds": card.training_seconds,
            "epochs": card.curves["epoch"][-1],
            "latency_ms": 1000 * _latency(estimator, sources[0].load()),
        }
        baselines = {
            name: figures
            for key, name in _BASELINES.items()
            if key in scores["baselines"]
            and (figures := dict(_pose_figures(scores["baselines"][key], scores["unit"])))
        }
        if activity := scores["activity"]:
            own["top1"] = activity["accuracy"]
            baselines["commonest activity"] = {"top1": activity["commonest_baseline"]}
        _write_text(path, json.dumps([own, baselines]))
    return json.loads(path.read_bytes())


def _pose_figures(scores: dict[str, Any], unit: str | None) -> Iterator[tuple[str, float]]:
    figures = {f"pck{percent}": value for percent, value in scores["pck"].items()}
    figures[f"error_{unit}"] = scores["mpjpe"]
    return ((key, value) for key, value in figures.items() if value is not None)


def _latency(estimator: Estimator, recording: Recording) -> float:
    """Median seconds from a frame of radio to its answer."""
    estimator, seconds = estimator.fork(recording.links, recording.subcarriers), []
    for frame in recording.radio[:TIMED_FRAMES]:
        began = time.perf_counter()
        estimator.step(**{estimator.card.radio.kind: frame})
        seconds.append(time.perf_counter() - began)
    return median(seconds)


def _caption(
    study: str,
    synthetic: bool,
    budget: float | None,
    epochs: int | None,
    published: bool,
    settings: Mapping[str, Any],
    seeds: int,
    folds: Sequence[Fold],
) -> str:
    limits = [f"{budget or 0:g} s of training"] * bool(budget) + [f"{epochs} epochs"] * bool(epochs)
    changes = "".join(f", {key}={value}" for key, value in settings.items())
    over = [f"{seeds} seeds"] * (seeds > 1) + [f"{len(folds)} held-out subjects"] * (len(folds) > 1)
    return (
        f"{'SIMULATED data. ' * synthetic}Study '{study}', with {' or '.join(limits) or 'all its epochs'} "
        f"for each run and {'each method as published' if published else 'the quick recipes'}{changes}. "
        + (f"Mean ± standard deviation over {' and '.join(over)}." if over else "One seed.")
    )


def _write_text(path: Path, text: str) -> None:
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _write(comparison: Comparison, synthetic: bool, output: Path, study: str) -> None:
    rows, caption, results = comparison
    every_run = {"version": VERSION, "synthetic": synthetic, "caption": caption}
    every_run["results"] = [result._asdict() for result in results]
    _write_text(output / f"{study}.json", json.dumps(every_run, indent=1))
    _write_text(output / f"{study}.md", as_markdown(rows, caption))
    _write_text(output / f"{study}.csv", as_csv(rows, synthetic))
    _write_text(output / f"{study}.tex", as_latex(rows, caption))


def _plot(
    comparison: Comparison, curves: dict[str, dict[str, list[float]]], output: Path, study: str
) -> None:
    panels: dict[str, dict[str, dict[str, tuple[float, float]]]] = {}
    for key, row in product(_PLOTTED, comparison.rows):
        if key in row.means:
            series = row.test if key.startswith(SCORES) else ""
            bars = panels.setdefault(COLUMNS[key][0], {}).setdefault(series, {})
            bars[row.variant] = row.means[key], row.deviations.get(key, 0)
    plot_bars(panels, comparison.caption, output / f"{study}.png")
    plot_curves(
        curves,
        f"{comparison.caption} Curves are from each variant's first run.",
        output / f"{study}-curves.png",
    )
