"""How well `pair` finds a clock offset: `python -m benchmarks.clocks`.

The thresholds were chosen on simulator seeds below 100, the `train` takes of the shared room, and MARS
subjects 1 and 2. None of those is scored here.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks import SHARED_DATA
from radiopose.core.recording import Recording
from radiopose.dsp.clocks import body_motion, match, radio_motion
from radiopose.formats.data import find_sources, load_data
from radiopose.simulation import ACTIVITIES, Room, Scene

FINE = 4  # simulated moments to a frame, so that the camera's fall between the radio's
ROOMS = 20


class Case(NamedTuple):
    radio: Recording
    time: np.ndarray  # of the labels, on the radio's clock
    keypoints: np.ndarray


def simulated(seed: int, steps: int, camera_rate: int, links: int, radar: bool = False) -> Case:
    """A camera that starts late, with a pixel of noise, and a fifth of the packets lost."""
    random = np.random.default_rng(seed)
    story = [(str(step), 5.0) for step in random.choice(sorted(set(ACTIVITIES) - {"empty"}), steps)]
    room = Room(seed=seed, rate=30 * FINE, loss=0.2, radar={"bandwidth": 25e6} if radar else None)
    fine = Scene(room, story, person=seed % 5, seed=seed).recording()
    assert fine.keypoints is not None
    heard = random.permutation(len(fine.links))[:links]
    radio = Recording(30, fine.radio[::FINE][:, heard], coherent=fine.coherent)
    seen = np.arange(random.integers(2 * fine.rate), len(fine), round(fine.rate / camera_rate))
    return Case(radio, seen / fine.rate, random.normal(fine.keypoints[seen], 1.0))


def whole(recording: Recording) -> Case:
    assert recording.keypoints is not None
    return Case(
        replace(recording, keypoints=None), np.arange(len(recording)) / recording.rate, recording.keypoints
    )


def sets() -> Iterator[tuple[str, list[Case]]]:
    for steps, camera_rate, links in ((4, 30, 12), (4, 15, 12), (4, 30, 1), (14, 30, 1)):
        cases = [simulated(100 + n, steps, camera_rate, links) for n in range(ROOMS)]
        yield f"Simulated, {links} link{'s' * (links > 1)}, camera at {camera_rate} Hz", cases
    yield "Simulated FMCW radar, 25 MHz", [simulated(100 + n, 14, 30, 2, True) for n in range(ROOMS // 2)]
    if SHARED_DATA.is_dir():
        room = load_data([SHARED_DATA / "room" / part for part in ("take", "person", "day")])
        yield "Another simulator, 12 links", [whole(recording) for recording in room]
        mars = find_sources([SHARED_DATA / "mars" / subject for subject in ("subject3", "subject4")])
        yield "Real radar (MARS), 10 Hz", [whole(source.load()) for source in mars if source.split == "test"]


def main() -> None:
    print(
        "| Takes | Mean length | Accepted | Of those, within a frame | Worst (frames) | Wrong labels "
        "accepted |"
    )
    print("|---" * 6 + "|")
    for name, cases in sets():
        rate = cases[0].radio.rate
        radios = [radio_motion(case.radio) for case in cases]
        bodies = [body_motion(case.time, case.keypoints, rate) for case in cases]
        fits = [match(radio, body, rate) for radio, body in zip(radios, bodies, strict=True)]
        errors = [
            abs(fit.seconds - case.time[0]) * rate
            for fit, case in zip(fits, cases, strict=True)
            if not fit.doubt
        ]
        wrong = [match(radios[n], bodies[n - k], rate) for n in range(len(cases)) for k in (1, 2, 3, 4, 5)]
        cells = (
            name,
            f"{np.mean([case.radio.seconds for case in cases]):.0f} s",
            f"{len(errors)} of {len(cases)}",
            sum(error <= 1 for error in errors),
            f"{max(errors, default=0):.2f}",
            f"{sum(not fit.doubt for fit in wrong)} of {len(wrong)}",
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
