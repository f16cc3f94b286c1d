"""What the log's writer and reader agree on (see docs/recording.md)."""

import json
from typing import NamedTuple

MAGIC = b"\x89MCAP0\r\n"
PROFILE = "radiopose"
VERSION = 1
KEYPOINTS, CUES, COUNTS = "/camera/keypoints", "/guide/cues", "/collector/refused"
PROTOCOLS = WIRE, RUVIEW, SERIAL = "radiopose-wire", "ruview", "esp32-row"  # the packets' encodings


class Origin(NamedTuple):
    """Where packets come from: one channel of the log."""

    protocol: str  # WIRE, RUVIEW or SERIAL
    room: str
    rate: float | None = None  # of the room's frames, if it has one
    receiver: str = ""  # the name of a serial port's board
    nodes: tuple[tuple[str, str], ...] = ()  # (MAC in hexadecimal, name) of our own nodes

    @classmethod
    def from_about(cls, protocol: str, about: dict[str, str]) -> "Origin":
        values = {key: json.loads(value) for key, value in about.items()}
        nodes = tuple((mac, str(name)) for mac, name in values.get("nodes", {}).items())
        rate = float(values.get("rate", 0)) or None
        return cls(protocol, str(values["room"]), rate, str(values.get("receiver", "")), nodes)

    def about(self, unused: str) -> dict[str, str]:
        """As a channel's metadata."""
        values = self._asdict() | {"nodes": dict(self.nodes), "unused": unused}
        return {key: json.dumps(value) for key, value in values.items() if value and key != "protocol"}


class Cue(NamedTuple):
    """What the guide asked for, from `time` until the next cue."""

    time: float
    activity: str | None  # None between takes
    present: bool = True
