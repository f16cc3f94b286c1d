"""Dechirped FMCW sweeps: the received signal times the conjugate of a rising sweep.

An echo from range R has the phase -2 pi f 2 R / c at the moment that the sweep passes frequency f.
So a sweep is the channel's response across the band, an echo is a tone of negative frequency, and
the phase of an echo that moves away falls from sweep to sweep.
"""

from dataclasses import dataclass

import numpy as np
from scipy.constants import speed_of_light

from radiopose.core.link import Link

MAX_SUBCARRIERS = 64
_SPEED_CELL = 0.1  # m/s, aimed at
_MAX_LOOK = 1 << 22  # samples of one receiver in one range-Doppler map


@dataclass(frozen=True)
class Sweep:
    carrier: float  # Hz, the middle of the band
    bandwidth: float  # Hz
    seconds: float
    samples: int

    @property
    def wavelength(self) -> float:
        return speed_of_light / self.carrier

    @property
    def frequencies(self) -> np.ndarray:
        """(samples,), Hz"""
        return self.carrier + self.bandwidth * (np.arange(self.samples) / self.samples - 0.5)

    @property
    def range_cell(self) -> float:
        return speed_of_light / (2 * self.bandwidth)

    @property
    def range_cells(self) -> int:
        """How many are searched: those whose tone is under half the sample rate, up to a thousand."""
        return min(self.samples // 2, 1000)

    @property
    def max_speed(self) -> float:
        return self.wavelength / (4 * self.seconds)

    @property
    def look(self) -> int:
        """Sweeps in one range-Doppler map: a power of two, for speed cells of about 0.1 m/s."""
        wanted = np.clip(2 * self.max_speed / _SPEED_CELL, 64, 2048)
        return min(2 ** round(np.log2(wanted)), _MAX_LOOK // self.samples)

    @property
    def snapshot(self) -> int:
        """Sweeps that can be averaged before a limb at 2.5 m/s has moved a quarter of a wavelength."""
        return max(int(self.wavelength / 4 / 2.5 / self.seconds), 1)

    @property
    def subcarriers(self) -> tuple[int, ...]:
        count = min(self.samples, MAX_SUBCARRIERS)
        return tuple(range(-(count // 2), count - count // 2))


def radar_links(receivers: int) -> tuple[str, ...]:
    return tuple(str(Link("radar", "radar", receiver_antenna=str(n))) for n in range(receivers))


def to_subcarriers(sweeps: np.ndarray) -> np.ndarray:
    """(..., samples) to (..., at most 64), each the mean over an equal share of the band."""
    edges = np.linspace(0, sweeps.shape[-1], min(sweeps.shape[-1], MAX_SUBCARRIERS) + 1).round().astype(int)
    return np.add.reduceat(sweeps, edges[:-1], axis=-1) / np.diff(edges).astype(np.float32)


def is_mirrored(sweeps: np.ndarray) -> bool:
    """Does what changes in (sweeps, samples) lie at negative range, as with a falling sweep?"""
    changes = (sweeps - sweeps.mean(axis=0)) * np.hanning(sweeps.shape[1])
    power = (np.abs(np.fft.ifft(changes)) ** 2).mean(axis=0)
    half = len(power) // 2
    return bool(power[half:-1].max() > 4 * power[:half].max())
