"""Python's garbage collector, run on the window's thread and in steps too short to notice."""

import gc
import time

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

_LOOK_MS = 50
# A collection takes about a millisecond for each thousand objects that it visits.
_YOUNG_OBJECTS, _MIDDLE_OBJECTS, _TOO_MANY_OBJECTS = 2_000, 10_000, 30_000
_MIDDLE_ROUNDS = 10
_THOROUGH_SECONDS = 300


class Collector(QObject):
    """Left to itself, Python may collect a Qt object on a worker thread, which crashes."""

    def __init__(self, application: QApplication) -> None:
        super().__init__(application)
        gc.disable()
        gc.freeze()
        self._thorough_at = time.monotonic()
        timer = QTimer(self, interval=_LOOK_MS)
        timer.timeout.connect(self._collect_recent)
        timer.start()
        application.applicationStateChanged.connect(self._collect_all_when_away)

    def _collect_recent(self) -> None:
        young, rounds, _ = gc.get_count()
        if young > _TOO_MANY_OBJECTS:
            # A library's tables, most likely. They are set aside until the next thorough collection.
            gc.freeze()
        elif young > _YOUNG_OBJECTS:
            gc.collect(int(rounds > _MIDDLE_ROUNDS or len(gc.get_objects(1)) > _MIDDLE_OBJECTS))

    def _collect_all_when_away(self, state: Qt.ApplicationState) -> None:
        """This takes over 100 ms, so it waits until the reader has turned to another program."""
        is_due = time.monotonic() > self._thorough_at + _THOROUGH_SECONDS
        if is_due and state != Qt.ApplicationState.ApplicationActive:
            self._thorough_at = time.monotonic()
            gc.unfreeze()
            gc.collect()
