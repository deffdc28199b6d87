"""Small pictures, read in the background as they scroll into view."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QPixmap

from viewer.imaging.thumbnail import Thumbnail
from viewer.render import theme
from viewer.render.pictures import thumbnail_picture
from viewer.ui.tasks import Tasks

_BATCH, _KEPT, _MAX_WAITING = 12, 600, 300


class Thumbnails(QObject):
    arrived = Signal()

    def __init__(
        self, tasks: Tasks, read: Callable[[Any], Thumbnail | None], side: int, parent: QObject
    ) -> None:
        """`read` runs on a worker, for each key that is asked for."""
        super().__init__(parent)
        self.pictures: OrderedDict[Hashable, QPixmap] = OrderedDict()
        self._tasks, self._read, self._side = tasks, read, side
        self._wanted: dict[Hashable, None] = {}
        self._reading = False
        self._blank = QPixmap(side, side)
        self._blank.fill(theme.colour(theme.BACKGROUND))
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._read_wanted)

    def get(self, key: Hashable) -> QPixmap:
        """Blank until it has arrived."""
        if key not in self.pictures:
            self._wanted[key] = None
            self._soon.start()
        return self.pictures.get(key, self._blank)

    def _read_wanted(self) -> None:
        # The latest requests are what is on screen now.
        waiting = [key for key in list(self._wanted)[-_MAX_WAITING:] if key not in self.pictures]
        if self._reading or not waiting:
            return
        batch, self._wanted, self._reading = waiting[-_BATCH:], dict.fromkeys(waiting[:-_BATCH]), True
        read = self._read
        self._tasks.start(lambda _: {key: read(key) for key in batch}, self._take, visible=False)

    def _take(self, thumbnails: dict[Hashable, Thumbnail | None]) -> None:
        self._reading = False
        for key, thumbnail in thumbnails.items():
            self.pictures[key] = thumbnail_picture(thumbnail, self._side) if thumbnail else self._blank
        while len(self.pictures) > _KEPT:
            self.pictures.popitem(last=False)
        self.arrived.emit()
        self._read_wanted()
