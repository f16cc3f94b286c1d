"""Table V's picture backbones. Each takes (frames, links, subcarriers) to (frames, features)."""

from importlib import import_module
from types import ModuleType

import torch
from torch import Tensor, nn

from radiopose.core.errors import RadioposeError
from radiopose.learning.papers.residual import Residual

SMALLEST_SIDE = 8  # that ShuffleNet's first pooling accepts
# WiMose's thirteen blocks: output channels when the last has 2048, and stride.
_WIMOSE = (4, 8, 8, 16, 16, 64, 64, 256, 256, 1024, 1024, 2048, 2048), (1, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 1)


def _library(model: str) -> ModuleType:
    try:
        return import_module(f"pytorchcv.models.{model}")
    except ImportError as error:
        raise RadioposeError(
            'ShuffleNet and ResNet-50 come from pytorchcv. In the checkout, run: pip install ".[papers]"'
        ) from error


class OnFrames(nn.Module):
    def __init__(self, layers: nn.Module, links: int, subcarriers: int) -> None:
        super().__init__()
        self.pad = nn.ZeroPad2d((0, max(SMALLEST_SIDE - subcarriers, 0), 0, max(SMALLEST_SIDE - links, 0)))
        self.layers = layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, frames: Tensor) -> Tensor:
        return self.layers(self.pad(frames[:, None])).mean((2, 3))


def shufflenet(links: int, subcarriers: int, width: int) -> tuple[nn.Module, int]:
    """ShuffleNet V2, standard at a width of 116, and its count of features."""
    width += width % 2
    channels = [[width] * 4, [2 * width] * 8, [4 * width] * 4]
    features = 1024 * width // 116
    network = _library("shufflenetv2").ShuffleNetV2(channels, 24, features, in_channels=1)
    del network.features.final_pool
    return OnFrames(network.features, links, subcarriers), features


def resnet50(links: int, subcarriers: int, width: int) -> tuple[nn.Module, int]:
    """ResNet-50, standard at a width of 64, and its count of features."""
    channels = [[4 * width * 2**stage] * depth for stage, depth in enumerate((3, 4, 6, 3))]
    network = _library("resnet").ResNet(channels, width, bottleneck=True, conv1_stride=False, in_channels=1)
    del network.features.final_pool
    return OnFrames(network.features, links, subcarriers), channels[-1][-1]


def wimose(links: int, subcarriers: int, width: int) -> tuple[nn.Module, int]:
    """WiMose's feature network with no block wider than `width` (2048 as published)."""
    blocks, inputs = [], 1
    for channels, stride in zip(*_WIMOSE, strict=True):
        blocks.append(Residual(inputs, min(channels, width), stride, inside=max(inputs, 4)))
        inputs = min(channels, width)
    return OnFrames(nn.Sequential(*blocks), links, subcarriers), inputs
