"""The loops that NumPy cannot express. Compiled callers stay in this file, for Numba's disk cache."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from viewer.arrays import Indices
from viewer.imaging.image import Mask

Plane = NDArray[np.float32]

_kernel = njit(cache=True, nogil=True)


@_kernel
def cheapest_seam(cost: Plane) -> Indices:
    """For each row, the column of the cheapest unbroken path from the top to the bottom."""
    rows, columns = cost.shape
    total = cost.copy()
    for row in range(1, rows):
        for column in range(columns):
            above = total[row - 1]
            total[row, column] += min(
                above[max(column - 1, 0)], above[column], above[min(column + 1, columns - 1)]
            )
    seam = np.empty(rows, np.intp)
    first, last = 0, columns - 1
    for row in range(rows - 1, -1, -1):
        best = first
        for column in range(first, last + 1):
            if total[row, column] < total[row, best]:
                best = column
        seam[row], first, last = best, max(best - 1, 0), min(best + 1, columns - 1)
    return seam


@_kernel
def inside_polygon(mask: Mask, down_mm: float, across_mm: float, sides: int) -> tuple[Plane, Plane]:
    """For a polygon of evenly turned sides drawn tight around `mask`: each cell's distance inside it, and
    the outward normal (2, rows, columns) of its nearest side.
    """
    rows, columns = mask.shape
    angles = np.arange(sides) * (2 * np.pi / sides)
    down, across = np.sin(angles).astype(np.float32), np.cos(angles).astype(np.float32)
    reach = np.full(sides, -np.inf, np.float32)
    for row in range(rows):
        own = np.flatnonzero(mask[row])
        for side in range(sides if own.size else 0):
            column = own[-1] if across[side] > 0 else own[0]
            reach[side] = max(reach[side], down[side] * row * down_mm + across[side] * column * across_mm)
    depth = np.full((rows, columns), np.inf, np.float32)
    normal = np.zeros((2, rows, columns), np.float32)
    x = (np.arange(columns) * across_mm).astype(np.float32)
    nearest = np.zeros(columns, np.int32)
    for row in range(rows):
        line = depth[row]
        for side in range(sides):
            start, slope = np.float32(reach[side] - down[side] * row * down_mm), across[side]
            for column in range(columns):
                distance = start - slope * x[column]
                nearest[column] = side if distance < line[column] else nearest[column]
                line[column] = min(distance, line[column])
        for column in range(columns):
            normal[0, row, column], normal[1, row, column] = down[nearest[column]], across[nearest[column]]
    return depth, normal


@_kernel
def downhill_from(start: Mask, within: Mask, height: Plane, drop_down: float, drop_across: float) -> Mask:
    """The cells of `within` that are reached from `start` by steps which each fall by at least the drop."""
    rows, columns = height.shape
    reached = np.zeros((rows, columns), np.bool_)
    waiting, count = np.empty(2 * rows * columns, np.intp), 0
    for cell in range(rows * columns):
        if start[cell // columns, cell % columns]:
            waiting[count] = cell
            count += 1
    while count:
        count -= 1
        row, column = divmod(waiting[count], columns)
        for y, x in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if not (0 <= y < rows and 0 <= x < columns and within[y, x]) or reached[y, x]:
                continue
            if height[row, column] - height[y, x] >= (drop_across if y == row else drop_down):
                reached[y, x] = True
                waiting[count] = y * columns + x
                count += 1
    return reached


@_kernel
def largest_rectangle(mask: Mask, aspect: float, longest: float) -> tuple[int, int, int, int]:
    """(x, y, width, height) of most area inside `mask`, with neither side over `longest` times the other.

    `aspect` is a cell's height over its width.
    """
    rows, columns = mask.shape
    heights = np.zeros(columns, np.intp)
    best = (0, 0, 0, 0)
    for row in range(rows):
        for column in range(columns):
            heights[column] = heights[column] + 1 if mask[row, column] else 0
            tallest = heights[column]
            for left in range(column, -1, -1):
                tallest = min(tallest, heights[left])
                width = column - left + 1
                if width > longest * tallest * aspect:
                    break
                height = min(tallest, int(longest * width / aspect))
                if width * height > best[2] * best[3]:
                    best = (left, row - height + 1, width, height)
    return best
