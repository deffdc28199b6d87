"""The Study workspace's tabs. A page is built when it is first wanted."""

from typing import TypeVar, cast

from PySide6.QtWidgets import QTabWidget

from viewer.ui.study import result_pages
from viewer.ui.study.cohort_page import CohortPage
from viewer.ui.study.page import Page, ResultPage
from viewer.ui.study.relieff_page import ReliefPage
from viewer.ui.study.roc_page import RocPage
from viewer.ui.study.state import StudyState
from viewer.ui.widgets import column, framed, label

P = TypeVar("P", bound=Page)

_TITLES: dict[type[Page], str] = {
    CohortPage: "Cohort",
    ReliefPage: "ReliefF",
    result_pages.ResultsPage: "Results",
    result_pages.AuditPage: "Audit",
    RocPage: "ROC",
    result_pages.FoldsPage: "Folds and calibration",
    result_pages.SubgroupPage: "Subgroups",
    result_pages.FeaturePage: "Features",
    result_pages.ReaderPage: "Reader",
    result_pages.MistakesPage: "Mistakes",
}
_KINDS = list(_TITLES)


class Tabs(QTabWidget):
    def __init__(self, state: StudyState) -> None:
        super().__init__(documentMode=True)
        self.tabBar().setDrawBase(False)
        self._state = state
        self._pages: dict[type[Page], Page] = {}
        self._places = {kind: column() for kind in _KINDS}
        for kind, title in _TITLES.items():
            self.addTab(framed(self._places[kind], "panel"), title)
        self.activity = label(role="muted")
        self.activity.setFixedWidth(100)
        self.setCornerWidget(self.activity)
        self.currentChanged.connect(self.fill_current)
        state.results_changed.connect(self._enable_results)
        self._enable_results()

    def page(self, kind: type[P]) -> P:
        if kind not in self._pages:
            self._pages[kind] = page = kind(self._state)
            self._places[kind].addWidget(page)
            page.computing_changed.connect(self._show_activity)
            # Qt would show it a turn later, and in between the window would seem to have nothing to do.
            page.show()
        return cast(P, self._pages[kind])

    def open(self, kind: type[Page]) -> None:
        self.setCurrentIndex(_KINDS.index(kind))

    def fill_current(self) -> None:
        self._state.turns.add(self, lambda: self.page(_KINDS[self.currentIndex()]))
        self._show_activity()

    def _enable_results(self) -> None:
        for index, kind in enumerate(_KINDS):
            self.setTabEnabled(index, self._state.study is not None or not issubclass(kind, ResultPage))

    def _show_activity(self) -> None:
        page = self._pages.get(_KINDS[self.currentIndex()])
        self.activity.setText("Computing…" if page and page.computing else "")
