"""A nodule's density, margin and surroundings, from the pixels at each distance from its outline."""

import math

import numpy as np
from numba import njit

from viewer.arrays import Values
from viewer.imaging.image import Mask
from viewer.lungs.attenuation import CONSOLIDATION_HU
from viewer.lungs.nodules.framing import BRIGHTEST_HU, DARKEST_HU

_kernel = njit(cache=True, nogil=True, error_model="numpy")

SURROUNDINGS_MM = 8.0
_RIM_MM, _NEAR_MM = 1.2, 3.0
_CALCIUM_HU, _EMPHYSEMA_HU, _AERATED_HU = 200, -950, -500
_SECTORS = 12
# Keeps a ratio finite where a nodule hardly stands out.
_LEAST_CONTRAST_HU = 50.0


@_kernel
def _distances(sources: Mask, down: float, across: float) -> Values:
    """To the nearest source pixel, in mm; exact up to `SURROUNDINGS_MM`, and more than that beyond."""
    rows, columns = sources.shape
    vertical = np.where(sources, 0.0, 2 * SURROUNDINGS_MM)
    for y in range(1, rows):
        for x in range(columns):
            vertical[y, x] = min(vertical[y, x], vertical[y - 1, x] + down)
    for y in range(rows - 2, -1, -1):
        for x in range(columns):
            vertical[y, x] = min(vertical[y, x], vertical[y + 1, x] + down)
    vertical *= vertical
    squared = vertical.copy()
    for y in range(rows):
        for shift in range(1, min(int(SURROUNDINGS_MM / across) + 2, columns)):
            aside = (shift * across) ** 2
            for x in range(columns - shift):
                squared[y, x] = min(squared[y, x], vertical[y, x + shift] + aside)
            for x in range(shift, columns):
                squared[y, x] = min(squared[y, x], vertical[y, x - shift] + aside)
    return np.sqrt(squared)


@_kernel
def _at(ordered: Values, share: float) -> float:
    return float(ordered[round(share * (len(ordered) - 1))])


@_kernel
def _or_else(chosen: Values, fallback: Values) -> Values:
    return chosen if len(chosen) else fallback


@_kernel
def appearance(raw: Values, mask: Mask, down: float, across: float) -> Values:
    """The catalogue's density, margin and surroundings families, in its order."""
    rows, columns = mask.shape
    # The nodule model learnt from pictures that hold no more than this. Only calcium needs the rest.
    hu = np.minimum(np.maximum(raw, DARKEST_HU), BRIGHTEST_HU)
    away, depth = _distances(mask, down, across).ravel(), _distances(~mask, down, across).ravel()
    ys, xs = np.nonzero(mask)
    middle_y, middle_x = ys.mean(), xs.mean()
    flat, within = hu.ravel(), mask.ravel()
    pixel = max(down, across)
    rim_mm = max(_RIM_MM, 1.01 * pixel)
    near_mm = max(_NEAR_MM, rim_mm + pixel)
    inside = np.sort(flat[within])
    core = flat[depth >= 0.6 * depth.max()].mean()
    far = np.sort(_or_else(flat[(away > near_mm) & (away <= SURROUNDINGS_MM)], flat))
    lung = _or_else(far[far < _AERATED_HU], far)
    background = _at(lung, 0.5)
    contrast = max(core - background, _LEAST_CONTRAST_HU)
    inner_rim = flat[within & (depth <= depth[within].min() + 0.5 * pixel)].mean()
    outer_rim = np.sort(_or_else(flat[~within & (away <= rim_mm)], far))
    near = np.sort(_or_else(flat[(away > rim_mm) & (away <= near_mm)], far))
    slopes, radii, steps, rough = [0.0], [0.0], [0.0], [0.0]
    sums, counts = np.zeros((2, _SECTORS)), np.zeros((2, _SECTORS))
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            distance = away[y * columns + x]
            if distance > SURROUNDINGS_MM:
                continue
            dy, dx = (y - middle_y) * down, (x - middle_x) * across
            bump = abs(hu[y, x] - (hu[y - 1, x] + hu[y + 1, x] + hu[y, x - 1] + hu[y, x + 1]) / 4)
            if mask[y, x]:
                rough.append(bump)
                if not (mask[y - 1, x] and mask[y + 1, x] and mask[y, x - 1] and mask[y, x + 1]):
                    rise, run = (hu[y + 1, x] - hu[y - 1, x]) / down, (hu[y, x + 1] - hu[y, x - 1]) / across
                    slopes.append(math.hypot(rise, run) / 2)
                    radii.append(math.hypot(dy, dx))
            elif distance > rim_mm:
                ring = int(distance > near_mm)
                sector = int((math.atan2(dy, dx) / (2 * math.pi) + 1) * _SECTORS + 0.5) % _SECTORS
                sums[ring, sector] += hu[y, x]
                counts[ring, sector] += 1
                if ring:
                    steps.append(bump)
    slope = np.sort(np.array(slopes[min(1, len(slopes) - 1) :]))
    radius = np.array(radii[min(1, len(radii) - 1) :])
    sectors = (sums / np.maximum(counts, 1) - background) * (counts > 0)
    spread = inside.std()
    return np.array(
        [
            raw.ravel()[within].mean(),
            spread,
            _at(inside, 0.1),
            _at(inside, 0.5),
            _at(inside, 0.9),
            raw.ravel()[within].max(),
            core,
            core - background,
            (inside >= CONSOLIDATION_HU).mean(),
            (inside < _AERATED_HU).mean(),
            (raw.ravel()[within] >= _CALCIUM_HU).mean(),
            ((inside - inside.mean()) ** 3).mean() / max(spread, 1.0) ** 3,
            np.array(rough).mean() / contrast,
            _at(slope, 0.5),
            _at(slope, 0.5) / contrast,
            slope.std() / max(slope.mean(), 1.0),
            (inner_rim - background) / contrast,
            (_at(outer_rim, 0.5) - background) / contrast,
            (_at(near, 0.5) - background) / contrast,
            radius.std() / max(radius.mean(), pixel),
            np.abs(sectors[0] - np.roll(sectors[0], 1)).mean() / contrast,
            (outer_rim > background + 0.7 * contrast).mean(),
            (near > background + 0.4 * contrast).mean(),
            background,
            lung.std(),
            (far >= CONSOLIDATION_HU).mean(),
            (far < _EMPHYSEMA_HU).mean(),
            np.median(np.array(steps)),
        ]
    )
