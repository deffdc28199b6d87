"""One feature's spread in each class, as a small strip, with a case marked on it."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from viewer.opinion.card import FeatureRange
from viewer.render import theme


class Strip:
    def __init__(self, feature: FeatureRange, box: QRectF) -> None:
        low, high = min(q[0] for q in feature.quantiles), max(q[-1] for q in feature.quantiles)
        self._low, self._high = low - 0.15 * (high - low), high + 0.15 * (high - low)
        self._quantiles, self._box = feature.quantiles, box

    def paint_classes(self, painter: QPainter, faint: bool = False) -> None:
        """Per class, a line from the 5th to the 95th percentile and a bar over the middle half."""
        lane = min(self._box.height() - 5, 10) / len(self._quantiles)
        for label, quantiles in enumerate(self._quantiles):
            low, first, _, third, high = map(self._x, quantiles)
            top = self._box.center().y() + lane * (label - len(self._quantiles) / 2)
            shade = theme.colour(theme.series_colour(label), 95 if faint else 230)
            painter.fillRect(QRectF(low, top + lane / 2 - 1, high - low, 1), shade)
            painter.fillRect(QRectF(first, top, max(third - first, 1), max(lane - 1, 1)), shade)

    def paint_mark(self, painter: QPainter, value: float) -> None:
        mark = QRectF(round(self._x(value)) - 1, self._box.top() + 1.5, 2, self._box.height() - 3)
        painter.fillRect(mark, theme.colour("#ffffff"))

    def _x(self, value: float) -> float:
        span = self._high - self._low
        share = min(max((value - self._low) / span, 0), 1) if span > 0 else 0.5
        return self._box.left() + 1 + share * (self._box.width() - 2)
