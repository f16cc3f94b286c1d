"""Reading a log, whether or not it was finished."""

import json
import logging
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from mcap.exceptions import EndOfFile, McapError
from mcap.opcode import Opcode
from mcap.records import Channel, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader

from radiopose.core.capture import Capture
from radiopose.core.errors import RadioposeError
from radiopose.core.files import StrPath
from radiopose.core.labels import Labels
from radiopose.formats.log.layout import (
    COUNTS,
    CUES,
    KEYPOINTS,
    MAGIC,
    PROFILE,
    PROTOCOLS,
    VERSION,
    Cue,
    Origin,
)
from radiopose.formats.log.packets import Packets, decode

FORMAT = "radiopose-log"
# Decoded packets and their frames each take four times the bytes.
WHOLE_BYTES = 500_000_000  # of a log whose packets are read at once
PART_BYTES = 100_000_000  # of each part of a log that is read in parts
LONGEST_RECORD = 64_000_000
LARGEST_MESSAGE = 4096  # bytes; a longer rest is more than one interrupted message
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<H12xQ")  # channel, publish time
_MESSAGE, _DATA_END = int(Opcode.MESSAGE), int(Opcode.DATA_END)
_DAMAGE = (McapError, struct.error, ValueError, LookupError, TypeError, AttributeError, OverflowError)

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
    return Contents.survey(Path(path)).labels()


@dataclass
class Contents:
    """A log's messages, sorted by kind, with the packets not yet decoded."""

    path: Path
    subject: str | None = None
    packets: dict[int, Packets] = field(default_factory=dict)  # by channel
    topics: dict[int, str] = field(default_factory=dict)
    cues: list[Cue] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    camera: dict[str, Any] = field(default_factory=dict)  # fields of `Labels`
    sightings: list[tuple[float, bytes]] = field(default_factory=list)
    parts: list[tuple[int, int]] = field(default_factory=list)  # where each begins and ends, in bytes

    @classmethod
    def read(cls, path: Path) -> "Contents":
        if (size := path.stat().st_size) > WHOLE_BYTES:
            raise RadioposeError(
                f"{path} has {size / 1e6:,.0f} MB, over the {WHOLE_BYTES / 1e6:,.0f} MB of a log that are "
                "read at once. `radiopose convert` writes it as shorter recordings: use those."
            )
        return cls.survey(path, keep_packets=True)

    @classmethod
    def survey(cls, path: Path, keep_packets: bool = False) -> "Contents":
        """A log of any length, by default without its packets, which `part` then reads."""
        with path.open("rb") as file:
            contents = cls(path, _about(path, file).get("subject"))
            at = file.seek(len(MAGIC))
            edges = [at]
            try:
                for at in contents._take_records(file, keep_packets):
                    if at - edges[-1] >= PART_BYTES:
                        edges.append(at)
            except _DAMAGE:
                contents.skipped["cut or damaged ending"] += 1
                if (rest := path.stat().st_size - at) > LARGEST_MESSAGE:
                    log.warning(f"{path} is damaged at byte {at:,}, and the {rest:,} after it are lost.")
        if len(edges) > 1 and at - edges[-1] < PART_BYTES / 10:  # too short to stand alone
            edges.pop()
        contents.parts = list(pairwise([*edges, at]))
        return contents

    def part(self, start: int, stop: int) -> "Contents":
        """The packets of one of `parts`."""
        packets = {number: Packets(one.origin, one.used) for number, one in self.packets.items()}
        part = Contents(self.path, packets=packets, topics=self.topics, camera=self.camera)
        with self.path.open("rb") as file, suppress(*_DAMAGE):  # `survey` has told of that
            file.seek(start)
            for at in part._take_records(file, keep_packets=True):
                if at >= stop:
                    break
        return part

    def rooms(self) -> dict[str, Capture]:
        """A capture for each room that has packets; once only. `skipped` counts for the whole log."""
        by_room = defaultdict(list)
        for packets in self.packets.values():
            if packets.data and packets.used:
                by_room[packets.origin.room].append(packets)
        decoded = {room: decode(channels, self.skipped) for room, channels in by_room.items()}
        captures = {}
        for room, (streams, simulated, first) in decoded.items():
            if streams:
                frames = sum(len(stream.time) for stream in streams)
                rate = max(by_room[room], key=lambda packets: len(packets.time)).origin.rate
                facts = FORMAT, streams, frames, dict(self.skipped), "unix", simulated
                captures[room] = Capture(*facts, first=first, rate=rate)
        return captures

    def labels(self) -> Labels | None:
        if not self.sightings:
            return None
        time, data = zip(*self.sightings, strict=True)
        shape = len(time), len(self.camera["joints"]), -1
        values = np.frombuffer(b"".join(data), "<f4").reshape(shape).copy()
        unseen = int(np.isnan(values[..., 0]).all(axis=1).sum())
        return Labels(
            values[..., :-1],
            confidence=values[..., -1],
            time=np.array(time),
            clock="unix",
            format=FORMAT,
            unlabelled={"nobody, several people or doubtful": unseen} if unseen else {},
            **self.camera,
        )

    def _take_records(self, file: BinaryIO, keep_packets: bool) -> Iterator[int]:
        """Yields where each record ends. The library reads all but our packets."""
        at = file.tell()
        while True:
            opcode, length = _RECORD.unpack(head := file.read(_RECORD.size))
            if not opcode or length > LONGEST_RECORD or len(body := file.read(length)) < length:
                raise ValueError("cut short")
            if opcode == _DATA_END and length == 4:
                return
            channel, time = _MESSAGE_HEAD.unpack_from(body) if opcode == _MESSAGE else (None, 0)
            if channel not in self.packets:
                for record in _records(BytesIO(head + body)):
                    if isinstance(record, Message):
                        self._take_message(record, keep_packets)
                    elif isinstance(record, Channel) and record.id not in self.topics:
                        self._take_channel(record)
            elif keep_packets:
                self.packets[channel].add(time / 10**9, body[_MESSAGE_HEAD.size :])
            at += _RECORD.size + length
            yield at

    def _take_channel(self, channel: Channel) -> None:
        self.topics[channel.id] = channel.topic
        if channel.topic == KEYPOINTS:
            about = {key: json.loads(value) for key, value in channel.metadata.items()}
            width, height = map(int, about.get("image_size", (0, 0)))
            self.camera = {"joints": tuple(map(str, about["joints"])), "unit": str(about["unit"])}
            self.camera |= {"up": about.get("up"), "image_size": (width, height) if width else None}
        elif channel.message_encoding in PROTOCOLS:
            origin = Origin.from_about(channel.message_encoding, channel.metadata)
            self.packets[channel.id] = Packets(origin, used="unused" not in channel.metadata)

    def _take_message(self, message: Message, keep_packets: bool) -> None:
        topic, time = self.topics[message.channel_id], message.publish_time / 10**9
        if packets := self.packets.get(message.channel_id):  # in a chunk, as other MCAP tools write them
            if keep_packets:
                packets.add(time, message.data)
        elif topic == KEYPOINTS:
            if len(message.data) not in (12 * len(self.camera["joints"]), 16 * len(self.camera["joints"])):
                raise ValueError("keypoints of another size")
            self.sightings.append((time, message.data))
        elif topic == CUES:
            self.cues.append(Cue(time, **json.loads(message.data)))
        elif topic == COUNTS:
            self.skipped = Counter({cause: int(n) for cause, n in json.loads(message.data).items()})


def _records(file: BinaryIO) -> Iterator[McapRecord]:
    with suppress(EndOfFile):
        yield from StreamReader(
            file, skip_magic=True, validate_crcs=True, record_size_limit=LONGEST_RECORD
        ).records


def _about(path: Path, file: BinaryIO) -> dict[str, str]:
    """The metadata that opens every log."""
    about, version = {}, 0
    with suppress(*_DAMAGE):
        records = _records(file) if is_log(file.read(len(MAGIC))) else ()
        found = (one.metadata for one in records if isinstance(one, Metadata) and one.name == PROFILE)
        about = next(found, {})
        version = int(about["version"])
    if not version:
        raise RadioposeError(f"{path} is not a log from `radiopose record`, or its beginning is damaged.")
    if version > VERSION:
        raise RadioposeError(
            f"{path} is a log of version {version}, newer than {VERSION}. Upgrade radiopose."
        )
    return about
