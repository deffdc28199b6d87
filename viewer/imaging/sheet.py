"""CSV as spreadsheets write and read it."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from viewer.arrays import Values
from viewer.errors import InputError, blaming
from viewer.folders import replacing

MAX_TABLE_BYTES = 2**30
# Such as 1,024 or -1.000: a thousand in one country and about one in another.
AMBIGUOUS_NUMBER = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")
_HEADER_SEARCH_ROWS = 30
_ROWS_PER_WRITE = 1024
_FLOAT = "%.12g"
# Text that a spreadsheet would run, or such text already behind apostrophes.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


class Row(NamedTuple):
    # As a spreadsheet numbers it, from 1.
    number: int
    cells: dict[str, str]
    # Why the cells cannot be trusted, if so.
    fault: str = ""


@dataclass(frozen=True)
class Sheet:
    path: Path
    columns: list[str]
    rows: list[Row]

    def column(self, name: str) -> str:
        """The column of that name, in any letter case."""
        for column in self.columns:
            if column.casefold() == name.strip().casefold():
                return column
        raise InputError(f"{self.path.name} has no column '{name}'. It has: {', '.join(self.columns)}.")


def read_sheet(path: Path, known: Collection[str], markers: Collection[str]) -> Sheet:
    """The header is the first row that names one of `markers`. `known` names become lower case."""
    with blaming(path, OSError, csv.Error):
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path.name} is larger than the limit for a table, 1 GiB.")
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
        delimiter, header_number = _find_header(text, markers, path)
        records = islice(_records(text, delimiter, strict=True), header_number - 1, None)
        names = [_unescape(name) for name in next(records)]
        names = [name.lower() if name.lower() in known else name for name in names]
        columns = [name for name in names if name]
        folded = [name.casefold() for name in columns]
        if repeated := [name for name in columns if folded.count(name.casefold()) > 1]:
            raise InputError(f"{path.name} has the column '{repeated[0]}' more than once.")
        rows = [
            _row(number, names, cells)
            for number, record in enumerate(records, header_number + 1)
            if any(cells := list(map(_unescape, record)))
        ]
    return Sheet(path, columns, rows)


def _records(text: str, delimiter: str, strict: bool = False) -> Iterable[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for record in reader:
            yield record
            line = reader.line_num + 1
    except csv.Error as error:
        # Read leniently, an unclosed quotation mark would swallow the later rows.
        raise csv.Error(f"line {line} has a quotation mark out of place ({error})") from error


def _find_header(text: str, markers: Collection[str], path: Path) -> tuple[str, int]:
    found = []
    for delimiter in ",;\t|":
        for number, record in enumerate(islice(_records(text[:65_536], delimiter), _HEADER_SEARCH_ROWS), 1):
            if any(cell.strip().lower() in markers for cell in record):
                found.append((sum(bool(cell.strip()) for cell in record), -number, delimiter))
                break
    if not found:
        raise InputError(f"{path.name} has no header row with a column named '{next(iter(markers))}'.")
    _, negated_number, delimiter = max(found, key=lambda candidate: candidate[:2])
    return delimiter, -negated_number


def _row(number: int, names: list[str], cells: list[str]) -> Row:
    named = dict(zip(names, cells + [""] * (len(names) - len(cells)), strict=False))
    named.pop("", None)
    fault = "it has more cells than the header has columns" if any(cells[len(names) :]) else ""
    return Row(number, named, fault)


def _unescape(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def parse_number(text: str, column: str) -> float:
    """A number with a decimal point or a decimal comma."""
    plain = text.replace("−", "-")
    if not _NUMBER.fullmatch(plain) or not math.isfinite(number := float(plain.replace(",", "."))):
        raise InputError(f"{column} is '{text}', which is not a number")
    return number


def cell_text(value: object) -> str:
    """Undefined numbers become empty cells, and formula-like text gets a leading apostrophe."""
    if isinstance(value, float):
        return _FLOAT % value if value == value else ""
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def write_sheet(
    stream: TextIO,
    columns: Sequence[str],
    rows: Iterable[Mapping[str, object]],
    delimiter: str = ",",
    arrays: Mapping[str, Values] | None = None,
) -> None:
    """A block at a time and column by column: several times as fast as cell by cell.

    `arrays` are whole columns, which need no place in `rows`.
    """
    stream.write(delimiter.join(_column_cells(list(columns), delimiter)) + "\n")
    remaining, arrays, done = iter(rows), arrays or {}, 0
    while block := list(islice(remaining, _ROWS_PER_WRITE)):
        cells = []
        for in_arrays, names in groupby(columns, arrays.__contains__):
            if in_arrays:
                parts = [arrays[name][done : done + len(block)] for name in names]
                cells.append(_number_cells(np.ravel(parts, "F").tolist(), len(parts), delimiter))
            else:
                cells += [_column_cells([row.get(name) for row in block], delimiter) for name in names]
        done += len(block)
        # A lone empty cell would be a blank line, which readers skip.
        stream.write("".join([(delimiter.join(line) or '""') + "\n" for line in zip(*cells, strict=True)]))


def _column_cells(values: list[object], delimiter: str) -> list[str]:
    kinds = set(map(type, values))
    if kinds == {float}:
        return _number_cells(values, 1, delimiter)
    if kinds == {str}:
        distinct = {value: _quoted(cell_text(value), delimiter) for value in set(values)}
        return [distinct[value] for value in values]
    return [_quoted(cell_text(value), delimiter) for value in values]


def _number_cells(values: Sequence[object], together: int, delimiter: str) -> list[str]:
    """Each text joins the cells of `together` values."""
    line = delimiter.join([_FLOAT] * together) + "\n"
    return (line * (len(values) // together) % tuple(values)).replace("nan", "").splitlines()


def _quoted(text: str, delimiter: str) -> str:
    plain = not (delimiter in text or '"' in text or "\n" in text or "\r" in text)
    return text if plain else '"' + text.replace('"', '""') + '"'


def save_sheet(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with (
        blaming(f"Cannot write {path}", OSError),
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", newline="") as stream,
    ):
        text = io.StringIO()
        write_sheet(text, columns, rows)
        # Excel misreads accents without a byte-order mark; other readers prefer none.
        stream.write(text.getvalue() if text.getvalue().isascii() else "\ufeff" + text.getvalue())
