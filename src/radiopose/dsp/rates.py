"""Rates from timestamps."""

import numpy as np

USUAL_RATES = np.array([1, 2, 5, 10, 15, 20, 25, 30, 40, 50, 60, 100, 200, 250, 500, 1000, 2000])
SILENCE_SECONDS = 1.0


def packet_rate(time: np.ndarray) -> float | None:
    """Packets a second as they were sent: losses and silences do not lower it, nor do bursts raise it."""
    steps = _steps(time)
    if not steps.any():
        return None
    if beat := _beat(steps):
        return beat
    steps = steps[steps <= max(SILENCE_SECONDS, 10 * np.median(steps[steps > 0]))]
    return float(len(steps) / steps.sum())


def frame_rate(time: np.ndarray) -> float:
    """The packets' own rate, rounded so that takes agree, or less if most frames would then be empty."""
    if (own := packet_rate(time)) is None:
        return 1.0
    usual = USUAL_RATES[abs(USUAL_RATES / own - 1).argmin()]
    own = float(usual if abs(usual / own - 1) < 0.08 else f"{own:.2g}")
    steps = _steps(time)
    steady = _beat(steps) is not None
    for rate in [own, *USUAL_RATES[own > USUAL_RATES][::-1].tolist()]:
        filled = (steps * rate).clip(max=1)  # the chance that a packet opens a frame
        heard = steps <= max(SILENCE_SECONDS, 2 / rate)
        dense = steady or filled[heard].sum() >= 0.5 * rate * steps[heard].sum()
        if dense and filled.sum() >= 0.02 * rate * steps.clip(max=60).sum():
            break
    return float(rate)


def _steps(time: np.ndarray) -> np.ndarray:
    return np.diff(np.sort(time[np.isfinite(time)]))


def _beat(steps: np.ndarray) -> float | None:
    """The rate of a steady sender, whose packets come whole turns apart however many are lost."""
    if not (typical := np.percentile(steps, 25)) > 0:
        return None
    turns = steps / np.median(steps[steps < 1.5 * typical])
    whole = turns.round()
    near = whole <= 8
    regular = near & (whole >= 1) & (abs(turns - whole) < 0.25)
    if regular.mean() > 0.8 and steps[regular].sum() > 0.5 * steps[near | (steps < SILENCE_SECONDS)].sum():
        return float(whole[near].sum() / steps[near].sum())
    return None
