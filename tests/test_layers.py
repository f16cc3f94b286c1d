import ast
from pathlib import Path

import radiopose

LAYERS = [
    "core",
    "dsp",
    "formats",
    "camera",
    "simulation",
    "inference",
    "plots",
    "evaluation",
    "learning",
    "sensors",
    "monitor",
    "cli",
]
SOURCE = Path(radiopose.__file__).parent


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_a_package_imports_only_those_before_it_and_only_learning_imports_torch():
    wrong = []
    for path in SOURCE.glob("*/**/*.py"):
        layer = path.relative_to(SOURCE).parts[0]
        barred = tuple(f"radiopose.{later}." for later in LAYERS[LAYERS.index(layer) + 1 :])
        barred += () if layer == "learning" else ("torch.", "accelerate.")
        wrong += [(path.name, name) for name in imports(path) if f"{name}.".startswith(barred)]
    assert not wrong
