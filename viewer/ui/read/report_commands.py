"""The commands that take the open series' findings out as a report, DICOM results or masks."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydicom import Dataset
from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMenu

from viewer import folders
from viewer.errors import InputError, blaming
from viewer.exchange.report.request import Options, Request
from viewer.exchange.words import counted
from viewer.opinion.library import DEFAULT_OF_KIND, NODULE_MODELS, find_model, model_files
from viewer.opinion.model import Model, load_model
from viewer.progress import Cancelled, Progress
from viewer.ui.actions import add_action, add_toggle
from viewer.ui.identifiers import Identifiers, shown
from viewer.ui.notice_bar import Notice
from viewer.ui.read.results_offer import ResultsOffer
from viewer.ui.read.workspace import ReadWorkspace
from viewer.ui.tasks import Task
from viewer.ui.widgets import ask_save

# Numba, SciPy and highdicom are slow to import, so a worker does that.
if TYPE_CHECKING:
    from viewer.exchange.report.contents import Report

# Work that gives the objects for a PACS, and what the reader must know before sending them.
MakeResults = Callable[[Progress], tuple[Sequence[Dataset], Sequence[str]]]

_FILE_NAMES = {"sr": "report.dcm", "seg": "segmentation.dcm", "automatic": "automatic-opacities.dcm"}
_WAIT_SECONDS = 0.02


class ReportCommands(QObject):
    def __init__(self, menu: QMenu, read: ReadWorkspace) -> None:
        super().__init__(read)
        self._read, self._tasks, self._notices = read, read.exchange.tasks, read.exchange.notices
        self._preferences = read.analyst.preferences
        self._copying: Task | None = None
        self.offer = ResultsOffer(read)
        menu.addSeparator()
        # These need an open series.
        self.actions = [
            add_action(menu, "Copy the report", self._guarded(self._copy), "Ctrl+R"),
            add_action(menu, "Save the report as PDF…", self._guarded(self._save_pdf), "Ctrl+P"),
            add_action(menu, "Export DICOM results…", self._guarded(self._export_dicom)),
            add_action(menu, "Export NIfTI masks…", self._guarded(self._export_masks)),
        ]
        options = menu.addMenu("Report options")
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
        build = self._prepare(identifiers=True, may_be_empty=automatic)[1]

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
        self, identifiers: bool | None = None, may_be_empty: bool = False, opinions: bool = True
    ) -> tuple[Request, Callable[[Progress], Report]]:
        """The series as it is now, and the work that makes its report."""
        session, analyst = self._read.session, self._read.analyst
        if session.series is None:
            raise InputError("No series is open.")
        findings = session.findings_to_export()
        if not session.is_whole:
            raise InputError(
                "The series is still loading, so findings could be missing. Try again in a moment."
            )
        if not findings and not may_be_empty:
            raise InputError("This series has no findings to report.")
        typing = session.selected_id if analyst.labelling else None
        options = Options(
            not self.anonymous.isChecked() if identifiers is None else identifiers,
            analyst.preferences.recipe,
            {f.id for f in findings if analyst.preferences.blind and (not f.label or f.id == typing)},
            {analyst.model: analyst.prior} if analyst.model and analyst.prior is not None else {},
        )
        indices = {digest: index for index, digest in session.digests.items()}
        damaged = self._read.opener.scan.damaged(session.series.stack)
        request = Request.of(session.series, findings, indices, session.store, options, damaged)
        models = self._models_in_use({f.kind for f in findings} if opinions else set())

        def build(progress: Progress) -> Report:
            from viewer.exchange.report.contents import build_report

            loaded = [load_model(find_model(each)) if isinstance(each, str) else each for each in models]
            return build_report(request, loaded, progress)

        return request, build

    def _models_in_use(self, kinds: set[str]) -> list[Model | str]:
        """Those that the panels show for these kinds of rectangle; a name or a file where it is not at hand."""
        analyst = self._read.analyst
        at_hand = analyst.nodule_models | ({analyst.model_key: analyst.model} if analyst.model else {})
        keys = [*NODULE_MODELS] * ("nodule" in kinds)
        for kind in (kind for kind in DEFAULT_OF_KIND if kind in kinds):
            chosen = analyst.preferences.model_of_kind.get(kind, "")
            # As in the panel, the shipped one answers once the reader's own is gone.
            is_there = chosen in at_hand or chosen in model_files() or Path(chosen).is_file()
            keys.append(chosen if is_there else DEFAULT_OF_KIND[kind])
        keys += [analyst.model_key] * (analyst.asks_slice and bool(kinds))
        return [at_hand.get(key, key) for key in dict.fromkeys(keys)]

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
        if path := ask_save(self._read, "Save the report", name, "PDF document (*.pdf)"):
            self._tasks.start(build, partial(self._draw_pdf, path))

    def _draw_pdf(self, path: Path, report: Report) -> None:
        """Qt draws on this thread, a part at each poll. The worker only waits, so that Cancel works as ever."""
        from viewer.render.report_pdf import saving_pdf

        over = threading.Event()

        def wait(progress: Progress) -> None:
            while not over.wait(_WAIT_SECONDS):
                progress.check()

        def draw() -> None:
            if over.is_set():
                return
            is_paused = False
            try:
                is_paused = next(parts, True) is None
                if not is_paused:
                    self._done(report, f"The report is saved{_where('as', path)}.", names_patient=True)
            except Cancelled:
                pass
            except InputError as error:
                self._notices.post_error(str(error))
            finally:
                if not is_paused:
                    over.set()

        task = self._tasks.start(wait, lambda _: None, on_poll=draw, on_cancelled=lambda: parts.close())
        parts = saving_pdf(report, path, task.progress)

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
        if not (parent := QFileDialog.getExistingDirectory(self._read, f"Where to put a folder of {what}")):
            return
        folder = folders.unused(Path(parent) / request.file_stem(what))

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
