"""Two series side by side, with their scrolling, zoom and window linked."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QFrame

from viewer.imaging.identity import patient_doubt, share_coordinates
from viewer.imaging.placement import Array
from viewer.imaging.series import Series
from viewer.progress import Progress
from viewer.ui.read.viewport import Viewport
from viewer.ui.tasks import Task, Tasks
from viewer.ui.widgets import button, label, row

# Slices more than about 37° apart do not scroll together.
_PARALLEL_COSINE = 0.8
_UNMOVED_MM = 0.05
_BY_MIDDLES = "Linked at the middle of each series. Unlink, line them up and link again."


def _find_shift(first: Series, second: Series, progress: Progress) -> Array | None:
    from viewer.lungs.alignment import can_align, find_shift

    return find_shift(first, second, progress) if can_align(first, second) else None


class Comparison(QFrame):
    """The link, and the strip above the views that says how it stands."""

    def __init__(self, viewports: tuple[Viewport, Viewport], tasks: Tasks) -> None:
        super().__init__()
        self.setObjectName("comparison")
        self.linked = True
        # From a point of the left series to the same anatomy in the right one.
        self.shift: Array | None = None
        self._viewports, self._tasks = viewports, tasks
        self._enabled = self._following = self._held_back = False
        self._centres_at_unlink: list[Array] = []
        self._aligning: Task | None = None
        self._how = ""
        # The side that stays put when the link is made: the one that was there first.
        self._anchor = viewports[0]
        self.text = label(wrap=True)
        self.link = button(
            "",
            self.toggle_link,
            "small",
            "To correct the alignment: unlink, scroll or pan one side, link again",
        )
        self.again = button("Align again", self.align, "small")
        layout = row((self.text, 1), self.link, self.again)
        layout.setContentsMargins(8, 3, 6, 3)
        self.setLayout(layout)
        for viewport in viewports:
            session = viewport.session
            for signal in (session.slice_changed, session.display_changed):
                signal.connect(partial(self._follow, viewport))
            # Either one: when a panel opens, the follower may be resized after the leader.
            viewport.camera_moved.connect(lambda: self._follow(self._active))
            session.series_changed.connect(partial(self._take_series, viewport))
            session.focus_changed.connect(self._catch_up)
            session.loaded.connect(self._align_if_waiting)

    @property
    def _active(self) -> Viewport:
        return next(each for each in self._viewports if each.session is each.desk.session)

    def set_enabled(self, enabled: bool) -> None:
        self._enabled = enabled
        self.setVisible(enabled)
        self._align_if_waiting()
        self._lead()

    def toggle_link(self) -> None:
        """Linking after one side has moved keeps the two as they now stand."""
        self.linked = not self.linked
        centres, before = self._centres(), self._centres_at_unlink
        self._centres_at_unlink = centres
        if self.linked and centres and before and not np.allclose(centres, before, atol=_UNMOVED_MM):
            self._stop_aligning()
            self.shift, self._how = centres[1] - centres[0], "Linked as you lined them up."
        self._lead()

    def align(self) -> None:
        self._stop_aligning()
        self.shift, self.linked = None, True
        self._align_if_waiting()

    def _take_series(self, viewport: Viewport) -> None:
        self._anchor = self._viewports[viewport is self._viewports[0]]
        self.align()

    def _catch_up(self) -> None:
        if self._held_back and not any(viewport.session.is_held for viewport in self._viewports):
            self._held_back = False
            self._lead()

    def _stop_aligning(self) -> None:
        if self._aligning:
            self._aligning.abandon()
        self._aligning = None

    def _align_if_waiting(self) -> None:
        first, second = (viewport.session for viewport in self._viewports)
        if self._enabled and self.shift is None and not self._aligning and first.series and second.series:
            if not (first.placement and second.placement):
                self._how = "Only the window is linked: one series has no positions."
            elif abs(first.placement.normal @ second.placement.normal) < _PARALLEL_COSINE:
                self._how = "Only the window is linked: the two are in different planes."
            elif share_coordinates(first.series.stack.tags, second.series.stack.tags):
                self._set_shift(np.zeros(3), "Linked by position, in one frame of reference.")
            elif first.is_whole and second.is_whole:
                self._how = "Aligning…"
                self._aligning = self._tasks.start(
                    partial(_find_shift, first.series, second.series),
                    self._take_shift,
                    lambda _: self._take_shift(None),
                    on_cancelled=lambda: self._take_shift(None),
                )
            else:
                self._how = "They will be aligned once both have loaded."
        self._describe()

    def _take_shift(self, shift: Array | None) -> None:
        self._aligning = None
        if shift is not None:
            self._set_shift(
                shift, "Aligned automatically, by a shift only: check a landmark. Unlink to correct it."
            )
            return
        middles = [
            session.placement.to_patient(
                len(session.series) // 2, *np.divide(session.series.stack.shape[:0:-1], 2)
            )
            for session in (viewport.session for viewport in self._viewports)
            if session.placement and session.series
        ]
        self._set_shift(middles[1] - middles[0], _BY_MIDDLES)

    def _set_shift(self, shift: Array, how: str) -> None:
        self.shift, self._how = shift, how
        self._lead(self._anchor)

    def _centres(self) -> list[Array]:
        """The patient's point in the middle of each view; nothing unless both have one."""
        places = [(viewport.place, viewport.camera.centre) for viewport in self._viewports]
        centres = [place[0].to_patient(place[1], at.x(), at.y()) for place, at in places if place]
        return centres if len(centres) == 2 else []

    def _lead(self, leader: Viewport | None = None) -> None:
        self._follow(leader or self._active, always=True)
        self._describe()

    def _follow(self, leader: Viewport, always: bool = False) -> None:
        if not self._enabled or self._following or not (always or leader.session is leader.desk.session):
            return
        follower = self._viewports[leader is self._viewports[0]]
        if follower.session.is_held:
            # Moving the picture under a drag would change what is being measured.
            self._held_back = True
        elif self.linked and leader.session.image and follower.session.series:
            self._following = True
            try:
                self._copy(leader, follower)
            finally:
                self._following = False

    def _copy(self, leader: Viewport, follower: Viewport) -> None:
        source, target = leader.session, follower.session
        assert source.series and target.series
        if source.series.stack.tags.has_hu == target.series.stack.tags.has_hu:
            if target.window != source.window or target.image is None:
                target.set_window(source.window)
            if (target.inverted, target.slab) != (source.inverted, source.slab):
                target.set_inverted(source.inverted)
                target.set_slab(source.slab)
        centres, remark = self._centres(), ""
        if centres and self.shift is not None and source.placement and target.placement:
            point = centres[0] + self.shift if leader is self._viewports[0] else centres[1] - self.shift
            target.go_to(target.placement.nearest_slice(point))
            pixel = QPointF(*target.placement.to_pixel(target.index, point))
            follower.camera.look_at(pixel, leader.camera.pixels_per_mm)
            if (beyond := target.placement.beyond_ends_mm(point)) > (target.series.stack.step_mm or 1):
                remark = f"This series ends {beyond:.0f} mm short"
        if leader.remark:
            leader.remark = ""
            leader.redraw()
        follower.remark = remark
        follower.redraw()

    def _describe(self) -> None:
        first, second = (viewport.session.series for viewport in self._viewports)
        doubt = (
            patient_doubt(first.stack.tags, second.stack.tags) if self._enabled and first and second else ""
        )
        how = (
            self._how if self.linked else "Unlinked. Scroll or pan one side to line them up, then link again."
        )
        self.text.setText(
            " ".join(filter(None, (doubt and f"{doubt}.", how)))
            if first and second
            else "Pick a second series: under Series, in Browse (Ctrl+B), or from a folder (Ctrl+O)."
        )
        self.link.setText("Unlink (U)" if self.linked else "Link (U)")
        for control in (self.link, self.again):
            control.setEnabled(bool(first and second))
        self.setProperty("severe", bool(doubt))
        self.style().polish(self)
        for viewport in self._viewports:
            viewport.alarm = doubt
            viewport.remark = viewport.remark if self._enabled and self.linked else ""
            viewport.redraw()
