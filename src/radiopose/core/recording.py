"""One continuous take: radio frames, and labels if there are any, on one clock."""

from collections import Counter
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath
from radiopose.core.npz import read_npz, write_npz

VERSION = 1
AXES = [sign + axis for axis in "xyz" for sign in "+-"]
MAX_RATE = 100_000.0
_UNITS = {"pixel": "px", "metre": "m", "meter": "m"}
# Key: its axes, and the NumPy kinds that it may have.
_ARRAYS = {
    "csi": (("frames", "links", "subcarriers"), "cfiu"),
    "points": (("frames", "slots", "5"), "fiu"),
    "links": (("links",), "US"),
    "subcarriers": (("subcarriers",), "iuf"),
    "rssi": (("frames", "links"), "fiu"),
    "keypoints": (("frames", "joints", "axes"), "fiu"),
    "joints": (("joints",), "US"),
    "confidence": (("frames", "joints"), "fiub"),
    "present": (("frames",), "biuf"),
    "image_size": (("2",), "iuf"),
}
_SCALARS = {
    **dict.fromkeys(["rate", "start"], (float, "fiu")),
    **dict.fromkeys(["unit", "up", "subject", "activity", "group"], (str, "USiu")),
    **dict.fromkeys(["synthetic", "coherent"], (bool, "biuf")),
}


@dataclass(eq=False)
class Recording:
    """Checks itself when made; `docs/recordings.md` defines each field."""

    rate: float  # frames per second
    csi: np.ndarray | None = None  # (frames, links, subcarriers), complex64 or float32 amplitude
    links: tuple[str, ...] = ()
    subcarriers: tuple[int, ...] = ()
    rssi: np.ndarray | None = None  # (frames, links), dBm
    points: np.ndarray | None = None  # (frames, slots, 5): x, y, z in m, Doppler in m/s, intensity
    keypoints: np.ndarray | None = None  # (frames, joints, 2 or 3), NaN where unknown
    joints: tuple[str, ...] = ()
    unit: str | None = None
    up: str | None = None
    image_size: tuple[int, int] | None = None  # width, height
    confidence: np.ndarray | None = None  # (frames, joints), 0 to 1
    present: np.ndarray | None = None  # (frames,), False where the room is known to be empty
    start: float | None = None  # Unix seconds of frame 0
    subject: str | None = None
    activity: str | None = None
    group: str | None = None
    synthetic: bool = False
    coherent: bool = False
    name: str = "recording"  # where it came from, for messages; not stored

    def __post_init__(self) -> None:
        self._check_scalars()
        sizes = self._check_shapes()
        self._settle_radio(sizes)
        self._settle_labels(sizes)

    @classmethod
    def load(cls, path: StrPath) -> "Recording":
        arrays: dict[str, Any] = read_npz(Path(path), VERSION, _ARRAYS | _SCALARS)
        if "rate" not in arrays:
            raise RadioposeError(
                f"{path}: no `rate` beside {listed(arrays)}. Add the radio's frames per second."
            )
        return cls(name=str(path), **arrays)

    def save(self, path: StrPath) -> None:
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "name"}
        write_npz(path, {key: value for key, value in values.items() if not _is_absent(value)}, VERSION)

    @property
    def radio(self) -> np.ndarray:
        """`csi` or `points`, whichever it has."""
        radio = self.points if self.csi is None else self.csi
        assert radio is not None
        return radio

    def __len__(self) -> int:
        return len(self.radio)

    @property
    def seconds(self) -> float:
        return len(self) / self.rate

    @property
    def empty(self) -> np.ndarray:
        """(frames,), True where the room is declared empty."""
        return np.zeros(len(self), bool) if self.present is None else ~self.present

    @property
    def labelled(self) -> np.ndarray:
        """(frames,), True where at least one joint is known."""
        if self.keypoints is None:
            return np.zeros(len(self), bool)
        return np.isfinite(self.keypoints[..., 0]).any(axis=1) & ~self.empty

    def cut(self, first: int, stop: int) -> "Recording":
        """Frames `first` to `stop`, as a recording of their own."""
        per_frame = [key for key, (axes, _) in _ARRAYS.items() if axes[0] == "frames"]
        arrays = {key: value[first:stop] for key in per_frame if (value := getattr(self, key)) is not None}
        return replace(self, start=None if self.start is None else self.start + first / self.rate, **arrays)

    def _refuse(self, problem: str) -> RadioposeError:
        return RadioposeError(f"{self.name}: {problem}")

    def _check_scalars(self) -> None:
        for key, (convert, kinds) in _SCALARS.items():
            if (value := getattr(self, key)) is None:
                continue
            array = np.asarray(value)
            if array.size != 1 or array.dtype.kind not in kinds:
                raise self._refuse(f"`{key}` is {array!r:.60}; it should be a single {convert.__name__}.")
            setattr(self, key, convert((array.astype(str) if convert is str else array).item()))
        if not 0 < self.rate <= MAX_RATE:
            raise self._refuse(f"`rate` is {self.rate}; give frames per second, from 0 to {MAX_RATE:,.0f}.")

    def _check_shapes(self) -> dict[str, int]:
        if (self.csi is None) == (self.points is None):
            raise self._refuse("it needs one kind of radio data. Store either `csi` or `points`.")
        sizes = {"5": 5, "2": 2}
        for key, (axes, kinds) in _ARRAYS.items():
            if _is_absent(value := getattr(self, key)):
                continue
            array = np.asarray(value)
            if array.dtype.kind not in kinds:
                wanted = "names" if "U" in kinds else "numbers" if "c" in kinds else "real numbers"
                raise self._refuse(f"`{key}` holds {array.dtype}; it should hold {wanted}.")
            sizes = dict(zip(axes, array.shape, strict=False)) | sizes
            if array.shape != tuple(sizes.get(axis) for axis in axes):
                wanted = ", ".join(f"{sizes[a]} {a}" if a.isalpha() and a in sizes else a for a in axes)
                raise self._refuse(f"`{key}` has shape {array.shape}; it should be ({wanted}).")
            setattr(self, key, array)
        if 0 in self.radio.shape:
            raise self._refuse(f"its radio data has shape {self.radio.shape}, so it holds nothing.")
        return sizes

    def _settle_radio(self, sizes: dict[str, int]) -> None:
        self.points, self.rssi = _float32(self.points), _float32(self.rssi)
        if self.csi is not None:
            self.csi = self.csi.astype(np.complex64 if np.iscomplexobj(self.csi) else np.float32, copy=False)
        self.links = self._names("links", [f"sender>receiver/{n}" for n in range(sizes.get("links", 0))])
        self.subcarriers = self._names("subcarriers", list(range(sizes.get("subcarriers", 0))))

    def _settle_labels(self, sizes: dict[str, int]) -> None:
        self.joints = self._names("joints", [f"joint{n}" for n in range(sizes.get("joints", 0))])
        if self.present is not None:
            self.present = self.present.astype(bool)
        if self.image_size is not None:
            if not all(0 < side < 1e6 for side in self.image_size):
                raise self._refuse(f"`image_size` is {self.image_size}. Give width and height in pixels.")
            self.image_size = (int(self.image_size[0]), int(self.image_size[1]))
        if (keypoints := _float32(self.keypoints)) is None:
            return
        if sizes["axes"] not in (2, 3):
            raise self._refuse(f"`keypoints` has shape {keypoints.shape}; its last axis should be 2 or 3.")
        self.keypoints = np.where(np.isfinite(keypoints).all(axis=-1, keepdims=True), keypoints, np.nan)
        unit = (self.unit or ("px" if sizes["axes"] == 2 else "m")).lower()
        self.unit = _UNITS.get(unit.removesuffix("s"), unit)
        if self.unit not in ("px", "m"):
            raise self._refuse(f"`unit` is {self.unit!r}. Give the keypoints in 'px' or 'm'.")
        self.up = self.up or ("-y" if self.unit == "px" else None)
        if self.up not in (None, *AXES[: 2 * sizes["axes"]]):
            raise self._refuse(f"`up` is {self.up!r}. Use one of {listed(AXES[: 2 * sizes['axes']])}.")
        if (confidence := _float32(self.confidence)) is not None:
            self.confidence = np.nan_to_num(confidence).clip(0, 1)

    def _names(self, key: str, default: list[Any]) -> tuple[Any, ...]:
        if _is_absent(value := getattr(self, key)):
            return tuple(default)
        if value.dtype.kind == "f" and not (np.isfinite(value) & (value == value.round())).all():
            raise self._refuse(f"`{key}` should be whole numbers, such as -26 to 26.")
        names = tuple(value.astype(str if value.dtype.kind in "US" else int).tolist())
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise self._refuse(f"`{key}` repeats {listed(repeated)}. Give each its own name.")
        return names


def _is_absent(value: object) -> bool:
    return value is None or (isinstance(value, tuple) and not value)


def _float32(array: np.ndarray | None) -> np.ndarray | None:
    return None if array is None else array.astype(np.float32, copy=False)
