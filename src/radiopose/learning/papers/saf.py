"""PowerSkel's sparse adaptive filter (SAF): as printed, and in a form that filters."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

ATOMS_PER_LINK = 6
MOST_ATOMS = 256
ITERATIONS = 12
HIT = 2.0  # a link with over this many times its usual noise power counts as hit


def printed_saf(frames: np.ndarray, step: float = 500.0) -> tuple[np.ndarray, np.ndarray]:
    """Algorithm 1 on flattened frames (frames, k): their reconstructions, and the last filter h (k,).

    Each frame's dictionary is circulant (equation 2), so the FFT makes every product diagonal. Its first
    column is the frame itself: the reconstruction equals the input, and h never reaches it.
    """
    size = frames.shape[-1]
    spectra = np.fft.rfft(frames)
    magnitude = np.abs(spectra)
    codes = magnitude > magnitude.max(-1, keepdims=True) * size * np.finfo(magnitude.dtype).eps  # equation 1
    h = np.zeros_like(spectra[0])
    with np.errstate(over="ignore", invalid="ignore"):  # the paper's step overflows
        for power in magnitude**2:
            h -= step * 2 * power * (h - 1)  # equations 3 and 4
        return np.fft.irfft(spectra * codes, size), np.fft.irfft(h, size)  # equation 5


class SparseAdaptiveFilter(nn.Module):
    """Rebuild a frame d from a few atoms of one dictionary A that all frames share:

        s = argmin  sum over links of w |d - A s|^2 / 2  +  sum over atoms of threshold |s|

    The atoms are the training frames' principal components. What they cannot express is noise, and a
    link with much of it has been hit by an impulse: its weight w falls, so the other links fill it in.
    A is orthonormal and w is at most 1, so a gradient step of 1 is stable.
    """

    mean: Tensor  # (links, subcarriers)
    dictionary: Tensor  # (atoms, links x subcarriers)
    threshold: Tensor  # (atoms,)
    usual_noise: Tensor  # (links, 1), power per subcarrier

    def __init__(self, links: int, subcarriers: int) -> None:
        super().__init__()
        atoms = min(links * min(ATOMS_PER_LINK, (subcarriers + 1) // 2), MOST_ATOMS)
        self.register_buffer("mean", torch.zeros(links, subcarriers))
        self.register_buffer("dictionary", torch.eye(atoms, links * subcarriers))
        self.register_buffer("threshold", torch.zeros(atoms))
        self.register_buffer("usual_noise", torch.ones(links, 1))

    def fit(self, frames: Tensor) -> None:
        """Learn from (frames, links, subcarriers), which may themselves be hit."""
        atoms, clean = len(self.dictionary), frames
        for _ in range(3):
            self.mean.copy_(clean.mean(0))
            rows = (clean - self.mean).flatten(1)
            # Rows of zeros leave the components as they are, and let there be fewer frames than atoms.
            _, lengths, components = torch.svd_lowrank(functional.pad(rows, (0, 0, 0, atoms)), atoms, niter=4)
            self.dictionary.copy_(components.T)
            noise = self._noise(frames - self.mean)
            self.usual_noise.copy_(noise.median(0).values.clamp(min=1e-12))
            # The most probable code under a Laplace prior with each atom's own spread.
            spread = (lengths / len(rows) ** 0.5).clamp(min=1e-6)
            self.threshold.copy_(2**0.5 * self.usual_noise.mean() / spread)
            clean = torch.where(noise > HIT * self.usual_noise, self(frames), frames)

    def code(self, frames: Tensor) -> Tensor:
        """(frames, links, subcarriers) to s, (frames, atoms)."""
        centred = frames - self.mean
        weight = HIT * self.usual_noise / torch.maximum(self._noise(centred), HIT * self.usual_noise)
        code, residual = torch.zeros_like(self.threshold), centred
        for iteration in range(ITERATIONS):
            if iteration:
                residual = centred - self._rebuild(code)
            code = code + self._project(weight * residual)
            code = code - code.clamp(-self.threshold, self.threshold)
        return code

    def forward(self, frames: Tensor) -> Tensor:
        return self.mean + self._rebuild(self.code(frames))

    def _project(self, centred: Tensor) -> Tensor:
        return functional.linear(centred.flatten(-2), self.dictionary)

    def _rebuild(self, code: Tensor) -> Tensor:
        return (code @ self.dictionary).reshape(-1, *self.mean.shape)

    def _noise(self, centred: Tensor) -> Tensor:
        return (centred - self._rebuild(self._project(centred))).square().mean(-1, keepdim=True)
