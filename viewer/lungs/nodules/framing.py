"""The square around a rectangle that the outlining network sees, in training and in use."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewer.arrays import Inputs
from viewer.imaging.image import Pixels
from viewer.imaging.rect import Rect

# The network is convolutional: a small rectangle gets a small square, and costs less.
SIDES = (32, 48, 64)
CONTEXT_PIXELS = 5
CHANNELS = 5
# Square pixels of these sizes are taken as they are; others are resampled to the nearest.
FINEST_MM, USUAL_MM, COARSEST_MM = 0.45, 0.7, 1.0
# All that the 8-bit training pictures hold.
DARKEST_HU, BRIGHTEST_HU = -1000, 400


class Axis(NamedTuple):
    """Along rows or columns, in image pixels: where the square starts, and its pixel size."""

    start: float
    step: float

    def back_to(self, first: int) -> "Axis":
        """The image's pixels from `first` on, in the square's."""
        return Axis((first - self.start) / self.step, 1 / self.step)


class Framing(NamedTuple):
    rect: Rect
    side: int
    rows: Axis
    columns: Axis
    pixel_mm: float

    def sample(self, pixels: Pixels) -> Inputs:
        """The square's pixels. Past the image's edge, the edge repeats."""
        return _resampled(pixels, self.rows, self.columns, (self.side, self.side))

    def restore(self, square: Inputs) -> Inputs:
        """The square's values at the rectangle's pixels."""
        return _resampled(square, *self._rectangle_axes, (self.rect.height, self.rect.width))

    def channels(self, hu: Pixels) -> Inputs:
        """(CHANNELS, side, side): two windows, the rectangle, nearness to its middle, and the scale."""
        out = np.empty((CHANNELS, self.side, self.side), np.float32)
        patch = self.sample(hu)
        out[0] = np.minimum(np.maximum(patch, DARKEST_HU), BRIGHTEST_HU) / 400 + 1.25
        out[1] = np.minimum(np.maximum(patch, -200), 300) / 250
        rows, columns = self._rectangle_axes
        height, width = self.rect.height / self.rows.step, self.rect.width / self.columns.step
        out[2:4] = _rectangle_channels(self.side, rows.start, columns.start, height, width)
        out[4] = 2 * math.log(self.pixel_mm / USUAL_MM)
        return out

    @property
    def _rectangle_axes(self) -> tuple[Axis, Axis]:
        """The rectangle's rows and columns, in the square's pixels."""
        return self.rows.back_to(self.rect.y), self.columns.back_to(self.rect.x)


def frame_rectangle(rect: Rect, spacing_mm: tuple[float, float]) -> Framing:
    pixel_mm = min(max(min(spacing_mm), FINEST_MM), COARSEST_MM)
    longest_mm = max(rect.height * spacing_mm[0], rect.width * spacing_mm[1])
    pixel_mm = max(pixel_mm, longest_mm / (SIDES[-1] - 2 * CONTEXT_PIXELS))
    side = next(s for s in SIDES if round(longest_mm / pixel_mm) <= s - 2 * CONTEXT_PIXELS)
    axes = []
    for first, length, mm in ((rect.y, rect.height, spacing_mm[0]), (rect.x, rect.width, spacing_mm[1])):
        step = 1.0 if math.isclose(pixel_mm, mm, rel_tol=1e-3) else pixel_mm / mm
        axes.append(Axis(math.floor(first + (length - side * step) / 2), step))
    return Framing(rect, side, axes[0], axes[1], pixel_mm)


@lru_cache(1024)
def _rectangle_channels(side: int, top: float, left: float, height: float, width: float) -> Inputs:
    down = (np.arange(side) + 0.5 - top) * (2 / height) - 1
    across = (np.arange(side) + 0.5 - left) * (2 / width) - 1
    inside = np.outer(np.abs(down) <= 1, np.abs(across) <= 1)
    return np.array([inside, np.exp(-np.add.outer(down**2, across**2))], np.float32)


def _resampled(pixels: Pixels, rows: Axis, columns: Axis, shape: tuple[int, int]) -> Inputs:
    ys, down = _sampler(rows, shape[0], pixels.shape[0])
    xs, across = _sampler(columns, shape[1], pixels.shape[1])
    patch = pixels[ys[:, None], xs].astype(np.float32, copy=False)
    if down is not None:
        patch = down @ patch
    return patch if across is None else patch @ across.T


def _sampler(axis: Axis, count: int, length: int) -> tuple[NDArray[np.intp], Inputs | None]:
    """The source indices that `count` pixels need, and their weights unless they are copied."""
    if axis.step == 1:
        return np.minimum(np.maximum(np.arange(count) + int(axis.start), 0), length - 1), None
    centres, reach = axis.start + (np.arange(count) + 0.5) * axis.step - 0.5, max(axis.step, 1)
    indices = np.arange(math.floor(centres[0] - reach), math.ceil(centres[-1] + reach) + 1)
    weights = np.maximum(reach - np.abs(centres[:, None] - indices), 0)
    return indices.clip(0, length - 1), (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
