"""Human pose from radio alone: WiFi channel state information or radar."""

import os
from importlib import import_module
from typing import Any

# ONNX Runtime would otherwise report its use to its maker. It reads this when first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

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
