"""A finding's slice for a report, turned as readers expect it. No text from a header is drawn."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPen, QTransform

from viewer.exchange.report.contents import Entry
from viewer.imaging.dicom_tags import Tags
from viewer.imaging.geometry import edge_letters, screen_axes
from viewer.imaging.windowing import HEAD_PARTS, PRESETS, Window, opening_window
from viewer.render import theme
from viewer.render.marks import paint_mark, paint_outline
from viewer.render.pictures import slice_picture

SIDE = 600
_CONTEXT, _LEAST_CLOSE_UP_PIXELS = 2.2, 64
_BARS_MM = (1, 2, 5, 10, 20, 50, 100)
_LINE, _MARGIN = 2, 14
_ALIGN = Qt.AlignmentFlag
# Left, top and right; the scale bar is at the bottom.
_EDGES = (
    _ALIGN.AlignLeft | _ALIGN.AlignVCenter,
    _ALIGN.AlignTop | _ALIGN.AlignHCenter,
    _ALIGN.AlignRight | _ALIGN.AlignVCenter,
)


def key_window(entry: Entry) -> Window:
    """The one in which the finding can be seen, whatever the reader had on screen last."""
    image = entry.image
    if not image.has_hu or image.body_part in HEAD_PARTS:
        return opening_window(image)
    is_tissue = entry.in_lung is False and np.median(image.pixels[entry.finding.rect.slices]) > -300
    return PRESETS["Soft tissue" if is_tissue else "Lung"]


def key_image(entry: Entry, tags: Tags, close_up: bool) -> QImage:
    image, rect = entry.image, entry.finding.rect
    # Of a column and of a row.
    spacing = np.array((image.spacing_mm or (1, 1))[::-1])
    whole = np.array(image.shape[::-1])
    centre, span = whole / 2, float((whole * spacing).max())
    if close_up:
        centre = np.add(rect[:2], np.divide(rect[2:], 2))
        span = min(span, max(_CONTEXT * (spacing * rect[2:]).max(), _LEAST_CLOSE_UP_PIXELS * spacing.min()))
    turn = screen_axes(tags.orientation) * spacing * (SIDE / span)
    to_screen = QTransform(*turn.T.ravel(), *(SIDE / 2 - turn @ centre))
    picture = QImage(SIDE, SIDE, QImage.Format.Format_RGB32)
    picture.fill(theme.colour("#000000"))
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setTransform(to_screen)
        painter.drawImage(0, 0, slice_picture(image.pixels, image.padding, key_window(entry), tags.inverted))
        painter.resetTransform()
        paint_mark(painter, to_screen, entry.finding.mark, theme.SELECTED_ROI, _LINE)
        if entry.outline and close_up:
            paint_outline(painter, to_screen, entry.outline.rect, entry.outline.mask, _LINE)
        painter.setFont(theme.font(24, bold=True))
        if tags.orientation and not close_up:
            for letter, edge in zip(edge_letters(tags.orientation), _EDGES, strict=False):
                _write(painter, letter, edge)
        if image.spacing_mm:
            _scale_bar(painter, SIDE / span)
    return picture


def _write(painter: QPainter, text: str, where: Qt.AlignmentFlag, lift: int = 0) -> None:
    area = QRectF(0, -lift, SIDE, SIDE).adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
    box = painter.boundingRect(area, where, text)
    painter.fillRect(box.adjusted(-4, 0, 4, 0), theme.colour("#000000", 170))
    painter.setPen(theme.colour("#ffffff"))
    painter.drawText(area, where, text)


def _scale_bar(painter: QPainter, pixels_per_mm: float) -> None:
    if fitting := [mm for mm in _BARS_MM if mm * pixels_per_mm <= SIDE / 4]:
        end = QPointF(SIDE - _MARGIN, SIDE - _MARGIN)
        for colour, width in (("#000000", 8), ("#ffffff", 4)):
            painter.setPen(QPen(theme.colour(colour), width, c=Qt.PenCapStyle.FlatCap))
            painter.drawLine(end - QPointF(fitting[-1] * pixels_per_mm, 0), end)
        _write(painter, f"{fitting[-1]} mm", _ALIGN.AlignRight | _ALIGN.AlignBottom, lift=6)
