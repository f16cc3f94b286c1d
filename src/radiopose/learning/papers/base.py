"""What the papers' methods share: the first stage, standardised labels and a choice of optimiser."""

import math
from typing import Annotated, Any, Literal

import torch
from pydantic import BeforeValidator, Field
from torch import Tensor

from radiopose.inference.card import Body, Radio
from radiopose.learning.method import Answer, Batch, Method, Recipe
from radiopose.learning.papers import front

Zoom = Annotated[Literal[1, 2, 4, 8], BeforeValidator(int)]


class PaperRecipe(Recipe):
    batch: int = Field(256, ge=2)  # batch normalisation needs two
    optimiser: Literal["sgd", "adam", "adamw"] = "adam"
    schedule: Literal["published", "linear"] = "published"
    saf: bool = True  # the working filter; radar points have none


class PaperMethod(Method):
    kinds = ("csi", "points")
    gradient_limit = math.inf
    centre: Tensor
    scale: Tensor

    def __init__(self, radio: Radio, body: Body, recipe: Any) -> None:
        # Neither paper can tell an empty room, even if the data has one.
        super().__init__(radio, body.model_copy(update={"knows_empty": False}), recipe)
        self.pose = len(body.joints), body.axes
        self.front = front.Front(radio, recipe.saf)
        self.register_buffer("centre", torch.zeros(self.pose))
        self.register_buffer("scale", torch.ones(()))

    def encode(self, radio: Tensor, rssi: Tensor | None) -> Tensor:
        return front.encode(radio, self.radio)

    def fit(self, sample: Batch) -> None:
        self.front.fit(sample.frames, sample.valid)
        keypoints = sample.known_keypoints.flatten(0, 1)
        centre = keypoints.nanmean(0)
        self.centre = torch.where(centre.isnan(), centre.nanmean(0), centre)
        self.scale = (keypoints - centre).square().nanmean().sqrt().clamp(min=1e-6)

    def labels(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Standardised keypoints (frames, joints, axes), 0 where unknown, and confidence (frames, joints)."""
        keypoints = (batch.keypoints - self.centre) / self.scale * (batch.weight[..., None] > 0)
        return keypoints.flatten(0, 1), batch.weight.flatten(0, 1)

    def estimate(self, pictures: Tensor) -> Tensor:
        """(frames, rows, columns) to standardised keypoints."""
        raise NotImplementedError

    def answer(self, frames: Tensor, valid: Tensor, state: list[Tensor]) -> tuple[Answer, list[Tensor]]:
        keypoints = self.centre + self.scale * self.estimate(self.front(frames, valid))
        return Answer(keypoints.reshape(frames.shape[0], -1, *self.pose)), state

    def optimisers(self) -> list[torch.optim.Optimizer]:
        recipe = self.recipe
        settings = {"lr": recipe.learning_rate, "weight_decay": recipe.weight_decay, "fused": True}
        if recipe.optimiser == "sgd":
            return [torch.optim.SGD(self.parameters(), momentum=0.9, **settings)]
        kind = torch.optim.AdamW if recipe.optimiser == "adamw" else torch.optim.Adam
        return [kind(self.parameters(), **settings)]

    def schedule(self, progress: float) -> float:
        published = self.recipe.schedule == "published"
        return self.published_schedule(progress) if published else super().schedule(progress)

    def published_schedule(self, progress: float) -> float:
        return 1.0


def weighted_mean(values: Tensor, weight: Tensor) -> Tensor:
    weight = weight.expand_as(values)
    return (values * weight).sum() / weight.sum().clamp(min=1e-6)
