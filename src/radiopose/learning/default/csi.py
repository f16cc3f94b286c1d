"""The first stage for CSI: how each path through the room looks, and how it is changing."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from radiopose.core.link import Link
from radiopose.inference.card import Radio
from radiopose.learning.default.memory import RunningMean, delayed
from radiopose.learning.default.shapes import RangeProfile, WifiShape
from radiopose.learning.method import Batch
import os, json

X = json.loads(os.environ.get("RX", "{}"))

SPANS = 0.05, 0.2, 1.0  # seconds over which changes and levels are averaged
ALIVE_SPAN = 0.2  # seconds; a link counts as dead after about four of these without a packet
STILL = 0.05  # a squared change, in a term's own variances, too small to have a direction


def paths_of(links: tuple[str, ...]) -> np.ndarray:
    """(links, paths), 1 where a link travels a path. A link and its reverse share one channel."""
    ends = [frozenset([(s, sa), (r, ra)]) for s, r, sa, ra in map(Link.parse, links)]
    return np.array([[end == path for path in dict.fromkeys(ends)] for end in ends], float)


class CsiStage(nn.Module):
    """Channels are kept flat, (batch, time, paths x terms), and picked or summed by constant matrices.

    One small product is several times faster than a gather or a broadcast along so short an axis.
    """

    centre: Tensor
    scale: Tensor
    typical: Tensor
    familiar: Tensor

    def __init__(self, radio: Radio, width: int) -> None:
        super().__init__()
        paths = paths_of(radio.links)
        self.links, self.paths = paths.shape
        span = np.ptp(radio.subcarriers)
        degree = X.get("degree") or int(np.clip(span / 16, 3, 12) * (1 if self.paths > 2 else 2))
        self.shape = RangeProfile(radio) if radio.coherent and radio.phase else WifiShape(radio, degree)
        terms, groups, pairs = self.shape.terms, self.shape.groups, self.shape.pairs
        term, each_path = np.eye(terms), np.eye(self.paths)
        left, right = map(list, zip(*pairs, strict=True))
        every = list(range(terms))
        turning = np.vstack([np.eye(len(pairs)), -np.eye(len(pairs)), np.zeros((terms, len(pairs)))])
        keeping = np.r_[np.zeros(2 * len(pairs)), np.full(terms, 1 / terms)][:, None]
        self._to_paths = _Fixed(paths)
        self._to_link_terms = _Fixed(np.kron(np.eye(self.links), np.ones(terms)))
        self._to_path_terms = _Fixed(np.kron(each_path, np.ones(terms)))
        self._fuse = _Fixed(np.kron(paths, term))
        self._path_mean = _Fixed(np.kron(each_path, np.full((terms, terms), 1 / terms)))
        self._group = _Fixed(np.kron(each_path, np.array([term[group].mean(axis=0) for group in groups]).T))
        self._to_groups = _Fixed(np.kron(each_path, np.ones(len(groups))))
        self._now = _Fixed(np.kron(each_path, term[:, left + right + every]))
        self._before = _Fixed(np.kron(each_path, term[:, right + left + every]))
        self._turns = _Fixed(np.kron(each_path, np.hstack([turning, keeping])))
        self._sizes = [self.paths * count for count in (len(groups), len(groups), len(pairs) + 1 + terms)]
        counts = [len(groups), len(pairs) + 1, terms] * len(SPANS) + [terms, 1]
        self._to_features = _Fixed(np.hstack([np.kron(each_path, np.ones(count)) for count in counts]))
        ends = [Link.parse(link).nodes for link in radio.links]
        nodes = sorted({node for pair in ends for node in pair})
        self._nodes = _Fixed(np.array([[node in pair for pair in ends] for node in nodes], float))
        self._recent = RunningMean([0.4, max(ALIVE_SPAN * radio.rate, 2)])
        self._mean = RunningMean([max(span * radio.rate, 1.0 + n) for n, span in enumerate(SPANS)])
        self.register_buffer("centre", torch.zeros(self.links * terms))
        self.register_buffer("scale", torch.ones(self.links * terms))
        self.register_buffer("typical", torch.zeros(self.paths * sum(counts)))
        self.register_buffer("familiar", torch.ones(self.paths * terms, 1))
        self.project = nn.Linear(len(self.typical), width)

    def encode(self, radio: Tensor, rssi: Tensor | None) -> Tensor:
        return self.shape(radio, rssi).flatten(2)

    def initial_state(self, batch: int) -> list[Tensor]:
        channels = self.paths * self.shape.terms
        return [
            self._recent.initial_state(batch, self.links),
            *(torch.zeros(batch, 1, size) for size in (channels, self.paths, channels)),
            self._mean.initial_state(batch, sum(self._sizes)),
        ]

    def forward(
        self, frames: Tensor, valid: Tensor, state: list[Tensor]
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Gives (batch, time, width), the strangeness (batch, time) and the next state."""
        with torch.autocast(frames.device.type, enabled=False):
            features, levels, state = self._features(frames, valid.float(), state)
            strangeness = ((levels * levels) @ self.familiar).squeeze(-1)
        return self.project(features), strangeness, state

    def _features(
        self, frames: Tensor, valid: Tensor, state: list[Tensor]
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        recent, recent_state = self._recent(valid + 1e-12, state[0])
        newest, alive = recent[:, 0], (self._to_paths(recent[:, 1]) > 0.005).float()
        share = self._to_link_terms(newest)
        standard = torch.where(frames == 0, frames, (frames - self.centre) * self.scale)  # 0 is unknown
        alive_terms = self._to_path_terms(alive)
        level = self._fuse(standard * share) / self._fuse(share) * alive_terms

        earlier, level_state = delayed(level, state[1])
        was_alive, alive_state = delayed(alive, state[2])
        renewed = self._to_paths(valid).clamp(max=1) * was_alive
        change = (level - earlier) * self._to_path_terms(renewed)
        energy = change * change
        heading = change / torch.sqrt(self._path_mean(energy) + STILL)
        earlier, heading_state = delayed(heading, state[3])
        turns = self._turns(self._now(heading) * self._before(earlier))

        squashed = torch.tanh(level / 3) * 3
        measures = torch.cat([self._group(energy), self._to_groups(renewed), turns * 2, squashed], dim=-1)
        means, mean_state = self._mean(measures + 1e-6, state[4])
        energy, count, rest = means.split(self._sizes, dim=-1)
        movement = torch.log(energy / (count + 1e-3) + 1e-3) / 2
        by_span = torch.cat([movement, rest], dim=-1).transpose(1, 2).flatten(2)
        features = torch.cat([by_span, squashed, renewed], dim=-1)
        features = (features - self.typical) * self._to_features(alive)
        levels = rest[:, -1, :, -level.shape[-1] :]
        return features, levels, [recent_state, level_state, alive_state, heading_state, mean_state]

    def fit(self, sample: Batch) -> None:
        frames = sample.frames.flatten(0, 1)
        heard = self._to_link_terms(sample.valid.float()).flatten(0, 1) * (frames != 0)
        self.centre.copy_((frames * heard).sum(0) / heard.sum(0).clamp(min=1))
        squares = ((frames - self.centre) ** 2 * heard).sum(0)
        variance = self._fuse(squares) / self._fuse(heard.sum(0)).clamp(min=1)
        self.scale.copy_(torch.where(variance > 0, variance.rsqrt(), 0) @ self._fuse.matrix.T)
        features, levels, _ = self._features(
            sample.frames, sample.valid.float(), self.initial_state(len(sample.frames))
        )
        self.typical.copy_(features.mean(dim=(0, 1)))
        self.familiar.fill_(1 / len(self.familiar) / 1.5)

    def augment(self, batch: Batch) -> Batch:
        """Another day's channel: each path's level moves, and so does its gain for what moves in it."""
        clips, terms, device = len(batch.frames), self.shape.terms, batch.frames.device
        strength = 2 * torch.rand(clips, 1, 1, device=device)
        spread = self._fuse.matrix.T
        noise = torch.randn(3, clips, 1, self.paths * terms, device=device) * strength
        gain = X.get("gain", 0.15) * self._path_mean(noise[0]) * terms**0.5 + X.get("tgain", 0.0) * noise[2]
        offset = X.get("off", 0.3) * noise[1] @ spread / self.scale.clamp(min=1e-12) * (self.scale > 0)
        frames = self.centre + (batch.frames - self.centre) * torch.exp(gain @ spread) + offset
        unknown = batch.frames == 0
        unknown[..., ::terms] |= torch.rand(clips, 1, 1, device=device) < 0.03
        valid = batch.valid & self._surviving(clips, device)
        return replace(batch, frames=frames.masked_fill(unknown, 0), valid=valid)

    def _surviving(self, clips: int, device: torch.device) -> Tensor:
        """(clips, 1, links): now and then a node is dead, or a link."""
        nodes = self._nodes.matrix
        lost = nodes[torch.randint(len(nodes), (clips,), device=device)] > 0
        lost &= torch.rand(clips, 1, device=device) < X.get("ndrop", 0.15)
        lost |= torch.rand(clips, self.links, device=device) < 0.02
        return ~(lost & ~lost.all(dim=1, keepdim=True)).unsqueeze(1)


class _Fixed(nn.Module):
    """A product with a constant matrix."""

    matrix: Tensor

    def __init__(self, matrix: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.tensor(matrix, dtype=torch.float32), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.matrix
