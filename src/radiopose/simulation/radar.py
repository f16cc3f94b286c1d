"""An FMCW radar in the same room, looking at the same body."""

from dataclasses import replace

import numpy as np

from radiopose.dsp.fmcw import MAX_SUBCARRIERS, Sweep, radar_links, to_subcarriers
from radiopose.simulation.channel import noise, phasor, room_channel
from radiopose.simulation.room import Radar, Room

SAMPLE_RATE = 1e6
SWEEP_SECONDS = 1e-3
# From the radar's position: the sender, a receiver beside it, and more on cables.
_ANTENNAS = (-0.08, 0, 0), (0.08, 0, 0), (1.5, 0, 0), (-1.5, 0, 0), (0, 0, 1.1)
_PHASE_NOISE = 0.001  # radians from sweep to sweep: one oscillator serves both ends, so little is left


class Fmcw:
    """Gives frames as `radiopose radar -o` makes them, or with `raw` every sample of a sweep."""

    coherent = True

    def __init__(self, room: Room, raw: bool = False) -> None:
        settings = room.radar or Radar()
        self.sweep = Sweep(
            settings.carrier, settings.bandwidth, SWEEP_SECONDS, round(SWEEP_SECONDS * SAMPLE_RATE)
        )
        self.links, self.subcarriers = radar_links(settings.receivers), self.sweep.subcarriers
        position = settings.position or (room.size[0] / 2, max(room.corners[0, 1] - 1.3, 0.2), 1.1)
        ends = np.array([(0, receiver + 1) for receiver in range(settings.receivers)])
        # For frames, two samples in each subcarrier stand for all of them, with as much less noise.
        simulated = self.sweep if raw else replace(self.sweep, samples=2 * MAX_SUBCARRIERS)
        self._averaged = 1 if raw else self.sweep.snapshot * self.sweep.samples / MAX_SUBCARRIERS
        self._noise = 0.5 * 10 ** (-room.snr_db / 20)
        self._raw = raw
        antennas = np.add(position, _ANTENNAS[: settings.receivers + 1]).clip(0.05, np.add(room.size, -0.05))
        self.channel = room_channel(room, antennas, ends, simulated.frequencies)

    def measure(self, response: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        heard = response if self._raw else to_subcarriers(response)
        heard = heard * phasor(rng.normal(0, _PHASE_NOISE, (len(heard), 1, 1)))
        return {"csi": heard + noise(rng, heard.shape) * float(self._noise / self._averaged**0.5)}
