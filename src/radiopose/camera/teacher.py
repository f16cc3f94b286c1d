"""One person's joints in each picture, or the reason why there are none."""

import struct
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import av
import numpy as np

from radiopose.camera import environment
from radiopose.core.errors import RadioposeError
from radiopose.core.skeleton import SKELETONS
from radiopose.formats.labels.people import MIN_CONFIDENCE
from radiopose.formats.video import upright_picture, upright_size

JOINTS = SKELETONS["coco17"].joints
_FROM_BLAZEPOSE = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
_FOLLOW, _SEARCH = 0, 1  # the worker's graphs
LONGEST_SIDE = 960  # pixels; the model looks at 256 around the person
SMALLEST_PERSON = 0.15  # of the picture's shorter side; anything smaller is furniture or in another room
SEARCH_SECONDS = 0.5  # between looks for a second person
COMPANY_SECONDS = 1.25  # for which one, once seen, is taken to be there still


class Sighting(NamedTuple):
    time: float
    keypoints: np.ndarray  # (17, 2), pixels; NaN where unknown
    confidence: np.ndarray  # (17,)
    cause: str | None = None  # of having no keypoints: "nobody", "several people" or "doubtful"


class Teacher:
    """Give it one camera's pictures in order."""

    def __init__(self) -> None:
        if not environment.is_installed():
            raise RadioposeError("The camera teacher is not installed. Run `radiopose label --install` once.")
        self._chatter = tempfile.TemporaryFile()  # noqa: SIM115
        command = [str(environment.interpreter()), "-I", str(Path(__file__).with_name("worker.py"))]
        self._worker = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._chatter
        )
        self._searched = self._company = -np.inf  # when it last looked for, and last saw, someone else

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.kill()
        with suppress(OSError), self._chatter, self._worker:
            pass

    def see(self, time: float, frame: av.VideoFrame) -> Sighting:
        picture = upright_picture(frame, LONGEST_SIDE)
        if (person := self._find(_FOLLOW, picture)) is None:
            return _unlabelled(time, "nobody")
        if not _large_enough(person, picture):
            self._find(_FOLLOW, np.zeros_like(picture))  # Drop the track, or it would hide a real person.
            return _unlabelled(time, "doubtful")
        if time - self._searched >= SEARCH_SECONDS:
            self._searched = time
            other = self._find(_SEARCH, _without(person, picture))
            if other is not None and _large_enough(other, picture) and _apart(person, other):
                self._company = time
        if time - self._company < COMPANY_SECONDS:
            return _unlabelled(time, "several people")
        place, confidence = person[_FROM_BLAZEPOSE, :2], person[_FROM_BLAZEPOSE, 2]
        known = ((place >= 0) & (place <= 1)).all(axis=1) & (confidence >= MIN_CONFIDENCE)
        if not known.any():
            return _unlabelled(time, "doubtful")
        keypoints = np.where(known[:, None], place * upright_size(frame), np.nan).astype(np.float32)
        return Sighting(time, keypoints, confidence * known)

    def _find(self, graph: int, picture: np.ndarray) -> np.ndarray | None:
        assert self._worker.stdin and self._worker.stdout
        with suppress(OSError):  # A worker that has died gives no answer, below.
            self._worker.stdin.write(struct.pack("3i", graph, *picture.shape[:2]) + picture.tobytes())
            self._worker.stdin.flush()
        if len(answer := self._worker.stdout.read(33 * 3 * 4)) < 33 * 3 * 4:
            self._chatter.seek(0)
            last_words = self._chatter.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise RadioposeError(
                f"MediaPipe stopped ({last_words}). Remove {environment.folder()} and run "
                "`radiopose label --install`."
            )
        person = np.frombuffer(answer, np.float32).reshape(33, 3)
        return None if np.isnan(person).any() else person


def _unlabelled(time: float, cause: str) -> Sighting:
    return Sighting(
        time, np.full((len(JOINTS), 2), np.nan, np.float32), np.zeros(len(JOINTS), np.float32), cause
    )


def _pixels(person: np.ndarray, picture: np.ndarray) -> np.ndarray:
    return person[:, :2].clip(0, 1) * picture.shape[1::-1]


def _large_enough(person: np.ndarray, picture: np.ndarray) -> bool:
    return bool(np.ptp(_pixels(person, picture), axis=0).max() >= SMALLEST_PERSON * min(picture.shape[:2]))


def _without(person: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """The picture with that person painted out."""
    joints = _pixels(person, picture)
    margin = 0.15 * np.ptp(joints, axis=0).max()
    left, top = (joints.min(axis=0) - margin).clip(0).astype(int)
    right, bottom = (joints.max(axis=0) + margin).astype(int)
    rest = picture.copy()
    rest[top:bottom, left:right] = 128
    return rest


def _apart(person: np.ndarray, other: np.ndarray) -> bool:
    """False if `other` is only what showed of `person` around the paint."""
    middle = other[:, :2].mean(axis=0)
    return bool(((middle < person[:, :2].min(axis=0)) | (middle > person[:, :2].max(axis=0))).any())
