"""The papers' two costly steps: SAF's solve, and distillation within a training step."""

import numpy as np
from scipy.linalg import circulant


def dense_saf(frames: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """PowerSkel's Algorithm 1, matrix by matrix."""
    h, rebuilt = np.zeros(frames.shape[1]), []
    for d in frames:
        dictionary = circulant(d)
        code = np.linalg.lstsq(dictionary, d)[0]
        h = h - step * 2 * dictionary.T @ (dictionary @ h - d)
        rebuilt.append(dictionary @ code)
    return np.array(rebuilt), h
