"""Thumbnails of labelled ROIs. Only those scrolled into view are read."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtWidgets import QListView

from viewer.imaging.rect import Rect
from viewer.imaging.source import Source
from viewer.imaging.thumbnail import Thumbnail, roi_thumbnail
from viewer.ui.identifiers import shown
from viewer.ui.tasks import Tasks
from viewer.ui.thumbnails import Thumbnails
from viewer.ui.widgets import tooltip


class Pictured(Hashable, Protocol):
    @property
    def source(self) -> Source | None: ...
    @property
    def rect(self) -> Rect | None: ...
    @property
    def patient(self) -> str: ...


def _read(sample: Pictured) -> Thumbnail | None:
    return roi_thumbnail(sample.source, sample.rect) if sample.source and sample.rect else None


class GalleryModel(QAbstractListModel):
    def __init__(self, tasks: Tasks, side: int, parent: QListView) -> None:
        super().__init__(parent)
        self.entries: Sequence[tuple[Pictured, str]] = []
        self.thumbnails = Thumbnails(tasks, _read, side, self)

    def load(self, entries: Sequence[tuple[Pictured, str]]) -> None:
        """Each sample with its caption."""
        self.beginResetModel()
        self.entries = entries
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | QPersistentModelIndex | None = None) -> int:
        return len(self.entries)

    def data(
        self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        sample, caption = self.entries[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{caption}\n{shown(sample.patient)}"
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(f"{caption}, {shown(sample.patient)}. Click to open it in Read.")
        return self.thumbnails.get(sample) if role == Qt.ItemDataRole.DecorationRole else None


class Gallery(QListView):
    opened = Signal(object)

    def __init__(self, tasks: Tasks, side: int = 96) -> None:
        super().__init__()
        self.listed = GalleryModel(tasks, side, self)
        self.listed.thumbnails.arrived.connect(self.viewport().update)
        self.setModel(self.listed)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setIconSize(QSize(side, side))
        self.setGridSize(QSize(side + 14, side + 44))
        self.setStyleSheet("font-size: 11px")
        self.clicked.connect(lambda index: self.opened.emit(self.listed.entries[index.row()][0]))
