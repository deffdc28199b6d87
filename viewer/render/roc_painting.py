"""A model's ROC curves on any painter. A pyqtgraph plot is a widget, which no worker may draw, and is slow."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QTransform

from viewer.opinion.card import Evidence, classes_against_rest
from viewer.render import theme

_TICKS, _TICK_LENGTH = (0, 0.25, 0.5, 0.75, 1), 3
_ALIGN = Qt.AlignmentFlag


def roc_transform(area: QRectF) -> QTransform:
    """From (false, true) positive rate to the picture."""
    square = _square(area)
    return QTransform(square.width(), 0, 0, -square.height(), square.left(), square.bottom())


def paint_roc(
    painter: QPainter,
    area: QRectF,
    evidence: Evidence,
    surface: theme.Surface,
    legend: Sequence[tuple[str, str]],
) -> None:
    """In the painter's font. Each line of `legend` is its words and their colour."""
    square, to_picture, line = _square(area), roc_transform(area), painter.fontMetrics().height()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    _paint_axes(painter, area, surface)
    painter.setPen(QPen(theme.colour(surface.text), 1, Qt.PenStyle.DashLine))
    painter.drawLine(square.bottomLeft(), square.topRight())
    for k in classes_against_rest(len(evidence.curves)):
        curve = evidence.curves[k]
        points = map(QPointF, [0, *curve.false_positive_rates], [0, *curve.true_positive_rates])
        painter.setPen(QPen(theme.colour(theme.series_colour(k)), 2))
        painter.drawPolyline([to_picture.map(point) for point in points])
    for above, (words, colour) in enumerate(reversed(legend)):
        painter.setPen(theme.colour(colour))
        painter.drawText(
            square.adjusted(0, 0, -2, -4 - above * line), _ALIGN.AlignRight | _ALIGN.AlignBottom, words
        )


def _square(area: QRectF) -> QRectF:
    return area.adjusted(48, 9, -9, -36)


def _paint_axes(painter: QPainter, area: QRectF, surface: theme.Surface) -> None:
    square, to_picture = _square(area), roc_transform(area)
    painter.setPen(theme.colour(surface.faint))
    painter.drawPolyline([square.topLeft(), square.bottomLeft(), square.bottomRight()])
    painter.setPen(theme.colour(surface.text))
    for tick in _TICKS:
        below, beside = to_picture.map(QPointF(tick, 0)), to_picture.map(QPointF(0, tick))
        painter.drawLine(QLineF(below, below + QPointF(0, _TICK_LENGTH)))
        painter.drawLine(QLineF(beside, beside - QPointF(_TICK_LENGTH, 0)))
        _write(painter, below + QPointF(0, 12), f"{tick:g}")
        _write(painter, beside - QPointF(6, 0), f"{tick:g}", _ALIGN.AlignRight)
    _write(painter, QPointF(square.center().x(), area.bottom() - 9), "1 − specificity")
    painter.save()
    painter.translate(area.left() + 7, square.center().y())
    painter.rotate(-90)
    _write(painter, QPointF(), "Sensitivity")
    painter.restore()


def _write(painter: QPainter, at: QPointF, text: str, align: Qt.AlignmentFlag = _ALIGN.AlignHCenter) -> None:
    painter.drawText(QRectF(at, at), align | _ALIGN.AlignVCenter | Qt.TextFlag.TextDontClip, text)
