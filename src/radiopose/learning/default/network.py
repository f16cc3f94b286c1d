"""The default method: a first stage for the radio, a stack with memory, and one head."""

import logging
import math
from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from radiopose.inference.card import Body, Radio
from radiopose.learning.default.csi import CsiStage
from radiopose.learning.default.losses import losses, yes_or_no
from radiopose.learning.default.memory import DilatedStack
from radiopose.learning.default.muon import Muon
from radiopose.learning.default.points import PointStage
from radiopose.learning.default.scenes import with_company, with_departures
from radiopose.learning.loop import has_bfloat16
from radiopose.learning.method import Answer, Batch, Method, Recipe

STEP_SECONDS = 0.125
LAGS = 1, 2, 4, 8, 16  # in steps
CLIP_STEPS = 40
LARGEST_BLIND_DRIFT = 1.5  # deviations; beyond it, only labels can make a room familiar again
RESCALE, ADAPTING_RATE, ADAPTING_FRAMES = 0.5, 0.02, 300_000

log = logging.getLogger(__name__)


class Schooling(NamedTuple):
    frames: int  # seen in a run of the default length
    near: float  # see `losses`
    dropout: float


SCHOOLING = {"csi": Schooling(12_000_000, 0.2, 0.1), "points": Schooling(4_000_000, 1.0, 0.03)}


class DefaultRecipe(Recipe):
    batch: int = Field(16, ge=1)
    learning_rate: float = Field(0.01, gt=0)
    weight_decay: float = Field(0.15, ge=0)
    width: int = Field(160, ge=8, le=4096)


class DefaultMethod(Method):
    Recipe = DefaultRecipe
    kinds = ("csi", "points")
    needs_joints = False
    scores_whole_clip = True
    pace = 0.2
    mean_pose: Tensor
    body_size: Tensor
    company_scale: Tensor
    doubt: Tensor

    def __init__(self, radio: Radio, body: Body, recipe: DefaultRecipe) -> None:
        super().__init__(radio, body, recipe)
        width, joints = recipe.width, len(body.joints)
        # Every lag is a multiple of the stride, so training can skip the frames between, which teach little.
        self.stride = 2 ** min(max(round(math.log2(radio.rate * STEP_SECONDS)), 0), 5)
        lags = [self.stride * lag for lag in LAGS]
        self.history, self.clip = sum(lags), self.stride * CLIP_STEPS
        # With only a name to learn for each take, a network would learn the take's levels by heart.
        self.stage = CsiStage(radio, width, bool(joints)) if radio.kind == "csi" else PointStage(body, width)
        self.stack = DilatedStack(width, lags, SCHOOLING[radio.kind].dropout)
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU())
        self._outputs = [joints * body.axes, joints, len(body.activities), 1, 1]
        self.out = nn.Linear(width, sum(self._outputs))
        self.register_buffer("mean_pose", torch.zeros(joints, body.axes))
        self.register_buffer("body_size", torch.ones(()))  # in the labels' unit
        self.register_buffer("company_scale", torch.zeros(()))  # a second person's logit to strangeness
        self.register_buffer("doubt", torch.zeros(()))  # the least strangeness
        self._adapting, self._empty_weight = False, 1.0

    def encode(self, radio: Tensor, rssi: Tensor | None) -> Tensor:
        return self.stage.encode(radio, rssi)

    def initial_state(self, batch: int, stride: int = 1) -> list[Tensor]:
        with torch.device(self.doubt.device):
            return self.stage.initial_state(batch) + self.stack.initial_state(batch, stride)

    def answer(self, frames: Tensor, valid: Tensor, state: list[Tensor]) -> tuple[Answer, list[Tensor]]:
        answer, company, state = self._run(frames, valid, state, slice(None, None, 1))
        if answer.strangeness is not None:
            strangeness = torch.maximum(answer.strangeness, company * self.company_scale)
            answer = answer._replace(strangeness=torch.maximum(strangeness, self.doubt))
        return answer, state

    def _run(
        self, frames: Tensor, valid: Tensor, state: list[Tensor], wanted: slice
    ) -> tuple[Answer, Tensor, list[Tensor]]:
        """For the `wanted` frames. Also gives the logit (batch, time, 1) that a second person is there."""
        body, layers = self.body, len(self.stack.lags)
        x, strangeness, stage_state = self.stage(frames, valid, state[:-layers], wanted)
        x, stack_state = self.stack(torch.relu(x), state[-layers:], wanted.step)
        x = self.head(x)
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 would round a pose to centimetres
            offsets, spread, activity, empty, company = self.out(x.float()).split(self._outputs, dim=-1)
        answer = Answer(
            activity=activity if body.activities else None,
            empty=empty if body.knows_empty else None,
            strangeness=strangeness,
        )
        if body.joints:
            offsets = offsets.reshape(x.shape[0], -1, len(body.joints), body.axes)
            keypoints = self.mean_pose + self.body_size * offsets
            answer = answer._replace(keypoints=keypoints, spread=nn.functional.softplus(spread))
        return answer, company, stage_state + stack_state

    def fit(self, sample: Batch) -> None:
        self.stage.fit(sample)
        # Empty takes are usually few, and count for more.
        self._empty_weight = float(((sample.empty == 0).sum() / ((sample.empty == 1).sum() + 1)).clamp(1, 4))
        poses = sample.known_keypoints.flatten(0, 1)
        if poses.isfinite().any():
            mean = poses.nanmean(dim=0)
            self.mean_pose.copy_(torch.where(mean.isnan(), mean.nanmean(dim=0), mean))
            centre = poses.nanmean(dim=1, keepdim=True) if len(mean) > 1 else mean
            self.body_size.copy_((poses - centre).norm(dim=-1).nanmean().clamp(min=1e-6))

    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        with torch.no_grad(), torch.autocast(self.doubt.device.type, enabled=False):
            accompanied = torch.zeros_like(batch.empty[:, 0], dtype=torch.bool)
            if self.body.knows_empty:
                batch = with_departures(batch)
            if isinstance(self.stage, CsiStage) and self.body.joints:
                batch, accompanied = with_company(batch, self.stage.channel)
            batch = self.stage.augment(batch)
        scored = slice(int(torch.randint(self.stride, ())), None, self.stride)
        state = self.initial_state(len(batch.frames), self.stride)
        answer, company, _ = self._run(batch.frames, batch.valid, state, scored)
        batch = Batch(**{key: values[:, scored] for key, values in vars(batch).items()})
        terms = losses(answer, batch, self.body_size, SCHOOLING[self.radio.kind].near, self._empty_weight)
        terms["company"] = 0.2 * yes_or_no(company, accompanied[:, None]).mean()
        return terms | {"loss": torch.stack(list(terms.values())).sum()}

    def finish(self, sample: Batch) -> None:
        """Raise the bar for `unfamiliar` where radio that is known to be right would come near it."""
        if isinstance(self.stage, CsiStage):
            state = self.initial_state(len(sample.frames))
            answer, company, _ = self._run(sample.frames, sample.valid, state, slice(None, None, 1))
            assert answer.strangeness is not None
            self.stage.familiar.div_((1.3 * answer.strangeness.quantile(0.995)).clamp(min=1))
            self.company_scale.copy_(1 / (company.quantile(0.995) + 1).clamp(min=2))

    @torch.no_grad()
    def start_adapting(self, sample: Batch, labelled: bool) -> None:
        if not isinstance(self.stage, CsiStage):
            super().start_adapting(sample, labelled)
            return
        channel = self.stage.channel
        channel.recentre(shift := channel.shift(sample, self._empty_frames(sample)))
        if labelled:
            # The network itself stays as it is, so it forgets nothing that the new takes leave out.
            self._adapting = True
            self.doubt.zero_()
            self.requires_grad_(False)
            channel.requires_grad_(True)
            channel.rescale(sample, RESCALE)
        elif channel.size_of(shift) > LARGEST_BLIND_DRIFT:
            self.doubt.fill_(1.01)
            log.warning(
                "The room has changed too much: frames will stay `unfamiliar` until adapted with labels."
            )

    @torch.no_grad()
    def drift(self, sample: Batch) -> float | None:
        if not isinstance(self.stage, CsiStage):
            return None
        channel = self.stage.channel
        return channel.size_of(channel.shift(sample, self._empty_frames(sample)))

    def _empty_frames(self, sample: Batch) -> Tensor:
        """(batch, time): those declared empty, or undeclared and seeming so."""
        answer, _ = self.answer(sample.frames, sample.valid, self.initial_state(len(sample.frames)))
        seeming = False if answer.empty is None else answer.empty[..., 0] > 0
        return (sample.empty == 1) | (sample.empty < 0) & seeming

    def default_epochs(self, frames: int) -> int:
        if self._adapting:
            return min(max(ADAPTING_FRAMES // frames, 1), 500)
        return min(max(SCHOOLING[self.radio.kind].frames // frames, 10), 600)

    def optimisers(self) -> list[torch.optim.Optimizer]:
        recipe, learned = self.recipe, [each for each in self.parameters() if each.requires_grad]
        if self._adapting:
            return [torch.optim.Adam(learned, ADAPTING_RATE)]
        hidden = [each for each in learned if each.ndim == 2 and each is not self.out.weight]
        matrices = [each for each in hidden if min(each.shape) >= 8]
        fast = recipe.mixed_precision and has_bfloat16(self.doubt.device)
        others = [each for each in learned if all(each is not matrix for matrix in matrices)]
        return [
            Muon(
                matrices,
                recipe.learning_rate,
                recipe.weight_decay,
                torch.bfloat16 if fast else torch.float32,
            ),
            torch.optim.AdamW(others, recipe.learning_rate / 2, weight_decay=0, fused=True),
        ]
