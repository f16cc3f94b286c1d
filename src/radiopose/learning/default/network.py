"""The default method: a first stage for the radio, a stack with memory, and one head."""

import math

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from radiopose.inference.card import Body, Radio
from radiopose.learning import method
from radiopose.learning.default.csi import CsiStage, X
from radiopose.learning.default.memory import DilatedStack
from radiopose.learning.default.muon import Muon
from radiopose.learning.default.points import PointStage
from radiopose.learning.loop import has_bfloat16
from radiopose.learning.method import Answer, Batch, Method

STEP_SECONDS = 0.125
LAGS = 1, 2, 4, 8, 16  # in steps
CLIP_STEPS = 40
FRAMES_SEEN = {"csi": 6_000_000, "points": 2_000_000}  # in a run of the default length
NEAR = 0.2  # of a body's size: beyond it an error counts less and less


class DefaultMethod(Method):
    class Recipe(method.Recipe):
        batch: int = Field(16, ge=1)
        learning_rate: float = Field(7e-3, gt=0)
        weight_decay: float = Field(0.05, ge=0)
        width: int = Field(160, ge=8, le=4096)
        dropout: float = Field(0.1, ge=0, lt=1)

    kinds = ("csi", "points")
    needs_joints = False
    scores_whole_clip = True
    pace = 0.2
    mean_pose: Tensor
    size: Tensor

    def __init__(self, radio: Radio, body: Body, recipe: Recipe) -> None:
        super().__init__(radio, body, recipe)
        width, joints = recipe.width, len(body.joints)
        # Every lag is a multiple of the stride, so training can skip the frames between, which teach little.
        self.stride = 2 ** max(round(math.log2(radio.rate * X.get("step", STEP_SECONDS))), 0)
        lags = [self.stride * lag for lag in X.get("lags", LAGS)]
        self.history, self.clip = sum(lags), self.stride * X.get("clip", CLIP_STEPS)
        self.pace = X.get("pace", 0.2)
        self.stage = CsiStage(radio, width) if radio.kind == "csi" else PointStage(width)
        self.stack = DilatedStack(width, lags, recipe.dropout)
        self._outputs = [joints * body.axes, joints, len(body.activities), 1]
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU())
        self.out = nn.Linear(width, sum(self._outputs))
        self.register_buffer("mean_pose", torch.zeros(joints, body.axes))
        self.register_buffer("size", torch.ones(()))  # of a body, in the labels' unit

    def encode(self, radio: Tensor, rssi: Tensor | None) -> Tensor:
        return self.stage.encode(radio, rssi)

    def fit(self, sample: Batch) -> None:
        self.stage.fit(sample)
        poses = sample.keypoints.masked_fill(sample.weight[..., None] == 0, torch.nan).flatten(0, 1)
        if poses.isfinite().any():
            mean = poses.nanmean(dim=0)
            self.mean_pose.copy_(torch.where(mean.isnan(), mean.nanmean(dim=0), mean))
            centre = poses.nanmean(dim=1, keepdim=True) if len(mean) > 1 else mean
            self.size.copy_((poses - centre).norm(dim=-1).nanmean().clamp(min=1e-6))

    def initial_state(self, batch: int) -> list[Tensor]:
        return self.stage.initial_state(batch) + self.stack.initial_state(batch)

    def answer(self, frames: Tensor, valid: Tensor, state: list[Tensor]) -> tuple[Answer, list[Tensor]]:
        layers = len(self.stack.lags)
        x, strangeness, stage_state = self.stage(frames, valid, state[:-layers])
        x, stack_state = self.stack(torch.relu(x), state[-layers:])
        return self._read_out(x, strangeness), stage_state + stack_state

    def _read_out(self, x: Tensor, strangeness: Tensor | None) -> Answer:
        x = self.head(x)
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 would round a pose to centimetres
            offsets, spread, activity, empty = self.out(x.float()).split(self._outputs, dim=-1)
        body = self.body
        answer = Answer(
            activity=activity if body.activities else None,
            empty=empty if body.knows_empty else None,
            strangeness=strangeness,
        )
        if body.joints:
            keypoints = (offsets * self.size + self.mean_pose.flatten()).reshape(
                x.shape[0], -1, *self.mean_pose.shape
            )
            answer = answer._replace(keypoints=keypoints, spread=functional.softplus(spread - 1))
        return answer

    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        with torch.no_grad(), torch.autocast(self.size.device.type, enabled=False):
            batch = self.stage.augment(batch)
        scored = slice(int(torch.randint(self.stride, ())), None, self.stride)
        with torch.device(self.size.device):
            clips = len(batch.frames)
            stage_state, stack_state = (
                self.stage.initial_state(clips),
                self.stack.initial_state(clips, self.stride),
            )
        x, _, _ = self.stage(batch.frames, batch.valid, stage_state, scored)
        if X.get("mix"):
            lam = 1 - torch.rand(clips, 1, 1) ** 2 * X["mix"]
            x = x * lam.to(x.dtype) + x.roll(1, 0) * (1 - lam).to(x.dtype)
        answer = self._read_out(self.stack(torch.relu(x), stack_state, self.stride)[0], None)
        batch = Batch(**{key: values[:, scored] for key, values in vars(batch).items()})
        losses = {}
        if answer.keypoints is not None and answer.spread is not None:
            distance = (((answer.keypoints - batch.keypoints) / self.size).square().sum(dim=-1) + 1e-4).sqrt()
            weight = batch.weight / batch.weight.sum().clamp(min=1)
            near = X.get("near", NEAR)
            losses["pose"] = (0.2 + near) * (weight * torch.log1p(distance / near)).sum()
            surprise = distance.detach() / (answer.spread + 1e-3) + torch.log(answer.spread + 1e-3)
            losses["spread"] = 0.05 * (weight * surprise).sum()
        if answer.activity is not None:
            named = batch.activity.flatten()
            total = functional.cross_entropy(
                answer.activity.flatten(0, 1), named, ignore_index=-1, reduction="sum", label_smoothing=0.05
            )
            losses["activity"] = X.get("act", 0.3) * total / (named >= 0).sum().clamp(min=1)
        if answer.empty is not None:
            known = (batch.empty >= 0).float()
            total = functional.binary_cross_entropy_with_logits(
                answer.empty[..., 0], batch.empty.clamp(min=0), known, reduction="sum"
            )
            losses["presence"] = 0.5 * total / known.sum().clamp(min=1)
        return losses | {"loss": torch.stack(list(losses.values())).sum()}

    def default_epochs(self, frames: int) -> int:
        return min(max(FRAMES_SEEN[self.radio.kind] // frames, 10), 400)

    def optimisers(self) -> list[torch.optim.Optimizer]:
        recipe = self.recipe
        matrices = [
            p for p in self.parameters() if p.ndim == 2 and min(p.shape) >= 8 and p is not self.out.weight
        ]
        others = [p for p in self.parameters() if all(p is not matrix for matrix in matrices)]
        fast = recipe.mixed_precision and has_bfloat16(self.size.device)
        return [
            Muon(
                matrices, recipe.learning_rate, recipe.weight_decay, torch.bfloat16 if fast else torch.float32
            ),
            torch.optim.AdamW(others, recipe.learning_rate / 2, weight_decay=0, fused=True),
        ]
