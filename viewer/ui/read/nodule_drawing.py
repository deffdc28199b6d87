"""A nodule as the viewport shows it: its outline on each slice, its axes, and the words beside it."""

from dataclasses import dataclass, field

from PySide6.QtCore import QLineF, Qt
from PySide6.QtGui import QPainter, QPen, QTransform

from viewer.exchange.words import sentence, signed
from viewer.imaging.image import Mask
from viewer.imaging.marks import Point
from viewer.imaging.rect import Rect
from viewer.imaging.runs import Runs, runs_of
from viewer.render import theme
from viewer.render.marks import paint_outline
from viewer.ui.read.nodule_analyst import NoduleAnalyst

# Shorter axes on screen would only hide the nodule.
_LEAST_AXIS_PIXELS = 28


@dataclass(frozen=True)
class NoduleDrawing:
    callout: list[str]
    # By slice index.
    masks: dict[int, tuple[Rect, Mask]] = field(default_factory=dict)
    axes: dict[int, list[QLineF]] = field(default_factory=dict)

    def bounds_on(self, index: int) -> Rect | None:
        return self.masks[index][0] if index in self.masks else None

    def runs_on(self, index: int) -> Runs:
        return runs_of(self.masks[index][1], *self.masks[index][0][:2]) if index in self.masks else ()

    def paint(self, painter: QPainter, to_screen: QTransform, index: int) -> None:
        if index not in self.masks:
            return
        paint_outline(painter, to_screen, *self.masks[index])
        axes = [to_screen.map(axis) for axis in self.axes.get(index, ())]
        if axes and axes[0].length() >= _LEAST_AXIS_PIXELS:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme.colour(theme.OUTLINE, 200), 1, Qt.PenStyle.DotLine))
            painter.drawLines(axes)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def drawing_of(nodules: NoduleAnalyst) -> NoduleDrawing | None:
    subject, outline, extent = nodules.subject, nodules.outline, nodules.extent
    if subject is None:
        return None
    if outline is None:
        return NoduleDrawing([sentence(nodules.problem.partition(":")[0])])
    shape, rect = outline.shape, outline.rect
    callout = [
        f"{shape.long_axis_mm:.1f} × {shape.short_axis_mm:.1f} mm",
        f"{signed(outline.mean_hu)} HU",
    ]
    callout += map(sentence, outline.cautions)
    masks = {index: (extent.rect, mask) for index, mask in extent.masks.items()} if extent else {}
    axes = {extent.largest.slice_index: _axes(extent.largest.shape.ends, extent.rect)} if extent else {}
    return NoduleDrawing(
        callout,
        masks | {subject.slice_index: (rect, outline.mask)},
        axes | {subject.slice_index: _axes(shape.ends, rect)},
    )


def _axes(ends: tuple[Point, ...], rect: Rect) -> list[QLineF]:
    return [QLineF(*a, *b).translated(rect.x, rect.y) for a, b in (ends[:2], ends[2:])]
