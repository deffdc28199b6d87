"""Python's garbage collector, run on the window's thread and in steps too short to notice."""

import gc

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

_LOOK_MS = 50
# A collection takes about a millisecond for each thousand objects that it visits.
_YOUNG_OBJECTS, _MIDDLE_OBJECTS, _MIDDLE_ROUNDS = 2_000, 10_000, 10


def collect_garbage_on_this_thread(application: QApplication) -> None:
    """Left to itself, Python may collect a Qt object on a worker thread, which crashes."""
    gc.disable()
    # What has been imported so far stays for good.
    gc.freeze()
    timer = QTimer(application, interval=_LOOK_MS)
    timer.timeout.connect(_collect_recent)
    timer.start()
    application.applicationStateChanged.connect(_collect_all_when_away)


def _collect_recent() -> None:
    young, rounds, _ = gc.get_count()
    if young > _YOUNG_OBJECTS:
        gc.collect(int(rounds > _MIDDLE_ROUNDS or len(gc.get_objects(1)) > _MIDDLE_OBJECTS))


def _collect_all_when_away(state: Qt.ApplicationState) -> None:
    """This takes over 100 ms, so it waits until the reader has turned to another program."""
    if state != Qt.ApplicationState.ApplicationActive and gc.get_count()[2] > _MIDDLE_ROUNDS:
        gc.collect()
