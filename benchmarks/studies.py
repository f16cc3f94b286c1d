"""Every study of `docs/comparison.md`: `python -m benchmarks.studies OUTPUT [STUDY...]`. It resumes."""

import logging
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from radiopose.learning.comparison import Comparison, compare
from radiopose.learning.papers.saf import SparseAdaptiveFilter
from radiopose.learning.studies import Variant
from radiopose.learning.tables import COLUMNS, as_markdown
from radiopose.simulation import OPERATIONS, Room, simulate_set, simulate_take

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
ROOM = DATA / "room"
EPOCHS = 8
LONG_SECONDS = 300


def signal_to_noise(room: Room, people: int, seconds: float) -> tuple[float, float, float]:
    """In dB before and after the working SAF, on takes that it was not fitted to; and its share of zeros.

    The signal is how the amplitudes of the same takes, with no noise or discharge, vary about their mean.
    """

    def amplitudes(room: Room, seed: int) -> torch.Tensor:
        takes = [
            simulate_take(room.but(loss=0), name, n, seed, seconds)
            for name in OPERATIONS
            for n in range(people)
        ]
        values = torch.from_numpy(np.abs(np.concatenate([take.radio for take in takes])))
        return values / values.square().mean(-1, keepdim=True).sqrt()

    noisy, clean = amplitudes(room, 1), amplitudes(room.but(snr_db=80, discharges=0), 1)
    torch.manual_seed(0)
    saf = SparseAdaptiveFilter(*noisy.shape[1:])
    saf.fit(amplitudes(room, 0))
    before, after = (
        10 * (clean.var(0).mean() / (x - clean).square().mean()).log10() for x in (noisy, saf(noisy))
    )
    return before.item(), after.item(), (saf.code(noisy) == 0).float().mean().item()


def saf(output: Path) -> Iterator[str]:
    yield "| Packets hit | SNR before (dB) | SNR after (dB) | Zeros in the code |\n|---:|---:|---:|---:|"
    for share in 0, 0.1, 0.3:
        before, after, zeros = signal_to_noise(Room(seed=2, discharges=share), people=3, seconds=4)
        yield f"| {share:.0%} | {before:.1f} | {after:.1f} | {zeros:.0%} |"


def table(comparison: Comparison) -> str:
    return as_markdown(comparison.rows, comparison.caption, [key for key in COLUMNS if key != "latency_ms"])


def in_room(output: Path, study: str, **options: object) -> Comparison:
    tests = [ROOM / name for name in ("take", "person", "day")]
    return compare(ROOM / "train", output / "room", tests, study, **options)


def on_room(study: str, **options: object) -> Callable[[Path], list[str]]:
    return lambda output: [table(in_room(output, study, **options))]


def interference(output: Path, share: float) -> Iterator[str]:
    room = Room(activities=OPERATIONS, discharges=share)
    training, test = (list(simulate_set(room, part)) for part in ("train", "test"))
    yield table(compare(training, output / f"discharges-{share}", test, "ablation", epochs=EPOCHS))


def mars(output: Path) -> Iterator[str]:
    yield table(compare(DATA / "mars", output / "mars", study="distillation", each_subject=True, epochs=30))


FULL_SIZE = {"width": 612, "learning_rate": 1e-3}
ALONE = Variant("its network alone", "conformer", FULL_SIZE | {"saf": False})
PUBLISHED_RECIPE = {"optimiser": "sgd", "schedule": "published", "learning_rate": 1e-3, "weight_decay": 5e-4}
RECIPES = [Variant("AdamW", "ckdformer"), Variant("SGD, as published", "ckdformer", PUBLISHED_RECIPE)]
STUDIES = {
    "saf": saf,
    "ablation": on_room("ablation", epochs=EPOCHS),
    "quiet": partial(interference, share=0.0),
    "discharges": partial(interference, share=0.3),
    "students": on_room("students", epochs=EPOCHS),
    "recipes": on_room("recipes", variants=RECIPES, epochs=EPOCHS),
    "sensors": on_room("sensors", epochs=3),
    "distillation": on_room("distillation", epochs=30, seeds=3),
    "mars": mars,
    "bins": on_room("bins", epochs=2),
    "methods": on_room("methods", budget=20),
    "long": on_room("long", variants=[Variant("ckdformer", "ckdformer", FULL_SIZE)], budget=LONG_SECONDS),
    "alone": on_room("alone", variants=[ALONE], epochs=30),
    "tenth": on_room("tenth", variants=[Variant("default", "default")], budget=LONG_SECONDS / 10),
}

if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("radiopose.learning.comparison").setLevel(logging.INFO)
    for name in sys.argv[2:] or STUDIES:
        print(f"\n## {name}\n", *STUDIES[name](Path(sys.argv[1])), sep="\n", flush=True)
