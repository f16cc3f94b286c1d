"""Causal building blocks. Each takes a state and gives the next, so chunks of any length agree."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

EVERY = slice(None)


def delayed(x: Tensor, state: Tensor, lag: int = 1) -> tuple[Tensor, Tensor]:
    """x (batch, time, ...) as it was `lag` frames before. The state is its last `lag` frames."""
    joined = torch.cat([state.to(x.dtype), x], dim=1)
    return joined[:, :-lag], joined[:, -lag:]


class RunningMean(nn.Module):
    """y[t] = k y[t-1] + (1 - k) x[t] with k = exp(-1 / span), for several spans, as one product."""

    rates: Tensor

    def __init__(self, spans: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("rates", 1 / torch.tensor(spans).view(-1, 1, 1), persistent=False)

    def initial_state(self, batch: int, channels: int) -> Tensor:
        return torch.zeros(batch, len(self.rates), 1, channels)

    def forward(self, x: Tensor, state: Tensor, frames: slice = EVERY) -> tuple[Tensor, Tensor]:
        """(batch, time, channels) to (batch, spans, time, channels), worked out for `frames` only."""
        past = torch.arange(x.shape[1], device=x.device, dtype=torch.float32)
        time = past[frames].unsqueeze(1)
        age = (time - past) * self.rates
        weights = torch.where(age >= 0, _decay(age.abs()), 0) * (1 - torch.exp(-self.rates))
        means = weights @ x.unsqueeze(1) + _decay((time + 1) * self.rates) * state
        return means, means[:, :, -1:]


def _decay(age: Tensor) -> Tensor:
    return torch.exp(-age.clamp(max=40))  # Denormal numbers are slow.


class DilatedStack(nn.Module):
    """Residual layers that each join the present with one earlier frame, `lag` frames back."""

    def __init__(self, width: int, lags: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.width, self.lags, self.dropout = width, lags, dropout
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in lags)
        self.layers = nn.ModuleList(nn.Linear(2 * width, width, bias=False) for _ in lags)

    def initial_state(self, batch: int, stride: int = 1) -> list[Tensor]:
        return [torch.zeros(batch, lag // stride, self.width) for lag in self.lags]

    def forward(self, x: Tensor, state: list[Tensor], stride: int = 1) -> tuple[Tensor, list[Tensor]]:
        """(batch, time, width) to the same. `x` may hold every `stride`th frame, if that divides each lag."""
        after = []
        for lag, norm, layer, before in zip(self.lags, self.norms, self.layers, state, strict=True):
            present = norm(x)
            past, kept = delayed(present, before, lag // stride)
            change = torch.relu(layer(torch.cat([past, present], dim=-1)))
            if self.training:  # One mask for a whole clip: its frames are too alike for masks of their own.
                change = change * nn.functional.dropout(torch.ones_like(change[:, :1]), self.dropout)
            x = x + change
            after.append(kept)
        return x, after
