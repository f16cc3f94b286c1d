"""Where sweeps begin in a stream of dechirped samples.

Within a sweep the signal is a sum of tones, which a linear predictor follows. When the frequency
flies back, every echo's phase jumps, and prediction fails from both sides.
"""

import numpy as np

_ORDER = 8


def surprise(signal: np.ndarray) -> np.ndarray:
    """(samples,): how badly the step into each sample is predicted both from before and from after it."""
    signal = signal.astype(np.complex128)
    windows = np.lib.stride_tricks.sliding_window_view(signal, _ORDER + 1)[:50_000]
    moments = windows.conj().T @ windows / len(windows)
    # The floor keeps rounding errors from looking like jumps in a signal without noise.
    floor = 1e-8 * np.mean(np.abs(signal) ** 2) + float(np.finfo(np.float32).tiny)
    taps = np.append(-np.linalg.solve(moments[:-1, :-1] + floor * np.eye(_ORDER), moments[:-1, -1]), 1)
    forward, backward = (np.abs(np.convolve(signal, t, "valid")) for t in (taps[::-1], taps.conj()))
    both = forward[: 1 - _ORDER] * backward[_ORDER - 1 :]
    return np.pad(both, (_ORDER, _ORDER - 1), "median") + floor


def first_edge(surprises: np.ndarray, samples: int) -> int | None:
    """The first sample of the first whole sweep; None if no jump shows."""
    sweeps = surprises[: len(surprises) // samples * samples].reshape(-1, samples)
    typical = np.median(sweeps, axis=0)  # a burst of interference is no edge
    edge = int(typical.argmax())
    return edge if typical[edge] > np.median(typical) * (1.2 + 12 / np.sqrt(len(sweeps))) else None


def other_period(surprises: np.ndarray, samples: int) -> float | None:
    """The samples from jump to jump, if they plainly keep to another interval than `samples`."""
    high = np.flatnonzero(surprises > max(60 * np.median(surprises), 0.1 * np.sort(surprises)[-8]))
    jumps = high[np.diff(high, prepend=-np.inf) > 2 * _ORDER]
    if len(gaps := np.diff(jumps)) < 12:
        return None
    steady = np.abs(gaps - np.median(gaps)) <= 1
    period = gaps[steady].mean() if steady.mean() > 0.9 else samples
    # The jumps are placed to a few samples, so only a drift beyond that proves a difference.
    return float(period) if abs(period - samples) * steady.sum() > 2 * _ORDER else None
