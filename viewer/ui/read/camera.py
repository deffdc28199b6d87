"""Where image pixels fall on the screen: the one place that converts between the two."""

import math

from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QTransform

from viewer.imaging.geometry import screen_axes
from viewer.imaging.rect import Rect

MIN_ZOOM, MAX_ZOOM = 0.25, 40


class Camera:
    """Image coordinates have pixel (column, row) spanning [column, column + 1) × [row, row + 1)."""

    def __init__(self) -> None:
        self._to_mm = QTransform()
        self._extent_mm = QRectF(0, 0, 1, 1)
        self._size = QSizeF(1, 1)
        self.shape = 1, 1
        self.zoom = 1.0
        self._pan_mm = QPointF()

    def frame(
        self,
        shape: tuple[int, int],
        spacing_mm: tuple[float, float] | None,
        orientation: tuple[float, ...] | None,
    ) -> None:
        """Fit an image, at its true aspect and the conventional way up."""
        down, across = spacing_mm or (1, 1)
        (a, b), (c, d) = screen_axes(orientation).tolist()
        self.shape = shape
        self._to_mm = QTransform(a * across, c * across, b * down, d * down, 0, 0)
        self._extent_mm = self._to_mm.mapRect(QRectF(0, 0, shape[1], shape[0]))
        self.reset()

    @property
    def centre(self) -> QPointF:
        """The image's point in the middle of the view."""
        return self._to_mm.inverted()[0].map(self._extent_mm.center() - self._pan_mm)

    def look_at(self, centre: QPointF, pixels_per_mm: float) -> None:
        self.zoom *= pixels_per_mm / self.pixels_per_mm
        self._pan_mm = self._extent_mm.center() - self._to_mm.map(centre)

    def reset(self) -> None:
        self.zoom, self._pan_mm = 1.0, QPointF()

    def resize(self, size: QSizeF) -> None:
        self._size = size.expandedTo(QSizeF(1, 1))

    @property
    def pixels_per_mm(self) -> float:
        extent = self._extent_mm
        return self.zoom * min(self._size.width() / extent.width(), self._size.height() / extent.height())

    @property
    def transform(self) -> QTransform:
        scale, shift = self.pixels_per_mm, self._pan_mm - self._extent_mm.center()
        middle_x, middle_y = self._size.width() / 2, self._size.height() / 2
        return self._to_mm * QTransform(
            scale, 0, 0, scale, middle_x + scale * shift.x(), middle_y + scale * shift.y()
        )

    def to_screen(self, rect: Rect) -> QRectF:
        return self.transform.mapRect(QRectF(*rect))

    def to_image(self, point: QPointF) -> QPointF:
        return self.transform.inverted()[0].map(point)

    def pixel_at(self, point: QPointF) -> tuple[int, int]:
        """(column, row)"""
        at = self.to_image(point)
        return math.floor(at.x()), math.floor(at.y())

    def image_step(self, right: int, down: int) -> tuple[int, int]:
        """The step in (columns, rows) that goes this way on the screen."""
        way = self._to_mm.inverted()[0].map(QPointF(right, down))
        return (way.x() > 0) - (way.x() < 0), (way.y() > 0) - (way.y() < 0)

    def pan(self, by: QPointF) -> None:
        self._pan_mm += by / self.pixels_per_mm

    def zoom_about(self, point: QPointF, factor: float) -> None:
        fixed = self.to_image(point)
        self.zoom = min(max(self.zoom * factor, MIN_ZOOM), MAX_ZOOM)
        self.pan(point - self.transform.map(fixed))

    def reveal(self, rect: Rect) -> None:
        """Pan to a rectangle that is off the screen."""
        screen, shown = QRectF(QPointF(), self._size), self.to_screen(rect)
        if not screen.intersects(shown):
            self.pan(screen.center() - shown.center())
