"""Diagnoses from a spreadsheet, matched to rows by patient id."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from viewer.errors import InputError
from viewer.imaging.sheet import read_sheet
from viewer.learning.feature_columns import DIAGNOSIS
from viewer.learning.measurement import Measurement

_PATIENT_COLUMNS = ("patient", "patient id", "patient_id", "patientid", "mrn", "id")
_DIAGNOSIS_COLUMNS = ("diagnosis", "label", "class")


def read_diagnoses(path: Path) -> dict[str, str]:
    """By patient id in lower case. Patients without a diagnosis are left out."""
    sheet = read_sheet(path, {*_PATIENT_COLUMNS, *_DIAGNOSIS_COLUMNS}, _PATIENT_COLUMNS)
    patient = next(name for name in _PATIENT_COLUMNS if name in sheet.columns)
    others = [name for name in sheet.columns if name != patient]
    named = [name for name in _DIAGNOSIS_COLUMNS if name in others] or others
    if not named or (named is others and len(others) > 1):
        raise InputError(f"{path.name} needs a column named 'diagnosis' or 'label' beside '{patient}'.")
    diagnoses: dict[str, str] = {}
    for row in sheet.rows:
        who, what = row.cells[patient], row.cells[named[0]]
        if row.fault or (what and not who):
            raise InputError(
                f"{path.name}, row {row.number}: {row.fault or 'it has a diagnosis but no patient'}."
            )
        if what and diagnoses.setdefault(who.casefold(), what).casefold() != what.casefold():
            raise InputError(f"{path.name}, row {row.number}: patient {who} has two different diagnoses.")
    return diagnoses


def match_summary(diagnoses: Mapping[str, str], patients: Iterable[str]) -> str:
    """Ids must match exactly: a lost leading zero is pointed out, never guessed."""
    known = {patient.casefold() for patient in patients if patient}
    unmatched = sorted(known - diagnoses.keys())
    summary = f"{len(known) - len(unmatched)} of {len(known)} patients got a diagnosis."
    if unmatched:
        summary += f" Not in the spreadsheet: {', '.join(unmatched[:5])}{'…' if unmatched[5:] else '.'}"
    bare = {re.sub("^0+", "", patient) for patient in diagnoses}
    if any(re.sub("^0+", "", patient) in bare for patient in unmatched):
        summary += " Some ids differ only in leading zeros: format that column as text."
    return summary


def with_diagnoses(measurement: Measurement, diagnoses: Mapping[str, str]) -> Measurement:
    """The `DIAGNOSIS` column then holds these and nothing else: other patients are left unlabelled."""
    samples = [
        replace(
            s, row=s.row._replace(cells=s.row.cells | {DIAGNOSIS: diagnoses.get(s.patient.casefold(), "")})
        )
        for s in measurement.samples
    ]
    columns = list(dict.fromkeys([*measurement.sheet.columns, DIAGNOSIS]))
    sheet = replace(measurement.sheet, columns=columns, rows=[sample.row for sample in samples])
    return replace(measurement, sheet=sheet, samples=samples)
