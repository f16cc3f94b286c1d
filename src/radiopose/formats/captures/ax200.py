"""The CSI of Intel's AX200 and AX210, which PicoScenes and FeitCSI both store."""

from functools import lru_cache

import numpy as np

from radiopose.formats.captures import tones
from radiopose.formats.captures.packets import Shape
from radiopose.formats.captures.unpack import Unpacker, pairs

BLOCK_BYTES = 272  # of the firmware's header
CLOCK_AT = 88  # in that header: microseconds, 32 bits
_HT = tones.HT20, tones.HT40, tones.VHT80, tones.VHT160
_PLANS = {"legacy": (tones.LEGACY,), "HT": _HT, "HE": (tones.HE20, tones.HE40, tones.HE80, tones.HE160)}
_PADDING = {"VHT160": 14, "HE160": 28}  # entries that may lie between the two 80 MHz halves


@lru_cache(256)
def decoder(kind: str, stored: int, rx: int, tx: int, picoscenes: bool) -> tuple[Shape, Unpacker] | None:
    """For `stored` tones of a "legacy", "HT" (or VHT) or "HE" packet. None if no such packet has so many.

    The count decides the bandwidth, since packets may claim that of the channel instead of their own.
    """
    for plan in _PLANS.get(kind, ()):
        half = len(plan.tones) // 2
        padded = np.insert(plan.tones, half, np.zeros(_PADDING.get(plan.name, 0), int))
        for order in (plan.tones, padded, plan.data_tones):
            if len(order) == stored:
                # Pilots are not channel estimates, but for those of PicoScenes' legacy packets.
                kept = np.isin(order, plan.tones if picoscenes and kind == "legacy" else plan.data_tones)
                index = np.arange(rx * tx * stored).reshape(rx, tx, stored)[..., kept]
                shape = Shape(plan.name, tuple(order[kept].tolist()), tuple(range(rx)), tuple(range(tx)))
                return shape, pairs(index, "<i2", imaginary_first=picoscenes)
    return None
