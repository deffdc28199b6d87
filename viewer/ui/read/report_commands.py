"""The commands that take the open series' findings out as a report, DICOM results or masks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydicom import Dataset
from PySide6.QtCore import QObject, QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QMenu

from viewer import folders
from viewer.errors import InputError, blaming
from viewer.exchange.report.request import Request
from viewer.exchange.words import counted
from viewer.progress import Progress
from viewer.ui.actions import add_action, add_toggle
from viewer.ui.identifiers import Identifiers, shown
from viewer.ui.notice_bar import Notice
from viewer.ui.read.report_source import ReportSource
from viewer.ui.read.results_offer import ResultsOffer
from viewer.ui.read.workspace import ReadWorkspace
from viewer.ui.tasks import Task
from viewer.ui.widgets import ask_output_folder, ask_save

# Numba, SciPy and highdicom are slow to import, so a worker does that.
if TYPE_CHECKING:
    from viewer.exchange.report.contents import Report

# Work that gives the objects for a PACS, and what the reader must know before sending them.
MakeResults = Callable[[Progress], tuple[Sequence[Dataset], Sequence[str]]]

_FILE_NAMES = {"sr": "report.dcm", "seg": "segmentation.dcm", "automatic": "automatic-opacities.dcm"}


class ReportCommands(QObject):
    def __init__(self, menu: QMenu, read: ReadWorkspace) -> None:
        super().__init__(read)
        self._read, self._tasks, self._notices = read, read.exchange.tasks, read.exchange.notices
        self._preferences = read.analyst.preferences
        self._copying: Task | None = None
        self._source, self.offer = ReportSource(read), ResultsOffer(read)
        menu.addSeparator()
        # These need an open series.
        self.actions = [
            add_action(menu, "Copy the report", self._guarded(self._copy), "Ctrl+R"),
            add_action(menu, "Save the report as PDF…", self._guarded(self._save_pdf), "Ctrl+P"),
            add_action(menu, "Export DICOM results…", self._guarded(self._export_dicom)),
            add_action(menu, "Export NIfTI masks…", self._guarded(self._export_masks)),
        ]
        self.options = options = menu.addMenu("Report options")
        self.anonymous = add_toggle(options, "Leave out identifiers", self._set_anonymous)
        self.automatic = add_toggle(options, "Add the automatic opacities to masks", self._set_automatic)
        self.automatic.setChecked(self._preferences.automatic_masks)
        add_action(menu, "Import DICOM results…", self.offer.browse)
        read.identifiers.changed.connect(self._follow_identifiers)
        self._follow_identifiers()

    def results_for_pacs(self) -> MakeResults:
        """Call this on the window's thread, and what it returns on a worker. Either may raise `InputError`.

        The objects always name their patient: a PACS could not file them otherwise.
        """
        automatic = self.automatic.isChecked()
        build = self._source.prepare(identifiers=True, may_be_empty=automatic)[1]

        def work(progress: Progress) -> tuple[list[Dataset], list[str]]:
            from viewer.exchange.report.sentences import side_conflicts
            from viewer.exchange.results.objects import dicom_results

            results = dicom_results(report := build(progress), progress, automatic=automatic)
            return list(results.datasets.values()), [*side_conflicts(report), *results.remarks]

        return work

    def _set_anonymous(self, anonymous: bool) -> None:
        self._preferences.anonymous_reports = anonymous
        self._preferences.save()

    def _set_automatic(self, automatic: bool) -> None:
        self._preferences.automatic_masks = automatic
        self._preferences.save()

    def _follow_identifiers(self) -> None:
        """What is hidden on screen stays out of files too."""
        self.anonymous.setChecked(Identifiers.hidden or self._preferences.anonymous_reports)
        self.anonymous.setEnabled(not Identifiers.hidden)

    def _guarded(self, command: Callable[[], None]) -> Callable[[], None]:
        def run() -> None:
            try:
                command()
            except InputError as error:
                self._notices.post_error(str(error))

        return run

    def _prepare(
        self, may_be_empty: bool = False, opinions: bool = True
    ) -> tuple[Request, Callable[[Progress], Report]]:
        return self._source.prepare(not self.anonymous.isChecked(), may_be_empty, opinions)

    def _copy(self) -> None:
        # Otherwise a quick paste would put the previous patient's report into this one's.
        QGuiApplication.clipboard().clear()
        if self._copying:
            self._copying.abandon()
        build = self._prepare()[1]

        def copy(report: Report) -> None:
            from viewer.exchange.report.sentences import report_text

            QGuiApplication.clipboard().setText(report_text(report))
            self._done(report, f"The report of {counted(len(report.entries), 'finding')} is copied.")

        self._copying = self._tasks.start(build, copy)

    def _save_pdf(self) -> None:
        request, build = self._prepare()
        name = f"{request.file_stem('report')}.pdf"
        if not (path := ask_save(self._read, "Save the report", name, "PDF document (*.pdf)")):
            return

        def work(progress: Progress) -> Report:
            from viewer.render.report_pdf import save_pdf

            save_pdf(report := build(progress), path, progress)
            return report

        def done(report: Report) -> None:
            self._done(report, f"The report is saved{_where('as', path)}.", names_patient=True)
            show = partial(QDesktopServices.openUrl, QUrl.fromLocalFile(path))
            self._notices.post(Notice("The PDF is ready.", remedy=("Open it", show), topic="pdf"))

        self._tasks.start(work, done)

    def _export_dicom(self) -> None:
        automatic = self.automatic.isChecked()

        def write(report: Report, folder: Path, progress: Progress) -> list[str]:
            from viewer.exchange.results.objects import dicom_results, save_dataset

            results = dicom_results(report, progress, automatic=automatic)
            with blaming(f"Cannot write to {folder}", OSError):
                folder.mkdir()
            for kind, dataset in results.datasets.items():
                save_dataset(dataset, folder / _FILE_NAMES[kind])
            return results.remarks

        self._export("results", write, is_dicom=True)

    def _export_masks(self) -> None:
        automatic = self.automatic.isChecked()

        def write(report: Report, folder: Path, progress: Progress) -> list[str]:
            from viewer.exchange.results.nifti_masks import save_masks

            return save_masks(report, folder, automatic, progress)

        self._export("masks", write, is_dicom=False)

    def _export(
        self, what: str, write: Callable[[Report, Path, Progress], list[str]], is_dicom: bool
    ) -> None:
        request, build = self._prepare(may_be_empty=self.automatic.isChecked(), opinions=is_dicom)
        if not (parent := ask_output_folder(self._read, f"Where to put a folder of {what}")):
            return
        folder = folders.unused(parent / request.file_stem(what))

        def work(progress: Progress) -> tuple[Report, list[str]]:
            report = build(progress)
            return report, write(report, folder, progress)

        def done(outcome: tuple[Report, list[str]]) -> None:
            self._done(
                outcome[0], f"The {what} are saved{_where('in', folder)}.", outcome[1], names_patient=is_dicom
            )

        self._tasks.start(work, done)

    def _done(
        self, report: Report, text: str, remarks: Sequence[str] = (), names_patient: bool = False
    ) -> None:
        from viewer.exchange.report.sentences import side_conflicts

        if not report.has_identifiers:
            text += " Identifiers and notes are left out."
        elif names_patient:
            text += " The patient is named; see File › Report options."
        self._read.said.emit(text)
        if warnings := [*side_conflicts(report), *remarks]:
            more = f" And {len(warnings) - 2} more." * (len(warnings) > 2)
            self._notices.post(Notice(" ".join(warnings[:2]) + more, warnings[2:], topic="report"))


def _where(word: str, path: Path) -> str:
    return shown(f" {word} {path}", "")
