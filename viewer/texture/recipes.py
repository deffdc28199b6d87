"""The two recipes that turn pixels into grey and gradient levels."""

import math

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from viewer.arrays import Values
from viewer.texture.catalogue import GRADIENT_LEVELS, GREY_LEVELS, HU_FLOOR, HU_PER_LEVEL

Levels = NDArray[np.uint16]
Sums = NDArray[np.int32]

PAPER_SIDE = 32
_HU_LEVELS = GREY_LEVELS["hu"]
_PAPER_LEVELS = GREY_LEVELS["paper"]
_kernel = njit(cache=True, nogil=True, error_model="numpy")
_inlined = register_jitable(error_model="numpy", forceinline=True)


@_inlined
def _sobel_columns(grey: Levels, above: int, row: int, below: int, smooth: Sums, change: Sums) -> None:
    """The vertical half of the unscaled 3×3 pair, with the first and last column replicated."""
    columns = grey.shape[1]
    for k in range(columns):
        smooth[k + 1] = np.int32(grey[above, k]) + 2 * np.int32(grey[row, k]) + np.int32(grey[below, k])
        change[k + 1] = np.int32(grey[below, k]) - np.int32(grey[above, k])
    smooth[0], smooth[columns + 1] = smooth[1], smooth[columns]
    change[0], change[columns + 1] = change[1], change[columns]


@_inlined
def _sobel_squared(smooth: Sums, change: Sums, left: int, here: int, right: int) -> int:
    across = smooth[right] - smooth[left]
    down = change[left] + 2 * change[here] + change[right]
    return int(np.int32(across * across + down * down))


@_kernel
def _sobel(grey: Levels, out: Values) -> float:
    """The magnitude with edges replicated. Returns its maximum."""
    rows, columns = grey.shape
    smooth = np.empty(columns + 2, np.int32)
    change = np.empty(columns + 2, np.int32)
    largest = 0
    for row in range(rows):
        _sobel_columns(grey, max(row - 1, 0), row, min(row + 1, rows - 1), smooth, change)
        for k in range(columns):
            squared = _sobel_squared(smooth, change, k, k + 1, k + 2)
            largest = max(largest, squared)
            out[row, k] = math.sqrt(squared)
    return math.sqrt(largest)


@_inlined
def _hu_gradient_level(magnitude: float) -> int:
    return int(min(magnitude / 4, GRADIENT_LEVELS - 1.0)) + 1


@_kernel
def hu_grey_levels(hu: Values, out: Levels) -> None:
    for row in range(hu.shape[0]):
        for k in range(hu.shape[1]):
            level = (hu[row, k] - HU_FLOOR) / HU_PER_LEVEL
            out[row, k] = int(min(max(level, 0.0), _HU_LEVELS - 1.0)) + 1


@_kernel
def hu_levels(patches: Values) -> tuple[Levels, Levels]:
    """Grey and gradient levels of (ROIs, rows, columns) in HU."""
    count, rows, columns = patches.shape
    grey = np.empty((count, rows, columns), np.uint16)
    gradient = np.empty((count, rows, columns), np.uint16)
    magnitude = np.empty((rows, columns))
    for roi in range(count):
        hu_grey_levels(patches[roi], grey[roi])
        _sobel(grey[roi], magnitude)
        for row in range(rows):
            for k in range(columns):
                gradient[roi, row, k] = _hu_gradient_level(magnitude[row, k])
    return grey, gradient


@_kernel
def hu_gradients_by_place(grey: Levels) -> Levels:
    """(3, 3, rows, columns): each pixel's gradient level, wherever in an ROI it may lie.

    An ROI replicates its own edges, so its first, inner and last rows and columns all differ.
    """
    rows, columns = grey.shape
    out = np.empty((3, 3, rows, columns), np.uint16)
    smooth = np.empty(columns + 2, np.int32)
    change = np.empty(columns + 2, np.int32)
    for place in range(3):
        for row in range(rows):
            above = row if place == 0 else max(row - 1, 0)
            below = row if place == 2 else min(row + 1, rows - 1)
            _sobel_columns(grey, above, row, below, smooth, change)
            for k in range(columns):
                first = _sobel_squared(smooth, change, k + 1, k + 1, k + 2)
                out[place, 0, row, k] = _hu_gradient_level(math.sqrt(first))
            for k in range(columns):
                inner = _sobel_squared(smooth, change, k, k + 1, k + 2)
                out[place, 1, row, k] = _hu_gradient_level(math.sqrt(inner))
            for k in range(columns):
                last = _sobel_squared(smooth, change, k, k + 1, k + 1)
                out[place, 2, row, k] = _hu_gradient_level(math.sqrt(last))
    return out


@_kernel
def _tap(index: int, size: int) -> tuple[int, int, float]:
    """The two source pixels of a resized one, and the second one's weight."""
    position = min(max((index + 0.5) * size / PAPER_SIDE - 0.5, 0.0), size - 1.0)
    before = int(position)
    return before, min(before + 1, size - 1), position - before


@_kernel
def _resize(patch: Values, out: Values) -> tuple[float, float]:
    """Bilinear, pixel centres aligned. Returns the result's minimum and maximum."""
    rows, columns = patch.shape
    line = np.empty(columns)
    taps = [_tap(k, columns) for k in range(PAPER_SIDE)]
    low, high = np.inf, -np.inf
    for row in range(PAPER_SIDE):
        above, below, weight = _tap(row, rows)
        for k in range(columns):
            line[k] = patch[above, k] + (patch[below, k] - patch[above, k]) * weight
        for k in range(PAPER_SIDE):
            left, right, weight = taps[k]
            value = line[left] + (line[right] - line[left]) * weight
            out[row, k] = value
            low, high = min(low, value), max(high, value)
    return low, high


@_kernel
def paper_levels(patches: Values) -> tuple[Levels, Levels]:
    """Levels of (ROIs, rows, columns) at 32×32. A flat ROI has no range: it is all level 1."""
    count = patches.shape[0]
    grey = np.empty((count, PAPER_SIDE, PAPER_SIDE), np.uint16)
    gradient = np.empty((count, PAPER_SIDE, PAPER_SIDE), np.uint16)
    work = np.empty((PAPER_SIDE, PAPER_SIDE))
    for roi in range(count):
        low, high = _resize(patches[roi], work)
        span = high - low if high > low else 1.0
        for row in range(PAPER_SIDE):
            for k in range(PAPER_SIDE):
                level = _PAPER_LEVELS * (work[row, k] - low) / span
                grey[roi, row, k] = min(int(level), _PAPER_LEVELS - 1) + 1
        steepest = max(_sobel(grey[roi], work), 1.0)
        for row in range(PAPER_SIDE):
            for k in range(PAPER_SIDE):
                level = GRADIENT_LEVELS * work[row, k] / steepest + 1e-9
                gradient[roi, row, k] = min(int(level), GRADIENT_LEVELS - 1) + 1
    return grey, gradient
