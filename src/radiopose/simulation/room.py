"""What a room file describes. Metres throughout: x along the cabinets, y toward them, z up."""

import zlib
from itertools import combinations, permutations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, field_validator, model_validator

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath
from radiopose.core.link import Link
from radiopose.core.toml import Table, read_toml

OPERATIONS = (
    "crank_trolley",
    "open_door",
    "open_switch",
    "close_upper_door",
    "close_earth_switch",
    "hang_sign",
)
ACTIVITIES = (*OPERATIONS, "walking", "standing", "falling", "sitting", "lying", "empty")

Number = Annotated[float, Field(strict=True)]
Count = Annotated[int, Field(strict=True)]
Point = tuple[Number, Number, Number]
Side = Annotated[Number, Field(ge=3, le=50)]
Pixels = Annotated[Count, Field(ge=16, le=16_384)]


class Camera(Table):
    """A level pinhole camera that faces the middle of the area; by default a Kinect v2's depth camera."""

    position: Point | None = None
    image_size: tuple[Pixels, Pixels] = (512, 424)
    field_of_view: Number = Field(70, ge=10, le=150)  # degrees, horizontal


class Radar(Table):
    """An FMCW radar, in place of the WiFi nodes."""

    position: Point | None = None
    carrier: Number = Field(5.75e9, ge=2e9, le=1e11)  # Hz
    bandwidth: Number = Field(160e6, ge=1e6, le=1e9)  # Hz
    receivers: Count = Field(2, ge=1, le=4)


class Room(Table):
    """`docs/simulator.md` defines each key."""

    size: tuple[Side, Side, Annotated[Number, Field(ge=2.2, le=20)]] = (6, 5, 3)
    nodes: dict[str, Point] = Field({}, min_length=2, max_length=16)
    area: tuple[tuple[Number, Number], tuple[Number, Number]] | None = None
    camera: Camera = Camera()
    radar: Radar | None = None
    unit: Literal["px", "m"] = "px"
    people: Count = Field(5, ge=1, le=1000)
    activities: tuple[str, ...] = Field(ACTIVITIES, min_length=1)
    takes: Count = Field(2, ge=1, le=1000)
    seconds: Number = Field(8, ge=1, le=600)
    rate: Number = Field(30, ge=1, le=1000)
    seed: Count = Field(0, ge=0)
    loss: Number = Field(0.1, ge=0, lt=1)
    snr_db: Number = Field(30, ge=-10, le=100)
    discharges: Number = Field(0, ge=0, le=1)
    day: Count = Field(1, ge=1)
    bystander: bool = False

    @classmethod
    def load(cls, path: StrPath) -> "Room":
        try:
            return cls.model_validate(read_toml(Path(path)))
        except ValidationError as error:
            raise RadioposeError(f"{path}: {_explain(error.errors()[0])}") from None

    def but(self, **changes: object) -> "Room":
        """The same room with some settings changed, and checked."""
        return self.model_validate(self.model_dump(exclude_unset=True) | changes)

    def random(self, *purpose: object) -> np.random.Generator:
        """Numbers that depend only on the room's seed and on what they are for."""
        return np.random.default_rng([self.seed, *(zlib.crc32(str(part).encode()) for part in purpose)])

    @property
    def positions(self) -> dict[str, Point]:
        """The nodes; by default PowerSkel's four, in a line 1 m from the cabinets."""
        width, depth, _ = self.size
        step = min(1.2, width / 5)
        return self.nodes or {
            f"node{n + 1}": (width / 2 + step * (n - 1.5), depth - 1, 1.3) for n in range(4)
        }

    @property
    def links(self) -> tuple[str, ...]:
        return tuple(str(Link(*ends)) for ends in permutations(self.positions, 2))

    @property
    def subcarriers(self) -> tuple[int, ...]:
        """The 51 that an ESP32 reports reliably."""
        return (*range(-26, 0), *range(2, 27))

    @property
    def corners(self) -> np.ndarray:
        """(low or high, xy) of the area where people go; by default the aisle before the cabinets."""
        width, depth, _ = self.size
        half = min(1.8, width / 2 - 0.6)
        return np.array(self.area or ((width / 2 - half, depth - 1.7), (width / 2 + half, depth - 0.65)))

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., xyz) in the room to (..., xy) in the camera's pixels; NaN outside the picture."""
        width, height = self.camera.image_size
        position = np.array(self.camera.position or (self.size[0] / 2, 0.1, 1.1))
        bearing = np.arctan2(*(self.corners.mean(axis=0) - position[:2])[::-1])
        cos, sin = np.cos(bearing), np.sin(bearing)
        seen = (points - position) @ np.array([[sin, -cos, 0], [0, 0, -1], [cos, sin, 0]]).T
        depth = np.where(seen[..., 2:] > 0.1, seen[..., 2:], np.nan)
        focal = width / 2 / np.tan(np.radians(self.camera.field_of_view) / 2)
        pixels = focal * seen[..., :2] / depth + (width / 2, height / 2)
        inside = ((pixels >= 0) & (pixels < (width, height))).all(axis=-1, keepdims=True)
        return np.where(inside, pixels, np.nan)

    @field_validator("activities")
    @classmethod
    def _known_activities(cls, activities: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(known_activity, activities)))

    @model_validator(mode="after")
    def _fits(self) -> Self:
        places = {f"node `{name}`": point for name, point in self.nodes.items()}
        for name, device in {"the camera": self.camera, "the radar": self.radar}.items():
            if device and device.position:
                places[name] = device.position
        for name, point in places.items():
            if not all(0 <= value <= side for value, side in zip(point, self.size, strict=True)):
                raise ValueError(f"{name} at {point} is outside the room of size {self.size}. Use metres.")
        for name in self.nodes:
            if not name.strip() or set(name) & set(">/"):
                raise ValueError(f"{name!r} cannot name a node. Give it a name without `>` or `/`.")
        for (first, here), (second, there) in combinations(self.nodes.items(), 2):
            if np.linalg.norm(np.subtract(here, there)) < 0.05:
                raise ValueError(f"nodes `{first}` and `{second}` are in the same place. Move them apart.")
        low, high = self.corners
        if (low < 0.3).any() or (high > np.array(self.size[:2]) - 0.299).any() or (high - low < 0.5).any():
            raise ValueError(
                "`area` should be [[x, y], [x, y]], the low corner first, "
                "at least 0.5 m each way and 0.3 m from every wall."
            )
        if self.unit == "px" and np.isnan(self.project(np.append((low + high) / 2, 1.0))).any():
            raise ValueError("the camera cannot see the middle of the area. Move it further away, or lower.")
        each = self.seconds * self.rate * len(self.links) * len(self.subcarriers) * 8e-9
        if each > 0.5:  # A take is made in memory.
            raise ValueError(f"one take is {each:.1f} GB, and the limit is 0.5. Lower `seconds` or `rate`.")
        if (size := each * self.people * self.takes * len(self.activities)) > 50:
            raise ValueError(f"its takes come to over {size:,.0f} GB, and the limit is 50. Ask for fewer.")
        return self


def known_activity(name: str) -> str:
    if name not in ACTIVITIES:
        raise RadioposeError(f"{name!r} is no activity. Choose from {listed(ACTIVITIES, most=20)}.")
    return name


def _explain(error: Any) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "extra_forbidden":
        tables: dict[str, type[Table]] = {"camera": Camera, "radar": Radar}
        known = tables.get(key.rpartition(".")[0], Room).model_fields
        return f"`{key}` is not a setting. Use {listed(known, most=20)}."
    if error["type"] == "missing":
        return f"`{key}` is {error['input']!r:.60}, which is too few numbers. Give one for each axis."
    if key.startswith("nodes") and error["type"] in ("dict_type", "tuple_type"):
        return f"`{key}` is {error['input']!r:.60}. End the file with `[nodes]` and lines `name = [x, y, z]`."
    return f"`{key}` is {error['input']!r:.60}. {error['msg']}."
