"""What a reader searches for, as DICOM matching keys.

DICOM cannot escape its wildcards or its list separator. Each one that was typed is sent as "any one
character", and the answers are matched again here, so that it only ever finds itself.
"""

import re
from dataclasses import dataclass
from datetime import date

from viewer.errors import InputError
from viewer.exchange.pacs.records import StudyRecord

MAX_CHARACTERS = 64
# The last two are wildcards to an archive that passes them on to SQL.
_SPECIAL = re.compile(r"[*?\\%_]")


@dataclass(frozen=True, kw_only=True)
class Query:
    # The start of the family name, and optionally of further names.
    name: str = ""
    patient_id: str = ""
    accession: str = ""
    since: date | None = None
    until: date | None = None
    modality: str = ""

    def matching_keys(self) -> dict[str, str]:
        self._check()
        first, last = self._dates
        return {
            "PatientName": "".join(f"{_literal(word)}*" for word in self._words),
            "PatientID": _literal(self.patient_id),
            "AccessionNumber": _literal(self.accession),
            "StudyDate": first if first == last else f"{first}-{last}",
            "ModalitiesInStudy": _literal(self.modality),
        }

    def matches(self, study: StudyRecord) -> bool:
        """Ordinary names are left to the PACS, which may know of accents and other scripts."""
        first, last = self._dates
        exact = (self.patient_id, study.patient_id), (self.accession, study.accession)
        return (
            all(asked.strip().casefold() in ("", given.casefold()) for asked, given in exact)
            and all(w.casefold() in study.patient_name.casefold() for w in self._words if _SPECIAL.search(w))
            and (not study.date or first <= study.date <= (last or "A"))
            and (not (self.modality and study.modalities) or self.modality in study.modalities.split("\\"))
        )

    @property
    def _words(self) -> list[str]:
        return re.sub(r"[,^=]", " ", self.name).split()

    @property
    def _dates(self) -> list[str]:
        return [day.isoformat().replace("-", "") if day else "" for day in (self.since, self.until)]

    def _check(self) -> None:
        for what, text in (
            ("name", self.name),
            ("ID", self.patient_id),
            ("accession number", self.accession),
        ):
            if len(text.strip()) > MAX_CHARACTERS or not "".join(text.split()).isprintable():
                raise InputError(f"The {what} must be at most {MAX_CHARACTERS} printable characters.")
        if self.since and self.until and self.since > self.until:
            raise InputError("The first date is after the last.")
        if not (self._words or self.patient_id.strip() or self.accession.strip() or self.since or self.until):
            raise InputError("Give a name, an ID, an accession number or a date.")


def _literal(text: str) -> str:
    return re.sub(r"[*?\\]", "?", text.strip())
