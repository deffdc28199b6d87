"""The open series as the place where a DICOM result's findings must fit."""

import uuid
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import msgspec
from pydicom import Dataset

from viewer.errors import InputError
from viewer.exchange.results.record import Record
from viewer.findings.finding import LOBES, Finding, Place
from viewer.findings.nodule_columns import date_of
from viewer.imaging.dicom_tags import as_text
from viewer.imaging.marks import KINDS, MEASUREMENT_KINDS, Mark
from viewer.imaging.rect import Rect
from viewer.imaging.runs import bounds
from viewer.imaging.stack import Stack


class Elsewhere(InputError):
    """A sound finding, on an image that is not at hand."""

    def __init__(self) -> None:
        super().__init__("its image is not in this series")


class Target:
    def __init__(self, stack: Stack, digests: Mapping[int, str]) -> None:
        """`digests` are those of the slices that have loaded, by index."""
        self.stack, self._digests = stack, digests
        self._by_digest = {digest: index for index, digest in digests.items()}
        names = [(frame.sop_uid, frame.number) for frame in stack.frames]
        uses = Counter(names)
        self._by_uid = {name: index for index, name in enumerate(names) if name[0] and uses[name] == 1}

    def shares_study(self, dataset: Dataset) -> bool:
        """Anonymisers reuse UIDs, so one is believed only within the same patient and study."""
        tags = self.stack.tags
        theirs = as_text(dataset.get("PatientID")), as_text(dataset.get("StudyInstanceUID"))
        return theirs == (tags.patient_id, tags.study_uid)

    def index_of(self, reference: Dataset) -> int:
        frame = int(reference.get("ReferencedFrameNumber") or 1) - 1
        if (index := self._by_uid.get((reference.ReferencedSOPInstanceUID, frame))) is None:
            raise Elsewhere
        return index

    def from_record(self, record: Record, tracking_uid: str) -> Finding:
        if (index := self._by_digest.get(record.digest)) is None:
            raise Elsewhere
        mark = Mark(record.kind, Rect(*record.rect), record.points, record.mask, record.method)
        finding = self.finding(index, mark, tracking_uid)
        confirmed = record.confirmed if mark.kind == "nodule" else None
        if confirmed and not confirmed.date:
            # An export without identifiers has no dates.
            confirmed = msgspec.structs.replace(confirmed, date=date_of(self.stack.tags.study_date))
        return replace(
            finding,
            label=record.label,
            note=record.note,
            confirmed=confirmed,
            link=record.link,
            risk=record.risk,
            lobe=record.lobe if record.lobe in LOBES else "",
        )

    def finding(self, index: int, mark: Mark, tracking_uid: str) -> Finding:
        if index not in self._digests:
            raise Elsewhere
        if mark.kind not in KINDS or len(mark.points) != MEASUREMENT_KINDS.get(mark.kind, 0):
            raise InputError("it is of an unknown kind")
        if mark.points:
            mark = Mark.through(mark.kind, *mark.points)
        if not mark.rect.fits(self.stack.tags.shape) or (
            mark.mask and not mark.rect.holds(bounds(mark.mask))
        ):
            raise InputError("it runs off the edge of its image")
        digest = self._digests[index]
        # The same from the report and the segmentation, and from one opening to the next.
        own_id = uuid.uuid5(uuid.NAMESPACE_OID, f"{tracking_uid or mark} {digest}").hex
        return Finding(digest, mark.rect, Place.of(self.stack.frames[index]), id=own_id).with_mark(mark)
