"""Arrays as Qt images."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QImage, QPainter, QPen, QPixmap

from viewer.imaging.image import Mask, Pixels
from viewer.imaging.thumbnail import Thumbnail
from viewer.imaging.windowing import Window
from viewer.render import theme

_BAR_ROWS = 64
_HEAT = np.array([(12, 14, 18), (48, 44, 110), (150, 52, 122), (240, 120, 70), (252, 240, 170)])


def slice_picture(pixels: Pixels, padding: Mask | None, window: Window, inverted: bool = False) -> QImage:
    grey = window.apply(pixels)
    if inverted:
        grey = 255 - grey
    if padding is not None:
        grey[padding] = 0
    return grey_picture(grey)


def grey_picture(grey: NDArray[np.uint8]) -> QImage:
    grey = np.ascontiguousarray(grey)
    view = QImage(grey.data, grey.shape[1], grey.shape[0], grey.shape[1], QImage.Format.Format_Grayscale8)
    # Qt scales 32-bit images several times faster; the conversion also gives Qt its own copy.
    return view.convertToFormat(QImage.Format.Format_RGB32)


def thumbnail_picture(thumbnail: Thumbnail, side: int) -> QPixmap:
    """Drawn at twice the size, to stay sharp on a scaled screen."""
    pixmap = QPixmap(2 * side, 2 * side)
    pixmap.fill(theme.colour("#000000"))
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.scale(*[2 * side / max(thumbnail.grey.shape)] * 2)
        painter.drawImage(0, 0, grey_picture(thumbnail.grey))
        pen = QPen(theme.colour(theme.SELECTED_ROI), 2)
        pen.setCosmetic(True)
        painter.setPen(pen)
        if thumbnail.rect:
            painter.drawRect(*thumbnail.rect)
    pixmap.setDevicePixelRatio(2)
    return pixmap


def heat_picture(counts: NDArray[np.intp]) -> QImage:
    """Counts on a logarithmic colour scale, with row 0 at the bottom."""
    strength = np.log1p(counts[::-1], dtype=np.float32)
    return _colour_picture(
        _heat_colours()[(strength * (255 / max(float(strength.max()), 1e-9))).astype(np.uint8)]
    )


def indexed_picture(indices: NDArray[np.uint8], colours: list[int]) -> QImage:
    """`colours` are ARGB."""
    indices = np.ascontiguousarray(indices)
    view = QImage(
        indices.data, indices.shape[1], indices.shape[0], indices.shape[1], QImage.Format.Format_Indexed8
    )
    view.setColorTable(colours)
    return view.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def map_picture(values: NDArray[np.float32], low: float, high: float, opacity: int) -> QImage:
    """Clear where a value is NaN."""
    levels = ((values - low) * (254 / (high - low or 1))).clip(0, 254) + 1
    colours = (_heat_colours() & 0xFFFFFF | opacity << 24).tolist()
    return indexed_picture(np.fmax(levels, 0).astype(np.uint8), [0, *colours[1:]])


def bar_picture(counts: NDArray[np.intp], colour: str) -> QImage:
    heights = np.ceil(counts * (0.94 * _BAR_ROWS / max(int(counts.max()), 1)))
    filled = np.arange(_BAR_ROWS, 0, -1)[:, None] <= heights
    return _colour_picture(np.where(filled, np.uint32(theme.colour(colour).rgb()), _heat_colours()[0]))


def _colour_picture(rgb: NDArray[np.uint32]) -> QImage:
    rgb = np.ascontiguousarray(rgb)
    return QImage(rgb.data, rgb.shape[1], rgb.shape[0], 4 * rgb.shape[1], QImage.Format.Format_RGB32).copy()


@cache
def _heat_colours() -> NDArray[np.uint32]:
    red, green, blue = (
        np.interp(np.arange(256), np.linspace(0, 255, len(_HEAT)), channel).astype(np.uint32)
        for channel in _HEAT.T
    )
    return np.asarray(0xFF000000 | red << 16 | green << 8 | blue, np.uint32)
