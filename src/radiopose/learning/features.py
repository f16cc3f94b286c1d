"""Views of raw CSI that several methods share."""

import torch
from torch import Tensor


def amplitude(radio: Tensor, phase: bool) -> Tensor:
    """The graph's CSI input to linear amplitude, (batch, time, links, subcarriers)."""
    return torch.sqrt(radio[..., 0::2] ** 2 + radio[..., 1::2] ** 2) if phase else radio
