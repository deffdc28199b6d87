"""The Study workspace: from labelled ROIs to a validated model."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices, QShowEvent
from PySide6.QtWidgets import QFrame

from viewer import folders
from viewer.errors import blaming
from viewer.exchange.study_report import Extras, save_report, save_tables, tabulate
from viewer.exchange.words import counted
from viewer.findings.store import Store
from viewer.learning.final_model import save_model
from viewer.learning.measurement import Sample
from viewer.learning.study import Key, Study
from viewer.learning.summary import LEVEL_TITLES, choice_title, headline
from viewer.opinion import library
from viewer.opinion.model import SUFFIX
from viewer.progress import Progress
from viewer.render.study_files import drawing_files, save_plots_apart, study_drawings
from viewer.ui.identifiers import shown
from viewer.ui.notice_bar import Notice, NoticeBar
from viewer.ui.read.session import Guest
from viewer.ui.study.cohort_page import CohortPage
from viewer.ui.study.model_dialog import ModelDialog
from viewer.ui.study.result_pages import ReaderPage, ResultsPage, SubgroupPage
from viewer.ui.study.setup_panel import SetupPanel
from viewer.ui.study.state import StudyState
from viewer.ui.study.tabs import Tabs
from viewer.ui.tasks import Tasks
from viewer.ui.widgets import (
    ask_output_folder,
    ask_save,
    button,
    chooser,
    column,
    fill,
    framed,
    label,
    row,
    tooltip,
)

_PROTOCOLS = {"patient": "Cross-validation", "external": "External test"}


class StudyWorkspace(QFrame):
    # A `Source` and a `Guest`.
    roi_opened = Signal(object, object)
    # The name of a model among the user's own.
    model_adopted = Signal(str)
    said = Signal(str)

    def __init__(self, store: Store, tasks: Tasks, notices: NoticeBar) -> None:
        super().__init__()
        self.setObjectName("page")
        self._tasks, self._notices = tasks, notices
        self.state = state = StudyState(store, tasks, self)
        self.setup = SetupPanel(state)
        self.tabs = Tabs(state)
        self.headline, self.warning = label(wrap=True), label(role="warning", wrap=True)
        self.choice, self.level, self.protocol = chooser(), chooser(), chooser()
        self.use = button("Use this model", lambda: self._ask_model("Use this model", self._adopt), "primary")
        self.save = button("Save model…", lambda: self._ask_model("Save model", self._save_model))
        self.export = button(
            "Export all…", self._export, tip="Every table and plot, and a report, into a folder"
        )
        self._report = Path()
        self.open_report = button(
            "Open the report", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(self._report))
        )
        actions = row(
            label("Showing", "muted"),
            (self.choice, 5),
            (self.level, 2),
            (self.protocol, 3),
            None,
            self.open_report,
            self.export,
            self.save,
            self.use,
        )
        self._summary = framed(column(self.headline, self.warning, actions, margin=10))
        self.setLayout(row(self.setup, (column(self._summary, (self.tabs, 1), spacing=0), 1), spacing=1))
        for box in (self.choice, self.level, self.protocol):
            box.activated.connect(self._choose_result)
        state.roi_asked.connect(self._open_roi)
        self.setup.diagnosed.connect(self._report_diagnoses)
        # That tab says why, if the method does not suit the cohort.
        self.setup.preset.activated.connect(lambda: self.tabs.open(CohortPage))
        self._shown: Study | None = None
        state.results_changed.connect(self._show_results)
        for signal in (state.cohort_changed, state.settings_changed):
            signal.connect(self._show_warning)
        self._show_results()

    def open_table(self, path: Path) -> None:
        self.state.load(str(path.absolute()))
        self.tabs.open(CohortPage)

    def showEvent(self, event: QShowEvent) -> None:
        self.state.turns.add(self, self.state.catch_up)
        self.tabs.fill_current()

    def _report_diagnoses(self, summary: str, complete: bool) -> None:
        if complete:
            self.said.emit(summary)
        else:
            self._notices.post(Notice(summary, topic="diagnoses"))

    def _choose_result(self) -> None:
        if study := self.state.study:
            choice = list(study.validated)[self.choice.currentData()]
            self.state.show(Key(choice, self.protocol.currentData(), self.level.currentData()))

    def _show_results(self) -> None:
        study, key = self.state.study, self.state.key
        self._summary.setVisible(study is not None)
        if study is None or key is None:
            return
        choices = list(study.validated)
        fill(
            self.choice,
            ((choice_title(choice), k) for k, choice in enumerate(choices)),
            choices.index(key.choice),
        )
        fill(self.level, ((LEVEL_TITLES[level], level) for level in study.levels(key.protocol)), key.level)
        fill(
            self.protocol,
            ((title, name) for name, title in _PROTOCOLS.items() if study.levels(name)),
            key.protocol,
        )
        self.protocol.setVisible(self.protocol.count() > 1)
        if study is not self._shown:
            self._shown = study
            self.open_report.hide()
            self.headline.setText(" ".join(headline(study)))
            usable = study.cohort.inputs.function != "table"
            self.use.setEnabled(usable)
            why_not = (
                "Read needs features that it can compute from pixels; this model learnt from other columns."
            )
            self.use.setToolTip(tooltip("Make it the second opinion in Read" if usable else why_not))
            self.tabs.open(ResultsPage)
            self._show_warning()
            if problems := study.external.problems() if study.external else []:
                self._notices.post(
                    Notice(f"{counted(len(problems), 'external row')} failed: {problems[0]}.", problems[1:])
                )

    def _show_warning(self) -> None:
        if study := self.state.study:
            alarms = [check.name for check in study.checks if check.alarm]
            stale = (
                "The cohort or the settings have changed since this study ran. "
                * self.state.results_are_stale
            )
            found = (
                f"The audit found {counted(len(alarms), 'problem')}: {'; '.join(alarms)}." if alarms else ""
            )
            self.warning.setText(stale + found)
            self.warning.setVisible(bool(stale or found))

    def _open_roi(self, sample: Sample) -> None:
        if sample.source is None or sample.rect is None:
            self._notices.post(
                Notice(f"Row {sample.row.number} has features but no image, so it cannot be opened.")
            )
            return
        kind = sample.cell("kind").lower() or (self.state.cohort.kind if self.state.cohort else "opacity")
        kind = "opacity" if kind == "slice" else kind
        self.roi_opened.emit(
            sample.source, Guest(sample.digest, sample.rect, kind, f"Study row {sample.row.number}")
        )

    def _ask_model(self, verb: str, then: Callable[[Study, str, bool], None]) -> None:
        if study := self.state.study:
            ModelDialog(self, study, verb, lambda name, best: then(study, name, best)).open()

    def _adopt(self, study: Study, name: str, best: bool) -> None:
        def work(progress: Progress) -> Path:
            with blaming(f"Cannot create {library.user_folder()}", OSError):
                folders.ensure_home()
                library.user_folder().mkdir(0o700, exist_ok=True)
            save_model(study, name, path := library.unused_file(name), best, progress)
            return path

        def done(path: Path) -> None:
            self._say_saved(path)
            self.model_adopted.emit(path.stem)

        self._tasks.start(work, done)

    def _save_model(self, study: Study, name: str, best: bool) -> None:
        if path := ask_save(
            self, "Save the model", library.unused_file(name).name, f"Groundglass model (*{SUFFIX})"
        ):
            self._tasks.start(
                lambda progress: save_model(study, name, path, best, progress),
                lambda _: self._say_saved(path),
            )

    def _say_saved(self, path: Path) -> None:
        self.said.emit(f"The model is saved{shown(f' as {path}', '')}.")

    def _export(self) -> None:
        study = self.state.study
        parent = ask_output_folder(self, "Where to put a folder of the study's results")
        if not study or not parent:
            return
        folder = folders.unused(parent / "study")
        # What the reader has set up in the tabs goes into the report, for the cohort that has those columns.
        known = {*study.cohort.measurement.columns, *study.cohort.feature_names}
        subgroups, readings = self.tabs.page(SubgroupPage), self.tabs.page(ReaderPage)
        by, labels, reader, system = (
            [box.currentData()] if box.currentData() in known else []
            for box in (subgroups.column, readings.labels, readings.reader, readings.system)
        )
        extras = Extras(
            [] if subgroups.problem.text() else by, labels, list(zip(reader, system, strict=False))
        )

        def work(progress: Progress) -> None:
            progress.begin("Writing the tables")
            save_tables(outputs := tabulate(study, extras), folder)
            drawings = study_drawings(study, outputs)
            save_plots_apart(drawing_files(drawings, folder), progress)
            save_report(study, outputs, drawings, folder)

        def done(_: None) -> None:
            self._report = folder / "report.html"
            self.open_report.setVisible(study is self.state.study)
            self.said.emit(f"The study is exported{shown(f' to {folder}', '')}.")

        self._tasks.start(work, done)
