"""Where the same anatomy lies in two series: a shift in the patient's coordinates."""

import numpy as np
from scipy import ndimage, optimize
from skimage.registration import phase_cross_correlation

from viewer.errors import InputError
from viewer.imaging.grid import EMPTY, Grid, build_grid
from viewer.imaging.image import AIR_HU
from viewer.imaging.placement import Array
from viewer.imaging.series import Series
from viewer.lungs.body import body_of
from viewer.progress import Progress

CELL_MM = 5.0
# A thinner stack holds too little to match.
MIN_LENGTH_MM = 30
# The share of the smaller scan that the two must have in common.
MIN_OVERLAP = 0.4
# Contrast and metal differ between visits; lungs and soft tissue do not.
_TOP_HU = 200
_REFINING_POINTS, _LEAST_POINTS = 40_000, 100


def can_align(*both: Series) -> bool:
    return all(
        series.stack.tags.has_hu
        and series.stack.offsets_mm
        and np.ptp(series.stack.offsets_mm) >= MIN_LENGTH_MM
        for series in both
    )


def find_shift(first: Series, second: Series, progress: Progress | None = None) -> Array:
    """What to add to a point of `first` to reach it in `second`. Breathing and rotation are not followed."""
    progress = progress or Progress()
    grids = [build_grid(series, progress, CELL_MM) for series in (first, second)]
    progress.begin("Aligning")
    (a, in_a), (b, in_b) = map(_prepared, grids)
    shape = np.maximum(a.shape, b.shape)
    a, in_a, b, in_b = (np.pad(each, [(0, n) for n in shape - each.shape]) for each in (a, in_a, b, in_b))
    backwards = phase_cross_correlation(
        a, b, reference_mask=in_a, moving_mask=in_b, overlap_ratio=MIN_OVERLAP
    )[0]
    coarse = _refined(a, in_a, b, in_b, -backwards, progress)
    return np.asarray(grids[1].origin - grids[0].origin + coarse * CELL_MM)


def _prepared(grid: Grid) -> tuple[Array, np.ndarray]:
    """With the air around the patient filled in, so that the lungs decide and not the couch or an arm."""
    hu = np.clip(grid.values, AIR_HU, _TOP_HU).astype(float)
    for level in np.moveaxis(hu, 2, 0):
        level[~ndimage.binary_erosion(body_of(level.T), border_value=1).T] = 0
    return ndimage.gaussian_filter(hu, 0.8), grid.values != EMPTY


def _refined(
    a: Array, in_a: np.ndarray, b: Array, in_b: np.ndarray, start: Array, progress: Progress
) -> Array:
    """The shift in cells, refined to a fraction of one."""
    cells = np.argwhere(in_a)
    cells = cells[np.random.default_rng(0).permutation(len(cells))[:_REFINING_POINTS]]
    own, target = a[tuple(cells.T)], np.where(in_b, b, np.nan)

    def mismatch(shift: Array) -> float:
        progress.check()
        other = ndimage.map_coordinates(target, (cells + shift).T, order=1, cval=np.nan)
        both = np.isfinite(other)
        if both.sum() <= _LEAST_POINTS or min(np.ptp(own[both]), np.ptp(other[both])) < 1:
            return 1.0
        return -float(np.corrcoef(own[both], other[both])[0, 1])

    simplex = start + np.vstack([np.zeros(3), 0.7 * np.eye(3)])
    options = {"initial_simplex": simplex, "xatol": 0.03, "fatol": 1e-5}
    best = optimize.minimize(mismatch, start, method="Nelder-Mead", options=options)
    if best.fun >= 0:
        raise InputError("The two series have nothing in common to align them by.")
    return np.asarray(best.x)
