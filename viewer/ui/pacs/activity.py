"""A dialog's line for work on the network: its progress and Cancel, then how it ended."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QFrame, QProgressBar, QPushButton

from viewer.progress import Progress
from viewer.ui.tasks import Task, Tasks
from viewer.ui.widgets import button, label, row, show_progress

T = TypeVar("T")


class Activity(QFrame):
    changed = Signal()

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self._tasks = tasks
        self.task: Task | None = None
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar, self.cancel = QProgressBar(textVisible=False), button("Cancel", self._cancel, "small")
        self.bar.setFixedWidth(160)
        self.setLayout(row((self.message, 1), self.bar, self.cancel))
        self.setMinimumHeight(self.cancel.sizeHint().height())
        self._set_task(None)

    def say(self, text: str, warning: bool = False) -> None:
        self.message.setText(text)
        self.message.setProperty("role", "warning" if warning else "muted")
        self.message.style().polish(self.message)

    def warn(self, text: str) -> None:
        self.say(text, warning=True)

    def run(
        self,
        work: Callable[[Progress], T],
        on_done: Callable[[T], None],
        on_failed: Callable[[str], None] | None = None,
        on_cancelled: Callable[[Progress], None] | None = None,
        in_status_bar: bool = False,
    ) -> None:
        """It takes the place of whatever was running."""

        def done(outcome: T) -> None:
            self._set_task(None)
            on_done(outcome)

        def failed(message: str) -> None:
            self._set_task(None)
            (on_failed or self.warn)(message)

        def cancelled() -> None:
            self._set_task(None)
            self.say("Cancelled.")
            if on_cancelled:
                on_cancelled(task.progress)

        self.abandon()
        task = self._tasks.start(work, done, failed, self._show_progress, cancelled, in_status_bar)
        self._set_task(task)

    def abandon(self) -> None:
        if self.task:
            self.task.abandon()
            self._set_task(None)

    def _cancel(self) -> None:
        if self.task:
            self.task.progress.cancel()

    def _set_task(self, task: Task | None) -> None:
        self.task = task
        self.say("")
        for widget in (self.bar, self.cancel):
            widget.setVisible(task is not None)
        self.changed.emit()

    def _show_progress(self) -> None:
        if self.task:
            show_progress(self.task.progress, self.message.setText, self.bar)


def set_default(dialog: QDialog, default: QPushButton | None) -> None:
    """Enter presses this button and no other."""
    for each in dialog.findChildren(QPushButton):
        each.setAutoDefault(False)
        each.setDefault(each is default)
