"""The residual block of the correlated distillation paper's Algorithm 2, and stages made of it."""

from collections.abc import Sequence

from torch import Tensor, nn

EXPANSION = 4  # of a bottleneck's output over its inside


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """With batch normalisation, and no activation."""
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    """Two 3 x 3 convolutions or, given its `inside` width, a bottleneck of 1 x 1, 3 x 3 and 1 x 1."""

    def __init__(self, inputs: int, outputs: int, stride: int, inside: int | None = None) -> None:
        super().__init__()
        if inside is None:
            layers = [convolution(inputs, outputs, 3, stride), nn.ReLU(), convolution(outputs, outputs, 3)]
        else:
            layers = [convolution(inputs, inside, 1), nn.ReLU(), convolution(inside, inside, 3, stride)]
            layers += [nn.ReLU(), convolution(inside, outputs, 1)]
        self.stride = stride
        self.body = nn.Sequential(*layers)
        self.bypass = nn.Identity() if (inputs, stride) == (outputs, 1) else convolution(inputs, outputs, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        # Sliced, not strided: torch's bfloat16 gradient of a narrow, strided 1 x 1 convolution can crash.
        kept = pictures if self.stride == 1 else pictures[..., :: self.stride, :: self.stride]
        return (self.body(pictures) + self.bypass(kept)).relu()


def stages(
    widths: Sequence[int], depths: Sequence[int], zoom: int, bottleneck: bool = False
) -> nn.Sequential:
    """A ResNet's four stages, from `widths[0]` channels, that shrink a picture by `zoom` (1, 2, 4 or 8)."""
    blocks, inputs = [], widths[0]
    for stage, (width, depth) in enumerate(zip(widths, depths, strict=True)):
        outputs = width * EXPANSION if bottleneck else width
        for block in range(depth):
            stride = 2 if block == 0 and 1 < 2**stage <= zoom else 1
            blocks.append(Residual(inputs, outputs, stride, width if bottleneck else None))
            inputs = outputs
    return nn.Sequential(*blocks)
