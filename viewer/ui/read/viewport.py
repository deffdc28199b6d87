"""The acquired slices, with their findings. A drag repaints only around what is dragged."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QImage, QMouseEvent, QPainter

from viewer.findings.finding import Finding
from viewer.imaging.dicom_frames import Frame
from viewer.imaging.geometry import edge_letters
from viewer.imaging.image import Image
from viewer.imaging.marks import KINDS, RECTANGLE_KINDS, describe_measurement
from viewer.imaging.placement import Placement
from viewer.imaging.rect import Rect
from viewer.imaging.slabs import slab_of_slices
from viewer.imaging.windowing import opening_window
from viewer.lungs.attenuation import describe_rectangle
from viewer.render import theme
from viewer.render.pictures import slice_picture
from viewer.ui.read import brush, corner_text, gestures
from viewer.ui.read.desk import Desk
from viewer.ui.read.nodule_drawing import NoduleDrawing
from viewer.ui.read.overlay import LINE, MARGIN
from viewer.ui.read.session import Session
from viewer.ui.read.slice_view import SliceView


class Viewport(SliceView):
    def __init__(self, desk: Desk, session: Session) -> None:
        super().__init__(desk, session)
        self.callout: list[str] = []
        # Set while comparing: what must not be overlooked, and lesser remarks.
        self.alarm = self.remark = ""
        self._preview: tuple[Frame, Image] | None = None
        self._model_region: Rect | None = None
        # Translucent pictures of the slice's size, and what explains them.
        self.tints: list[Callable[[Viewport], QImage | None]] = []
        self.legends: list[Callable[[Viewport, QPainter, QRectF], None]] = []
        self.nodule: NoduleDrawing | None = None
        self._live_area = QRect()
        self._numbers: dict[str, int] = {}
        self.setAccessibleName("CT image")
        session.series_changed.connect(self._frame_series)
        session.findings_changed.connect(self._renumber)
        session.slice_changed.connect(self.scrolled)
        session.point_changed.connect(self.update)
        for signal in (
            session.slice_changed,
            session.display_changed,
            session.selection_changed,
            session.loaded,
        ):
            signal.connect(self.redraw)
        desk.activated.connect(self.redraw)

    @property
    def position(self) -> tuple[int, int]:
        series, index = self.session.series, self.session.index
        if series is None:
            return 0, 1
        return len(series) - 1 - index if series.stack.head_is_last else index, len(series)

    @property
    def place(self) -> tuple[Placement, int] | None:
        return (self.session.placement, self.session.index) if self.session.placement else None

    def step(self, down: int) -> None:
        self.session.step(down)

    def show_preview(self, preview: tuple[Frame, Image] | None) -> None:
        self._preview = preview
        if preview:
            self.camera.frame(preview[0].tags.shape, preview[0].tags.spacing_mm, preview[0].tags.orientation)
        self.redraw()

    def show_analysis(self, in_lung: bool, model_region: Rect | None) -> None:
        """Follows every change of the session's mark."""
        image, mark = self.session.image, self.session.mark
        self.callout = []
        if image and mark and mark.kind == "nodule":
            # The rectangle's own size would pass for the nodule's.
            self.callout = self.nodule.callout if self.nodule else ["Measuring…"]
        elif image and mark:
            self.callout = (
                describe_rectangle(image, mark.rect, in_lung)
                if mark.is_rectangle
                else describe_measurement(image, mark)
            )
        self._model_region = model_region
        self._update_live_area()

    def show_nodule(self, nodule: NoduleDrawing | None) -> None:
        self.nodule = nodule
        self._update_live_area()

    def reveal_selected(self) -> None:
        if mark := self.session.mark:
            self.camera.reveal(rect := mark.rect)
            if place := self.place:
                self.session.set_point(
                    place[0].to_patient(place[1], rect.x + rect.width / 2, rect.y + rect.height / 2)
                )
            self._move_camera()

    def redraw(self) -> None:
        super().redraw()
        self._update_live_area()

    @property
    def _is_active(self) -> bool:
        return self.desk.session is self.session

    def _kind_drawn(self, event: QMouseEvent) -> str | None:
        tool = self.desk.tool
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier and tool not in RECTANGLE_KINDS:
            return self.desk.usual_kind
        return tool if tool in KINDS else None

    def _grip(self, event: QMouseEvent) -> gestures.Grip | None:
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            return None
        grip = gestures.grip_at(self.session, self.camera, event.position())
        # A ruler can start inside a rectangle, and the crosshair can go anywhere.
        return grip if grip and self.desk.tool in ("window", grip.finding.kind) else None

    def _hover(self, event: QMouseEvent) -> None:
        if grip := self._grip(event):
            self.setCursor(gestures.cursor_for(grip, self.camera))
        elif self._kind_drawn(event) or self.desk.tool == "brush":
            self.setCursor(Qt.CursorShape.CrossCursor)
        else:
            super()._hover(event)

    def _begin_tool(self, event: QMouseEvent) -> gestures.Drag | None:
        session, start = self.session, event.position()
        if (image := session.image) is None:
            return None
        if self.desk.tool == "brush" and not self._kind_drawn(event):
            return self._begin_brush(start, image)
        if grip := self._grip(event):
            session.select(grip.finding)
            return gestures.adjust(session, self.camera, start, image, grip)
        if kind := self._kind_drawn(event):
            session.select(None)
            return gestures.draw(session, self.camera, start, image, kind)
        return super()._begin_tool(event)

    def _begin_brush(self, start: QPointF, image: Image) -> gestures.Drag | None:
        session, mark = self.session, self.session.mark
        if mark and session.selected and self.nodule and mark.kind == "nodule":
            return brush.paint(session, self.camera, start, image, mark, self.nodule.runs_on(session.index))
        session.said.emit("The brush corrects the selected nodule, on the slice where its rectangle is.")
        return None

    def _probe_at(self, column: int, row: int) -> str:
        image = self.session.image
        text = corner_text.probe_text(image, column, row) if image else ""
        return f"{text}  (acquired)" if text and self.session.slab else text

    def _frame_series(self) -> None:
        self._drag = None
        if series := self.session.series:
            tags = series.stack.tags
            self.camera.frame(tags.shape, tags.spacing_mm, tags.orientation)

    def _renumber(self) -> None:
        self._numbers = {finding.id: number for number, finding in enumerate(self.session.findings, 1)}
        self.redraw()

    def _tag(self, finding: Finding, with_size: bool) -> str:
        image = self.session.image
        size = describe_measurement(image, finding.mark)[0] if with_size and image and finding.points else ""
        return self._overlay.shortened(
            "  ".join(filter(None, (str(self._numbers.get(finding.id, "")), size, finding.label)))
        )

    def _outer_box(self, rect: Rect) -> QRectF:
        return self.camera.to_screen(self._model_region or rect).united(self.camera.to_screen(rect))

    def _callout_box(self, outer: QRectF) -> QRectF:
        return self._overlay.callout_box(outer, QRectF(self.rect()), self.callout or [""])

    def _update_live_area(self) -> None:
        self.update(self._live_area)
        self._live_area = QRect()
        if mark := self.session.mark:
            outer = self._outer_box(mark.rect)
            tag = QRectF(outer.left(), outer.top() - LINE - 4, 140, LINE)
            self._live_area = (
                outer.united(tag).united(self._callout_box(outer)).adjusted(-5, -5, 5, 5).toAlignedRect()
            )
        elif self.nodule and (rect := self.nodule.bounds_on(self.session.index)):
            self._live_area = self.camera.to_screen(rect).adjusted(-5, -5, 5, 5).toAlignedRect()
        self.update(self._live_area)

    def _paint_live(self, painter: QPainter) -> None:
        session, overlay = self.session, self._overlay
        if self._is_active and self.nodule:
            self.nodule.paint(painter, self.camera.transform, session.index)
        if not self._is_active or (mark := session.mark) is None:
            return
        outer = self._outer_box(mark.rect)
        if outer != self.camera.to_screen(mark.rect):
            overlay.model_region(painter, outer)
        overlay.mark(painter, self.camera.transform, mark, selected=True)
        if selected := session.selected:
            overlay.tag(painter, outer, self._tag(selected, with_size=False), selected=True)
        elif guest := session.guest_here:
            overlay.tag(painter, outer, guest.caption, selected=True)
        # Off the screen, its figures would seem to describe whatever they lie on.
        if outer.intersects(self.rect()):
            overlay.callout(painter, self._callout_box(outer), self.callout)

    def _paint_scene(self, painter: QPainter, area: QRectF) -> None:
        session, overlay, middle = self.session, self._overlay, area.center()
        series, image, window = session.series, session.image, session.window
        if series:
            frame = series.stack.frames[session.index]
        elif self._preview:
            frame, image = self._preview
            window = opening_window(image)
        else:
            overlay.centred(
                painter, middle.x(), middle.y(), ["Pick a series on the left, or in Browse"], theme.MUTED
            )
            return
        tags, warnings = frame.tags, corner_text.warning_lines(frame, series, session.index)
        if image:
            slab = slab_of_slices(series, session.index, session.slab) if series and session.slab else None
            if slab is not None:
                warnings += [str(session.slab), "Measured on the acquired slice, not the slab"]
            pixels = image.pixels if slab is None else slab
            picture = slice_picture(pixels, image.padding, window, tags.inverted != session.inverted)
            # Joined before they are scaled, which is the costly step.
            for tint in filter(None, [layer(self) for layer in self.tints if series]):
                with QPainter(picture) as onto:
                    onto.drawImage(0, 0, tint)
            self._paint_picture(painter, picture)
            for legend in self.legends if series else ():
                legend(self, painter, area)
        elif series:
            failure = series.failures.get(session.index)
            lines = (
                ["This image cannot be shown", failure.partition(": ")[2]] if failure else ["Not loaded yet"]
            )
            overlay.centred(painter, middle.x(), middle.y() - LINE, lines, theme.WARNING)
        overlay.corner(painter, area, corner_text.patient_lines(tags), right=False, bottom=False)
        overlay.corner(painter, area, corner_text.acquisition_lines(tags), right=True, bottom=False)
        overlay.corner(painter, area, [corner_text.window_text(window)], right=False, bottom=True)
        overlay.corner(painter, area, corner_text.place_lines(frame), right=True, bottom=True)
        top = MARGIN + 4.25 * LINE
        if self.alarm:
            overlay.alarm(painter, area, top, self.alarm)
        overlay.centred(
            painter,
            middle.x(),
            top + 1.6 * LINE * bool(self.alarm),
            [*filter(None, [self.remark]), *warnings],
            theme.WARNING,
        )
        if tags.orientation:
            overlay.letters(painter, area, edge_letters(tags.orientation))
        if tags.spacing_mm:
            overlay.scale_bar(painter, area, self.camera.pixels_per_mm)
        for finding in session.findings_here():
            if finding.id != session.selected_id or not self._is_active:
                overlay.mark(painter, self.camera.transform, finding.mark, selected=False)
                overlay.tag(
                    painter,
                    self.camera.to_screen(finding.rect),
                    self._tag(finding, with_size=True),
                    selected=False,
                )
