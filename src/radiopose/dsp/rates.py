"""Rates from timestamps."""

import numpy as np

USUAL_RATES = np.array([1, 2, 5, 10, 15, 20, 25, 30, 40, 50, 60, 100, 200, 250, 500, 1000, 2000])


def packet_rate(time: np.ndarray) -> float | None:
    """Packets a second as they were sent: losses and silences do not lower it, nor do bursts raise it."""
    steps = np.diff(np.sort(time[np.isfinite(time)]))
    if not steps.any():
        return None
    if (typical := np.median(steps)) > 0:
        turns = steps / typical
        whole = turns.round()
        regular = (whole >= 1) & (whole <= 8) & (abs(turns - whole) < 0.25)
        if regular.mean() > 0.8 and steps[regular].sum() > 0.5 * steps[steps < max(1, 9 * typical)].sum():
            return float(whole[whole <= 8].sum() / steps[whole <= 8].sum())
    steps = steps[steps <= max(1.0, 10 * np.median(steps[steps > 0]))]
    return float(len(steps) / steps.sum())


def round_rate(rate: float) -> float:
    """The rate that was probably set, so that takes from one set-up agree."""
    usual = USUAL_RATES[abs(USUAL_RATES / rate - 1).argmin()]
    return float(usual if abs(usual / rate - 1) < 0.08 else f"{rate:.2g}")
