"""Worker processes for fitting. Unlike threads they leave the window's interpreter free, and can be
stopped in the middle of a fit.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from types import TracebackType
from typing import Any, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from viewer.progress import Progress

Key = TypeVar("Key", bound=Hashable)
Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_POLL_SECONDS = 0.05
# One thread each: the workers already fill the cores, and results then do not depend on their number.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Starting a worker takes seconds, so a finished job leaves its pool for the next one, for a while.
_idle_pools: list[ProcessPoolExecutor] = []
_IDLE_SECONDS = 120


def _yield_to_the_window() -> None:
    if hasattr(os, "nice"):
        os.nice(5)


class Workers:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._count = cpu_count()
        try:
            self._pool = _idle_pools.pop()
        except IndexError:
            self._pool = ProcessPoolExecutor(
                self._count, timeout=_IDLE_SECONDS, initializer=_yield_to_the_window, env=_ONE_THREAD
            )

    def __enter__(self) -> Workers:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None:
            _idle_pools.append(self._pool)
        else:
            self._pool.shutdown(wait=True, kill_workers=True)

    def run(self, work: Callable[[Job], Outcome], jobs: Iterable[tuple[Key, Job]]) -> dict[Key, Outcome]:
        """Jobs are taken only as workers free up, so that few are in memory at once."""
        running: dict[Future[Any], Key] = {}
        outcomes: dict[Key, Outcome] = {}

        def collect_until(at_most: int) -> None:
            while len(running) > at_most:
                self._progress.check()
                for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    outcomes[running.pop(future)] = future.result()
                    self._progress.advance()

        for key, job in jobs:
            running[self._pool.submit(work, job)] = key
            collect_until(3 * self._count)
        collect_until(0)
        return outcomes
