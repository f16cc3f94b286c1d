"""Scoring a network on held-out takes while it trains, and calibrating its radii there."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch

from radiopose.core.skeleton import Skeleton
from radiopose.evaluation import metrics
from radiopose.learning.cache import Cache
from radiopose.learning.method import Method

# Validation takes are by the people who were trained on. A little over 90 % there leaves 90 % for others.
COVERAGE = 0.92
MOST_FRAMES = 100_000  # kept for scoring, from all over the validation takes


@dataclass(frozen=True)
class Validation:
    scores: dict[str, float]  # `error` picks the best epoch
    spreads_off: np.ndarray  # (frames, joints): each error in units of its spread; NaN where unknown

    def radius_scale(self) -> torch.Tensor:
        """The quantile of error over spread: split conformal prediction, for each joint that was seen."""
        known = np.isfinite(self.spreads_off)
        pooled = self.spreads_off[known]
        if not len(pooled):
            return torch.ones(known.shape[1])
        columns = [
            column[seen] if seen.sum() >= 20 else pooled
            for column, seen in zip(self.spreads_off.T, known.T, strict=True)
        ]
        return torch.tensor([np.quantile(column, COVERAGE) for column in columns], dtype=torch.float32)


@torch.no_grad()
def validate(method: Method, cache: Cache) -> Validation:
    method.eval()
    device, stride = method.radius_scale.device, -(-len(cache) // MOST_FRAMES) | 1
    seen: dict[str, list[np.ndarray]] = defaultdict(list)
    for take in cache.takes():
        state = [tensor.to(device) for tensor in method.initial_state(1)]
        for batch in take:
            batch = batch.to(device)
            answer, state = method.answer(batch.frames, batch.valid, state)
            labels = {"truth": batch.known_keypoints, "named": batch.activity, "declared": batch.empty}
            for key, values in (answer._asdict() | labels).items():
                if values is not None:
                    seen[key].append(values[0, ::stride].cpu().numpy().copy())
    return _score(method, {key: np.concatenate(parts) for key, parts in seen.items()})


def _score(method: Method, seen: dict[str, np.ndarray]) -> Validation:
    scores: dict[str, float | None] = {}
    off = np.empty((0, len(method.body.joints)))
    if "empty" in seen and (known := seen["declared"] >= 0).any():
        scores["presence_accuracy"] = 100 * np.mean((seen["empty"] > 0)[known, 0] == seen["declared"][known])
    if "activity" in seen and (known := seen["named"] >= 0).any():
        scores["activity_accuracy"] = 100 * np.mean(
            seen["activity"][known].argmax(-1) == seen["named"][known]
        )
    if "keypoints" in seen and np.isfinite(truth := seen["truth"]).any():
        distances = np.linalg.norm(seen["keypoints"] - truth, axis=-1)
        off = distances / seen.get("spread", 1)
        scores["mpjpe"] = distances[np.isfinite(truth[..., 0])].mean()
        scores["pck20"] = metrics.pck(seen["keypoints"], truth, Skeleton(method.body.joints))
    found = {key: float(value) for key, value in scores.items() if value is not None}
    accuracy = found.get("activity_accuracy", found.get("presence_accuracy", 0))
    return Validation(found | {"error": found.get("mpjpe", 100 - accuracy)}, off)
