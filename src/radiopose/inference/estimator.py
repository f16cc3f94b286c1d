"""A model run on ONNX Runtime, frame by frame or on a whole recording."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np

from radiopose.core.errors import RadioposeError
from radiopose.core.files import StrPath
from radiopose.core.poses import Pose, Poses, Status
from radiopose.core.recording import Recording
from radiopose.inference.card import GRAPH, Card
from radiopose.inference.graph import Graph, Stream
from radiopose.inference.packets import Alignment, Feeder, PacketHold, feed_points

STATUSES: tuple[Status, ...] = get_args(Status)  # in the order of the graph's `status` codes
CHUNK = 128  # frames in one run of the graph
_NO_JOINTS = np.empty((0, 2), np.float32)


class Estimator:
    """Turns radio into poses. It remembers earlier frames, so each room needs its own: see `fork`."""

    def __init__(self, card: Card, graph: Graph) -> None:
        self.card, self._graph = card, graph
        self._align = self._alignment(None, None)
        self.reset()

    @classmethod
    def load(cls, model: StrPath, threads: int = 1) -> "Estimator":
        card = Card.load(Path(model))
        return cls(card, Graph(card.read_part(Path(model), GRAPH), threads))

    def reset(self) -> None:
        """Forget earlier frames."""
        self._stream, self._hold = Stream(self._graph), PacketHold(self.card.radio)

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
        answers = self._stream.step(self._feed(csi, rssi, points))
        activity = answers["activity"].item() if "activity" in answers else -1
        return Pose(
            STATUSES[answers["status"].item()],
            answers["keypoints"].copy() if "keypoints" in answers else _NO_JOINTS,
            answers["radius"].copy() if "radius" in answers else None,
            self.card.body.activities[activity] if activity >= 0 else None,
            self.card.synthetic,
        )

    def predict(self, recording: Recording) -> Poses:
        """A pose for every frame, from a fresh state. It leaves the state of `step` as it is."""
        feeder, body = Feeder(self.card.radio, recording), self.card.body
        whole = self._graph.run(feeder.feed(slice(n, n + CHUNK)) for n in range(0, len(recording), CHUNK))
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
