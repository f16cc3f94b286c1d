"""Each packet as a few terms that describe the channel rather than the receiver."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from radiopose.inference.card import Radio

FADE_FLOOR = 3e-3  # of a packet's mean power; keeps the logarithm of a faded subcarrier quiet
MOST_DELAYS = 48  # 7 m of range at 1 GHz of bandwidth
NEPERS_PER_DB = math.log(10) / 20


class WifiShape(nn.Module):
    """A packet's curve across subcarriers, free of the receiver's gain, phase and timing.

    Gain adds a constant to log amplitude; phase and timing add a line to phase. What is left is
    smooth, since echoes in a room are short, so a few polynomial terms hold it. The terms are RSSI in
    nepers, log amplitude's of degree 1 and up, and phase's of degree 2 and up.
    """

    amplitude_basis: Tensor
    steps: Tensor
    phase_basis: Tensor

    def __init__(self, radio: Radio, degree: int) -> None:
        super().__init__()
        tones = np.array(radio.subcarriers, float)
        degree = min(degree, len(tones) - 1)
        self.phase = radio.phase and degree > 1
        across = (tones - tones.mean()) / max(np.ptp(tones) / 2, 1)
        basis, triangle = np.linalg.qr(np.polynomial.legendre.legvander(across, degree))
        basis *= np.sign(np.diag(triangle)) / math.sqrt(len(tones))
        ascending = np.eye(len(tones))[:, np.argsort(tones)]
        # Phase is the running sum of the wrapped steps between neighbouring subcarriers.
        summed = np.triu(np.ones((len(tones) - 1, len(tones))), 1) @ ascending.T
        self._complex = radio.phase
        for name, matrix in {
            "amplitude_basis": basis[:, 1:] / 2,
            "steps": np.diff(ascending),
            "phase_basis": 2 * math.pi * summed @ basis[:, 2:],
        }.items():
            self.register_buffer(name, torch.tensor(matrix, dtype=torch.float32), persistent=False)
        self.terms = 1 + degree + self.phase * (degree - 1)
        # Terms whose changes are summed into one measure of movement.
        self.groups = [
            group for group in ([0], [1], list(range(2, self.terms))) if group and group[0] < self.terms
        ]
        # A moving echo turns these pairs a quarter of a cycle apart, one way or the other as it nears or leaves.
        pairs = [(0, 1), (1, 2)] + self.phase * [(1, degree + 1), (2, degree + 1), (3, degree + 2)]
        self.pairs = [pair for pair in pairs if max(pair) < self.terms] or [(0, 0)]

    def forward(self, radio: Tensor, rssi: Tensor) -> Tensor:
        """(batch, time, links, terms)."""
        real, imaginary = (radio[..., 0::2], radio[..., 1::2]) if self._complex else (radio, None)
        power = real * real if imaginary is None else real * real + imaginary * imaginary
        floor = FADE_FLOOR * power.mean(dim=-1, keepdim=True) + 1e-36
        terms = [NEPERS_PER_DB * rssi.unsqueeze(-1), torch.log(power + floor) @ self.amplitude_basis]
        if self.phase:
            real = real + 1e-20
            turns = torch.atan(imaginary / real) / (2 * math.pi) - torch.sign(real) / 4
            steps = turns @ self.steps
            terms.append((steps - steps.round()) @ self.phase_basis)
        return torch.cat(terms, dim=-1)


class RangeProfile(nn.Module):
    """For coherent radio, whose gain and phase mean something: the complex echo at each delay.

    The terms are RSSI, which is left at zero, then real and imaginary parts in turn.
    """

    transform: Tensor

    def __init__(self, radio: Radio) -> None:
        super().__init__()
        tones = np.array(radio.subcarriers)
        delays = np.arange(min(len(tones), MOST_DELAYS))
        window = np.hanning(np.ptp(tones) + 3)[1 + tones - tones.min(), None]
        echoes = window * np.exp(2j * np.pi * np.outer(tones, delays) / (np.ptp(tones) + 1)) / window.sum()
        transform = np.kron(echoes.real, np.eye(2)) + np.kron(echoes.imag, [[0, 1], [-1, 0]])
        transform = np.pad(transform, [(0, 0), (1, 0)])
        self.register_buffer("transform", torch.tensor(transform, dtype=torch.float32), persistent=False)
        self.terms = transform.shape[1]
        self.pairs = [(term, term + 1) for term in range(1, self.terms, 2)]
        self.groups = [list(pair) for pair in self.pairs]

    def forward(self, radio: Tensor, rssi: Tensor) -> Tensor:
        return radio @ self.transform
