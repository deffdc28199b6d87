"""What becomes of an error that nothing caught, on any thread: it is logged and shown, and work goes on."""

import sys
import threading
import traceback
from queue import SimpleQueue
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit

from viewer.errors import InputError, cause_of
from viewer.progress import Cancelled
from viewer.ui import error_log
from viewer.ui.identifiers import shown
from viewer.ui.main_window import MainWindow
from viewer.ui.tasks import message_for
from viewer.ui.widgets import button, column, label, row

_POLL_MS = 200


class _Report(NamedTuple):
    message: str
    # Empty for an error that is meant for the user.
    description: str = ""
    why_not_logged: str = ""


class UnexpectedErrors(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        # None until the window has been built.
        self.window: MainWindow | None = None
        self.dialog: QDialog | None = None
        # Only text crosses threads: a traceback would keep images and Qt objects alive.
        self._reports: SimpleQueue[_Report] = SimpleQueue()
        self._seen: set[str] = set()
        timer = QTimer(self, interval=_POLL_MS)
        timer.timeout.connect(self.show_reports)
        timer.start()

    def catch_all(self) -> None:
        sys.excepthook = lambda kind, error, trace: self.report(error)
        threading.excepthook = lambda caught: self.report(caught.exc_value)
        sys.unraisablehook = lambda caught: self.report(caught.exc_value)

    def report(self, error: BaseException | None) -> None:
        """From any thread."""
        if error is None or isinstance(error, Cancelled | SystemExit):
            return
        # An error in painting recurs with every frame. One dialog is enough; the notice bar takes the rest.
        if isinstance(error, InputError) or (description := error_log.describe(error)) in self._seen:
            self._reports.put(_Report(message_for(error)))
            return
        self._seen.add(description)
        why_not_logged = ""
        try:
            error_log.append(description)
        except OSError as failure:
            why_not_logged = cause_of(failure)
        self._reports.put(_Report(message_for(error), description, why_not_logged))
        if sys.stderr:
            # A desktop keeps a program's output in its own log, so only a terminal gets the message.
            print(
                "".join(traceback.format_exception(error)) if sys.stderr.isatty() else description,
                file=sys.stderr,
            )

    def show_reports(self) -> None:
        for report in dict.fromkeys(self._reports.get() for _ in range(self._reports.qsize())):
            if self.window and not report.description:
                self.window.notices.post_error(report.message)
            else:
                self._show_dialog(report)

    def _show_dialog(self, report: _Report) -> None:
        if self.dialog:
            self.dialog.close()
            self.dialog.deleteLater()
        if self.window is None:
            state = "Groundglass could not start. Your saved findings are untouched."
        elif self.window.store.path is None:
            state = "Findings are NOT being saved in this window: export them before you close it."
        else:
            state = (
                "Your findings are saved. You can go on working; if the window misbehaves, start it again."
            )
        path = str(error_log.log_path())
        where = (
            f"The log could not be written: {report.why_not_logged}."
            if report.why_not_logged
            else f"The log, which holds no names, ids or paths, is\n{shown(path, 'errors.log, beside your findings')}"
        )
        text = label(f"{report.message}\n\n{state}\n\n{where}", wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        details = QPlainTextEdit(report.description, readOnly=True)
        # Not modal: it must not take the mouse from a rectangle that is still being drawn.
        self.dialog = dialog = QDialog(self.window)
        dialog.setWindowTitle("Unexpected error")
        copy = button("Copy the log's location", lambda: QApplication.clipboard().setText(path))
        close = button("Close", dialog.accept)
        dialog.setLayout(column(text, (details, 1), row(copy, None, close), margin=14))
        close.setDefault(True)
        dialog.resize(600, 320)
        dialog.show()
