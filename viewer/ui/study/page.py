"""A tab that is brought up to date only while it is in view, with its arithmetic off the UI thread."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame

from viewer.learning.study import Key, Study
from viewer.progress import Progress
from viewer.ui.study.state import StudyState
from viewer.ui.tasks import Task

T = TypeVar("T")


class Page(QFrame):
    computing_changed = Signal()

    def __init__(self, state: StudyState) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.state = state
        self._outdated = True
        self._task: Task | None = None

    @property
    def computing(self) -> bool:
        return self._task is not None

    def refresh(self) -> None:
        raise NotImplementedError

    def outdate(self) -> None:
        self._outdated = True
        self.drop_work()
        if self.isVisible():
            self.state.turns.add(self, self._catch_up)

    def showEvent(self, event: QShowEvent) -> None:
        if self._outdated:
            self.outdate()

    def compute(
        self,
        work: Callable[[Progress], T],
        show: Callable[[T], None],
        failed: Callable[[str], None] | None = None,
    ) -> None:
        def done(outcome: T) -> None:
            self._set_task(None)
            show(outcome)

        def refused(message: str) -> None:
            self._set_task(None)
            (failed or self.state.tasks.failed.emit)(message)

        self.drop_work()
        self._set_task(self.state.tasks.start(work, done, refused, visible=False))

    def drop_work(self) -> None:
        if self._task:
            self._task.abandon()
            self._set_task(None)

    def _catch_up(self) -> None:
        self._outdated = False
        self.refresh()

    def _set_task(self, task: Task | None) -> None:
        self._task = task
        self.computing_changed.emit()


class ResultPage(Page):
    def __init__(self, state: StudyState) -> None:
        super().__init__(state)
        state.results_changed.connect(self.outdate)

    def refresh(self) -> None:
        if self.state.study and self.state.key:
            self.present(self.state.study, self.state.key)

    def present(self, study: Study, key: Key) -> None:
        raise NotImplementedError
