"""The stacks of what was opened last and of what is still on screen, with thumbnails."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtWidgets import QListView

from viewer.exchange.words import counted
from viewer.imaging.dicom_words import date_text
from viewer.imaging.scan import Scan
from viewer.imaging.source import Source
from viewer.imaging.stack import Stack
from viewer.imaging.thumbnail import image_thumbnail
from viewer.ui.identifiers import shown
from viewer.ui.read.corner_text import patient_text, series_title
from viewer.ui.read.desk import Desk
from viewer.ui.read.opener import Opener
from viewer.ui.tasks import Tasks
from viewer.ui.thumbnails import Thumbnails
from viewer.ui.widgets import tooltip

_SIDE, _MAX_HEIGHT = 40, 264


class StackModel(QAbstractListModel):
    def __init__(self, tasks: Tasks, parent: QListView) -> None:
        super().__init__(parent)
        self.stacks: list[Stack] = []
        self.thumbnails = Thumbnails(tasks, partial(image_thumbnail, side=2 * _SIDE), _SIDE, self)
        self._several_patients = self._several_dates = False

    def load(self, patients: list[list[Stack]]) -> None:
        self.beginResetModel()
        self.stacks = [stack for stacks in patients for stack in stacks]
        self._several_patients = len(patients) > 1
        self._several_dates = len({stack.tags.study_date for stack in self.stacks}) > 1
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | QPersistentModelIndex | None = None) -> int:
        return len(self.stacks)

    def data(
        self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        stack = self.stacks[index.row()]
        if role == Qt.ItemDataRole.DecorationRole:
            return self.thumbnails.get(Source.of(stack.frames[len(stack) // 2]))
        if role == Qt.ItemDataRole.DisplayRole:
            return "\n".join(self._lines(stack))
        return (
            tooltip("\n".join([*self._lines(stack), *stack.notes]))
            if role == Qt.ItemDataRole.ToolTipRole
            else None
        )

    def _lines(self, stack: Stack) -> list[str]:
        tags = stack.tags
        images = counted(len(stack), "image")
        facts = tags.modality if tags.modality != "CT" else "", tags.kernel
        lines = [
            *[patient_text(tags)] * self._several_patients,
            *[shown(date_text(tags.study_date))] * self._several_dates,
            series_title(tags, stack.title),
            f"{len(stack)} × {tags.thickness_mm:g} mm" if tags.thickness_mm and len(stack) > 1 else images,
            " · ".join(filter(None, facts)),
        ]
        # A folder is often named after its patient. Every entry keeps the same height.
        distinct = list(dict.fromkeys(lines))
        return distinct + [""] * (len(lines) - len(distinct))


class StackList(QListView):
    def __init__(self, desk: Desk, opener: Opener, tasks: Tasks) -> None:
        super().__init__()
        self._desk, self._opener = desk, opener
        # By the paths that were opened.
        self._scans: dict[tuple[Path, ...], Scan] = {}
        self.listed = StackModel(tasks, self)
        self.setModel(self.listed)
        self.setUniformItemSizes(True)
        self.setIconSize(QSize(_SIDE, _SIDE))
        self.setStyleSheet("font-size: 12px")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.clicked.connect(self._pick)
        self.listed.thumbnails.arrived.connect(self.viewport().update)
        opener.scanned.connect(self._take_scan)
        desk.series_changed.connect(self._mark)
        for session in desk.sessions:
            session.series_changed.connect(self._list)

    def _take_scan(self) -> None:
        self._scans[tuple(self._opener.paths)] = self._opener.scan
        self._list()

    def _list(self) -> None:
        latest = self._opener.scan
        elsewhere = {each.series.stack.key for each in self._desk.sessions if each.series}
        elsewhere -= {stack.key for stack in latest.stacks}
        self._scans = {
            paths: scan
            for paths, scan in self._scans.items()
            if scan is latest or any(stack.key in elsewhere for stack in scan.stacks)
        }
        stacks = {stack.key: stack for scan in self._scans.values() for stack in scan.stacks}
        stacks |= {stack.key: stack for stack in latest.stacks}
        patients = Scan(list(stacks.values()), []).patients()
        if [stack for each in patients for stack in each] != self.listed.stacks:
            self.listed.load(patients)
            self.setFixedHeight(min(max(self.sizeHintForRow(0), 0) * len(stacks) + 4, _MAX_HEIGHT))
        self._mark()

    def _mark(self) -> None:
        series = self._desk.session.series
        rows = (k for k, stack in enumerate(self.listed.stacks) if series and stack.key == series.stack.key)
        self.setCurrentIndex(self.listed.index(next(rows, -1)))

    def _pick(self, index: QModelIndex) -> None:
        stack, series = self.listed.stacks[index.row()], self._desk.session.series
        if series and stack.key == series.stack.key:
            return
        if stack in self._opener.scan.stacks:
            self._opener.show_stack(stack)
        else:
            # Opened again, so that the reader is told what is damaged there.
            paths = next(paths for paths, scan in self._scans.items() if stack in scan.stacks)
            self._opener.open(list(paths), stack.key)
        self._mark()
