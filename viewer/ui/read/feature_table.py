"""The 34 features, each placed on the classes' distributions.

Painted by hand over a cached backdrop: an item view takes most of a frame to refresh 34 rows.
"""

import html
import math
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QToolTip, QWidget

from viewer.opinion.card import Card
from viewer.render import theme
from viewer.texture.catalogue import FAMILIES, FEATURES
from viewer.ui.read.distributions import Strip
from viewer.ui.widgets import blank_pixmap, is_stale

_MIN_ROW, _MAX_ROW = 13, 23
_VALUE_WIDTH, _GAP = 54, 8
# Each line is a family's name, or a feature's index.
_LINES: list[str | int] = []
for _family in FAMILIES:
    _LINES += [_family, *(k for k, feature in enumerate(FEATURES) if feature.family == _family)]
_LINE_OF = [_LINES.index(k) for k in range(len(FEATURES))]


def value_text(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    size = abs(value)
    text = f"{value:.0f}" if size >= 1000 or not size else f"{value:#.4g}" if size >= 0.1 else f"{value:.5f}"
    return (f"{value:.1e}" if 0 < size < 1e-4 else text).replace("-", "−")


class FeatureTable(QWidget):
    # A feature's name.
    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []
        self._card: Card | None = None
        self._seen_by_model: Sequence[float] = ()
        self._strips: list[Strip] = []
        self._backdrop: QPixmap | None = None
        self.setMinimumHeight(_MIN_ROW * len(_LINES))
        self.setMaximumHeight(_MAX_ROW * len(_LINES))
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("Texture features")

    def show_card(self, card: Card | None) -> None:
        self._card = card if card and card.inputs.function == "texture" else None
        self._backdrop = None
        self.update()

    def show_values(self, values: Sequence[float], seen_by_model: Sequence[float]) -> None:
        """Either may be empty."""
        if values or self.texts:
            self.texts, self._seen_by_model = list(map(value_text, values)), seen_by_model
            self.update(self._value_right() - _VALUE_WIDTH, 0, self.width(), self.height())

    def row_top(self, feature: int) -> float:
        return _LINE_OF[feature] * self._row_height()

    def explanation(self, index: int) -> str:
        feature = FEATURES[index]
        parts = [
            f"<b>{index + 1}. {html.escape(feature.title)}</b>",
            html.escape(feature.meaning),
            f"<span style='font-size: 15px'>{html.escape(feature.formula)}</span>",
            f"<span style='color: {theme.MUTED}'>{html.escape(FAMILIES[feature.family].symbols)}<br>{feature.name}</span>",
        ]
        if card := self._card:
            lines = [
                f"{html.escape(card.title_of(label))}: middle half {value_text(q[1])} to {value_text(q[3])}"
                for label, q in zip(card.classes, card.features[index].quantiles, strict=True)
            ]
            if self._seen_by_model:
                lines.insert(0, f"This rectangle: {value_text(self._seen_by_model[index])}")
            use = "which it uses" if feature.name in card.selected else "though it does not use this feature"
            parts.append(
                f"As the model sees it ({card.inputs.recipe} recipe), {use}:<br>{'<br>'.join(lines)}"
            )
        return "".join(f"<p style='margin: 3px 0'>{part}</p>" for part in parts)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            line = self._line_at(event.pos().y())
            text = (
                self.explanation(line)
                if isinstance(line, int)
                else f"<qt>{html.escape(FAMILIES[line].symbols)}</qt>"
            )
            QToolTip.showText(event.globalPos(), text, self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._backdrop is None or is_stale(self._backdrop, self):
            self._backdrop = self._paint_backdrop()
        height, right = self._row_height(), self._value_right()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            painter.setFont(self._font)
            painter.setPen(theme.colour(theme.TEXT))
            metrics = painter.fontMetrics()
            baseline = (height + metrics.ascent() - metrics.descent()) / 2
            for line, text in zip(_LINE_OF, self.texts, strict=False):
                painter.drawText(
                    right - metrics.horizontalAdvance(text), round(line * height + baseline), text
                )
            for strip, value in zip(self._strips, self._seen_by_model, strict=False):
                strip.paint_mark(painter, value)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if isinstance(line := self._line_at(event.position().y()), int):
            self.picked.emit(FEATURES[line].name)

    def _line_at(self, y: float) -> str | int:
        return _LINES[min(max(int(y / self._row_height()), 0), len(_LINES) - 1)]

    def _row_height(self) -> float:
        return self.height() / len(_LINES)

    def _strip_width(self) -> int:
        return min(max(self.width() - 228, 44), 150)

    def _value_right(self) -> int:
        return self.width() - self._strip_width() - _GAP

    def _paint_backdrop(self) -> QPixmap:
        pixmap, height = blank_pixmap(self, theme.PANEL), self._row_height()
        self._strips = []
        self._font = theme.font(12 if height >= 17 and self.width() > 310 else 11)
        with QPainter(pixmap) as painter:
            for at, line in enumerate(_LINES):
                box = QRectF(0, at * height, self.width(), height)
                if isinstance(line, str):
                    painter.fillRect(box, theme.colour(theme.RAISED))
                    painter.setFont(theme.font(11, bold=True))
                    painter.setPen(theme.colour(theme.TEXT))
                    painter.drawText(
                        box.adjusted(4, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, FAMILIES[line].title
                    )
                    if self._card:
                        painter.setFont(theme.font(10))
                        painter.setPen(theme.colour(theme.MUTED))
                        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                        painter.drawText(box.adjusted(0, 0, -3, 0), right, "model's view")
                    continue
                painter.setFont(self._font)
                painter.setPen(theme.colour("#b4bdc8"))
                room = self._value_right() - _VALUE_WIDTH - 2
                title = painter.fontMetrics().elidedText(
                    FEATURES[line].title, Qt.TextElideMode.ElideRight, room
                )
                painter.drawText(box.adjusted(4, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, title)
                if card := self._card:
                    feature = card.features[line]
                    self._strips.append(
                        Strip(feature, box.adjusted(self.width() - self._strip_width(), 0, 0, 0))
                    )
                    self._strips[-1].paint_classes(painter, faint=feature.name not in card.selected)
        return pixmap
