"""What the default method is taught."""

import torch
from torch import Tensor
from torch.nn import functional

from radiopose.learning.method import Answer, Batch


def losses(
    answer: Answer, batch: Batch, body_size: Tensor, near: float, empty_weight: float
) -> dict[str, Tensor]:
    """A weighted term for each thing that the network answers.

    Beyond `near` body sizes a joint's error counts less and less, so that a doubtful frame gets its
    likeliest pose, and not a blend of several.
    """
    terms = {}
    if answer.keypoints is not None and answer.spread is not None:
        distance = (((answer.keypoints - batch.keypoints) / body_size).square().sum(dim=-1) + 1e-4).sqrt()
        terms["pose"] = (0.2 + near) * _mean(torch.log1p(distance / near), batch.weight)
        spread = answer.spread + 1e-3  # the scale of an exponential distribution of errors
        terms["spread"] = 0.05 * _mean(distance.detach() / spread + torch.log(spread), batch.weight)
    if answer.activity is not None:
        logits, named = answer.activity.transpose(1, 2), batch.activity.clamp(min=0)
        surprise = functional.cross_entropy(logits, named, reduction="none", label_smoothing=0.05)
        terms["activity"] = 0.2 * _mean(surprise, batch.activity >= 0)
    if answer.empty is not None:
        weight = (batch.empty == 0) + empty_weight * (batch.empty == 1)
        terms["presence"] = 0.5 * _mean(yes_or_no(answer.empty, batch.empty == 1), weight)
    return terms


def yes_or_no(logit: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy (batch, time) of a logit (batch, time, 1)."""
    return functional.softplus(torch.where(truth, -logit[..., 0], logit[..., 0]))


def _mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum() / weight.sum().clamp(min=1)
