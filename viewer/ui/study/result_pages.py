"""The tabs that show a finished study as tables and plots."""

from functools import partial

from PySide6.QtCore import QItemSelectionModel, Qt

from viewer.learning import study_tables
from viewer.learning.cohort import Cohort, tidy_label
from viewer.learning.feature_columns import is_numeric
from viewer.learning.measurement import Sample
from viewer.learning.metrics import METRIC_TITLES
from viewer.learning.statistics import Agreement
from viewer.learning.study import NESTED_CHOICE, Key, Study
from viewer.learning.summary import auc_summary, choice_title
from viewer.learning.table import Table
from viewer.learning.validation import Choice
from viewer.progress import Progress
from viewer.render import study_plots
from viewer.render.study_files import CHARTED_METRICS
from viewer.ui.study.boxes import PlotBox, TableBox
from viewer.ui.study.page import ResultPage
from viewer.ui.study.state import StudyState
from viewer.ui.widgets import chooser, column, fill, label, row

_READER_HINT = (
    "Choose a column with a reader's labels to set against the system's out-of-fold answers, or two columns of "
    "measurements. The t-test uses one mean difference per patient."
)


class ResultsPage(ResultPage):
    def __init__(self, state: StudyState) -> None:
        super().__init__(state)
        self.figure = chooser((title, name) for name, title in METRIC_TITLES.items())
        self.figure.setMinimumContentsLength(12)
        self.grid = TableBox("Classifiers × feature sets", "results", self.figure)
        self.charts = {metric: PlotBox(state, METRIC_TITLES[metric], metric) for metric in CHARTED_METRICS}
        self._remark, self._legend = label(role="small", wrap=True), label(wrap=True)
        self._legend.setTextFormat(Qt.TextFormat.RichText)
        charts = row(*((box, 1) for box in self.charts.values()), spacing=12)
        self.setLayout(column(self.grid, self._remark, (charts, 1), self._legend, margin=10))
        self.figure.activated.connect(self.outdate)
        self.grid.picked.connect(self._pick)

    def present(self, study: Study, key: Key) -> None:
        self.grid.show_table(study_tables.grid_table(study, key, self.figure.currentData()))
        self.grid.fit_rows(10)
        if key.choice != NESTED_CHOICE:
            model, (classifier, feature_set) = self.grid.model, key.choice
            at = model.index(study.classifiers.index(classifier), model.columns.index(feature_set))
            self.grid.view.selectionModel().select(at, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        remark = "Brackets hold 95% intervals. Click a cell to look at it in the other tabs."
        if NESTED_CHOICE in study.validated:
            remark += (
                f" The best cell ({choice_title(study.best())}) is flattered by the choice; choosing within each "
                f"fold earns {auc_summary(study, NESTED_CHOICE)}."
            )
        self._remark.setText(remark)
        self._legend.setText(study_plots.legend_html(study))
        for metric, box in self.charts.items():
            draw = partial(study_plots.draw_metric_chart, study=study, metric=metric, key=key)
            box.show_drawing(draw, partial(draw, legend=False))

    def _pick(self, at: int, feature_set: str) -> None:
        study, key = self.state.study, self.state.key
        if study and key and feature_set in study.sets:
            self.state.show(
                key._replace(choice=Choice(study.classifiers[at % len(study.classifiers)], feature_set))
            )


class AuditPage(ResultPage):
    def __init__(self, state: StudyState) -> None:
        super().__init__(state)
        self.checks = TableBox("What else could explain the result?", "audit", wrap=True)
        self.setLayout(column(self.checks, margin=10))

    def present(self, study: Study, key: Key) -> None:
        rows = sorted(study_tables.audit_table(study).rows, key=lambda check: check["result"] != "problem")
        self.checks.show_table(
            Table([{name: check[name] for name in ("result", "check", "finding")} for check in rows])
        )


class FoldsPage(ResultPage):
    def __init__(self, state: StudyState) -> None:
        super().__init__(state)
        self.folds, self.calibration = (
            TableBox("Folds", "folds"),
            PlotBox(state, "Calibration", "calibration"),
        )
        self.leaked = TableBox("Published protocol: leaks", "paper-folds")
        self.setLayout(
            row((column(self.folds, self.leaked), 6), (self.calibration, 5), spacing=14, margin=10)
        )

    def present(self, study: Study, key: Key) -> None:
        self.calibration.show_drawing(partial(study_plots.draw_calibration, study=study, key=key))
        self.folds.setVisible(key.protocol == "patient")
        self.leaked.setVisible(key.protocol == "patient" and key.choice in study.published)
        if key.choice in study.published:
            self.leaked.show_table(study_tables.folds_table(study, Key(key.choice, "paper", "roi")))
        if key.protocol == "patient":
            self.compute(lambda _: study_tables.folds_table(study, key), self.folds.show_table)


class SubgroupPage(ResultPage):
    def __init__(self, state: StudyState) -> None:
        super().__init__(state)
        self.column = chooser()
        self._shown: Study | None = None
        self.column.setMinimumContentsLength(18)
        self.groups, self.problem = (
            TableBox("Results by", "subgroups", self.column),
            label(role="warning", wrap=True),
        )
        self.setLayout(column((self.groups, 1), self.problem, margin=10))
        self.column.activated.connect(self.outdate)

    def present(self, study: Study, key: Key) -> None:
        cohort = study.cohort_of(key)
        self.problem.clear()
        self.groups.show_table(Table([]))
        self.compute(
            lambda _: [name for name in cohort.descriptive_columns() if any(cohort.cells(name))],
            lambda names: self._split(study, key, names),
        )

    def _split(self, study: Study, key: Key, names: list[str]) -> None:
        preset = self.state.preset if study is not self._shown else None
        self._shown = study
        fill(self.column, ((name, name) for name in names), preset and next(iter(preset.by), None))
        self.problem.setText("" if self.column.count() else "This table has no other columns to split by.")
        if name := self.column.currentData():
            self.compute(
                lambda _: study_tables.subgroup_table(study, key, name), self._show, self.problem.setText
            )

    def _show(self, table: Table) -> None:
        self.groups.show_table(
            Table(
                [
                    {k: v for k, v in group.items() if k not in ("column", "classifier", "level")}
                    for group in table.rows
                ]
            )
        )


class FeaturePage(ResultPage):
    def __init__(self, state: StudyState) -> None:
        super().__init__(state)
        self.tests = TableBox("Each feature alone", "feature-tests")
        method = (
            "On each patient's mean. An AUC above 0.5 means that the feature is higher in the class, below 0.5 lower. "
            "p is from Wilcoxon's rank-sum test; Holm's corrects it for testing every feature. Click a heading to sort."
        )
        self.setLayout(column(label(method, "small", wrap=True), self.tests, margin=10))

    def present(self, study: Study, key: Key) -> None:
        self.tests.show_table(Table([]))
        self.compute(lambda _: study_tables.feature_test_table(study), self.tests.show_table)


class ReaderPage(ResultPage):
    def __init__(self, state: StudyState) -> None:
        super().__init__(state)
        self.labels = chooser(tip="The column with a reader's labels")
        self.reader, self.system = (
            chooser(tip="The reader's measurement"),
            chooser(tip="The system's measurement"),
        )
        for box in (self.labels, self.reader, self.system):
            box.setMinimumContentsLength(16)
            box.activated.connect(self.outdate)
        self.kappa = TableBox("Labels: Cohen's kappa", "kappa", self.labels)
        self.t_test = TableBox(
            "Measurements: paired t-test", "agreement", self.reader, label("against", "muted"), self.system
        )
        self.plot, self.problem = (
            PlotBox(state, "Bland–Altman", "bland-altman"),
            label(role="warning", wrap=True),
        )
        self.setLayout(
            column(
                label(_READER_HINT, "small", wrap=True),
                self.kappa,
                self.t_test,
                self.problem,
                (self.plot, 1000),
                None,
                margin=10,
            )
        )

    def present(self, study: Study, key: Key) -> None:
        self.problem.clear()
        self._show(Table([]), None)
        self.compute(
            lambda _: _readers_columns(study.cohort_of(key)), lambda found: self._compare(study, key, *found)
        )

    def _compare(self, study: Study, key: Key, rated: list[str], numbers: list[str]) -> None:
        cohort = study.cohort_of(key)
        fill(self.labels, [(name, name) for name in rated] or [("No column of labels", "")])
        fill(self.reader, [("Reader's column…", ""), *((name, name) for name in numbers)])
        fill(
            self.system,
            [
                ("System's column…", ""),
                *((name, name) for name in dict.fromkeys((*numbers, *cohort.feature_names))),
            ],
        )
        if self.state.preset and not self.reader.currentData():
            for box, name in zip(
                (self.reader, self.system), next(iter(self.state.preset.compare), ()), strict=False
            ):
                box.setCurrentIndex(max(box.findData(name), 0))
        labels, reader, system = (box.currentData() for box in (self.labels, self.reader, self.system))

        def work(progress: Progress) -> tuple[Table, Agreement | None]:
            kappa = study_tables.kappa_table(study, key, labels) if labels else Table([])
            if reader and system:
                return kappa, study_tables.compare_measurements(cohort, reader, system)
            return kappa, None

        self.compute(work, lambda outcome: self._show(*outcome, reader, system), self.problem.setText)

    def _show(self, kappa: Table, agreement: Agreement | None, reader: str = "", system: str = "") -> None:
        self.kappa.show_table(kappa)
        self.t_test.show_table(
            study_tables.agreement_table(agreement, reader, system) if agreement else Table([])
        )
        self.kappa.fit_rows(3)
        self.t_test.fit_rows(1)
        self.plot.setVisible(agreement is not None)
        if agreement:
            self.plot.show_drawing(
                partial(study_plots.draw_bland_altman, agreement=agreement, reader=reader, system=system)
            )


def _readers_columns(cohort: Cohort) -> tuple[list[str], list[str]]:
    """Those that name classes, and those of numbers."""
    cells = {name: list(set(cohort.cells(name))) for name in cohort.descriptive_columns()}
    rated = [name for name in cells if any(tidy_label(cell) in cohort.classes for cell in cells[name])]
    return rated, [name for name in cells if is_numeric(cells[name])]


class MistakesPage(ResultPage):
    def __init__(self, state: StudyState) -> None:
        super().__init__(state)
        self.mistakes = TableBox(
            "Misclassified ROIs, most confident first. Click one to open it in Read", "mistakes"
        )
        self.mistakes.view.setSelectionBehavior(self.mistakes.view.SelectionBehavior.SelectRows)
        self._samples: list[Sample] = []
        self.setLayout(column(self.mistakes, margin=10))
        self.mistakes.picked.connect(lambda at, _: state.roi_asked.emit(self._samples[at]))

    def present(self, study: Study, key: Key) -> None:
        self.compute(lambda _: study_tables.mistakes_table(study, key), self._show)

    def _show(self, outcome: tuple[Table, list[Sample]]) -> None:
        table, self._samples = outcome
        self.mistakes.show_table(table)
