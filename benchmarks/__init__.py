"""Long training and timing runs. `docs/accuracy.md` and `docs/speed.md` hold their figures."""

from pathlib import Path

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
