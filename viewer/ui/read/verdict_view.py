"""The verdict, the probabilities and the reason. Painted by hand: it changes on every mouse move."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from viewer.exchange.words import sentence
from viewer.opinion.card import Card
from viewer.opinion.verdict import ABSTAINED, DECISIVE_RATIO, INDETERMINATE, Opinion
from viewer.opinion.wording import stated_share
from viewer.render import theme
from viewer.ui.widgets import tooltip

_WRAPPED = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignTop


class VerdictView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.headline = self.leaning = self.reason = ""
        self._colour = theme.MUTED
        self._shares: list[float] = []
        self._large, self._normal, self._small = theme.font(20, bold=True), theme.font(13), theme.font(11)
        self.setFixedHeight(126)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def show_message(self, headline: str, reason: str) -> None:
        self._show(headline, theme.MUTED, "", reason, [])

    def show_opinion(self, card: Card, opinion: Opinion, prior: float | None) -> None:
        if opinion.verdict == ABSTAINED or opinion.probabilities is None:
            self._show("Abstained", theme.WARNING, "", sentence(opinion.reason), [])
            return
        shares = opinion.probabilities.tolist()
        leader = shares.index(max(shares))
        title = card.title_of(card.classes[leader])
        leaning = f"Leans to {title}: {stated_share(shares[leader])}"
        if prior is not None and round(100 * prior) != round(100 / len(shares)):
            leaning += f" (prior {prior:.0%})"
        if opinion.verdict == INDETERMINATE:
            self._show("Indeterminate", theme.TEXT, leaning, sentence(opinion.reason), shares)
        else:
            self._show(
                title[0].upper() + title[1:],
                theme.series_colour(leader),
                leaning,
                sentence(opinion.reason),
                shares,
            )

    def _show(self, headline: str, colour: str, leaning: str, reason: str, shares: list[float]) -> None:
        shown = headline, colour, leaning, reason, shares
        if shown != (self.headline, self._colour, self.leaning, self.reason, self._shares):
            self.headline, self._colour, self.leaning, self.reason, self._shares = shown
            self.setToolTip(tooltip(reason))
            self.setAccessibleName(f"{headline}. {leaning}")
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        width = self.width()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour(theme.PANEL))
            painter.setFont(self._large)
            painter.setPen(theme.colour(self._colour))
            painter.drawText(
                0, 21, painter.fontMetrics().elidedText(self.headline, Qt.TextElideMode.ElideRight, width)
            )
            painter.setFont(self._normal)
            painter.setPen(theme.colour(theme.TEXT))
            if not self._shares:
                painter.drawText(QRectF(0, 32, width, self.height() - 32), _WRAPPED, self.reason)
                return
            painter.drawText(
                0, 42, painter.fontMetrics().elidedText(self.leaning, Qt.TextElideMode.ElideMiddle, width)
            )
            left = 0.0
            for index, share in enumerate(self._shares):
                painter.fillRect(
                    QRectF(left, 52, max(share * width - 1, 0), 9), theme.colour(theme.series_colour(index))
                )
                left += share * width
            if len(self._shares) == 2:
                painter.setPen(QPen(theme.colour(theme.TEXT), 1))
                for odds in (1, DECISIVE_RATIO):
                    x = round(width * odds / (DECISIVE_RATIO + 1))
                    painter.drawLine(x, 49, x, 63)
            painter.setFont(self._small)
            painter.setPen(theme.colour(theme.MUTED))
            painter.drawText(QRectF(0, 68, width, self.height() - 68), _WRAPPED, self.reason)
