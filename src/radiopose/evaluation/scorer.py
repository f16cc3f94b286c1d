"""Running totals of a model's answers, one recording at a time."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.poses import Poses
from radiopose.core.recording import Recording
from radiopose.core.skeleton import Skeleton
from radiopose.evaluation import metrics
from radiopose.evaluation.examples import Examples
from radiopose.inference.card import Card

ANSWERERS = ("model", "mean_pose", "activity_pose")
MEASURES = (*metrics.PCK_PERCENTS, "mpjpe", "mae", "x", "y", "z", "root_relative_mpjpe", "pa_mpjpe")
SPEEDS = {"still": 0.25, "slow": 1.0, "fast": np.inf}  # upper limits, in torso lengths a second
CURVE_PERCENTS = np.arange(0, 101, 2)


@dataclass
class Take:
    """What is kept of one recording."""

    name: str
    subject: str | None
    group: str | None
    activity: str | None
    frames: int
    labelled: int = 0
    missed: int = 0  # labelled frames with no answer
    # (answerer, measure, 2): a total and the count that divides it
    sums: np.ndarray = field(default_factory=lambda: np.zeros((len(ANSWERERS), len(MEASURES), 2)))
    radius: np.ndarray = field(default_factory=lambda: np.zeros(3))  # joints inside, total radius, joints
    told: Counter[str] = field(default_factory=Counter)  # frames by the activity told; "" for no answer
    status: Counter[str] = field(default_factory=Counter)
    empty: int = 0
    ghosts: int = 0  # frames declared empty that got a skeleton
    examples: Examples | None = None

    def totals(self, measure: str) -> np.ndarray:
        return self.sums[:, MEASURES.index(measure)]


class Scorer:
    def __init__(self, card: Card) -> None:
        self.card = card
        self.takes: list[Take] = []
        self.synthetic = card.synthetic
        # (answerer, measure, speed, joint, 2); the last speed is "unknown"
        self.sums = np.zeros((len(ANSWERERS), len(MEASURES), len(SPEEDS) + 1, len(card.body.joints), 2))
        self.frames_by_speed = np.zeros(len(SPEEDS) + 1, int)
        self.curves = np.zeros((len(ANSWERERS), len(CURVE_PERCENTS) + 1), int)  # joints by error

    def can_score(self, recording: Recording) -> bool:
        body = self.card.body
        has_joints = body.joints and recording.labelled.any()
        return bool(has_joints or (body.activities and recording.activity) or recording.empty.any())

    def add(self, name: str, recording: Recording, poses: Poses) -> None:
        take = Take(name, recording.subject, recording.group, recording.activity, len(recording))
        answered, empty = poses.answered, recording.empty
        take.status = _count(poses.status)
        take.empty, take.ghosts = int(empty.sum()), int((answered & empty).sum())
        if poses.activity is not None and self.card.body.activities and recording.activity:
            take.told = _count(np.where(answered, poses.activity, "")[~empty])
        if self.card.body.joints and recording.labelled.any():
            self._add_joints(take, recording, poses)
        self.synthetic |= recording.synthetic
        self.takes.append(take)

    def _add_joints(self, take: Take, recording: Recording, poses: Poses) -> None:
        ours, theirs = self._shared_joints(recording)
        assert recording.keypoints is not None
        skeleton = Skeleton(tuple(self.card.body.joints[joint] for joint in ours))
        rows = np.flatnonzero(np.isfinite(recording.keypoints[:, theirs, 0]).any(axis=1) & ~recording.empty)
        if not len(rows):
            return
        truth, predicted = recording.keypoints[rows][:, theirs], poses.keypoints[rows][:, ours]
        torso = metrics.torso_lengths(recording.keypoints[rows], Skeleton(recording.joints))
        speed = metrics.speeds(recording.keypoints, recording.rate)[rows] / _body_size(truth, torso)
        speed_class = np.searchsorted(list(SPEEDS.values()), speed, "right")  # NaN sorts last
        members = np.equal.outer(np.arange(len(SPEEDS) + 1), speed_class).astype(float)
        self.frames_by_speed += members.sum(axis=1).astype(int)
        take.labelled, take.missed = len(rows), int(np.isnan(predicted).all(axis=(1, 2)).sum())

        baselines = self.card.baselines
        mean, typical = (
            np.broadcast_to(np.array(pose, np.float32)[ours] if pose else np.nan, truth.shape)
            for pose in (
                baselines.mean_pose,
                baselines.activity_poses.get(take.activity or "", baselines.mean_pose),
            )
        )
        # A miss fails every PCK. In mean errors it costs what the mean pose does, so silence never pays.
        answers = [
            (predicted, np.where(np.isnan(predicted), mean, predicted)),
            (mean, mean),
            (typical, typical),
        ]
        for answerer, (answer, filled) in enumerate(answers):
            if answerer and not baselines.mean_pose:
                continue
            relative = 100 * metrics.distances(answer, truth) / torso[:, None]
            bins = np.searchsorted(CURVE_PERCENTS, relative[~np.isnan(relative)])
            self.curves[answerer] += np.bincount(bins, minlength=self.curves.shape[1])
            for measure, values in _measures(filled, truth, relative, skeleton).items():
                counted = np.isfinite(values)
                sums = np.stack([members @ np.where(counted, values, 0), members @ counted], axis=-1)
                self.sums[answerer, MEASURES.index(measure)][:, ours] += sums
                take.sums[answerer, MEASURES.index(measure)] = sums.sum(axis=(0, 1))

        if poses.radius is not None:
            distance, radius = metrics.distances(predicted, truth), poses.radius[rows][:, ours]
            judged = np.isfinite(distance + radius)
            take.radius += (distance <= radius)[judged].sum(), radius[judged].sum(dtype=float), judged.sum()
        take.examples = Examples.pick(
            skeleton.joints, self.card.body.up, rows / recording.rate, predicted, truth
        )

    def _shared_joints(self, recording: Recording) -> tuple[list[int], list[int]]:
        """Positions, in the model and in the recording, of the joints that both name."""
        body, keypoints = self.card.body, recording.keypoints
        assert keypoints is not None
        for what, ours, theirs in (
            ("unit", body.unit, recording.unit),
            ("number of axes", body.axes, keypoints.shape[2]),
            ("upward axis", body.up, recording.up),
            ("image size", body.image_size, recording.image_size if body.unit == "px" else None),
        ):
            if ours and theirs and ours != theirs:
                raise RadioposeError(
                    f"{recording.name}: its labels' {what} is {theirs}, but the model's is {ours}. "
                    "Convert the labels, or evaluate a model that was trained on such labels."
                )
        skeleton = Skeleton(recording.joints)
        found = {n: match for n, name in enumerate(body.joints) if (match := skeleton.find(name)) is not None}
        if not found:
            raise RadioposeError(
                f"{recording.name}: none of its joints ({listed(recording.joints)}) is one of the model's "
                f"({listed(body.joints)}). Name them alike in `joints`."
            )
        return list(found), list(found.values())


def _count(names: np.ndarray) -> Counter[str]:
    return Counter(names.tolist())


def _body_size(truth: np.ndarray, torso: np.ndarray) -> float:
    """The usual torso length, or where there is none a third of the body's usual extent."""
    if np.isfinite(torso).any():
        return float(np.nanmedian(torso))
    extent = np.linalg.norm(np.nanmax(truth, axis=1) - np.nanmin(truth, axis=1), axis=-1)
    return float(np.median(extent)) / 3 or np.nan


def _measures(
    answer: np.ndarray, truth: np.ndarray, relative: np.ndarray, skeleton: Skeleton
) -> dict[int | str, np.ndarray]:
    """Each (frames, joints); a value that is not finite does not count."""
    by_axis = np.abs(answer - truth)
    judged = np.where(np.isnan(relative), np.float32(np.nan), np.float32(100))
    return {
        **{percent: judged * (relative <= percent) for percent in metrics.PCK_PERCENTS},
        "mpjpe": metrics.distances(answer, truth),
        "mae": by_axis.mean(axis=-1),
        **dict(zip("xyz", np.moveaxis(by_axis, -1, 0), strict=False)),
        "root_relative_mpjpe": metrics.distances(
            *(metrics.root_relative(x, skeleton) for x in (answer, truth))
        ),
        "pa_mpjpe": metrics.distances(metrics.procrustes(answer, truth), truth),
    }
