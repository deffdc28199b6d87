"""Pictures of the histogram, the GLCM and the GLGCM."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import QHelpEvent, QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip, QWidget

from viewer.render import theme
from viewer.render.pictures import bar_picture, heat_picture
from viewer.texture.catalogue import GREY_LEVELS, HU_FLOOR, HU_PER_LEVEL
from viewer.ui.widgets import tooltip

if TYPE_CHECKING:
    from viewer.texture.features import Texture

_GAP, _CAPTION, _MAX_BINS = 6, 16, 64
_HU_SPAN = f"−{-HU_FLOOR} to {HU_FLOOR + HU_PER_LEVEL * GREY_LEVELS['hu']} HU"
_CAPTIONS = {
    "Histogram": "How many pixels have each grey level.",
    "GLCM": "Each pixel's grey level (across) against its neighbour's (up). Smooth texture hugs the diagonal.",
    "GLGCM": "Each pixel's grey level (across) against the strength of the edge there (up).",
}


class MatrixView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.pictures: list[QImage] = []
        self._span = ""
        self._font = theme.font(11)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def show_texture(self, texture: Texture | None) -> None:
        if texture is None and not self.pictures:
            return
        self.pictures, self._span = [], ""
        if texture:
            bins = min(GREY_LEVELS[texture.recipe], _MAX_BINS)
            histogram = bar_picture(texture.histogram(bins), theme.ACCENT)
            self.pictures = [histogram, heat_picture(texture.glcm(bins)), heat_picture(texture.glgcm(bins))]
            span = _HU_SPAN if texture.recipe == "hu" else "the rectangle's darkest to brightest pixel"
            self._span = f"\nGrey levels run from {span}."
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setFixedHeight(self._tile(0).height() + _CAPTION)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            meaning = list(_CAPTIONS.values())[min(max(3 * event.pos().x() // self.width(), 0), 2)]
            QToolTip.showText(event.globalPos(), tooltip(meaning + self._span), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour(theme.PANEL))
            painter.setFont(self._font)
            painter.setPen(theme.colour(theme.MUTED))
            for index, caption in enumerate(_CAPTIONS):
                tile = self._tile(index)
                if self.pictures:
                    painter.drawImage(tile, self.pictures[index])
                else:
                    painter.fillRect(tile, theme.colour(theme.BACKGROUND))
                below = QRect(tile.left(), tile.bottom() + 1, tile.width(), _CAPTION)
                painter.drawText(below, Qt.AlignmentFlag.AlignCenter, caption)

    def _tile(self, index: int) -> QRect:
        width = (self.width() - 2 * _GAP) // 3
        # On a short screen the table below needs the room.
        height = min(width, 130 if self.window().height() > 850 else 64)
        return QRect(index * (width + _GAP), 0, width, height)
