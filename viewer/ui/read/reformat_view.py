"""A plane through the series that the scanner did not acquire. It is for looking, not for measuring."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter

from viewer.imaging.geometry import edge_letters, position_text
from viewer.imaging.image import IMPOSSIBLE_HU, Pixels
from viewer.imaging.marks import KINDS
from viewer.imaging.placement import Placement
from viewer.imaging.slabs import Slab
from viewer.render import theme
from viewer.render.pictures import slice_picture
from viewer.ui.read import corner_text, gestures
from viewer.ui.read.desk import Desk
from viewer.ui.read.overlay import LINE
from viewer.ui.read.slice_view import SliceView
from viewer.ui.tasks import Task, Tasks

if TYPE_CHECKING:
    from viewer.imaging.grid import Grid

# Cutting through more than this, about 1,000 slices, takes several frames: a worker does it.
LARGE_VOXELS = 2**28
# A plane's index, and its slab.
Cut = tuple[int, Slab | None]


class ReformatView(SliceView):
    said = Signal(str)

    def __init__(self, desk: Desk, tasks: Tasks) -> None:
        super().__init__(desk, desk.session)
        self.plane = ""
        self.index = 0
        self.pixels: Pixels | None = None
        # Why there is no picture.
        self.problem = ""
        self.shows_crosshair = True
        self._grid: Grid | None = None
        self._placement: Placement | None = None
        # What `pixels` show, which lags behind `index` while a worker cuts.
        self._cut: Cut | None = None
        self._tasks = tasks
        self._cutting: Task | None = None
        for session in desk.sessions:
            session.point_changed.connect(self._follow)
            session.display_changed.connect(self._follow)
        desk.display_changed.connect(self.redraw)

    @property
    def position(self) -> tuple[int, int]:
        return self.index, len(self._placement.origins) if self._placement else 1

    @property
    def place(self) -> tuple[Placement, int] | None:
        return (self._placement, self.index) if self._placement else None

    def show_grid(self, grid: Grid | None, plane: str, problem: str = "") -> None:
        self.session, self.plane, self.problem, self._grid = self.desk.session, plane, problem, grid
        if self._cutting:
            self._cutting.abandon()
        self._placement = grid.placement(plane) if grid else None
        self.pixels = self._cut = self._cutting = None
        self.setAccessibleName(f"{plane} reformat")
        self._follow()
        self.redraw()
        self.scrolled.emit()

    def step(self, down: int) -> None:
        if self._placement and self.session.point is not None:
            index = min(max(self.index + down, 0), self.position[1] - 1)
            self.session.set_point(self._placement.onto_slice(index, self.session.point))

    def _follow(self) -> None:
        grid, plane = self._grid, self.plane
        if grid and self._placement and self.session.point is not None:
            self.index = self._placement.nearest_slice(self.session.point)
            if self._cut != (cut := (self.index, self.session.slab)) and not self._cutting:
                if grid.values.size > LARGE_VOXELS:
                    self._cutting = self._tasks.start(
                        lambda _: grid.cut(plane, *cut), partial(self._show_cut, cut), visible=False
                    )
                else:
                    self._show_cut(cut, grid.cut(plane, *cut))
        self.update()

    def _show_cut(self, cut: Cut, pixels: Pixels) -> None:
        if self.pixels is None and (placement := self._placement):
            self.camera.frame((pixels.shape[0], pixels.shape[1]), placement.spacing_mm, placement.orientation)
        self._cut, self.pixels, self._cutting = cut, pixels, None
        self.redraw()
        self.scrolled.emit()
        self._follow()

    def _begin_tool(self, event: QMouseEvent) -> gestures.Drag | None:
        if self.desk.tool in KINDS or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.said.emit("Draw on the acquired slices: a reformat's pixels are not the scanner's.")
            self._place_crosshair(event.position())
            return self._place_crosshair
        return super()._begin_tool(event)

    def _probe_at(self, column: int, row: int) -> str:
        pixels, series = self.pixels, self.session.series
        if (
            pixels is None
            or series is None
            or not (0 <= row < pixels.shape[0] and 0 <= column < pixels.shape[1])
        ):
            return ""
        value = float(pixels[row, column])
        if value <= IMPOSSIBLE_HU:
            return "Not scanned"
        return (f"{round(value)} HU" if series.stack.tags.has_hu else f"Value {value:.5g}").replace("-", "−")

    def _paint_scene(self, painter: QPainter, area: QRectF) -> None:
        overlay, session, placement = self._overlay, self.session, self._placement
        if self.pixels is None or self._cut is None or placement is None or session.series is None:
            overlay.paragraph(painter, area, self.problem)
            return
        tags = session.series.stack.tags
        picture = slice_picture(
            self.pixels, self.pixels <= IMPOSSIBLE_HU, session.window, tags.inverted != session.inverted
        )
        self._paint_picture(painter, picture)
        index, slab = self._cut
        title = [f"{self.plane.capitalize()} reformat", *([str(slab)] if slab else [])]
        overlay.corner(painter, area, corner_text.patient_lines(tags)[:1], right=False, bottom=False)
        overlay.corner(painter, area, title, right=True, bottom=False)
        overlay.corner(painter, area, [corner_text.window_text(session.window)], right=False, bottom=True)
        where = position_text(placement.orientation, tuple(placement.origins[index]))
        overlay.corner(painter, area, [where], right=True, bottom=True)
        if tags.synthetic:
            overlay.centred(painter, area.center().x(), 2.6 * LINE, ["SYNTHETIC PHANTOM"], theme.WARNING)
        overlay.letters(painter, area, edge_letters(placement.orientation))
        overlay.scale_bar(painter, area, self.camera.pixels_per_mm)
