"""A model's ROC curve with the current case on it. The curve is drawn once; only the mark moves."""

from PySide6.QtCore import QPointF, QRect, QRectF, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent, QTransform
from PySide6.QtWidgets import QWidget

from viewer.arrays import Values
from viewer.opinion.card import Evidence, classes_against_rest
from viewer.render import theme
from viewer.render.plot import Plot
from viewer.render.roc_plot import add_roc, start_roc
from viewer.ui.widgets import is_stale, tooltip

_MARK_RADIUS, _KEPT = 4.5, 12


class RocView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.marks: list[QPointF] = []
        self._evidence: Evidence | None = None
        self._plot: Plot | None = None
        self._curves: QPixmap | None = None
        self._to_screen = QTransform()
        # The model changes with the kind of finding, and a curve takes more than a frame to draw.
        self._drawn: list[tuple[Evidence, QPixmap, QTransform]] = []
        # In a turn of its own: the image and the verdict do not wait for the curve.
        self._soon = QTimer(self, singleShot=True, interval=15)
        self._soon.timeout.connect(self._catch_up)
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
            if self._evidence and self._curves:
                self._drawn = [*self._drawn, (self._evidence, self._curves, self._to_screen)][-_KEPT:]
            known = (drawn for drawn in reversed(self._drawn) if drawn[0] is evidence)
            self._evidence, self._curves, self._to_screen = next(known, (evidence, None, self._to_screen))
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
        with QPainter(self) as painter:
            if self._curves is None or is_stale(self._curves, self):
                painter.fillRect(self.rect(), theme.colour(theme.PANEL))
                if self._evidence and not self._soon.isActive():
                    self._soon.start()
                return
            painter.drawPixmap(0, 0, self._curves)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme.colour(theme.PANEL), 1.5))
            painter.setBrush(theme.colour("#ffffff"))
            for mark in self.marks:
                painter.drawEllipse(self._to_screen.map(mark), _MARK_RADIUS, _MARK_RADIUS)

    def _catch_up(self) -> None:
        if self._evidence:
            self._curves = self._draw_curves(self._evidence)
            self.update()

    def _mark_area(self, mark: QPointF) -> QRect:
        centre = self._to_screen.map(mark)
        return QRectF(centre, centre).adjusted(-8, -8, 8, 8).toAlignedRect()

    def _draw_curves(self, evidence: Evidence) -> QPixmap:
        if self._plot is None:
            self._plot = Plot(text_pixels=11)
            self._plot.setParent(self)
        plot = self._plot
        start_roc(plot)
        for index in classes_against_rest(len(evidence.curves)):
            add_roc(plot, evidence.curves[index], theme.series_colour(index))
        plot.lay_out(self.size())
        origin, corner = (plot.getViewBox().mapViewToScene(QPointF(at, at)) for at in (0, 1))
        self._to_screen = QTransform(
            corner.x() - origin.x(), 0, 0, corner.y() - origin.y(), origin.x(), origin.y()
        )
        pixmap: QPixmap = plot.grab()
        with QPainter(pixmap) as painter:
            painter.setFont(self._font)
            painter.setPen(theme.colour(theme.MUTED))
            inside = QRectF(origin, corner).normalized().adjusted(0, 0, -4, -4)
            painter.drawText(
                inside, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom, "● this case"
            )
        return pixmap
