"""Marks and outlines over an image, for the window and for a report's key images."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainter, QPen, QTransform

from viewer.imaging.image import Mask
from viewer.imaging.marks import Mark
from viewer.imaging.rect import Rect
from viewer.imaging.runs import runs_of
from viewer.render import theme


def paint_mark(painter: QPainter, to_screen: QTransform, mark: Mark, colour: str, width: float = 1) -> None:
    """On a dark rim, so that it shows on bone as on air."""
    box = to_screen.mapRect(QRectF(*mark.rect))
    ends = [to_screen.map(QPointF(*point)) for point in mark.points]
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, not mark.is_rectangle)
    for shade, rim in ((theme.colour("#000000", 140), 2), (theme.colour(colour), 0)):
        painter.setPen(QPen(shade, width + rim))
        if ends:
            painter.drawLines([QLineF(*pair) for pair in zip(ends[::2], ends[1::2], strict=True)])
        elif mark.is_rectangle:
            painter.drawRect(box)
        else:
            painter.drawEllipse(box)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def paint_outline(painter: QPainter, to_screen: QTransform, rect: Rect, mask: Mask, width: float = 1) -> None:
    """Along the pixels' own edges: what is outlined is exactly what is measured."""
    level = runs_of(np.diff(mask, axis=0, prepend=False, append=False), rect.x, rect.y)
    upright = runs_of(np.diff(mask.T, axis=0, prepend=False, append=False), rect.y, rect.x)
    edges = [QLineF(x, y, x + length, y) for y, x, length in level]
    edges += [QLineF(x, y, x, y + length) for x, y, length in upright]
    painter.setPen(QPen(theme.colour(theme.OUTLINE), width))
    painter.drawLines([to_screen.map(edge) for edge in edges])
