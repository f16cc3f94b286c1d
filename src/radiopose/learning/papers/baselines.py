"""WiMose and WPFormer, on the one frame of amplitudes that every method of PowerSkel's Table V gets."""

import math
from typing import Any, Literal

from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from radiopose.inference.card import Body, Radio
from radiopose.learning.method import Batch
from radiopose.learning.papers import backbones
from radiopose.learning.papers.base import PaperMethod, PaperRecipe, Zoom, weighted_mean
from radiopose.learning.papers.wpformer import WpFormerNetwork


class WiMose(PaperMethod):
    class Recipe(PaperRecipe):
        epochs: int = Field(6, ge=1)
        batch: int = Field(4, ge=2)
        learning_rate: float = Field(1e-4, gt=0)
        width: int = Field(256, ge=4, le=2048)

    def __init__(self, radio: Radio, body: Body, recipe: Any) -> None:
        super().__init__(radio, body, recipe)
        backbone, features = backbones.wimose(*self.front.shape, recipe.width)
        regression = nn.Linear(features, 512), nn.ReLU(), nn.Linear(512, math.prod(self.pose))
        self.network = nn.Sequential(backbone, *regression)

    def estimate(self, pictures: Tensor) -> Tensor:
        return self.network(pictures).reshape(-1, *self.pose)

    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        output = self.estimate(self.front(batch.frames, batch.valid)).float()
        keypoints, confidence = self.labels(batch)
        huber = functional.huber_loss(output, keypoints, reduction="none", delta=0.75)
        return {"loss": weighted_mean((output - keypoints).square() + huber, confidence[..., None])}

    def published_schedule(self, progress: float) -> float:
        return 0.9 ** int(6 * progress)


class WpFormer(PaperMethod):
    class Recipe(PaperRecipe):
        epochs: int = Field(50, ge=1)
        batch: int = Field(32, ge=2)
        optimiser: Literal["sgd", "adam", "adamw"] = "sgd"
        width: int = Field(4, ge=1, le=128)
        zoom: Zoom = 2

    def __init__(self, radio: Radio, body: Body, recipe: Any) -> None:
        super().__init__(radio, body, recipe)
        self.network = WpFormerNetwork(self.front.shape, self.pose, recipe.width, recipe.zoom)

    def estimate(self, pictures: Tensor) -> Tensor:
        return self.network(pictures)

    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        output = self.estimate(self.front(batch.frames, batch.valid))
        keypoints, confidence = self.labels(batch)
        return {"loss": (confidence[..., None] * (output - keypoints)).square().mean()}

    def published_schedule(self, progress: float) -> float:
        return min(1, (1 - progress) * 50 / 30)  # level for 20 epochs of 50, then down to nothing
