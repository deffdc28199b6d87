"""A tab that is brought up to date only while it is in view, with its arithmetic off the UI thread."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame

from viewer.learning.study import Key, Study
from viewer.ui.study.state import StudyState
from viewer.ui.tasks import Task

T = TypeVar("T")


class Page(QFrame):
    def __init__(self, state: StudyState, *outdated_by: SignalInstance) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.state = state
        self._outdated = True
        self._task: Task | None = None
        for signal in outdated_by:
            signal.connect(self.outdate)

    def refresh(self) -> None:
        raise NotImplementedError

    def outdate(self) -> None:
        self._outdated = not self.isVisible()
        self.drop_work()
        if not self._outdated:
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        if self._outdated:
            self.outdate()

    def compute(
        self, work: Callable[[], T], show: Callable[[T], None], failed: Callable[[str], None] | None = None
    ) -> None:
        self.drop_work()
        self._task = self.state.tasks.start(lambda _: work(), show, failed, visible=False)

    def drop_work(self) -> None:
        if self._task:
            self._task.abandon()


class ResultPage(Page):
    def __init__(self, state: StudyState) -> None:
        super().__init__(state, state.results_changed)

    def refresh(self) -> None:
        if self.state.study and self.state.key:
            self.present(self.state.study, self.state.key)

    def present(self, study: Study, key: Key) -> None:
        raise NotImplementedError
