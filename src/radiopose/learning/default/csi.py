"""The first stage for CSI: how each path through the room looks, and how it is changing."""

import json
import os
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from radiopose.core.link import Link
from radiopose.inference.card import Radio
from radiopose.learning.default.memory import EVERY, RunningMean
from radiopose.learning.default.movement import Movement
from radiopose.learning.default.shapes import Fixed, RangeProfile, WifiShape
from radiopose.learning.method import Batch

X = json.loads(os.environ.get("RX", "{}"))

BANK = 0.3, 1.2, 4.0, 15.0  # frames; differences between running means over these are bands of speed
SPANS = 0.05, 0.25, 2.0  # seconds over which the measures are averaged
ALIVE = 0.02  # share of recent frames with a packet, below which a path is dead
QUIET = 3e-4  # power, in a term's own variances, below which nothing is told apart


def paths_of(links: tuple[str, ...]) -> np.ndarray:
    """(links, paths), 1 where a link travels a path. A link and its reverse share one channel."""
    ends = [frozenset([(s, sa), (r, ra)]) for s, r, sa, ra in map(Link.parse, links)]
    return np.array([[end == path for path in dict.fromkeys(ends)] for end in ends], float)


class CsiStage(nn.Module):
    """Standardises each link's terms, joins the two ways along each path, and measures movement there."""

    centre: Tensor
    scale: Tensor
    typical: Tensor
    familiar: Tensor

    def __init__(self, radio: Radio, width: int) -> None:
        super().__init__()
        paths = paths_of(radio.links)
        self.links, self.paths = paths.shape
        # A wider band resolves more echoes; with few paths, the network can afford more terms of each.
        degree = X.get("degree") or int(np.clip(np.ptp(radio.subcarriers) / 16, 3, 12)) * (
            1 if self.paths > 2 else 2
        )
        self.shape = RangeProfile(radio) if radio.coherent and radio.phase else WifiShape(radio, degree)
        self.terms = terms = self.shape.terms
        ends = [Link.parse(link).nodes for link in radio.links]
        nodes = sorted({node for pair in ends for node in pair})
        self.node_links = Fixed(np.array([[node in pair for pair in ends] for node in nodes]))
        self.each_term = Fixed(np.kron(np.eye(self.links), np.ones(terms)))
        self.join = Fixed(np.kron(paths, np.eye(terms)))
        self.bank = RunningMean(X.get("bank", BANK))
        spans = X.get("spans", SPANS)
        self.movement = Movement(self.shape, bands=len(self.bank.rates) - 1)
        self.average = RunningMean([max(span * radio.rate, 1.0 + n) for n, span in enumerate(spans)])
        self._sizes = [self.movement.powers, self.movement.turns + terms, 1]
        self.register_buffer("centre", torch.zeros(self.links * terms))
        self.register_buffer("scale", torch.ones(self.links * terms))
        self.register_buffer("typical", torch.zeros(len(spans), 1, self.paths, sum(self._sizes[:2])))
        self.register_buffer("familiar", torch.zeros(self.paths * terms, 1))
        self.project = nn.Linear(self.typical.numel(), width, bias=False)

    def encode(self, radio: Tensor, rssi: Tensor | None) -> Tensor:
        return self.shape(radio, rssi).flatten(2)

    def initial_state(self, batch: int) -> list[Tensor]:
        return [
            self.bank.initial_state(batch, 2 * self.paths * self.terms),
            self.average.initial_state(batch, self.paths * sum(self._sizes)),
        ]

    def forward(
        self, frames: Tensor, valid: Tensor, state: list[Tensor], wanted: slice = EVERY
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """For the `wanted` frames, gives (batch, time, width) and the strangeness (batch, time, 1)."""
        features, state = self.features(frames, valid, state, wanted)
        levels = features[:, -1:, :, :, -self.terms :].reshape(features.shape[0], -1, len(self.familiar))
        strangeness = (levels * levels) @ self.familiar
        return self.project(features.transpose(1, 2).flatten(2)), strangeness, state

    def features(
        self, frames: Tensor, valid: Tensor, state: list[Tensor], wanted: slice = EVERY
    ) -> tuple[Tensor, list[Tensor]]:
        """(batch, spans, time, paths, measures): log powers, turns and levels; zero for a dead path."""
        with torch.autocast(frames.device.type, enabled=False):  # Small changes would be rounded away.
            heard = self.each_term(valid.float()) + 1e-12
            standard = torch.where(frames == 0, frames, (frames - self.centre) * self.scale)  # 0 is unknown
            means, bank = self.bank(torch.cat([self.join(standard * heard), self.join(heard)], -1), state[0])
            sums, counts = (self._by_path(half) for half in means.chunk(2, dim=-1))
            levels = sums / counts  # (batch, bank, time, paths, terms)
            bands = levels[:, :-1] - levels[:, 1:]
        alive = (counts[:, -1:, :, :, :1] > ALIVE).float()
        measures = [*self.movement(bands), 3 * torch.tanh(levels[:, :1] / 3), torch.ones_like(alive)]
        flat = (torch.cat(measures, dim=-1) * alive).reshape(
            frames.shape[0], -1, self.paths * sum(self._sizes)
        )
        means, average = self.average(flat + 1e-9, state[1], wanted)
        power, rest, count = self._by_path(means).split(self._sizes, dim=-1)
        features = torch.cat([torch.log(power / count + QUIET) / 2, rest], dim=-1)
        return (features - self.typical) * alive[:, :, wanted], [bank, average]

    def _by_path(self, x: Tensor) -> Tensor:
        return x.reshape(x.shape[0], x.shape[1], x.shape[2], self.paths, -1)

    def fit(self, sample: Batch) -> None:
        frames = sample.frames.flatten(0, 1)
        heard = self.each_term(sample.valid.float()).flatten(0, 1) * (frames != 0)
        self.centre.copy_((frames * heard).sum(0) / heard.sum(0).clamp(min=1))
        squares = ((frames - self.centre) ** 2 * heard).sum(0)
        variance = self.join(squares) / self.join(heard.sum(0)).clamp(min=1)
        self.scale.copy_(torch.where(variance > 0, variance.rsqrt(), 0) @ self.join.matrix.T)
        features, _ = self.features(sample.frames, sample.valid, self.initial_state(len(sample.frames)))
        self.typical.copy_(features.mean(dim=(0, 2)).unsqueeze(1))
        self.familiar.fill_(1 / len(self.familiar) / 1.5)

    def augment(self, batch: Batch) -> Batch:
        """Another day's channel: each path's level moves, and so does its gain for what moves in it."""
        clips, device, to_links = len(batch.frames), batch.frames.device, self.join.matrix.T
        strength = 2 * torch.rand(clips, 1, 1, device=device)
        gain = strength * X.get("gain", 0.15) * torch.randn(clips, 1, self.paths, device=device)
        gain = gain.repeat_interleave(self.terms, dim=-1) + strength * X.get("tgain", 0) * torch.randn(
            clips, 1, len(to_links), device=device
        )
        offset = strength * X.get("off", 0.3) * torch.randn(clips, 1, len(to_links), device=device) @ to_links
        offset = torch.where(self.scale > 0, offset / self.scale, 0)
        frames = self.centre + (batch.frames - self.centre) * torch.exp(gain @ to_links) + offset
        unknown = batch.frames == 0
        unknown[..., :: self.terms] |= torch.rand(clips, 1, 1, device=device) < 0.03  # no RSSI
        valid = batch.valid & self._surviving(clips, device)
        return replace(batch, frames=frames.masked_fill(unknown, 0), valid=valid)

    def _surviving(self, clips: int, device: torch.device) -> Tensor:
        """(clips, 1, links): now and then a node is dead, or a link."""
        node_links = self.node_links.matrix
        lost = node_links[torch.randint(len(node_links), (clips,), device=device)] > 0
        lost &= torch.rand(clips, 1, device=device) < X.get("ndrop", 0.15)
        lost |= torch.rand(clips, self.links, device=device) < 0.02
        return ~(lost & ~lost.all(dim=1, keepdim=True)).unsqueeze(1)
