"""A patient's earlier chest CTs, and in each the series that best compares with the one being read."""

import re
from dataclasses import dataclass, replace

from viewer.errors import InputError
from viewer.exchange.pacs.nodes import Node
from viewer.exchange.pacs.query import Query
from viewer.exchange.pacs.records import STUDY_KEYS, SeriesRecord, StudyRecord
from viewer.exchange.pacs.search import find_series, find_studies
from viewer.imaging.dicom_frames import Frame, header_texts
from viewer.imaging.dicom_tags import Tags
from viewer.imaging.identity import patient_doubt
from viewer.progress import Progress

MAX_PRIORS = 3
_CHEST = re.compile(r"chest|t(h?)ora|tórax|lung|pulm|poumon|hrct|ctpa|\bcap\b|body", re.IGNORECASE)
_ELSEWHERE = re.compile(
    r"head|brain|skull|cran|sinus|neck|spine|abd|pelv|kidney|renal|liver|\bhip|knee|ankle|foot|wrist|extrem",
    re.IGNORECASE,
)
_DERIVED = re.compile(
    r"(?<![a-z])(cor(?!r)|sag)|mip|scout|topo|locali[sz]er|surview|dose.?(rep|rec|info)|monitor",
    re.IGNORECASE,
)
_FEW_IMAGES = 5


@dataclass(frozen=True)
class Priors:
    # One for each study, the latest first.
    series: list[SeriesRecord]
    # What was left out, in sentences that name nobody.
    remarks: list[str]


def find_priors(node: Node, frame: Frame, progress: Progress | None = None) -> Priors:
    """`frame` is any image of the series being read."""
    tags = frame.tags
    if not tags.patient_id:
        raise InputError("This series has no patient ID to find priors by.")
    own = StudyRecord.of(header_texts(frame, STUDY_KEYS.values()))
    found = find_studies(node, Query(patient_id=tags.patient_id, modality="CT"), progress)
    others = [study for study in found.records if study.uid != own.uid]
    theirs = [study for study in others if _same_patient(tags, own, study)]
    earlier = [study for study in theirs if not _is_later(study, own)]
    waiting = [study for study in earlier if not _is_elsewhere(study.description)]
    chosen: list[SeriesRecord] = []
    truncations, elsewhere = [found.truncation], len(earlier) - len(waiting)
    while waiting and len(chosen) < MAX_PRIORS:
        listed = find_series(node, waiting.pop(0), progress)
        truncations.append(listed.truncation)
        usable = [each for each in listed.records if each.modality in ("CT", "") and not _lacks_chest(each)]
        chosen += sorted(usable, key=lambda series: _rank(series, tags))[:1]
        elsewhere += not usable
    left_out = {
        "with this ID but another name, sex, birth date or issuer": len(others) - len(theirs),
        "later than this study": len(theirs) - len(earlier),
        "with no chest CT": elsewhere,
        "older": len(waiting),
    }
    remarks = [f"The search was cut short. {why}" for why in dict.fromkeys(truncations) if why]
    if counts := "; ".join(f"{count} {why}" for why, count in left_out.items() if count):
        remarks.append(f"Studies left out: {counts}.")
    return Priors(chosen, remarks)


def _same_patient(tags: Tags, own: StudyRecord, study: StudyRecord) -> bool:
    """Two hospitals can give one ID to two people."""
    theirs = replace(tags, patient_name=study.patient_name, patient_sex=study.sex)
    facts = (own.birth_date, study.birth_date), (own.issuer, study.issuer)
    return (
        study.patient_id == tags.patient_id
        and not patient_doubt(tags, theirs)
        and not any(first and second and first != second for first, second in facts)
    )


def _is_later(study: StudyRecord, own: StudyRecord) -> bool:
    return bool(own.date) and (study.date, study.time) > (own.date, own.time or "24")


def _is_elsewhere(words: str) -> bool:
    return bool(_ELSEWHERE.search(words)) and not _CHEST.search(words)


def _lacks_chest(series: SeriesRecord) -> bool:
    return _is_elsewhere(f"{series.study.description} {series.body_part} {series.description}")


def _rank(series: SeriesRecord, tags: Tags) -> tuple[int, ...]:
    """Least for a scan rather than a reformat, named as the one being read, else for the lungs, else the thinnest."""
    images = series.images or _FEW_IMAGES
    return (
        _is_elsewhere(series.description),
        images < _FEW_IMAGES,
        bool(_DERIVED.search(series.description)),
        not tags.description or series.description.casefold() != tags.description.casefold(),
        "lung" not in series.description.casefold(),
        -images,
    )
