"""The first stage for radar points: one small network over each point, and its mean."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from radiopose.core.skeleton import Skeleton
from radiopose.inference.card import Body
from radiopose.learning.default.memory import EVERY
from radiopose.learning.method import Batch

HIDDEN, FEATURES = 32, 128
DRAWN = 24  # points of each frame while training
SAME_AXES = 0.6  # m between a typical point and the body, within which radar and labels share axes
CHANGED, MIRRORED = 0.25, 0.15  # shares of training clips
SHIFT = 0.04, 0.04, 0.005  # m
STRETCH = 0.13  # a deviation of the logarithm, wide enough that height must be read from the points


class PointStage(nn.Module):
    centre: Tensor
    scale: Tensor
    feet: Tensor

    def __init__(self, body: Body, width: int) -> None:
        super().__init__()
        self._upright = (body.axes, body.unit, body.up) == (3, "m", "+z")
        self._mirror = Skeleton(body.joints).mirror
        self.register_buffer("centre", torch.zeros(5))
        self.register_buffer("scale", torch.ones(5))
        self.register_buffer("feet", torch.full((3,), torch.nan))  # NaN unless labels are in the radar's axes
        self.each = nn.Sequential(
            nn.Linear(5, HIDDEN), nn.ReLU(inplace=True), nn.Linear(HIDDEN, FEATURES), nn.ReLU(inplace=True)
        )
        self.project = nn.Linear(FEATURES + 1, width)

    def encode(self, radio: Tensor, rssi: Tensor | None) -> Tensor:
        return torch.cat([radio[..., :4], torch.log(1 + radio[..., 4:].abs())], dim=-1)

    def initial_state(self, batch: int) -> list[Tensor]:
        return []

    def forward(
        self, frames: Tensor, valid: Tensor, state: list[Tensor], wanted: slice = EVERY
    ) -> tuple[Tensor, None, list[Tensor]]:
        """`valid` may also say how many points each slot stands for."""
        standard, weight = (frames[:, wanted] - self.centre) * self.scale, valid[:, wanted].float()
        features = self.each(standard / torch.sqrt(1 + standard.abs()))  # Stray points lie far off.
        count = weight.sum(dim=-1, keepdim=True) + 4
        mean = ((3 * weight / count).unsqueeze(2) @ features).squeeze(2)
        return self.project(torch.cat([mean, torch.log(count) - 3], dim=-1)), None, state

    def fit(self, sample: Batch) -> None:
        points = sample.frames[sample.valid]
        if len(points):
            self.centre.copy_(points.median(dim=0).values)
            self.scale.copy_(1 / (points - self.centre).abs().mean(dim=0).clamp(min=1e-3))
        if self._upright:
            joints = sample.known_keypoints
            cloud = sample.frames[..., :3].masked_fill(~sample.valid[..., None], torch.nan)
            apart = (cloud.nanmedian(dim=2).values - joints.nanmean(dim=2)).norm(dim=-1)
            if apart.nanmedian() < SAME_AXES:
                self.feet.copy_(joints.nanmean(dim=(0, 1, 2)))
                self.feet[2] = joints[..., 2].nanmean(dim=(0, 1)).nan_to_num(torch.inf).min()

    def augment(self, batch: Batch) -> Batch:
        """A few points drawn from each frame, of a person of another size in another place."""
        draw = min(DRAWN, batch.valid.shape[-1])
        slots = (torch.rand_like(batch.frames[..., 0]) + batch.valid).topk(draw, sorted=False).indices
        points = batch.frames.gather(2, slots.unsqueeze(-1).expand(-1, -1, -1, 5))
        count = batch.valid.sum(dim=-1, keepdim=True) * torch.exp(
            0.15 * torch.randn_like(points[:, :1, :1, 0])
        )
        valid = batch.valid.gather(2, slots)
        points[..., 4] += 0.2 * torch.randn_like(points[:, :1, :1, 4])
        batch = replace(
            batch, frames=points, valid=valid * count / valid.sum(dim=-1, keepdim=True).clamp(min=1)
        )
        return self._moved(batch) if self.feet.isfinite().all() else batch

    def _moved(self, batch: Batch) -> Batch:
        clips, device = len(batch.frames), self.feet.device
        changed = torch.rand(clips, 1, 1, 1, device=device) < CHANGED
        size, build, shift = torch.randn(3, clips, 1, 1, 3, device=device) * changed
        stretch = torch.exp(STRETCH * (0.6 * size[..., :1] + 0.4 * build))
        mirrored = (torch.rand(clips, device=device) < MIRRORED) & bool(self._mirror)
        stretch[mirrored, ..., 0] *= -1
        shift = self.feet * (1 - stretch) + shift * torch.tensor(SHIFT, device=device)
        keypoints, weight = batch.keypoints * stretch + shift, batch.weight.clone()
        if self._mirror:
            keypoints[mirrored], weight[mirrored] = (
                x[mirrored][:, :, self._mirror] for x in (keypoints, weight)
            )
        batch.frames[..., :3] = batch.frames[..., :3] * stretch + shift
        activity = batch.activity.masked_fill(mirrored[:, None], -1)  # A left lunge has become a right one.
        return replace(batch, keypoints=keypoints, weight=weight, activity=activity)
