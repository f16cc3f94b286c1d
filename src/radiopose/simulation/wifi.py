"""What ESP32 nodes report of the channel."""

from itertools import permutations

import numpy as np

from radiopose.simulation.channel import noise, phasor, room_channel
from radiopose.simulation.room import Room

CARRIER = 2.437e9  # channel 6
SPACING = 312_500.0
_DBM_AT_ONE_METRE = -38.0
_TARGET_COUNTS = 24.0  # the amplitude at which gain control aims


class Wifi:
    coherent = False

    def __init__(self, room: Room) -> None:
        self.room, self.links, self.subcarriers = room, room.links, room.subcarriers
        self._tones = np.array(room.subcarriers, np.float32)
        antennas = np.array(list(room.positions.values()))
        ends = np.array(list(permutations(range(len(antennas)), 2)))
        self.channel = room_channel(room, antennas, ends, CARRIER + SPACING * np.array(room.subcarriers))
        # Each node's filters droop toward the band's edges and tilt in a way of their own.
        level, tilt, droop = (
            room.random("hardware").normal((0, 0, -0.08), (0.1, 0.04, 0.02), (len(antennas), 3)).T
        )
        edge = self._tones / 26
        filters = np.exp(level[:, None] + tilt[:, None] * edge + droop[:, None] * edge**2)
        self._filters = filters[ends].prod(axis=1).astype(np.float32)

    def measure(self, response: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """`csi` and `rssi` for a true response (frames, links, subcarriers)."""
        packets = response.shape[:2]
        # `snr_db` holds for a direct path of 2 m, whose amplitude is 1 / 2.
        heard = response * self._filters + noise(rng, response.shape) * (0.5 * 10 ** (-self.room.snr_db / 20))
        offset, delay = rng.uniform(-np.pi, np.pi, packets), rng.normal(0, 25e-9, packets)
        heard *= phasor(offset[..., None] - 2 * np.pi * SPACING * delay[..., None] * self._tones)
        rssi_error, gain_error = rng.normal(0, 0.4, (2, *packets))
        lost = rng.random(packets) < self.room.loss
        self._add_discharges(heard, rng.spawn(1)[0])

        level_db = 10 * np.log10((heard.real**2 + heard.imag**2).mean(axis=-1))
        gain = _TARGET_COUNTS * 10 ** (-np.round(level_db + gain_error) / 20)
        counts = (heard * gain[..., None].astype(np.float32)).view(np.float32)
        csi = counts.round().clip(-128, 127).view(np.complex64)
        rssi = np.round(_DBM_AT_ONE_METRE + level_db + rssi_error)
        csi[lost], rssi[lost] = np.nan, np.nan
        return {"csi": csi, "rssi": rssi}

    def _add_discharges(self, heard: np.ndarray, rng: np.random.Generator) -> None:
        """A partial discharge is a few impulses within the training symbol, of heavy-tailed strength.

        An impulse at one instant is, across subcarriers, a ripple of constant amplitude.
        """
        hit = rng.random(heard.shape[:2]) < self.room.discharges
        shape = (int(hit.sum()), 3, 1)
        strength = rng.lognormal(np.log(0.2), 0.8, shape) * (rng.random(shape) < [[1], [0.5], [0.25]])
        instant, offset = rng.random((2, *shape))
        heard[hit] += (strength * phasor(2 * np.pi * (offset - instant * self._tones))).sum(axis=1)
