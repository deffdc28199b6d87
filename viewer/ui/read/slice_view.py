"""What every view of a series does: show a picture over a cached backdrop, pan, zoom, window and scroll."""

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from viewer.imaging.placement import Placement
from viewer.render import theme
from viewer.ui.read import gestures
from viewer.ui.read.camera import Camera
from viewer.ui.read.desk import Desk
from viewer.ui.read.overlay import LINE, MARGIN, Overlay
from viewer.ui.read.session import Session
from viewer.ui.widgets import blank_pixmap, is_stale

_WHEEL_NOTCH = 120


class SliceView(QWidget):
    double_clicked = Signal()
    # The reader has turned to this view.
    touched = Signal()
    camera_moved = Signal()
    # Its `position` may have changed.
    scrolled = Signal()

    def __init__(self, desk: Desk, session: Session) -> None:
        super().__init__()
        self.desk, self.session = desk, session
        self.camera = Camera()
        self.probe = ""
        self.shows_crosshair = False
        self.is_highlighted = False
        self._overlay = Overlay()
        self._backdrop: QPixmap | None = None
        self._pointer: QPointF | None = None
        self._drag: gestures.Drag | None = None
        self._pressed_at: QPointF | None = None
        self._button = Qt.MouseButton.NoButton
        self._wheel = 0
        self.setMinimumSize(150, 150)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    @property
    def position(self) -> tuple[int, int]:
        """(how far the reader has scrolled down, how many slices there are)"""
        raise NotImplementedError

    @property
    def place(self) -> tuple[Placement, int] | None:
        """Where the picture lies in the patient."""
        raise NotImplementedError

    def step(self, down: int) -> None:
        raise NotImplementedError

    def _paint_scene(self, painter: QPainter, area: QRectF) -> None:
        """Everything that does not change within a drag."""
        raise NotImplementedError

    def _paint_live(self, painter: QPainter) -> None:
        return

    def _probe_at(self, column: int, row: int) -> str:
        raise NotImplementedError

    def _begin_tool(self, event: QMouseEvent) -> gestures.Drag | None:
        if self.desk.tool == "window":
            return gestures.window_level(self.session, event.position())
        self._place_crosshair(event.position())
        return self._place_crosshair

    def _hover(self, event: QMouseEvent) -> None:
        self.setCursor(
            Qt.CursorShape.ArrowCursor if self.desk.tool == "window" else Qt.CursorShape.CrossCursor
        )

    def redraw(self) -> None:
        self._backdrop = None
        self._update_probe()
        self.update()

    def reset_view(self) -> None:
        self.camera.reset()
        self._move_camera()

    def zoom(self, factor: float) -> None:
        self.camera.zoom_about(QRectF(self.rect()).center(), factor)
        self._move_camera()

    def crosshair(self) -> QPointF | None:
        place, point = self.place, self.session.point
        if place is None or point is None:
            return None
        return self.camera.transform.map(QPointF(*place[0].to_pixel(place[1], point)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        # The picture has moved under a pressed button, which is no drag.
        if self._drag and self._pressed_at is not None:
            self._drag = None
            self.session.set_draft(None)
        self.camera.resize(QSizeF(event.size()))
        self._move_camera()

    def paintEvent(self, event: QPaintEvent) -> None:
        area = QRectF(self.rect())
        if self._backdrop is None or is_stale(self._backdrop, self):
            self._backdrop = blank_pixmap(self, "#000000")
            with QPainter(self._backdrop) as painter:
                self._paint_scene(painter, area)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            if self.shows_crosshair and (centre := self.crosshair()) is not None:
                self._overlay.crosshair(painter, area, centre)
            if self.probe:
                painter.setFont(self._overlay.font)
                self._overlay.text(painter, MARGIN, self._probe_area().top(), self.probe)
            self._paint_live(painter)
            if self.is_highlighted:
                painter.setPen(theme.colour(theme.ACCENT))
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._drag is None:
            self.touched.emit()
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
            self._hover(event)
        elif (
            self._pressed_at is None or (point - self._pressed_at).manhattanLength() >= gestures.CLICK_PIXELS
        ):
            self._pressed_at = None
            self._drag(point)
        self._update_probe()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag and event.button() == self._button:
            # Only if it moved: the picture may have shifted under a resting pointer.
            if event.position() != self._pointer:
                self.mouseMoveEvent(event)
            self._drag = None
            self.session.commit_draft()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self._drag:
            self._drag = None
            self.session.set_draft(None)
        else:
            self.session.select(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.touched.emit()
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.camera.zoom_about(event.position(), 1.0015 ** event.angleDelta().y())
            self._move_camera()
            return
        # A touchpad sends fractions of a notch.
        self._wheel += event.angleDelta().y()
        notches = int(self._wheel / _WHEEL_NOTCH)
        self._wheel -= notches * _WHEEL_NOTCH
        self.step(-notches)

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self._update_probe()

    def _begin_drag(self, event: QMouseEvent) -> gestures.Drag | None:
        camera, start = self.camera, event.position()
        if event.button() == Qt.MouseButton.MiddleButton:
            return gestures.steer(start, camera.pan, self._move_camera)
        if event.button() == Qt.MouseButton.RightButton:
            return gestures.steer(
                start, lambda by: camera.zoom_about(start, gestures.zoom_factor(by)), self._move_camera
            )
        return self._begin_tool(event) if event.button() == Qt.MouseButton.LeftButton else None

    def _place_crosshair(self, point: QPointF) -> None:
        if place := self.place:
            at = self.camera.to_image(point)
            rows, columns = self.camera.shape
            x, y = min(max(at.x(), 0.5), columns - 0.5), min(max(at.y(), 0.5), rows - 0.5)
            self.session.set_point(place[0].to_patient(place[1], x, y))

    def _move_camera(self) -> None:
        self.redraw()
        self.camera_moved.emit()

    def _paint_picture(self, painter: QPainter, picture: QImage) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setTransform(self.camera.transform)
        painter.drawImage(0, 0, picture)
        painter.resetTransform()

    def _probe_area(self) -> QRect:
        return QRect(0, self.height() - MARGIN - 2 * LINE, 280, LINE)

    def _update_probe(self) -> None:
        probe = "" if self._pointer is None else self._probe_at(*self.camera.pixel_at(self._pointer))
        if probe != self.probe:
            self.probe = probe
            self.update(self._probe_area())
