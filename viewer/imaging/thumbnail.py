"""A small view of an ROI with its surroundings."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewer.errors import InputError
from viewer.imaging.rect import Rect
from viewer.imaging.source import Source
from viewer.imaging.windowing import opening_window

# The view is this many times the ROI's longer side.
_CONTEXT = 2.5


class Thumbnail(NamedTuple):
    grey: NDArray[np.uint8]
    # The ROI within `grey`.
    rect: Rect | None


def image_thumbnail(source: Source, side: int) -> Thumbnail | None:
    """The whole image at about `side` pixels, with no ROI; None if it can no longer be read."""
    try:
        image = source.read()
    except InputError:
        return None
    step = max(max(image.shape) // side, 1)
    return Thumbnail(opening_window(image).apply(image.pixels[::step, ::step]), None)


def roi_thumbnail(source: Source, rect: Rect) -> Thumbnail | None:
    """None if the image can no longer be read."""
    try:
        image = source.read()
    except InputError:
        return None
    side = round(_CONTEXT * max(rect.width, rect.height))
    view = Rect(
        rect.x - (side - rect.width) // 2, rect.y - (side - rect.height) // 2, side, side
    ).pushed_into(image.shape)
    return Thumbnail(opening_window(image).apply(image.pixels[view.slices]), rect.moved(-view.x, -view.y))
