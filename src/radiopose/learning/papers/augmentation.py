"""PowerSkel's two views of a frame. Both take and give standardised (frames, ..., subcarriers)."""

import torch
from torch import Tensor


def strong(frames: Tensor, deviation: float = 0.1) -> Tensor:
    """Add Gaussian noise."""
    return frames + deviation * torch.randn_like(frames)


def weak(frames: Tensor, most: int = 1) -> Tensor:
    """Shift each frame's subcarriers cyclically, by up to `most` places either way."""
    size = frames.shape[-1]
    shift = torch.randint(-most, most + 1, (len(frames), *[1] * (frames.ndim - 1)), device=frames.device)
    return frames.gather(-1, ((torch.arange(size, device=frames.device) - shift) % size).expand_as(frames))
