"""Motion from CSI, with no model and no labels.

A moving body changes a link's amplitude smoothly across tones, while noise changes each tone on its
own. So the measure is a ratio, smooth change over rough change, which gain and noise level cancel out of.
`docs/monitor.md` gives the method and its scores.
"""

from collections import deque
from typing import Literal

import numpy as np

Motion = Literal["calibrating", "motion", "quiet", "no_signal"]

SMOOTH_TERMS = 8  # cosine terms across the tones that count as smooth
LAGS_SECONDS = (0.1, 0.2, 0.3)  # the nearest earlier packet counts, as routers switch between antennas
WINDOW_SECONDS = 0.7
CALIBRATION_SECONDS = 3.0
THRESHOLD = 3.0  # times the quiet level
MEMORY_SECONDS = 600.0  # the quiet level is that of the calmest stretch in this time
LOWEST_QUIET = 0.8  # noise alone gives about 1
RESTLESS_QUIET = 6.0  # a quiet level above this was measured with something moving
_FEWEST_PACKETS = 3


class MotionDetector:
    """Calibrates itself on the first seconds, and again whenever the room is calmer than that."""

    def __init__(self, links: int, subcarriers: int, rate: float) -> None:
        tones = np.arange(subcarriers)
        self._cosines = np.cos(np.pi * np.outer(tones + 0.5, tones) / subcarriers).astype(np.float32)
        smooth = (tones >= 1) & (tones <= np.clip(subcarriers // 4, 1, SMOOTH_TERMS))
        bands = np.stack([smooth, tones >= subcarriers // 2], axis=1)
        self._bands = (bands / np.maximum(bands.sum(axis=0), 1)).astype(np.float32)
        self._lags = np.array([max(round(lag * rate), 1) for lag in LAGS_SECONDS])
        self._earlier = np.full((self._lags.max(), links, subcarriers), np.nan, np.float32)
        window = max(round(WINDOW_SECONDS * rate), _FEWEST_PACKETS)
        self._changes = np.full((window, links, 2), np.nan, np.float32)
        self._stretch_frames = max(round(CALIBRATION_SECONDS * rate), 2 * window)
        self._stretch: list[np.ndarray] = []
        self._stretch_filled = 0
        self._stretches: deque[np.ndarray] = deque(maxlen=round(MEMORY_SECONDS / CALIBRATION_SECONDS))
        self._quiet = np.full(links, np.nan, np.float32)
        self.level = 0.0  # above 1 is motion
        self.restless = (
            False  # it has not been quiet yet (a fan, or a person), so slight motion may go unseen
        )

    def update(self, csi: np.ndarray) -> Motion:
        """Take frames, (frames, links, subcarriers) with NaN for lost packets, and judge the last."""
        changes = self._change(csi)
        self._changes = np.concatenate([self._changes, changes])[len(changes) :]
        self._calibrate(changes)
        ratios = _ratio(self._changes)
        levels = np.sort(ratios / (THRESHOLD * self._quiet))
        known = int(np.isfinite(levels).sum())
        # Among many links one is always having a bad second, and a person disturbs several.
        self.level = float(levels[known - (2 if known >= 4 else 1)]) if known else 0.0
        if known:
            return "motion" if self.level > 1 else "quiet"
        return "calibrating" if np.isfinite(ratios).any() or not self._stretches else "no_signal"

    def _change(self, csi: np.ndarray) -> np.ndarray:
        """(frames, links, 2): the power of the smooth and of the rough change since earlier packets."""
        amplitude = np.abs(csi)
        gain = amplitude.mean(axis=-1, keepdims=True)
        heard = np.isfinite(gain) & (gain > 0)
        shapes = amplitude / np.where(heard, gain, np.nan) @ self._cosines
        past = len(self._earlier)
        history = np.concatenate([self._earlier, shapes])
        for frame in np.flatnonzero(~heard.all(axis=(1, 2))):  # a lost packet's place goes to the one before
            np.copyto(history[past + frame], history[past + frame - 1], where=~heard[frame])
        self._earlier = history[-past:]
        steps = shapes - history[np.arange(past, len(history)) - self._lags[:, None]]
        return np.fmin.reduce(steps * steps @ self._bands)

    def _calibrate(self, changes: np.ndarray) -> None:
        self._stretch.append(changes)
        self._stretch_filled += len(changes)
        if self._stretch_filled >= self._stretch_frames:
            self._stretches.append(_ratio(np.concatenate(self._stretch)))
            self._quiet = np.fmin.reduce(np.array(self._stretches)).clip(min=LOWEST_QUIET)
            self.restless = bool(2 * (self._quiet > RESTLESS_QUIET).sum() > np.isfinite(self._quiet).sum())
            self._stretch, self._stretch_filled = [], 0


def _ratio(changes: np.ndarray) -> np.ndarray:
    """(links,): median smooth change over median rough change; NaN for a link with too few packets."""
    counts = np.isfinite(changes[..., 0]).sum(axis=0)
    smooth, rough = np.sort(changes, axis=0)[counts // 2, np.arange(len(counts))].T
    return np.where(counts >= _FEWEST_PACKETS, smooth / (rough + 1e-9), np.nan)
