"""What each study compares. They mirror the papers' tables."""

import logging
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from itertools import combinations
from typing import Any, NamedTuple

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.link import Link

MOST_NODES = 8  # which make 154 combinations

log = logging.getLogger(__name__)


class Variant(NamedTuple):
    name: str
    method: str
    settings: Mapping[str, Any] = {}
    links: tuple[str, ...] = ()  # the only ones that it hears; none means all


# The published recipes and sizes need hours on a GPU. These get somewhere within a minute on a CPU.
_ADAMW = {"optimiser": "adamw", "schedule": "linear", "learning_rate": 3e-3, "weight_decay": 0.01}
QUICK: dict[str, dict[str, Any]] = {
    "ckdformer": _ADAMW | {"width": 128},
    "conformer": _ADAMW | {"width": 128},
    "shufflenet": _ADAMW | {"width": 32, "batch": 64},
    "resnet50": _ADAMW | {"width": 8, "batch": 64},
    "wimose": _ADAMW | {"width": 64, "batch": 64},
    "wpformer": _ADAMW | {"width": 2, "zoom": 1},
    "wisppn": _ADAMW | {"width": 8, "zoom": 1},
    "pam": _ADAMW | {"width": 8, "zoom": 1},
}
_TABLE_V = "shufflenet", "resnet50", "wimose", "wisppn", "conformer", "wpformer", "ckdformer"
_FIXED = {
    "ablation": [
        Variant("Conformer", "conformer", {"saf": False}),
        Variant("with SAF", "conformer", {"saf": True}),
        Variant("with CKD", "ckdformer", {"saf": False}),
        Variant("with SAF and CKD", "ckdformer", {"saf": True}),
    ],
    "students": [
        Variant("1 student", "conformer"),
        Variant("2 students, separate", "ckdformer", {"students": 2, "shared": False}),
        *(Variant(f"{count} students, shared", "ckdformer", {"students": count}) for count in (2, 3, 4)),
        Variant("2 students, no distillation", "ckdformer", {"students": 2, "beta": 1}),
    ],
    "distillation": [
        Variant(name, "activity", {"distillation": kind})
        for name, kind in {"no teacher": "none", "KD": "kd", "R-KD": "rkd", "CKD": "ckd"}.items()
    ],
    "bins": [
        Variant(name, "pam", {"distillation": kind})
        for name, kind in {"matrix alone": "none", "KD": "kd", "CKD": "ckd"}.items()
    ],
}
STUDIES = "methods", "sensors", *_FIXED


def variants_of(study: str, methods: Sequence[str], links: Sequence[str]) -> list[Variant]:
    """`methods` replace the study's own, in the studies `methods` and `sensors`."""
    if study == "methods":
        return [Variant(method, method) for method in dict.fromkeys(methods) or _installed_methods()]
    if study == "sensors":
        return [
            Variant(f"{method}: {nodes}" if len(methods) > 1 else nodes, method, links=kept)
            for method in dict.fromkeys(methods) or ["ckdformer"]
            for nodes, kept in _sensor_sets(links).items()
        ]
    if study not in _FIXED:
        raise RadioposeError(f"There is no study {study!r}. Choose from {listed(STUDIES)}.")
    if methods:
        raise RadioposeError(f"The study {study!r} has methods of its own. Leave --method out.")
    return _FIXED[study]


def _installed_methods() -> list[str]:
    if find_spec("pytorchcv"):
        return [*_TABLE_V, "pam", "default"]
    log.warning(
        'Leaving out shufflenet and resnet50. To add them, run in the checkout: pip install ".[papers]"'
    )
    return [*_TABLE_V[2:], "pam", "default"]


def _sensor_sets(links: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Every two, three or four nodes that hear one another, with their links."""
    nodes = sorted({node for link in links for node in Link.parse(link).nodes})
    if not 3 <= len(nodes) <= MOST_NODES:
        raise RadioposeError(
            f"The study 'sensors' needs CSI from 3 to {MOST_NODES} nodes, with links named sender>receiver. "
            f"The data's nodes: {listed(nodes)}."
        )
    sets = {}
    for chosen in (chosen for count in (2, 3, 4) for chosen in combinations(nodes, count)):
        kept = tuple(link for link in links if set(Link.parse(link).nodes) <= set(chosen))
        if {node for link in kept for node in Link.parse(link).nodes} == set(chosen):
            sets[" + ".join(chosen)] = () if len(kept) == len(links) else kept
    return sets
