"""Long work on a thread. The window polls it, so no Qt object is ever touched by a worker."""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.errors import InputError
from viewer.progress import Cancelled, Progress

T = TypeVar("T")

_POLL_MS = 8


@dataclass(eq=False)
class Task:
    on_done: Callable[[Any], None]
    on_failed: Callable[[str], None] | None
    on_poll: Callable[[], None] | None
    on_cancelled: Callable[[], None] | None
    # Whether the status bar shows it and its button cancels it.
    visible: bool
    progress: Progress = field(default_factory=Progress)
    finished: threading.Event = field(default_factory=threading.Event)
    abandoned: bool = False
    # The result or the error, once there is one.
    outcome: list[Any] = field(default_factory=list)

    def abandon(self) -> None:
        """Stop the work and drop whatever it yields: something newer has taken its place."""
        self.abandoned = True
        self.progress.cancel()


class Tasks(QObject):
    # The progress to show, or None when idle.
    progressed = Signal(object)
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: list[Task] = []
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def start(
        self,
        work: Callable[[Progress], T],
        on_done: Callable[[T], None],
        on_failed: Callable[[str], None] | None = None,
        on_poll: Callable[[], None] | None = None,
        on_cancelled: Callable[[], None] | None = None,
        visible: bool = True,
    ) -> Task:
        """The callbacks run on the window's thread. Without `on_failed`, `failed` is emitted."""
        task = Task(on_done, on_failed, on_poll, on_cancelled, visible)
        threading.Thread(
            name="task", target=_run, args=(work, task.progress, task.outcome, task.finished)
        ).start()
        self._running.append(task)
        self._timer.start()
        return task

    def cancel_visible(self) -> None:
        for task in self._running:
            if task.visible:
                task.progress.cancel()

    def shut_down(self) -> None:
        self._timer.stop()
        for task in self._running:
            task.abandon()
        while self._running:
            self._running.pop().finished.wait()

    def _poll(self) -> None:
        for task in list(self._running):
            finished = task.finished.is_set()
            if finished and task in self._running:
                self._running.remove(task)
            if task.on_poll and not task.abandoned:
                task.on_poll()
            if finished and task.outcome and not task.abandoned:
                self._deliver(task, task.outcome.pop())
        shown = [task.progress for task in self._running if task.visible and not task.abandoned]
        self.progressed.emit(shown[-1] if shown else None)
        if not self._running:
            self._timer.stop()

    def _deliver(self, task: Task, outcome: Any) -> None:
        if not isinstance(outcome, Exception):
            task.on_done(outcome)
        elif isinstance(outcome, Cancelled):
            if task.on_cancelled:
                task.on_cancelled()
        else:
            if not isinstance(outcome, InputError | MemoryError):
                sys.excepthook(type(outcome), outcome, outcome.__traceback__)
            message = (
                "There is not enough memory for this." if isinstance(outcome, MemoryError) else str(outcome)
            )
            (task.on_failed or self.failed.emit)(message)


def _run(
    work: Callable[[Progress], Any], progress: Progress, outcome: list[Any], finished: threading.Event
) -> None:
    try:
        outcome.append(work(progress))
    except Exception as error:
        outcome.append(error)
    finally:
        finished.set()
