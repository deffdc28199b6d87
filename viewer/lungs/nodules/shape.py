"""Size and shape of a mask, in millimetres."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from viewer.arrays import Values
from viewer.imaging.image import Mask, Pixels
from viewer.imaging.marks import Point
from viewer.lungs.attenuation import CONSOLIDATION_HU
from viewer.lungs.nodules.regions import heaviest_part

_kernel = njit(cache=True, nogil=True, error_model="numpy")
# How far, in pixels, a smooth border lies beyond the farthest pixel centre: fitted on random ellipses.
_BEYOND_CENTRE = 0.25
_CHORD_STEP = 0.25


class Shape(NamedTuple):
    area_mm2: float
    perimeter_mm: float
    long_axis_mm: float
    short_axis_mm: float
    # The long axis's ends and then the short one's, in pixels from the mask's corner.
    ends: tuple[Point, ...]

    @property
    def aspect_ratio(self) -> float:
        return self.long_axis_mm / self.short_axis_mm

    @property
    def roundness(self) -> float:
        """4πA/P². A few pixels can overshoot the circle's 1."""
        return min(4 * math.pi * self.area_mm2 / self.perimeter_mm**2, 1.0)

    @property
    def mean_diameter_mm(self) -> float:
        return (self.long_axis_mm + self.short_axis_mm) / 2


def measure_shape(mask: Mask, spacing_mm: tuple[float, float]) -> Shape:
    """The long axis is the greatest diameter; the short one, the greatest at a right angle to it."""
    down, across = map(float, spacing_mm)
    framed = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), bool)
    framed[1:-1, 1:-1] = mask
    ends = _axes(framed, down, across).tolist()
    long, short = math.dist(*ends[:2]), math.dist(*ends[2:])
    return Shape(
        int(np.count_nonzero(mask)) * down * across,
        _perimeter(framed, down, across),
        max(long, short),
        min(long, short),
        tuple((x / across - 0.5, y / down - 0.5) for x, y in ends),
    )


def solid_length_mm(hu: Pixels, mask: Mask, spacing_mm: tuple[float, float]) -> float:
    """The long axis of the largest connected part that is as dense as consolidation; 0 without one."""
    solid = heaviest_part(mask & (hu >= CONSOLIDATION_HU))
    return measure_shape(solid, spacing_mm).long_axis_mm if solid.any() else 0.0


@_kernel
def _perimeter(mask: Mask, down: float, across: float) -> float:
    """Crofton's formula, from the crossings of lines in four directions. Pixel edges would add 27%."""
    in_rows = in_columns = diagonal = 0
    for y in range(mask.shape[0] - 1):
        for x in range(mask.shape[1] - 1):
            in_rows += mask[y, x] != mask[y, x + 1]
            in_columns += mask[y, x] != mask[y + 1, x]
            diagonal += int(mask[y, x] != mask[y + 1, x + 1]) + int(mask[y + 1, x] != mask[y, x + 1])
    slope = math.atan2(down, across)
    diagonal_gap = down * across / math.hypot(down, across)
    straight = in_rows * down * slope + in_columns * across * (math.pi / 2 - slope)
    return (straight + diagonal * diagonal_gap * math.pi / 4) / 2


@_kernel
def _axes(mask: Mask, down: float, across: float) -> Values:
    """(4, 2) ends as (x, y) in mm from the first pixel's centre."""
    # Only the ends of a row can be the ends of the long axis.
    outer = np.empty((2 * mask.shape[0], 2))
    count = 0
    for y in range(mask.shape[0]):
        columns = np.flatnonzero(mask[y])
        for x in (columns[0], columns[-1]) if len(columns) else (-1, -1):
            if x >= 0:
                outer[count, 0], outer[count, 1] = x * across, y * down
                count += 1
    longest, first, last = 0.0, 0, 0
    for i in range(count):
        for j in range(i):
            length = math.hypot(outer[i, 0] - outer[j, 0], outer[i, 1] - outer[j, 1])
            if length > longest + 1e-9:
                longest, first, last = length, j, i
    x0, y0 = outer[first, 0], outer[first, 1]
    dx, dy = ((outer[last, 0] - x0) / longest, (outer[last, 1] - y0) / longest) if longest else (1.0, 0.0)
    pixel = min(down, across)
    beyond = (_BEYOND_CENTRE if longest else 0.5) * math.hypot(dx * across, dy * down)
    widest, at, start = 0.0, longest / 2, 0.0
    reach = int(longest / pixel / _CHORD_STEP) + 4
    for along in np.linspace(0, longest, 2 * int(longest / pixel) + 3):
        x, y = x0 + along * dx, y0 + along * dy
        one = _border(mask, x / across, y / down, -dy * pixel / across, dx * pixel / down, reach)
        other = _border(mask, x / across, y / down, dy * pixel / across, -dx * pixel / down, reach)
        if one + other > widest:
            widest, at, start = one + other, along, -other
    widest = max(widest - _BEYOND_CENTRE / 2, 1.0)
    ends = np.empty((4, 2))
    for k, (along, aside) in enumerate(
        ((-beyond, 0.0), (longest + beyond, 0.0), (at, start * pixel), (at, (start + widest) * pixel))
    ):
        ends[k, 0], ends[k, 1] = x0 + along * dx - aside * dy, y0 + along * dy + aside * dx
    return ends


@_kernel
def _border(mask: Mask, x: float, y: float, dx: float, dy: float, reach: int) -> float:
    """The last place on a line, in units of (dx, dy), where the interpolated mask falls through a half."""
    before = 0.0
    for step in range(reach, -reach - 1, -1):
        column, row = x + step * _CHORD_STEP * dx, y + step * _CHORD_STEP * dy
        if 0 <= column < mask.shape[1] - 1 and 0 <= row < mask.shape[0] - 1:
            left, top = int(column), int(row)
            right, low = column - left, row - top
            value = (1 - low) * ((1 - right) * mask[top, left] + right * mask[top, left + 1]) + low * (
                (1 - right) * mask[top + 1, left] + right * mask[top + 1, left + 1]
            )
            if value >= 0.5:
                return float((step + (value - 0.5) / (value - before)) * _CHORD_STEP)
            before = value
    return -math.inf
