"""What the speed benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import psutil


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


def measured(*arguments: object) -> tuple[float, int]:
    """Run a command, and give its seconds and its peak memory in MB."""
    began, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", "radiopose", *map(str, arguments)]
    with psutil.Popen(line, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, line)
    return time.perf_counter() - began, peak // 10**6
