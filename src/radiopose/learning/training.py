"""`train`: from recordings to a model folder."""

import hashlib
import json
import logging
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch

from radiopose.core.errors import RadioposeError
from radiopose.core.files import StrPath, require_free_folder
from radiopose.core.source import Source
from radiopose.evaluation.splits import Facts, Plan, plan_split
from radiopose.formats.data import Data, find_sources
from radiopose.inference.card import Baselines, Card
from radiopose.learning.cache import Cache, open_caches
from radiopose.learning.export import save_model
from radiopose.learning.loop import Loop
from radiopose.learning.method import Method, find_method, make_recipe
from radiopose.learning.survey import Outline, common_body, common_radio
from radiopose.learning.validation import validate

log = logging.getLogger(__name__)


def train(
    data: Data,
    output: StrPath,
    method: str = "default",
    epochs: int | None = None,
    seed: int = 0,
    hold_out: str | Iterable[str] = (),
    split: str | None = None,
    protocol: str | None = None,
    **settings: Any,
) -> Card:
    """Train a model on `data` and write it to the new folder `output`.

    `settings` override the method's recipe. The same call resumes a run that was interrupted.
    """
    output = Path(output)
    require_free_folder(output)
    if seed < 0:
        raise RadioposeError(f"The seed is {seed}. Give 0 or more.")
    recipe = make_recipe(method, settings | {"epochs": epochs})
    lessons = Lessons.of(find_sources(data, split, protocol), hold_out, seed)
    network = _build(method, recipe, lessons.outlines, seed)
    chosen = {key: value for key, value in {"split": split, "protocol": protocol}.items() if value}
    card = Card(
        method=method,
        settings=recipe.model_dump(mode="json") | {"seed": seed} | chosen,
        radio=network.radio,
        body=network.body,
        synthetic=any(outline.synthetic for outline in lessons.outlines),
        trained_on=lessons.plan.takes(lessons.facts),
        held_out=lessons.plan.held_out_names,
        history_seconds=network.history / network.radio.rate,
    )
    with open_caches(network, output, max(each.slots for each in lessons.outlines)) as (training, validation):
        lessons.fill(training, validation)
        network.fit(training.overview())
        card.baselines = _baselines(training, network)
        checkpoint = _checkpoint(output, card, training)
        run = Loop(network, training, validation, seed, checkpoint).train()
        card.validation = _calibrate(network, validation)
    card.body = network.body  # A method may shed, once trained, what only its teacher knew.
    card.curves, card.training_seconds, card.weights = run.curves, run.seconds, network.weights
    card = save_model(network, card, output)
    checkpoint.unlink(missing_ok=True)
    return card


@dataclass(frozen=True)
class Lessons:
    """The recordings to learn from, surveyed and split."""

    sources: Sequence[Source]
    facts: Sequence[Facts]
    plan: Plan
    outlines: Sequence[Outline]  # of the recordings that train or validate

    @classmethod
    def of(cls, sources: Sequence[Source], hold_out: str | Iterable[str], seed: int) -> "Lessons":
        sources = [source for source in sources if source.split != "test"]
        facts, outlines = [], []
        for source in sources:
            recording = source.load()
            facts.append(Facts.of(source, recording))
            outlines.append(Outline.of(recording))
        plan = plan_split(facts, hold_out, seed)
        used = sorted({part.index for part in plan.train + plan.validate})
        return cls(sources, facts, plan, [outlines[index] for index in used])

    def fill(self, training: Cache, validation: Cache) -> None:
        for cache, parts in (training, self.plan.train), (validation, self.plan.validate):
            for index, pieces in groupby(parts, key=lambda part: part.index):
                recording = self.sources[index].load()
                for _, first, stop in pieces:
                    cache.add(recording.cut(first, stop))
        if not (training.teaches and validation.teaches):
            raise RadioposeError(
                f"Too few labelled frames in {self.outlines[0].name} to train on some and validate on "
                "others. Record for longer, or check that the labels' confidence is above zero."
            )
        log.info(f"Training on {len(training):,} frames, and validating on {len(validation):,} others.")


@torch.no_grad()
def _calibrate(method: Method, validation: Cache) -> dict[str, float]:
    """Settle what is taken from held-out frames, and give the scores there."""
    method.finish(validation.overview())
    result = validate(method, validation)
    method.radius_scale.copy_(result.radius_scale())
    return {name: score for name, score in result.scores.items() if name != "error"}


def _build(name: str, recipe: Any, outlines: Sequence[Outline], seed: int) -> Method:
    kind, radio, body = find_method(name), common_radio(outlines), common_body(outlines)
    if radio.kind not in kind.kinds:
        raise RadioposeError(f"Method {name!r} cannot read `{radio.kind}`. Use the default method.")
    if kind.needs_joints and not body.joints:
        raise RadioposeError(f"Method {name!r} needs `keypoints`. Add labels, or use the default method.")
    torch.manual_seed(seed)
    return kind(radio, body, recipe)


def _baselines(training: Cache, method: Method) -> Baselines:
    keypoints, activities = training.poses()
    if not np.isfinite(keypoints).any():
        return Baselines()
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # for joints never seen
        mean = np.nanmean(keypoints, axis=0, dtype=np.float64)
        mean = np.where(np.isnan(mean), np.nanmean(mean, axis=0), mean)
        medians = {
            name: np.nanmedian(keypoints[activities == index], axis=0)
            for index, name in enumerate(method.body.activities)
            if (activities == index).any()
        }
    poses = {name: np.where(np.isnan(pose), mean, pose).tolist() for name, pose in medians.items()}
    return Baselines(mean_pose=mean.tolist(), activity_poses=poses)


def _checkpoint(output: Path, card: Card, training: Cache) -> Path:
    """Named after the settings and the data, so that only the same run resumes from it."""
    digest = hashlib.sha256(json.dumps([card.method, card.settings, training.digest()]).encode())
    output = output.resolve()
    return output.with_name(f"{output.name}.{digest.hexdigest()[:8]}.resume")
