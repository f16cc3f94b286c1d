"""What the speed benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    feature: str
    interface: str  # "CLI", "Python", "HTTP", ...
    input: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""  # a rate, a peak of memory, a count of losses


def best_of(work: Callable[[], object], repeats: int = 3) -> float:
    """Seconds on the wall clock of the fastest run."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "radiopose", *map(str, arguments)], check=True, capture_output=True)
