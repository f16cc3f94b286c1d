"""PowerSkel's CKDformer: students that learn from the labels and from their own mean."""

import math
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from radiopose.inference.card import Body, Radio
from radiopose.learning.method import Batch
from radiopose.learning.papers import augmentation, backbones
from radiopose.learning.papers.base import PaperMethod, PaperRecipe, weighted_mean
from radiopose.learning.papers.conformer import conformer
from radiopose.learning.papers.transport import sinkhorn, sorted_transport

LAYERS = 4
VIEWS = augmentation.strong, augmentation.weak  # the students take these in turn


class CkdFormer(PaperMethod):
    class Recipe(PaperRecipe):
        epochs: int = Field(300, ge=1)
        optimiser: Literal["sgd", "adam", "adamw"] = "sgd"
        weight_decay: float = Field(5e-4, ge=0)
        width: int = Field(612, ge=1, le=4096)
        students: int = Field(2, ge=1, le=64)
        shared: bool = True  # one backbone for all students
        augment: bool = True
        transport: Literal["sorted", "sinkhorn"] = "sorted"
        beta: float = Field(0.5, gt=0, le=1)  # the data loss's share; 1 turns distillation off

    def __init__(self, radio: Radio, body: Body, recipe: Any) -> None:
        super().__init__(radio, body, recipe)
        built = [self.backbone() for _ in range(1 if recipe.shared else recipe.students)]
        self.backbones = nn.ModuleList(backbone for backbone, _ in built)
        self.heads = nn.ModuleList(self._head(built[0][1]) for _ in range(recipe.students))

    def backbone(self) -> tuple[nn.Module, int]:
        """The network, and how many features it gives."""
        return conformer(math.prod(self.front.shape), self.recipe.width, LAYERS), self.recipe.width

    def estimate(self, pictures: Tensor) -> Tensor:
        features = [backbone(pictures) for backbone in self.backbones]
        return self._regress(features * (len(self.heads) // len(features))).mean(0)

    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        recipe, pictures = self.recipe, self.front(batch.frames, batch.valid)
        views = [VIEWS[n % 2](pictures) if recipe.augment else pictures for n in range(recipe.students)]
        if recipe.shared:
            features = self.backbones[0](torch.cat(views)).chunk(len(views))
        else:
            features = [backbone(view) for backbone, view in zip(self.backbones, views, strict=True)]
        outputs = self._regress(features).float()
        keypoints, confidence = self.labels(batch)
        data = weighted_mean((outputs - keypoints).abs(), confidence[..., None])
        if recipe.students == 1 or recipe.beta == 1:
            return {"loss": data, "data": data}
        coordinates = (outputs + self.centre / self.scale).flatten(2)
        distance = sinkhorn if recipe.transport == "sinkhorn" else sorted_transport
        transport = distance(coordinates, coordinates.detach().mean(0)).mean()
        loss = recipe.beta * data + (1 - recipe.beta) * transport  # equation 21
        return {"loss": loss, "data": data, "transport": transport}

    def _head(self, features: int) -> nn.Module:
        hidden = nn.Linear(features, 128), nn.ReLU(), nn.Linear(128, 256), nn.ReLU()
        return nn.Sequential(*hidden, nn.Linear(256, math.prod(self.pose)))

    def _regress(self, features: list[Tensor]) -> Tensor:
        """(students, frames, joints, axes)."""
        outputs = [head(own).reshape(-1, *self.pose) for head, own in zip(self.heads, features, strict=True)]
        return torch.stack(outputs)


class Conformer(CkdFormer):
    class Recipe(CkdFormer.Recipe):
        students: int = Field(1, ge=1, le=1)
        augment: bool = False


class ShuffleNet(CkdFormer):
    class Recipe(CkdFormer.Recipe):
        width: int = Field(116, ge=2, le=1024)

    def backbone(self) -> tuple[nn.Module, int]:
        return backbones.shufflenet(*self.front.shape, self.recipe.width)


class ResNet50(CkdFormer):
    class Recipe(CkdFormer.Recipe):
        width: int = Field(64, ge=8, le=256)  # narrower, it can crash as noted in `Residual`

    def backbone(self) -> tuple[nn.Module, int]:
        return backbones.resnet50(*self.front.shape, self.recipe.width)
