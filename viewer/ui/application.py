"""Starting Qt and the window."""

import os
import signal
import sys
from pathlib import Path
from string import Template

from PySide6.QtCore import QMessageLogContext, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QIcon, QPalette
from PySide6.QtWidgets import QApplication

from viewer import folders
from viewer.render import theme
from viewer.ui.garbage import Collector
from viewer.ui.main_window import MainWindow
from viewer.ui.tasks import reporting_errors
from viewer.ui.unexpected import UnexpectedErrors


def style_application(application: QApplication) -> None:
    application.setApplicationName("Groundglass")
    # By this name a Wayland desktop finds the window's icon.
    application.setDesktopFileName("groundglass")
    application.setWindowIcon(QIcon(str(folders.resources() / "icons" / "groundglass.svg")))
    application.setStyle("Fusion")
    font = application.font()
    if sys.platform.startswith("linux"):
        # Narrower than DejaVu, the usual default, where they are installed.
        font.setFamilies(["Inter", "Noto Sans", "Ubuntu", "Liberation Sans", font.family()])
    font.setPixelSize(13)
    application.setFont(font)
    palette = QPalette(theme.colour(theme.PANEL), theme.colour(theme.BACKGROUND))
    role = QPalette.ColorRole
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText), theme.TEXT),
        ((role.Base, role.AlternateBase), theme.BACKGROUND),
        ((role.PlaceholderText,), theme.MUTED),
        ((role.Highlight, role.Accent), "#1f6f80"),
        ((role.Link,), theme.ACCENT),
    ):
        for each in roles:
            palette.setColor(each, theme.colour(colour))
    application.setPalette(palette)
    application.setStyleSheet(
        Template((folders.resources() / "theme.qss").read_text("utf-8")).substitute(
            vars(theme), ICONS=(folders.resources() / "icons").as_posix()
        )
    )


def create_application() -> QApplication:
    qInstallMessageHandler(_report_qt_message)
    application = QApplication(sys.argv[:1])
    qInstallMessageHandler(None)
    style_application(application)
    Collector(application)
    # Workers hand the interpreter back sooner, so that painting stays smooth beside them.
    sys.setswitchinterval(0.0005)
    return application


def run_window(paths: list[Path], demo: bool = False) -> int:
    application = create_application()
    errors = UnexpectedErrors(application)
    errors.catch_all()
    try:
        errors.window = window = MainWindow()
    except Exception as error:
        errors.report(error)
        errors.show_reports()
        application.exec()
        return 1
    signal.signal(signal.SIGINT, lambda *_: window.close())
    with reporting_errors():
        if demo:
            window.read.opener.open_demo()
        elif paths:
            window.open_paths(paths)
        else:
            QTimer.singleShot(100, window.read.analyst.start)
    window.show()
    return application.exec()


def _report_qt_message(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
    """Ends with Qt's reason instead of an abort, as when the display cannot be reached."""
    if kind == QtMsgType.QtFatalMsg:
        print(
            "The window could not start: check that the display can be reached.", file=sys.stderr, flush=True
        )
        os._exit(1)
    # Qt blames this library for every failure to start; it has been checked already.
    if "xcb-cursor0" not in message:
        print(message, file=sys.stderr)
