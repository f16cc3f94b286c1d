"""The three losses of the correlated distillation paper's Table 1. Logits are (..., classes)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

TEMPERATURE = 4.0
WARM_UP = 0.2  # of training


def warm_up(progress: float) -> float:
    """The weight of distillation."""
    return min(progress / WARM_UP, 1)


def plain(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """KD: T^2 KL(teacher || student) at temperature T, as (...)."""
    log_student, log_teacher = (
        (student / temperature).log_softmax(-1),
        (teacher / temperature).log_softmax(-1),
    )
    return temperature**2 * (log_teacher.exp() * (log_teacher - log_student)).sum(-1)


def correlated(student: Tensor, teacher: Tensor, truth: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    """CKD's two terms, TKD and (1 - p_r of the teacher) SKD, each (...). `truth` is r, the true class.

    TKD compares the pairs (p_r, 1 - p_r), and SKD the other classes, renormalised. Each is the mean
    squared difference of log-probabilities (equation 5).
    """
    student_pair, student_others = _split(student / temperature, truth)
    teacher_pair, teacher_others = _split(teacher / temperature, truth)
    tkd = (student_pair - teacher_pair).square().mean(-1)
    skd = (student_others - teacher_others).square().mean(-1)
    return tkd, teacher_pair[..., 1].exp() * skd


def _split(logits: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """Logarithms of equations 2 and 3, as (..., 2), and of equation 4, as (..., classes - 1)."""
    places = torch.arange(logits.shape[-1] - 1, device=logits.device)
    others = logits.gather(-1, places + (places >= truth[..., None]))
    pair = torch.cat([logits.gather(-1, truth[..., None]), others.logsumexp(-1, keepdim=True)], -1)
    return pair.log_softmax(-1), others.log_softmax(-1)


def logit_terms(
    kind: str, student: Tensor, teacher: Tensor, truth: Tensor, temperature: float
) -> dict[str, Tensor]:
    """The terms of `kd` or `ckd` by name, each (...); none for any other kind."""
    if kind == "ckd":
        return dict(zip(("tkd", "skd"), correlated(student, teacher, truth, temperature), strict=True))
    return {"kd": plain(student, teacher, temperature)} if kind == "kd" else {}


def hierarchical_context(student: Tensor, teacher: Tensor) -> Tensor:
    """Mean squared difference of (clips, channels, time), whole and pooled to 4, 2 and 1 steps.

    Each level counts half as much as the one before.
    """
    difference = student - teacher
    sizes = [size for size in (4, 2, 1) if size < difference.shape[-1]]
    levels = [difference, *(functional.adaptive_avg_pool1d(difference, size) for size in sizes)]
    weights = 0.5 ** torch.arange(len(levels), device=difference.device)
    return (weights * torch.stack([level.square().mean() for level in levels])).sum() / weights.sum()


class Review(nn.Module):
    """R-KD, read as knowledge review: each of the teacher's stages guides the student's same and deeper ones.

    From the deepest up, two learnt gates fuse a stage with all that lie below it.
    """

    def __init__(self, stages: int, width: int) -> None:
        super().__init__()
        self.entries = nn.ModuleList(nn.Conv1d(width, width, 1) for _ in range(stages))
        self.gates = nn.ModuleList(nn.Conv1d(2 * width, 2, 1) for _ in range(stages - 1))
        self.exits = nn.ModuleList(nn.Conv1d(width, width, 3, padding=1) for _ in range(stages))

    def forward(self, student: list[Tensor], teacher: list[Tensor], counted: Tensor) -> Tensor:
        """Stages from shallow to deep, each (clips, width, time), and the frames that count (clips, time)."""
        mask = counted[:, None]
        fused = self.entries[-1](student[-1])
        loss = hierarchical_context(self.exits[-1](fused) * mask, teacher[-1] * mask)
        for stage in reversed(range(len(self.gates))):
            own = self.entries[stage](student[stage])
            gate = self.gates[stage](torch.cat([own, fused], 1)).sigmoid()
            fused = own * gate[:, :1] + fused * gate[:, 1:]
            loss = loss + hierarchical_context(self.exits[stage](fused) * mask, teacher[stage] * mask)
        return loss
