"""Tables of numbers, as programs and spreadsheets save them."""

import csv
import gzip
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_high

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath, decode_text, read_text
from radiopose.core.skeleton import standard_name

MAX_BYTES = 2 << 30
MAX_COMPRESSION = 200  # tables of measurements shrink tenfold or so
HEAD = 60  # lines in which the table must begin
_LONGEST_NAME = 100
_MISSING = {"", "-", "na", "n/a", "#n/a", "null", "none"}
_UNIT = re.compile(r"\s*[(\[][^()\[\]]{1,12}[)\]]$")  # as in `Head_x (m)`
_HAS_CONTENT = re.compile(r'[^\s,;"]')


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    names: tuple[str, ...]  # empty if there is no header
    values: np.ndarray  # (rows, columns), float64; NaN for empty cells and in columns of text
    _lines: list[str]  # the whole file
    _first: int  # the line, from 0, of the first row
    _separator: str | None

    def find(self, *names: str) -> int | None:
        """The first of these columns that is there, whatever its case, spacing and punctuation."""
        keys = {_key(name): column for column, name in reversed(list(enumerate(self.names)))}
        return next((keys[key] for key in map(_key, names) if key in keys), None)

    def columns(self, *names: str) -> np.ndarray:
        """(rows, names)"""
        found = {name: self.find(name) for name in names}
        if missing := [name for name, column in found.items() if column is None]:
            raise RadioposeError(
                f"{self.path}: no column called {listed(missing)}. Its header has {listed(self.names)}."
            )
        return self.numbers([column for column in found.values() if column is not None])

    def joints(self, axes: str) -> tuple[tuple[str, ...], np.ndarray]:
        """Standard names and (rows, joints, axes), from columns such as `Head_x` in any order."""
        pattern = re.compile(rf"(.+?)(?:[\W_]+(?i:([{axes}]))|(?<=[a-z])([{axes.upper()}]))")
        found: dict[str, dict[str, int]] = {}
        for column, name in enumerate(self.names):
            if match := pattern.fullmatch(_UNIT.sub("", name)):
                found.setdefault(joint_name(match[1]), {})[(match[2] or match[3]).lower()] = column
        if missing := [f"{joint} {axis}" for joint in found for axis in axes if axis not in found[joint]]:
            raise RadioposeError(f"{self.path}: no column for {listed(missing)}. Export every axis.")
        values = self.numbers([columns[axis] for columns in found.values() for axis in axes])
        return tuple(found), values.reshape(len(values), len(found), len(axes))

    def has_axis(self, axis: str) -> bool:
        """Whether any column of x values has a twin for this axis."""
        stems = [key[:-1] for key in map(_key, self.names) if key.endswith("x")]
        return self.find(*(stem + axis for stem in stems)) is not None

    def texts(self, column: int) -> dict[int, str]:
        """A column's cells, by line number."""
        return {line: cells[column] for line, cells in _rows(self._lines, self._first, self._separator)}

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        line, cells = next(_rows(self._lines, self._first, self._separator))
        for column in columns:
            if np.isnan(self.values[:, column]).all() and _is_text(cells[column]):
                raise _not_a_number(self.path, line, column, cells[column])
        return self.values[:, list(columns)]


def read_table(path: StrPath) -> Table:
    path = Path(path)
    lines = _read(path).splitlines()
    separator = _separator(lines[:HEAD])
    try:
        names, first = _header(path, lines, separator)
        values = _values(path, lines, first, separator)
    except csv.Error as error:
        raise RadioposeError(f"{path}: not a table ({error}). Save it as CSV.") from error
    width = values.shape[1]
    while width > len(names) and np.isnan(values[:, width - 1]).all():  # separators that end each line
        width -= 1
    if names and len(names) != width:
        raise RadioposeError(
            f"{path}: its header names {len(names)} columns, but line {first + 1} has {width}. If the "
            "numbers have decimal commas, save it with semicolons between the columns."
        )
    return Table(path, names, values[:, :width], lines, first, separator)


def _read(path: Path) -> str:
    with path.open("rb") as file:
        if file.read(2) != b"\x1f\x8b":
            return read_text(path, MAX_BYTES)
    limit = min(MAX_BYTES, MAX_COMPRESSION * path.stat().st_size + (1 << 20))
    data = bytearray()
    try:
        with gzip.open(path) as unpacked:
            while block := unpacked.read(1 << 20):
                data += block
                if len(data) > limit:
                    raise RadioposeError(
                        f"{path}: it unpacks to over {limit:,} bytes, which no such table does."
                    )
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise RadioposeError(f"{path}: damaged gzip file ({error}). Copy it again.") from error
    return decode_text(bytes(data))


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", _UNIT.sub("", name)).casefold()


def joint_name(name: str) -> str:
    """In one letter case, `SPINEBASE` and `handtipleft` no longer show where their words part."""
    if name.isupper() or name.islower():
        name = re.sub("(left|right|spine|hand)", r" \1 ", name.lower())
    return standard_name(name)


def _separator(head: list[str]) -> str | None:
    """None stands for runs of spaces."""
    last = [line for line in head if _HAS_CONTENT.search(line)][-3:]  # below any title
    return next((mark for mark in "\t;," if 2 * sum(mark in line for line in last) > len(last)), None)


def _rows(lines: list[str], first: int, separator: str | None) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row that is not empty."""
    for number, line in enumerate(islice(lines, first, None), first + 1):
        if _HAS_CONTENT.search(line):
            if separator and '"' in line:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            else:
                cells = line.split(separator)
            yield number, [cell.strip() for cell in cells]


def _is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return False
    return True


def _is_text(cell: str) -> bool:
    return cell.lower() not in _MISSING and not _is_number(cell)


def _header(path: Path, lines: list[str], separator: str | None) -> tuple[tuple[str, ...], int]:
    """The column names, and the line from 0 at which the numbers begin."""
    rows = list(_rows(lines[:HEAD], 0, separator))
    width = median_high([len(cells) for _, cells in rows[-3:]] or [0])
    names: list[str] = []
    for line, cells in rows:
        filled = [cell for cell in cells if cell]
        if names and _MISSING.issuperset(cells):  # a row of units that says "-" for each
            continue
        words = sum(map(_is_text, filled))
        counts_up = width > 3 and filled == [str(n) for n in range(len(filled))]  # as pandas heads a table
        # A row may hold a time alone, where a camera saw nobody; a lone cell above the header is a title.
        alone = len(filled) == 1 < width
        is_data = bool(names) and filled[0][0].isdigit() if alone else 2 * words < len(filled)
        if 2 * len(cells) > width and is_data and not counts_up:
            while names and not names[-1]:
                names.pop()
            return tuple(name[:_LONGEST_NAME] for name in names), line - 1
        if (
            2 * len(set(filled)) >= width
            and words
            and not alone
            and len(set(filled)) > len(set(names) - {""})
        ):
            names = cells
    raise RadioposeError(
        f"{path}: no rows of numbers in its first {HEAD} lines. Check that it is the file you meant."
    )


def _values(path: Path, lines: list[str], first: int, separator: str | None) -> np.ndarray:
    head = [cells for _, cells in islice(_rows(lines, first, separator), HEAD)]
    width = len(head[0])
    texts = {
        n for n in range(width) if 2 * sum(n < len(row) and _is_text(row[n]) for row in head) > len(head)
    }
    numbers = [cell for row in head for cell in row if _is_number(cell)]
    decimal_comma = not any("." in cell for cell in numbers)

    def number(cell: str) -> float:
        if cell.strip().lower() in _MISSING:
            return np.nan
        cell = cell.replace("\N{MINUS SIGN}", "-")
        return float(cell.replace(",", ".") if decimal_comma else cell)

    body = islice(lines, first, None)
    swap = decimal_comma and separator != "," and any("," in cell for cell in numbers)
    converters: dict[int | str, Callable[[str], float]] = {
        n: (lambda _: np.nan) if n in texts else number for n in range(width) if n in texts or not head[0][n]
    }
    with suppress(ValueError):
        return np.loadtxt(
            (line.replace(",", ".") for line in body) if swap else body,
            delimiter=separator,
            converters=converters,
            comments=None,
            quotechar='"',
            ndmin=2,
        )

    # Row by row: slower, but it takes empty cells and rows, and can say where a fault is.
    rows = []
    for line, cells in _rows(lines, first, separator):
        if (len(cells) < width and any(head[0][len(cells) :])) or any(cells[width:]):
            raise RadioposeError(
                f"{path}: line {line} has {len(cells)} values, but line {first + 1} has {width}. "
                "Mend or remove that line."
            )
        row = np.full(width, np.nan)
        for column, cell in enumerate(cells[:width]):
            try:
                row[column] = np.nan if column in texts else number(cell)
            except ValueError:
                raise _not_a_number(path, line, column, cell) from None
        rows.append(row)
    return np.array(rows)


def _not_a_number(path: Path, line: int, column: int, cell: str) -> RadioposeError:
    return RadioposeError(
        f"{path}: line {line}, column {column + 1}: {cell[:40]!r} is not a number. Mend or clear it."
    )
