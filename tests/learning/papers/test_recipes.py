import pytest
import torch

from radiopose.core.errors import RadioposeError
from radiopose.inference.card import Body, Radio
from radiopose.learning.method import Batch, find_method, make_recipe

RADIO = Radio(kind="csi", rate=10, links=("a>b", "b>a"), subcarriers=range(6))
BODY = Body(joints=("head", "neck", "sacrum"), activities=("a", "b", "c"))


def build(name, body=BODY, **settings):
    torch.manual_seed(0)
    return find_method(name)(RADIO, body, make_recipe(name, {"width": 8} | settings))


def batch(time=1):
    torch.manual_seed(1)
    frames, weight = torch.rand(8, time, 2, 6), torch.ones(8, time, 3)
    weight[:, :, 0] = weight[:, 1::2] = 0
    keypoints = 100 * torch.rand(8, time, 3, 2) * weight[..., None]
    return Batch(
        frames, frames[..., 0] >= 0, keypoints, weight, torch.randint(3, (8, time)), torch.zeros(8, time)
    )


def test_ckdformer_has_the_papers_recipe_and_total_loss():
    method = build("ckdformer", beta=0.8)
    (optimiser,) = method.optimisers()
    assert isinstance(optimiser, torch.optim.SGD) and optimiser.defaults["lr"] == 0.001
    assert (method.recipe.epochs, method.recipe.batch, method.schedule(0.9)) == (300, 256, 1)
    terms = method(batch(), 0)
    assert terms["transport"] > 0
    torch.testing.assert_close(terms["loss"], 0.8 * terms["data"] + 0.2 * terms["transport"])


def test_students_cost_a_head_each_and_a_backbone_too_unless_they_share():
    one, two, three = (build("ckdformer", students=count).weights for count in (1, 2, 3))
    assert three - two == two - one == 9 * 128 + 129 * 256 + 257 * 6
    assert build("ckdformer", shared=False).weights == 2 * one


def test_pam_has_the_papers_schedule():
    method = build("pam")
    factors = [method.schedule(epoch / 20) for epoch in (0, 6.9, 7.1, 10.1, 17.9, 18.1)]
    assert factors == pytest.approx([1, 1, 0.3, 0.09, 0.09, 0.027])


@pytest.mark.parametrize("name", ["ckdformer", "wimose", "wpformer", "pam", "activity"])
def test_unknown_joints_teach_nothing(name):
    method, clean, wild = build(name), batch(), batch()
    wild.keypoints[:, :, 0] = 1e6
    method.fit(wild)
    losses = []
    for each in clean, wild:
        torch.manual_seed(0)
        losses.append(method(each, 1)["loss"])
    assert losses[0] == losses[1] and method.scale < 100


@pytest.mark.parametrize(("kind", "names"), [("kd", ["kd"]), ("rkd", ["rkd"]), ("ckd", ["tkd", "skd"])])
def test_the_teacher_guides_the_student_and_never_the_reverse(kind, names):
    method = build("activity", distillation=kind)
    sum(method(batch(10), 1)[name] for name in names).backward()
    assert method.student.entry[0].weight.grad.any()
    assert all(weights.grad is None for weights in method.teacher.parameters())
    first = method(batch(10), 0)
    assert first["loss"] == first["cross_entropy"] + first["teacher_cross_entropy"]


def test_no_method_claims_to_know_an_empty_room():
    assert not build("ckdformer", BODY.model_copy(update={"knows_empty": True})).body.knows_empty


def test_the_activity_method_needs_activities():
    with pytest.raises(RadioposeError, match="two or more kinds"):
        build("activity", Body(joints=("head",)))
