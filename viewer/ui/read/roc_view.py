"""A model's ROC curve with the current case on it. The curve is drawn once; only the mark moves."""

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent
from PySide6.QtWidgets import QWidget

from viewer.arrays import Values
from viewer.opinion.card import Evidence, classes_against_rest
from viewer.render import theme
from viewer.render.roc_painting import paint_roc, roc_transform
from viewer.ui.widgets import blank_pixmap, is_stale, tooltip

_MARK_RADIUS = 4.5


class RocView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.marks: list[QPointF] = []
        self._evidence: Evidence | None = None
        self._curves: QPixmap | None = None
        self._font = theme.font(11)
        self.setFixedHeight(150)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setToolTip(
            tooltip(
                "The ROC curve, on patients that the model had not seen. The dashed line is guessing. The dot is "
                "this case: how many true and false cases scored at least as high."
            )
        )

    def show_case(self, evidence: Evidence | None, scores: Values | None) -> None:
        if evidence is not self._evidence:
            self._evidence, self._curves = evidence, None
            self.update()
        marks = []
        if evidence and scores is not None:
            marks = [
                QPointF(*evidence.curves[k].point_at(scores[k]))
                for k in classes_against_rest(len(evidence.curves))
            ]
        if marks != self.marks:
            for mark in self.marks + marks:
                self.update(self._mark_area(mark))
            self.marks = marks

    def resizeEvent(self, event: QResizeEvent) -> None:
        # Square where the screen is tall enough; the metric table must stay in view below it.
        self.setFixedHeight(min(max(self.window().height() - 570, 150), self.width() - 20))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._curves is None or is_stale(self._curves, self):
            self._curves = self._draw_curves()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._curves)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme.colour(theme.PANEL), 1.5))
            painter.setBrush(theme.colour("#ffffff"))
            for mark in self.marks:
                painter.drawEllipse(self._on_screen(mark), _MARK_RADIUS, _MARK_RADIUS)

    def _on_screen(self, mark: QPointF) -> QPointF:
        return roc_transform(QRectF(self.rect())).map(mark)

    def _mark_area(self, mark: QPointF) -> QRect:
        centre = self._on_screen(mark)
        return QRectF(centre, centre).adjusted(-8, -8, 8, 8).toAlignedRect()

    def _draw_curves(self) -> QPixmap:
        pixmap = blank_pixmap(self, theme.PANEL)
        if self._evidence:
            with QPainter(pixmap) as painter:
                painter.setFont(self._font)
                paint_roc(
                    painter, QRectF(self.rect()), self._evidence, theme.DARK, [("● this case", theme.MUTED)]
                )
        return pixmap
