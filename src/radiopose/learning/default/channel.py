"""A room's static channel: taking it out, varying it for training, and learning it anew."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from radiopose.core.link import Link
from radiopose.inference.card import Radio
from radiopose.learning.default.shapes import Fixed, RangeProfile, WifiShape
from radiopose.learning.method import Batch

DAILY_GAIN, DAILY_OFFSET = 0.15, 0.4  # deviations: of the logarithm, and in a term's own deviations
DEAD_NODE, DEAD_LINK, NO_RSSI = 0.15, 0.02, 0.03  # shares of training clips
WILD_SHARE, WILD_STRENGTH = 0.7, 4
MOST_EXTRA_LOSS = 0.4  # share of a clip's packets


def paths_of(links: tuple[str, ...]) -> np.ndarray:
    """(links, paths), 1 where a link travels a path. A link and its reverse share one channel."""
    ends = [frozenset([(s, sa), (r, ra)]) for s, r, sa, ra in map(Link.parse, links)]
    return np.array([[end == path for path in dict.fromkeys(ends)] for end in ends], float)


class Channel(nn.Module):
    """Standardises each link's terms and joins the two ways along each path.

    Frames are (batch, time, links x terms), with 0 for a term that is unknown.
    """

    centre: Tensor
    empty_centre: Tensor
    scale: Tensor

    def __init__(self, radio: Radio) -> None:
        super().__init__()
        paths = paths_of(radio.links)
        self.links, self.paths = paths.shape
        # A wider band resolves more echoes; with few paths, the network can afford more detail of each.
        few = self.paths <= 2
        degree = int(np.clip(np.ptp(radio.subcarriers) / 16, 3, 12)) * (2 if few else 1)
        self.shape = RangeProfile(radio) if radio.coherent and radio.phase else WifiShape(radio, degree, few)
        self.terms = terms = self.shape.terms
        ends = [Link.parse(link).nodes for link in radio.links]
        nodes = sorted({node for pair in ends for node in pair})
        self.node_links = Fixed(np.array([[node in pair for pair in ends] for node in nodes]))
        self.each_term = Fixed(np.kron(np.eye(self.links), np.ones(terms)))
        self.join = Fixed(np.kron(paths, np.eye(terms)))
        self.same_path = Fixed(np.kron(np.eye(self.paths), np.ones((terms, terms))))
        for name in ("centre", "empty_centre", "scale"):
            self.register_buffer(name, torch.zeros(self.links * terms))
        # A changed static channel blends a path's terms in a new way. `adapt` learns these to undo that.
        self.blend = nn.Parameter(torch.eye(terms).repeat(self.paths, 1), requires_grad=False)
        self.offset = nn.Parameter(torch.zeros(self.paths * terms), requires_grad=False)

    def forward(self, frames: Tensor, valid: Tensor) -> Tensor:
        """(batch, time, 2 x paths x terms): sums over the packets heard, and then their counts."""
        heard = self.each_term(valid.float()) + 1e-12
        standard = torch.where(frames == 0, frames, (frames - self.centre) * self.scale)
        blend = self.join.matrix @ (self.blend.repeat(1, self.paths) * self.same_path.matrix)
        counts = self.join(heard)
        return torch.cat([(standard * heard) @ blend + counts * self.offset, counts], dim=-1)

    def fit(self, sample: Batch) -> None:
        self.centre.copy_(self._mean(sample, sample.frames))
        self.empty_centre.copy_(self._mean(sample, sample.frames, sample.empty == 1))
        self.scale.copy_(self._scale(sample))

    def shift(self, sample: Batch, empty: Tensor) -> Tensor:
        """How each term's static level has moved. `empty` (batch, time) marks the frames of nobody."""
        if empty.float().mean() > 0.5:
            now, before = self._mean(sample, sample.frames, empty), self.empty_centre
        else:
            now, before = self._mean(sample, sample.frames, ~empty), self.centre
        return torch.where(now == 0, 0, now - torch.where(before == 0, self.centre, before))

    def size_of(self, shift: Tensor) -> float:
        """Its root mean square, in the terms' own deviations."""
        return float((shift * self.scale).square().mean().sqrt())

    def recentre(self, shift: Tensor) -> None:
        self.empty_centre.add_(shift * (self.empty_centre != 0))
        self.centre.add_(shift)

    def rescale(self, sample: Batch, share: float) -> None:
        """Go that share of the way to the sample's own scale."""
        scale = self._scale(sample)
        self.scale.copy_(torch.where(scale > 0, self.scale ** (1 - share) * scale**share, self.scale))

    def _mean(self, sample: Batch, values: Tensor, chosen: Tensor | None = None) -> Tensor:
        """Of each link's terms, over the packets heard in the `chosen` frames; 0 if there are none."""
        heard = self.each_term(sample.valid.float()) * (sample.frames != 0)
        if chosen is not None:
            heard = heard * chosen.unsqueeze(-1)
        return (values * heard).sum(dim=(0, 1)) / heard.sum(dim=(0, 1)).clamp(min=1)

    def _scale(self, sample: Batch) -> Tensor:
        """One over each term's deviation, alike for the two ways along a path."""
        variance = self._mean(sample, (sample.frames - self.centre) ** 2)
        pooled = self.join(variance) / self.join((variance > 0).float()).clamp(min=1)
        return torch.where(pooled > 0, pooled.rsqrt(), 0) @ self.join.matrix.T

    def on_another_day(self, batch: Batch) -> Batch:
        """Each path's level moves, and so does its gain for what moves in it. Packets and nodes are lost.

        A clip that teaches only whether anyone is there may change beyond recognition, and an empty one
        may take an occupied room's levels. Movement alone must then tell the two apart.
        """
        clips, to_links = len(batch.frames), self.join.matrix.T
        only_presence = ~(batch.weight.flatten(1).any(dim=1) | (batch.activity >= 0).any(dim=1))
        with torch.device(to_links.device):
            wild = (only_presence & (torch.rand(clips) < WILD_SHARE))[:, None, None]
            strength = 2 * torch.rand(clips, 1, 1) * torch.where(wild, WILD_STRENGTH, 1)
            gain = DAILY_GAIN * strength * torch.randn(clips, 1, self.paths).repeat_interleave(self.terms, -1)
            offset = DAILY_OFFSET * strength * torch.randn_like(gain) @ to_links
            unknown = batch.frames == 0
            unknown[..., :: self.terms] |= torch.rand(clips, 1, 1) < NO_RSSI
            valid = batch.valid & ~self._lost(*batch.valid.shape[:2])
        disguised = wild & (batch.empty == 1).any(dim=1)[:, None, None]
        change = (batch.frames - torch.where(disguised, self.empty_centre, self.centre)) * (
            gain @ to_links
        ).exp()
        frames = self.centre + change + torch.where(self.scale > 0, offset / self.scale, 0)
        return replace(batch, frames=frames.masked_fill(unknown, 0), valid=valid)

    def _lost(self, clips: int, frames: int) -> Tensor:
        """(clips, frames, links)."""
        node = self.node_links.matrix[torch.randint(len(self.node_links.matrix), (clips,))] > 0
        dead = node & (torch.rand(clips, 1) < DEAD_NODE) | (torch.rand(clips, self.links) < DEAD_LINK)
        dead &= ~dead.all(dim=1, keepdim=True)
        lost = torch.rand(clips, frames, self.links) < MOST_EXTRA_LOSS * torch.rand(clips, 1, 1)
        return lost | dead.unsqueeze(1)
