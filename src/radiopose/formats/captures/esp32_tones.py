"""What the pairs in an ESP32's CSI buffer are, for files and live input alike."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from radiopose.formats.captures.tones import HE20, HT20, HT40, LEGACY, Plan

CLASSIC, NEWER = "classic", "c5/c6"  # the ESP32, S2, S3 and C3; the C5 and C6


class Flags(NamedTuple):
    """What is known of a buffer. Where its nulls lie decides the rest."""

    family: str | None = None
    secondary: int | None = None  # the secondary channel: 0 none, 1 above, 2 below
    bandwidth: int | None = None  # 0 for 20 MHz, 1 for 40
    first_word: bool | None = None  # True if the first two pairs are junk


@dataclass(frozen=True)
class Field:
    """One training field: an estimate of the whole link."""

    name: str  # "L-LTF", "HT-LTF", "STBC-HT-LTF" or "HE-LTF"
    layout: str
    subcarriers: tuple[int, ...]
    positions: tuple[int, ...]  # of each subcarrier's pair in the buffer
    twelve_bit: bool = False  # each number takes two bytes

    @cached_property
    def _numbers(self) -> np.ndarray:
        return (2 * np.array(self.positions)[:, None] + [1, 0]).ravel()

    def parts(self, values: np.ndarray) -> np.ndarray:
        """(buffers, values) to int16 (buffers, 2 * subcarriers), real first."""
        values = values.astype(np.int16, copy=False)
        if self.twelve_bit:
            values = values[:, 1::2] << 12 >> 4 | values[:, ::2] & 0xFF
        return values.take(self._numbers, axis=1, mode="wrap")

    def decode(self, values: np.ndarray) -> np.ndarray:
        """(buffers, values) to complex64 (buffers, subcarriers)."""
        return self.parts(values).astype(np.float32).view(np.complex64)


class _Layout(NamedTuple):
    family: str
    blocks: tuple[tuple[Plan, np.ndarray], ...]  # each field's plan, and the subcarrier of each of its pairs
    secondaries: tuple[int, ...] = (0, 1, 2)
    bandwidths: tuple[int, ...] = (0, 1)


def _rising(pairs: int) -> np.ndarray:
    return np.arange(pairs) - pairs // 2


def _fft(pairs: int) -> np.ndarray:
    return np.roll(_rising(pairs), -(pairs // 2))


_SPARSE = Plan("L-LTF", LEGACY.tones[LEGACY.tones % 2 == 0], LEGACY.pilots)  # the C5's 12-bit mode
_L_FFT, _L_RISING = (LEGACY, _fft(64)), (LEGACY, _rising(64))
_HT_FFT, _HT_RISING = (HT20, _fft(64)), (HT20, _rising(64))
_HT_ABOVE, _HT_BELOW = (HT20, np.arange(62) - 30), (HT20, np.arange(63) - 32)
_LAYOUTS = (
    _Layout(CLASSIC, (_L_FFT,), (0,)),
    _Layout(CLASSIC, (_L_RISING,), (1, 2)),
    _Layout(CLASSIC, ((LEGACY, LEGACY.tones),)),
    _Layout(CLASSIC, (_L_FFT, _HT_FFT), (0,)),
    _Layout(CLASSIC, (_L_RISING, _HT_RISING), (1, 2), (0,)),
    _Layout(CLASSIC, (_L_FFT, _HT_FFT, _HT_FFT), (0,)),
    _Layout(CLASSIC, (_L_RISING, _HT_ABOVE, _HT_ABOVE), (1,)),
    _Layout(CLASSIC, (_L_RISING, _HT_BELOW, _HT_BELOW), (2,)),
    _Layout(CLASSIC, (_L_RISING, (HT40, _fft(128))), (1, 2)),
    _Layout(CLASSIC, (_L_RISING, (HT40, _fft(121)), (HT40, _fft(121))), (1, 2)),
    _Layout(CLASSIC, ((HT40, _fft(128)),), (1, 2), (1,)),  # the L-LTF switched off
    _Layout(CLASSIC, ((HT40, _fft(121)), (HT40, _fft(121))), (1, 2), (1,)),
    _Layout(NEWER, ((_SPARSE, _SPARSE.tones),)),
    *(
        _Layout(NEWER, ((plan, order(pairs)),) * fields)
        for order in (_rising, _fft)
        for plan, pairs, fields in (
            *((LEGACY, 53, 1), (HT20, 57, 1), (HT20, 57, 2), (HT40, 117, 1), (HT40, 117, 2), (HE20, 245, 1)),
            *((HT20, 64, 1), (LEGACY, 64, 1), (HT20, 64, 2), (HT40, 128, 1), (HE20, 256, 1)),
        )
    ),
)
_TWELVE_BIT = (Field("L-LTF", "L-LTF", tuple(_SPARSE.tones.tolist()), tuple(range(26)), twelve_bit=True),)


def choose_fields(values: np.ndarray, flags: Flags) -> list[tuple[np.ndarray, tuple[Field, ...]]]:
    """Sort `values` (buffers, values) by layout: the rows of each, and its fields, widest first."""
    choices, weights, costs = _candidates(values.shape[1], flags)
    if len(choices) < 2:
        return [(np.arange(len(values)), fields) for fields in choices]
    amplitude = abs(values.astype(np.float32, order="C").view(np.complex64))
    filled = np.minimum(2 * amplitude / (amplitude[:, 2:].mean(axis=1, keepdims=True) + 1e-6), 1)
    best = (filled @ weights + costs).argmin(axis=1)
    if values.shape[1] == 106:
        best[_is_twelve_bit(values[:, :104])] = len(choices)
    chosen = np.flatnonzero(np.bincount(best))
    return [(np.flatnonzero(best == index), (*choices, _TWELVE_BIT)[index]) for index in chosen]


def _is_twelve_bit(values: np.ndarray) -> np.ndarray:
    """Every second byte is then the top four bits of a number, and the others vary far more than tones do."""
    low, high = values[:, ::2].astype(np.int16), values[:, 1::2]
    return ((high >= -8) & (high < 16)).all(axis=1) & (abs(np.diff(low)).mean(axis=1) > 16)


@lru_cache(1024)
def _candidates(size: int, flags: Flags) -> tuple[list[tuple[Field, ...]], np.ndarray, np.ndarray]:
    """Each possible layout's fields, and `filled @ weights + costs`: how badly its nulls fit a buffer."""
    layouts = [
        layout
        for layout in _LAYOUTS
        if 2 * sum(len(order) for _, order in layout.blocks) == size
        and flags.family in (None, layout.family)
        and flags.secondary in (None, *layout.secondaries)
        and flags.bandwidth in (None, *layout.bandwidths)
        # 64 pairs from an unknown chip give the tones that all chips have.
        and (flags.family or size != 128 or layout.family == CLASSIC)
    ]
    weights = np.array([_weights(layout) for layout in layouts], np.float32)
    costs = np.array([-row[row < 0].sum() for row in weights])
    return [_fields(layout, flags) for layout in layouts], weights.T, costs


def _weights(layout: _Layout) -> np.ndarray:
    """A filled null counts against a layout more than an empty tone, which may only have faded."""
    weights = []
    for plan, order in layout.blocks:
        # The classic chips' smoothing leaks into the nulls beside a tone.
        unsure = np.isin(order, [plan.tones - 1, plan.tones + 1]) & (layout.family == CLASSIC)
        weights.append(np.where(np.isin(order, plan.tones), -0.25, 1.0 * ~unsure))
    joined = np.concatenate(weights)
    joined[:2] *= layout.family != CLASSIC  # the first word may be junk
    return joined


def _fields(layout: _Layout, flags: Flags) -> tuple[Field, ...]:
    distrusted = layout.family == CLASSIC if flags.first_word is None else flags.first_word
    fields: list[Field] = []
    start = 0
    for plan, order in layout.blocks:
        kept = np.flatnonzero(np.isin(order, plan.tones) & (start + np.arange(len(order)) >= 2 * distrusted))
        kept = kept[order[kept].argsort()]
        name = "L-LTF" if plan.name == "L-LTF" else f"{plan.name[:2]}-LTF"
        name = f"STBC-{name}" if fields and fields[-1].name == name else name
        fields.append(Field(name, plan.name, tuple(order[kept].tolist()), tuple((start + kept).tolist())))
        start += len(order)
    return tuple(sorted(fields, key=lambda field: field.name == "L-LTF"))
