"""A SigMF file of dechirped sweeps: what moves in it, and the same as a recording."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from radiopose.core.errors import RadioposeError
from radiopose.core.files import StrPath
from radiopose.core.recording import Recording
from radiopose.dsp.fmcw import Sweep, is_mirrored, radar_links, to_subcarriers
from radiopose.dsp.sweep_edges import first_edge, other_period, surprise
from radiopose.dsp.targets import RangeDoppler, Target
from radiopose.formats.sigmf import Sigmf

log = logging.getLogger(__name__)

MIN_SWEEPS = 16
MIN_SAMPLES, MAX_SAMPLES = 16, 131_072  # in a sweep
_COLUMNS = 800  # most steps of time in a picture


@dataclass(frozen=True, eq=False)
class Survey:
    """What a whole file shows. Powers are relative to the noise."""

    sweeps: "Sweeps"
    targets: list[Target]
    motion: list[
        tuple[float, float, bool]
    ]  # each look's time, strongest change in dB, and if it has a target
    liveliest: RangeDoppler
    spectrogram: np.ndarray  # (times, speeds)
    tracks: np.ndarray  # (times, ranges)

    def to_json(self) -> dict[str, Any]:
        sweeps, sweep, look = self.sweeps, self.sweeps.sweep, self.liveliest
        return {
            "synthetic": sweeps.file.synthetic,
            "carrier_hz": sweep.carrier,
            "sample_rate_hz": sweeps.file.sample_rate,
            "bandwidth_hz": sweep.bandwidth,
            "sweep_s": sweep.seconds,
            "receivers": sweeps.file.channels,
            "sweeps": sweeps.count,
            "first_sample": sweeps.first,
            "range_resolution_m": sweep.range_cell,
            "speed_resolution_m_s": look.speed_cell,
            "max_range_m": sweep.range_cells * sweep.range_cell,
            "max_speed_m_s": sweep.max_speed,
            "strongest_static_m": float(look.ranges[look.static.argmax()]),
            "targets": [{key: round(value, 4) for key, value in t._asdict().items()} for t in self.targets],
            "motion": [
                {"time_s": round(time, 4), "level_db": round(level, 1), "moving": moving}
                for time, level, moving in self.motion
            ],
        }


class Sweeps:
    """`bandwidth` in Hz and `seconds` describe one sweep. `first_sample` is found if it is not given."""

    def __init__(
        self, path: StrPath, bandwidth: float, seconds: float, first_sample: int | None = None
    ) -> None:
        self.file = Sigmf(path)
        self.sweep = self._check(bandwidth, seconds)
        self.first = first_sample or 0
        if first_sample is None and self.count >= MIN_SWEEPS:
            self.first = self._find_first()
        if self.count < MIN_SWEEPS:
            raise self.file.refuse(
                f"its {self.file.samples:,} samples hold {self.count} whole sweeps, and speed takes "
                f"{MIN_SWEEPS}. Check --sweep and that the data file is not cut, or record for longer."
            )

    @property
    def count(self) -> int:
        return max(self.file.samples - self.first, 0) // self.sweep.samples

    @property
    def start(self) -> float:
        """Seconds into the file of the first whole sweep."""
        return self.first / self.file.sample_rate

    def read(self, first: int, count: int) -> np.ndarray:
        """(receivers, sweeps, samples)"""
        samples = self.sweep.samples
        return self.file.read(self.first + first * samples, count * samples).reshape(-1, count, samples)

    def looks(self) -> Iterator[RangeDoppler]:
        """Range-Doppler maps that overlap by half."""
        for first in self._look_starts():
            sweeps = self.read(first, min(self.sweep.look, self.count))
            middle = self.start + (first + sweeps.shape[1] / 2) * self.sweep.seconds
            yield RangeDoppler.of(self.sweep, sweeps, middle)

    def survey(self) -> Survey:
        if is_mirrored(self.read(0, min(self.sweep.look, self.count))[0]):
            log.warning(
                "%s: its moving echoes lie at negative range, where no target is looked for. "
                "If the sweep falls, or I and Q are swapped, conjugate the samples.",
                self.file.path,
            )
        group = -(-len(self._look_starts()) // _COLUMNS)
        targets, motion, best = [], [], (False, -np.inf)
        columns: list[np.ndarray] = []
        for number, look in enumerate(self.looks()):
            found = look.targets()
            column = np.append(look.power.max(axis=1), look.power.max(axis=0)) / look.noise
            level = float(10 * np.log10(max(column.max(), 1)))
            targets += found
            motion.append((look.time, level, bool(found)))
            columns.append(np.maximum(column, columns.pop()) if number % group else column)
            if (bool(found), level) > best:
                liveliest, best = look, (bool(found), level)
        spectrogram, tracks = np.split(np.array(columns), [len(liveliest.power)], axis=1)
        return Survey(self, targets, motion, liveliest, spectrogram, tracks)

    def to_recording(self, rate: float = 30) -> Recording:
        """Each frame is a snapshot, the mean of its last few sweeps, so that movement is not blurred away."""
        if not 0 < rate < np.inf:
            raise RadioposeError(f"--rate is {rate}. Give frames per second, above zero.")
        rate = min(rate, 1 / self.sweep.seconds)
        each = 1 / (rate * self.sweep.seconds)
        stops = (
            (each * np.arange(1, int(self.count / each + 1e-6) + 1) + 1e-6).astype(int).clip(1, self.count)
        )
        if not len(stops):
            raise self.file.refuse(f"it is shorter than one frame at {rate:g} Hz. Raise --rate.")
        count = min(self.sweep.snapshot, int(each + 1e-6), self.sweep.look)
        csi = np.empty((len(stops), self.file.channels, len(self.sweep.subcarriers)), np.complex64)
        for frame, stop in enumerate(stops.tolist()):
            csi[frame] = to_subcarriers(self.read(stop - count, count).mean(axis=1))
        return Recording(
            rate=rate,
            csi=csi,
            links=radar_links(self.file.channels),
            subcarriers=self.sweep.subcarriers,
            start=None if self.file.start is None else self.file.start + self.start,
            coherent=True,
            synthetic=self.file.synthetic,
            name=str(self.file.path),
        )

    def _look_starts(self) -> range:
        return range(0, max(self.count - self.sweep.look, 0) + 1, self.sweep.look // 2)

    def _check(self, bandwidth: float, seconds: float) -> Sweep:
        carrier, rate = self.file.frequency, self.file.sample_rate
        if not 1e5 <= bandwidth < carrier:
            raise self.file.refuse(
                f"a bandwidth of {bandwidth:g} Hz does not fit its carrier of {carrier:g} Hz. "
                "Both are in Hz, as in --bandwidth 25e6."
            )
        samples = seconds * rate
        about = f"a sweep of {seconds:g} s is {samples:,.10g} samples at its {rate:,.10g} a second"
        if not MIN_SAMPLES <= samples <= MAX_SAMPLES:
            raise self.file.refuse(
                f"{about}; it should be {MIN_SAMPLES} to {MAX_SAMPLES:,}. Give seconds, as in --sweep 0.001."
            )
        if abs(samples - round(samples)) > 1e-3:
            raise self.file.refuse(
                f"{about}, not a whole number, so sweeps would not line up. If you rounded, "
                f"give --sweep {round(samples) / rate:.10g}; otherwise record with such a sweep."
            )
        return Sweep(carrier, bandwidth, round(samples) / rate, round(samples))

    def _find_first(self) -> int:
        samples = self.sweep.samples
        count = min(self.count, 256, max(500_000 // samples, MIN_SWEEPS))
        surprises = surprise(self.file.read(0, count * samples)[0])
        if period := other_period(surprises, samples):
            raise self.file.refuse(
                f"its sweeps repeat every {period:.1f} samples ({period / self.file.sample_rate:.4g} s), "
                f"not every {samples}. Correct --sweep, or give --first-sample to skip this check."
            )
        edge = first_edge(surprises, samples) or 0
        return edge if 2 < edge < samples - 2 else 0
