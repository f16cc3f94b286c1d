from math import log

import numpy as np
import ot
import pytest
import torch

from radiopose.learning.papers.distillation import Review, correlated, hierarchical_context, plain
from radiopose.learning.papers.transport import sinkhorn, sorted_transport

STUDENT, TEACHER = torch.tensor([0.25, 0.25, 0.5]).log(), torch.tensor([0.1, 0.6, 0.3]).log()


@pytest.fixture
def pair():
    return torch.from_numpy(np.random.default_rng(0).uniform(size=(2, 3, 34)))


def test_sinkhorn_agrees_with_pot(pair):
    ours = sinkhorn(*pair, iterations=2000, threshold=1e-10)
    mass = np.full(34, 1 / 34)
    for loss, output, target in zip(ours, *pair.numpy(), strict=True):
        cost = np.subtract.outer(output, target) ** 2
        assert loss == pytest.approx(ot.sinkhorn2(mass, mass, cost, 0.01, "sinkhorn_log"), rel=1e-6)


def test_sorting_is_exact_transport_and_the_limit_of_sinkhorn(pair):
    output, target = pair[:, 0]
    exact = ot.emd2([], [], np.subtract.outer(output.numpy(), target.numpy()) ** 2)
    assert sorted_transport(output, target) == pytest.approx(exact)
    gaps = [sinkhorn(output, target, epsilon, 3000, 1e-7) - exact for epsilon in (0.1, 0.01, 0.001)]
    assert gaps[0] > gaps[1] > gaps[2] and abs(gaps[2]) < 0.001


def test_transport_cannot_tell_one_joint_from_another(pair):
    output, target = pair
    assert sorted_transport(output, output.flip(-1)).max() == 0
    torch.testing.assert_close(sinkhorn(output.flip(-1), target), sinkhorn(output, target))


@pytest.mark.parametrize("temperature", [1.0, 4.0])
def test_plain_distillation(temperature):
    divergence = 0.1 * log(0.1 / 0.25) + 0.6 * log(0.6 / 0.25) + 0.3 * log(0.3 / 0.5)
    loss = plain(STUDENT * temperature + 7, TEACHER * temperature, temperature)
    assert loss.item() == pytest.approx(temperature**2 * divergence, rel=1e-5)


@pytest.mark.parametrize("temperature", [1.0, 4.0])
def test_correlated_distillation(temperature):
    # With class 1 true, the pairs are (1/4, 3/4) and (3/5, 2/5), and the others (1/3, 2/3) and (1/4, 3/4).
    tkd = (log(0.25 / 0.6) ** 2 + log(0.75 / 0.4) ** 2) / 2
    skd = (log(4 / 3) ** 2 + log(8 / 9) ** 2) / 2
    terms = correlated(STUDENT * temperature + 7, TEACHER * temperature, torch.tensor(1), temperature)
    assert [term.item() for term in terms] == pytest.approx([tkd, 0.4 * skd], rel=1e-5)


def test_correlated_distillation_survives_a_certain_teacher():
    student = torch.zeros(3, requires_grad=True)
    sum(correlated(student, torch.tensor([500.0, 0, -500]), torch.tensor(0), 1.0)).backward()
    assert student.grad.isfinite().all()


def test_hierarchical_context():
    # Whole: (1 + 9 + 4 + 36) / 4. In two: (4 + 16) / 2. In one: 9.
    loss = hierarchical_context(torch.tensor([[[1.0, 3, 2, 6]]]), torch.zeros(1, 1, 4))
    assert loss.item() == pytest.approx((12.5 + 10 / 2 + 9 / 4) / 1.75)


def test_review_fuses_deep_stages_into_shallow_ones():
    review = Review(stages=2, width=1).requires_grad_(False)
    for layer in [*review.entries, *review.exits]:
        torch.nn.init.dirac_(layer.weight)
        layer.bias.zero_()
    review.gates[0].weight.zero_()
    review.gates[0].bias.copy_(torch.tensor([0, log(3)]))  # gates of 1/2 and 3/4
    student, teacher = torch.tensor([[2.0, 4], [1, 1]])[..., None, None, None]
    assert review(list(student), list(teacher), torch.ones(1, 1)).item() == pytest.approx(
        (4 - 1) ** 2 + (1 + 3 - 1) ** 2
    )
