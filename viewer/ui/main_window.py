"""The window: menus, messages and progress around the workspaces."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QResizeEvent
from PySide6.QtWidgets import (
    QDialog,
    QMainWindow,
    QProgressBar,
    QStackedWidget,
    QTabBar,
    QTextBrowser,
    QWidget,
)

from viewer import DISCLAIMER, __version__
from viewer.errors import InputError
from viewer.findings.store import Store, open_store, unsaved_store
from viewer.opinion.model import SUFFIX
from viewer.progress import Progress
from viewer.ui.actions import add_action, fit_captions, key_sheet
from viewer.ui.notice_bar import NoticeBar
from viewer.ui.pacs.commands import PacsCommands
from viewer.ui.pacs.incomplete_banner import IncompleteBanner
from viewer.ui.preferences import load_preferences
from viewer.ui.read.commands import ReadCommands
from viewer.ui.read.workspace import ReadWorkspace
from viewer.ui.tasks import Tasks
from viewer.ui.widgets import button, column, framed, label, row, show_progress

if TYPE_CHECKING:
    from viewer.ui.study.workspace import StudyWorkspace

_REMARK_MS = 8000


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Groundglass")
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.preferences = load_preferences()
        self.tasks, self.notices = Tasks(self), NoticeBar()
        # Unlike a notice, this cannot be dismissed.
        self.unsaved = label(role="warning", wrap=True)
        self.unsaved.setMargin(6)
        self.unsaved.hide()
        self.store = self._open_store()
        self.read = ReadWorkspace(self.store, self.tasks, self.notices, self.preferences)
        self.workspaces = QStackedWidget()
        self.workspaces.addWidget(self.read)
        self.workspaces.addWidget(
            framed(column(None, row(None, label("Getting ready…", "muted"), None), None), "page")
        )
        # Built on first use: its libraries take a second to import.
        self.study: StudyWorkspace | None = None
        self._study_asked = False
        self.incomplete = IncompleteBanner(self.read.desk)
        self.setCentralWidget(
            framed(column(self.unsaved, self.incomplete, self.notices, (self.workspaces, 1), spacing=0))
        )
        self._add_commands()
        self._add_status_bar()
        self.tasks.failed.connect(self.notices.post_error)
        self.read.said.connect(self.say)
        if not self.restoreGeometry(QByteArray(self.preferences.geometry)):
            self.resize(self.screen().availableSize())
            self.setWindowState(Qt.WindowState.WindowMaximized)

    def open_paths(self, paths: list[Path]) -> None:
        """Scans are opened, tables imported and models used."""
        tables = [path for path in paths if path.suffix.lower() == ".csv" and path.is_file()]
        models = [path for path in paths if path.suffix.lower() == SUFFIX]
        scans = [path for path in paths if path not in tables and path not in models]
        if scans:
            self.read.opener.open(scans)
        for table in tables:
            if self.study and self.study.isVisible():
                self.study.open_table(table)
            else:
                self.read.exchange.import_table(table)
        for model in models[-1:]:
            self.read.analyst.use_model(str(model.absolute()))

    def say(self, remark: str) -> None:
        self.statusBar().showMessage(remark, _REMARK_MS)

    def resizeEvent(self, event: QResizeEvent) -> None:
        fit_captions(self.toolbar, event.size().width())
        super().resizeEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self.isVisible():
            for session in self.read.desk.sessions:
                session.catch_up()
        super().changeEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_paths([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])
        # Never a move: the source would delete the scan.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.preferences.geometry = bytes(self.saveGeometry().data())
        self.read.opener.remember_place()
        self.preferences.save()
        self.hide()
        self.read.views.stop_cine()
        self.tasks.shut_down()
        self.store.close()
        event.accept()

    def _open_store(self) -> Store:
        try:
            return open_store()
        except InputError as error:
            self.unsaved.setText(f"Findings are NOT being saved: export them before you close. {error}")
            self.unsaved.show()
            return unsaved_store()

    def _add_commands(self) -> None:
        self.menus = {
            name: self.menuBar().addMenu(f"&{name}")
            for name in ("File", "Edit", "View", "Image", "Go", "Tools", "PACS", "Help")
        }
        self.toolbar = self.addToolBar("Tools")
        self.toolbar.setMovable(False)
        self.toolbar.setIconSize(QSize(18, 18))
        self.commands = ReadCommands(self.read, self.preferences, self.menus, self.toolbar)
        self.pacs = PacsCommands(self.read, self.tasks, self.notices, self.preferences, self.menus["PACS"])
        self.pacs.set_results(self.commands.reports.results_for_pacs)
        self.menuBar().setCornerWidget(self.pacs.priors_button)
        self.switch = QTabBar(drawBase=False, expanding=False)
        self.switch.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.menus["View"].addSeparator()
        for index, title in enumerate(("Read", "Study")):
            self.switch.addTab(title)
            add_action(
                self.menus["View"],
                f"{title} workspace",
                partial(self.switch.setCurrentIndex, index),
                f"Ctrl+{index + 1}",
            )
        self.switch.currentChanged.connect(self._show_workspace)
        corner = self.addToolBar("Workspaces")
        corner.setMovable(False)
        corner.addWidget(framed(row(None, self.switch)))
        self.read.opener.scanned.connect(lambda: self.switch.setCurrentIndex(0))
        self.menus["File"].addSeparator()
        add_action(self.menus["File"], "Quit", self.close, "Ctrl+Q")
        add_action(self.menus["Help"], "Mouse and keys", self._show_keys, "F1")
        self.menus["Help"].addAction(f"Groundglass {__version__}").setEnabled(False)

    def _show_workspace(self, index: int) -> None:
        reading = index == 0
        self.workspaces.setCurrentIndex(0 if reading else self.workspaces.count() - 1)
        self.toolbar.setVisible(reading)
        self.commands.set_active(reading)
        self.pacs.set_active(reading)
        if reading:
            self.read.views.current.setFocus()
        elif not self._study_asked:
            self._study_asked = True
            self.tasks.start(
                lambda _: import_module("viewer.ui.study.workspace"),
                lambda _: self._add_study(),
                visible=False,
            )

    def _add_study(self) -> None:
        from viewer.ui.study.workspace import StudyWorkspace

        self.study = study = StudyWorkspace(self.store, self.tasks, self.notices)
        self.study.said.connect(self.say)
        self.study.roi_opened.connect(self.read.opener.open_roi)
        self.study.model_adopted.connect(self._adopt_model)
        study.state.turns.add(self, partial(self._place_study, study))

    def _place_study(self, study: QWidget) -> None:
        self.workspaces.addWidget(study)
        self._show_workspace(self.switch.currentIndex())

    def _adopt_model(self, name: str) -> None:
        self.read.analyst.use_model(name)
        self.switch.setCurrentIndex(0)

    def _add_status_bar(self) -> None:
        self._stage, self._bar = label(role="small"), QProgressBar(textVisible=False)
        self._bar.setFixedWidth(180)
        self.cancel = button("Cancel", self.tasks.cancel_visible, "small")
        self.cancel.setFixedWidth(60)
        self.cancel.setStyleSheet("padding: 0 7px; font-size: 11px")
        self.progress = framed(row(self._stage, self._bar, self.cancel))
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setFixedHeight(23)
        self.statusBar().addPermanentWidget(self.progress)
        self.statusBar().addPermanentWidget(label(f"   {DISCLAIMER} ", "small"))
        self.progress.hide()
        self.tasks.progressed.connect(self._show_progress)

    def _show_progress(self, progress: Progress | None) -> None:
        self.progress.setVisible(progress is not None)
        if progress:
            show_progress(progress, self._stage.setText, self._bar)

    def _show_keys(self) -> None:
        dialog, sheet = QDialog(self), QTextBrowser()
        dialog.setWindowTitle("Mouse and keys")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        sheet.setHtml(key_sheet(self.menus))
        dialog.setLayout(column(sheet, row(None, button("Close", dialog.accept)), margin=10))
        dialog.resize(560, 620)
        dialog.show()
