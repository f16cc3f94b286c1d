"""Range-Doppler maps of dechirped sweeps, and the moving targets in them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from radiopose.dsp.fmcw import Sweep

_FINE = 2  # columns for each range cell
_BEHIND = 3  # cells computed at negative range, so that peaks near zero have both their flanks
_THRESHOLD = 10**1.5 / np.log(2)  # over the median of noise, whose mean is then 15 dB down
_LOCAL_THRESHOLD = 10.0  # over the median of the neighbouring speeds
_SLOWEST = 0.15  # m/s; anything slower cannot be told from drift
_WHOLE = 1.005  # a little over 1, so that the share of an echo that is left is never zero
_MAX_CANDIDATES = 200


class Target(NamedTuple):
    time_s: float
    range_m: float
    speed_m_s: float  # positive away from the radar
    snr_db: float


@dataclass(frozen=True, eq=False)
class RangeDoppler:
    """One look, with what stands still taken out."""

    sweep: Sweep
    time: float  # of its middle
    power: np.ndarray  # (speeds, ranges), summed over receivers
    static: np.ndarray  # (ranges,), the power that was taken out
    noise: float  # median power
    cancelled: np.ndarray  # (ranges,), 0 to 1: the share of an echo that went with the phase noise
    flutter: np.ndarray  # (speeds,), the amplitude of that phase noise's sidebands, relative to their echo

    @classmethod
    def of(cls, sweep: Sweep, sweeps: np.ndarray, time: float) -> "RangeDoppler":
        """`sweeps` is (receivers, sweeps, samples)."""
        slow, fast = _hann(sweeps.shape[1]), _hann(sweeps.shape[2])
        still = (slow @ sweeps)[:, None]
        moving = sweeps - still
        static = _profiles(sweep, still * fast)
        spectrum = _speeds(_profiles(sweep, moving * fast), slow)
        power, static_power = _power(spectrum), _power(static)[0]
        noise = max(float(np.median(power[::5, ::3])), 1e-12 * float(static_power.max()), 1e-36)

        # Phase noise makes all static echoes flutter together, and hides what shares their range.
        # Where it shows, take out of each sweep whatever has the shape of the static scene.
        cancelled, leak = np.zeros(power.shape[1], np.float32), power[:, static_power.argmax()]
        flutter = np.zeros((1, len(power), 1), np.complex64)
        both_ways = np.minimum(leak, leak[_opposite(np.arange(len(leak)), len(leak))])
        shows = np.median(leak) > 3 * noise or both_ways.max() > max(15 * noise, 0.1 * leak.max())
        if shows and static_power.max() > power.sum(axis=0).max():
            energy = (np.abs(still) ** 2 @ fast)[..., None] + np.float32(1e-36)
            flutter = _speeds(moving @ (still.conj() * fast).transpose(0, 2, 1) / energy, slow)
            cancelled = (static_power / energy.sum()).clip(0, 1)
            # This can copy a mover to a static echo's range, so no cell may gain much by it.
            power = np.minimum(_power(spectrum - flutter * static) / (_WHOLE - cancelled), 2 * power)
        return cls(sweep, time, power, static_power, noise, cancelled, np.abs(flutter).max(axis=(0, 2)))

    @property
    def ranges(self) -> np.ndarray:
        return (np.arange(self.power.shape[1]) / _FINE - _BEHIND) * self.sweep.range_cell

    @property
    def speed_cell(self) -> float:
        return 2 * self.sweep.max_speed / len(self.power)

    @property
    def speeds(self) -> np.ndarray:
        return (np.arange(len(self.power)) - len(self.power) // 2) * self.speed_cell

    def targets(self) -> list[Target]:
        """Strongest first."""
        kept: list[tuple[int, int]] = []
        targets = []
        for row, column, noise in self._peaks():
            if self._is_flutter(row, column, noise) or self._is_sidelobe(row, column, noise, kept):
                continue
            kept.append((row, column))
            distance, speed = self._locate(row, column)
            if abs(speed) >= _SLOWEST and distance > -0.75 * self.sweep.range_cell:
                snr_db = float(10 * np.log10(self.power[row, column] / noise * np.log(2)))
                targets.append(Target(self.time, max(distance, 0.0), speed, snr_db))
        return targets

    def _peaks(self) -> list[tuple[int, int, float]]:
        """Order-statistic CFAR along speed: row, column and median noise of each peak, strongest first."""
        power, count = self.power, len(self.power)
        rows, columns = np.nonzero(power[:, 1:-1] > max(_THRESHOLD * self.noise, 1e-5 * power.max()))
        columns += 1
        level = power[rows, columns]
        peak = np.ones(len(rows), bool)
        for down, across in np.ndindex(3, 3):
            peak &= level >= power[(rows + down - 1) % count, columns + across - 1]
        strongest = np.flatnonzero(peak)[np.argsort(-level[peak])[:_MAX_CANDIDATES]]
        rows, columns, level = rows[strongest], columns[strongest], level[strongest]
        noise = np.maximum(np.median(power[:, columns], axis=0), self.noise)
        local = np.median(power[(rows + np.arange(-16, 17)[:, None]) % count, columns], axis=0)
        found = (level > _THRESHOLD * noise) & (level > _LOCAL_THRESHOLD * local)
        return list(zip(rows[found].tolist(), columns[found].tolist(), noise[found].tolist(), strict=True))

    def _is_flutter(self, row: int, column: int, noise: float) -> bool:
        """Phase noise, hum and vibration of a strong static echo are as strong approaching as receding."""
        opposite = _opposite(row, len(self.power))
        level, mirror = np.sqrt(self.power[[row, opposite], column])
        if abs(row - opposite) <= 2 and level < 2.5 * mirror:
            return True  # taking out the mean leaves this much of a slow drift
        # What changes within a sweep escapes the cancelling.
        static = np.sqrt(self.static[max(column - 2 * _FINE, 0) : column + 2 * _FINE + 1].max())
        escaped = static * self.flutter[opposite] * abs(self.speeds[row]) / self.sweep.max_speed
        if level * np.sqrt(_WHOLE - self.cancelled[column]) < 1.5 * escaped:
            return True
        return bool(static > 2 * level and abs(level - mirror) < 0.1 * level + 3 * noise**0.5)

    def _is_sidelobe(self, row: int, column: int, noise: float, stronger: list[tuple[int, int]]) -> bool:
        """Can stronger targets account for this peak: by sidelobes, sidebands or an I/Q mixer's image?"""
        if not stronger:
            return False
        rows, columns = np.array(stronger).T
        count, kept = len(self.power), _WHOLE - self.cancelled

        def along_speed(cells: np.ndarray) -> np.ndarray:
            return _sidelobes((cells + count // 2) % count - count // 2)

        along_range = _sidelobes((columns - column) / _FINE)
        cancelled = self.cancelled[columns + np.arange(-1, 2)[:, None]].max(axis=0)
        along_range += 1.5 * np.sqrt(cancelled * self.cancelled[column])
        image = along_speed(rows - _opposite(row, count))
        image *= 0.1 * _sidelobes((columns + column) / _FINE - 2 * _BEHIND)
        sidebands = 2 * self.flutter[(row - rows + count // 2) % count]
        share = (along_speed(rows - row) + sidebands) * along_range + image
        share /= np.sqrt(kept[columns] * kept[column])
        explained = (np.sqrt(self.power[rows, columns]) * share.clip(0, 1)).sum()
        return bool(np.sqrt(self.power[row, column]) < explained + 4 * noise**0.5)

    def _locate(self, row: int, column: int) -> tuple[float, float]:
        """Range and speed between cells, from the shape of the window's peak."""
        slower, top, faster = np.sqrt(self.power[np.arange(row - 1, row + 2) % len(self.power), column])
        outward = 1 if self.speeds[row] > 0 else -1
        slower, faster = (slower, faster)[::outward]
        if abs(row - len(self.power) // 2) > 2:
            shift = 2 * (faster - slower) / (slower + 2 * top + faster)
        else:  # the slower neighbour lost something with the static echoes
            shift = max((2 * faster - top) / (faster + top), -0.5)
        speed = self.speeds[row] + outward * shift * self.speed_cell
        before, peak, after = np.log(self.power[row, column - 1 : column + 2].astype(float) + 1e-40)
        cells = (after - before) / (2 * max(2 * peak - before - after, 1e-9)) / _FINE
        cells -= speed / (2 * self.sweep.max_speed)  # the Doppler shift adds to the tone
        return float(self.ranges[column] + cells * self.sweep.range_cell), float(speed)


def _hann(length: int) -> np.ndarray:
    window = np.hanning(length + 2)[1:-1]
    return (window / window.sum()).astype(np.float32)


def _opposite(row: Any, rows: int) -> Any:
    """The row, or rows, of the same speed the other way."""
    return (rows // 2 * 2 - row) % rows


def _sidelobes(cells: np.ndarray) -> np.ndarray:
    """Three times the envelope of a Hann window's response, in amplitude, so many cells from its peak."""
    cells = np.maximum(np.abs(cells), 1.01)
    return np.minimum(3 / (np.pi * cells * (cells**2 - 1)), 1)


def _profiles(sweep: Sweep, sweeps: np.ndarray) -> np.ndarray:
    """(..., samples) to (..., ranges). Echoes have negative frequencies, hence the inverse transform."""
    profiles = fft.ifft(sweeps, _FINE * sweep.samples, norm="forward")
    return np.concatenate(
        [profiles[..., -_FINE * _BEHIND :], profiles[..., : _FINE * sweep.range_cells]], axis=-1
    )


def _speeds(profiles: np.ndarray, window: np.ndarray) -> np.ndarray:
    """(receivers, sweeps, ...) to (receivers, speeds, ...), from approaching to receding."""
    return fft.fftshift(
        fft.ifft(profiles * window[:, None], axis=1, norm="forward", overwrite_x=True), axes=1
    )


def _power(values: np.ndarray) -> np.ndarray:
    return (values.real**2 + values.imag**2).sum(axis=0)
