"""The views in their layouts."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollBar

from viewer.imaging.series import Series
from viewer.progress import Progress
from viewer.ui.preferences import Layout
from viewer.ui.read.comparison import Comparison
from viewer.ui.read.desk import Desk
from viewer.ui.read.reformat_view import ReformatView
from viewer.ui.read.slice_view import SliceView
from viewer.ui.read.viewport import Viewport
from viewer.ui.tasks import Task, Tasks
from viewer.ui.widgets import column, row

if TYPE_CHECKING:
    from viewer.imaging.grid import Grid

_PLANES = ("axial", "coronal", "sagittal")


def _build_grid(series: Series, progress: Progress) -> Grid:
    from viewer.imaging.grid import build_grid

    return build_grid(series, progress)


class _Framed(QFrame):
    """A view with its slice slider."""

    def __init__(self, view: SliceView) -> None:
        super().__init__()
        self.view, self.slider = view, QScrollBar(Qt.Orientation.Vertical)
        self.slider.setObjectName("slices")
        self.parts = row((view, 1), self.slider, spacing=0)
        self.setLayout(self.parts)
        self.slider.valueChanged.connect(self._scroll)
        view.scrolled.connect(self._follow)
        self._follow()

    def _scroll(self, value: int) -> None:
        self.view.touched.emit()
        self.view.step(value - self.view.position[0])

    def _follow(self) -> None:
        at, count = self.view.position
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, count - 1)
            self.slider.setPageStep(max(count // 14, 1))
            self.slider.setValue(at)


class Views(QFrame):
    # Whether one view fills the whole workspace has changed, or the layout.
    arranged = Signal()
    cine_changed = Signal()

    def __init__(self, desk: Desk, tasks: Tasks) -> None:
        super().__init__()
        self._desk, self._tasks = desk, tasks
        self.arrangement: Layout = "single"
        self.maximised = False
        self.viewports = Viewport(desk, desk.sessions[0]), Viewport(desk, desk.sessions[1])
        self.reformats = ReformatView(desk, tasks), ReformatView(desk, tasks)
        self.current: SliceView = self.viewports[0]
        self.comparison = Comparison(self.viewports, tasks)
        self.frames: dict[SliceView, _Framed] = {
            view: _Framed(view) for view in (*self.viewports, *self.reformats)
        }
        self._grid = QGridLayout()
        self._grid.setSpacing(2)
        self._building: Task | None = None
        self._reformatted: Series | None = None
        self.cine = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self.cine.timeout.connect(self._advance)
        self.parts = column(self.comparison, (self._grid, 1), spacing=0)
        self.setLayout(self.parts)
        for view, frame in self.frames.items():
            frame.setParent(self)
            view.touched.connect(partial(self.turn_to, view))
            view.double_clicked.connect(self.toggle_maximised)
        desk.activated.connect(lambda: self.turn_to(self.viewport))
        for signal in (desk.series_changed, desk.loaded):
            signal.connect(self._reformat)
        desk.series_changed.connect(self.stop_cine)
        desk.tool_changed.connect(self._arrange)
        self.set_layout("single")

    @property
    def viewport(self) -> Viewport:
        """Of the active series."""
        return self.viewports[self._desk.sessions.index(self._desk.session)]

    def set_layout(self, layout: Layout) -> None:
        self.arrangement, self.maximised, self.current = layout, False, self.viewport
        self.comparison.set_enabled(layout == "compare")
        if layout != "compare" and self._desk.session.series is None and self._desk.other.series:
            self._desk.activate(self._desk.other)
        self._reformat()
        self._arrange()
        self.arranged.emit()

    def toggle_maximised(self) -> None:
        self.maximised = not self.maximised
        self._arrange()
        self.arranged.emit()

    def turn_to(self, view: SliceView) -> None:
        if view is not self.current and not self._desk.session.is_held:
            self.current = view
            self._desk.activate(view.session)
            self._arrange()

    def redraw(self) -> None:
        for view in self.frames:
            view.redraw()

    def picture(self) -> QPixmap:
        return self.current.grab() if len(self._shown()) == 1 else self.grab()

    def toggle_cine(self) -> None:
        if self.cine.isActive():
            self.cine.stop()
        else:
            self.cine.start()
        self.cine_changed.emit()

    def stop_cine(self) -> None:
        if self.cine.isActive():
            self.toggle_cine()

    def _advance(self) -> None:
        at, count = self.current.position
        if self._desk.session.is_held or not self.isVisible():
            self.stop_cine()
        else:
            self.current.step(1 if at < count - 1 else -at)

    def _shown(self) -> list[SliceView]:
        if self.maximised:
            return [self.current]
        if self.arrangement == "compare":
            return list(self.viewports)
        return [self.viewport, *(self.reformats if self.arrangement == "planes" else ())]

    def _arrange(self) -> None:
        shown = self._shown()
        for view, frame in self.frames.items():
            self._grid.removeWidget(frame)
            frame.setVisible(view in shown)
            view.is_highlighted = view is self.current and len(shown) > 1
            view.update()
        for viewport in self.viewports:
            viewport.shows_crosshair = self.arrangement == "planes" or self._desk.tool == "crosshair"
        for at, view in enumerate(shown):
            self._grid.addWidget(
                self.frames[view], at // 2, min(at, 1), 1 if at and len(shown) == 3 else 2, 1
            )
        self._grid.setColumnStretch(0, 5)
        self._grid.setColumnStretch(1, (0, 5, 4)[len(shown) - 1])

    def _reformat(self) -> None:
        session = self._desk.session
        series = session.series if self.arrangement == "planes" else None
        if series is self._reformatted and series is not None:
            return
        if self._building:
            self._building.abandon()
        self._reformatted = series if session.is_whole else None
        acquired = series.stack.plane if series else ""
        planes = [plane for plane in _PLANES if plane != (acquired or "axial")]

        def show(grid: Grid | None, problem: str = "") -> None:
            for view, plane in zip(self.reformats, planes, strict=True):
                view.show_grid(grid, plane, problem)

        def stopped(problem: str = "Cancelled. Choose this layout again to reformat.") -> None:
            self._reformatted = None
            show(None, problem)

        show(
            None,
            "Reformatting…" if session.is_whole else "Other planes show once the whole series has loaded.",
        )
        self._building = None
        if self._reformatted:
            self._building = self._tasks.start(
                partial(_build_grid, self._reformatted), show, stopped, on_cancelled=stopped
            )
