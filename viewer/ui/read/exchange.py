"""Findings and pictures going out of the Read workspace, and files coming in."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication, QPixmap
from PySide6.QtWidgets import QFileDialog, QWidget

from viewer.errors import InputError
from viewer.exchange.words import counted
from viewer.findings.document import IMPORT
from viewer.findings.finding import Change, Finding
from viewer.findings.table import export_findings, not_yet_saved, read_findings
from viewer.opinion.vgg16_weights import FILE, install_weights
from viewer.progress import Progress
from viewer.ui.identifiers import Identifiers
from viewer.ui.notice_bar import Notice, NoticeBar
from viewer.ui.read.desk import Desk
from viewer.ui.tasks import Tasks
from viewer.ui.widgets import ask_open, ask_save


class Exchange(QObject):
    said = Signal(str)

    def __init__(self, desk: Desk, tasks: Tasks, notices: NoticeBar, parent: QWidget) -> None:
        super().__init__(parent)
        self._desk, self.tasks, self.notices, self._widget = desk, tasks, notices, parent

    def export_table(self, everything: bool) -> None:
        store = self._desk.store
        try:
            own = [] if everything else self._desk.session.findings_to_export()
            if store.is_empty() if everything else not own:
                raise InputError("There are no findings to export.")
        except InputError as error:
            self.notices.post_error(str(error))
            return
        diagnoses: dict[str, str] = {}
        try:
            diagnoses = store.diagnoses()
        except InputError as error:
            self.notices.post_error(f"The table will lack any diagnoses. {error}")
        title = "Export findings as an ROI table"
        if not (path := ask_save(self._widget, title, "findings.csv", "CSV table (*.csv)")):
            return

        def export(progress: Progress) -> str:
            export_findings(findings := own or store.everything(), path, diagnoses, progress)
            return f"Exported {counted(len(findings), 'finding')} to {path}"

        self.tasks.start(export, self.said.emit)

    def import_table(self, path: Path | None = None) -> None:
        if table := path or ask_open(self._widget, "Import an ROI table"):
            places = self._desk.session.findings.places()
            self.tasks.start(lambda progress: read_findings(table, places, progress), self.take_imported)

    def install_vgg16(self, from_folder: bool) -> None:
        name = from_folder and QFileDialog.getExistingDirectory(self._widget, f"The folder that holds {FILE}")
        if name or not from_folder:
            work = partial(install_weights, Path(name) if name else None)
            self.tasks.start(work, lambda _: self.said.emit("VGG16 is installed."))

    def copy_picture(self, picture: QPixmap) -> None:
        QGuiApplication.clipboard().setPixmap(picture)
        self.said.emit(f"The view is copied.{self._caution()}")

    def save_picture(self, picture: QPixmap) -> None:
        kinds = "PNG picture (*.png);;JPEG picture (*.jpg)"
        if not (path := ask_save(self._widget, "Save the view", "view.png", kinds)):
            return
        image, remark = picture.toImage(), f"The view is saved as {path}.{self._caution()}"

        def save(_: Progress) -> None:
            if not image.save(str(path), quality=95 if path.suffix.lower() != ".png" else -1):
                raise InputError(f"Cannot write {path}: check the folder, and that it ends in .png or .jpg.")

        self.tasks.start(save, lambda _: self.said.emit(remark), visible=False)

    @staticmethod
    def _caution() -> str:
        return "" if Identifiers.hidden else " It shows the patient's name and id; H hides them."

    def take_imported(self, outcome: tuple[list[Finding], list[str]]) -> None:
        store = self._desk.store
        seen = store.revision()

        def take(fresh: list[Finding]) -> None:
            # The same table may have been imported meanwhile.
            if store.revision() == seen:
                self._save_imported(fresh, *outcome)
            else:
                self.take_imported(outcome)

        self.tasks.start(lambda _: not_yet_saved(outcome[0], store), take, visible=False)

    def _save_imported(self, fresh: list[Finding], findings: list[Finding], failures: list[str]) -> None:
        session = self._desk.session
        if fresh and not session.commit(IMPORT, [Change(None, finding) for finding in fresh]):
            return
        parts = [f"Imported {counted(len(fresh), 'finding')}."]
        if len(fresh) < len(findings):
            known = len(findings) - len(fresh)
            parts.append(f"{known} {'was' if known == 1 else 'were'} there already.")
        here = [finding for finding in fresh if session.findings.get(finding.id)]
        if len(here) < len(fresh):
            parts.append(f"{len(fresh) - len(here)} will show when their series is opened.")
        if failures:
            parts.append(f"{counted(len(failures), 'row')} failed: {failures[0]}.")
        self.notices.post(Notice(" ".join(parts), failures[1:], severe=bool(failures), topic="import"))
        if here:
            session.select(here[0])
