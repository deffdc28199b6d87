"""ReliefF's weight curves, with a threshold to drag, and the feature sets that follow from it."""

from functools import partial
from typing import Any

from viewer.arrays import Values
from viewer.learning.feature_sets import feature_sets, implied_threshold
from viewer.learning.relieff import NEIGHBOURS, ROWS_PER_RUN, RUNS, relieff_runs
from viewer.learning.study_tables import relevance_table
from viewer.learning.table import Table
from viewer.render.plot import Plot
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
        super().__init__(state)
        self._weights: Values | None = None
        self._seed = state.settings.seed
        state.cohort_changed.connect(self.outdate)
        state.settings_changed.connect(self._follow_seed)
        self.by_rank = button(
            "Split by rank", self._use_ranks, "small", "The published sizes, whatever the weights"
        )
        self.curves = PlotBox(state, "Weights", "relieff", self.by_rank)
        self.relevance, self.sets = (
            TableBox("Relevance", "relevance"),
            TableBox("Feature sets", "feature-sets", wrap=True),
        )
        self.line: Any = None
        tables = row((self.relevance, 3), (self.sets, 2), spacing=14)
        self.setLayout(column(label(_METHOD, "small", wrap=True), (self.curves, 1), (tables, 1), margin=10))

    def refresh(self) -> None:
        self._seed = seed = self.state.settings.seed
        self._show_weights(None)
        if cohort := self.state.cohort:
            self.compute(partial(relieff_runs, cohort.features, cohort.labels, seed), self._show_weights)

    def _follow_seed(self) -> None:
        if self._seed != self.state.settings.seed:
            self.outdate()

    def _show_weights(self, weights: Values | None) -> None:
        self._weights = weights
        if weights is None:
            self.curves.show_drawing(Plot.blank)
        else:
            threshold = implied_threshold(weights.mean(axis=0), self.state.settings.threshold)
            draw = partial(draw_weights, weights=weights, threshold=threshold)
            self.curves.show_drawing(draw, lambda plot: self._take_line(draw(plot, movable=True)))
        self._show_sets()
        self._show_relevance()

    def _take_line(self, line: Any) -> None:
        self.line = line
        line.sigDragged.connect(self._follow_line)
        line.sigPositionChangeFinished.connect(self._show_relevance)

    def _follow_line(self) -> None:
        self.state.configure(threshold=float(f"{self.line.value():.3g}"))
        if self._weights is not None:
            self.curves.draw = partial(draw_weights, weights=self._weights, threshold=self.line.value())
        self._show_sets()

    def _use_ranks(self) -> None:
        self.state.configure(threshold=None)
        self._show_weights(self._weights)

    def _show_sets(self) -> None:
        weights, threshold = self._weights, self.state.settings.threshold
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
        cohort, weights = self.state.cohort, self._weights
        if cohort is None or weights is None:
            self.relevance.show_table(Table([]))
            return
        name, members = feature_sets(weights.mean(axis=0), self.state.settings.threshold).popitem()
        self.relevance.show_table(relevance_table(cohort.feature_names, weights, {name: members}))
