"""Steps that only the window's thread may take, one in each turn of its loop so that none stalls it."""

from collections.abc import Callable, Hashable

from viewer.ui.tasks import Tasks


class Turns:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._waiting: dict[Hashable, Callable[[], object]] = {}
        self._asked = False

    def add(self, key: Hashable, step: Callable[[], object]) -> None:
        """It replaces a waiting step of the same key."""
        self._waiting[key] = step
        self._ask()

    def _ask(self) -> None:
        if self._waiting and not self._asked:
            self._asked = True
            self._tasks.start(lambda _: None, lambda _: self._take(), visible=False)

    def _take(self) -> None:
        step, self._asked = self._waiting.pop(next(iter(self._waiting))), False
        self._ask()
        step()
