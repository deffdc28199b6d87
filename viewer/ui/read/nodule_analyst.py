"""Keeps the outline, the extent and the shipped opinions in step with the nodule under study."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject, Signal

from viewer.errors import InputError
from viewer.imaging.marks import Mark
from viewer.opinion.verdict import Opinion
from viewer.ui.read.analyst import Analyst
from viewer.ui.read.desk import Desk
from viewer.ui.tasks import Task, Tasks

# `Analyst` imports these on a worker first.
if TYPE_CHECKING:
    from viewer.lungs.nodules.outline import Outline
    from viewer.lungs.nodules.volume import Extent


class Subject(NamedTuple):
    """The nodule being drawn, or else the selected one, on whichever slice it lies."""

    digest: str
    slice_index: int
    mark: Mark


class NoduleAnalyst(QObject):
    updated = Signal()

    def __init__(self, desk: Desk, analyst: Analyst, tasks: Tasks, parent: QObject) -> None:
        super().__init__(parent)
        self.subject: Subject | None = None
        # None where there is no nodule, and `problem` says why.
        self.outline: Outline | None = None
        self.problem = ""
        # By the name of a shipped model; empty in blind mode.
        self.opinions: dict[str, Opinion] = {}
        self.extent: Extent | None = None
        self.extent_problem = ""
        self._desk, self._analyst, self._tasks = desk, analyst, tasks
        self._followed: object = None
        self._following: Task | None = None
        analyst.updated.connect(self._refresh)
        desk.loaded.connect(self._refresh)

    @property
    def is_busy(self) -> bool:
        return self._following is not None

    def _refresh(self) -> None:
        before, self.subject = self.subject, self._find_subject() if self._analyst.ready else None
        if self._analyst.is_scrolling:
            # Scrolling through a nodule keeps it; another one waits for a pause.
            if self.subject == before:
                return
            self.subject = None
        if before is None and self.subject is None:
            return
        self.outline, self.problem, self.opinions = None, "", {}
        if self.subject:
            self._measure(self.subject)
        self._follow_through_slices()
        self.updated.emit()

    def _find_subject(self) -> Subject | None:
        session = self._desk.session
        if mark := session.mark:
            return (
                Subject(session.digests[session.index], session.index, mark)
                if mark.kind == "nodule"
                else None
            )
        if (selected := session.selected) and selected.kind == "nodule":
            return Subject(selected.digest, session.index_of(selected), selected.mark)
        return None

    def _measure(self, subject: Subject) -> None:
        from viewer.lungs.nodules.outline import outline_nodule

        series, mark = self._desk.session.series, subject.mark
        image = series.image(subject.slice_index) if series else None
        assert image is not None, "a mark exists only on a slice that has loaded"
        try:
            outline = outline_nodule(image, mark.rect, mark.method, mark.mask)
        except InputError as error:
            self.problem = str(error)
        else:
            self.outline, self.problem = None if outline.problem else outline, outline.problem
        self.opinions = self._analyst.nodule_opinions(image, mark)

    def _follow_through_slices(self) -> None:
        from viewer.lungs.nodules.volume import extent_in_series

        session, subject, outline = self._desk.session, self.subject, self.outline
        series = session.series
        wanted = (
            (series.stack.key, session.is_whole, subject)
            if series and outline and not session.draft
            else None
        )
        if wanted == self._followed:
            return
        if self._following:
            self._following.abandon()
        self._followed, self._following, self.extent, self.extent_problem = wanted, None, None, ""
        if wanted and series and subject and outline:
            self._following = self._tasks.start(
                partial(extent_in_series, series, subject.slice_index, outline),
                self._take,
                self._take,
                visible=False,
            )

    def _take(self, outcome: Extent | str) -> None:
        self._following = None
        self.extent, self.extent_problem = (None, outcome) if isinstance(outcome, str) else (outcome, "")
        self.updated.emit()
