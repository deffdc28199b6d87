import os
import sys
import threading

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLabel

from tests.samples import GROUND_GLASS, OTHER_GROUND_GLASS
from tests.ui.reader import SHIFT
from viewer.errors import InputError
from viewer.findings.store import Store, open_store
from viewer.ui import error_log
from viewer.ui.identifiers import Identifiers
from viewer.ui.unexpected import UnexpectedErrors

pytestmark = pytest.mark.qt_no_exception_capture

SECRETS = ("Doe^Jane", "MRN0042", "scans", os.sep)


def fail(*_):
    try:
        raise FileNotFoundError(2, "No such file", "/scans/Doe^Jane/1.dcm")
    except OSError as error:
        error.add_note("MRN0042")
        raise KeyError("MRN0042") from error


class FailsWhenFreed:
    __del__ = fail


@pytest.fixture
def watch(monkeypatch):
    def watch_window(window):
        for owner, hook in ((sys, "excepthook"), (sys, "unraisablehook"), (threading, "excepthook")):
            monkeypatch.setattr(owner, hook, getattr(owner, hook))
        errors = UnexpectedErrors(window)
        errors.window = window
        errors.catch_all()
        return errors

    return watch_window


def words(errors):
    errors.show_reports()
    assert errors.dialog.isVisible()
    return errors.dialog.findChild(QLabel).text()


PLACES = {
    "the window's thread": lambda window: QTimer.singleShot(0, fail),
    "a task": lambda window: window.tasks.start(fail, print),
    "an abandoned task": lambda window: window.tasks.start(fail, print).abandon(),
    "a task's callback": lambda window: window.tasks.start(str, fail),
    "a plain thread": lambda window: threading.Thread(target=fail).start(),
    "a finaliser": lambda window: FailsWhenFreed(),
}


@pytest.mark.parametrize("place", PLACES)
def test_an_error_anywhere_is_shown_and_logged_without_identifiers(start, watch, qtbot, capsys, place):
    window = start().window
    errors = watch(window)
    PLACES[place](window)
    qtbot.waitUntil(lambda: errors.show_reports() or errors.dialog is not None)
    assert str(error_log.log_path()) in words(errors)
    log = error_log.log_path().read_text()
    assert "KeyError" in log and "FileNotFoundError ENOENT" in log and " in fail" in log
    everything = log + capsys.readouterr().err + window.notices.text.text()
    assert [secret for secret in SECRETS if secret in everything] == []


def test_an_error_in_the_middle_of_a_drag_loses_no_finding(reader, watch, qtbot):
    errors, rect = watch(reader.window), OTHER_GROUND_GLASS
    reader.draw(GROUND_GLASS)
    reader.press(rect.x, rect.y, SHIFT)
    reader.move(rect.right, rect.bottom)
    QTimer.singleShot(0, fail)
    qtbot.waitUntil(lambda: errors.dialog is not None)
    assert "Your findings are saved" in words(errors) and QApplication.activeModalWidget() is None
    reader.release(rect.right, rect.bottom)
    store = open_store()
    assert [finding.rect for finding in store.everything()] == [GROUND_GLASS, rect]
    store.close()


def test_a_recurring_error_is_logged_once_and_holds_up_no_other_task(start, watch, qtbot):
    window, results, over = start().window, [], threading.Event()
    errors = watch(window)
    window.tasks.start(lambda _: over.wait(5), results.append, on_poll=fail)
    window.tasks.start(lambda _: over.set(), results.append)
    qtbot.waitUntil(lambda: len(results) == 2)
    assert "KeyError" in words(errors)
    errors.dialog.close()
    window.tasks.start(str, results.append, on_poll=fail)
    qtbot.waitUntil(lambda: len(results) == 3)
    errors.show_reports()
    assert not errors.dialog.isVisible() and "KeyError" in window.notices.text.text()
    assert error_log.log_path().read_text().count("KeyError") == 1


def test_bad_input_is_a_notice_and_stays_out_of_the_log(start, watch):
    window = start().window
    errors = watch(window)
    errors.report(InputError("Doe^Jane.dcm is cut short"))
    errors.show_reports()
    assert "cut short" in window.notices.text.text()
    assert errors.dialog is None and not error_log.log_path().exists()


def test_the_dialog_claims_nothing_that_is_not_so(start, watch, monkeypatch):
    window = start().window
    errors = watch(window)
    monkeypatch.setattr(Identifiers, "hidden", True)
    errors.report(ValueError())
    assert "errors.log" in words(errors) and os.sep not in words(errors)
    error_log.log_path().unlink()
    error_log.log_path().mkdir()
    window.store.close()
    window.store = Store(None)
    errors.report(KeyError())
    assert "NOT being saved" in words(errors) and "could not be written" in words(errors)


def test_the_log_is_private_and_bounded(home, monkeypatch):
    monkeypatch.setattr(error_log, "MAX_BYTES", 500)
    for _ in range(50):
        error_log.append(error_log.describe(ExceptionGroup("Doe^Jane", [ValueError("MRN0042")])))
    assert sorted(path.name for path in home.iterdir()) == ["errors.log", "errors.log.old"]
    for path in home.iterdir():
        assert "Caused by ValueError\n" in path.read_text() and path.stat().st_size < 700
        assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600
