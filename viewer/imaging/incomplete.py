"""The mark on a series that arrived in part.

It is written into each file's series description, so that it shows wherever the series is named, by
whatever route it is opened, and in any copy of the files.
"""

import re
from pathlib import Path

import pydicom

from viewer.imaging.dicom_tags import Tags, as_text

_MARK = re.compile(r"INCOMPLETE \((\d+ of (?:\d+|\?))\)")
_DESCRIPTION_LENGTH = 64


def mark_incomplete(source: Path, target: Path, arrived: int, expected: int | None) -> None:
    """Copy a DICOM file with the mark. Pixels and UIDs stay as they are."""
    dataset = pydicom.dcmread(source)
    description = f"INCOMPLETE ({arrived} of {expected or '?'}) {as_text(dataset.get('SeriesDescription'))}"
    dataset.add_new("SeriesDescription", "LO", description[:_DESCRIPTION_LENGTH].strip())
    dataset.save_as(target)


def shortfall(tags: Tags) -> str:
    """Such as "37 of 133" for a marked series, and nothing for any other."""
    return found[1] if (found := _MARK.match(tags.description)) else ""
