"""An opinion's strongest features, each placed on the classes' distributions. Painted by hand, to follow a drag."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from viewer.opinion.card import Card
from viewer.opinion.feature_words import meaning_of_feature
from viewer.render import theme
from viewer.ui.read.distributions import Strip
from viewer.ui.read.feature_table import value_text
from viewer.ui.widgets import tooltip

if TYPE_CHECKING:
    from viewer.opinion.reasons import Reason

_ROW, _ROWS = 72, 4
# Log-odds from which a reason is called moderate, and strong.
_MODERATE, _STRONG = 0.2, 0.7


class ReasonsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.reasons: list[Reason] = []
        self.message = ""
        self._card: Card | None = None
        self._font, self._bold = theme.font(12), theme.font(12, bold=True)
        self.setFixedHeight(_ROW * _ROWS)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def show_message(self, message: str) -> None:
        self.reasons, self.message = [], message
        self.update()

    def show_reasons(self, card: Card, reasons: list[Reason]) -> None:
        self._card, self.reasons, self.message = (
            card,
            reasons,
            "" if reasons else "No feature moves this opinion.",
        )
        self.setAccessibleName("; ".join(reason.words for reason in reasons))
        self.update()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            for reason in self.reasons[event.pos().y() // _ROW :][:1]:
                legend = "Bars: the middle half of each class in training. White: this case."
                text = f"{reason.words}.\n{meaning_of_feature(reason.feature.name)}\n{legend}".replace(
                    "\n\n", "\n"
                )
                QToolTip.showText(event.globalPos(), tooltip(text), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour(theme.PANEL))
            painter.setPen(theme.colour(theme.MUTED))
            painter.drawText(self.rect(), Qt.TextFlag.TextWordWrap, self.message)
            for k, reason in enumerate(self.reasons):
                self._paint_reason(painter, QRectF(0, k * _ROW, self.width(), _ROW), reason)

    def _paint_reason(self, painter: QPainter, box: QRectF, reason: Reason) -> None:
        assert self._card
        strength = (
            "Strongly"
            if reason.weight >= _STRONG
            else "Moderately"
            if reason.weight >= _MODERATE
            else "Slightly"
        )
        painter.setFont(self._bold)
        painter.setPen(theme.colour(theme.series_colour(reason.favours)))
        painter.drawText(box, f"{strength} for {self._card.title_of(self._card.classes[reason.favours])}")
        painter.setFont(self._font)
        painter.setPen(theme.colour(theme.TEXT))
        painter.drawText(box.adjusted(0, 16, 0, -23), Qt.TextFlag.TextWordWrap, reason.words)
        painter.setPen(theme.colour(theme.MUTED))
        painter.drawText(box.adjusted(0, 49, 0, 0), Qt.AlignmentFlag.AlignRight, value_text(reason.value))
        strip = Strip(reason.feature, QRectF(0, box.top() + 49, box.width() - 62, 16))
        strip.paint_classes(painter)
        strip.paint_mark(painter, reason.value)
