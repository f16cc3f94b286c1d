from importlib.util import find_spec

import pytest
import torch
from torch import nn

from radiopose.learning.papers import backbones
from radiopose.learning.papers.adjacency import BINS, AdjacencyNetwork, adjacency, camera_teacher, diagonal
from radiopose.learning.papers.augmentation import strong, weak
from radiopose.learning.papers.conformer import ConformerBlock, conformer
from radiopose.learning.papers.wpformer import WpFormerNetwork


def count(network):
    return sum(weights.numel() for weights in network.parameters())


def test_augmentations():
    torch.manual_seed(0)
    frames = torch.randn(200, 3, 11)
    assert (strong(frames, 0.3) - frames).std() == pytest.approx(0.3, rel=0.05)
    shifts = [
        [shift for shift in range(-5, 6) if torch.equal(frame.roll(shift, -1), shifted)]
        for frame, shifted in zip(frames, weak(frames, 2), strict=True)
    ]
    assert {shift for (shift,) in shifts} == {-2, -1, 0, 1, 2}


@torch.no_grad()
def test_a_block_equals_full_attention_and_convolution_on_one_token():
    block, token = ConformerBlock(12).eval(), torch.randn(5, 12)
    attention = nn.MultiheadAttention(12, 6, batch_first=True)
    depthwise = nn.Conv1d(12, 12, 15, padding=7, groups=12, bias=False)
    norm, value, output = block.attention
    attention.in_proj_weight[24:], attention.in_proj_bias[24:] = value.weight, value.bias
    attention.out_proj.load_state_dict(output.state_dict())
    block.convolution[3].weight.copy_(depthwise.weight[:, 0, 7])

    y = token + block.before(token) / 2
    y = y + attention(*[norm(y)[:, None]] * 3)[0][:, 0]
    y = y + block.convolution[4:](depthwise(block.convolution[:3](y)[..., None])[..., 0])
    torch.testing.assert_close(block(token), block.norm(y + block.after(y) / 2))


def test_published_sizes():
    with torch.device("meta"):
        assert count(conformer(612, 612, 4)) * 4 / 2**20 == pytest.approx(33.23, rel=0.02)  # Table IV, MiB
        network = AdjacencyNetwork((9, 150), (18, 2), width=150, zoom=8, depth=18, transposed=False)
        picture = network.encoder(torch.empty(2, 150, 3, 3))
        assert picture.shape[1:] == (150, 144, 144) and network.generator(picture).shape[1:] == (300, 18, 18)


def test_library_backbones_have_their_standard_sizes(need):
    need(find_spec("pytorchcv"), "the papers extra is not installed")
    with torch.device("meta"):  # The standard counts, less a classifier of 1,000 and two input channels.
        assert count(backbones.resnet50(12, 51, 64)[0]) == 25_557_032 - 2_049_000 - 2 * 64 * 49
        assert count(backbones.shufflenet(12, 51, 116)[0]) == 2_278_604 - 1_025_000 - 2 * 24 * 9


@pytest.mark.parametrize(("links", "joints"), [(1, 17), (12, 17), (7, 3), (90, 2)])
@pytest.mark.parametrize(("depth", "zoom", "transposed"), [(18, 8, True), (34, 1, True), (50, 2, False)])
@torch.no_grad()
def test_adjacency_network_fits_any_links_and_joints(links, joints, depth, zoom, transposed):
    network = AdjacencyNetwork((links, 5), (joints, 3), 2, zoom, depth, transposed)
    assert network(torch.randn(2, links, 5)).shape == (2, joints, 3)
    assert sum(isinstance(layer, nn.ConvTranspose2d) for layer in network.modules()) == 8 * transposed


@pytest.mark.parametrize("links", [1, 4, 12])
@torch.no_grad()
def test_wpformer_answers_each_frame_from_that_frame_alone(links):
    network, frames = WpFormerNetwork((links, 9), (5, 2), width=2, zoom=2).eval(), torch.randn(3, links, 9)
    torch.testing.assert_close(network(frames)[1:2], network(frames[1:2]))


def test_adjacency_matrix():
    keypoints = torch.tensor([[[1.0, 10], [4, 30]]])
    matrix, weights = adjacency(keypoints, torch.tensor([[0.5, 0.25]]))
    assert matrix.tolist() == [[[[1, -3], [3, 4]], [[10, -20], [20, 30]]]]
    assert weights.tolist() == [[[[0.5, 0.125], [0.125, 0.25]]]]
    assert torch.equal(diagonal(matrix), keypoints)


def test_the_camera_teacher_is_vaguer_with_less_confidence_and_has_floored_tails():
    logits, truth = camera_teacher(torch.tensor([[[-3.0, 9], [-3, 9]]]), torch.tensor([[1, 0.3]]))
    assert truth.tolist() == [[[0, BINS - 1]] * 2] and torch.equal(logits.argmax(-1), truth)
    sure, unsure = logits.softmax(-1)[0, :, 0]
    assert sure[0] > 2 * unsure[0] and sure.min() / sure.max() == pytest.approx(1e-3, rel=1e-4)
