"""Human pose from radio alone: WiFi channel state information or radar."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `import radiopose` pulls in neither NumPy nor torch.
_HOMES = {
    "Capture": "core.capture",
    "Estimator": "inference.estimator",
    "Poses": "core.poses",
    "RadioposeError": "core.errors",
    "Recording": "core.recording",
    "adapt": "learning.adaptation",
    "evaluate": "evaluation.evaluate",
    "load_data": "formats.data",
    "read_capture": "formats.captures",
    "train": "learning.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'radiopose' has no attribute {name!r}")
    return getattr(import_module(f"radiopose.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
