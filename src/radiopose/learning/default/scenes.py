"""Scenes that takes seldom hold, made by joining training clips. Each joins a clip to its neighbour."""

from dataclasses import replace

import torch
from torch import Tensor

from radiopose.learning.default.channel import Channel
from radiopose.learning.method import Batch

DEPARTED = 0.5  # share of the empty clips
ACCOMPANIED = 0.08  # share of the occupied ones


def with_departures(batch: Batch) -> Batch:
    """Some empty clips begin with a person. Otherwise any stillness after movement would mean a fall."""
    empty = (batch.empty == 1).all(dim=1)
    chosen = empty & _occupied(batch).roll(1) & (torch.rand_like(empty.float()) < DEPARTED)
    time = torch.linspace(0, 1, batch.empty.shape[1], device=empty.device)
    before = chosen[:, None] & (time < 0.6 * torch.rand_like(batch.empty[:, :1]))

    def joined(values: Tensor) -> Tensor:
        return torch.where(before.view(*before.shape, *[1] * (values.ndim - 2)), values.roll(1, 0), values)

    return replace(batch, frames=joined(batch.frames), valid=joined(batch.valid), empty=joined(batch.empty))


def with_company(batch: Batch, channel: Channel) -> tuple[Batch, Tensor]:
    """A few clips get a second person, and then teach nothing but that. Also says which, (batch,)."""
    occupied = _occupied(batch)
    chosen = occupied & occupied.roll(1) & (torch.rand_like(occupied.float()) < ACCOMPANIED)
    others, alone = batch.frames.roll(1, 0), ~chosen[:, None, None]
    both = batch.frames + others - channel.centre  # Their echoes add.
    frames = torch.where(alone | (batch.frames == 0) | (others == 0), batch.frames, both)
    activity = batch.activity.masked_fill(chosen[:, None], -1)
    return replace(batch, frames=frames, weight=batch.weight * alone, activity=activity), chosen


def _occupied(batch: Batch) -> Tensor:
    return (batch.empty == 0).any(dim=1) & ~(batch.empty == 1).any(dim=1)
