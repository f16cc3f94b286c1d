"""What a method is: a network with its loss and its default recipe."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import torch
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from torch import Tensor, nn

from radiopose.core.errors import RadioposeError, listed
from radiopose.inference.card import Body, Radio

# Name: "module:class", imported on first use.
METHODS = {
    "default": ".default.network:DefaultMethod",
    "ckdformer": ".papers.ckdformer:CkdFormer",
    "conformer": ".papers.ckdformer:Conformer",
    "shufflenet": ".papers.ckdformer:ShuffleNet",
    "resnet50": ".papers.ckdformer:ResNet50",
    "wisppn": ".papers.pam:Wisppn",
    "wimose": ".papers.baselines:WiMose",
    "wpformer": ".papers.baselines:WpFormer",
    "pam": ".papers.pam:Pam",
    "activity": ".papers.activity:Activity",
}


class Recipe(BaseModel):
    """How to train. Each method subclasses this with its own defaults and settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    epochs: int | None = Field(None, ge=1)  # None: as many as `Method.default_epochs` says
    budget: float | None = Field(None, gt=0)  # seconds; the schedule is squeezed to fit
    batch: int = Field(256, ge=1)  # clips in a step
    learning_rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(0.0, ge=0)
    mixed_precision: bool = True  # bfloat16, where the processor has it


@dataclass
class Batch:
    """Clips of consecutive frames. Labels count only where their weight is above zero."""

    frames: Tensor  # (batch, time, ...), as `Method.encode` gave them
    valid: Tensor  # (batch, time, links or slots), bool
    keypoints: Tensor  # (batch, time, joints, axes), in the labels' unit; 0 where unknown
    weight: Tensor  # (batch, time, joints): confidence; 0 where unknown
    activity: Tensor  # (batch, time), index into `Body.activities`; -1 where unknown
    empty: Tensor  # (batch, time): 1 declared empty, 0 a person, -1 unknown

    @property
    def known_keypoints(self) -> Tensor:
        """With NaN where unknown."""
        return self.keypoints.masked_fill(self.weight[..., None] == 0, torch.nan)

    def to(self, device: torch.device) -> "Batch":
        return Batch(**{key: tensor.to(device) for key, tensor in vars(self).items()})


class Answer(NamedTuple):
    """What a network says. It leaves out what it cannot tell."""

    keypoints: Tensor | None = None  # (batch, time, joints, axes), in the labels' unit
    spread: Tensor | None = None  # (batch, time, joints), in proportion to the expected error
    activity: Tensor | None = None  # (batch, time, activities), logits
    empty: Tensor | None = None  # (batch, time, 1), above 0 if nobody is there
    strangeness: Tensor | None = None  # (batch, time, 1), above 1 if the radio is unfamiliar


class Method(nn.Module):
    """`answer(encode(radio))` is what gets exported, so both must be causal and trace to ONNX."""

    Recipe: ClassVar[type[Recipe]] = Recipe
    kinds: ClassVar[tuple[str, ...]] = ("csi",)  # of radio that it takes
    needs_joints: ClassVar[bool] = True
    clip = 1  # frames in a training clip
    history = 0  # earlier frames that an answer depends on
    pace = 0.0  # clips are played up to exp(pace) times faster or slower
    scores_whole_clip = False  # otherwise a clip ends on a labelled frame, and counts as that one frame
    gradient_limit = 1.0  # on the norm
    radius_scale: Tensor

    def __init__(self, radio: Radio, body: Body, recipe: Any) -> None:
        super().__init__()
        self.radio, self.body, self.recipe = radio, body, recipe
        self.register_buffer("radius_scale", torch.ones(len(body.joints)))  # from spread to radius

    @property
    def weights(self) -> int:
        """How many learned numbers the deployed model has."""
        return sum(parameter.numel() for parameter in self.parameters())

    def encode(self, radio: Tensor, rssi: Tensor | None) -> Tensor:
        """Features of each frame alone, with nothing learned or fitted, so that they can be cached.

        Args:
            radio: points (batch, time, slots, 5), or CSI (batch, time, links, subcarriers), with twice
                the last axis, real and imaginary in turn, if `Radio.phase`. A lost packet repeats
                the link's last good one, or is zero if there was none.
            rssi: (batch, time, links), dBm, 0 if unknown; None for points.
        """
        return radio

    def fit(self, sample: Batch) -> None:
        """Take statistics from training clips into buffers, before the first step."""

    def initial_state(self, batch: int) -> list[Tensor]:
        """Zeros, each with the batch as its first axis."""
        return []

    def answer(self, frames: Tensor, valid: Tensor, state: list[Tensor]) -> tuple[Answer, list[Tensor]]:
        raise NotImplementedError

    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        """Augment a batch and give its `loss`, with any other terms worth a curve. Progress is 0 to 1."""
        raise NotImplementedError

    def default_epochs(self, frames: int) -> int:
        return 20

    def optimisers(self) -> list[torch.optim.Optimizer]:
        recipe = self.recipe
        return [torch.optim.AdamW(self.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay)]

    def schedule(self, progress: float) -> float:
        """The factor on the learning rate: a short rise, then a straight fall."""
        return min(0.1 + 30 * progress, 1 - progress)

    def finish(self, sample: Batch) -> None:
        """Calibrate on held-out clips, after the best epoch's weights are restored."""

    def drift(self, sample: Batch) -> float | None:
        """How far the clips' static channel lies from the one learned; None if only labels can tell."""
        return None

    def start_adapting(self, sample: Batch, labelled: bool) -> None:
        """Take in what clips of a changed room tell without training, and prepare for a gentle run."""
        gentle = {"learning_rate": self.recipe.learning_rate / 10, "epochs": self.recipe.epochs or 20}
        self.recipe = self.recipe.model_copy(update=gentle)


def find_method(name: str) -> type[Method]:
    if name not in METHODS:
        raise RadioposeError(f"There is no method {name!r}. Choose from {listed(METHODS, most=20)}.")
    module, _, attribute = METHODS[name].partition(":")
    return getattr(import_module(module, __package__), attribute)


def make_recipe(name: str, settings: dict[str, Any]) -> Recipe:
    recipe = find_method(name).Recipe
    try:
        return recipe(**{key: value for key, value in settings.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise RadioposeError(
            f"Setting {'.'.join(map(str, fault['loc']))}={fault['input']!r}: {fault['msg']}. "
            f"The settings of method {name!r} are {listed(recipe.model_fields, most=40)}."
        ) from error
