"""Finding studies and their series with C-FIND."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pynetdicom import sop_class

from viewer.errors import InputError
from viewer.exchange.pacs.link import PENDING, SUCCESS, Link, associated, plain_context
from viewer.exchange.pacs.nodes import Node
from viewer.exchange.pacs.query import Query
from viewer.exchange.pacs.records import (
    SERIES_COUNT,
    SERIES_KEYS,
    STUDY_COUNTS,
    STUDY_KEYS,
    SeriesRecord,
    StudyRecord,
    is_uid,
    text_of,
)
from viewer.progress import Progress

MAX_MATCHES = 500
_FIND = sop_class.StudyRootQueryRetrieveInformationModelFind  # type: ignore[attr-defined]

Record = TypeVar("Record")


@dataclass(frozen=True)
class Matches(Generic[Record]):
    records: list[Record]
    # Why the list may lack something, or nothing if it is whole.
    truncation: str = ""


def find_studies(node: Node, query: Query, progress: Progress | None = None) -> Matches[StudyRecord]:
    """The latest first."""
    keys = query.matching_keys()
    with _searching(node, progress) as link:
        found = _find(link, "STUDY", [*STUDY_KEYS.values(), *STUDY_COUNTS.values()], keys)
    studies = filter(query.matches, dict.fromkeys(map(StudyRecord.of, found.records)))
    return Matches(
        sorted(studies, key=lambda study: (study.date, study.time), reverse=True), found.truncation
    )


def find_series(node: Node, study: StudyRecord, progress: Progress | None = None) -> Matches[SeriesRecord]:
    """In the order of their numbers."""
    with _searching(node, progress) as link:
        found = _find(link, "SERIES", [*SERIES_KEYS.values(), SERIES_COUNT], {"StudyInstanceUID": study.uid})
    own = (each for each in found.records if text_of(each, "StudyInstanceUID") in ("", study.uid))
    series = {record.uid: record for record in (SeriesRecord.of(study, each) for each in own)}
    short = f"{node.name} listed {len(series)} of this study's {study.series} series."
    return Matches(
        sorted(series.values(), key=lambda each: (len(each.number), each.number)),
        found.truncation or (short if len(series) < (study.series or 0) else ""),
    )


def identifier(level: str, keys: dict[str, str], wanted: Iterable[str] = ()) -> Dataset:
    if not all(is_uid(value) for keyword, value in keys.items() if keyword.endswith("UID")):
        raise InputError("This study or series has no valid UID, so it cannot be asked for.")
    dataset = Dataset()
    dataset.QueryRetrieveLevel = level
    if not "".join(keys.values()).isascii():
        dataset.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in (dict.fromkeys(wanted, "") | keys).items():
        dataset.add(
            DataElement(keyword, dictionary_VR(keyword), value or None, validation_mode=config.IGNORE)
        )
    return dataset


@contextmanager
def _searching(node: Node, progress: Progress | None) -> Iterator[Link]:
    with associated(node, [plain_context(_FIND)], progress or Progress()) as link:
        link.require(_FIND, "searching (Study Root C-FIND)")
        link.progress.begin(f"Searching {node.name}")
        yield link


def _find(link: Link, level: str, wanted: list[str], keys: dict[str, str]) -> Matches[Dataset]:
    answers: list[Dataset | None] = []
    request, failure, name = identifier(level, keys, wanted), "", link.node.name
    link.pending = _FIND
    for status, answer in link.association.send_c_find(request, _FIND):
        if status.get("Status") not in PENDING:
            failure = failure or ("" if status.get("Status") == SUCCESS else link.refusal(status))
        elif len(answers) < MAX_MATCHES:
            answers.append(answer)
        else:
            failure = f"There are more than {MAX_MATCHES} matches."
            link.stop()
    link.pending = None
    link.progress.check()
    if failure and not answers:
        raise InputError(failure)
    usable = [each for each in answers if each and is_uid(text_of(each, f"{level.title()}InstanceUID"))]
    if len(usable) < len(answers):
        failure += f" {len(answers) - len(usable)} of the answers from {name} had no valid UID."
    return Matches(usable, failure.strip())
