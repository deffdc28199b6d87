"""Thumbnails of a cohort's ROIs. Only those scrolled into view are read."""

from collections import OrderedDict
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QListView

from viewer.imaging.thumbnail import Thumbnail, roi_thumbnail
from viewer.learning.measurement import Sample
from viewer.render import theme
from viewer.render.pictures import thumbnail_picture
from viewer.ui.tasks import Tasks
from viewer.ui.widgets import tooltip

SIDE = 96
_BATCH, _KEPT, _MAX_WAITING = 12, 1500, 300


class GalleryModel(QAbstractListModel):
    def __init__(self, tasks: Tasks, parent: QListView) -> None:
        super().__init__(parent)
        self.entries: list[tuple[Sample, str]] = []
        self.pictures: OrderedDict[Sample, QPixmap] = OrderedDict()
        self._tasks = tasks
        self._wanted: dict[Sample, None] = {}
        self._reading = False
        self._blank = QPixmap(SIDE, SIDE)
        self._blank.fill(theme.colour(theme.BACKGROUND))
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._read_wanted)

    def load(self, entries: list[tuple[Sample, str]]) -> None:
        """Each sample with its caption."""
        self.beginResetModel()
        self.entries, self._wanted = entries, {}
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | QPersistentModelIndex | None = None) -> int:
        return len(self.entries)

    def data(
        self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        sample, caption = self.entries[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{caption}\n{sample.patient}"
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(f"Row {sample.row.number}: {caption}, {sample.patient}. Click to open it in Read.")
        if role != Qt.ItemDataRole.DecorationRole:
            return None
        if sample not in self.pictures:
            self._wanted[sample] = None
            self._soon.start()
        return self.pictures.get(sample, self._blank)

    def _read_wanted(self) -> None:
        # The latest requests are what is on screen now.
        waiting = [sample for sample in list(self._wanted)[-_MAX_WAITING:] if sample not in self.pictures]
        if self._reading or not waiting:
            return
        batch, self._wanted, self._reading = waiting[-_BATCH:], dict.fromkeys(waiting[:-_BATCH]), True
        self._tasks.start(
            lambda _: {s: roi_thumbnail(s.source, s.rect) if s.source and s.rect else None for s in batch},
            self._take,
            visible=False,
        )

    def _take(self, thumbnails: dict[Sample, Thumbnail | None]) -> None:
        self._reading = False
        for sample, thumbnail in thumbnails.items():
            self.pictures[sample] = thumbnail_picture(thumbnail, SIDE) if thumbnail else self._blank
        while len(self.pictures) > _KEPT:
            self.pictures.popitem(last=False)
        if self.entries:
            self.dataChanged.emit(
                self.index(0), self.index(len(self.entries) - 1), [Qt.ItemDataRole.DecorationRole]
            )
        self._read_wanted()


class Gallery(QListView):
    opened = Signal(object)

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self.thumbnails = GalleryModel(tasks, self)
        self.setModel(self.thumbnails)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setIconSize(QSize(SIDE, SIDE))
        self.setGridSize(QSize(SIDE + 14, SIDE + 44))
        self.setStyleSheet("font-size: 11px")
        self.clicked.connect(lambda index: self.opened.emit(self.thumbnails.entries[index.row()][0]))
