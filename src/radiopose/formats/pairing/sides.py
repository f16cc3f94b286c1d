"""The radio side of a pairing: each file as a recording, and several receivers as one."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.link import Link
from radiopose.core.recording import Recording
from radiopose.formats.captures import read_capture
from radiopose.formats.kinds import kind_of
from radiopose.formats.log import read_takes
from radiopose.formats.pairing.frames import find_takes, main_take
from radiopose.formats.pairing.streams import SHARED_TONES

log = logging.getLogger(__name__)

TEACHING_RATE = 30.0  # a camera's; faster captures are brought down to it unless a rate is asked for


class Side(NamedTuple):
    recording: Recording
    clock: str  # "unix", "local" or "own"
    start: float  # of frame 0 on that clock; 0 on its own


def read_sides(
    paths: Sequence[Path], rate: float | None, senders: Collection[str], chip: str | None, field: str | None
) -> list[Side]:
    sides: list[Side] = []
    for path in paths:
        if kind := kind_of(path):
            recording = _whole_log(path, rate) if kind == "log" else Recording.load(path)
            if rate not in (None, recording.rate):
                raise RadioposeError(
                    f"{path} is framed already, at {recording.rate:g} Hz rather than {rate:g}."
                )
            side = Side(recording, "own" if recording.start is None else "unix", recording.start or 0.0)
        else:
            capture = read_capture(path, chip=chip, field=field)
            take = main_take(find_takes(capture, rate, str(path), senders=senders))
            if rate is None and take.rate > TEACHING_RATE:
                take = replace(take, rate=TEACHING_RATE)
            recording = replace(take, clock="unix").frame()  # so that it keeps its start, on whatever clock
            wall = capture.clock in ("unix", "local")
            side = Side(recording, capture.clock if wall else "own", recording.start or 0.0 if wall else 0.0)
        rate = recording.rate
        sides.append(side)
    return sides


def _whole_log(path: Path, rate: float | None) -> Recording:
    if len(takes := read_takes(path, rate, split=False)) > 1:
        raise RadioposeError(
            f"{path} holds {len(takes)} takes ({listed(take.name for take in takes)}). "
            "Run `radiopose convert` on it, and pair the one that the camera saw."
        )
    return replace(takes[0], name=str(path))


def join(recordings: Sequence[Recording], starts: Sequence[float]) -> tuple[Recording, float]:
    """Receivers' recordings, which begin at `starts` on one clock, as one recording and its start."""
    if len(recordings) == 1:
        return recordings[0], starts[0]
    names, rate = listed(one.name for one in recordings), recordings[0].rate
    firsts = np.round((np.array(starts) - starts[0]) * rate).astype(int)
    stops = firsts + [len(one) for one in recordings]
    if firsts.max() >= stops.min():
        raise RadioposeError(
            f"{names} were not recorded at the same time. Give a file for each receiver of one take, "
            "and pair other takes separately."
        )
    tones = reduce(
        np.intersect1d, [one.subcarriers for one in recordings], np.array(recordings[0].subcarriers)
    )
    most = max(len(one.subcarriers) for one in recordings)
    if len(tones) < max(SHARED_TONES * most, 1) or len({one.radio.dtype for one in recordings}) > 1:
        raise RadioposeError(
            f"{names} hold different kinds of radio data ({len(tones)} of {most} subcarriers in common). "
            "Set the receivers alike; for ESP32, --field L-LTF takes the tones that all packets have."
        )
    if len(tones) < most:
        log.warning(f"{names}: only the {len(tones)} subcarriers that all have are kept, of {most}.")
    links = _links(recordings)
    csi = np.full((stops.max() - firsts.min(), len(links), len(tones)), np.nan, recordings[0].radio.dtype)
    rssi, link = np.full(csi.shape[:2], np.nan, np.float32), 0
    for one, first in zip(recordings, firsts - firsts.min(), strict=True):
        place = slice(first, first + len(one)), slice(link, link := link + len(one.links))
        csi[place] = one.radio[..., [one.subcarriers.index(tone) for tone in tones]]
        rssi[place] = np.nan if one.rssi is None else one.rssi
    joined = Recording(
        rate,
        csi,
        links,
        tuple(tones.tolist()),
        rssi if np.isfinite(rssi).any() else None,
        synthetic=any(one.synthetic for one in recordings),
        coherent=all(one.coherent for one in recordings),
        name=names,
    )
    return joined, starts[0] + firsts.min() / rate


def _links(recordings: Sequence[Recording]) -> tuple[str, ...]:
    """Files do not say who wrote them, so receivers of one name are numbered in the order given."""
    files = [[Link.parse(name) for name in one.links] for one in recordings]
    receivers = [receiver for links in files for receiver in {link.receiver for link in links}]
    if len(set(receivers)) < len(receivers):
        files = [[k._replace(receiver=f"{k.receiver}{n}") for k in links] for n, links in enumerate(files, 1)]
        log.info("Receivers are numbered in the order of the files. Keep that order for every take.")
    return tuple(str(link) for links in files for link in links)
