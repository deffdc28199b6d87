"""Long work on a thread. The window polls it, so no worker touches a widget or sends a signal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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

    def release(self) -> None:
        """Its owner keeps it, and its callbacks keep the owner: such a cycle would keep a closed series too."""
        self.on_done = _ignore
        self.on_failed = self.on_poll = self.on_cancelled = None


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
        # First, because a progress bar paints at once, and with it whatever the callbacks have changed.
        if shown := self._shown():
            self.progressed.emit(shown)
        for task in list(self._running):
            finished = task.finished.is_set()
            if finished and task in self._running:
                self._running.remove(task)
            if task.on_poll and not task.abandoned:
                with reporting_errors():
                    task.on_poll()
            if finished and task.outcome:
                with reporting_errors():
                    self._deliver(task, task.outcome.pop())
                task.release()
        if self._shown() is None:
            self.progressed.emit(None)
        if not self._running:
            self._timer.stop()

    def _shown(self) -> Progress | None:
        return next((t.progress for t in reversed(self._running) if t.visible and not t.abandoned), None)

    def _deliver(self, task: Task, outcome: Any) -> None:
        if isinstance(outcome, Exception) and not isinstance(outcome, Cancelled | InputError | MemoryError):
            sys.excepthook(type(outcome), outcome, outcome.__traceback__)
        if task.abandoned:
            return
        if not isinstance(outcome, Exception):
            task.on_done(outcome)
        elif not isinstance(outcome, Cancelled):
            (task.on_failed or self.failed.emit)(message_for(outcome))
        elif task.on_cancelled:
            task.on_cancelled()


def message_for(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this."
    return f"Something unexpected went wrong ({type(error).__name__})."


@contextmanager
def reporting_errors() -> Iterator[None]:
    """A step that fails is reported, and does not hold up those after it."""
    try:
        yield
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)


def _ignore(_: object) -> None:
    pass


def _run(
    work: Callable[[Progress], Any], progress: Progress, outcome: list[Any], finished: threading.Event
) -> None:
    try:
        outcome.append(work(progress))
    except Exception as error:
        outcome.append(error)
    finally:
        finished.set()
