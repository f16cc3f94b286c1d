"""Each packet as a few terms that describe the channel rather than the receiver."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from radiopose.inference.card import Radio

FADE_FLOOR = 3e-3  # of a packet's mean power; keeps the logarithm of a faded subcarrier quiet
MOST_DELAYS = 48  # 7 m of range at 1 GHz of bandwidth
NEPERS_PER_DB = math.log(10) / 20


class Fixed(nn.Module):
    """A product with a constant matrix. To pick or sum along a short axis, nothing is faster."""

    matrix: Tensor

    def __init__(self, matrix: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.tensor(matrix, dtype=torch.float32), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.matrix


class WifiShape(nn.Module):
    """A packet's curve across subcarriers, free of the receiver's gain, phase and timing.

    Gain adds a constant to log amplitude; phase and timing add a line to phase. What is left is
    smooth, since echoes in a room are short, so a few polynomial terms hold it. The terms are RSSI in
    nepers, log amplitude's of degree 1 and up, and phase's of degree 2 and up.
    """

    def __init__(self, radio: Radio, degree: int, apart: bool) -> None:
        super().__init__()
        tones = np.array(radio.subcarriers, float)
        degree, self.phase = min(degree, len(tones) - 1), radio.phase
        across = (tones - tones.mean()) / max(np.ptp(tones) / 2, 1)
        basis, triangle = np.linalg.qr(np.polynomial.legendre.legvander(across, degree))
        basis *= np.sign(np.diag(triangle)) / math.sqrt(len(tones))
        ascending = np.eye(len(tones))[:, np.argsort(tones)]
        # Phase is the running sum of the wrapped steps between neighbouring subcarriers.
        summed = np.triu(np.ones((len(tones) - 1, len(tones))), 1) @ ascending.T
        self.floor = Fixed(np.full((len(tones), 1), FADE_FLOOR / len(tones)))
        self.amplitude_terms = Fixed(basis[:, 1:] / 2)
        self.steps = Fixed(np.diff(ascending) / (2 * math.pi))
        self.phase_terms = Fixed(2 * math.pi * summed @ basis[:, 2:]) if self.phase and degree > 1 else None
        self.terms = 1 + degree + (degree - 1 if self.phase_terms else 0)
        # Terms whose changes are summed into one measure of movement.
        groups = [[term] for term in range(self.terms)] if apart else [[0], [1], list(range(2, self.terms))]
        self.groups = [group for group in groups if group and group[0] < self.terms]
        # A moving echo swings these a quarter of a cycle apart.
        pairs = [(0, 1), (1, 2)] + self.phase * [(1, degree + 1), (2, degree + 1), (3, degree + 2)]
        self.pairs = [pair for pair in pairs if max(pair) < self.terms] or [(0, 0)]

    def forward(self, radio: Tensor, rssi: Tensor) -> Tensor:
        """(batch, time, links, terms)."""
        real, imaginary = (radio[..., 0::2], radio[..., 1::2]) if self.phase else (radio, None)
        real = real + 1e-18  # so that nothing is divided by zero, or has a logarithm of it
        power = real * real if imaginary is None else real * real + imaginary * imaginary
        terms = [
            NEPERS_PER_DB * rssi.unsqueeze(-1),
            self.amplitude_terms(torch.log(power + self.floor(power))),
        ]
        if self.phase_terms and imaginary is not None:
            steps = self.steps(torch.atan(imaginary / real) - torch.sign(real) * (math.pi / 2))  # in turns
            terms.append(self.phase_terms(steps - steps.round()))
        return torch.cat(terms, dim=-1)


class RangeProfile(nn.Module):
    """For coherent radio, whose gain and phase mean something: the complex echo at each delay.

    The terms are RSSI, which is left at zero, then real and imaginary parts in turn.
    """

    def __init__(self, radio: Radio) -> None:
        super().__init__()
        tones = np.array(radio.subcarriers)
        delays = np.arange(min(len(tones), MOST_DELAYS))
        window = np.hanning(np.ptp(tones) + 3)[1 + tones - tones.min(), None]
        echoes = window * np.exp(2j * np.pi * np.outer(tones, delays) / (np.ptp(tones) + 1)) / window.sum()
        transform = np.kron(echoes.real, np.eye(2)) + np.kron(echoes.imag, [[0, 1], [-1, 0]])
        self.transform = Fixed(np.pad(transform, [(0, 0), (1, 0)]))
        self.terms = 1 + 2 * len(delays)
        self.pairs = [(term, term + 1) for term in range(1, self.terms, 2)]
        self.groups = [list(pair) for pair in self.pairs]

    def forward(self, radio: Tensor, rssi: Tensor) -> Tensor:
        return self.transform(radio)
