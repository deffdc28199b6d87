"""One series as the reader looks at it: the slice, the crosshair and the display."""

from PySide6.QtCore import QObject, Signal

from viewer.imaging.image import Image
from viewer.imaging.placement import Array, Placement
from viewer.imaging.series import Series
from viewer.imaging.slabs import Slab
from viewer.imaging.windowing import PRESETS, Window, opening_window


class Viewing(QObject):
    series_changed = Signal()
    # The reader is about to scroll.
    stepping = Signal()
    slice_changed = Signal()
    point_changed = Signal()
    # The window, the inversion or the slab.
    display_changed = Signal()
    # Loading has ended, whole or not.
    loaded = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.series: Series | None = None
        self.placement: Placement | None = None
        # The crosshair, in the patient; None without a placement.
        self.point: Array | None = None
        self.index = 0
        self.window = PRESETS["Lung"]
        self.inverted = False
        self.slab: Slab | None = None
        # Of the slices that have arrived, by index.
        self.digests: dict[int, str] = {}
        self._window_is_set = False

    @property
    def image(self) -> Image | None:
        """The acquired slice, whatever slab is shown."""
        return self.series.image(self.index) if self.series and self.index in self.digests else None

    @property
    def is_whole(self) -> bool:
        return self.series is not None and len(self.digests) + len(self.series.failures) == len(self.series)

    @property
    def is_held(self) -> bool:
        """Whether the slice must stay, as during a drag."""
        return False

    def show_series(self, series: Series | None, index: int = 0) -> None:
        self.series, self.index, self.digests = series, index, {}
        self.placement = Placement.of(series.stack) if series else None
        self.point, self.slab, self.inverted, self._window_is_set = None, None, False, False
        if series:
            series.focus = index
            if self.placement:
                self.point = self.placement.to_patient(
                    index, series.stack.shape[2] / 2, series.stack.shape[1] / 2
                )
        self.series_changed.emit()
        self.display_changed.emit()
        self._arrive()

    def go_to(self, index: int) -> None:
        if (
            self.series
            and not self.is_held
            and (index := min(max(index, 0), len(self.series) - 1)) != self.index
        ):
            if self.placement and self.point is not None:
                self.point = self.placement.onto_slice(index, self.point)
            self._move(index)

    def step(self, down: int) -> None:
        """Positive steps go towards the feet."""
        if self.series:
            self.stepping.emit()
            self.go_to(self.index + (-down if self.series.stack.head_is_last else down))

    def set_point(self, point: Array) -> None:
        if self.placement and not self.is_held:
            self.point = point
            self._move(self.placement.nearest_slice(point))

    def set_window(self, window: Window) -> None:
        self.window, self._window_is_set = window, True
        self.display_changed.emit()

    def set_inverted(self, inverted: bool) -> None:
        self.inverted = inverted
        self.display_changed.emit()

    def set_slab(self, slab: Slab | None) -> None:
        self.slab = slab if self.placement else None
        self.display_changed.emit()

    def _move(self, index: int) -> None:
        if self.series and index != self.index:
            self.index = self.series.focus = index
            self._arrive()
        self.point_changed.emit()

    def _arrive(self) -> None:
        if (image := self.image) and not self._window_is_set:
            self.set_window(opening_window(image))
        self.slice_changed.emit()
