"""Findings to and from the ROI table."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from viewer.errors import InputError
from viewer.findings.finding import LOBES, Finding, Place
from viewer.findings.nodule_columns import NODULE_COLUMNS, nodule_cells, with_nodule_cells
from viewer.findings.store import Store
from viewer.imaging.files import exists
from viewer.imaging.marks import MEASUREMENT_KINDS, Mark, measure, points_text
from viewer.imaging.rect import Rect
from viewer.imaging.roi_table import Roi, describe_failures, map_rois, read_roi_table
from viewer.imaging.sheet import Row, Sheet, save_sheet
from viewer.imaging.source import Source
from viewer.progress import Progress

_ALWAYS = ("image", *Rect._fields, "frame", "patient", "label", "kind", "note", "sop_uid", "pixel_digest")


def as_sheet(findings: Iterable[Finding], path: Path, diagnoses: Mapping[str, str] | None = None) -> Sheet:
    records = [_cells(finding, diagnoses or {}) for finding in findings]
    columns = list(
        dict.fromkeys([*_ALWAYS, *(name for cells in records for name, cell in cells.items() if cell)])
    )
    return Sheet(
        path, columns, [Row(k, {name: cells[name] for name in columns}) for k, cells in enumerate(records, 2)]
    )


def _cells(finding: Finding, diagnoses: Mapping[str, str]) -> dict[str, str]:
    source, patient, sop_uid = finding.place
    black, white = source.hu_range or (None, None)
    words = finding.label, finding.kind, finding.note
    values = source.path, *finding.rect, source.frame, patient, *words, sop_uid, finding.digest
    cells: dict[str, object] = dict(zip(_ALWAYS, values, strict=True))
    cells |= {"pixel_mm": source.pixel_mm, "hu_black": black, "hu_white": white}
    cells["points"] = points_text(finding.points)
    cells |= nodule_cells(finding) | {"lobe": finding.lobe}
    cells["diagnosis"] = diagnoses.get(patient.casefold())
    return {name: "" if cell is None else str(cell) for name, cell in cells.items()}


def cohort_sheet(store: Store) -> Sheet:
    """Every saved rectangle, as a table for a study."""
    if not (findings := [finding for finding in store.everything() if finding.mark.is_rectangle]):
        raise InputError("There are no saved findings yet. Draw and label some rectangles in Read.")
    return as_sheet(findings, Path("findings"), store.diagnoses())


def export_findings(
    findings: Iterable[Finding],
    path: Path,
    diagnoses: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> None:
    """Measurements get their values too, where their images can still be read."""
    sheet = as_sheet(findings, path, diagnoses)
    measurements = replace(sheet, rows=[row for row in sheet.rows if row.cells["kind"] in MEASUREMENT_KINDS])
    results = map_rois(
        measurements, lambda roi: measure(roi.image, Mark(roi.kind, roi.rect, roi.points)), progress
    )
    values = {row.number: r for row, r in zip(measurements.rows, results, strict=True) if isinstance(r, dict)}
    columns = dict.fromkeys([*sheet.columns, *(name for each in values.values() for name in each)])
    save_sheet(path, list(columns), ({**row.cells, **values.get(row.number, {})} for row in sheet.rows))


def read_findings(
    path: Path, open_images: Mapping[str, Place], progress: Progress | None = None
) -> tuple[list[Finding], list[str]]:
    """A table's findings, and a message for each row that failed.

    A row is first looked for among `open_images` (by digest), so a table from another computer works.
    """
    sheet = read_roi_table(path, (*NODULE_COLUMNS, "lobe"))
    uses = Counter(place.sop_uid for place in open_images.values())
    by_uid = {
        place.sop_uid: place for place in open_images.values() if place.sop_uid and uses[place.sop_uid] == 1
    }

    def relocate(row: Row, named: Source) -> Source:
        place = open_images.get(row.cells.get("pixel_digest", "").lower())
        # Anonymisers reuse UIDs, so a UID is only the last resort.
        if place is None and not exists(named.path):
            place = by_uid.get(row.cells.get("sop_uid", ""))
        return place.source if place else named

    results = map_rois(sheet, _finding, progress, relocate)
    now = time.time()
    findings = [replace(f, created=now + k * 1e-5) for k, f in enumerate(results) if isinstance(f, Finding)]
    return findings, describe_failures(sheet, results)


def not_yet_saved(findings: Sequence[Finding], store: Store) -> list[Finding]:
    """Importing a table twice adds nothing."""
    saved = Counter(finding.content for finding in store.of_images({finding.digest for finding in findings}))
    fresh = []
    for finding in findings:
        saved[finding.content] -= 1
        if saved[finding.content] < 0:
            fresh.append(finding)
    return fresh


def _finding(roi: Roi) -> Finding:
    cells = roi.row.cells
    place = Place(roi.source.settled(), roi.patient, roi.image.sop_uid)
    finding = Finding(
        roi.image.digest,
        roi.rect,
        place,
        roi.kind or "opacity",
        cells.get("label", ""),
        cells.get("note", ""),
        points=roi.points,
        # Another program's column of this name may hold anything.
        lobe=next(
            (key for key, title in LOBES.items() if cells.get("lobe", "").lower() in (key.lower(), title)), ""
        ),
    )
    return with_nodule_cells(finding, roi) if roi.kind == "nodule" else finding
