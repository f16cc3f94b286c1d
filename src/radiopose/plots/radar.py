"""One picture of a radar file: range-Doppler map, micro-Doppler spectrogram, range over time, and motion."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from radiopose.core.files import atomic_file
from radiopose.formats.sweeps import Survey

_SPEED, _RANGE, _TIME = "speed away (m/s)", "range (m)", "time (s)"


def draw_survey(survey: Survey, path: Path) -> None:
    look, file = survey.liveliest, survey.sweeps.file
    times, levels, moving = map(np.array, zip(*survey.motion, strict=True))
    half_step = len(look.power) * look.sweep.seconds / 4
    span = (times[0] - half_step, times[-1] + half_step)
    ranges, speeds = _edges(look.ranges), _edges(look.speeds)
    when, where, how_fast, _ = np.array(survey.targets).reshape(-1, 4).T
    near = min(max(1.5 * where.max(initial=0), 10 * look.sweep.range_cell, 10), ranges[1])
    slow = min(max(1.5 * np.abs(how_fast).max(initial=0), 3), look.sweep.max_speed)

    figure = Figure(figsize=(11, 7), layout="constrained")
    figure.suptitle(file.path.name + (" (simulated)" if file.synthetic else ""), parse_math=False)
    (snapshot, spectrogram), (motion, tracks) = figure.subplots(2, 2)
    top, now = max(levels.max(), 30), when == look.time
    _heat(snapshot, look.power.T / look.noise, speeds + ranges, top, how_fast[now], where[now])
    snapshot.set(title=f"Range-Doppler map at {look.time:.2f} s", xlabel=_SPEED, ylabel=_RANGE)
    snapshot.set(xlim=(-slow, slow), ylim=(0, near))
    _heat(spectrogram, survey.spectrogram.T, span + speeds, top, when, how_fast)
    spectrogram.set(title="Micro-Doppler spectrogram", xlabel=_TIME, ylabel=_SPEED, ylim=(-slow, slow))
    _heat(tracks, survey.tracks.T, span + ranges, top, when, where)
    tracks.set(title="What moves, by range", xlabel=_TIME, ylabel=_RANGE, ylim=(0, near))
    figure.colorbar(tracks.images[0], ax=[spectrogram, tracks], label="dB above the noise", aspect=40)
    motion.plot(times, levels, color="0.4")
    motion.plot(times[moving], levels[moving], ".", color="red", label="target found")
    motion.set(title="Motion", xlabel=_TIME, ylabel="dB above the noise", xlim=span, ylim=(0, 1.1 * top))
    motion.legend(loc="lower right")
    with atomic_file(path) as draft:
        figure.savefig(draft, dpi=110)


def _edges(centres: np.ndarray) -> tuple[float, float]:
    half = (centres[1] - centres[0]) / 2
    return centres[0] - half, centres[-1] + half


def _heat(axes: Axes, power: np.ndarray, extent: tuple, top: float, x: np.ndarray, y: np.ndarray) -> None:
    decibels = 10 * np.log10(np.maximum(power, 1))
    axes.imshow(decibels, extent=extent, origin="lower", aspect="auto", vmin=max(top - 50, 0), vmax=top)
    axes.plot(x, y, ".", color="red", markersize=3)
