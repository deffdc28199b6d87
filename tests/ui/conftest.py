import gc
import threading

import pytest
from PySide6.QtWidgets import QFileDialog

from tests.ui.reader import Reader
from viewer.ui.application import style_application


@pytest.fixture(scope="session", autouse=True)
def styled(qapp):
    style_application(qapp)


@pytest.fixture
def start(qtbot):
    """Starts the application anew on each call; fails the test if a worker outlives it."""
    readers = []

    def start_application(*paths):
        readers.append(Reader(qtbot, paths))
        return readers[-1]

    gc.disable()
    yield start_application
    for reader in readers:
        reader.window.close()
        reader.window.deleteLater()
    qtbot.wait(1)
    gc.collect()
    gc.enable()
    qtbot.waitUntil(lambda: not [thread for thread in threading.enumerate() if thread.name == "task"])


@pytest.fixture
def reader(start, phantom_folder):
    return start(phantom_folder)


@pytest.fixture
def answer_dialogs(monkeypatch):
    def answer(path):
        for name in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))

    return answer
