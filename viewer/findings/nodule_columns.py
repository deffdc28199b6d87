"""A nodule finding's own columns of the ROI table."""

import datetime
from dataclasses import replace

import msgspec

from viewer.errors import InputError, blaming
from viewer.findings.finding import Finding
from viewer.imaging.roi_table import Roi
from viewer.imaging.runs import runs_text
from viewer.imaging.sheet import parse_number
from viewer.lungs.nodules.confirmed import Confirmed, Risk

_CONFIRMED = {f"confirmed_{name}": name for name in Confirmed.__struct_fields__}
NODULE_COLUMNS = ("mask", "outline_method", *_CONFIRMED, "nodule_link", "fleischner_risk")
# As DICOM writes it. A spreadsheet would rewrite any other form in its own country's order.
_DATE = "%Y%m%d"


def nodule_cells(finding: Finding) -> dict[str, object]:
    confirmed = (getattr(finding.confirmed, name, None) for name in _CONFIRMED.values())
    values = (
        runs_text(finding.mask),
        finding.method if finding.method != "network" else None,
        *(f"{value:{_DATE}}" if isinstance(value, datetime.date) else value for value in confirmed),
        finding.link,
        finding.risk,
    )
    return dict(zip(NODULE_COLUMNS, values, strict=True))


def with_nodule_cells(finding: Finding, roi: Roi) -> Finding:
    cells = roi.row.cells
    stated = {
        name: _parsed(cells[column], column) for column, name in _CONFIRMED.items() if cells.get(column)
    }
    with blaming("its confirmed_ columns cannot be read", msgspec.ValidationError):
        confirmed = msgspec.convert(stated, Confirmed) if stated else None
    with blaming("fleischner_risk must be low or high", msgspec.ValidationError):
        risk = msgspec.convert(cells.get("fleischner_risk", "").lower() or None, Risk | None)
    return replace(
        finding.with_mark(roi.nodule_mark()),
        confirmed=confirmed,
        link=cells.get("nodule_link", ""),
        risk=risk,
    )


def _parsed(cell: str, column: str) -> object:
    if column.endswith(("_mm", "_mm3")):
        return parse_number(cell, column)
    if column.endswith("_date"):
        if not (date := date_of(cell)):
            raise InputError(f"{column} is '{cell}'; write it as YYYYMMDD")
        return date
    return cell.lower()


def date_of(text: str) -> datetime.date | None:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        return None
