"""The first stage for radar points: one small network over each point, pooled."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from radiopose.learning.default.memory import EVERY
from radiopose.learning.method import Batch

HIDDEN, FEATURES = 32, 64
KEPT_POINTS = 32  # of each frame while training


class PointStage(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(5))
        self.register_buffer("scale", torch.ones(5))
        self.each = nn.Sequential(nn.Linear(5, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, FEATURES), nn.ReLU())
        self.project = nn.Linear(2 * FEATURES, width)

    def encode(self, radio: Tensor, rssi: Tensor | None) -> Tensor:
        return torch.cat([radio[..., :4], torch.log(1 + radio[..., 4:].abs())], dim=-1)

    def initial_state(self, batch: int) -> list[Tensor]:
        return []

    def forward(
        self, frames: Tensor, valid: Tensor, state: list[Tensor], wanted: slice = EVERY
    ) -> tuple[Tensor, None, list[Tensor]]:
        frames, valid = frames[:, wanted], valid[:, wanted]
        standard = (frames - self.centre) * self.scale
        features = self.each(standard / torch.sqrt(1 + standard.abs()))
        used = valid.to(features.dtype).unsqueeze(-1)
        features = features * used
        pooled = [3 * features.sum(dim=2) / (used.sum(dim=2) + 4), features.amax(dim=2)]
        return self.project(torch.cat(pooled, dim=-1)), None, state

    def fit(self, sample: Batch) -> None:
        points = sample.frames[sample.valid]
        self.centre.copy_(points.median(dim=0).values)
        self.scale.copy_(1 / (points - self.centre).abs().mean(dim=0).clamp(min=1e-3))

    def augment(self, batch: Batch) -> Batch:
        kept = torch.rand_like(batch.frames[..., 0]) > 0.5 * torch.rand_like(batch.frames[:, :1, :1, 0])
        return replace(batch, valid=batch.valid & kept)
