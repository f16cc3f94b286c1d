"""Activity recognition: a teacher that sees skeletons teaches a student that hears only radio."""

import math
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from radiopose.core.errors import RadioposeError
from radiopose.inference.card import Body, Radio
from radiopose.learning.method import Answer, Batch
from radiopose.learning.papers.base import PaperMethod, PaperRecipe, weighted_mean
from radiopose.learning.papers.distillation import TEMPERATURE, Review, logit_terms, warm_up

LAGS = 1, 3, 9  # of each stage's three taps, in steps
STEPS_PER_SECOND = 15


class Classifier(nn.Module):
    """Three causal stages of dilated convolution."""

    def __init__(self, inputs: int, width: int, classes: int, step: int) -> None:
        super().__init__()
        self.width, self.lags = width, [lag * step for lag in LAGS]
        self.entry = nn.Sequential(nn.Linear(inputs, width), nn.ReLU())
        self.stages = nn.ModuleList(nn.Linear(3 * width, width) for _ in LAGS)
        self.exit = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, classes))

    def initial_state(self, batch: int) -> list[Tensor]:
        return [torch.zeros(batch, 2 * lag, self.width) for lag in self.lags]

    def forward(
        self, frames: Tensor, state: list[Tensor] | None = None
    ) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """(clips, time, inputs) to logits, each stage's features (clips, width, time) and the next state."""
        values, features, kept = self.entry(frames), [], []
        state = state or [past.to(values) for past in self.initial_state(len(frames))]
        for stage, lag, past in zip(self.stages, self.lags, state, strict=True):
            line = torch.cat([past, values], 1)
            values = values + stage(torch.cat([line[:, : -2 * lag], line[:, lag:-lag], values], -1)).relu()
            features.append(values.transpose(1, 2))
            kept.append(line[:, -2 * lag :])
        return self.exit(values), features, kept


class Activity(PaperMethod):
    """The teacher learns from the labels alongside the student, and is dropped when training ends."""

    class Recipe(PaperRecipe):
        epochs: int = Field(20, ge=1)
        batch: int = Field(16, ge=1)
        schedule: Literal["linear"] = "linear"
        saf: bool = False
        width: int = Field(64, ge=1, le=2048)
        distillation: Literal["ckd", "rkd", "kd", "none"] = "ckd"

    scores_whole_clip = True

    def __init__(self, radio: Radio, body: Body, recipe: Any) -> None:
        super().__init__(radio, body, recipe)
        if not body.activities:
            raise RadioposeError(
                "Method 'activity' needs takes of two or more kinds. Give each an `activity`."
            )
        sizes = recipe.width, len(body.activities), max(round(radio.rate / STEPS_PER_SECOND), 1)
        self.student = Classifier(math.prod(self.front.shape), *sizes)
        self.history = 2 * sum(self.student.lags)
        self.clip = 2 * self.history
        taught = body.joints and recipe.distillation != "none"
        self.teacher = Classifier(math.prod(self.pose), *sizes) if taught else None
        self.review = Review(len(LAGS), recipe.width) if taught and recipe.distillation == "rkd" else None

    def initial_state(self, batch: int) -> list[Tensor]:
        return self.student.initial_state(batch)

    def answer(self, frames: Tensor, valid: Tensor, state: list[Tensor]) -> tuple[Answer, list[Tensor]]:
        logits, _, state = self.student(self._heard(frames, valid), state)
        return Answer(activity=logits), state

    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        student, features, _ = self.student(self._heard(batch.frames, batch.valid))
        named, truth = batch.activity >= 0, batch.activity.clamp(min=0)
        entropy = _cross_entropy(student, truth, named)
        if self.teacher is None:
            return {"loss": entropy, "cross_entropy": entropy}
        skeletons, seen = self._skeletons(batch)
        teacher, guides, _ = self.teacher(skeletons)
        own = _cross_entropy(teacher, truth, named & seen)
        terms = logit_terms(
            self.recipe.distillation, student.float(), teacher.detach().float(), truth, TEMPERATURE
        )
        terms = {name: weighted_mean(values, named & seen) for name, values in terms.items()}
        if self.review:
            terms["rkd"] = self.review(features, [guide.detach().float() for guide in guides], seen)
        loss = entropy + own + warm_up(progress) * sum(terms.values())
        return {"loss": loss, "cross_entropy": entropy, "teacher_cross_entropy": own} | terms

    def finish(self, sample: Batch) -> None:
        self.teacher = self.review = None
        self.body = Body(activities=self.body.activities)
        self.centre, self.radius_scale = torch.zeros(0, self.body.axes), torch.ones(0)

    def _heard(self, frames: Tensor, valid: Tensor) -> Tensor:
        return self.front(frames, valid).reshape(frames.shape[0], -1, math.prod(self.front.shape))

    def _skeletons(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each joint held at its last label, (clips, time, values), and the frames that have had any."""
        keypoints = self.labels(batch)[0].view_as(batch.keypoints)
        known = batch.weight > 0
        last = (known * torch.arange(known.shape[1], device=known.device)[:, None]).cummax(1).values
        held = keypoints.gather(1, last[..., None].expand_as(keypoints))
        return held.flatten(2), known.any(-1).cumsum(1) > 0


def _cross_entropy(logits: Tensor, truth: Tensor, counted: Tensor) -> Tensor:
    return weighted_mean(functional.cross_entropy(logits.float().mT, truth, reduction="none"), counted)
