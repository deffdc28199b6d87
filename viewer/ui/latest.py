"""Work that follows the reader: one job at a time, and only the newest request waits."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Generic, TypeVar

from viewer.progress import Progress
from viewer.ui.tasks import Tasks

T = TypeVar("T")


class Latest(Generic[T]):
    def __init__(self, tasks: Tasks, arrived: Callable[[], None], kept: int) -> None:
        self._tasks, self._arrived, self._kept = tasks, arrived, kept
        # A result, or why there is none.
        self._results: OrderedDict[Hashable, T | str] = OrderedDict()
        self._running: Hashable | None = None
        self._waiting: tuple[Hashable, Callable[[Progress], T]] | None = None

    def get(self, key: Hashable, work: Callable[[Progress], T]) -> T | str | None:
        """None until `arrived` has been called for it."""
        if key in self._results:
            self._results.move_to_end(key)
            return self._results[key]
        self._waiting = None if key == self._running else (key, work)
        self._start_waiting()
        return None

    def _start_waiting(self) -> None:
        if self._running is None and self._waiting:
            (self._running, work), self._waiting = self._waiting, None
            take = partial(self._take, self._running)
            self._tasks.start(work, take, take, visible=False)

    def _take(self, key: Hashable, result: T | str) -> None:
        self._running, self._results[key] = None, result
        if len(self._results) > self._kept:
            self._results.popitem(last=False)
        self._start_waiting()
        self._arrived()
