"""The first stage of the papers' networks: a frame of radio as a standardised picture."""

import torch
from torch import Tensor, nn

from radiopose.inference.card import Radio
from radiopose.learning.papers.saf import SparseAdaptiveFilter

FITTED_FRAMES = 4000
CELLS = 12  # of the radar's grid, along each axis
OUTLYING = 0.02  # share of the points that lie beyond each end of an axis


def encode(radio: Tensor, kind: Radio) -> Tensor:
    """CSI as amplitudes, without each packet's gain unless that is coherent. Points stay as they are."""
    if kind.kind == "points":
        return radio
    values = torch.sqrt(radio[..., 0::2] ** 2 + radio[..., 1::2] ** 2) if kind.phase else radio
    return (
        values if kind.coherent else values / values.square().mean(-1, keepdim=True).sqrt().clamp(min=1e-20)
    )


class PointGrid(nn.Module):
    """Radar points as a picture. Rows are heights; columns hold counts by x, counts by y and Doppler by x."""

    low: Tensor
    cell: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("low", torch.zeros(3))
        self.register_buffer("cell", torch.ones(3))

    def fit(self, points: Tensor) -> None:
        """From (points, 5)."""
        if len(points):
            low, high = points[:, :3].quantile(torch.tensor([OUTLYING, 1 - OUTLYING]), dim=0)
            self.low, self.cell = low, (high - low).clamp(min=1e-3) / (CELLS - 1)

    def forward(self, points: Tensor, valid: Tensor) -> Tensor:
        """(frames, slots, 5) and (frames, slots) to (frames, CELLS, 3 CELLS)."""
        place = (points[..., :3] - self.low) / self.cell
        shares = (1 - (place[..., None] - torch.arange(CELLS, device=place.device)).abs()).relu()
        x, y, z = shares.unbind(2)
        sums = (z * valid[..., None]).transpose(1, 2) @ torch.cat([x, y, x * points[..., 3:4]], -1)
        return sums.sign() * sums.abs().log1p()


class Front(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, radio: Radio, saf: bool) -> None:
        super().__init__()
        self.grid = PointGrid() if radio.kind == "points" else None
        self.shape = (CELLS, 3 * CELLS) if self.grid else (len(radio.links), len(radio.subcarriers))
        self.saf = SparseAdaptiveFilter(*self.shape) if saf and not self.grid else None
        self.register_buffer("mean", torch.zeros(self.shape))
        self.register_buffer("deviation", torch.ones(self.shape))

    def fit(self, frames: Tensor, valid: Tensor) -> None:
        chosen = torch.randperm(valid[..., 0].numel())[:FITTED_FRAMES]
        frames, valid = frames.flatten(0, 1)[chosen], valid.flatten(0, 1)[chosen]
        if self.grid:
            self.grid.fit(frames[valid])
        else:
            self.mean = frames.sum(0) / (frames > 0).sum(0).clamp(min=1)
        if self.saf:
            self.saf.fit(self._heard(frames))
        self.deviation, self.mean = torch.std_mean(self._picture(frames, valid), dim=0, correction=0)
        # A value that hardly varies in training must not be blown up later.
        self.deviation.clamp_(min=max(0.1 * self.deviation.mean().item(), 1e-20))

    def forward(self, frames: Tensor, valid: Tensor) -> Tensor:
        """Encoded (batch, time, ...) to (batch x time, rows, columns)."""
        with torch.autocast(frames.device.type, enabled=False):
            return (self._picture(frames.flatten(0, 1), valid.flatten(0, 1)) - self.mean) / self.deviation

    def _picture(self, frames: Tensor, valid: Tensor) -> Tensor:
        if self.grid:
            return self.grid(frames, valid)
        heard = self._heard(frames)
        return self.saf(heard) if self.saf else heard

    def _heard(self, frames: Tensor) -> Tensor:
        """A link that has had no packet yet is all zeros, and reads as its mean."""
        return frames + self.mean * (frames.sum(-1, keepdim=True) == 0)
