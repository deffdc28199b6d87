"""Which columns of a table are features. An id among them would leak, and would end up in the model."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from viewer.errors import InputError
from viewer.imaging.roi_table import COLUMNS
from viewer.imaging.sheet import AMBIGUOUS_NUMBER, Sheet, parse_number
from viewer.opinion.functions import COMPUTED
from viewer.texture.catalogue import FEATURE_NAMES

DIAGNOSIS = "diagnosis"
# Names the function that computed a table's features, where they are not texture alone.
INPUTS = "inputs"
MISSING = ("", "nan", "na", "n/a")
_NEVER = (*COLUMNS, DIAGNOSIS, INPUTS, "recipe", "warning", "error")
_BOOKKEEPING = re.compile(
    r"(.* )?(id|uid|mrn|index|row|fold|number|no|nr|date|dob)|.*(accession|birth).*|(patient|study|subject|case)(id|no)?"
    r"|unnamed.*|diagnostics .*"
)
# PyRadiomics has a feature called Id.
_RADIOMICS = re.compile(r".*_(glcm|glrlm|glszm|gldm|ngtdm|firstorder|shape(2d)?)_\w+", re.IGNORECASE)
_LONG_WHOLE_NUMBER = re.compile(r"\d{6,}")


def numbers_in(cells: Sequence[str]) -> NDArray[np.float64]:
    """NaN where a cell is not a number."""
    values = np.full(len(cells), np.nan)
    for index, cell in enumerate(cells):
        with suppress(InputError):
            values[index] = parse_number(cell, "")
    return values


def is_numeric(cells: Sequence[str]) -> bool:
    return 2 * int(np.isfinite(numbers_in(cells)).sum()) > sum(cell.lower() not in MISSING for cell in cells)


def ready_features(
    sheet: Sheet, patterns: Sequence[str] = (), reserved: Collection[str] = ()
) -> tuple[str, ...]:
    """The columns to learn from, or nothing if the features are to be computed from the images."""
    if not patterns and set(FEATURE_NAMES) <= set(sheet.columns):
        return FEATURE_NAMES
    if not patterns and "image" in sheet.columns:
        return ()
    wanted = [pattern.strip().lower() for pattern in patterns]
    if unmatched := [p for p in wanted if not any(fnmatchcase(name.lower(), p) for name in sheet.columns)]:
        raise InputError(f"{sheet.path.name} has no column like '{unmatched[0]}'.")
    names = []
    for name in sheet.columns:
        cells = [row.cells[name] for row in sheet.rows[:1000]]
        matches = any(fnmatchcase(name.lower(), pattern) for pattern in wanted or "*")
        # Named in full, a column is the user's own choice.
        looks_right = name.lower() in wanted or (is_numeric(cells) and not _is_identifier(name, cells))
        if matches and looks_right and name not in (*_NEVER, *reserved):
            names.append(name)
    if not names:
        raise InputError(
            f"{sheet.path.name} has neither an 'image' column nor columns of numbers to learn from."
        )
    check_separators(sheet, names)
    return tuple(names)


def unused_columns(sheet: Sheet, features: Collection[str]) -> list[str]:
    """Of a table of ready features: what a user might have meant for one."""
    return (
        []
        if any(tuple(features) == computed.names for computed in COMPUTED.values())
        else [c for c in sheet.columns if c not in (*_NEVER, *features)]
    )


def check_separators(sheet: Sheet, names: Collection[str]) -> None:
    """Refuses a column in which 1,234 could as well be a thousand as about one."""
    has_points = any("." in row.cells[name] for name in names for row in sheet.rows[:50])
    for name in names:
        cells = [
            (row.number, row.cells[name]) for row in sheet.rows if row.cells[name].lower() not in MISSING
        ]
        if any(not AMBIGUOUS_NUMBER.fullmatch(cell) and ("." in cell or "," in cell) for _, cell in cells):
            continue
        doubtful = [(number, cell) for number, cell in cells if AMBIGUOUS_NUMBER.fullmatch(cell)]
        if doubtful and (len(doubtful) < len(cells) or (has_points and "," in doubtful[0][1])):
            number, cell = doubtful[0]
            raise InputError(
                f"{sheet.path.name}, row {number}: {name} is '{cell}', which is ambiguous. "
                "Save the table without thousands separators, or with more decimals."
            )


def _is_identifier(name: str, cells: Sequence[str]) -> bool:
    if _RADIOMICS.fullmatch(name):
        return False
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()
    same_long_shape = all(map(_LONG_WHOLE_NUMBER.fullmatch, cells)) and len(set(map(len, cells))) == 1
    return bool(_BOOKKEEPING.fullmatch(words)) or same_long_shape
