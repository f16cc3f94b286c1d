"""The pose adjacency network of the correlated distillation paper (Algorithms 3 and 4), and its labels."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from radiopose.learning.papers.residual import EXPANSION, convolution, stages

DEPTHS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3)}
TRANSPOSED_LAYERS = 8
BINS, REACH = 48, 3.0  # a standardised coordinate is a choice among BINS from -REACH to REACH
FLOOR = 1e-3  # of a bin's probability, as a share of the likeliest bin's


def adjacency(keypoints: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
    """The pose adjacency matrix (frames, axes, joints, joints) and its weights (frames, 1, joints, joints).

    The diagonal holds the joints and their confidence. Entry (i, j) is x_i - x_j, with weight c_i c_j.
    """
    x, c = keypoints.mT, confidence[:, None]
    matrix = x[..., :, None] - x[..., None, :] + x.diag_embed()
    return matrix, (c[..., :, None] * c[..., None, :]).diagonal_scatter(c, 0, -2, -1)


def camera_teacher(keypoints: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
    """Logits over bins (frames, joints, axes, BINS), and the true bin (frames, joints, axes).

    A Gaussian round the keypoint, one bin wide at full confidence and wider with less. Its tails are
    floored, since their squared logarithms would swamp the correlated loss.
    """
    place = ((keypoints / REACH + 1) / 2).clamp(0, 1) * (BINS - 1)
    distance = torch.arange(BINS, device=place.device) - place[..., None]
    logits = -(distance * confidence[..., None, None]).square() / 2
    return logits.clamp(min=math.log(FLOOR)), place.round().long()


def _transposed(width: int, grid: tuple[int, int], joints: int, zoom: int) -> nn.Sequential:
    """The first layers bring the grid to joints x joints in even steps, and each of the rest doubles it."""
    doublings = zoom.bit_length() - 1
    steps = TRANSPOSED_LAYERS - doublings
    sizes = [[side + (joints - side) * step // steps for side in grid] for step in range(steps + 1)]
    layers = []
    for before, after in pairwise(sizes):
        growth = [new - old for old, new in zip(before, after, strict=True)]
        rows, columns = (max(1 - grown, 0) // 2 for grown in growth)  # padding, which crops
        kernel = growth[0] + 1 + 2 * rows, growth[1] + 1 + 2 * columns
        layers.append(nn.ConvTranspose2d(width, width, kernel, padding=(rows, columns), bias=False))
    layers += [nn.ConvTranspose2d(width, width, 4, 2, 1, bias=False) for _ in range(doublings)]
    return nn.Sequential(*(nn.Sequential(layer, nn.BatchNorm2d(width), nn.ReLU()) for layer in layers))


class AdjacencyNetwork(nn.Module):
    """As published at a width of 150 and a zoom of 8. Subcarriers are channels, and links lie on a grid."""

    def __init__(
        self,
        frame: tuple[int, int],
        pose: tuple[int, int],
        width: int,
        zoom: int,
        depth: int,
        transposed: bool,
    ) -> None:
        super().__init__()
        (links, self.subcarriers), (joints, axes) = frame, pose
        rows = math.isqrt(links)
        self.grid = rows, math.ceil(links / rows)
        self.spare = math.prod(self.grid) - links
        interpolation = nn.Upsample(zoom * joints, mode="bilinear")
        self.encoder = nn.Sequential(
            convolution(self.subcarriers, width, 3),
            nn.ReLU(),
            _transposed(width, self.grid, joints, zoom) if transposed else interpolation,
        )
        self.generator = stages([width, width, 2 * width, 2 * width], DEPTHS[depth], zoom, depth == 50)
        self.hidden = min(64, 2 * width)
        self.decoder = nn.Sequential(
            convolution(2 * width * (EXPANSION if depth == 50 else 1), self.hidden, 3), nn.ReLU()
        )
        self.matrix = nn.Conv2d(self.hidden, axes, 1)

    def features(self, frames: Tensor) -> Tensor:
        """(frames, links, subcarriers) to (frames, hidden, joints, joints)."""
        cells = functional.pad(frames.transpose(1, 2), (0, self.spare))
        pictures = cells.reshape(-1, self.subcarriers, *self.grid)
        return self.decoder(self.generator(self.encoder(pictures)))

    def forward(self, frames: Tensor) -> Tensor:
        """(frames, links, subcarriers) to the matrix's diagonal, (frames, joints, axes)."""
        return diagonal(self.matrix(self.features(frames)))


def diagonal(maps: Tensor) -> Tensor:
    """(frames, channels, joints, joints) to (frames, joints, channels)."""
    return (maps * torch.eye(maps.shape[-1], device=maps.device)).sum(-1).transpose(1, 2)
