"""Which subcarriers each kind of 802.11 packet occupies."""

from typing import NamedTuple

import numpy as np


class Plan(NamedTuple):
    name: str
    tones: np.ndarray  # signed indices of the occupied subcarriers, ascending
    pilots: np.ndarray

    @property
    def data_tones(self) -> np.ndarray:
        return self.tones[~np.isin(self.tones, self.pilots)]


def _plan(name: str, upper_tones: np.ndarray, upper_pilots: list[int]) -> Plan:
    tones, pilots = (np.r_[-np.flip(upper), upper] for upper in (upper_tones, upper_pilots))
    return Plan(name, tones, pilots)


_HE80_PILOTS = [24, 92, 158, 226, 266, 334, 400, 468]

LEGACY = _plan("L-LTF", np.r_[1:27], [7, 21])
HT20 = _plan("HT20", np.r_[1:29], [7, 21])
HT40 = _plan("HT40", np.r_[2:59], [11, 25, 53])
VHT80 = _plan("VHT80", np.r_[2:123], [11, 39, 75, 103])
VHT160 = _plan("VHT160", np.r_[6:127, 130:251], [25, 53, 89, 117, 139, 167, 203, 231])
HE20 = _plan("HE20", np.r_[2:123], [22, 48, 90, 116])
HE40 = _plan("HE40", np.r_[3:245], [10, 36, 78, 104, 144, 170, 212, 238])
HE80 = _plan("HE80", np.r_[3:501], _HE80_PILOTS)
HE160 = _plan("HE160", np.r_[12:510, 515:1013], [512 + side * k for side in (-1, 1) for k in _HE80_PILOTS])
