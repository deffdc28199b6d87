"""A series on a regular grid along the patient's axes, for reformats.

An even, untilted stack already is such a grid, and is only viewed. Any other is resampled once from
its slices' true positions.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from numba import njit
from numpy.typing import NDArray

from viewer.errors import InputError
from viewer.imaging.image import Pixels
from viewer.imaging.placement import Array, Placement
from viewer.imaging.series import Series
from viewer.imaging.slabs import MODES, Slab, project
from viewer.progress import Progress

# Where nothing was scanned. It shows black in every window.
EMPTY = -32768
MAX_RESAMPLED_VOXELS = 400_000_000
# How far a pixel may lie from its place on the grid, as a share of a cell.
REGULAR_SHARE = 0.05
# Plane: the patient axes (x, y, z) of its normal, its columns and its rows; and whether rows run towards the feet.
PLANES = {"axial": (2, 0, 1, False), "coronal": (1, 0, 2, True), "sagittal": (0, 1, 2, True)}
_kernel = njit(cache=True, nogil=True, error_model="numpy")


@dataclass(frozen=True, eq=False)
class Grid:
    """`values[i, j, k]` is centred at `origin + (i, j, k) · spacing` in LPS."""

    values: Pixels
    origin: Array
    spacing: Array

    def placement(self, plane: str) -> Placement:
        normal, across, down, flipped = PLANES[plane]
        axes = np.eye(3)
        first = self.origin + flipped * axes[down] * self.spacing[down] * (self.values.shape[down] - 1)
        origins = first + np.outer(np.arange(self.values.shape[normal]) * self.spacing[normal], axes[normal])
        orientation = tuple(np.r_[axes[across], -axes[down] if flipped else axes[down]].tolist())
        return Placement(orientation, (float(self.spacing[down]), float(self.spacing[across])), origins)

    def cut(self, plane: str, index: int, slab: Slab | None) -> Pixels:
        """(rows, columns), as `placement` places them."""
        normal, across, down, flipped = PLANES[plane]
        reach = int(slab.thickness_mm / 2 / self.spacing[normal] + 1e-3) if slab else 0
        layers = self.values.transpose(normal, down, across)[max(index - reach, 0) : index + reach + 1]
        if slab is None:
            pixels = layers[0]
        elif abs(layers.strides[0]) == layers.itemsize:
            pixels = _project_runs(layers, MODES.index(slab.mode))
        else:
            pixels = project(layers, slab.mode)
        return np.ascontiguousarray(pixels[::-1] if flipped else pixels)


@_kernel
def _project_runs(layers: Pixels, mode: int) -> NDArray[np.float32]:
    """`slabs.project` where the layers are neighbours in memory, which NumPy reduces slowly."""
    count, rows, columns = layers.shape
    out = np.empty((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            extreme, total = layers[0, row, column], 0.0
            if mode == 0:
                for layer in range(1, count):
                    extreme = max(extreme, layers[layer, row, column])
            elif mode == 1:
                for layer in range(1, count):
                    extreme = min(extreme, layers[layer, row, column])
            else:
                for layer in range(count):
                    total += layers[layer, row, column]
            out[row, column] = total / count if mode == 2 else extreme
    return out


@_kernel
def _sample(volume: Pixels, index: int, x: float, y: float) -> float:
    """Bilinear; NaN outside the slice."""
    _, rows, columns = volume.shape
    if not (-0.5 <= x <= columns - 0.5 and -0.5 <= y <= rows - 0.5):
        return np.nan
    x, y = min(max(x, 0.0), columns - 1.0), min(max(y, 0.0), rows - 1.0)
    left, top = int(x), int(y)
    right, bottom, dx, dy = min(left + 1, columns - 1), min(top + 1, rows - 1), x - left, y - top
    upper = volume[index, top, left] * (1 - dx) + volume[index, top, right] * dx
    lower = volume[index, bottom, left] * (1 - dx) + volume[index, bottom, right] * dx
    return float(upper * (1 - dy) + lower * dy)


@_kernel
def _resample_layer(
    volume: Pixels,
    offsets: Array,
    starts: Array,
    reaches: Array,
    start: Array,
    step_x: Array,
    step_y: Array,
    out: Pixels,
) -> None:
    """Points are in the stack's terms: (column, row, mm along the normal), less each slice's `starts`.

    `reaches[k]` is how far from either of slices k − 1 and k a point between them was really scanned.
    """
    rounding = 0.5 if out.itemsize == 2 else 0.0
    after = 0
    for j in range(out.shape[0]):
        for i in range(out.shape[1]):
            x = start[0] + i * step_x[0] + j * step_y[0]
            y = start[1] + i * step_x[1] + j * step_y[1]
            along = start[2] + i * step_x[2] + j * step_y[2]
            while after < offsets.size and offsets[after] <= along:
                after += 1
            while after > 0 and offsets[after - 1] > along:
                after -= 1
            low, high = max(after - 1, 0), min(after, offsets.size - 1)
            to_low, to_high = abs(along - offsets[low]), abs(offsets[high] - along)
            value = np.nan
            if min(to_low, to_high) <= reaches[after]:
                share = to_low / (to_low + to_high) if high > low else 0.0
                if 2 * reaches[after] < to_low + to_high:
                    share = 0.0 if share < 0.5 else 1.0
                a = _sample(volume, low, x - starts[low, 0], y - starts[low, 1])
                b = _sample(volume, high, x - starts[high, 0], y - starts[high, 1])
                value = a + (b - a) * share if a == a and b == b else a if share < 0.5 else b
            out[j, i] = EMPTY if value != value else np.floor(value + rounding) if rounding else value


def build_grid(series: Series, progress: Progress | None = None, cell_mm: float | None = None) -> Grid:
    """With `cell_mm`, a coarse copy. Raises `InputError` for a series that has no volume."""
    placement, step = Placement.of(series.stack), series.stack.step_mm
    if placement is None or step is None:
        raise InputError("Other planes need several slices with positions and a pixel size.")
    if series.waiting:
        raise InputError("Other planes show once the whole series has loaded.")
    grid = None if cell_mm else _as_it_is(series, placement)
    grid = grid or _resampled(series, placement, step, cell_mm, progress or Progress())
    if not cell_mm:
        # Compiled now, so that the first slab does not wait for it.
        _project_runs(grid.values.transpose(0, 2, 1)[:2, :2, :2], 0)
    return grid


def _as_it_is(series: Series, placement: Placement) -> Grid | None:
    count = len(series)
    through = (placement.origins[-1] - placement.origins[0]) / (count - 1)
    steps = np.array([through, *placement.steps[::-1]])
    axes = np.abs(steps).argmax(axis=1)
    straight = np.where(np.eye(3, dtype=bool)[axes], steps, 0)
    drift = np.abs(steps - straight).T @ series.volume.shape
    jitter = np.abs(placement.origins - placement.origins[0] - np.outer(np.arange(count), through)).max(
        axis=0
    )
    spacing = np.abs(straight).sum(axis=0)
    if len(set(axes)) < 3 or series.failures or (drift + jitter > REGULAR_SHARE * spacing).any():
        return None
    backwards = np.flatnonzero(straight.sum(axis=1) < 0)
    origin = placement.origins[0] + (np.array(series.volume.shape) - 1)[backwards] @ straight[backwards]
    return Grid(np.flip(series.volume, tuple(backwards)).transpose(np.argsort(axes)), origin, spacing)


def _resampled(
    series: Series, placement: Placement, step: float, cell_mm: float | None, progress: Progress
) -> Grid:
    count, rows, columns = series.volume.shape
    corners = [
        placement.to_patient(k, x, y)
        for k, x, y in product((0, count - 1), (0.5, columns - 0.5), (0.5, rows - 0.5))
    ]
    origin, extent = np.min(corners, axis=0), np.ptp(corners, axis=0)
    pixel = float(np.linalg.norm(placement.steps, axis=1).min())
    spacing = np.full(3, cell_mm or pixel)
    if not cell_mm:
        # Half a step, so that slices between the grid's layers are not blurred away.
        spacing[np.abs(placement.normal).argmax()] = max(step / 2, min(pixel, step))
    spacing *= max(float(np.prod(extent / spacing + 1)) / MAX_RESAMPLED_VOXELS, 1) ** (1 / 3)
    shape = (extent / spacing + 1.001).astype(int)
    values = np.empty(shape[::-1], series.volume.dtype)
    to_stack = np.column_stack([placement.to_pixels, placement.normal])
    steps = np.ascontiguousarray(spacing[:, None] * to_stack)
    starts = np.ascontiguousarray(placement.origins @ placement.to_pixels)
    # A slice that could not be read is nowhere.
    starts[list(series.failures)] = np.inf
    reaches = np.r_[step / 2, np.diff(placement.offsets), step / 2]
    for before in series.stack.gaps_mm:
        thickness = max(series.stack.frames[k].tags.thickness_mm or 0 for k in (before, before + 1))
        reaches[before + 1] = max(step, thickness) / 2 + 1e-3
    progress.begin("Reformatting", len(values))
    for k, layer in enumerate(values):
        start = origin @ to_stack + k * steps[2]
        _resample_layer(series.volume, placement.offsets, starts, reaches, start, steps[0], steps[1], layer)
        progress.advance()
    return Grid(values.T, origin, spacing)
