"""Overlaid ROC curves, a threshold to drag along one, and the tests between them."""

from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QMouseEvent

from viewer.learning.cases import Cases
from viewer.learning.roc import nearest_point, roc_band, usual_point
from viewer.learning.study import Key, Study
from viewer.learning.study_tables import comparison_table, threshold_tables
from viewer.learning.table import CLASSIFIER_TITLES, Table
from viewer.progress import Progress
from viewer.render import theme
from viewer.render.plot import Plot
from viewer.render.study_plots import curve_auc, draw_rocs, rivals
from viewer.ui.study.boxes import PlotBox, TableBox
from viewer.ui.study.page import ResultPage
from viewer.ui.study.state import StudyState
from viewer.ui.widgets import chooser, column, fill, framed, label, row

_HINT = "Drag the white dot along the curve. A threshold picked here has seen the answers, so its figures flatter."


class RocPage(ResultPage):
    def __init__(self, state: StudyState) -> None:
        super().__init__(state)
        self.positive = chooser(tip="The class to set against the rest")
        self.curves = PlotBox(state, "ROC curves", "roc", self.positive)
        self.confusion, self.metrics = (
            TableBox("Confusion matrix", "confusion"),
            TableBox("At this threshold", "threshold"),
        )
        self.tests = TableBox("", "auc-tests")
        self.caption = label()
        self.threshold = 0.5
        self._cases: Cases | None = None
        self._dot = pg.ScatterPlotItem(size=13, brush="w", pen=pg.mkPen(theme.PANEL, width=2))
        self._dot.setZValue(10)
        side = framed(
            column(self.caption, label(_HINT, "small", wrap=True), self.confusion, (self.metrics, 1))
        )
        side.setFixedWidth(350)
        self.setLayout(row((column((self.curves, 1), self.tests), 1), side, spacing=14, margin=10))
        self.positive.activated.connect(self.outdate)

    def present(self, study: Study, key: Key) -> None:
        fill(self.positive, ((name, k) for k, name in enumerate(study.cohort.classes)))
        self._cases, cases, chosen = None, study.results[key].cases, self.positive.currentData()

        self.curves.show_drawing(Plot.blank)
        self._show_tables((Table([]), Table([])))
        self.tests.hide()
        self.caption.clear()

        def work(progress: Progress) -> Table:
            # Both are remembered, so drawing does not wait for them.
            roc_band(cases, chosen)
            for rival in rivals(study, key):
                curve_auc(study.results[rival], chosen)
            tests = comparison_table(study, key, rivals(study, key)).rows
            return Table(
                [
                    {name: test[name] for name in ("classifier", "difference", "p", "p_holm", "test")}
                    for test in tests
                ]
            )

        draw = partial(draw_rocs, study=study, key=key, label=chosen)

        def draw_with_dot(plot: Plot) -> None:
            draw(plot)
            plot.addItem(self._dot)
            plot.viewport().installEventFilter(self)
            plot.viewport().setCursor(Qt.CursorShape.PointingHandCursor)

        def show(tests: Table) -> None:
            self._cases = cases
            self.curves.show_drawing(draw, draw_with_dot)
            self.tests.title.setText(f"AUC against {CLASSIFIER_TITLES[key.choice.classifier]}".upper())
            self.tests.show_table(tests)
            self.tests.fit_rows(4)
            self.tests.setVisible(bool(tests.rows))
            self._move_to(*usual_point(cases, chosen))
            self._add_intervals()

        self.compute(work, show)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent) or self._cases is None:
            return False
        if event.type() == QEvent.Type.MouseButtonRelease:
            self._add_intervals()
        elif event.buttons() & Qt.MouseButton.LeftButton:
            plot = self.curves.plot
            at = plot.getViewBox().mapSceneToView(plot.mapToScene(event.position().toPoint()))
            self._move_to(*nearest_point(self._cases, self.positive.currentData(), at.x(), at.y()))
        return True

    def _move_to(self, threshold: float, false_rate: float, true_rate: float) -> None:
        self.drop_work()
        self.threshold = threshold
        self._dot.setData([false_rate], [true_rate])
        self.caption.setText(f"Call {self.positive.currentText()} at a score of {threshold:.3f} or more")
        self._show_tables(self._tables(intervals=False)())

    def _add_intervals(self) -> None:
        make = self._tables(intervals=True)
        self.compute(lambda _: make(), self._show_tables)

    def _tables(self, intervals: bool) -> partial[tuple[Table, Table]]:
        assert self._cases is not None
        chosen, name = self.positive.currentData(), self.positive.currentText()
        return partial(threshold_tables, self._cases, chosen, name, self.threshold, intervals)

    def _show_tables(self, tables: tuple[Table, Table]) -> None:
        for box, table in zip((self.confusion, self.metrics), tables, strict=True):
            box.show_table(table, resize=table.columns != box.model.columns)
        self.confusion.fit_rows(2)
