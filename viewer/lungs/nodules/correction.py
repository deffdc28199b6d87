"""A reader's brush stroke on an outline."""

import math

import numpy as np

from viewer.imaging.image import Image
from viewer.imaging.marks import Mark, Point
from viewer.imaging.rect import Rect
from viewer.imaging.runs import Runs, bounds, mask_in, runs_of
from viewer.lungs.nodules.regions import filled, heaviest_part

# A stroke reaches at most this many pixels beyond the rectangle.
_REACH = 40
# Half a pixel's diagonal: a finer brush could pass between the centres.
_FINEST = 0.71


class Stroke:
    """What is left is one piece without holes: cutting a vessel's neck drops it, and a loop fills."""

    def __init__(self, image: Image, mark: Mark, shown: Runs, start: Point, radius: float) -> None:
        self._mark, self._last, self._radius, self._shape = mark, start, max(radius, _FINEST), image.shape
        self._area = area = mark.rect.grown(_REACH).within(image.shape)
        self._rows, self._columns = (axis + 0.5 for axis in np.ogrid[area.slices])
        self._shown, self._painted = shown, mask_in(shown, area)
        column, row = map(math.floor, start)
        self._adds = not shown or any(y == row and x <= column < x + length for y, x, length in shown)
        self._latest = mark

    def reach(self, point: Point) -> Mark:
        """The mark once the brush has moved on to `point`."""
        (x, y), (dx, dy) = self._last, np.subtract(point, self._last)
        across, down, self._last = self._columns - x, self._rows - y, point
        along = ((across * dx + down * dy) / (dx**2 + dy**2 or 1)).clip(0, 1)
        self._painted[np.hypot(across - along * dx, down - along * dy) <= self._radius] = self._adds
        runs = runs_of(filled(heaviest_part(self._painted)), self._area.x, self._area.y)
        if runs and runs != self._shown:
            room: Rect = bounds(runs).grown(1).within(self._shape)
            self._latest = self._mark._replace(rect=self._mark.rect.joined(room), mask=runs)
        return self._latest
