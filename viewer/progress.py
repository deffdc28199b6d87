"""Progress and cancellation for long work, free of any toolkit."""

import threading


class Cancelled(Exception):
    """Raised inside the work once its `Progress` has been cancelled."""


class Progress:
    """Written by workers and polled by whoever shows it. A total of 0 means "not known yet"."""

    def __init__(self) -> None:
        self.stage = ""
        self.done = 0
        self.total = 0
        self.cancelled = False
        self._lock = threading.Lock()

    def begin(self, stage: str, total: int = 0) -> None:
        self.stage, self.done, self.total = stage, 0, total
        self.check()

    def advance(self, steps: int = 1) -> None:
        with self._lock:
            self.done += steps
        self.check()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def cancel(self) -> None:
        self.cancelled = True
