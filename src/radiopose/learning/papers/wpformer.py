"""WPFormer, the network of MetaFi++: one ResNet-34 over three branches, then attention across channels."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from radiopose.learning.papers.residual import convolution, stages

BRANCHES = 3
COLUMNS = 4  # of each branch's feature map, which has a row for each joint
HEADS = 3


class ChannelTransformer(nn.Module):
    """One layer in which channels attend to channels. Each head has the full width; heads are averaged."""

    def __init__(self, places: int, width: int) -> None:
        super().__init__()
        self.size = width, places
        self.position = nn.Parameter(torch.zeros(places, width))
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * HEADS * width, bias=False))
        self.steady = nn.LayerNorm([width, width], elementwise_affine=False)
        self.merge = nn.Linear(width, width, bias=False)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.norm = nn.LayerNorm(width)
        self.restore = nn.Sequential(convolution(width, width, 1), nn.ReLU())

    def forward(self, maps: Tensor) -> Tensor:
        """(frames, width, rows, columns) to the same."""
        tokens = maps.flatten(2).transpose(-1, -2) + self.position
        query, key, value = self.project(tokens).transpose(-1, -2).reshape(-1, 3, HEADS, *self.size).unbind(1)
        scores = query @ key.transpose(-1, -2)  # (frames, heads, width, width)
        attention = self.steady(scores).softmax(-1)
        tokens = tokens + self.merge((attention @ value).mean(1).transpose(-1, -2))
        tokens = self.norm(tokens + self.feed_forward(tokens))
        return maps + self.restore(tokens.transpose(-1, -2).reshape_as(maps))


class WpFormerNetwork(nn.Module):
    """As published at a width of 64 and a zoom of 8."""

    def __init__(self, frame: tuple[int, int], pose: tuple[int, int], width: int, zoom: int) -> None:
        super().__init__()
        (links, self.subcarriers), (joints, axes) = frame, pose
        self.rows = math.ceil(links / BRANCHES)
        self.spare = BRANCHES * self.rows - links
        self.map = 8 * width, joints, COLUMNS
        self.branch = nn.Sequential(
            nn.Upsample((zoom * joints, zoom * COLUMNS), mode="bilinear"),
            convolution(1, width, 3),
            nn.ReLU(),
            stages([width, 2 * width, 4 * width, 8 * width], (3, 4, 6, 3), zoom),
        )
        self.decoder = nn.Sequential(
            nn.BatchNorm2d(8 * width),
            ChannelTransformer(joints * COLUMNS * BRANCHES, 8 * width),
            convolution(8 * width, 32, 3),
            nn.ReLU(),
            nn.Conv2d(32, axes, 1),
        )

    def forward(self, frames: Tensor) -> Tensor:
        """(frames, links, subcarriers) to (frames, joints, axes)."""
        frames = functional.pad(frames, (0, 0, 0, self.spare))
        maps = self.branch(frames.reshape(-1, 1, self.rows, self.subcarriers).transpose(-1, -2))
        side_by_side = maps.reshape(-1, BRANCHES, *self.map).permute(0, 2, 3, 1, 4).flatten(3)
        return self.decoder(side_by_side).mean(-1).transpose(-1, -2)
