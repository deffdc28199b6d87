"""Drives the real window with mouse and key events."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QAction, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from viewer.ui.main_window import MainWindow

LEFT, SHIFT, PLAIN = (
    Qt.MouseButton.LeftButton,
    Qt.KeyboardModifier.ShiftModifier,
    Qt.KeyboardModifier.NoModifier,
)


class Reader:
    def __init__(self, qtbot, paths):
        self.qtbot = qtbot
        self.window = window = MainWindow()
        self.read = read = window.read
        self.views, self.analyst = read.views, read.analyst
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.resize(1366, 740)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        window.open_paths(list(paths))
        self.settle()

    @property
    def session(self):
        return self.read.session

    @property
    def viewport(self):
        return self.read.viewport

    @property
    def notice(self):
        return self.window.notices.text.text()

    @property
    def saved(self):
        return self.window.store.everything()

    def settle(self):
        self.qtbot.waitUntil(
            lambda: not (self.window.tasks.busy or self.analyst.is_scrolling), timeout=120_000
        )
        QApplication.processEvents()

    def at(self, x, y):
        return self.viewport.camera.transform.map(QPointF(x, y)).toPoint()

    def press(self, x, y, modifier=PLAIN, button=LEFT):
        QTest.mousePress(self.viewport, button, modifier, self.at(x, y))

    def move(self, x, y):
        QTest.mouseMove(self.viewport, self.at(x, y))
        QApplication.processEvents()

    def release(self, x, y, button=LEFT):
        QTest.mouseRelease(self.viewport, button, PLAIN, self.at(x, y))

    def drag(self, start, end, modifier=PLAIN, button=LEFT):
        first, last = self.at(*start), self.at(*end)
        QTest.mousePress(self.viewport, button, modifier, first)
        QTest.mouseMove(self.viewport, last)
        QTest.mouseRelease(self.viewport, button, modifier, last)
        QApplication.processEvents()

    def draw(self, rect):
        self.drag((rect.x, rect.y), (rect.right, rect.bottom), SHIFT)

    def wheel(self, delta, over=None):
        point = QPointF(self.viewport.rect().center())
        phase = Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(
            point, point, QPoint(), QPoint(0, delta), Qt.MouseButton.NoButton, PLAIN, phase, False
        )
        QApplication.sendEvent(over or self.viewport, event)

    def keys(self, *sequences):
        for sequence in sequences:
            combination = QKeySequence(sequence)[0]
            QTest.keyClick(self.window.focusWidget(), combination.key(), combination.keyboardModifiers())
        QApplication.processEvents()

    def type(self, text):
        QTest.keyClicks(self.window.focusWidget(), text)

    def click(self, widget):
        QTest.mouseClick(widget, LEFT)
        QApplication.processEvents()

    def click_row(self, view, row, column=0):
        QTest.mouseClick(
            view.viewport(), LEFT, PLAIN, view.visualRect(view.model().index(row, column)).center()
        )
        QApplication.processEvents()

    def choose(self, box, value):
        box.showPopup()
        view = box.view()
        view.setCurrentIndex(view.model().index(box.findData(value), 0))
        QTest.keyClick(view, Qt.Key.Key_Return)
        # Without a window manager, nothing hands the keyboard back after a pop-up.
        self.window.activateWindow()
        QApplication.processEvents()

    def menu(self, title):
        next(action for action in self.window.findChildren(QAction) if action.text() == title).trigger()
