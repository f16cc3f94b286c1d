"""The first stage for CSI: how each path through the room looks, and how it is changing."""

import torch
from torch import Tensor, nn

from radiopose.inference.card import Radio
from radiopose.learning.default.channel import Channel
from radiopose.learning.default.memory import EVERY, RunningMean
from radiopose.learning.default.movement import Movement
from radiopose.learning.method import Batch

BANK = 0.3, 1.2, 4.0, 15.0  # frames; differences between running means over these are bands of speed
SPANS = 0.05, 0.2, 0.7, 3.0  # seconds over which the measures are averaged
ALIVE = 0.02  # share of recent frames with a packet, below which a path is dead
QUIET = 3e-4  # power, in a term's own variances, below which nothing is told apart
FAMILIAR_DRIFT = 0.6  # mean square of the levels, likewise


class CsiStage(nn.Module):
    typical: Tensor
    familiar: Tensor
    used: Tensor

    def __init__(self, radio: Radio, width: int, levels: bool) -> None:
        """Without `levels` the network sees movement alone."""
        super().__init__()
        self.channel = Channel(radio)
        paths, terms = self.channel.paths, self.channel.terms
        self.bank = RunningMean(BANK)
        self.movement = Movement(self.channel.shape, bands=len(BANK) - 1)
        self.average = RunningMean([max(span * radio.rate, 1.0 + n) for n, span in enumerate(SPANS)])
        self._sizes = [self.movement.powers, self.movement.turns, terms, 1]
        used = torch.ones(sum(self._sizes[:-1]))
        used[-terms:] = levels
        self.register_buffer("used", used, persistent=False)
        self.register_buffer("typical", torch.zeros(len(SPANS), 1, paths, len(used)))
        self.register_buffer("familiar", torch.full((paths * terms, 1), 1 / (paths * terms * FAMILIAR_DRIFT)))
        self.project = nn.Linear(self.typical.numel(), width, bias=False)

    def encode(self, radio: Tensor, rssi: Tensor | None) -> Tensor:
        return self.channel.shape(radio, rssi).flatten(2)

    def initial_state(self, batch: int) -> list[Tensor]:
        return [
            self.bank.initial_state(batch, 2 * self.channel.paths * self.channel.terms),
            self.average.initial_state(batch, self.channel.paths * sum(self._sizes)),
        ]

    def forward(
        self, frames: Tensor, valid: Tensor, state: list[Tensor], wanted: slice = EVERY
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """For the `wanted` frames, gives (batch, time, width) and the strangeness (batch, time, 1)."""
        features, drift, state = self.features(frames, valid, state, wanted)
        return self.project(features.transpose(1, 2).flatten(2)), (drift * drift) @ self.familiar, state

    def features(
        self, frames: Tensor, valid: Tensor, state: list[Tensor], wanted: slice = EVERY
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Gives the features, the drift of the levels (batch, time, paths x terms), and the next state.

        Features are (batch, spans, time, paths, measures): log powers, turns and levels; 0 for a dead path.
        """
        with torch.autocast(frames.device.type, enabled=False):  # Small changes would be rounded away.
            means, bank = self.bank(self.channel(frames, valid), state[0])
            sums, counts = (self._by_path(half) for half in means.chunk(2, dim=-1))
            levels = sums / counts  # (batch, bank, time, paths, terms)
            bands = levels[:, :-1] - levels[:, 1:]
        alive = (counts[:, -1:, :, :, :1] > ALIVE).float()
        measures = [*self.movement(bands), 3 * torch.tanh(levels[:, :1] / 3), torch.ones_like(alive)]
        flat = (torch.cat(measures, dim=-1) * alive).reshape(frames.shape[0], -1, state[1].shape[-1])
        means, average = self.average(flat + 1e-9, state[1], wanted)
        power, turns, level, count = self._by_path(means).split(self._sizes, dim=-1)
        features = torch.cat([torch.log(power / count + QUIET) / 2, turns, level], dim=-1)
        # Short of a true mean, so that the first few frames cannot raise an alarm alone.
        drift = (level / count**0.7)[:, -1].flatten(2)
        return (features - self.typical) * (alive[:, :, wanted] * self.used), drift, [bank, average]

    def _by_path(self, x: Tensor) -> Tensor:
        return x.reshape(x.shape[0], x.shape[1], x.shape[2], self.channel.paths, -1)

    def fit(self, sample: Batch) -> None:
        self.channel.fit(sample)
        features, _, _ = self.features(sample.frames, sample.valid, self.initial_state(len(sample.frames)))
        self.typical.copy_(features.mean(dim=(0, 2)).unsqueeze(1))

    def augment(self, batch: Batch) -> Batch:
        return self.channel.on_another_day(batch)
