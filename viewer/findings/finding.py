"""A finding: a rectangle or a measurement that a reader drew, with what they said about it."""

import time
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from viewer.imaging.dicom_frames import Frame
from viewer.imaging.marks import Mark, Method, Point
from viewer.imaging.rect import Rect
from viewer.imaging.runs import Runs
from viewer.imaging.source import Source
from viewer.lungs.nodules.confirmed import Confirmed, Risk

LOBES = {
    "RUL": "right upper lobe",
    "RML": "right middle lobe",
    "RLL": "right lower lobe",
    "LUL": "left upper lobe",
    "lingula": "lingula",
    "LLL": "left lower lobe",
}


class Place(NamedTuple):
    """Where an image was last seen. It serves exports and cohorts; identity comes from the pixels."""

    source: Source
    patient: str
    sop_uid: str

    @classmethod
    def of(cls, frame: Frame) -> "Place":
        return cls(Source.of(frame), frame.tags.patient_id, frame.sop_uid)

    @property
    def path(self) -> Path:
        return self.source.path


@dataclass(frozen=True)
class Finding:
    # `Image.digest` of the slice that it is on.
    digest: str
    rect: Rect
    place: Place
    kind: str = "opacity"
    label: str = ""
    note: str = ""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    # Seconds since 1970; findings are listed in this order.
    created: float = field(default_factory=time.time)
    points: tuple[Point, ...] = ()
    # See `Mark`.
    mask: Runs = ()
    method: Method = "network"
    confirmed: Confirmed | None = None
    # Shared by the findings that are one nodule on different scans.
    link: str = ""
    # The reader's statement that the follow-up guideline applies to this scan, and at which risk.
    risk: Risk | None = None
    # A key of `LOBES`, where the reader has picked one.
    lobe: str = ""

    @property
    def mark(self) -> Mark:
        return Mark(self.kind, self.rect, self.points, self.mask, self.method)

    def with_mark(self, mark: Mark) -> "Finding":
        """What was confirmed of one outline does not hold for another."""
        return self if mark == self.mark else replace(self, **mark._asdict(), confirmed=None)

    @property
    def content(self) -> tuple[object, ...]:
        """Equal for findings that say the same about the same pixels."""
        return self.digest, self.mark, self.label, self.note, self.confirmed, self.lobe


class Change(NamedTuple):
    """Without `before` a finding is added; without `after` it is deleted."""

    before: Finding | None
    after: Finding | None

    def reversed(self) -> "Change":
        return Change(self.after, self.before)
