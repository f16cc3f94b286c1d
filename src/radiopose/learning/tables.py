"""A comparison's results as tables: Markdown, CSV and LaTeX."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from radiopose.formats.predictions import spreadsheet_text

PERCENTS = ("10", "20", "30", "40", "50")
# A figure's key, heading and format.
COLUMNS = {
    **{f"pck{percent}": (f"PCK@{percent}", ".1f") for percent in PERCENTS},
    "error_px": ("Mean error (px)", ".1f"),
    "error_m": ("Mean error (m)", ".3f"),
    "top1": ("Top-1 activity (%)", ".1f"),
    "weights": ("Weights", ",.0f"),
    "history_seconds": ("History (s)", ".2f"),
    "training_seconds": ("Training (s)", ".0f"),
    "epochs": ("Epochs", ".1f"),
    "latency_ms": ("Latency (ms)", ".2f"),
}
SCORES = ("pck", "error", "top1")  # how the keys begin that depend on the test set
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}


class Result(NamedTuple):
    """One run, or one trivial baseline, on one test set."""

    test: str
    variant: str
    figures: dict[str, float]  # by the keys of COLUMNS
    seed: int = 0
    subject: str | None = None  # who was held out


class Row(NamedTuple):
    """The results of one variant on one test set, over seeds and held-out subjects."""

    test: str
    variant: str
    runs: int
    means: dict[str, float]
    deviations: dict[str, float]  # empty for a single run


def summarise(results: Sequence[Result]) -> list[Row]:
    """Rows by test set, with the trivial baselines last."""
    groups: dict[tuple[str, str], list[dict[str, float]]] = {}
    for result in results:
        groups.setdefault((result.test, result.variant), []).append(result.figures)
    rows = []
    for (test, variant), runs in groups.items():
        values = {key: found for key in COLUMNS if (found := [run[key] for run in runs if key in run])}
        deviations = {key: stdev(found) for key, found in values.items() if len(found) > 1}
        rows.append(Row(test, variant, len(runs), {key: fmean(v) for key, v in values.items()}, deviations))
    tests = list(dict.fromkeys(row.test for row in rows))
    return sorted(rows, key=lambda row: (tests.index(row.test), "weights" not in row.means))


def as_markdown(rows: Sequence[Row], caption: str, keys: Sequence[str] = tuple(COLUMNS)) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)

    lines = _cells(rows, keys, escape)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width if n < 2 else "-" * (width - 1) + ":" for n, width in enumerate(widths)])
    padded = [
        [cell.ljust(widths[n]) if n < 2 else cell.rjust(widths[n]) for n, cell in enumerate(line)]
        for line in lines
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in padded) + f"\n{escape(caption)}\n"


def as_latex(rows: Sequence[Row], caption: str) -> str:
    def escape(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    head, *body = _cells(rows, tuple(COLUMNS), escape)
    lines = [
        r"\begin{table*}",
        rf"\caption{{{escape(caption)}}}",
        rf"\begin{{tabular}}{{ll{'r' * (len(head) - 2)}}}",
        r"\hline",
        " & ".join(head) + r" \\ \hline",
        *(" & ".join(line) + r" \\" for line in body),
        r"\hline",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def as_csv(rows: Sequence[Row], synthetic: bool) -> str:
    keys = [key for key in COLUMNS if any(key in row.means for row in rows)]
    spread = [key for key in keys if any(key in row.deviations for row in rows)]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["test", "variant", "runs", *keys, *(f"{key}_sd" for key in spread), "synthetic"])
    for row in rows:
        numbers = [*map(row.means.get, keys), *map(row.deviations.get, spread)]
        cells = ["" if number is None else f"{number:.10g}" for number in numbers]
        writer.writerow(
            [*map(spreadsheet_text, (row.test, row.variant)), row.runs, *cells, str(synthetic).lower()]
        )
    return text.getvalue()


def _cells(rows: Sequence[Row], keys: Sequence[str], escape: Callable[[str], str]) -> list[list[str]]:
    keys = [key for key in keys if any(key in row.means for row in rows)]
    lines = [["Test", "Variant", *(COLUMNS[key][0] for key in keys)]]
    lines += [[row.test, row.variant, *(_figure(row, key) for key in keys)] for row in rows]
    return [[escape(" ".join(cell.split())) for cell in line] for line in lines]


def _figure(row: Row, key: str) -> str:
    if key not in row.means:
        return ""
    shown = key in row.deviations and key.startswith(SCORES)
    numbers = [row.means[key], row.deviations[key]] if shown else [row.means[key]]
    return " ± ".join(format(number, COLUMNS[key][1]) for number in numbers)
