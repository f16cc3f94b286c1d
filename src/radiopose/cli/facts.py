"""What `info` and `pair` report, as plain values fit for JSON."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from radiopose.cli.contents import FrameTimes
from radiopose.core.capture import Capture, Stream
from radiopose.core.labels import Labels
from radiopose.core.poses import Poses
from radiopose.core.recording import Recording
from radiopose.core.skeleton import SKELETONS
from radiopose.dsp.rates import packet_rate

if TYPE_CHECKING:
    from radiopose.formats.pairing.pair import Paired
    from radiopose.inference.card import Card

Facts = dict[str, Any]


def facts_of(thing: Any) -> Facts:
    match thing:
        case Capture():
            return _capture(thing)
        case Recording():
            return recording_facts(thing)
        case Labels():
            return label_facts(thing)
        case Poses():
            return _poses(thing)
        case FrameTimes():
            return {"format": "video timestamps", "frames": len(thing.seconds)} | _timing(*thing)
        case list():
            parts = Counter(source.split for source in thing if source.split)
            return {"format": "data", "recordings": len(thing), "parts": dict(parts)}
    return _model(thing)


def _capture(capture: Capture) -> Facts:
    time = np.concatenate([np.empty(0), *(stream.time for stream in capture.streams)])
    busiest = max(capture.streams, key=lambda stream: len(stream.time), default=None)
    return {
        "format": capture.format,
        "frames": capture.frames,
        "measurements": capture.measurements,
        "skipped": capture.skipped,
        **_timing(time, capture.clock),
        "rate": capture.rate or (busiest and _number(packet_rate(busiest.time))),
        "synthetic": capture.synthetic,
        "notes": list(capture.notes),
        "links": [link for stream in capture.streams for link in stream.links],
        "streams": [_stream(stream, capture.rate, time) for stream in capture.streams],
        "first_packet": capture.first_packet(),
    }


def log_facts(path: Path) -> Facts:
    """What a log holds beside its packets."""
    from radiopose.formats.log.reader import Contents

    contents = Contents.read(path)
    camera = label_facts(labels) if (labels := contents.labels()) else {}
    return {
        "subject": contents.subject,
        "camera": {key: camera[key] for key in ("frames", "labelled", "rate", "unit") if camera},
        "guided_steps": dict(Counter(cue.activity for cue in contents.cues if cue.activity)),
    }


def _stream(stream: Stream, stated_rate: float | None, all_times: np.ndarray) -> Facts:
    rate, rssi = packet_rate(stream.time), stream.rssi[np.isfinite(stream.rssi)]
    # A log's links are all due throughout. In other files, a sender may come and go.
    time = all_times if stated_rate else stream.time[np.isfinite(stream.time)]
    due = round(np.ptp(time) * (stated_rate or rate or 0)) + 1 if len(time) else 0
    return {
        "sender": stream.sender,
        "receiver": stream.receiver,
        "layout": stream.layout,
        "rx": len(stream.rx),
        "tx": len(stream.tx),
        "subcarriers": len(stream.subcarriers),
        "packets": len(stream.time),
        "rate": _number(rate),
        "loss": _number(max(1 - len(stream.time) / due, 0)) if due > 1 else None,
        "rssi": _number(np.median(rssi)) if len(rssi) else None,
    }


def recording_facts(recording: Recording) -> Facts:
    facts: Facts = {
        "format": "recording",
        "frames": len(recording),
        "rate": recording.rate,
        "duration": _number(recording.seconds),
        "start": _moment(recording.start, "unix"),
        "radio": "points"
        if recording.csi is None
        else "csi"
        if np.iscomplexobj(recording.csi)
        else "amplitude",
    }
    if (csi := recording.csi) is not None:
        lost = ~np.isfinite(csi).all(axis=-1) | ~csi.any(axis=-1)
        lost[1:] |= (csi[1:] == csi[:-1]).all(axis=-1)
        facts |= {
            "subcarriers": len(recording.subcarriers),
            "loss": _number(lost.mean()),
            "links": list(recording.links),
            "by_link": [
                {"link": link, "loss": _number(loss)}
                for link, loss in zip(recording.links, lost.mean(axis=0), strict=True)
            ],
        }
    facts |= {"labelled": int(recording.labelled.sum()), "empty": int(recording.empty.sum())}
    if recording.keypoints is not None:
        facts |= _body(recording)
    return facts | {key: getattr(recording, key) for key in ("subject", "activity", "group", "synthetic")}


def pairing_facts(paired: "Paired") -> Facts:
    offsets = [
        {
            "radio": offset.radio,
            "offset": _number(offset.seconds),
            "from": offset.source,
            "correlation": offset.match and _number(offset.match.correlation),
            "error": offset.match and _number(offset.match.error),
        }
        for offset in paired.offsets
    ]
    facts = recording_facts(paired.recording)
    overlap = {"overlap": facts["duration"], "radio_duration": _number(paired.radio_seconds)}
    return facts | (overlap if offsets else {}) | {"offsets": offsets}


def label_facts(labels: Labels) -> Facts:
    return {
        "format": labels.format,
        "frames": len(labels.keypoints),
        "labelled": int(np.isfinite(labels.keypoints).any(axis=(1, 2)).sum()),
        "unlabelled": labels.unlabelled,
        **_timing(np.empty(0) if labels.time is None else labels.time, labels.clock),
        **_body(labels),
        "synthetic": labels.synthetic,
    }


def _poses(poses: Poses) -> Facts:
    return {
        "format": "predictions",
        "frames": len(poses),
        "rate": poses.rate,
        "duration": _number(len(poses) / poses.rate),
        "start": _moment(poses.start, "unix"),
        "status": dict(Counter(poses.status.tolist())),
        "activity": dict(Counter(filter(None, [] if poses.activity is None else poses.activity.tolist()))),
        **_body(poses),
        "synthetic": poses.synthetic,
    }


def _model(card: "Card") -> Facts:
    return {
        "format": "model",
        "version": card.version,
        "method": card.method,
        "weights": card.weights,
        "radio": card.radio.kind,
        "rate": card.radio.rate,
        "links": list(card.radio.links),
        "subcarriers": len(card.radio.subcarriers),
        **_body(card.body),
        "activities": list(card.body.activities),
        "knows_empty": card.body.knows_empty,
        "knows_floor": card.body.knows_floor,
        "recordings": dict(Counter(take.role for take in card.trained_on)),
        "held_out": card.held_out,
        "validation": {key: _number(value) for key, value in card.validation.items()},
        "synthetic": card.synthetic,
    }


def _body(body: Any) -> Facts:
    skeleton = next((name for name, known in SKELETONS.items() if known.joints == tuple(body.joints)), None)
    return {
        "skeleton": skeleton,
        "joints": list(body.joints),
        "unit": body.unit,
        "up": body.up,
        "image_size": body.image_size,
    }


def _timing(time: np.ndarray, clock: str) -> Facts:
    if not len(time := time[np.isfinite(time)]):
        return {"clock": "none", "start": None, "duration": None, "rate": None}
    start = _moment(time.min(), clock)
    return {
        "clock": clock,
        "start": start,
        "duration": _number(np.ptp(time)),
        "rate": _number(packet_rate(time)),
    }


def _moment(seconds: float | None, clock: str) -> str | None:
    if seconds is not None and clock in ("unix", "local"):
        with suppress(ValueError, OverflowError, OSError):
            moment = datetime.fromtimestamp(seconds, UTC)
            return (moment if clock == "unix" else moment.replace(tzinfo=None)).isoformat(" ")
    return None


def _number(value: Any) -> float | None:
    return round(float(value), 4) if value is not None and np.isfinite(value) else None
