"""From anyone's radio data to what a model's graph takes. Training and inference share this path."""

import math
from collections.abc import Sequence

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.recording import Recording
from radiopose.inference.card import Radio

RATE_TOLERANCE = 0.1
_MAX_POWER = 1e30  # of a packet or a point; beyond it, squares overflow inside the graph


class Alignment:
    """Puts links and subcarriers in the model's order, by name. An absent link is lost."""

    def __init__(self, radio: Radio, links: Sequence[str], subcarriers: Sequence[int], source: str) -> None:
        link_at = {name: position for position, name in enumerate(links)}
        tone_at = {int(tone): position for position, tone in enumerate(subcarriers)}
        self._absent = np.array([name not in link_at for name in radio.links])
        # Three nodes with one dead keep a third of their links.
        if 3 * (~self._absent).sum() < len(radio.links):
            raise RadioposeError(
                f"{source}: it has {(~self._absent).sum()} of the model's {len(radio.links)} links, and a "
                f"third are needed. It has {listed(links)}; the model has {listed(radio.links)}. "
                "Name the links as in training, or train a model for these."
            )
        missing = [tone for tone in radio.subcarriers if tone not in tone_at]
        if 10 * len(missing) > len(radio.subcarriers):
            raise RadioposeError(
                f"{source}: it lacks {len(missing)} of the model's {len(radio.subcarriers)} subcarriers "
                f"({listed(missing)}). Capture with the settings used for training, or train on such data."
            )
        self.shape = len(links), len(subcarriers)
        self._same = tuple(links) == radio.links and tuple(subcarriers) == radio.subcarriers
        self._links = np.array([link_at.get(name, 0) for name in radio.links])
        # Neighbouring subcarriers are nearly equal, so the nearest stands in for a missing one.
        tones = np.array(sorted(tone_at))
        nearest = tones[np.abs(np.subtract.outer(radio.subcarriers, tones)).argmin(axis=1)]
        self._tones = np.array([tone_at[tone] for tone in nearest])

    def __call__(self, csi: np.ndarray, rssi: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
        """csi (..., links, subcarriers) and rssi (..., links)."""
        if self._same:
            return csi, rssi
        csi = csi.take(self._links, axis=-2).take(self._tones, axis=-1)
        csi[..., self._absent, :] = 0
        return csi, None if rssi is None else rssi.take(self._links, axis=-1)


class PacketHold:
    """Finds lost packets, and stands each link's last good packet in for them.

    A row is lost if it is NaN, infinite, all zero or the same as the link's last good row. Zeros
    stand for a link that was never heard, and for an RSSI that is unknown.
    """

    def __init__(self, radio: Radio) -> None:
        self._phase, self._needs_rssi = radio.phase, radio.rssi
        links, tones = len(radio.links), len(radio.subcarriers)
        self._csi = np.zeros((links, tones * (1 + radio.phase)), np.float32)
        self._rssi = np.zeros(links, np.float32)

    def _real(self, csi: np.ndarray) -> np.ndarray:
        if not self._phase:
            return np.abs(csi).astype(np.float32, copy=False)
        if csi.dtype.kind != "c":
            raise RadioposeError("The model was trained on complex CSI, but this is amplitude alone.")
        return np.ascontiguousarray(csi, np.complex64).view(np.float32)

    def feed(self, csi: np.ndarray, rssi: np.ndarray | None) -> dict[str, np.ndarray]:
        """Graph inputs for csi (frames, links, subcarriers) and rssi (frames, links)."""
        rows = self._real(csi)
        power = np.einsum("tlk,tlk->tl", rows, rows)
        usable = (power > 0) & (power < _MAX_POWER)
        held = _hold(self._csi, rows, usable)
        valid = (held[1:] != held[:-1]).any(axis=-1)
        levels = self._rssi[None].repeat(len(rows), axis=0)
        if self._needs_rssi and rssi is not None:
            levels = _hold(self._rssi, rssi, valid & (np.abs(rssi) < 200))[1:]
        self._csi, self._rssi = held[-1], levels[-1]
        return {"radio": held[1:], "rssi": levels, "valid": valid}


def _hold(last: np.ndarray, rows: np.ndarray, good: np.ndarray) -> np.ndarray:
    """`last`, then `rows` with each (frame, link) that is not good replaced by the one before it."""
    held = np.concatenate([last[None], rows], dtype=np.float32)
    frames, links = good.shape
    if frames == 1:  # Live input cannot afford the index arithmetic below.
        np.copyto(held[1].T, last.T, where=~good[0])
    else:
        newest = np.maximum.accumulate(good * np.arange(1, frames + 1)[:, None])
        held[1:] = held[newest, np.arange(links)]
    return held


def feed_points(points: np.ndarray) -> dict[str, np.ndarray]:
    """Graph inputs for points (frames, slots, 5). A NaN, infinite or all-zero slot is unused."""
    points = np.asarray(points, np.float32)
    power = np.einsum("tsk,tsk->ts", points, points)
    valid = (power > 0) & (power < _MAX_POWER)
    return {"radio": np.where(valid[..., None], points, 0), "valid": valid}


class Feeder:
    """Cuts one recording into graph inputs, after checking that it fits the model."""

    def __init__(self, radio: Radio, recording: Recording) -> None:
        name, kind = recording.name, "points" if recording.csi is None else "csi"
        if kind != radio.kind:
            raise RadioposeError(f"{name}: it holds `{kind}`, but the model is for `{radio.kind}`.")
        if not math.isclose(recording.rate, radio.rate, rel_tol=RATE_TOLERANCE):
            raise RadioposeError(
                f"{name}: its rate is {recording.rate:g} Hz, but the model's is {radio.rate:g} Hz. "
                f"Record or convert at {radio.rate:g} Hz, or train at this rate."
            )
        if radio.phase and not np.iscomplexobj(recording.radio):
            raise RadioposeError(
                f"{name}: it holds amplitude alone, but the model was trained on complex CSI. "
                "Keep the phase, or train on amplitudes."
            )
        self._recording, self._hold = recording, PacketHold(radio)
        if kind == "csi":
            self._align = Alignment(radio, recording.links, recording.subcarriers, name)

    def feed(self, frames: slice) -> dict[str, np.ndarray]:
        """Inputs with a leading time axis. Call it with consecutive slices."""
        recording = self._recording
        if recording.csi is None:
            return feed_points(recording.radio[frames])
        rssi = None if recording.rssi is None else recording.rssi[frames]
        return self._hold.feed(*self._align(recording.csi[frames], rssi))
