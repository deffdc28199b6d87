"""A texture feature in colour over the slice, following the scroll."""

from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, QRectF, Signal
from PySide6.QtGui import QImage, QPainter

from viewer.arrays import Inputs
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.opinion.feature_words import title_of_feature
from viewer.progress import Progress
from viewer.render import theme
from viewer.render.pictures import map_picture
from viewer.ui.latest import Latest
from viewer.ui.read.feature_table import value_text
from viewer.ui.read.overlay import LINE, MARGIN, Overlay
from viewer.ui.read.viewport import Viewport
from viewer.ui.tasks import Tasks

USUAL_FEATURE, WINDOW = "glcm_entropy", 9
# Slices that are mapped ahead of the reader, nearest first.
_AHEAD = (1, -1, 2, -2, 3, -3)
_KEPT, _OPACITY, _BAR_HEIGHT = 48, 170, 110


class Map(NamedTuple):
    values: Inputs
    # The 2nd and 98th percentile; None where nothing is mapped.
    span: tuple[float, float] | None


def _map(image: Image, feature: str, progress: Progress) -> Map:
    from viewer.lungs.mask import lung_mask
    from viewer.texture.maps import texture_map

    lungs = lung_mask(image)
    values = texture_map(
        image, feature, WINDOW, lungs.lung_in(Rect.covering(image.shape)) if lungs else None, progress
    )
    defined = values[np.isfinite(values)]
    low, high = (
        np.percentile(defined[:: 1 + defined.size // 5000], [2, 98]).tolist() if defined.size else (0, 0)
    )
    return Map(values, (low, high) if defined.size else None)


class MapOverlay(QObject):
    changed = Signal()

    def __init__(self, viewports: tuple[Viewport, ...], tasks: Tasks, parent: QObject) -> None:
        super().__init__(parent)
        self.feature = ""
        # One colour scale for every slice and both sides, from the first slice that was mapped.
        self.span: tuple[float, float] | None = None
        self._last, self._viewports, self._overlay = USUAL_FEATURE, viewports, Overlay()
        self._maps: dict[Viewport, Latest[Map]] = {
            viewport: Latest(tasks, partial(self._arrived, viewport), _KEPT) for viewport in viewports
        }
        self._remark = ""
        self._waiting: set[Viewport] = set()
        for viewport in viewports:
            viewport.tints.append(self._tint)
            viewport.legends.append(self._paint_legend)
            viewport.session.series_changed.connect(lambda: self.show(self.feature))

    def show(self, feature: str) -> None:
        """An empty name switches it off. Choosing a feature again fits the colours to the slice on screen."""
        self.feature, self._last, self.span = feature, feature or self._last, None
        for viewport in self._viewports:
            viewport.redraw()
        self.changed.emit()

    def toggle(self) -> None:
        self.show("" if self.feature else self._last)

    def map_of(self, viewport: Viewport, offset: int = 0) -> Map | str | None:
        """Of the slice on screen or a neighbour; a message where there can be none; None while it is being made."""
        session = viewport.session
        index = session.index + offset
        if not self.feature or not session.series or index not in session.digests:
            return ""
        series, feature = session.series, self.feature

        def work(progress: Progress) -> Map:
            image = series.image(index)
            assert image is not None
            return _map(image, feature, progress)

        return self._maps[viewport].get((session.digests[index], feature), work)

    def _arrived(self, viewport: Viewport) -> None:
        if viewport in self._waiting:
            viewport.redraw()
        else:
            self._look_ahead(viewport)

    def _look_ahead(self, viewport: Viewport) -> None:
        if not viewport.session.draft:
            any(self.map_of(viewport, offset) is None for offset in _AHEAD)

    def _tint(self, viewport: Viewport) -> QImage | None:
        found = self.map_of(viewport)
        (self._waiting.add if found is None else self._waiting.discard)(viewport)
        if not isinstance(found, Map):
            self._remark = "mapping…" if found is None else found
            return None
        self.span, self._remark = self.span or found.span, "" if found.span else "no lung here"
        self._look_ahead(viewport)
        return map_picture(found.values, *self.span, _OPACITY) if self.span else None

    def _paint_legend(self, viewport: Viewport, painter: QPainter, area: QRectF) -> None:
        if not self.feature:
            return
        overlay, bottom = self._overlay, area.bottom() - MARGIN - 4.3 * LINE
        painter.setFont(overlay.font)
        overlay.text(painter, MARGIN, bottom, f"{title_of_feature(self.feature)}, {WINDOW}×{WINDOW} pixels")
        if self._remark:
            overlay.text(painter, MARGIN, bottom + LINE, self._remark, theme.WARNING)
        if self.span:
            bar = QRectF(MARGIN - 3, bottom - _BAR_HEIGHT - 3, 10, _BAR_HEIGHT)
            painter.drawImage(bar, map_picture(np.linspace(1, 0, 128, dtype=np.float32)[:, None], 0, 1, 255))
            overlay.text(painter, bar.right() + 6, bar.top(), f"≥ {value_text(self.span[1])}")
            overlay.text(painter, bar.right() + 6, bar.bottom() - LINE, f"≤ {value_text(self.span[0])}")
