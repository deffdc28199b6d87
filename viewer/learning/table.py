"""A table of results, and how its cells and headings read."""

from itertools import chain
from typing import NamedTuple

from viewer.learning.metrics import METRIC_TITLES
from viewer.learning.settings import CLASSIFIERS, NESTED
from viewer.opinion.card import Estimate

Record = dict[str, object]

CLASSIFIER_TITLES = CLASSIFIERS | {NESTED: "Best, nested"}
# Files keep the names that the command line takes.
_IN_WORDS = {
    "classifier": CLASSIFIER_TITLES,
    "level": {"roi": "ROI"},
    "protocol": {"patient": "by patient", "paper": "published (leaks)"},
}


class Table(NamedTuple):
    """A cell may be an `Estimate`; `flat` gives that three columns for a file."""

    rows: list[Record]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(self.rows)))

    def flat(self) -> "Table":
        return Table([_flat(row) for row in self.rows])


def _flat(row: Record) -> Record:
    flat: Record = {}
    for name, cell in row.items():
        if isinstance(cell, Estimate):
            flat |= {name: cell.value, f"{name}_low": cell.low, f"{name}_high": cell.high}
        else:
            flat[name] = cell
    return flat


def column_title(column: str) -> str:
    return (METRIC_TITLES | {"p": "p", "t": "t", "p_holm": "p (Holm)", "sd": "SD", "rois": "ROIs"}).get(
        column, column[0].upper() + column[1:].replace("_", " ")
    )


def cell_for_reading(row: Record, column: str) -> str:
    """Rounded and in words, as the window and the report show it."""
    cell = row.get(column)
    if isinstance(cell, Estimate):
        numbers = cell.value, cell.low, cell.high
        value, low, high = (_rounded(number, max(map(abs, numbers))) for number in numbers)
        return f"{value} ({low} to {high})" if cell.low == cell.low else value
    if isinstance(cell, float):
        return _rounded(cell, abs(cell))
    return "" if cell is None else _IN_WORDS.get(column, {}).get(str(cell), str(cell))


def _rounded(number: float, magnitude: float) -> str:
    if number != number:
        return "–"
    text = f"{number:.2g}" if 0 < magnitude < 0.01 else f"{number:z.3f}"
    return text.replace("-", "−", text.startswith("-"))
