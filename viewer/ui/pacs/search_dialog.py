"""Searching a node, and retrieving the chosen study or series."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QDialog, QTreeWidget, QWidget

from viewer.exchange.pacs.cache import Cache
from viewer.exchange.pacs.nodes import Node
from viewer.exchange.pacs.records import SeriesRecord, StudyRecord
from viewer.exchange.pacs.search import Matches, find_series, find_studies
from viewer.imaging.dicom_words import date_text
from viewer.ui.identifiers import shown
from viewer.ui.pacs.activity import Activity, set_default
from viewer.ui.pacs.node_chooser import NodeChooser
from viewer.ui.pacs.query_form import QueryForm
from viewer.ui.pacs.record_list import RecordList, name_text
from viewer.ui.pacs.retriever import Retriever
from viewer.ui.tasks import Tasks
from viewer.ui.widgets import button, column, label, row

_STUDY_COLUMNS = {
    **{"Patient": 200, "ID": 115, "Born": 90, "Sex": 40, "Study date": 130, "Description": 195},
    **{"Modality": 75, "Accession": 145, "Images": 60},
}
_SERIES_COLUMNS = {"Series": 80, "Description": 365, "Modality": 80, "Images": 70, "On this computer": 150}


class SearchDialog(QDialog):
    nodes_asked = Signal()

    def __init__(self, parent: QWidget, tasks: Tasks, retriever: Retriever) -> None:
        super().__init__(parent)
        self.setWindowTitle("Search PACS")
        self._retriever = retriever
        # The node that the lists came from.
        self._node: Node | None = None
        self.nodes, self.form = NodeChooser(), QueryForm()
        self.studies = RecordList(_STUDY_COLUMNS, _study_cells)
        self.series = RecordList(_SERIES_COLUMNS, self._series_cells)
        self.series.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.searching, self.listing = Activity(tasks), Activity(tasks)
        self.search = button("Search", self.start_search)
        self.open_button = button("Open", partial(self._retrieve, False), "primary")
        self.compare = button(
            "Compare", partial(self._retrieve, True), tip="Open it beside the series that is open"
        )
        self.setLayout(
            column(
                row(label("Node"), self.nodes, button("Nodes…", self.nodes_asked.emit), None),
                row((self.form, 1), self.search),
                (self.studies, 3),
                self.searching,
                (self.series, 2),
                self.listing,
                row((retriever.activity, 1), button("Close", self.reject), self.compare, self.open_button),
                margin=12,
            )
        )
        set_default(self, None)
        self.resize(1100, 640)
        for field in (self.form.name, self.form.patient_id, self.form.accession):
            field.returnPressed.connect(self.start_search)
        self.nodes.activated.connect(self._change_node)
        self.studies.itemSelectionChanged.connect(self._list_series)
        self.studies.itemActivated.connect(self._open_study)
        self.series.itemActivated.connect(lambda: self._retrieve(False))
        for signal in (self.series.itemSelectionChanged, self.listing.changed, retriever.activity.changed):
            signal.connect(self._enable)
        retriever.activity.changed.connect(self.series.refresh)
        retriever.opening.connect(self.accept)
        self._open_when_listed, self._caveat = False, ""

    def refresh(self) -> None:
        """After the nodes, the cache or the hiding of identifiers may have changed."""
        self.nodes.reload()
        if self.nodes.node != self._node:
            self._clear()
        self.form.follow_identifiers()
        self.studies.refresh()
        self.series.refresh()
        self.compare.setVisible(self._retriever.can_compare)
        self._enable()

    def start_search(self) -> None:
        self._clear()
        if node := self.nodes.node:
            self._node = node
            self.searching.run(partial(find_studies, node, self.form.query()), self._take_studies)

    def hideEvent(self, event: QHideEvent) -> None:
        self._open_when_listed = False
        super().hideEvent(event)

    def _change_node(self) -> None:
        self.nodes.remember()
        if self.nodes.node != self._node:
            self._clear()

    def _clear(self) -> None:
        self.studies.show_records([])
        self.searching.abandon()
        self.searching.say("")
        self._list_series()

    def _take_studies(self, found: Matches[StudyRecord]) -> None:
        self.studies.show_records(found.records)
        count = f"{len(found.records) or 'No'} {'study' if len(found.records) == 1 else 'studies'}"
        if found.truncation:
            self.searching.warn(
                f"This list is INCOMPLETE ({count.lower()}). {found.truncation} Narrow the search."
            )
        else:
            self.searching.say(f"{count} found.")
        if first := self.studies.topLevelItem(0):
            self.studies.setCurrentItem(first)
            self.studies.setFocus()

    def _list_series(self) -> None:
        self._open_when_listed = False
        self.series.show_records([])
        self.listing.abandon()
        self.listing.say("")
        if self._node and self.studies.selected:
            self.listing.run(partial(find_series, self._node, self.studies.selected[0]), self._take_series)
        self._enable()

    def _take_series(self, found: Matches[SeriesRecord]) -> None:
        self.series.show_records(found.records)
        self._caveat = found.truncation and f"This study may have more series. {found.truncation}"
        if self._caveat:
            self.listing.warn(self._caveat)
        else:
            hint = "Open the whole study, or select some of its series."
            self.listing.say(hint if found.records else "This study has no series.")
        self._enable()
        if self._open_when_listed:
            self._retrieve(False)

    def _open_study(self) -> None:
        self._open_when_listed = self.listing.task is not None
        self.series.clearSelection()
        self._retrieve(False)

    def _retrieve(self, beside: bool) -> None:
        if self._node and self.open_button.isEnabled():
            self._retriever.fetch(
                self._node, self.series.selected or self.series.records, beside, self._caveat
            )

    def _enable(self) -> None:
        chosen = len(self.series.selected)
        self.open_button.setText(f"Open {chosen} series" if chosen else "Open study")
        for each in (self.open_button, self.compare):
            each.setEnabled(bool(self.series.records) and self._retriever.activity.task is None)
        self.search.setEnabled(self.nodes.node is not None)

    def _series_cells(self, series: SeriesRecord) -> list[str]:
        cache = Cache(0)
        cached = cache.look_up(cache.folder_of(self._node, series)) if self._node else None
        state = ""
        if cached:
            whole = cached.receipt.whole and cached.receipt.images >= (series.images or 0)
            state = "Yes" if whole else f"INCOMPLETE: {cached.receipt.images}"
        return [series.number, series.description, series.modality, _count(series.images), state]


def _study_cells(study: StudyRecord) -> list[str]:
    time = f"{study.time[:2]}:{study.time[2:4]}" if len(study.time) > 3 and study.time[:4].isdecimal() else ""
    return [
        shown(name_text(study.patient_name)),
        shown(study.patient_id),
        shown(date_text(study.birth_date)),
        shown(study.sex),
        shown(f"{date_text(study.date)} {time}".strip()),
        study.description,
        study.modalities.replace("\\", ", "),
        shown(study.accession),
        _count(study.images),
    ]


def _count(number: int | None) -> str:
    return "" if number is None else str(number)
