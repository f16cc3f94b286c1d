"""The report's curves and skeletons, as coordinates that its template draws in SVG."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from radiopose.core.skeleton import Skeleton
from radiopose.evaluation.metrics import distances
from radiopose.evaluation.scorer import ANSWERERS, CURVE_PERCENTS, Scorer, Take
from radiopose.evaluation.summary import BASELINES
from radiopose.plots.skeleton import bounds, upright

CHART_SIZE, POSE_SIZE = (400, 220), (150, 190)
GALLERY_PERCENTILES = (5, 15, 25, 35, 45, 50, 55, 65, 75, 85, 95, 99)


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    lines: list[tuple[str, str, str]]  # label, style, path
    x_ticks: list[tuple[float, str]]  # position, text
    y_ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class Picture:
    percentile: int
    error: float | None  # the mean over its joints; None if there was no answer
    name: str
    seconds: float
    predicted: list[str]  # paths of the bones and of the joints
    truth: list[str]


def charts(scorer: Scorer, unit: str, factor: float) -> list[Chart]:
    made = []
    curves = [
        (label, style, CURVE_PERCENTS, 100 * counts.cumsum()[:-1] / counts.sum())
        for label, style, counts in zip(["Model", *BASELINES.values()], ANSWERERS, scorer.curves, strict=True)
        if counts.any()
    ]
    if curves:
        made.append(
            _chart("Joints within a distance (PCK, %)", "distance, in % of the torso", curves, (0, 100))
        )
    if takes := _by_error(scorer):
        lines = [
            (
                label,
                style,
                np.arange(1, len(takes) + 1),
                np.array([_mean_error(t, n) * factor for t in takes]),
            )
            for n, (label, style) in enumerate(zip(["Model", *BASELINES.values()], ANSWERERS, strict=True))
        ]
        if len(takes) > 2:
            made.append(
                _chart(f"MPJPE of each recording ({unit})", "recordings, from best to worst", lines, (0,))
            )
        made += _traces(takes[len(takes) // 2], unit, factor)
    return made


def gallery(scorer: Scorer) -> list[Picture]:
    """Frames at fixed percentiles of the error, so that they are not picked for their looks."""
    frames = []
    for take in scorer.takes:
        if examples := take.examples:
            errors = np.nanmean(distances(*examples.poses), axis=1).tolist()
            flats = upright(examples.poses, examples.up).swapaxes(0, 1)
            frames += [
                _Frame(error, flat, Skeleton(examples.joints), take.name, seconds)
                for error, flat, seconds in zip(errors, flats, examples.seconds, strict=True)
            ]
    frames.sort(key=lambda frame: frame.error)
    ranks = {len(frames) * percentile // 100: percentile for percentile in GALLERY_PERCENTILES if frames}
    scale = min((min(POSE_SIZE / np.ptp(bounds(frames[rank].flat), axis=0)) for rank in ranks), default=1)
    return [_picture(frames[rank], percentile, scale) for rank, percentile in ranks.items()]


class _Frame(NamedTuple):
    error: float
    flat: np.ndarray  # (2, joints, 2): the prediction and the truth, upright
    skeleton: Skeleton
    name: str
    seconds: float


def _picture(frame: _Frame, percentile: int, scale: float) -> Picture:
    centre = np.mean(bounds(frame.flat), axis=0)
    dots = [(joint, joint) for joint in range(len(frame.skeleton.joints))]
    predicted, truth = (
        ["".join(_path(pose[list(ends)]) for ends in strokes) for strokes in (frame.skeleton.bones, dots)]
        for pose in (frame.flat - centre) * [scale, -scale] + np.divide(POSE_SIZE, 2)
    )
    error = frame.error if np.isfinite(frame.error) else None
    return Picture(percentile, error, frame.name, frame.seconds, predicted, truth)


def _mean_error(take: Take, answerer: int = 0) -> float:
    total, count = take.totals("mpjpe")[answerer]
    return total / count if count else np.nan


def _by_error(scorer: Scorer) -> list[Take]:
    return sorted((take for take in scorer.takes if np.isfinite(_mean_error(take))), key=_mean_error)


def _traces(take: Take, unit: str, factor: float) -> list[Chart]:
    """The liveliest joint of the middling recording, across and upward."""
    assert take.examples is not None
    seconds, flat = (
        take.examples.trace_seconds,
        upright(take.examples.trace, take.examples.up, turn_degrees=0) * factor,
    )
    return [
        _chart(
            f"{take.examples.trace_joint}, {direction} ({unit})",
            f"seconds into {take.name}, the median recording",
            [("Model", "model", seconds, flat[0, :, axis]), ("Truth", "truth", seconds, flat[1, :, axis])],
        )
        for axis, direction in enumerate(["across", "upward"])
        if len(seconds) > 1 and np.isfinite(flat).any()
    ]


def _chart(
    title: str,
    x_label: str,
    lines: list[tuple[str, str, np.ndarray, np.ndarray]],
    y_includes: tuple[float, ...] = (),
) -> Chart:
    lines = [line for line in lines if np.isfinite(line[3]).any()]
    x_ticks = _ticks(np.concatenate([x for _, _, x, _ in lines]))
    y_ticks = _ticks(np.concatenate([y_includes, *(y for _, _, _, y in lines)]))
    width, height = CHART_SIZE

    def across(x: np.ndarray) -> np.ndarray:
        return width * (x - x_ticks[0]) / np.ptp(x_ticks)

    def down(y: np.ndarray) -> np.ndarray:
        return height * (y_ticks[-1] - y) / np.ptp(y_ticks)

    return Chart(
        title,
        x_label,
        [(label, style, _path(np.column_stack([across(x), down(y)]))) for label, style, x, y in lines],
        [(round(at, 1), f"{tick:g}") for at, tick in zip(across(x_ticks), x_ticks, strict=True)],
        [(round(at, 1), f"{tick:g}") for at, tick in zip(down(y_ticks), y_ticks, strict=True)],
    )


def _ticks(values: np.ndarray) -> np.ndarray:
    """Round numbers that span the values."""
    finite = values[np.isfinite(values)]
    low, high = finite.min(), finite.max() + (np.ptp(finite) == 0)
    steps = 10 ** np.floor(np.log10((high - low) / 6)) * np.array([1, 2, 5, 10])
    step = steps[np.searchsorted(steps, (high - low) / 6)]
    return np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step + 0.0


def _path(points: np.ndarray) -> str:
    """An SVG path through (points, 2), broken where one is unknown."""
    known = np.isfinite(points).all(axis=1)
    joined = np.r_[False, known[:-1]]
    return "".join(
        f"{'L' if after else 'M'}{x:.1f} {y:.1f}"
        for (x, y), after in zip(points[known], joined[known], strict=True)
    )
