"""ReliefF's weight curves, with a threshold to drag, and the feature sets that follow from it."""

from typing import Any

from viewer.learning.feature_sets import feature_sets, implied_threshold
from viewer.learning.relieff import NEIGHBOURS, ROWS_PER_RUN, RUNS
from viewer.learning.study_tables import relevance_table
from viewer.learning.table import Table
from viewer.render.study_plots import draw_weights
from viewer.ui.study.boxes import PlotBox, TableBox
from viewer.ui.study.page import Page
from viewer.ui.study.state import StudyState
from viewer.ui.widgets import button, column, label, row

_METHOD = (
    f"{RUNS:,} runs of {ROWS_PER_RUN} sampled ROIs with {NEIGHBOURS} neighbours; a feature's relevance is its mean "
    "weight. Drag the dashed line to split the feature sets at a threshold. This picture is of the whole cohort: in "
    "a study, each training fold ranks the features afresh."
)


class ReliefPage(Page):
    def __init__(self, state: StudyState) -> None:
        super().__init__(state, state.cohort_changed)
        self.by_rank = button(
            "Split by rank", self._use_ranks, "small", "The published sizes, whatever the weights"
        )
        self.curves = PlotBox("Weights", "relieff", self.by_rank)
        self.relevance, self.sets = (
            TableBox("Relevance", "relevance"),
            TableBox("Feature sets", "feature-sets", wrap=True),
        )
        self.line: Any = None
        tables = row((self.relevance, 3), (self.sets, 2), spacing=14)
        self.setLayout(column(label(_METHOD, "small", wrap=True), (self.curves, 1), (tables, 1), margin=10))

    def refresh(self) -> None:
        weights = self.state.weights
        if weights is None:
            self.curves.plot.clear()
        else:
            self.curves.draw = lambda plot: draw_weights(plot, weights, self.line.value())
            threshold = implied_threshold(weights.mean(axis=0), self.state.settings.threshold)
            self.line = draw_weights(self.curves.plot, weights, threshold, movable=True)
            self.line.sigDragged.connect(self._follow_line)
            self.line.sigPositionChangeFinished.connect(self._show_relevance)
        self._show_sets()
        self._show_relevance()

    def _follow_line(self) -> None:
        self.state.configure(threshold=float(f"{self.line.value():.3g}"))
        self._show_sets()

    def _use_ranks(self) -> None:
        self.state.configure(threshold=None)
        self.refresh()

    def _show_sets(self) -> None:
        weights, threshold = self.state.weights, self.state.settings.threshold
        sets = {} if weights is None else feature_sets(weights.mean(axis=0), threshold)
        self.by_rank.setEnabled(threshold is not None)
        listed = {
            name: "all" if name == "all" else ", ".join(map(str, members + 1))
            for name, members in sets.items()
        }
        self.sets.show_table(
            Table([{"set": name, "size": len(sets[name]), "features": listed[name]} for name in sets])
        )

    def _show_relevance(self) -> None:
        cohort, weights = self.state.cohort, self.state.weights
        if cohort is None or weights is None:
            self.relevance.show_table(Table([]))
            return
        name, members = feature_sets(weights.mean(axis=0), self.state.settings.threshold).popitem()
        self.relevance.show_table(relevance_table(cohort.feature_names, weights, {name: members}))
