"""Measures of movement that hold whatever the static channel's phase, and so outlast a day."""

import numpy as np
import torch
from torch import Tensor, nn

from radiopose.learning.default.shapes import Fixed, RangeProfile, WifiShape

STILL = 0.02  # a band's power, in a term's own variances, that is too small to have a direction


class Movement(nn.Module):
    """How strongly a path changes in each band of speed, and which way its moving echo turns.

    An echo whose path shortens or lengthens circles about the static channel. A slower band lags a
    faster one, so their cross product has the sign of the Doppler shift, and their dot product
    falls as it grows.
    """

    def __init__(self, shape: WifiShape | RangeProfile, bands: int) -> None:
        super().__init__()
        terms, pairs, term = shape.terms, len(shape.pairs), np.eye(shape.terms)
        left, right = map(list, zip(*shape.pairs, strict=True))
        cross = np.vstack([np.eye(pairs), -np.eye(pairs), np.zeros((terms, pairs))])
        dot = np.r_[np.zeros(2 * pairs), np.full(terms, 1 / terms)]
        self.mean = Fixed(np.full((terms, terms), 1 / terms))
        self.group = Fixed(np.array([term[group].mean(axis=0) for group in shape.groups]).T)
        self.faster = Fixed(np.hstack([term[:, left + right], term]))
        self.slower = Fixed(np.hstack([term[:, right + left], term]))
        self.products = Fixed(2 * np.column_stack([cross, dot]))
        self.powers, self.turns = bands * len(shape.groups), (bands - 1) * (pairs + 1)

    def forward(self, bands: Tensor) -> list[Tensor]:
        """(batch, bands, time, paths, terms) to powers and then turns, each (batch, 1, time, paths, some)."""
        power = bands * bands
        heading = bands / torch.sqrt(self.mean(power) + STILL)
        turns = self.products(self.faster(heading[:, :-1]) * self.slower(heading[:, 1:]))
        return [*self.group(power).split(1, dim=1), *turns.split(1, dim=1)]
