"""Reading a log, whether or not it was finished."""

import json
import logging
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from mcap.exceptions import McapError
from mcap.records import Channel, Message, Metadata
from mcap.stream_reader import StreamReader

from radiopose.core.capture import Capture
from radiopose.core.errors import RadioposeError
from radiopose.core.files import StrPath
from radiopose.core.labels import Labels
from radiopose.formats.log.layout import COUNTS, CUES, KEYPOINTS, MAGIC, PROFILE, PROTOCOLS, VERSION, Cue
from radiopose.formats.log.packets import Packets, decode

FORMAT = "radiopose-log"
LARGEST_RECORD = 64 << 20  # bytes; ours are under 4 kB, and other tools' chunks about 1 MB
_DAMAGE = (McapError, struct.error, ValueError, KeyError, TypeError, AttributeError)

log = logging.getLogger(__name__)


def is_log(head: bytes) -> bool:
    """From a file's first bytes."""
    return head.startswith(MAGIC)


def read_log(path: StrPath) -> Capture:
    """The packets that were used. With several rooms, each node's name begins with its room's."""
    contents = Contents.read(Path(path))
    rooms = contents.rooms()
    if len(rooms) == 1:
        return next(iter(rooms.values()))
    streams = tuple(
        replace(stream, sender=f"{room}:{stream.sender}", receiver=f"{room}:{stream.receiver}")
        for room, capture in rooms.items()
        for stream in capture.streams
    )
    rates = {capture.rate for capture in rooms.values()}
    return Capture(
        FORMAT,
        streams,
        sum(capture.frames for capture in rooms.values()),
        dict(contents.skipped),
        "unix",
        any(capture.synthetic for capture in rooms.values()),
        rate=rates.pop() if len(rates) == 1 else None,
    )


def read_log_labels(path: StrPath) -> Labels | None:
    """The camera's keypoints, on the packets' clock."""
    return Contents.read(Path(path)).labels()


@dataclass
class Contents:
    """A log's messages, sorted by kind, with the packets not yet decoded."""

    subject: str | None = None
    packets: dict[int, Packets] = field(default_factory=dict)  # by channel
    cues: list[Cue] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    camera: dict[str, Any] = field(default_factory=dict)  # fields of `Labels`
    sightings: list[tuple[float, bytes]] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Contents":
        contents, topics = cls(), {}
        with path.open("rb") as file:
            records = StreamReader(file, record_size_limit=LARGEST_RECORD).records
            contents.subject = _about(path, records).get("subject")
            try:
                for record in records:
                    if isinstance(record, Message):
                        if (packets := contents.packets.get(record.channel_id)) is not None:
                            packets.time.append(record.publish_time / 10**9)
                            packets.data.append(record.data)
                        else:
                            contents._take_other(topics[record.channel_id], record)
                    elif isinstance(record, Channel) and record.id not in topics:
                        topics[record.id] = record.topic
                        contents._take_channel(record)
            except _DAMAGE:
                contents.skipped["cut or damaged ending"] += 1
                if unread := path.stat().st_size - file.tell():
                    log.warning(
                        f"{path} is damaged at byte {file.tell():,}. The {unread:,} after it are lost."
                    )
        return contents

    def rooms(self) -> dict[str, Capture]:
        """A capture for each room that has packets. What was skipped is counted for the log as a whole."""
        by_room = defaultdict(list)
        for packets in self.packets.values():
            if packets.data and not packets.about.get("unused"):
                by_room[packets.about.get("room", "room")].append(packets)
        decoded = {room: decode(channels, self.skipped) for room, channels in by_room.items()}
        captures = {}
        for room, (streams, simulated, first) in decoded.items():
            if streams:
                frames = sum(len(stream.time) for stream in streams)
                rate = max(by_room[room], key=lambda packets: len(packets.data)).about.get("rate")
                facts = FORMAT, streams, frames, dict(self.skipped), "unix", simulated
                captures[room] = Capture(*facts, first=first, rate=rate)
        return captures

    def labels(self) -> Labels | None:
        if not self.sightings:
            return None
        time, data = zip(*self.sightings, strict=True)
        joints, size = tuple(self.camera["joints"]), self.camera.get("image_size")
        values = np.frombuffer(b"".join(data), "<f4").reshape(len(time), len(joints), -1).copy()
        unseen = int(np.isnan(values[..., 0]).all(axis=1).sum())
        return Labels(
            values[..., :-1],
            joints,
            self.camera["unit"],
            values[..., -1],
            np.array(time),
            "unix",
            self.camera.get("up"),
            (size[0], size[1]) if size else None,
            FORMAT,
            {"nobody, several people or doubtful": unseen} if unseen else {},
        )

    def _take_channel(self, channel: Channel) -> None:
        if channel.topic == KEYPOINTS:
            self.camera = {key: json.loads(value) for key, value in channel.metadata.items()}
        elif channel.message_encoding in PROTOCOLS:
            about = {key: json.loads(value) for key, value in channel.metadata.items()}
            self.packets[channel.id] = Packets(channel.message_encoding, about)

    def _take_other(self, topic: str, message: Message) -> None:
        time = message.publish_time / 10**9
        if topic == KEYPOINTS:
            if len(message.data) not in (12 * len(self.camera["joints"]), 16 * len(self.camera["joints"])):
                raise ValueError("keypoints of another size")
            self.sightings.append((time, message.data))
        elif topic == CUES:
            self.cues.append(Cue(time, **json.loads(message.data)))
        elif topic == COUNTS:
            self.skipped = Counter({cause: int(n) for cause, n in json.loads(message.data).items()})


def _about(path: Path, records: Iterator[object]) -> dict[str, str]:
    """The metadata that opens every log."""
    try:
        _, about = next(records), next(records)
        ours = isinstance(about, Metadata) and about.name == PROFILE
        version = int(about.metadata["version"]) if ours and isinstance(about, Metadata) else None
    except _DAMAGE:
        version = None
    if version is None:
        raise RadioposeError(f"{path} is not a log from `radiopose record`, or its beginning is damaged.")
    if version > VERSION:
        raise RadioposeError(
            f"{path} is a log of version {version}, newer than {VERSION}. Upgrade radiopose."
        )
    assert isinstance(about, Metadata)
    return about.metadata
