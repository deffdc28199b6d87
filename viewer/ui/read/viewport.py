"""The image on screen. A drag repaints only around the rectangle, over a cached backdrop."""

from typing import Literal

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from viewer.findings.finding import Finding
from viewer.imaging.dicom_frames import Frame
from viewer.imaging.geometry import edge_letters
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.imaging.windowing import opening_window
from viewer.lungs.attenuation import describe_rectangle
from viewer.render import theme
from viewer.render.pictures import slice_picture
from viewer.ui.read import corner_text, gestures
from viewer.ui.read.camera import Camera
from viewer.ui.read.overlay import LINE, MARGIN, Overlay
from viewer.ui.read.session import Session
from viewer.ui.widgets import blank_pixmap, is_stale

Tool = Literal["window", "opacity", "nodule"]

_WHEEL_NOTCH = 120


class Viewport(QWidget):
    double_clicked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.camera = Camera()
        self.tool: Tool = "window"
        # What a Shift-drag draws while no rectangle tool is active.
        self.model_kind = "opacity"
        self.probe = ""
        self.callout: list[str] = []
        self._session = session
        self._overlay = Overlay()
        self._backdrop: QPixmap | None = None
        self._preview: tuple[Frame, Image] | None = None
        self._model_region: Rect | None = None
        self._live_area = QRect()
        self._numbers: dict[str, int] = {}
        self._pointer: QPointF | None = None
        self._drag: gestures.Drag | None = None
        self._pressed_at: QPointF | None = None
        self._button = Qt.MouseButton.NoButton
        self._wheel = 0
        self.setMinimumSize(320, 320)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("CT image")
        session.series_changed.connect(self._frame_series)
        session.slice_changed.connect(self.redraw)
        session.window_changed.connect(self.redraw)
        session.findings_changed.connect(self._renumber)
        session.selection_changed.connect(self.redraw)

    def show_preview(self, preview: tuple[Frame, Image] | None) -> None:
        self._preview = preview
        if preview:
            self.camera.frame(preview[0].tags)
        self.redraw()

    def show_analysis(self, in_lung: bool, model_region: Rect | None) -> None:
        """Follows every change of the session's focus."""
        focus = self._session.focus
        self.callout = describe_rectangle(focus[0], focus[1], in_lung) if focus else []
        self._model_region = model_region
        self._update_live_area()

    def reset_view(self) -> None:
        self.camera.reset()
        self.redraw()

    def zoom(self, factor: float) -> None:
        self.camera.zoom_about(QRectF(self.rect()).center(), factor)
        self.redraw()

    def reveal_selected(self) -> None:
        if finding := self._session.selected:
            self.camera.reveal(finding.rect)
            self.redraw()

    def redraw(self) -> None:
        self._backdrop = None
        self._update_probe()
        self._update_live_area()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.camera.resize(QSizeF(event.size()))
        self.redraw()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._backdrop is None or is_stale(self._backdrop, self):
            self._backdrop = self._paint_backdrop()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            if self.probe:
                painter.setFont(self._overlay.font)
                self._overlay.text(painter, MARGIN, self._probe_area().top(), self.probe)
            if focus := self._session.focus:
                box = self.camera.to_screen(focus[1])
                outer = self._outer_box(focus[1])
                if outer != box:
                    self._overlay.model_region(painter, outer)
                self._overlay.rectangle(painter, box, selected=True)
                if selected := self._session.selected:
                    self._overlay.tag(painter, outer, self._tag(selected), selected=True)
                elif guest := self._session.guest_here:
                    self._overlay.tag(painter, outer, guest.caption, selected=True)
                self._overlay.callout(painter, self._callout_box(outer), self.callout)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._drag is None:
            self._drag, self._pressed_at, self._button = (
                self._begin_drag(event),
                event.position(),
                event.button(),
            )

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.double_clicked.emit()
        else:
            self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = point = event.position()
        if self._drag is None:
            grip = None if self._always_draws(event) else gestures.grip_at(self._session, self.camera, point)
            draws = self.tool != "window" or self._always_draws(event)
            idle = Qt.CursorShape.CrossCursor if draws else Qt.CursorShape.ArrowCursor
            self.setCursor(gestures.cursor_for(grip, self.camera) if grip else idle)
        elif (
            self._pressed_at is None or (point - self._pressed_at).manhattanLength() >= gestures.CLICK_PIXELS
        ):
            self._pressed_at = None
            self._drag(point)
        self._update_probe()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag and event.button() == self._button:
            self.mouseMoveEvent(event)
            self._drag = None
            self._session.commit_draft()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self._drag:
            self._drag = None
            self._session.set_draft(None)
        else:
            self._session.select(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.camera.zoom_about(event.position(), 1.0015 ** event.angleDelta().y())
            self.redraw()
            return
        # A touchpad sends fractions of a notch.
        self._wheel += event.angleDelta().y()
        notches = int(self._wheel / _WHEEL_NOTCH)
        self._wheel -= notches * _WHEEL_NOTCH
        self._session.step(-notches)

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self._update_probe()

    @staticmethod
    def _always_draws(event: QMouseEvent) -> bool:
        return bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)

    def _begin_drag(self, event: QMouseEvent) -> gestures.Drag | None:
        session, camera, start = self._session, self.camera, event.position()
        if event.button() == Qt.MouseButton.MiddleButton:
            return gestures.steer(start, camera.pan, self.redraw)
        if event.button() == Qt.MouseButton.RightButton:
            return gestures.steer(
                start, lambda by: camera.zoom_about(start, gestures.zoom_factor(by)), self.redraw
            )
        if event.button() != Qt.MouseButton.LeftButton or (image := session.image) is None:
            return None
        if not self._always_draws(event) and (grip := gestures.grip_at(session, camera, start)):
            session.select(grip.finding)
            return gestures.adjust(session, camera, start, image.shape, grip)
        if self.tool != "window" or self._always_draws(event):
            session.select(None)
            session.kind = self.model_kind if self.tool == "window" else self.tool
            return gestures.draw(session, camera, start, image.shape)
        return gestures.window_level(session, start)

    def _frame_series(self) -> None:
        self._drag = None
        if self._session.series:
            self.camera.frame(self._session.series.stack.tags)

    def _renumber(self) -> None:
        self._numbers = {finding.id: number for number, finding in enumerate(self._session.findings, 1)}
        self.redraw()

    def _tag(self, finding: Finding) -> str:
        return self._overlay.shortened(f"{self._numbers.get(finding.id, '')}  {finding.label}".strip())

    def _outer_box(self, rect: Rect) -> QRectF:
        return self.camera.to_screen(self._model_region or rect).united(self.camera.to_screen(rect))

    def _callout_box(self, outer: QRectF) -> QRectF:
        return self._overlay.callout_box(outer, QRectF(self.rect()), self.callout or [""])

    def _update_live_area(self) -> None:
        self.update(self._live_area)
        self._live_area = QRect()
        if focus := self._session.focus:
            outer = self._outer_box(focus[1])
            tag = QRectF(outer.left(), outer.top() - LINE - 4, 140, LINE)
            self._live_area = (
                outer.united(tag).united(self._callout_box(outer)).adjusted(-5, -5, 5, 5).toAlignedRect()
            )
            self.update(self._live_area)

    def _probe_area(self) -> QRect:
        return QRect(0, self.height() - MARGIN - 2 * LINE, 260, LINE)

    def _update_probe(self) -> None:
        image, point = self._session.image, self._pointer
        probe = (
            corner_text.probe_text(image, *self.camera.pixel_at(point)) if image and point is not None else ""
        )
        if probe != self.probe:
            self.probe = probe
            self.update(self._probe_area())

    def _paint_backdrop(self) -> QPixmap:
        pixmap = blank_pixmap(self, "#000000")
        session, overlay, area = self._session, self._overlay, QRectF(self.rect())
        series, image, window = session.series, session.image, session.window
        if series:
            frame = series.stack.frames[session.index]
        elif self._preview:
            frame, image = self._preview
            window = opening_window(image)
        else:
            return pixmap
        tags = frame.tags
        with QPainter(pixmap) as painter:
            if image:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.setTransform(self.camera.transform)
                painter.drawImage(0, 0, slice_picture(image, window, tags.inverted))
                painter.resetTransform()
            elif series:
                failure = series.failures.get(session.index)
                lines = (
                    ["This image cannot be shown", *failure.split(": ", 1)] if failure else ["Not loaded yet"]
                )
                overlay.centred(painter, area.center().x(), area.center().y() - LINE, lines, theme.WARNING)
            overlay.corner(painter, area, corner_text.patient_lines(tags), right=False, bottom=False)
            overlay.corner(painter, area, corner_text.acquisition_lines(tags), right=True, bottom=False)
            overlay.corner(painter, area, [corner_text.window_text(window)], right=False, bottom=True)
            overlay.corner(painter, area, corner_text.place_lines(frame), right=True, bottom=True)
            warnings = corner_text.warning_lines(frame, series, session.index)
            overlay.centred(painter, area.center().x(), MARGIN + 4.25 * LINE, warnings, theme.WARNING)
            if tags.orientation:
                overlay.letters(painter, area, edge_letters(tags.orientation))
            if tags.spacing_mm:
                overlay.scale_bar(painter, area, self.camera.pixels_per_mm)
            for finding in session.findings_here():
                if finding.id != session.selected_id:
                    box = self.camera.to_screen(finding.rect)
                    overlay.rectangle(painter, box, selected=False)
                    overlay.tag(painter, box, self._tag(finding), selected=False)
        return pixmap
