"""A slice on a coarser grid, whose cells are whole blocks of its pixels."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from viewer.arrays import Indices, Values
from viewer.imaging.image import AIR_HU, Mask, Pixels
from viewer.imaging.rect import Rect
from viewer.lungs.kernels import inside_polygon

Plane = NDArray[np.float32]
Labels = NDArray[np.uint8]
# (between rows, between columns)
Spacing = tuple[float, float]

# SciPy would build this on every call, which takes a fifth of the time.
_SIDE_TO_SIDE = ndimage.generate_binary_structure(2, 1)


class Cells(NamedTuple):
    """`step` is the pixels to a cell, down and across."""

    step: tuple[int, int]
    mm: Spacing

    @classmethod
    def of_about(cls, cell_mm: float, spacing_mm: Spacing) -> "Cells":
        down, across = (max(round(cell_mm / spacing), 1) for spacing in spacing_mm)
        return cls((down, across), (down * spacing_mm[0], across * spacing_mm[1]))

    @property
    def mm2(self) -> float:
        return self.mm[0] * self.mm[1]

    def trimmed(self, pixels: Pixels) -> Pixels:
        """Without the last rows and columns, which fill no cell."""
        (rows, columns), (down, across) = pixels.shape, self.step
        return pixels[: rows - rows % down, : columns - columns % across]

    def means(self, pixels: Pixels) -> Plane:
        """Padding counts as air."""
        down, across = self.step
        pixels = self.trimmed(pixels)
        strips = np.maximum(pixels[::down], AIR_HU, dtype=np.float32)
        for k in range(1, down):
            strips += np.maximum(pixels[k::down], AIR_HU, dtype=np.float32)
        return np.asarray(sum(strips[:, k::across] for k in range(across)) / np.float32(down * across))

    def pixels_of(self, grid: Pixels, rect: Rect) -> Pixels:
        return Cells((1, 1), self.mm).taken_from(grid, self, rect)

    def taken_from(self, grid: Pixels, other: "Cells", box: Rect) -> Pixels:
        """A `box` of these cells, each with the value of the cell of `other` that holds its centre."""
        rows = (2 * np.arange(box.y, box.bottom) + 1) * self.step[0] // (2 * other.step[0])
        columns = (2 * np.arange(box.x, box.right) + 1) * self.step[1] // (2 * other.step[1])
        return grid.take(rows, 0, mode="clip").take(columns, 1, mode="clip")

    def in_pixels(self, rect: Rect) -> Rect:
        down, across = self.step
        return Rect(rect.x * across, rect.y * down, rect.width * across, rect.height * down)

    def closed(self, grid: Pixels, radius_mm: float) -> Pixels:
        return self.shrunk(self.grown(grid, radius_mm), radius_mm)

    def opened(self, grid: Pixels, radius_mm: float) -> Pixels:
        return self.grown(self.shrunk(grid, radius_mm), radius_mm)

    def grown(self, grid: Pixels, radius_mm: float) -> Pixels:
        return self._over_disc(np.maximum, grid, radius_mm)

    def shrunk(self, grid: Pixels, radius_mm: float) -> Pixels:
        return self._over_disc(np.minimum, grid, radius_mm)

    def _over_disc(self, pick: np.ufunc, grid: Pixels, radius_mm: float) -> Pixels:
        """A disc is a stack of runs, so a few shifted copies do it: many times faster than scipy.ndimage."""
        (rows, columns), margin = grid.shape, int(radius_mm / self.mm[1]) + 1
        # With a margin to each row, the whole grid can shift as one line.
        wide = np.empty((rows, columns + 2 * margin), grid.dtype)
        wide[:, :margin], wide[:, margin:-margin], wide[:, -margin:] = grid[:, :1], grid, grid[:, -1:]
        line = wide.ravel()
        result, run, reach = line.copy(), line.copy(), 0
        for down in range(int(radius_mm / self.mm[0]), -1, -1):
            while math.hypot(down * self.mm[0], (reach + 1) * self.mm[1]) <= radius_mm:
                reach += 1
                _pick_either_way(pick, run, line, reach)
            _pick_either_way(pick, result, run, down * wide.shape[1])
        return result.reshape(wide.shape)[:, margin:-margin].copy()


def _pick_either_way(pick: np.ufunc, line: Pixels, other: Pixels, shift: int) -> None:
    pick(line[shift:], other[: -shift or None], out=line[shift:])
    if shift:
        pick(line[:-shift], other[shift:], out=line[:-shift])


def pieces_of(mask: Pixels) -> tuple[Pixels, int]:
    """The pieces that are joined side to side, numbered from 1, and their count."""
    pieces, count = ndimage.label(mask, _SIDE_TO_SIDE)
    return pieces, count


def centre_of(mask: Mask) -> Values:
    """The mean (row, column) of a mask, which must not be empty."""
    counts = np.count_nonzero(mask, axis=1), np.count_nonzero(mask, axis=0)
    return np.array([each @ np.arange(len(each)) / each.sum() for each in counts])


def tally(labels: Pixels, chosen: Mask, count: int) -> Indices:
    """How many chosen cells each of `count` labels has, by label; the background has none."""
    counts = np.bincount(labels[chosen], minlength=count + 1)
    counts[0] = 0
    return counts


def convex_depth(mask: Mask, cells: Cells) -> tuple[Plane, Plane]:
    """How many mm each cell lies inside the convex outline of `mask`, and which way (down, across) is out."""
    depth, normal = inside_polygon(np.ascontiguousarray(mask), float(cells.mm[0]), float(cells.mm[1]), 48)
    # Less a little, so that rounding does not decide for cells on the outline.
    return depth - np.float32(0.01), normal


def resampled(grid: Pixels, scale: tuple[float, float], shape: tuple[int, int]) -> Plane:
    """Linear interpolation to `shape`, where a cell of `grid` spans `scale` new ones."""
    result = grid.astype(np.float32)
    for axis in (1, 0):
        at = ((np.arange(shape[axis], dtype=np.float32) + 0.5) / scale[axis] - 0.5).clip(0)
        before = at.astype(np.intp)
        first, second = (result.take(before + k, axis, mode="clip") for k in (0, 1))
        result = first + (second - first) * np.expand_dims(at % 1, 1 - axis)
    return result
