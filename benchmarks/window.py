"""The real window, for benchmarks: on the display if there is one, and with a store of its own."""

import os
import tempfile
import time
from contextlib import contextmanager
from itertools import pairwise


def wait_until(application, condition):
    while not condition():
        application.processEvents()
        time.sleep(0.001)


@contextmanager
def open_window(width=1920, height=1080):
    if not os.environ.get("DISPLAY") and os.name == "posix":
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QApplication

    from viewer.ui.application import create_application
    from viewer.ui.main_window import MainWindow

    with tempfile.TemporaryDirectory() as home:
        os.environ["GROUNDGLASS_HOME"] = home
        application = QApplication.instance() or create_application()
        window = MainWindow()
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.resize(width, height)
        window.show()
        window.read.analyst.start()
        wait_until(application, lambda: not window.tasks.busy)
        try:
            yield application, window
        finally:
            window.close()


def send_mouse(view, kind, x, y):
    """With the left button and Shift, at an image position. Returns the milliseconds until all is repainted."""
    from PySide6.QtCore import QCoreApplication, QPointF, Qt
    from PySide6.QtGui import QMouseEvent

    point, left = view.camera.transform.map(QPointF(x, y)), Qt.MouseButton.LeftButton
    event = QMouseEvent(kind, point, point, left, left, Qt.KeyboardModifier.ShiftModifier)
    start = time.perf_counter()
    QCoreApplication.sendEvent(view, event)
    QCoreApplication.processEvents()
    return 1000 * (time.perf_counter() - start)


def longest_block(window, act):
    """(the longest that the window went unattended in ms, seconds until all work had ended)"""
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    loop, timer, ticks, idle = QEventLoop(), QTimer(timerType=Qt.TimerType.PreciseTimer), [], []

    def tick():
        ticks.append(time.perf_counter())
        if len(ticks) == 1:
            act()
        elif window.tasks.busy:
            idle.clear()
        else:
            idle.append(ticks[-1])
            if len(idle) > 15:
                loop.quit()

    timer.timeout.connect(tick)
    timer.start(2)
    loop.exec()
    timer.stop()
    return 1000 * max(b - a for a, b in pairwise(ticks)), idle[0] - ticks[0]
