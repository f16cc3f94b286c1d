"""PowerSkel's backbone (equations 6 to 13): Conformer blocks over one token, the whole frame.

Attention over one token is its value path, and a depthwise convolution is its centre tap. The
queries, keys and other taps could never change the output, so they are not built.
"""

import torch
from torch import Tensor, nn

HIDDEN = 128  # of the feed-forward modules


def _feed_forward(width: int) -> nn.Sequential:
    return nn.Sequential(nn.LayerNorm(width), nn.Linear(width, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, width))


class CentreTap(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, token: Tensor) -> Tensor:
        return token * self.weight


class ConformerBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.before = _feed_forward(width)
        self.attention = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.Linear(width, width))
        self.convolution = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.GLU(),
            CentreTap(width),
            nn.BatchNorm1d(width),
            nn.SiLU(),
            nn.Linear(width, width),
        )
        self.after = _feed_forward(width)
        self.norm = nn.LayerNorm(width)

    def forward(self, token: Tensor) -> Tensor:
        """(frames, width) to the same."""
        token = token + self.before(token) / 2
        token = token + self.attention(token)
        token = token + self.convolution(token)
        return self.norm(token + self.after(token) / 2)


def conformer(inputs: int, width: int, layers: int) -> nn.Sequential:
    """(frames, ...) with `inputs` values each, to (frames, width)."""
    entry = nn.Identity() if inputs == width else nn.Linear(inputs, width)
    return nn.Sequential(nn.Flatten(), entry, *(ConformerBlock(width) for _ in range(layers)))
