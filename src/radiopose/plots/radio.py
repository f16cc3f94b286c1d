"""What the radio heard over time."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.recording import Recording

COLUMNS = 1200  # of a picture; longer takes are averaged or sampled down to it
WINDOW_SECONDS = 1.0
RANGE_DB = 40
TOP_HERTZ = 200  # a limb at 5 m/s, at 6 GHz
_LOST = "#e2e8f0"


def draw_csi(figure: SubFigure, recording: Recording, link: str | None, timed: bool = True) -> None:
    """One link's amplitude and spectrogram, and every link's loss. Without a clock, frames are packets."""
    heard = np.isfinite(recording.radio).all(axis=-1) & recording.radio.any(axis=-1)
    chosen = _choose(recording, link) if link else int(heard.sum(axis=0).argmax())
    order = np.argsort(recording.subcarriers)
    csi = np.where(heard[:, chosen, None], recording.radio[:, chosen][:, order], np.nan)
    top, middle, bottom = figure.subplots(3, sharex=True, height_ratios=[3, 3, 1.2])
    span = 0.0, recording.seconds

    power = abs(csi) ** 2
    if not recording.coherent:  # The receiver's gain changes from packet to packet.
        gain = power.mean(axis=1, keepdims=True)
        power = power / np.where(gain > 0, gain, np.nan)
    patchy = heard[:, chosen].mean() < 0.9  # Single lost packets would stripe the picture.
    amplitude = _decibels(_averaged(power, min(COLUMNS, len(power) // 4 + 1) if patchy else COLUMNS))
    low, high = np.nanpercentile(amplitude, [2, 99.5]) if np.isfinite(amplitude).any() else (0, 1)
    _image(top, amplitude, (*span, -0.5, len(order) - 0.5), "amplitude (dB)", "viridis", low, high)
    ticks = np.unique(np.linspace(0, len(order) - 1, 5).round().astype(int))
    top.set_yticks(ticks, [str(recording.subcarriers[order[tick]]) for tick in ticks])
    top.set_ylabel("subcarrier")
    top.set_title(recording.links[chosen], parse_math=False, size=10)

    window = int(np.clip(WINDOW_SECONDS * recording.rate if timed else 32, 16, 512))
    spectrum, hertz = spectrogram(csi if recording.coherent else np.sqrt(power), window, recording.rate)
    level, hertz = _decibels(spectrum[:, abs(hertz) <= TOP_HERTZ]), hertz[abs(hertz) <= TOP_HERTZ]
    level -= np.nanmax(level, initial=-300)
    floor = np.clip(np.nanpercentile(level, 25), -RANGE_DB, -10) if np.isfinite(level).any() else -RANGE_DB
    half = recording.rate / window / 4
    _image(middle, level, (*span, hertz[0] - half, hertz[-1] + half), "power (dB)", "magma", floor, 0)
    middle.set_ylabel("Doppler (Hz)" if timed else "cycles a packet")

    lost = 100 * _averaged(1.0 - heard, columns=min(200, len(heard) // 5 + 1))
    _image(bottom, lost, (*span, 0.5, heard.shape[1] + 0.5), "lost (%)", "Reds", 0, 100)
    bottom.set(xlabel="time (s)" if timed else "packet", ylabel="link", yticks=sorted({1, heard.shape[1]}))


def spectrogram(values: np.ndarray, window: int, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Power (columns, frequencies) of the change in (frames, subcarriers), and those frequencies.

    WiFi's phase is random in each packet, so its amplitude is given, and the Doppler has no sign.
    """
    values = values[:, :: values.shape[1] // 64 + 1]
    centres = np.linspace(0, len(values) - 1, min(len(values), COLUMNS // 2)).round().astype(int)
    taper, power = np.hanning(window)[:, None], np.full((len(centres), 2 * window), np.nan)
    for column, centre in enumerate(centres):
        rows = np.arange(window) + centre - window // 2
        heard = (rows >= 0) & (rows < len(values))
        heard[heard] = np.isfinite(values[rows[heard]]).all(axis=1)
        if heard.sum() >= window / 4:
            # Lost packets are bridged in the picture alone: as zeros they would smear over every frequency.
            known, place = values[rows[heard]], np.interp(rows, rows[heard], np.arange(heard.sum()))
            before, after = known[np.floor(place).astype(int)], known[np.ceil(place).astype(int)]
            piece = before + (place % 1)[:, None] * (after - before)
            inside = (rows >= rows[heard][0]) & (rows <= rows[heard][-1])
            change = (piece - known.mean(axis=0)) * taper * inside[:, None]
            power[column] = (abs(np.fft.fft(change, 2 * window, axis=0)) ** 2).sum(axis=1)
    hertz = np.fft.fftfreq(2 * window, 1 / rate)
    bins = np.argsort(hertz) if np.iscomplexobj(values) else np.arange(window)
    return power[:, bins], hertz[bins]


def draw_points(figure: SubFigure, recording: Recording) -> None:
    points = recording.radio[:: (step := len(recording) // COLUMNS + 1)]
    time = np.broadcast_to(np.arange(len(points))[:, None] * step / recording.rate, points.shape[:2])
    rows = {
        "range (m)": np.linalg.norm(points[..., :3], axis=-1),
        "z (m)": points[..., 2],
        "Doppler (m/s)": points[..., 3],
    }
    for axes, (name, values) in zip(figure.subplots(3, sharex=True), rows.items(), strict=True):
        axes.plot(
            time.ravel(), values.ravel(), ".", markersize=2, alpha=0.3, color="#334155", rasterized=True
        )
        axes.set(ylabel=name, xlim=(0, recording.seconds))
    axes.set_xlabel("time (s)")


def _choose(recording: Recording, link: str) -> int:
    if link in recording.links:
        return recording.links.index(link)
    if link.isdecimal() and 1 <= int(link) <= len(recording.links):
        return int(link) - 1
    raise RadioposeError(f"{recording.name}: it has no link {link}. Choose from {listed(recording.links)}.")


def _averaged(values: np.ndarray, columns: int = COLUMNS) -> np.ndarray:
    firsts = np.unique(np.linspace(0, len(values), columns, endpoint=False).astype(int))
    known = np.isfinite(values)
    count = np.add.reduceat(known, firsts, dtype=np.float32)
    return np.add.reduceat(np.where(known, values, 0), firsts) / np.where(count, count, np.nan)


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, 1e-20))


def _image(
    axes: Axes, values: np.ndarray, extent: tuple, label: str, colours: str, low: float, high: float
) -> None:
    palette = colormaps[colours].with_extremes(bad=_LOST)
    image = axes.imshow(
        values.T,
        palette,
        aspect="auto",
        origin="lower",
        extent=extent,
        vmin=low,
        vmax=high,
        interpolation="nearest",
    )
    axes.figure.colorbar(image, label=label, cax=axes.inset_axes((1.01, 0, 0.015, 1)))
