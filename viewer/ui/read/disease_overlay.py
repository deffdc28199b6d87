"""A survey on screen: tinted opacities over the slice, and a strip beside the slider."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QScrollBar, QStyle, QStyleOptionSlider, QWidget

from viewer.render import theme
from viewer.render.pictures import indexed_picture
from viewer.ui.read.finder import Finder
from viewer.ui.read.viewport import Viewport
from viewer.ui.widgets import tooltip

_STRIP_WIDTH = 12
# A slice with this share of its lung diseased fills the strip.
_FULL_SHARE = 0.5


def opacity_tint(finder: Finder, viewport: Viewport) -> QImage | None:
    session = viewport.session
    if not (survey := finder.survey_of(session)) or not finder.shows_overlay:
        return None
    sides, shown = survey.lungs(session.index), survey.labels(session.index)
    border = (sides[1:, 1:] != sides[:-1, 1:]) | (sides[1:, 1:] != sides[1:, :-1])
    shown[1:, 1:][border] = 3
    tints = ("#000000", 0), (theme.GROUND_GLASS, 80), (theme.CONSOLIDATION, 110), (theme.ACCENT, 110)
    return indexed_picture(shown, [theme.colour(*tint).rgba() for tint in tints])


class DiseaseStrip(QWidget):
    def __init__(self, finder: Finder, viewport: Viewport, slider: QScrollBar) -> None:
        super().__init__()
        self._finder, self._viewport, self._slider = finder, viewport, slider
        self.setFixedWidth(_STRIP_WIDTH)
        self.setToolTip(
            tooltip(
                "The share of each slice's lung that is ground glass or consolidation. Click to go there."
            )
        )
        finder.surveyed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self.setVisible(self._finder.survey_of(self._viewport.session) is not None)
        self.update()

    def _track(self) -> tuple[float, float]:
        """Where the middle of the slider's handle is on the first slice, and how far it goes for each."""
        option = QStyleOptionSlider()
        self._slider.initStyleOption(option)
        parts = QStyle.ComplexControl.CC_ScrollBar, option, QStyle.SubControl.SC_ScrollBarSlider, self._slider
        handle = self._slider.style().subControlRect(*parts).height()
        return handle / 2, (self.height() - handle) / max(self._slider.maximum(), 1)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        top, step = self._track()
        self._slider.setValue(round((event.position().y() - top) / step))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        session, (top, step) = self._viewport.session, self._track()
        survey = self._finder.survey_of(session)
        if not (survey and session.series):
            return
        profile = survey.profile[:: -1 if session.series.stack.head_is_last else 1]
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("#000000"))
            for at in np.flatnonzero(profile.any(axis=1)).tolist():
                total = profile[at].sum()
                # By the square root, so that a small opacity still shows.
                width = max(min(total / _FULL_SHARE, 1) ** 0.5 * _STRIP_WIDTH, 2)
                for colour, length in (
                    (theme.GROUND_GLASS, width),
                    (theme.CONSOLIDATION, width * profile[at, 1] / total),
                ):
                    bar = QRectF(_STRIP_WIDTH - length, top + (at - 0.5) * step, length, max(step, 1))
                    painter.fillRect(bar, theme.colour(colour))
