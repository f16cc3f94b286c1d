"""Propagation in a box-shaped room, by the method of images.

    H(f) = sum over paths of  a exp(-2 pi j f d / c)

A direct path has a = 1 / d; each wall multiplies that by its reflection coefficient; and a reflector of
cross-section s, at d1 and d2 from the two ends, gives a = sqrt(s / 4 pi) / (d1 d2).
"""

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from scipy.constants import speed_of_light

from radiopose.simulation.room import Room

# No wall; then the low and the high wall in x, y and z. The high wall in y is the cabinets' steel front.
REFLECTIONS = (1.0, -0.35, -0.35, -0.35, -0.7, -0.3, -0.25)
_NEAR = 0.25  # metres; keeps the field finite where a limb brushes an antenna
_SHADOW = 2.4  # nepers lost for each square metre of cross-section in the middle of a path


class Channel:
    def __init__(
        self,
        size: tuple[float, float, float],
        antennas: np.ndarray,  # (antennas, xyz)
        links: np.ndarray,  # (links, 2), the sending and the receiving antenna
        frequencies: np.ndarray,  # Hz
        furniture: tuple[np.ndarray, np.ndarray],  # (reflectors, xyz) and their cross-sections
        reflections: tuple[float, ...] = REFLECTIONS,
    ) -> None:
        self._senders, self._receivers = links.T
        self._gains = np.array(reflections, np.float32)
        self._images = np.repeat(antennas[:, None].astype(np.float32), 7, axis=1)  # (antennas, walls, xyz)
        for wall in range(6):
            axis, high = divmod(wall, 2)
            self._images[:, wall + 1, axis] = 2 * high * size[axis] - antennas[:, axis]
        longest = 2 * np.linalg.norm(np.add(size, np.eye(3) * size), axis=1).max()
        probes, self._spread = _probe_frequencies(frequencies, longest / speed_of_light)
        self._wavenumbers = (2 * np.pi * probes / speed_of_light).astype(np.float32)
        self._wavelength = float(speed_of_light / frequencies.mean())

        ways = self._images[self._senders, :1] - self._images[self._receivers]
        self._lengths = np.linalg.norm(ways, axis=-1)  # (links, walls)
        self._paths = (self._gains / self._lengths)[..., None] * phasor(
            -self._lengths[..., None] * self._wavenumbers
        )
        self._furniture = self._echoes(self._distances(furniture[0][None]), furniture[1][None])

    def response(self, points: np.ndarray, sections: np.ndarray) -> np.ndarray:
        """(frames, links, frequencies), for reflectors (frames, parts, xyz) of (frames, parts) m²."""
        distances = self._distances(points)
        paths = (self._shadows(distances, sections).transpose(1, 0, 2) @ self._paths).transpose(1, 0, 2)
        probed = paths + self._furniture + self._echoes(distances, sections)
        return (probed.reshape(-1, len(self._spread)) @ self._spread).reshape(*probed.shape[:2], -1)

    def _distances(self, points: np.ndarray) -> np.ndarray:
        """(antennas, walls, frames, parts)"""
        points = points.astype(np.float32)
        return np.sqrt(sum((points[..., n] - self._images[..., n, None, None]) ** 2 for n in range(3)))

    def _echoes(self, distances: np.ndarray, sections: np.ndarray) -> np.ndarray:
        """(frames, links, probes). An echo is the product of the two antennas' fields at the reflector."""
        strength = (sections.astype(np.float32) / (4 * np.pi)) ** 0.25
        amplitude = self._gains[:, None, None] * strength / np.maximum(distances, _NEAR)
        echoes = np.empty((len(sections), len(self._senders), len(self._wavenumbers)), np.complex64)
        for probe, wavenumber in enumerate(self._wavenumbers):
            phase = wavenumber * distances
            real, imaginary = (
                np.einsum("awfp,awfp->fap", amplitude, wave(phase)) for wave in (np.cos, np.sin)
            )
            field = real - 1j * imaginary
            echoes[..., probe] = (field @ field.transpose(0, 2, 1))[:, self._senders, self._receivers]
        return echoes

    def _shadows(self, distances: np.ndarray, sections: np.ndarray) -> np.ndarray:
        """(frames, links, walls). A part dims a path when the detour through it is under a wavelength."""
        sending, receiving = distances[self._senders], distances[self._receivers]
        via = np.minimum(sending[:, :1] + receiving, sending + receiving[:, :1])  # before or after the wall
        cover = np.exp((self._lengths[..., None, None] - via) / np.float32(self._wavelength))
        return np.exp(-_SHADOW * np.einsum("lwfp,fp->flw", cover, sections.astype(np.float32)))


def room_channel(room: Room, antennas: np.ndarray, links: np.ndarray, frequencies: np.ndarray) -> Channel:
    """With the room's furniture. On a later day a third of it has moved, and each antenna by about 1 cm."""
    rng = room.random("furniture")
    size = np.array(room.size)
    furniture, sections = (
        rng.uniform(0.05 * size, (0.95, 0.95, 0.6) * size, (18, 3)),
        rng.uniform(0.05, 0.6, 18),
    )
    if room.day > 1:
        rng = room.random("day", room.day)
        furniture[rng.choice(18, 6, replace=False), :2] += rng.normal(0, 0.3, (6, 2))
        antennas = antennas + rng.normal(0, 0.006, antennas.shape)
    return Channel(room.size, antennas, links, frequencies, (furniture.clip(0, size), sections))


def phasor(phase: np.ndarray) -> np.ndarray:
    """exp(j phase) as complex64, several times faster than the complex exponential."""
    phase = phase.astype(np.float32, copy=False)
    return np.stack([np.cos(phase), np.sin(phase)], axis=-1).view(np.complex64)[..., 0]


def noise(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Complex Gaussian, of unit power."""
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * np.float32(0.5**0.5)


def _probe_frequencies(frequencies: np.ndarray, longest_delay: float) -> tuple[np.ndarray, np.ndarray]:
    """A few frequencies that determine the response at all the others, and the matrix that gives those.

    Short delays make a response smooth across a narrow band, so Chebyshev interpolation recovers it.
    """
    middle, half = (frequencies.max() + frequencies.min()) / 2, np.ptp(frequencies) / 2
    count = int(2 * np.pi * half * longest_delay) + 6
    if count >= len(frequencies):
        return frequencies, np.eye(len(frequencies), dtype=np.complex64)
    probes = chebpts1(count)
    wanted, known = chebvander((frequencies - middle) / half, count - 1), chebvander(probes, count - 1)
    return middle + half * probes, np.linalg.solve(known.T, wanted.T).astype(np.complex64)
