"""The pose adjacency method of the correlated distillation paper, and WiSPPN, from which it descends."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from torch import Tensor, nn
from torch.nn import functional

from radiopose.inference.card import Body, Radio
from radiopose.learning.method import Batch
from radiopose.learning.papers.adjacency import BINS, AdjacencyNetwork, adjacency, camera_teacher, diagonal
from radiopose.learning.papers.base import PaperMethod, PaperRecipe, Zoom, weighted_mean
from radiopose.learning.papers.distillation import TEMPERATURE, logit_terms, warm_up

BINS_WEIGHT = 0.1  # of the losses on bins, beside the matrix's


class Pam(PaperMethod):
    class Recipe(PaperRecipe):
        epochs: int = Field(20, ge=1)
        batch: int = Field(32, ge=2)
        saf: bool = False
        width: int = Field(16, ge=1, le=512)
        zoom: Zoom = 2  # the encoder's picture has this many pixels for each joint
        depth: Annotated[Literal[18, 34, 50], BeforeValidator(int)] = 18
        encoder: Literal["interpolate", "transposed"] = "interpolate"
        distillation: Literal["ckd", "kd", "none"] = "ckd"

    def __init__(self, radio: Radio, body: Body, recipe: Any) -> None:
        super().__init__(radio, body, recipe)
        sizes = recipe.width, recipe.zoom, recipe.depth
        self.network = AdjacencyNetwork(self.front.shape, self.pose, *sizes, recipe.encoder == "transposed")
        self.bins = (
            None if recipe.distillation == "none" else nn.Linear(self.network.hidden, body.axes * BINS)
        )

    @property
    def weights(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def estimate(self, pictures: Tensor) -> Tensor:
        return self.network(pictures)

    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        features = self.network.features(self.front(batch.frames, batch.valid))
        keypoints, confidence = self.labels(batch)
        truth, weight = adjacency(keypoints, confidence)
        matrix = (weight * (self.network.matrix(features) - truth)).square().mean()
        if self.bins is None:
            return {"loss": matrix, "matrix": matrix}
        student = self.bins(diagonal(features)).float().unflatten(-1, (-1, BINS))
        teacher, true_bin = camera_teacher(keypoints, confidence)
        distilled = logit_terms(self.recipe.distillation, student, teacher, true_bin, TEMPERATURE)
        entropy = functional.cross_entropy(student.movedim(-1, 1), true_bin, reduction="none")
        terms = {"cross_entropy": entropy} | distilled
        terms = {name: weighted_mean(values, confidence[..., None]) for name, values in terms.items()}
        on_bins = terms["cross_entropy"] + warm_up(progress) * sum(terms[name] for name in distilled)
        return {"loss": matrix + BINS_WEIGHT * on_bins, "matrix": matrix} | terms

    def published_schedule(self, progress: float) -> float:
        return 0.3 ** sum(20 * progress >= epoch for epoch in (7, 10, 18))


class Wisppn(Pam):
    class Recipe(Pam.Recipe):
        saf: bool = True
        distillation: Literal["none"] = "none"

    def published_schedule(self, progress: float) -> float:
        return 0.5 ** sum(20 * progress >= epoch for epoch in (10, 15))
