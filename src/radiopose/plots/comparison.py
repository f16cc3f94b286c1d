"""Pictures of a comparison: each figure as bars, and each loss term by epoch."""

import math
from collections.abc import Mapping
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from radiopose.core.files import atomic_file

COLUMNS = 4
_AS_TEXT = matplotlib.rc_context({"text.parse_math": False})
# By variant: the mean and its standard deviation.
Bars = Mapping[str, tuple[float, float]]


@_AS_TEXT
def plot_bars(panels: Mapping[str, Mapping[str, Bars]], title: str, path: Path) -> None:
    """`panels` maps a figure's heading to its series by name, such as one for each test set."""
    variants = list(
        dict.fromkeys(name for panel in panels.values() for bars in panel.values() for name in bars)
    )
    figure, grid = _panels(len(panels), title, 1 + 0.35 * len(variants), sharey=True)
    legend = {}
    for axes, (heading, panel) in zip(grid, panels.items(), strict=True):
        thickness = 0.8 / len(panel)
        for place, (series, bars) in enumerate(panel.items()):
            means, deviations = np.array(list(bars.values())).T
            centres = [variants.index(name) - 0.4 + thickness * (place + 0.5) for name in bars]
            colour = f"C{place}" if series else "grey"
            spread = deviations if deviations.any() else None
            legend[series] = axes.barh(centres, means, thickness, xerr=spread, color=colour)
        axes.set(title=heading, ylim=(len(variants) - 0.5, -0.5), axisbelow=True)
        axes.set_yticks(range(len(variants)), variants)
        axes.set_xlim(left=0)
        if axes.get_xlim()[1] > 1000:
            axes.xaxis.set_major_formatter(EngFormatter())
        axes.grid(axis="x", alpha=0.3)
    legend.pop("", None)
    _finish(figure, legend, path)


@_AS_TEXT
def plot_curves(curves: Mapping[str, Mapping[str, list[float]]], title: str, path: Path) -> None:
    """`curves` maps a variant to its terms by name, each with a value for each of its `epoch`."""
    terms = list(dict.fromkeys(term for own in curves.values() for term in own))
    terms = [term for term in terms if term not in ("epoch", "progress")]
    figure, grid = _panels(len(terms), title, 2.8, sharey=False)
    legend = {}
    for axes, term in zip(grid, terms, strict=True):
        for place, (variant, own) in enumerate(curves.items()):
            if values := own.get(term):
                style = ".-" if place < 10 else ".--"
                (legend[variant],) = axes.plot(own["epoch"], values, style, color=f"C{place % 10}")
        axes.set(title=term.replace("_", " "), xlabel="epoch")
        axes.grid(alpha=0.3)
    _finish(figure, legend, path)


def _panels(count: int, title: str, height: float, sharey: bool) -> tuple[Figure, list]:
    rows = math.ceil(count / COLUMNS)
    figure = Figure(figsize=(13, 0.9 + rows * height), layout="constrained")
    figure.suptitle(title, wrap=True)
    grid = list(figure.subplots(rows, math.ceil(count / rows), sharey=sharey, squeeze=False).flat)
    for axes in grid[count:]:
        axes.remove()
    return figure, grid[:count]


def _finish(figure: Figure, legend: dict, path: Path) -> None:
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=min(len(legend), 6))
    with atomic_file(path) as draft:
        figure.savefig(draft, dpi=100)
