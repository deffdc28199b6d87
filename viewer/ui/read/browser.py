"""Every patient, study and series that has been opened, to search and open."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QFileDialog, QFrame, QLineEdit, QTreeWidget, QTreeWidgetItem

from viewer.exchange.words import counted
from viewer.imaging.dicom_words import date_text
from viewer.imaging.library import Entry, forget_library, library_entries, scan_and_remember
from viewer.imaging.thumbnail import image_thumbnail
from viewer.ui.identifiers import shown
from viewer.ui.read.corner_text import patient_text, series_title
from viewer.ui.tasks import Tasks
from viewer.ui.thumbnails import Thumbnails
from viewer.ui.widgets import button, column, label, row

_SIDE = 56
_COLUMNS = {
    "Patient, study and series": 430,
    "Images": 70,
    "Modality": 80,
    "Plane": 80,
    "Thickness": 85,
    "Kernel": 110,
    "Folder": 200,
}
# A longer list is cut, and narrowed by searching.
_MAX_PATIENTS = 300


class _Item(QTreeWidgetItem):
    """A patient or a study stands for its best series."""

    def __init__(
        self, parent: Any, entry: Entry, texts: list[str], thumbnails: Thumbnails | None = None
    ) -> None:
        super().__init__(parent, texts)
        self.entry, self._thumbnails = entry, thumbnails

    def data(self, column: int, role: int) -> Any:
        if self._thumbnails and column == 0 and role == Qt.ItemDataRole.DecorationRole:
            return self._thumbnails.get(self.entry.middle)
        return super().data(column, role)


def _words(entry: Entry) -> str:
    tags = entry.tags
    words = tags.patient_name.replace("^", " "), tags.patient_id, tags.study_date, date_text(tags.study_date)
    return " ".join(
        (*words, tags.study_description, entry.title, tags.modality, tags.kernel, entry.plane)
    ).casefold()


class Browser(QFrame):
    # An `Entry`, and whether to put it beside the open series.
    chosen = Signal(object, bool)
    left = Signal()

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self.setObjectName("panel")
        self._tasks = tasks
        self._entries: list[tuple[Entry, str]] = []
        self.thumbnails = Thumbnails(tasks, partial(image_thumbnail, side=2 * _SIDE), _SIDE, self)
        self.search = QLineEdit(
            placeholderText="Search by name, id, date, description or kernel", clearButtonEnabled=True
        )
        self.tree, self.count = QTreeWidget(), label(role="muted")
        self.tree.setHeaderLabels(list(_COLUMNS))
        self.tree.setIconSize(QSize(_SIDE, _SIDE))
        self.tree.setExpandsOnDoubleClick(False)
        for at, width in enumerate(_COLUMNS.values()):
            self.tree.setColumnWidth(at, width)
        self.open, self.compare = (
            button("Open", partial(self._choose, False), "primary"),
            button("Compare", partial(self._choose, True)),
        )
        self.compare.setToolTip("Open it beside the series that is open")
        forget = button("Forget all", self._forget, tip="Empty this list. No scan and no finding is touched.")
        top = row(
            button("Back", self.left.emit),
            (self.search, 1),
            button("Add a folder…", self._add_folder),
            forget,
        )
        self.setLayout(
            column(top, (self.tree, 1), row((self.count, 1), self.compare, self.open), spacing=8, margin=12)
        )
        self.search.textChanged.connect(self.refresh)
        self.search.returnPressed.connect(partial(self._choose, False))
        self.tree.itemActivated.connect(lambda: self._choose(False))
        self.thumbnails.arrived.connect(self.tree.viewport().update)

    def showEvent(self, event: QShowEvent) -> None:
        self.search.setFocus()
        self.reload()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.left.emit()
        elif event.key() == Qt.Key.Key_Down:
            self.tree.setFocus()
        else:
            super().keyPressEvent(event)

    def reload(self) -> None:
        self._tasks.start(
            lambda _: [(entry, _words(entry)) for entry in library_entries()], self._take, visible=False
        )

    def refresh(self) -> None:
        wanted = self.search.text().casefold().split()
        patients: dict[tuple[str, str], dict[tuple[str, str], list[Entry]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for entry, words in self._entries:
            if all(word in words for word in wanted):
                tags = entry.tags
                patients[tags.patient_name.casefold(), tags.patient_id][
                    tags.study_date, tags.study_uid
                ].append(entry)
        self.tree.clear()
        for key in sorted(patients)[:_MAX_PATIENTS]:
            self._add_patient(patients[key])
        self.tree.expandAll()
        if first := self.tree.topLevelItem(0):
            self.tree.setCurrentItem(first)
        cut = f"; the first {_MAX_PATIENTS} are listed" if len(patients) > _MAX_PATIENTS else ""
        hint = ". Opening a patient or a study picks its thin axial series." if patients else ""
        self.count.setText(
            f"{counted(len(patients), 'patient')}{cut}{hint}"
            if self._entries
            else "Nothing has been opened yet: add a folder."
        )
        for each in (self.open, self.compare):
            each.setEnabled(bool(patients))

    def _add_patient(self, studies: dict[tuple[str, str], list[Entry]]) -> None:
        best = min((entries[0] for entries in studies.values()), key=lambda entry: entry.rank)
        identifier = (
            f"ID {shown(best.tags.patient_id)}" if best.tags.patient_name and best.tags.patient_id else ""
        )
        patient = _Item(self.tree, best, [f"{patient_text(best.tags) or 'No name'}   {identifier}"])
        bold = patient.font(0)
        bold.setBold(True)
        patient.setFont(0, bold)
        for _, entries in sorted(studies.items(), reverse=True):
            first = entries[0].tags
            study = _Item(
                patient,
                entries[0],
                [f"{shown(date_text(first.study_date)) or 'No date'}   {first.study_description}"],
            )
            for entry in entries:
                tags = entry.tags
                thickness = f"{tags.thickness_mm:g} mm" if tags.thickness_mm else ""
                texts = [
                    series_title(tags, entry.title),
                    str(entry.images),
                    tags.modality,
                    entry.plane,
                    thickness,
                    tags.kernel,
                ]
                _Item(study, entry, [*texts, shown(str(entry.folders[0]))], self.thumbnails)

    def _take(self, entries: list[tuple[Entry, str]]) -> None:
        self._entries = entries
        self.refresh()

    def _choose(self, beside: bool) -> None:
        if isinstance(item := self.tree.currentItem(), _Item):
            self.chosen.emit(item.entry, beside)

    def _add_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Add a folder"):
            self._tasks.start(partial(scan_and_remember, [Path(name)]), lambda _: self.reload())

    def _forget(self) -> None:
        forget_library()
        self._take([])
