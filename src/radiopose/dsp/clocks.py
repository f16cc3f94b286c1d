"""The offset between two clocks, from motion that both saw. `docs/labels.md` gives the method.

Each side becomes the logarithm of how much it changes around each moment, over a few short spans.
Every step is symmetric in time, so that nothing is delayed.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from radiopose.core.recording import Recording

SPANS_SECONDS = (1 / 15, 2 / 15)
RADIO_SMOOTHING, BODY_SMOOTHING = 0.01, 0.05  # seconds, the sigma of a Gaussian
BROAD_TREND, FINE_TREND = 1.2, 0.15  # likewise: whole movements find the place, and their edges the frame
SMOOTH_TERMS = 4  # cosine terms across the tones: a body changes these, and noise changes all
LEAST_SECONDS = 3.0  # seen by both sides
NEAR_SECONDS = 0.5  # offsets this close belong to one peak
# What a match must have, in standard deviations of a chance correlation.
OVER_CHANCE = 0.5  # above the best that chance gives among so many offsets
OVER_RIVAL = 1.0  # above the best other peak
LOOSEST_FRAMES = 0.5  # and its standard error, in frames of 30 Hz or slower
ROUGH = "the motion does not fix it within a frame"  # the one doubt that leaves the offset nearly right


class Match(NamedTuple):
    seconds: float  # the second signal begins this long after the first
    correlation: float
    error: float  # seconds, one standard error
    doubt: str | None  # why it cannot be trusted


def radio_motion(recording: Recording) -> np.ndarray:
    """(spans, frames); NaN where nothing was heard."""
    rate = recording.rate
    if recording.points is not None:
        # Radars report what moves, so the number of points tells as much as their speed.
        doppler = np.nansum(abs(recording.points[..., 3]), axis=1)
        return np.tile(_log(_smoothed(doppler, BODY_SMOOTHING * rate), 0.1), (len(SPANS_SECONDS), 1))
    links = []
    for csi in recording.radio.transpose(1, 0, 2):
        if recording.coherent:
            shape = np.concatenate([csi.real, csi.imag], axis=1)
        else:
            amplitude = abs(csi)
            gain = amplitude.mean(axis=1, keepdims=True)
            shape = fft.dct(amplitude / np.where(gain > 0, gain, np.nan))[:, 1 : 1 + SMOOTH_TERMS]
        shape[1:][(csi[1:] == csi[:-1]).all(axis=1)] = np.nan  # a repeated row is a lost packet
        shape = _resampled(np.arange(len(csi)) / rate, shape, rate)
        links.append([_log(change) for change in _changes(_smoothed(shape, RADIO_SMOOTHING * rate), rate)])
    return _mean(np.array(links), axis=0)


def body_motion(time: np.ndarray, keypoints: np.ndarray, rate: float) -> np.ndarray:
    """(spans, frames) at `rate` from the first of the ascending times; NaN where nobody was seen."""
    tracks = (_resampled(time, joint, rate) for joint in keypoints.transpose(1, 0, 2))
    changes = np.array([_changes(_smoothed(track, BODY_SMOOTHING * rate), rate) for track in tracks])
    # Roots, since the radio notices many joints that move a little more than one that moves a lot.
    speed = np.array([_log(change) for change in _mean(np.sqrt(changes), axis=0) ** 2])
    return speed - np.log1p(np.exp(speed))  # Past a fraction of a wavelength, the radio changes no further.


def match(first: np.ndarray, second: np.ndarray, rate: float) -> Match:
    """Where the motion `second` fits in the motion `first`."""
    known = [np.isfinite(motion).astype(float) for motion in (first, second)]
    a, b = (_detail(motion, BROAD_TREND * rate) for motion in (first, second))
    shared = _cross(*known) / len(a)
    energy = _cross(a * a, known[1]) * _cross(known[0], b * b)
    tried = (shared >= max(LEAST_SECONDS * rate, 0.3 * shared.max())) & (energy > 1e-6)
    if not tried.any():
        return Match(0.0, 0.0, np.inf, f"they show under {LEAST_SECONDS:g} s of motion in common")
    correlation = np.where(tried, _cross(a, b) / np.sqrt(energy.clip(1e-6)), 0).clip(-0.999, 0.999)

    # Neighbouring frames are alike, so Bartlett's formula gives how many of them count as one.
    reach = round(3 * BROAD_TREND * rate)
    frames_per_sample = max(float(_autocorrelation(a, reach) @ _autocorrelation(b, reach)), 1.0)
    score = np.arctanh(correlation) * np.sqrt(shared.clip(0) / frames_per_sample)
    best = int(score.argmax())
    rival = score[abs(np.arange(len(score)) - best) > NEAR_SECONDS * rate].max(initial=0)
    chance = np.sqrt(2 * np.log(max(tried.sum() / frames_per_sample, 2)))
    a, b = (_detail(motion, FINE_TREND * rate) for motion in (first, second))
    lag, error = _refined(a, b, best - (b.shape[1] - 1), rate)
    doubt = None
    if score[best] < chance + OVER_CHANCE:
        doubt = "the best fit is no better than chance"
    elif score[best] < rival + OVER_RIVAL:
        doubt = "the motion repeats itself, so several offsets fit"
    elif error > LOOSEST_FRAMES * max(rate / 30, 1):
        doubt = ROUGH
    return Match(lag / rate, float(correlation[best]), error / rate, doubt)


def _refined(a: np.ndarray, b: np.ndarray, lag: int, rate: float) -> tuple[float, float]:
    """The peak between frames, and its standard error from resampling half seconds of the take."""
    reach = max(round(0.2 * rate), 2)
    frames = np.arange(max(0, -lag), min(b.shape[1], a.shape[1] - lag))
    padded, starts = np.pad(a, ((0, 0), (reach, reach))), np.arange(0, len(frames), max(round(rate / 2), 1))
    products = [(padded[:, frames + lag + n] * b[:, frames]).sum(axis=0) for n in range(2 * reach + 1)]
    blocks = np.add.reduceat(products, starts, axis=1)
    weights = np.random.default_rng(0).exponential(size=(len(starts), 200))
    weights[:, 0] = 1
    curves = blocks @ weights
    top = curves.argmax(axis=0).clip(1, 2 * reach - 1)
    left, middle, right = (curves[top + step, np.arange(len(top))] for step in (-1, 0, 1))
    peaks = top - reach + (0.5 * (left - right) / np.minimum(left - 2 * middle + right, -1e-9)).clip(-1, 1)
    return lag + float(peaks[0]), float(peaks.std())


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Sum of a[:, t + lag] * b[:, t], for every lag from 1 - len(b) to len(a) - 1."""
    length = a.shape[1] + b.shape[1] - 1
    size = fft.next_fast_len(length, real=True)
    return fft.irfft((fft.rfft(a, size) * fft.rfft(b[:, ::-1], size)).sum(axis=0), size)[:length]


def _autocorrelation(motion: np.ndarray, reach: int) -> np.ndarray:
    whole = np.pad(_cross(motion, motion), reach)
    return whole[motion.shape[1] - 1 :][: 2 * reach + 1] / whole.max()


def _resampled(time: np.ndarray, values: np.ndarray, rate: float) -> np.ndarray:
    """(samples, features) on an even grid. Short gaps are bridged, and long ones stay NaN."""
    grid = time[0] + np.arange(round((time[-1] - time[0]) * rate) + 1) / rate
    known = np.isfinite(values).all(axis=1)
    if known.sum() < 2:
        return np.full((len(grid), values.shape[1]), np.nan)
    time, values = time[known], values[known]
    steps = np.diff(time)
    gap = steps[(np.searchsorted(time, grid, "right") - 1).clip(0, len(steps) - 1)]
    even = np.empty((len(grid), values.shape[1]))
    for feature, column in enumerate(values.T):
        even[:, feature] = np.interp(grid, time, column, np.nan, np.nan)
    even[gap > max(0.25, 2.5 * np.median(steps))] = np.nan
    return even


def _changes(values: np.ndarray, rate: float) -> np.ndarray:
    """(spans, frames): the distance between the values half a span before and after each frame."""
    changes = np.full((len(SPANS_SECONDS), len(values)), np.nan)
    for change, span in zip(changes, SPANS_SECONDS, strict=True):
        half = max(round(span * rate / 2), 1)
        change[half:-half] = np.linalg.norm(values[2 * half :] - values[: -2 * half], axis=1)
    return changes


def _log(change: np.ndarray, floor: float = 0.02) -> np.ndarray:
    """The logarithm against the usual change, with a floor for labels that stand perfectly still."""
    moving = change[change > 0]
    return np.log(change / np.median(moving) + floor) if len(moving) else np.full_like(change, np.nan)


def _smoothed(values: np.ndarray, sigma: float) -> np.ndarray:
    """Along the first axis, over the known values only; NaN stays NaN."""
    known = np.isfinite(values)
    total, weight = (
        ndimage.gaussian_filter1d(array, sigma, axis=0, mode="constant")
        for array in (np.where(known, values, 0.0), known.astype(float))
    )
    return total / np.where(known, weight, np.nan)


def _detail(motion: np.ndarray, sigma: float) -> np.ndarray:
    """Without its trend, which says where the person is rather than when they move, and of unit size."""
    detail = motion - _smoothed(motion.T, sigma).T
    return np.nan_to_num(detail / np.sqrt(_mean(detail**2, axis=1) + 1e-12)[:, None])


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    count = np.isfinite(values).sum(axis=axis)
    return np.nansum(values, axis=axis) / np.where(count, count, np.nan)
