"""From one slice's outline to the whole nodule: the network outlines it in three planes, and they vote."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from viewer.arrays import Inputs, Values
from viewer.errors import InputError
from viewer.imaging.image import Mask, Pixels
from viewer.imaging.rect import Rect
from viewer.imaging.runs import mask_in, runs_of
from viewer.imaging.series import Series
from viewer.imaging.stack import GAP_FACTOR, Stack
from viewer.lungs.nodules.framing import BRIGHTEST_HU, CONTEXT_PIXELS, DARKEST_HU
from viewer.lungs.nodules.network import Outliner, shipped_outliner
from viewer.lungs.nodules.outline import Outline, likeliest_part
from viewer.lungs.nodules.regions import filled
from viewer.lungs.nodules.shape import Shape, measure_shape
from viewer.progress import Progress

# The nodule is followed this many times its long axis up and down, and a little more.
_REACH, _EXTRA_REACH_MM = 1.25, 6
_MARGIN = 3
_WIDENINGS = 3
# Slices with space between them must cross the nodule this often.
_LEAST_SECTIONS = 3
_INCOMPLETE = "the nodule reaches the end of the series, a gap or a slice that is not loaded"
# Larger nodules are reconstructed on a coarser grid.
_MOST_VOXELS_A_SIDE = 48


class Section(NamedTuple):
    slice_index: int
    shape: Shape


@dataclass(frozen=True, eq=False)
class Extent:
    """A nodule on every slice that shows it."""

    rect: Rect
    # By slice index, each of `rect`.
    masks: dict[int, Mask]
    sections: list[Section]
    volume_mm3: float
    height_mm: float

    @cached_property
    def largest(self) -> Section:
        return max(self.sections, key=lambda section: section.shape.mean_diameter_mm)


def extent_in_series(
    series: Series, index: int, outline: Outline, progress: Progress | None = None
) -> Extent:
    """Raises `InputError` where the slices at hand cannot hold the whole nodule."""
    stack = series.stack
    if stack.offsets_mm is None or len(stack) < 3:
        raise InputError("a volume needs a stack of slices with positions")
    _check_sampling(stack, index, outline)
    first = last = index
    while first and series.loaded[first - 1] and first - 1 not in stack.gaps_mm:
        first -= 1
    while last + 1 < len(stack) and series.loaded[last + 1] and last not in stack.gaps_mm:
        last += 1
    run = slice(first, last + 1)
    return find_extent(series.volume[run], stack.offsets_mm[run], index, outline, first, progress=progress)


def _check_sampling(stack: Stack, index: int, outline: Outline) -> None:
    """A slice stands for its whole step, which overstates a nodule that few of them cross."""
    thickness, step = stack.frames[index].tags.thickness_mm, stack.step_mm
    if (
        thickness
        and step
        and step > max(GAP_FACTOR * thickness, outline.shape.long_axis_mm / _LEAST_SECTIONS)
    ):
        raise InputError(
            f"slices of {thickness:g} mm lie {step:.3g} mm apart, and miss too much of the nodule"
        )


def find_extent(
    volume: Pixels,
    offsets_mm: Sequence[float],
    index: int,
    outline: Outline,
    first: int = 0,
    outliner: Outliner | None = None,
    progress: Progress | None = None,
) -> Extent:
    """`volume` is consecutive slices, from the stack's slice `first`; `outline` is on its slice `index`."""
    outliner, progress = outliner or shipped_outliner(), progress or Progress()
    heights, drawn = np.subtract(offsets_mm, offsets_mm[index - first]), index - first
    if not 0 < drawn < len(volume) - 1:
        raise InputError(_INCOMPLETE)
    grid = _Grid(volume, heights, outline)
    inside = _vote(grid, _find_box(grid, outliner), outliner, progress)
    on_slices = grid.restore(inside) >= 0.5
    on_slices[drawn - grid.slices.start] = grid.outlined
    labels = ndimage.label(on_slices)[0]
    on_slices = np.isin(labels, labels[drawn - grid.slices.start][grid.outlined])
    masks = {k + grid.slices.start: filled(mask) for k, mask in enumerate(on_slices) if mask.any()}
    if 0 in masks or len(volume) - 1 in masks:
        raise InputError(_INCOMPLETE)
    spacing, thickness = outline.spacing_mm, np.gradient(heights)
    sections = [Section(first + k, measure_shape(mask, spacing)) for k, mask in masks.items()]
    return Extent(
        grid.region,
        {first + k: mask for k, mask in masks.items()},
        sections,
        float(sum(section.shape.area_mm2 * thickness[section.slice_index - first] for section in sections)),
        float(thickness[list(masks)].sum()),
    )


class _Grid:
    """The nodule's neighbourhood in cubic voxels, with the drawn slice on a plane of its own."""

    def __init__(self, volume: Pixels, heights: Values, outline: Outline) -> None:
        long_mm, spacing = outline.shape.long_axis_mm, outline.spacing_mm
        self.mm = max(min(spacing), long_mm / _MOST_VOXELS_A_SIDE)
        box = Rect.around(outline.mask).moved(outline.rect.x, outline.rect.y)
        room_mm = long_mm / 2 + (_WIDENINGS * _MARGIN + CONTEXT_PIXELS) * self.mm
        self.region = box.grown(math.ceil(room_mm / min(spacing))).within(volume.shape[1:])
        self.drawn = math.ceil((_REACH * long_mm + _EXTRA_REACH_MM) / self.mm) + CONTEXT_PIXELS
        reach_mm = self.drawn * self.mm
        low, high = np.searchsorted(heights, [-reach_mm, reach_mm]).tolist()
        self.slices = slice(max(low - 1, 0), high + 1)
        # Along each axis, in mm: the centres of the source's voxels, and of the grid's.
        self._source: list[Values] = [heights[self.slices]]
        self._own: list[Values] = [np.linspace(-reach_mm, reach_mm, 2 * self.drawn + 1)]
        for count, mm in zip((self.region.height, self.region.width), spacing, strict=True):
            self._source.append(np.arange(count, dtype=float) * mm)
            self._own.append(np.arange(round((count - 1) * mm / self.mm) + 1, dtype=float) * self.mm)
        hu = volume[(self.slices, *self.region.slices)].clip(DARKEST_HU, BRIGHTEST_HU)
        self.hu = _resampled(hu.astype(np.float32), self._source, self._own)
        self.outlined = mask_in(runs_of(outline.mask, outline.rect.x, outline.rect.y), self.region)
        rows, columns = (at * mm / self.mm for at, mm in zip(np.nonzero(self.outlined), spacing, strict=True))
        # The outline's voxels, as (3, count).
        self.seed = np.rint([np.full(len(rows), self.drawn), rows, columns]).astype(np.intp)

    def restore(self, values: Inputs) -> Inputs:
        return _resampled(values, self._own, self._source)


def _resampled(values: Inputs, sources: list[Values], targets: list[Values]) -> Inputs:
    """Linear along each axis; past an end, the end repeats."""
    for axis, (source, target) in enumerate(zip(sources, targets, strict=True)):
        weights = np.array([np.interp(target, source, unit) for unit in np.eye(len(source))], np.float32)
        values = np.moveaxis(np.moveaxis(values, axis, -1) @ weights, -1, axis)
    return values


def _look(grid: _Grid, outliner: Outliner, axis: int, at: int, box: np.ndarray) -> Inputs:
    """One plane across `axis`, within `box`: (3, 2) starts and stops."""
    (top, bottom), (left, right) = np.delete(box, axis, 0).tolist()
    plane = np.moveaxis(grid.hu, axis, 0)[at]
    return outliner.look(plane, Rect.between(left, top, right, bottom), (grid.mm, grid.mm)).inside


def _find_box(grid: _Grid, outliner: Outliner) -> np.ndarray:
    """The nodule's bounds with a margin, from the three planes through its middle."""
    limits = np.array(grid.hu.shape)[:, None]
    drawn = np.column_stack([grid.seed.min(axis=1), grid.seed.max(axis=1) + 1])
    tight, middle = drawn.copy(), np.rint(grid.seed.mean(axis=1)).astype(np.intp)
    tight[0] += np.array([-1, 1]) * math.ceil(np.diff(drawn[1:]).mean() / 2)
    for _ in range(_WIDENINGS):
        box, found = (tight + np.array([-_MARGIN, _MARGIN])).clip(0, limits), [grid.seed]
        for axis in (1, 2, 0):
            voxels = np.array(np.nonzero(likeliest_part(_look(grid, outliner, axis, middle[axis], box))))
            voxels = np.insert(voxels + np.delete(box[:, :1], axis, 0), axis, middle[axis], 0)
            found.append(voxels)
            if axis == 2:
                middle[0] = round(np.hstack(found[1:])[0].mean())
        voxels = np.hstack(found)
        tight = np.column_stack([voxels.min(axis=1), voxels.max(axis=1) + 1])
    return np.asarray((tight + np.array([-_MARGIN, _MARGIN])).clip(0, limits))


def _vote(grid: _Grid, box: np.ndarray, outliner: Outliner, progress: Progress) -> Inputs:
    """One plane alone finds a nodule even beyond its pole; the other two overrule it."""
    inside = np.zeros_like(grid.hu)
    votes = inside[tuple(slice(*ends) for ends in box)]
    for axis in range(3):
        for k, at in enumerate(range(*box[axis])):
            progress.check()
            np.moveaxis(votes, axis, 0)[k] += _look(grid, outliner, axis, at, box) / 3
    return inside
