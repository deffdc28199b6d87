"""Studies and series as a PACS describes them. Whatever it sends is cut down to short plain text."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pydicom import Dataset

from viewer.imaging.dicom_tags import as_text

_MAX_CHARACTERS = 200
# Looser than the standard, as archives are, but never a list or a wildcard: those would fetch other studies.
_UID = re.compile(r"[0-9A-Za-z._-]{1,64}")

STUDY_KEYS = {
    "uid": "StudyInstanceUID",
    "patient_name": "PatientName",
    "patient_id": "PatientID",
    "issuer": "IssuerOfPatientID",
    "birth_date": "PatientBirthDate",
    "sex": "PatientSex",
    "date": "StudyDate",
    "time": "StudyTime",
    "accession": "AccessionNumber",
    "description": "StudyDescription",
    "modalities": "ModalitiesInStudy",
}
STUDY_COUNTS = {"series": "NumberOfStudyRelatedSeries", "images": "NumberOfStudyRelatedInstances"}
SERIES_KEYS = {
    "uid": "SeriesInstanceUID",
    "number": "SeriesNumber",
    "description": "SeriesDescription",
    "modality": "Modality",
    "body_part": "BodyPartExamined",
}
SERIES_COUNT = "NumberOfSeriesRelatedInstances"


@dataclass(frozen=True, kw_only=True)
class StudyRecord:
    uid: str
    patient_name: str = ""
    patient_id: str = ""
    issuer: str = ""
    birth_date: str = ""
    sex: str = ""
    date: str = ""
    time: str = ""
    accession: str = ""
    description: str = ""
    modalities: str = ""
    # None where the PACS does not say.
    series: int | None = None
    images: int | None = None

    @classmethod
    def of(cls, dataset: Dataset | Mapping[str, str]) -> StudyRecord:
        texts = {field: text_of(dataset, keyword) for field, keyword in STUDY_KEYS.items()}
        # Old archives write 2020.12.31 and 14:30, which would not sort among the others.
        for field, separator in (("date", "."), ("birth_date", "."), ("time", ":")):
            texts[field] = texts[field].replace(separator, "")
        return cls(
            **texts,
            series=count_of(dataset, STUDY_COUNTS["series"]),
            images=count_of(dataset, STUDY_COUNTS["images"]),
        )


@dataclass(frozen=True, kw_only=True)
class SeriesRecord:
    study: StudyRecord
    uid: str
    number: str = ""
    description: str = ""
    modality: str = ""
    body_part: str = ""
    images: int | None = None

    @classmethod
    def of(cls, study: StudyRecord, dataset: Dataset) -> SeriesRecord:
        texts = {field: text_of(dataset, keyword) for field, keyword in SERIES_KEYS.items()}
        return cls(study=study, images=count_of(dataset, SERIES_COUNT), **texts)

    @property
    def title(self) -> str:
        return f"{self.number and 'Se ' + self.number} {self.description}".strip() or "Unnamed series"


def is_uid(text: str) -> bool:
    return bool(_UID.fullmatch(text))


def text_of(dataset: Dataset | Mapping[str, str], keyword: str) -> str:
    try:
        text = as_text(dataset.get(keyword))
    except Exception:  # Damage surfaces in pydicom as almost any error.
        return ""
    return "".join(each if each.isprintable() else " " for each in text[:_MAX_CHARACTERS]).strip()


def count_of(dataset: Dataset | Mapping[str, str], keyword: str) -> int | None:
    text = text_of(dataset, keyword)
    return int(text) if text.isdecimal() and len(text) < 10 else None
