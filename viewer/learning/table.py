"""A table of results, and how its cells and headings read."""

from typing import NamedTuple

from viewer.learning.metrics import METRIC_TITLES
from viewer.opinion.card import Estimate

Record = dict[str, object]


class Table(NamedTuple):
    """A cell may be an `Estimate`; `flat` gives that three columns for a file."""

    rows: list[Record]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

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


def cell_for_reading(cell: object) -> str:
    """Rounded, as the window and the report show it."""
    if isinstance(cell, Estimate):
        value, low, high = map(cell_for_reading, (cell.value, cell.low, cell.high))
        return f"{value} ({low} to {high})" if cell.low == cell.low else value
    if isinstance(cell, float):
        if cell != cell:
            return "–"
        return (f"{cell:.3f}" if cell == 0 or abs(cell) >= 0.01 else f"{cell:.2g}").replace(
            "-", "−", cell < 0
        )
    return "" if cell is None else str(cell)
