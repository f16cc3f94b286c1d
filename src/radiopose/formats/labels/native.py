"""Our own label file, as JSON or `.npz` with the same keys. `docs/labels.md` defines them."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath, atomic_file
from radiopose.core.labels import Labels
from radiopose.core.npz import read_npz, write_npz
from radiopose.core.recording import Recording
from radiopose.formats.kinds import would_be_lost

VERSION = 1
FORMAT = "radiopose-labels"
CLOCKS = ("relative", "unix", "local")
_AS_IN_RECORDINGS = (
    "keypoints",
    "joints",
    "unit",
    "up",
    "image_size",
    "confidence",
    "synthetic",
    "rate",
    "start",
)


def check_output(path: Path) -> None:
    if path.is_dir() or path.suffix.lower() not in (".json", ".npz", ""):
        raise RadioposeError(f"{path}: labels are written to a .json or .npz file. Name one.")
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(2048)
        # Either form names its format at once; NumPy stores text as UTF-32.
        if head and not any(FORMAT.encode(encoding) in head for encoding in ("utf-8", "utf-32-le")):
            raise would_be_lost(path, "our labels")


def write_labels(path: StrPath, labels: Labels) -> None:
    check_output(path := Path(path))
    values: dict[str, Any] = {
        "format": FORMAT,
        "joints": labels.joints,
        "unit": labels.unit,
        "up": labels.up,
        "image_size": labels.image_size,
        "clock": labels.clock,
        "synthetic": labels.synthetic,
        "unlabelled": [[cause, str(count)] for cause, count in labels.unlabelled.items()],
        "time": labels.time,
        "keypoints": labels.keypoints,
        "confidence": labels.confidence,
    }
    if path.suffix.lower() == ".npz":
        write_npz(path, values, VERSION)
        return
    values["unlabelled"] = labels.unlabelled
    for key, digits in {"time": 6, "keypoints": 2 if labels.unit == "px" else 4, "confidence": 3}.items():
        if isinstance(array := values[key], np.ndarray):
            values[key] = np.where(np.isfinite(array), array.astype(float).round(digits), None).tolist()  # type: ignore[call-overload]
    content = {"version": VERSION} | {key: value for key, value in values.items() if value is not None}
    with atomic_file(path) as draft:
        draft.write_text(json.dumps(content, separators=(",", ":")), encoding="utf-8")


def is_native(content: Any) -> bool:
    return isinstance(content, dict) and content.get("format") == FORMAT


def from_json(path: Path, content: dict[str, Any]) -> Labels:
    if (version := content.get("version", 1)) not in range(1, VERSION + 1):
        raise RadioposeError(
            f"{path}: format version {version!r:.20}, but this radiopose reads up to {VERSION}. Upgrade it."
        )
    return _labels(path, {key: value for key, value in content.items() if value is not None})


def read_archive(path: Path) -> Labels:
    """Our label file, or the keypoints of a recording."""
    return _labels(path, read_npz(path, VERSION))


def _labels(path: Path, values: dict[str, Any]) -> Labels:
    if "keypoints" not in values:
        raise RadioposeError(
            f"{path}: no `keypoints` among its keys ({listed(values)}), so it holds no labels."
        )
    try:
        numbers = {
            key: np.asarray(values[key], float) for key in values.keys() & {"keypoints", "confidence", "time"}
        }
        fields: dict[str, Any] = {key: values[key] for key in _AS_IN_RECORDINGS if key in values}
        fields = {"rate": 1.0} | fields | numbers
        time = fields.pop("time", None)
        # Labels obey the same rules as a recording's, so one with no radio to speak of checks them.
        checked = Recording(name=str(path), csi=np.zeros((len(numbers["keypoints"]), 1, 1)), **fields)
        unlabelled = {str(cause): int(count) for cause, count in dict(values.get("unlabelled", ())).items()}
    except RadioposeError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise RadioposeError(f"{path}: a damaged label file ({str(error)[:100]}). Write it again.") from error
    clock = str(values.get("clock", "relative" if checked.start is None else "unix"))
    if time is None and "rate" in values:
        time = (checked.start or 0) + np.arange(len(checked)) / checked.rate
    if time is not None and (time.shape != (len(checked),) or not (abs(time) < 1e10).all()):
        raise RadioposeError(f"{path}: `time` should hold seconds for each of its {len(checked):,} frames.")
    if clock not in CLOCKS:
        raise RadioposeError(f"{path}: `clock` is {clock!r:.40}. Use one of {listed(CLOCKS)}.")
    assert checked.keypoints is not None and checked.unit is not None
    return Labels(
        checked.keypoints,
        checked.joints,
        checked.unit,
        checked.confidence,
        time,
        clock,
        checked.up,
        checked.image_size,
        FORMAT,
        unlabelled,
        checked.synthetic,
    )
