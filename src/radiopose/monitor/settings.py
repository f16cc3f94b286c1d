"""The monitor's part of the site file (see docs/monitor.md)."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, SecretStr, model_validator

from radiopose.core.toml import Table
from radiopose.sensors.site import Address, Name, Room, Site

DEFAULT_HTTP = "127.0.0.1:8000"
STILL_SECONDS = 300.0
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class Rules(Table):
    fall_seconds: float = Field(5.0, gt=0)  # down for this long after a descent
    # Unset, it is STILL_SECONDS with a skeleton and off without, since an empty room is still too.
    still_seconds: float | None = Field(None, gt=0)
    lost_seconds: float = Field(10.0, gt=0)
    unfamiliar_seconds: float = Field(30.0, gt=0)


class Zone(Table):
    """A polygon: in the picture for a 2D model, and on the floor for a 3D one."""

    name: Name
    kind: Literal["danger", "rest"] = "danger"  # in a rest zone, such as a bed, lying still is no emergency
    corners: tuple[tuple[Coordinate, Coordinate], ...] = Field(min_length=3, max_length=100)
    joints: tuple[Name, ...] = Field((), max_length=200)  # none means any
    heights: tuple[Coordinate, Coordinate] | None = None  # 3D only: from and to, along the upward axis
    unit: Literal["px", "m"] | None = None  # if given, a model in the other unit cannot misread the corners

    @model_validator(mode="after")
    def _encloses_something(self) -> Self:
        if np.linalg.matrix_rank(np.subtract(self.corners, self.corners[0])) < 2:
            raise ValueError("its corners lie on one line, so nothing can be inside it")
        if self.heights and self.heights[0] >= self.heights[1]:
            raise ValueError("heights is [from, to], the lower first")
        return self


def _named_once(zones: tuple[Zone, ...]) -> tuple[Zone, ...]:
    if len({zone.name for zone in zones}) < len(zones):
        raise ValueError("two zones have the same name")
    return zones


Zones = Annotated[tuple[Zone, ...], Field(max_length=50), AfterValidator(_named_once)]


class WatchedRoom(Room):
    zones: Zones = ()
    rules: Rules = Rules()


class MonitorSite(Site):
    rooms: Mapping[Name, WatchedRoom] = Field({}, max_length=1000)
    http: Address = DEFAULT_HTTP
    rules: Rules = Rules()
    webhook: SecretStr | None = None

    def room(self, name: str) -> WatchedRoom:
        """A room's settings, with the site's rules wherever it sets none of its own."""
        room = self.rooms.get(name, WatchedRoom())
        rules = self.rules.model_copy(update=room.rules.model_dump(exclude_unset=True))
        return room.model_copy(update={"rules": rules})
