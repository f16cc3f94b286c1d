"""Facts as lines and tables, for people."""

from collections.abc import Iterator
from typing import Any

from radiopose.cli.facts import Facts
from radiopose.core.errors import listed

MOST_ROWS = 60  # of a table, in text
_JSON_ONLY = {"first_packet"}
_UNITS = {"rate": " Hz", "rssi": " dBm"} | dict.fromkeys(
    ["duration", "radio_duration", "overlap", "offset", "error"], " s"
)


def as_text(facts: Facts) -> str:
    tables = [
        key
        for key, value in facts.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    tables = [key for key in tables if key not in _JSON_ONLY]
    hidden = {*_JSON_ONLY, *tables}
    hidden |= {"links"} if tables else set()
    hidden |= {"measurements"} if facts.get("measurements") == facts.get("frames") else set()
    hidden |= set() if facts.get("synthetic") else {"synthetic"}
    shown = {key: value for key, value in facts.items() if key not in hidden and value not in (None, [], {})}
    lines = [f"{key.replace('_', ' '):<16}{_text(key, value)}" for key, value in shown.items()]
    for key in tables:
        lines += ["", *_table(facts[key])]
    # Names come from files, and must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)


def _table(rows: list[Facts]) -> Iterator[str]:
    cells = [list(rows[0]), *([_text(key, value) for key, value in row.items()] for row in rows[:MOST_ROWS])]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
    if len(rows) > MOST_ROWS:
        yield f"and {len(rows) - MOST_ROWS:,} more; --json lists all"


def _text(key: str, value: Any) -> str:
    if key == "synthetic":
        return "yes: simulated data"
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case dict():
            return ", ".join(f"{name}: {_text('', item)}" for name, item in value.items())
        case tuple():
            return " x ".join(map(str, value))
        case list():
            return " ".join(value) if key == "notes" else f"{len(value)} ({listed(value, 4)})"
        case float() if key == "loss":
            return f"{100 * value:.1f} %"
        case float() | int():
            return f"{round(value, 1 if key == 'rate' else 3):,}".removesuffix(".0") + _UNITS.get(key, "")
    return str(value)
