"""A model's description of itself: `model.json` in its folder."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, PositiveFloat, ValidationError

from radiopose.core.errors import RadioposeError
from radiopose.core.files import read_text

VERSION = 1
CARD, GRAPH, WEIGHTS = "model.json", "model.onnx", "weights.safetensors"
_MAX_BYTES = 1 << 28


class Radio(BaseModel):
    """What the model listens to, with axes in the order that `Estimator.step` takes."""

    kind: Literal["csi", "points"]
    rate: PositiveFloat
    links: tuple[str, ...] = ()
    subcarriers: tuple[int, ...] = ()
    phase: bool = False  # complex CSI, rather than amplitude alone
    rssi: bool = False
    coherent: bool = False


class Body(BaseModel):
    """What the model answers. A model of activities alone has no joints."""

    joints: tuple[str, ...] = ()
    axes: Literal[2, 3] = 2
    unit: Literal["px", "m"] = "px"
    up: str | None = None
    image_size: tuple[int, int] | None = None
    activities: tuple[str, ...] = ()
    knows_empty: bool = False  # it was taught an empty room
    knows_floor: bool = False  # it was taught poses on the floor


class Take(BaseModel):
    """A recording that shaped the model."""

    name: str
    role: Literal["train", "validate"]
    frames: int
    subject: str | None = None
    group: str | None = None
    fingerprints: tuple[str, ...] = ()  # see evaluation.splits.fingerprints


class Baselines(BaseModel):
    """Trivial answers from the training labels, each (joints, axes)."""

    mean_pose: list[list[float]] = []
    activity_poses: dict[str, list[list[float]]] = {}  # the median pose of each activity


class Adaptation(BaseModel):
    """What `adapt` measured on the frames that it held out. Lower is better."""

    measure: Literal["mpjpe", "drift"]
    before: float
    after: float
    helped: bool  # otherwise the model was left as it was


class Card(BaseModel):
    version: int = VERSION
    method: str
    settings: dict[str, Any]
    radio: Radio
    body: Body
    synthetic: bool  # some of the training data was simulated
    trained_on: list[Take]
    held_out: list[str] = []  # subjects and groups kept from training
    baselines: Baselines = Baselines()
    validation: dict[str, float] = {}
    adaptations: list[Adaptation] = []
    weights: int = 0
    history_seconds: float = 0.0  # how far back an answer looks
    training_seconds: float = 0.0
    curves: dict[str, list[float]] = {}  # loss terms and validation error, by epoch
    sha256: dict[str, str] = {}  # of the graph and the weights

    @classmethod
    def load(cls, folder: Path) -> "Card":
        path = folder / CARD
        if not path.is_file():
            raise RadioposeError(
                f"{folder} is not a model: it has no {CARD}. Make one with `radiopose train`."
            )
        try:
            fields = json.loads(read_text(path, _MAX_BYTES))
            if fields["version"] <= VERSION:
                return cls.model_validate(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            raise damaged(path, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from error
        except (json.JSONDecodeError, LookupError, TypeError, RecursionError) as error:
            raise damaged(path, repr(error)) from error
        raise RadioposeError(
            f"{path}: format version {fields['version']}, but radiopose reads up to {VERSION}. Upgrade it."
        )

    def read_part(self, folder: Path, name: str) -> bytes:
        """The graph or the weights. One changed byte in them would give wrong poses in silence."""
        data = (folder / name).read_bytes()
        if hashlib.sha256(data).hexdigest() != self.sha256.get(name):
            raise damaged(folder / name, f"its checksum is not the one in {CARD}")
        return data


def damaged(path: Path, cause: str) -> RadioposeError:
    return RadioposeError(
        f"{path} is damaged ({cause}). Copy the whole model folder again, or train it anew."
    )
