"""What neighbouring slices add to the reading of each one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from viewer.imaging.image import Mask
from viewer.lungs.body import TISSUE_HU
from viewer.lungs.cells import centre_of, pieces_of, tally
from viewer.lungs.levels import Levels
from viewer.lungs.mask import LEFT, RIGHT, LungMask
from viewer.lungs.opacities import VESSEL_BLUR_MM, Cores, find_cores
from viewer.lungs.parenchyma import Parenchyma

# Soft tissue with this share of it over the diaphragm is the top of the dome.
DOME_SHARE = 0.85
# Where the lung ends within this, above or below, a slice may hold some of what lies beyond.
BLUR_REACH_MM = 8
# An opacity shows in both neighbours this near, or in one of those further off; a vessel that runs within
# the slice does not.
THIN_MM = 5.1


def joined_up(masks: list[LungMask], levels: Levels) -> list[LungMask]:
    """Without gas below the diaphragm, the airways of the neck and the tops of the domes."""
    if not levels.are_contiguous:
        return masks
    sides = np.stack([mask.sides for mask in masks])
    for side in (RIGHT, LEFT):
        sides[_strays(sides == side)] = 0
    for level in range(1, len(masks)):
        if sides[level].any():
            sides[level][_dome_tops(sides[level] > 0, sides[level - 1] > 0, masks[level])] = 0
    return [replace(mask, sides=own) for mask, own in zip(masks, sides, strict=True)]


def cores_in_context(
    level: int, tissues: Mapping[int, Parenchyma], masks: list[LungMask], levels: Levels, opaque_hu: float
) -> Cores:
    tissue, beside = tissues[level], np.zeros_like(masks[level].lung)
    for other in levels.neighbours(level, BLUR_REACH_MM):
        beside |= ~masks[other].lung
    adjacent = _adjacent(level, tissues, levels)
    floors = [tissue.aligned(tissues[at].floor_hu, tissues[at]) for at in adjacent]
    combine = np.min if levels.spans_mm[level] <= THIN_MM else np.max
    blurred = tissue.cells.taken_from(beside, masks[level].cells, tissue.box)
    return find_cores(tissue, opaque_hu, blurred, combine(floors, axis=0) if floors else None)


def with_cores_beside(
    level: int, tissues: Mapping[int, Parenchyma], cores: Mapping[int, Cores], levels: Levels
) -> Cores:
    """A lesion's first and last level have no core of their own."""
    tissue, (seeds, usable, limit) = tissues[level], cores[level]
    for at in _adjacent(level, tissues, levels):
        seeds = seeds | tissue.aligned(cores[at].cells, tissues[at])
    # The end of a nodule is as slender as a vessel.
    return Cores(seeds, usable | (tissue.clear & tissue.cells.grown(seeds, VESSEL_BLUR_MM)), limit)


def _adjacent(level: int, tissues: Mapping[int, Parenchyma], levels: Levels) -> list[int]:
    return [at for at in levels.neighbours(level, 0) if at in tissues]


def _strays(lung: Mask) -> Mask:
    """Pieces apart from the largest, and centred in its lowest quarter or beyond either end."""
    pieces, count = ndimage.label(lung)
    if count < 2:
        return np.zeros_like(lung)
    by_level = np.array([tally(plane, inside, count) for plane, inside in zip(pieces, lung, strict=True)])
    sizes = by_level.sum(axis=0)
    heights = np.arange(len(lung)) @ by_level / sizes.clip(1)
    lowest, highest = np.flatnonzero(by_level[:, sizes.argmax()])[[0, -1]]
    stray = (heights < lowest + (highest - lowest) / 4) | (heights > highest)
    # A lung that a dense band cuts in two keeps both parts.
    stray &= sizes < sizes.max() / 3
    stray[0] = False
    return np.asarray(stray[pieces])


def _dome_tops(lung: Mask, lung_below: Mask, mask: LungMask) -> Mask:
    """A dome peaks in front. What touches the pleura behind is consolidation, whatever lies below it."""
    solid = lung & (mask.hu > TISSUE_HU)
    if not solid.any():
        return solid
    islands, count = pieces_of(solid)
    on_dome = tally(islands, solid & ~lung_below, count) > DOME_SHARE * tally(islands, solid, count)
    at_back = solid & mask.cells.grown(~lung, max(mask.cells.mm))
    at_back[: int(centre_of(mask.body)[0])] = False
    return np.asarray((on_dome & (tally(islands, at_back, count) == 0))[islands])
