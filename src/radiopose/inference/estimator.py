"""A model run on ONNX Runtime, frame by frame or on a whole recording."""

import copy
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import numpy as np
import onnxruntime

from radiopose.core.errors import RadioposeError
from radiopose.core.files import StrPath
from radiopose.core.poses import Pose, Poses, Status
from radiopose.core.recording import Recording
from radiopose.inference.card import GRAPH, Card
from radiopose.inference.packets import Alignment, Feeder, PacketHold, feed_points

STATUSES: tuple[Status, ...] = get_args(Status)  # in the order of the graph's `status` codes
CHUNK = 128  # frames in one run of the graph
_NO_JOINTS = np.empty((0, 2), np.float32)


class _Graph:
    """One ONNX session. It keeps no state, so any number of rooms share it."""

    def __init__(self, model: bytes, threads: int, **sizes: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        for name, size in sizes.items():
            options.add_free_dimension_override_by_name(name, size)
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        inputs = {each.name: each.shape for each in self._session.get_inputs()}
        self._state = [name for name in inputs if name.startswith("state_")]
        self._inputs = [name for name in inputs if name not in self._state]
        self._answers = [each.name for each in self._session.get_outputs() if "state_" not in each.name]
        self._outputs = self._answers + [f"next_{name}" for name in self._state]
        self.fresh_state = [np.zeros((1, *inputs[name][1:]), np.float32) for name in self._state]

    def run(self, feed: dict[str, Any], state: list[np.ndarray]) -> tuple[dict[str, Any], list[np.ndarray]]:
        inputs = {name: feed[name] for name in self._inputs}
        inputs.update(zip(self._state, state, strict=True))
        outputs = self._session.run(self._outputs, inputs)
        return dict(zip(self._answers, outputs, strict=False)), outputs[len(self._answers) :]


class _Graphs:
    def __init__(self, model: bytes, threads: int) -> None:
        self._model, self._threads = model, threads
        self.general = _Graph(model, threads)

    @cached_property
    def single(self) -> _Graph:
        """The same graph with its sizes fixed at one frame, which lets the runtime fold away shape work."""
        return _Graph(self._model, self._threads, batch=1, time=1)


class Estimator:
    """Turns radio into poses. It remembers earlier frames, so each room needs its own: see `fork`."""

    def __init__(self, card: Card, graphs: _Graphs) -> None:
        self.card, self._graphs = card, graphs
        self._align = self._alignment(None, None)
        self.reset()

    @classmethod
    def load(cls, model: StrPath, threads: int = 1) -> "Estimator":
        card = Card.load(Path(model))
        return cls(card, _Graphs(card.read_part(Path(model), GRAPH), threads))

    def reset(self) -> None:
        """Forget earlier frames."""
        self._state, self._hold = self._graphs.general.fresh_state, PacketHold(self.card.radio)

    def fork(
        self, links: Sequence[str] | None = None, subcarriers: Sequence[int] | None = None
    ) -> "Estimator":
        """The same model with a fresh state of its own, whose `step` takes axes in the order named."""
        fork = copy.copy(self)
        fork._align = self._alignment(links, subcarriers)
        fork.reset()
        return fork

    def step(
        self, csi: np.ndarray | None = None, rssi: np.ndarray | None = None, points: np.ndarray | None = None
    ) -> Pose:
        """One frame: csi (links, subcarriers) with rssi (links,), or points (any number, 5)."""
        feed = {name: values[None] for name, values in self._feed(csi, rssi, points).items()}
        answers, self._state = self._graphs.single.run(feed, self._state)
        return self._pose(answers, 0)

    def predict(self, recording: Recording) -> Poses:
        """A pose for every frame, from a fresh state. It leaves the state of `step` as it is."""
        feeder, graph, body = Feeder(self.card.radio, recording), self._graphs.general, self.card.body
        state, chunks = graph.fresh_state, []
        for first in range(0, len(recording), CHUNK):
            feed = feeder.feed(slice(first, first + CHUNK))
            answers, state = graph.run({name: values[None] for name, values in feed.items()}, state)
            chunks.append(answers)
        whole = {name: np.concatenate([chunk[name][0] for chunk in chunks]) for name in chunks[0]}
        return Poses(
            status=np.array(STATUSES)[whole["status"]],
            keypoints=whole.get("keypoints", np.empty((len(recording), *_NO_JOINTS.shape), np.float32)),
            joints=body.joints,
            unit=body.unit,
            rate=recording.rate,
            radius=whole.get("radius"),
            activity=np.array([*body.activities, ""])[whole["activity"]] if "activity" in whole else None,
            up=body.up,
            image_size=body.image_size,
            start=recording.start,
            synthetic=self.card.synthetic or recording.synthetic,
        )

    def _alignment(self, links: Sequence[str] | None, subcarriers: Sequence[int] | None) -> Alignment | None:
        radio = self.card.radio
        if radio.kind == "points":
            return None
        links = radio.links if links is None else links
        return Alignment(radio, links, radio.subcarriers if subcarriers is None else subcarriers, "The input")

    def _feed(self, csi: Any, rssi: Any, points: Any) -> dict[str, np.ndarray]:
        """One frame's graph inputs, with a time axis."""
        if self._align is None:
            points = np.asarray(points)
            if points.ndim != 2 or points.shape[1] != 5:
                raise RadioposeError(f"This model takes `points` of shape (n, 5), not {points.shape}.")
            return feed_points(points[None] if len(points) else np.zeros((1, 1, 5)))
        csi, rssi = np.asarray(csi), None if rssi is None else np.asarray(rssi)[None]
        if csi.shape != self._align.shape or (rssi is not None and rssi.shape[1:] != csi.shape[:1]):
            raise RadioposeError(
                f"This model takes `csi` of shape {self._align.shape} and `rssi` of shape "
                f"{self._align.shape[:1]}, not {csi.shape} and {np.shape(rssi)[1:]}."
            )
        return self._hold.feed(*self._align(csi[None], rssi))

    def _pose(self, answers: dict[str, np.ndarray], row: int) -> Pose:
        activity = answers["activity"].item(row) if "activity" in answers else -1
        return Pose(
            STATUSES[answers["status"].item(row)],
            answers["keypoints"][row, 0] if "keypoints" in answers else _NO_JOINTS,
            answers["radius"][row, 0] if "radius" in answers else None,
            self.card.body.activities[activity] if activity >= 0 else None,
            self.card.synthetic,
        )


def step_together(
    estimators: Sequence[Estimator], csi: Sequence[np.ndarray], rssi: Sequence[np.ndarray | None]
) -> list[Pose]:
    """One frame of CSI for each of several forks of one model, in a single run of its graph."""
    if len(estimators) < 2:
        return [each.step(*frame) for each, *frame in zip(estimators, csi, rssi, strict=True)]
    feeds = [each._feed(*frame, None) for each, *frame in zip(estimators, csi, rssi, strict=True)]
    feed = {name: np.array([each[name] for each in feeds]) for name in feeds[0]}
    state = [np.concatenate(parts) for parts in zip(*(each._state for each in estimators), strict=True)]
    answers, state = estimators[0]._graphs.general.run(feed, state)
    for row, estimator in enumerate(estimators):
        estimator._state = [part[row : row + 1] for part in state]
    return [estimator._pose(answers, row) for row, estimator in enumerate(estimators)]
