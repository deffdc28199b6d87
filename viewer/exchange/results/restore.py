"""Findings out of structured reports and segmentations."""

import io
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pydicom
from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.filereader import read_partial

from viewer.errors import InputError, cause_of
from viewer.exchange.report.request import MAX_FINDINGS
from viewer.exchange.results.codes import DCM, TRACKING_UID
from viewer.exchange.results.record import record_in, tracking_uid
from viewer.exchange.results.standard_content import children, from_group, from_segment
from viewer.exchange.results.target import Elsewhere, Target
from viewer.findings.finding import Finding
from viewer.imaging.dicom_elements import UNDEFINED_LENGTH
from viewer.imaging.dicom_tags import as_text
from viewer.imaging.files import open_file
from viewer.imaging.stack import Stack
from viewer.progress import Progress

MAX_RESULT_BYTES = 2**30
_PATIENT_ID = 0x00100020
# A nodule can have a second group, for its volume.
_MAX_ITEMS = 2 * MAX_FINDINGS
# The item, its tracking UID, and how to read its standard content.
_Item = tuple[Dataset, str, Callable[[Target, str], Finding | None]]


@dataclass
class Restored:
    # Each once, with its tracking UID.
    found: list[tuple[Finding, str]] = field(default_factory=list)
    # How many findings lie on other images than this series', and the series that they name.
    elsewhere: int = 0
    other_series: set[str] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [finding for finding, _ in self.found]

    def missing_from(self, present: Sequence[Finding]) -> list[Finding]:
        """One that the reader has since moved or labelled is not brought back beside itself."""
        ids, marks = {each.id for each in present}, {(each.digest, each.mark) for each in present}
        tracked = {tracking_uid(version) for each in present for version in (each, replace(each, link=""))}
        return [
            finding
            for finding, uid in self.found
            if finding.id not in ids and uid not in tracked and (finding.digest, finding.mark) not in marks
        ]


def restore_findings(
    paths: Sequence[Path], stack: Stack | None, digests: Mapping[int, str], progress: Progress | None = None
) -> Restored:
    """`digests` are of the stack's loaded slices, by index. Without a stack, every finding is elsewhere."""
    progress, restored = progress or Progress(), Restored()
    target = Target(stack, digests) if stack else None
    progress.begin("Reading DICOM results", len(paths))
    # With each, how much it says: a later export more than an earlier one, a report more than a segmentation.
    ranked: list[tuple[tuple[object, ...], Finding, str]] = []
    for path in paths:
        try:
            dataset, items = _read(path)
            if len(items) > _MAX_ITEMS:
                raise InputError(f"it holds {len(items):,} items; the limit is {_MAX_ITEMS:,}")
        except InputError as error:
            restored.failures.append(f"{path.name}: {error}")
            continue
        written = as_text(dataset.get("ContentDate")), as_text(dataset.get("ContentTime"))
        for number, item in enumerate(items, 1):
            progress.check()
            try:
                if finding := _finding(dataset, item, target):
                    is_exact = record_in(item[0]) is not None
                    ranked.append(((is_exact, dataset.Modality == "SR", written), finding, item[1]))
            except Elsewhere:
                restored.elsewhere += 1
                restored.other_series |= _series_named(dataset)
            except InputError as error:
                restored.failures.append(f"{path.name}, item {number}: {error}")
        progress.advance()
    restored.found = _each_once(ranked)
    return restored


def may_be_of(path: Path, stack: Stack) -> bool:
    """A quick look, for a folder of many patients' results: it names this patient, or none."""
    with suppress(Exception), open_file(path) as file:
        start = read_partial(file, lambda tag, *_: tag > _PATIENT_ID, force=True)
        return as_text(start.get("PatientID")) in ("", stack.tags.patient_id)
    # Reading it whole will say what is wrong.
    return True


def _read(path: Path) -> tuple[Dataset, list[_Item]]:
    """Damage surfaces in pydicom as almost any error, and only once an element is used."""
    try:
        with open_file(path) as file:
            if (size := file.seek(0, io.SEEK_END)) > MAX_RESULT_BYTES:
                raise InputError(f"it is {size / 2**30:.1f} GiB; the limit is 1 GiB")
            file.seek(0)
            dataset = pydicom.dcmread(file, force=True)
        if dataset.get("Modality") not in ("SR", "SEG"):
            raise InputError("it is not a DICOM structured report or segmentation")
        if _is_cut_short(dataset):
            raise InputError("it is truncated")
        return dataset, list(_items(dataset))
    except InputError:
        raise
    except Exception as error:
        is_system = isinstance(error, OSError) and error.errno
        raise InputError(cause_of(error) if is_system else "it is truncated or damaged") from error


def _is_cut_short(dataset: Dataset) -> bool:
    """pydicom hands over what there is of the last element without a word."""
    last = dataset.get_item(max(dataset.keys()))
    if dataset.Modality == "SEG" and "PixelData" not in dataset:
        return True
    return isinstance(last, RawDataElement) and len(last.value or b"") < last.length != UNDEFINED_LENGTH


def _items(dataset: Dataset) -> Iterator[_Item]:
    if dataset.Modality == "SEG":
        for segment in dataset.SegmentSequence:
            yield segment, as_text(segment.get("TrackingUID")), partial(from_segment, dataset, segment)
    for container in children(dataset, DCM.ImagingMeasurements):
        for group in children(container, DCM.MeasurementGroup):
            uid = next((as_text(item.get("UID")) for item in children(group, TRACKING_UID)), "")
            yield group, uid, partial(from_group, group)


def _finding(dataset: Dataset, item: _Item, target: Target | None) -> Finding | None:
    content, uid, read_standard = item
    record = record_in(content)
    if target is None or not (record or target.shares_study(dataset)):
        if record or not _is_companion(content):
            raise Elsewhere
        return None
    try:
        return target.from_record(record, uid) if record else read_standard(target, uid)
    except InputError:
        raise
    except Exception as error:  # Other programs' objects break pydicom and NumPy in many ways.
        raise InputError("it is damaged, or of a form that Groundglass does not read") from error


def _is_companion(item: Dataset) -> bool:
    """A group that only gives a segment's volume, or a segment that nobody has reviewed."""
    return bool(children(item, DCM.ReferencedSegment)) or item.get("SegmentAlgorithmType") == "AUTOMATIC"


def _series_named(dataset: Dataset) -> set[str]:
    studies = dataset.get("CurrentRequestedProcedureEvidenceSequence") or [dataset]
    return {
        as_text(series.get("SeriesInstanceUID"))
        for study in studies
        for series in study.get("ReferencedSeriesSequence") or ()
    } - {""}


def _each_once(ranked: list[tuple[tuple[object, ...], Finding, str]]) -> list[tuple[Finding, str]]:
    kept: list[tuple[Finding, str]] = []
    seen: set[object] = set()
    now = time.time()
    for _, finding, uid in sorted(ranked, key=lambda each: each[0], reverse=True):
        names = {uid or finding.id, (finding.digest, finding.mark)}
        if not names & seen:
            kept.append((replace(finding, created=now + len(kept) * 1e-5), uid))
        seen |= names
    return kept
