"""Recognising a recording by its radio data.

Each link's fresh packets are hashed without regard to the order of subcarriers or points, and the hashes of
a few packets in a row are joined. A model keeps the smallest joined hash of each second or so, and a later
recording is searched for those among all of its own. So a copy is found under any name, labels or order of
axes, with links dropped, as amplitude alone, or cut to a part longer than two such stretches.

A second kind hashes how one subcarrier's amplitude changes from packet to packet. It finds a copy that was
rescaled or has lost subcarriers.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from radiopose.core.recording import Recording

MOST_FINGERPRINTS = 800  # one of each kind for every nine seconds of an hour
_RUN_PACKETS, _RUN_VALUES = 8, 256  # a run has at least this many of both, so that chance never repeats it
_CHUNK_VALUES = 1 << 16
_TRACED_EVERY, _TRACE_PACKETS = 9, 32  # subcarriers apart, and a power of two


def fingerprints(recording: Recording) -> tuple[str, ...]:
    """A few hashes from all along the recording; none if every packet is lost."""
    stretch = max(round(recording.rate), -(-2 * len(recording) // MOST_FINGERPRINTS))
    unset = np.iinfo(np.uint64).max
    smallest = np.full((2, len(recording) // stretch + 1), unset, np.uint64)
    for kind, frames, hashes in _hashes(recording):
        np.minimum.at(smallest[kind], frames // stretch, hashes)
    return tuple(dict.fromkeys(f"{value:016x}" for value in smallest[smallest != unset].tolist()))


class Known:
    """The fingerprints of the recordings that shaped a model."""

    def __init__(self, known: Iterable[str]) -> None:
        self._hashes = np.unique(np.array([int(text, 16) for text in known], np.uint64))

    def __contains__(self, recording: Recording) -> bool:
        if not len(self._hashes):
            return False
        return any(
            (self._hashes.take(np.searchsorted(self._hashes, hashes), mode="clip") == hashes).any()
            for _, _, hashes in _hashes(recording)
        )


def _hashes(recording: Recording) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """A link at a time: the kind, and the last frame and the hash of every run of fresh packets."""
    radio = recording.radio
    hash_packets = _hash_points if recording.csi is None else _hash_csi
    step = max(_CHUNK_VALUES // radio[0].size, 1)
    packets = np.concatenate([hash_packets(radio[at : at + step]) for at in range(0, len(radio), step)])
    run = _RUN_PACKETS if recording.csi is None else max(_RUN_PACKETS, _RUN_VALUES // radio.shape[2])
    links = []
    for link in packets.T:
        heard = np.flatnonzero(link)
        links.append(heard[np.diff(link[heard], prepend=np.uint64(0)) != 0])
    run = min(run, max(map(len, links))) or 1  # A very short recording is known only as a whole.
    traced = np.flatnonzero(np.array(recording.subcarriers, int) % _TRACED_EVERY == _TRACED_EVERY // 2)
    for link, fresh in enumerate(links):
        values, count = packets[fresh, link], max(len(fresh) - run + 1, 0)
        joined = np.zeros(count, np.uint64)
        for at in range(run):
            joined = _scramble(joined + values[at : at + count])
        yield 0, fresh[run - 1 :], joined
        if len(traced) and len(fresh) > _TRACE_PACKETS:
            ends, hashes = _hash_traces(np.abs(radio[fresh[:, None], link, traced]))
            yield 1, fresh[ends], hashes


def _hash_traces(amplitude: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (packets, subcarriers), the last packet and the hash of each run of one subcarrier's ratios."""
    level = np.log(np.maximum(amplitude, np.float32(1e-30)))
    steps = np.rint(256 * np.diff(level, axis=0)).astype(np.int64)
    # Two takes could agree on a run that is smooth, flat, or flips between two values, so none counts.
    lively = (steps[1:] * steps[:-1] != 0) & (abs(abs(steps[1:]) - abs(steps[:-1])) > 2)
    counts = np.cumsum(np.pad(lively, ((1, 0), (0, 0))), axis=0)
    counts = counts[_TRACE_PACKETS - 1 :] - counts[: 1 - _TRACE_PACKETS]
    hashes, span = _scramble(steps.view(np.uint64)), 1
    while span < _TRACE_PACKETS:
        hashes, span = _scramble(_scramble(hashes[:-span]) + hashes[span:]), 2 * span
    rows, columns = np.nonzero(counts >= _TRACE_PACKETS // 2)
    return rows + _TRACE_PACKETS, hashes[rows, columns]


def _hash_csi(csi: np.ndarray) -> np.ndarray:
    """(frames, links, subcarriers) to (frames, links); 0 for a lost packet."""
    amplitude = np.abs(csi)
    strongest = amplitude.max(axis=-1)
    # Eleven bits of each value, so that another processor's last digit changes nothing.
    bits = (amplitude.view(np.uint32) + np.uint32(1 << 11)) >> np.uint32(12)
    bits *= np.uint32(0x9E3779B1)
    bits ^= bits >> np.uint32(15)
    bits *= np.uint32(0x85EBCA6B)
    return bits.sum(axis=-1, dtype=np.uint64) * (np.isfinite(strongest) & (strongest > 0))


def _hash_points(points: np.ndarray) -> np.ndarray:
    """(frames, slots, 5) to (frames, 1); 0 for a frame without points."""
    used = np.isfinite(points).all(axis=-1) & points.any(axis=-1)
    joined = np.zeros(used.shape, np.uint64)
    for column in np.moveaxis(points + np.float32(0), -1, 0):  # adding zero turns -0 into 0
        joined = _scramble(joined + column.view(np.uint32))
    return (joined * used).sum(axis=1, keepdims=True)


def _scramble(values: np.ndarray) -> np.ndarray:
    values = values * np.uint64(0x9E3779B97F4A7C15)
    return values ^ (values >> np.uint64(29))
