"""A finding: a rectangle or a measurement that a reader drew, with what they said about it."""

import time
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from viewer.imaging.dicom_frames import Frame
from viewer.imaging.marks import Mark, Point
from viewer.imaging.rect import Rect
from viewer.imaging.source import Source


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

    @property
    def mark(self) -> Mark:
        return Mark(self.kind, self.rect, self.points)

    def with_mark(self, mark: Mark) -> "Finding":
        return replace(self, kind=mark.kind, rect=mark.rect, points=mark.points)

    @property
    def content(self) -> tuple[object, ...]:
        """Equal for findings that say the same about the same pixels."""
        return self.digest, self.mark, self.label, self.note


class Change(NamedTuple):
    """Without `before` a finding is added; without `after` it is deleted."""

    before: Finding | None
    after: Finding | None

    def reversed(self) -> "Change":
        return Change(self.after, self.before)
