"""Time every feature beside its peer: `python -m benchmarks.speed [AREA...]`."""

import pkgutil
import sys
from importlib import import_module

from benchmarks import speed


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def main() -> None:
    areas = {module.name for module in pkgutil.iter_modules(speed.__path__)} - {"__main__", "timing"}
    print("| Feature | Through | Input | Time | Peer | Peer's time / ours | Note |\n" + "|---" * 7 + "|")
    for area in sys.argv[1:] or sorted(areas):
        for row in import_module(f"benchmarks.speed.{area}").run():
            ratio = f"{row.peer_seconds / row.seconds:.1f}x" if row.peer_seconds else ""
            cells = row.feature, row.interface, row.input, duration(row.seconds), row.peer, ratio, row.note
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
