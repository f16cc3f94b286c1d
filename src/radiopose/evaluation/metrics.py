"""Pose errors. Arrays are (frames, joints, axes), NaN where the truth is unknown or there is no answer."""

import numpy as np

from radiopose.core.skeleton import Skeleton

PCK_PERCENTS = (10, 20, 30, 40, 50)


def distances(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(frames, joints): NaN where the truth is unknown, infinite where it is known and has no answer."""
    offset = predicted - truth
    distance = np.sqrt(np.einsum("...a,...a->...", offset, offset))
    return np.where(np.isnan(distance) & np.isfinite(truth[..., 0]), np.inf, distance)


def torso_lengths(truth: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """(frames,), right shoulder to left hip; NaN where either is unknown."""
    if skeleton.torso is None:
        return np.full(len(truth), np.nan)
    shoulder, hip = skeleton.torso
    length = np.linalg.norm(truth[:, shoulder] - truth[:, hip], axis=-1)
    return np.where(length > 0, length, np.nan)


def pck(predicted: np.ndarray, truth: np.ndarray, skeleton: Skeleton, percent: float = 20) -> float | None:
    """Per cent of the known joints that lie within `percent` of the torso's length. No answer is a miss."""
    relative = distances(predicted, truth) / torso_lengths(truth, skeleton)[:, None]
    judged = relative[~np.isnan(relative)]
    return 100 * float(np.mean(judged <= percent / 100)) if len(judged) else None


def root_relative(points: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """Each frame moved so that its hips are at the origin; NaN where they are unknown."""
    return points - points[:, skeleton.root].mean(axis=1, keepdims=True)


def procrustes(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each predicted frame moved, turned and scaled, but never mirrored, to fit the truth (least squares).

    A frame with fewer than three joints to fit, which any answer would match, is NaN.
    """
    both = np.isfinite(predicted + truth).all(axis=-1, keepdims=True)
    count = both.sum(axis=1, keepdims=True)
    source, target = (np.where(both, points, 0).astype(float) for points in (predicted, truth))
    source_centre, centre = (points.sum(axis=1, keepdims=True) / count.clip(1) for points in (source, target))
    source, target = (source - source_centre) * both, (target - centre) * both
    left, strengths, right = np.linalg.svd(source.swapaxes(1, 2) @ target)
    handedness = np.sign(np.linalg.det(left @ right))
    left[:, :, -1] *= handedness[:, None]
    strengths[:, -1] *= handedness
    scale = strengths.sum(axis=1) / np.square(source).sum(axis=(1, 2)).clip(np.finfo(float).tiny)
    return np.where(both & (count >= 3), scale[:, None, None] * source @ left @ right + centre, np.nan)


def speeds(truth: np.ndarray, rate: float, seconds: float = 0.25) -> np.ndarray:
    """(frames,), the joints' mean speed in units a second; NaN where no labels are near.

    It is taken between labelled frames about `seconds` apart, so that the labels' jitter counts for little.
    """
    labelled = np.flatnonzero(np.isfinite(truth[..., 0]).any(axis=1))
    speed = np.full(len(truth), np.nan)
    reach = seconds * rate / 2
    before = labelled[(np.searchsorted(labelled, labelled - reach, "right") - 1).clip(0)]
    after = labelled[np.searchsorted(labelled, labelled + reach).clip(max=len(labelled) - 1)]
    moved = np.linalg.norm(truth[after] - truth[before], axis=-1)
    count, span = np.isfinite(moved).sum(axis=1), (after - before) / rate
    near = (count > 0) & (span > 0) & (span <= 2)
    speed[labelled[near]] = np.nansum(moved, axis=1)[near] / (count * span)[near]
    return speed


def ratio_interval(totals: np.ndarray, counts: np.ndarray, draws: int = 1000) -> list[float] | None:
    """The 95 % bootstrap interval of sum(totals) / sum(counts), drawing whole recordings, one an element."""
    totals, counts = totals[counts > 0], counts[counts > 0]
    if len(counts) < 2:
        return None
    rng = np.random.default_rng(0)
    picks = (rng.integers(len(counts), size=(100, len(counts))) for _ in range(draws // 100))
    ratios = [totals[pick].sum(axis=1) / counts[pick].sum(axis=1) for pick in picks]
    return np.percentile(ratios, [2.5, 97.5]).tolist()
