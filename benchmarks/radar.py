"""Is a mover 40 dB below the leakage found, and nothing else? Random scenes of point echoes.

The samples come from the definition, a delayed sweep times the conjugate of the one sent, and share no
code with the simulator.
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.constants import speed_of_light

from radiopose.formats.sigmf import write_sigmf
from radiopose.formats.sweeps import Sweeps

CARRIER, RATE, SWEEP = 5.75e9, 250e3, 1e-3
SCENES = 40
# What goes wrong, as settings of `dechirped`.
CONDITIONS = {
    "noise 20 dB below the leakage": {"noise_db": -20},
    "no noise": {"noise_db": -300},
    "file starts within a sweep": {"late": 0.37},
    "phase noise, 0.05 rad a sweep": {"jitter": 0.05},
    "phase drift, 0.01 rad a sweep": {"drift": 0.01},
    "50 Hz hum, 0.02 rad": {"hum": 0.02},
}


class Echo(NamedTuple):
    range_m: float
    level_db: float
    speed: float = 0.0


def dechirped(
    echoes, bandwidth, seconds=0.6, noise_db=-50, late=0.0, jitter=0.0, drift=0.0, hum=0.0, seed=0, rate=RATE
):
    """(samples,). The first is taken `late` sweeps after a sweep began."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    number, within = np.divmod(np.arange(len(time)) + round(late * SWEEP * rate), round(SWEEP * rate))

    def cycles(since_start):
        return bandwidth / 2 * (since_start**2 / SWEEP - since_start)

    signal = 10 ** (noise_db / 20) * (rng.normal(0, 0.5**0.5, (len(time), 2)) @ [1, 1j])
    for echo in echoes:
        delay = 2 * (echo.range_m + echo.speed * time) / speed_of_light
        turns = cycles((within / rate - delay) % SWEEP) - cycles(within / rate) - CARRIER * delay
        signal += 10 ** (echo.level_db / 20) * np.exp(2j * np.pi * turns)
    wander = rng.normal(0, jitter, number[-1] + 1) + rng.normal(0, drift, number[-1] + 1).cumsum()
    return signal * np.exp(1j * (wander[number] + hum * np.sin(2 * np.pi * 50 * time)))


def targets_in(signal, bandwidth, folder, rate=RATE):
    path = Path(folder) / "scene.sigmf-meta"
    write_sigmf(path, [signal[None]], rate, CARRIER, "simulated echoes")
    return Sweeps(path, bandwidth, SWEEP).survey().targets


def errors(target, mover):
    return abs(target.range_m - mover.range_m - mover.speed * target.time_s), abs(
        target.speed_m_s - mover.speed
    )


def trial(bandwidth, settings, seed, folder):
    """The worst errors of the right targets (None if there are none), and the count of false ones."""
    rng = np.random.default_rng(seed)
    room = [
        Echo(rng.uniform(0, 0.5), 0),
        *(Echo(rng.uniform(1, 15), rng.uniform(-35, -10)) for _ in range(5)),
    ]
    mover = Echo(rng.uniform(2, 15), -40, rng.choice([-1, 1]) * rng.uniform(0.25, 2.5))
    empty, busy = (
        targets_in(dechirped(echoes, bandwidth, seed=seed, **settings), bandwidth, folder)
        for echoes in (room, [*room, mover])
    )
    misses = np.array([errors(target, mover) for target in busy]).reshape(-1, 2)
    right = misses[(misses <= (speed_of_light / 2 / bandwidth, 0.1)).all(axis=1)]
    return right.max(axis=0) if len(right) else None, len(empty) + len(busy) - len(right)


def main():
    print("| Simulated scenes | Bandwidth | Found | Worst range error | Worst speed error | False targets |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, settings in CONDITIONS.items():
            for bandwidth in (25e6, 150e6):
                worst, false = zip(
                    *(trial(bandwidth, settings, n, folder) for n in range(SCENES)), strict=True
                )
                found = [pair for pair in worst if pair is not None]
                metres, speed = np.max(found, axis=0)
                print(
                    f"| {name} | {bandwidth / 1e6:g} MHz | {len(found)} of {SCENES} "
                    f"| {metres:.2f} m | {speed:.3f} m/s | {sum(false)} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
