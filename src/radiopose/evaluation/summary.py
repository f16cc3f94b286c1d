"""A result as tables of text, for the terminal and the report alike."""

from typing import NamedTuple

from radiopose.evaluation.metrics import PCK_PERCENTS
from radiopose.evaluation.results import Result

NONE = "-"
BASELINES = {"mean_pose": "Mean pose", "activity_pose": "Activity's pose"}


class Table(NamedTuple):
    title: str
    head: list[str]
    rows: list[list[str]]


def shown_unit(result: Result) -> tuple[str, float]:
    """The unit that people read errors in, and the factor to it."""
    return ("cm", 100.0) if result["unit"] == "m" else (result["unit"] or "", 1.0)


def number(value: float | list[float] | None, factor: float = 1.0, digits: int = 1) -> str:
    if isinstance(value, list):
        return " to ".join(number(end, factor, digits) for end in value)
    return NONE if value is None else f"{value * factor:.{digits}f}"


def headline(result: Result) -> str:
    count = result["recordings"]
    text = f"{count:,} recording{'s' * (count != 1)}, {result['frames']:,} frames"
    return text + (f": {result['scope']}" if result["scope"] else "")


def scores_table(result: Result) -> Table:
    unit, factor = shown_unit(result)
    columns = [result, result["intervals"], *(result["baselines"][name] for name in BASELINES)]

    def error(label: str, values: list) -> list[str]:
        return [f"{label} ({unit})", *(number(value, factor, 2) for value in values)]

    rows = [[f"PCK@{p} (%)", *(number(c["pck"][str(p)]) for c in columns)] for p in PCK_PERCENTS]
    rows += [
        error("MPJPE", [c["mpjpe"] for c in columns]),
        error("Per-axis MAE", [c["mae"] for c in columns]),
    ]
    rows += [error(f"MAE in {a}", [c["mae_by_axis"].get(a) for c in columns]) for a in result["mae_by_axis"]]
    rows.append(error("Root-relative MPJPE", [c["root_relative_mpjpe"] for c in columns]))
    rows.append(error("Procrustes MPJPE", [c["pa_mpjpe"] for c in columns]))
    return _without_blanks(Table("Pose", ["", "Model", "95 % interval", *BASELINES.values()], rows))


def joints_table(result: Result) -> Table:
    unit, factor = shown_unit(result)
    rows = [
        [name, *(number(scores["pck"][str(p)]) for p in PCK_PERCENTS), *_beside_baselines(scores, factor)[2:]]
        for name, scores in result["by_joint"].items()
    ]
    head = ["", *(f"PCK@{p}" for p in PCK_PERCENTS), *_beside_head(unit)[2:]]
    return _without_blanks(Table("By joint", head, rows))


def breakdown_table(result: Result, key: str) -> Table:
    unit, factor = shown_unit(result)
    rows = [
        [
            name,
            f"{scores['labelled_frames'] or scores['frames']:,}",
            *_beside_baselines(scores, factor),
            number(scores.get("activity_accuracy")),
        ]
        for name, scores in result[f"by_{key}"].items()
    ]
    return _without_blanks(Table(f"By {key}", ["", "Frames", *_beside_head(unit), "Top-1"], rows))


def confusion_table(activity: Result) -> Table:
    """Per cent of each true activity's frames, by the activity told."""
    numbers = [str(n) for n in range(1, len(activity["names"]) + 1)]
    rows = [
        [f"{n} {name}", *(number(100 * count / total, digits=0) for count in [*counts, unanswered])]
        for n, name, counts, unanswered in zip(
            numbers, activity["names"], activity["confusion"], activity["unanswered"], strict=True
        )
        if (total := sum(counts) + unanswered)
    ]
    return Table("True activity, told as (%)", ["", *numbers, "none"], rows)


def findings(result: Result) -> dict[str, str]:
    """The scores that fit in a line each."""
    unit, factor = shown_unit(result)
    lines = {}
    if activity := result["activity"]:
        lines["Activity"] = (
            f"top-1 {number(activity['accuracy'])} % of frames{_within(activity['interval'])} and "
            f"{number(activity['recording_accuracy'])} % of recordings; always the commonest scores "
            f"{number(activity['commonest_baseline'])} %"
        )
    if radius := result["radius"]:
        lines["90 % radius"] = (
            f"holds {number(radius['coverage'])} % of the true joints{_within(radius['interval'])}, "
            f"at {number(radius['mean'], factor)} {unit} on average"
        )
    if (empty := result["empty"])["frames"]:
        lines["Empty room"] = (
            f"{empty['frames_with_skeleton']:,} of {empty['frames']:,} frames got a skeleton"
        )
    lines["Status"] = ", ".join(f"{name} {number(share)} %" for name, share in result["status"].items())
    return lines


def summary(result: Result, breakdowns: bool = True) -> str:
    """What `radiopose evaluate` prints. The caveats, in `result["warnings"]`, belong beside it."""
    tables = []
    if breakdowns:
        tables += [joints_table(result)]
        tables += [breakdown_table(result, key) for key in ("subject", "group", "activity", "speed")]
        tables += [confusion_table(result["activity"])] if result["activity"] else []
    blocks = [("SIMULATED. " if result["synthetic"] else "") + headline(result)]
    if breakdowns and result["labelled_frames"]:
        blocks[0] += "\nBaselines ignore the radio: the mean pose / the true activity's median pose."
    blocks += [_as_text(table) for table in [*tables, scores_table(result)] if len(table.rows) > 1]
    blocks.append("\n".join(f"{label}: {text}" for label, text in findings(result).items()))
    return "\n\n".join(blocks)


def _within(interval: list[float] | None) -> str:
    return f" ({number(interval)})" if interval else ""


def _beside_head(unit: str) -> list[str]:
    return ["PCK@20", "baselines", f"MPJPE {unit}", "baselines"]


def _beside_baselines(scores: Result, factor: float) -> list[str]:
    columns = [scores, *(scores["baselines"][name] for name in BASELINES)]
    cells = []
    for model, *trivial in (
        [number(c["pck"]["20"]) for c in columns],
        [number(c["mpjpe"], factor) for c in columns],
    ):
        cells += [model, NONE if set(trivial) == {NONE} else " / ".join(f"{text:>4}" for text in trivial)]
    return cells


def _without_blanks(table: Table) -> Table:
    rows = [row for row in table.rows if set(row[1:]) != {NONE}]
    kept = [n for n in range(len(table.head)) if any(row[n] != NONE for row in rows)]
    return Table(table.title, [table.head[n] for n in kept], [[row[n] for n in kept] for row in rows])


def _as_text(table: Table) -> str:
    rows = [[table.title, *table.head[1:]], *table.rows]
    rows = [["".join(c if c.isprintable() else " " for c in row[0]), *row[1:]] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in rows
    )
