"""Models in service. Each folder is loaded once, however many rooms use it, and again when it changes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from radiopose.dsp.posture import upward_axis
from radiopose.inference.card import CARD, GRAPH, Body
from radiopose.inference.estimator import Estimator


@dataclass(frozen=True, eq=False)
class Model:
    folder: Path
    stamp: tuple[int, ...]
    estimator: Estimator
    body: Body  # with its upward axis settled

    @classmethod
    def load(cls, folder: Path) -> "Model":
        stamp = stamp_of(folder / CARD, folder / GRAPH)
        estimator = Estimator.load(folder)
        body, mean_pose = estimator.card.body, estimator.card.baselines.mean_pose
        if body.up is None and mean_pose:
            body = body.model_copy(update={"up": upward_axis(np.array([mean_pose]), body.joints)})
        return cls(folder, stamp, estimator, body)

    @property
    def rate(self) -> float:
        return self.estimator.card.radio.rate

    @property
    def outdated(self) -> bool:
        return self.stamp != stamp_of(self.folder / CARD, self.folder / GRAPH)


def stamp_of(*files: Path) -> tuple[int, ...]:
    """Changes whenever one of the files is written, replaced or removed."""
    try:
        return tuple(
            n for stat in map(Path.stat, files) for n in (stat.st_mtime_ns, stat.st_size, stat.st_ino)
        )
    except OSError:
        return ()
