"""What a set of recordings has in common: the radio and the body that a model of them will know."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.recording import Recording
from radiopose.core.skeleton import standard_name
from radiopose.dsp.posture import on_floor
from radiopose.inference.card import Body, Radio
from radiopose.inference.packets import RATE_TOLERANCE

FLOOR_SECONDS = 3.0  # of floor poses, for a model to count as taught them
MAX_LINKS = 256

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outline:
    """One recording, without its arrays."""

    name: str
    radio: Radio
    body: Body
    slots: int  # for radar points
    floor_seconds: float
    synthetic: bool

    @classmethod
    def of(cls, recording: Recording) -> "Outline":
        labelled = recording.labelled
        labels: dict[str, Any] = {}
        floor_frames = 0.0
        if recording.keypoints is not None and labelled.any():
            labels = {key: getattr(recording, key) for key in ("joints", "unit", "up", "image_size")}
            labels["axes"] = recording.keypoints.shape[-1]
            lying = on_floor(recording.keypoints[labelled], recording.joints, recording.up)
            floor_frames = float(lying.mean() * (np.ptp(np.flatnonzero(labelled)) + 1))
        named = recording.activity and not recording.empty.all()
        radio = Radio(
            kind="points" if recording.csi is None else "csi",
            rate=recording.rate,
            links=recording.links,
            subcarriers=recording.subcarriers,
            phase=np.iscomplexobj(recording.radio),
            rssi=recording.rssi is not None and bool(np.isfinite(recording.rssi).any()),
            coherent=recording.coherent,
        )
        activities = [recording.activity] if named else []
        body = Body.model_validate(labels | {"activities": activities, "knows_empty": recording.empty.any()})
        slots = 0 if recording.points is None else recording.points.shape[1]
        return cls(recording.name, radio, body, slots, floor_frames / recording.rate, recording.synthetic)


def common_radio(outlines: Sequence[Outline]) -> Radio:
    """Every link that any recording has, on the subcarriers that all have, in the first one's order."""
    first, radios = outlines[0], [outline.radio for outline in outlines]
    rate = float(np.median([radio.rate for radio in radios]))
    subcarriers = first.radio.subcarriers
    for outline in outlines:
        radio = outline.radio
        if radio.kind != first.radio.kind:
            raise _mixed("kinds of radio", first, first.radio.kind, outline, radio.kind)
        if not math.isclose(radio.rate, rate, rel_tol=RATE_TOLERANCE):
            other = max(outlines, key=lambda other: abs(other.radio.rate - radio.rate))
            raise _mixed("rates", other, f"{other.radio.rate:g} Hz", outline, f"{radio.rate:g} Hz")
        if radio.links and set(radio.links).isdisjoint(first.radio.links):
            raise _mixed("links", first, listed(first.radio.links), outline, listed(radio.links))
        own = set(radio.subcarriers)
        subcarriers = tuple(tone for tone in subcarriers if tone in own)
        if 2 * len(subcarriers) < max(len(own), len(first.radio.subcarriers)):
            raise _mixed("subcarriers", first, listed(first.radio.subcarriers), outline, listed(sorted(own)))
    links = tuple(dict.fromkeys(link for radio in radios for link in radio.links))
    if len(links) > MAX_LINKS:
        raise RadioposeError(f"The data has {len(links)} links; the limit is {MAX_LINKS}. Keep fewer.")
    if len({radio.phase for radio in radios}) > 1:
        log.warning("Some recordings hold amplitude alone, so the phase of the others is not used.")
    return Radio(
        kind=first.radio.kind,
        rate=rate,
        links=links,
        subcarriers=subcarriers,
        phase=all(radio.phase for radio in radios),
        rssi=any(radio.rssi for radio in radios),
        coherent=all(radio.coherent for radio in radios),
    )


def common_body(outlines: Sequence[Outline]) -> Body:
    labelled = [outline for outline in outlines if outline.body.joints]
    for outline in labelled[1:]:
        require_same_skeleton(labelled[0].name, labelled[0].body, outline)
    activities = sorted({name for outline in outlines for name in outline.body.activities})
    if not labelled and len(activities) < 2:
        raise RadioposeError(
            f"No labelled frame in {listed([outline.name for outline in outlines], 3)}. Training needs "
            "`keypoints` (add them with `radiopose pair`), or takes of two or more named activities."
        )
    return (labelled[0].body if labelled else Body()).model_copy(
        update={
            "activities": tuple(activities) if len(activities) > 1 else (),
            "knows_empty": any(outline.body.knows_empty for outline in outlines),
            "knows_floor": sum(outline.floor_seconds for outline in outlines) >= FLOOR_SECONDS,
        }
    )


def require_same_skeleton(name: str, body: Body, outline: Outline) -> None:
    def refuse(what: str, ours: object, theirs: object) -> RadioposeError:
        return RadioposeError(
            f"Mixed {what}: {name} has {ours}, but {outline.name} has {theirs}. Label all takes alike."
        )

    other = outline.body
    ours, theirs = ({standard_name(joint) for joint in each.joints} for each in (body, other))
    if ours != theirs:
        only = (f"joints {listed(sorted(a - b))} of its own" for a, b in ((ours, theirs), (theirs, ours)))
        raise refuse("skeletons", *only)
    if (body.axes, body.unit) != (other.axes, other.unit):
        raise refuse("units", f"{body.axes}D {body.unit}", f"{other.axes}D {other.unit}")
    for key in ("up", "image_size"):
        values = getattr(body, key), getattr(other, key)
        if all(values) and values[0] != values[1]:
            raise refuse(f"`{key}`", *values)


def _mixed(what: str, first: Outline, ours: str, other: Outline, theirs: str) -> RadioposeError:
    return RadioposeError(
        f"Mixed {what}: {first.name} has {ours}, but {other.name} has {theirs}. "
        "Train one model for each set-up."
    )
