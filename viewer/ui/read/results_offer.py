"""Offers the findings in structured reports and segmentations, once their series is open."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog

from viewer.exchange.words import counted
from viewer.imaging.library import Entry, library_entries
from viewer.progress import Progress
from viewer.ui.notice_bar import Notice
from viewer.ui.read.session import Session
from viewer.ui.read.workspace import ReadWorkspace
from viewer.ui.tasks import Task

# pydicom's dictionary of codes is slow to import, so a worker does that.
if TYPE_CHECKING:
    from viewer.exchange.results.restore import Restored

_TOPIC = "import"


class ResultsOffer(QObject):
    def __init__(self, read: ReadWorkspace) -> None:
        super().__init__(read)
        self._read, self._tasks, self._notices = read, read.exchange.tasks, read.exchange.notices
        # Files that the reader opened, whose series is still to come.
        self._waiting: list[Path] = []
        self._reading: dict[Session, Task] = {}
        read.opener.results_opened.connect(self.open)
        for session in read.desk.sessions:
            session.loaded.connect(partial(self._look_beside, session))

    def browse(self) -> None:
        if names := QFileDialog.getOpenFileNames(
            self._read, "Import DICOM structured reports or segmentations"
        )[0]:
            self.open([Path(name) for name in names])

    def open(self, paths: list[Path]) -> None:
        self._waiting, session = paths, self._read.session
        if session.series and not session.is_whole:
            self._notices.post(
                Notice("The findings will be offered once the series has loaded.", topic=_TOPIC)
            )
        else:
            self._start(session, paths, was_asked=True)

    def _look_beside(self, session: Session) -> None:
        if paths := list(dict.fromkeys([*self._waiting, *self._read.opener.scan.results])):
            self._start(session, paths, was_asked=False)

    def _start(self, session: Session, paths: list[Path], was_asked: bool) -> None:
        stack, digests = session.series.stack if session.series else None, dict(session.digests)

        def work(progress: Progress) -> tuple[Restored, Entry | None]:
            from viewer.exchange.results.restore import may_be_of, restore_findings

            own = [path for path in paths if was_asked or (stack and may_be_of(path, stack))]
            restored = restore_findings(own, stack, digests, progress)
            known = library_entries() if was_asked and not restored.found else []
            return restored, next((e for e in known if e.tags.series_uid in restored.other_series), None)

        def take(outcome: tuple[Restored, Entry | None]) -> None:
            if stack is (session.series.stack if session.series else None):
                self._offer(session, *outcome, was_asked)

        if session in self._reading:
            self._reading[session].abandon()
        self._reading[session] = self._tasks.start(work, take, visible=was_asked)

    def _offer(self, session: Session, restored: Restored, home: Entry | None, was_asked: bool) -> None:
        failures, remedy = restored.failures, None
        if restored.found or (was_asked and not restored.elsewhere):
            self._waiting = []
        if fresh := restored.missing_from(list(session.findings)):
            noun = "more finding" if len(session.findings) else "finding"
            text = f"DICOM results hold {counted(len(fresh), noun)} of this series."
            remedy = "Restore", partial(self._restore, session, restored)
        elif not was_asked:
            text = ""
        elif restored.found:
            text = "This series has all the findings of those results already."
        elif restored.elsewhere:
            text = (
                "Those results are of a series that is not open. Open it, and their findings will be offered."
            )
            if home:
                remedy = "Open the series", partial(self._read.opener.open, home.folders, home.key)
        else:
            text = "" if failures else "Those results hold no rectangles, lines, ellipses or nodule outlines."
        if text:
            self._notices.post(Notice(text, remedy=remedy, topic=_TOPIC))
        if failures:
            text = (
                f"Cannot restore {failures[0]}"
                + f"; and {len(failures) - 1} more" * (len(failures) > 1)
                + "."
            )
            self._notices.post(Notice(text, failures, severe=was_asked, topic="results"))

    def _restore(self, session: Session, restored: Restored) -> None:
        if session.series:
            self._read.desk.activate(session)
            self._read.exchange.take_imported((restored.missing_from(list(session.findings)), []))
