"""PowerSkel's distillation loss: optimal transport between two vectors, each taken as a set of numbers.

A set has no order, so this loss cannot tell a wrist from an ankle. Only the data loss pins joints down.
"""

import math

import torch
from torch import Tensor


def sinkhorn(
    output: Tensor, target: Tensor, epsilon: float = 0.01, iterations: int = 100, threshold: float = 0.1
) -> Tensor:
    """Algorithm 2 (equations 15 to 20), in the log domain: (..., t) and (..., t) to (...)."""
    cost = (output[..., :, None] - target[..., None, :]).square()
    log_mass = -math.log(output.shape[-1])
    u, v = torch.zeros_like(output), torch.zeros_like(target)

    def log_plan() -> Tensor:
        return (u[..., :, None] + v[..., None, :] - cost) / epsilon

    for _ in range(iterations):
        change = epsilon * (log_mass - log_plan().logsumexp(-1))
        u = u + change
        v = v + epsilon * (log_mass - log_plan().logsumexp(-2))
        if change.abs().sum(-1).max() < threshold:
            break
    return (log_plan().exp() * cost).sum((-2, -1))


def sorted_transport(output: Tensor, target: Tensor) -> Tensor:
    """What `sinkhorn` tends to as epsilon falls: on a line, the best plan pairs numbers in order."""
    return (output.sort().values - target.sort().values).square().mean(-1)
