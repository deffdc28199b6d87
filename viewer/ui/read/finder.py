"""Find opacities: surveys a series, and leads the reader through its suggestions."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QObject, Signal

from viewer.findings.finding import Change, Finding, Place
from viewer.imaging.series import Series
from viewer.progress import Progress
from viewer.ui.read.desk import Desk
from viewer.ui.read.session import Guest, Session
from viewer.ui.tasks import Task, Tasks

if TYPE_CHECKING:
    from viewer.lungs.survey import Suggestion, Survey

Decision = Literal["", "accepted", "rejected"]


def _survey(series: Series, progress: Progress) -> Survey:
    progress.begin("Finding the lungs")
    from viewer.lungs.survey import survey_lungs

    return survey_lungs(series, progress)


def _finding_for(session: Session, suggestion: Suggestion) -> Finding | None:
    rect, here = suggestion.rect, session.findings.on_image(session.digests[suggestion.index])
    half = rect.width * rect.height / 2
    return next((f for f in here if f.kind == suggestion.kind and f.rect.shared_area(rect) > half), None)


@dataclass
class Search:
    """One series' survey, from the moment that it is asked for."""

    series: Series
    task: Task | None = None
    survey: Survey | None = None
    problem: str = ""
    rejected: set[int] = field(default_factory=set)
    # The suggestion under review.
    at: int | None = None
    # The one whose acceptance led there.
    came_from: int | None = None

    @property
    def suggestions(self) -> list[Suggestion]:
        return self.survey.suggestions if self.survey else []


class Finder(QObject):
    # A survey has come or gone, or the overlay was switched.
    surveyed = Signal()
    reviewed = Signal()
    # The reader should be shown the suggestion under review.
    visited = Signal()

    def __init__(self, desk: Desk, tasks: Tasks, parent: QObject) -> None:
        super().__init__(parent)
        self.shows_overlay, self.is_blind = True, False
        self._desk, self._tasks = desk, tasks
        self._searches: dict[Session, Search] = {}
        for session in desk.sessions:
            session.series_changed.connect(partial(self._forget, session))
            session.loaded.connect(partial(self._start_if_waiting, session))
        desk.activated.connect(self.surveyed)
        for signal in (desk.findings_changed, desk.selection_changed, self.surveyed):
            signal.connect(self.reviewed)

    @property
    def search(self) -> Search | None:
        return self._search_of(self._desk.session)

    @property
    def suggestions(self) -> list[Suggestion]:
        return self.search.suggestions if self.search else []

    @property
    def current(self) -> int | None:
        """The suggestion under review, while it is the rectangle on offer."""
        at, guest = self.search.at if self.search else None, self._desk.session.guest
        return at if at is not None and guest == self._guest(at) else None

    @property
    def just_accepted(self) -> int | None:
        """The suggestion that was accepted on the way to the one on offer."""
        at = self.search.came_from if self.search and self.current is not None else None
        return at if at is not None and self.decision(at) == "accepted" else None

    @property
    def is_reviewing(self) -> bool:
        """Whether a suggestion is on offer, or either side has one left to decide."""
        return self.current is not None or any(map(self.undecided, self._desk.sessions))

    def survey_of(self, session: Session) -> Survey | None:
        """What may be shown of it. Its tints and figures say ground glass or consolidation, so blind mode gets none."""
        search = self._search_of(session)
        return search.survey if search and not self.is_blind else None

    def describe(self, at: int) -> str:
        return "Hidden in blind mode" if self.is_blind else self.suggestions[at].description

    def undecided(self, session: Session) -> list[int]:
        search = self._search_of(session)
        return [
            at
            for at, suggestion in enumerate(search.suggestions if search else ())
            if search and at not in search.rejected and not _finding_for(session, suggestion)
        ]

    def set_blind(self, blind: bool) -> None:
        self.is_blind = blind
        self.surveyed.emit()

    def find(self) -> None:
        """The first time, surveys the series. After that, switches the overlay."""
        session, search = self._desk.session, self.search
        if search and search.survey:
            self.show_overlay(not self.shows_overlay)
        elif session.series and (search is None or search.problem):
            self._searches[session], self.shows_overlay = Search(session.series), True
            self._start_if_waiting(session)
            self.surveyed.emit()

    def show_overlay(self, shown: bool) -> None:
        self.shows_overlay = shown
        self.surveyed.emit()

    def decision(self, at: int) -> Decision:
        """Accepted means that a finding stands there, so undo and a later visit need no record."""
        if _finding_for(self._desk.session, self.suggestions[at]):
            return "accepted"
        return "rejected" if self.search and at in self.search.rejected else ""

    def visit(self, at: int) -> None:
        session, search = self._desk.session, self.search
        if search and not session.draft:
            search.at, search.came_from = at, None
            if finding := _finding_for(session, self.suggestions[at]):
                session.select(finding)
            else:
                session.go_to(self.suggestions[at].index)
                session.show_guest(self._guest(at))
            self.visited.emit()
            self.reviewed.emit()

    def step(self, by: int) -> None:
        if self.search and (count := len(self.suggestions)):
            self.visit((min(by, 0) if self.search.at is None else self.search.at + by) % count)
        else:
            self._desk.session.said.emit(
                "There are no suggestions." + " G looks for opacities." * (not self.search)
            )

    def accept(self) -> None:
        if (at := self._decidable()) is None:
            return
        session, suggestion = self._desk.session, self.suggestions[at]
        assert session.series
        place = Place.of(session.series.stack.frames[suggestion.index])
        finding = Finding(session.digests[suggestion.index], suggestion.rect, place, suggestion.kind)
        if session.commit("accept", [Change(None, finding)]):
            session.select(finding)
            if self.is_blind:
                session.said.emit("Label it (L) to see its opinion. J goes to the next suggestion.")
            elif search := self.search:
                self._visit_next_open(at)
                search.came_from = at
                session.selection_changed.emit()

    def reject(self) -> None:
        if (at := self._decidable()) is not None and self.search:
            self.search.rejected.add(at)
            self._desk.session.select(None)
            self._visit_next_open(at)

    def _decidable(self) -> int | None:
        """Only what the reader can see is decided; otherwise it is brought into view first."""
        session, at = self._desk.session, self.current
        if at is not None and not session.guest_here:
            self.visit(at)
            return None
        return None if session.draft else at

    def _visit_next_open(self, after: int) -> None:
        if undecided := self.undecided(self._desk.session):
            self.visit(next((at for at in undecided if at > after), undecided[0]))
        else:
            self._desk.session.said.emit("Every suggestion is decided.")

    def _guest(self, at: int) -> Guest:
        suggestion = self.suggestions[at]
        digest = self._desk.session.digests[suggestion.index]
        return Guest(digest, suggestion.rect, suggestion.kind, f"Suggestion {at + 1}")

    def _search_of(self, session: Session) -> Search | None:
        """Others hear of a new series before `_forget` does."""
        search = self._searches.get(session)
        return search if search and search.series is session.series else None

    def _start_if_waiting(self, session: Session) -> None:
        search = self._searches.get(session)
        if not (search and session.series and session.is_whole) or search.task:
            return

        def done(survey: Survey) -> None:
            search.survey = survey
            self.surveyed.emit()
            # A reader who has begun to draw meanwhile is not taken away from it.
            if session is self._desk.session and survey.suggestions and not session.draft:
                self._visit_next_open(-1)
            elif not survey.suggestions:
                session.said.emit("No opacity was found to suggest.")

        def stopped(problem: str = "Cancelled.") -> None:
            search.problem = problem
            self.surveyed.emit()

        search.task = self._tasks.start(partial(_survey, session.series), done, stopped, on_cancelled=stopped)

    def _forget(self, session: Session) -> None:
        if search := self._searches.pop(session, None):
            if search.task:
                search.task.abandon()
            self.surveyed.emit()
