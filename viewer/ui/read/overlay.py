"""Text, scale bar and rectangles painted over a slice."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPen, QTransform

from viewer.imaging.marks import Mark
from viewer.render import theme
from viewer.render.marks import paint_mark

MARGIN = 8
LINE = 16
_HANDLE, _HOLE = 2.5, 14
_ALARM = "#c62828"
_BAR_LENGTHS_MM = (1, 2, 5, 10, 20, 50, 100, 200)


class Overlay:
    def __init__(self) -> None:
        self.font = theme.font(12)
        self._bold = theme.font(13, bold=True)
        self._metrics = QFontMetricsF(self.font)

    def text(self, painter: QPainter, x: float, top: float, text: str, colour: str = theme.TEXT) -> None:
        """On a dark plate, as the lung window turns the chest wall white."""
        plate = QRectF(x - 3, top, painter.fontMetrics().horizontalAdvance(text) + 6, LINE)
        painter.fillRect(plate, theme.colour("#000000", 150))
        painter.setPen(theme.colour(colour))
        painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)

    def corner(
        self, painter: QPainter, area: QRectF, lines: Sequence[str], right: bool, bottom: bool
    ) -> None:
        painter.setFont(self.font)
        top = area.bottom() - MARGIN - LINE * len(lines) if bottom else MARGIN
        for k, line in enumerate(lines):
            line = self._metrics.elidedText(
                line, Qt.TextElideMode.ElideRight, area.width() * 0.6 if bottom else area.width() / 2 - 20
            )
            x = area.right() - MARGIN - self._metrics.horizontalAdvance(line) if right else MARGIN
            self.text(painter, x, top + k * LINE, line)

    def centred(
        self, painter: QPainter, middle: float, top: float, lines: Sequence[str], colour: str
    ) -> None:
        painter.setFont(self._bold)
        for k, line in enumerate(lines):
            self.text(
                painter,
                middle - painter.fontMetrics().horizontalAdvance(line) / 2,
                top + k * LINE,
                line,
                colour,
            )

    def letters(self, painter: QPainter, area: QRectF, letters: tuple[str, str, str, str]) -> None:
        middle, side = area.center(), area.center().y() - LINE / 2
        places = (
            (14, side),
            (middle.x(), MARGIN),
            (area.right() - 14, side),
            (middle.x(), area.bottom() - (24 if area.width() > 400 else 46)),
        )
        for letter, (x, top) in zip(letters, places, strict=True):
            self.centred(painter, x, top, [letter], theme.ACCENT)

    def scale_bar(self, painter: QPainter, area: QRectF, pixels_per_mm: float) -> None:
        fitting = [mm for mm in _BAR_LENGTHS_MM if mm * pixels_per_mm <= area.width() / 4]
        if not fitting:
            return
        half, x, y = (
            fitting[-1] * pixels_per_mm / 2,
            area.center().x(),
            area.bottom() - (32 if area.width() > 600 else 52),
        )
        ends = [
            QPointF(x - half, y - 5),
            QPointF(x - half, y),
            QPointF(x + half, y),
            QPointF(x + half, y - 5),
        ]
        for colour, width in (("#000000", 3), (theme.TEXT, 1)):
            painter.setPen(QPen(theme.colour(colour), width))
            painter.drawPolyline(ends)
        painter.setFont(self.font)
        caption = f"{fitting[-1]} mm"
        self.text(painter, x - self._metrics.horizontalAdvance(caption) / 2, y - LINE - 3, caption)

    def mark(self, painter: QPainter, to_screen: QTransform, mark: Mark, selected: bool) -> None:
        colour, box = (
            theme.SELECTED_ROI if selected else theme.OTHER_ROI,
            to_screen.mapRect(QRectF(*mark.rect)),
        )
        ends = [to_screen.map(QPointF(*point)) for point in mark.points]
        paint_mark(painter, to_screen, mark, colour)
        corners = (box.topLeft(), box.topRight(), box.bottomLeft(), box.bottomRight()) if selected else ()
        reach = QMarginsF(*[_HANDLE if corners and not ends else 1.5] * 4)
        for handle in ends or corners:
            painter.fillRect(QRectF(handle, handle) + reach, theme.colour(colour))

    def crosshair(self, painter: QPainter, area: QRectF, centre: QPointF) -> None:
        """With a hole in the middle, so that it never covers what it points at."""
        painter.setPen(QPen(theme.colour(theme.ACCENT, 170), 1))
        x, y = centre.x(), centre.y()
        painter.drawLines([QLineF(0, y, x - _HOLE, y), QLineF(x + _HOLE, y, area.right(), y)])
        painter.drawLines([QLineF(x, 0, x, y - _HOLE), QLineF(x, y + _HOLE, x, area.bottom())])

    def alarm(self, painter: QPainter, area: QRectF, top: float, text: str) -> None:
        band = QRectF(0, top, area.width(), 1.4 * LINE)
        painter.fillRect(band, theme.colour(_ALARM))
        painter.setPen(QPen(theme.colour(_ALARM), 6))
        painter.drawRect(area)
        painter.setFont(self._bold)
        painter.setPen(theme.colour("#ffffff"))
        painter.drawText(band, Qt.AlignmentFlag.AlignCenter, text)

    def paragraph(self, painter: QPainter, area: QRectF, text: str) -> None:
        painter.setFont(self.font)
        painter.setPen(theme.colour(theme.MUTED))
        painter.drawText(
            area.adjusted(20, 0, -20, 0), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text
        )

    def model_region(self, painter: QPainter, box: QRectF) -> None:
        painter.setPen(QPen(theme.colour(theme.ACCENT), 1, Qt.PenStyle.DashLine))
        painter.drawRect(box)

    def tag(self, painter: QPainter, box: QRectF, text: str, selected: bool) -> None:
        painter.setFont(self.font)
        self.text(
            painter,
            box.left() + 3,
            box.top() - LINE - 3,
            text,
            theme.SELECTED_ROI if selected else theme.OTHER_ROI,
        )

    def shortened(self, text: str) -> str:
        return self._metrics.elidedText(text, Qt.TextElideMode.ElideRight, 130)

    def callout_box(self, beside: QRectF, area: QRectF, lines: Sequence[str]) -> QRectF:
        """Towards the nearer side of the screen where there is room, so the lungs stay in view."""
        width = max(map(self._metrics.horizontalAdvance, lines)) + 12
        height = LINE * len(lines) + 6
        left, right = beside.left() - width - 10, beside.right() + 10
        sides = (right, left) if beside.center().x() > area.center().x() else (left, right)
        if 0 <= sides[0] <= area.right() - width:
            x, y = sides[0], beside.top()
        elif beside.bottom() + 10 + height <= area.bottom():
            x, y = beside.left(), beside.bottom() + 10
        else:
            x, y = sides[1], beside.top()
        x, y = min(max(x, 0), area.right() - width), min(max(y, 0), area.bottom() - height)
        return QRectF(x, y, width, height)

    def callout(self, painter: QPainter, box: QRectF, lines: Sequence[str]) -> None:
        painter.fillRect(box, theme.colour("#000000", 185))
        painter.setFont(self.font)
        for k, line in enumerate(lines):
            painter.setPen(theme.colour(theme.SELECTED_ROI if k < 2 else theme.TEXT))
            painter.drawText(QPointF(box.left() + 6, box.top() + LINE * (k + 1) - 1), line)
