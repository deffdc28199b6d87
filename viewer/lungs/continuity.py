"""What neighbouring slices add to each slice's own lung mask."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from viewer.imaging.image import Mask
from viewer.lungs.cells import tally
from viewer.lungs.levels import Levels
from viewer.lungs.mask import LEFT, RIGHT, TISSUE_HU, LungMask

# An island of soft tissue with this share of it over the diaphragm is the top of the dome.
DOME_SHARE = 0.85
BLUR_REACH_MM = 5


def joined_up(masks: list[LungMask], levels: Levels) -> list[LungMask]:
    """Without gas below the diaphragm, the airways of the neck and the tops of the domes."""
    if not levels.are_contiguous:
        return masks
    sides = np.stack([mask.sides for mask in masks])
    for side in (RIGHT, LEFT):
        sides[_strays(sides == side)] = 0
    for level in range(1, len(masks)):
        sides[level][_dome_tops(sides[level] > 0, sides[level - 1] > 0, masks[level])] = 0
    return [replace(mask, sides=own) for mask, own in zip(masks, sides, strict=True)]


def beside_other_tissue(level: int, masks: list[LungMask], levels: Levels) -> Mask:
    """Cells where the lung ends just above or below, so that this slice may hold some of what lies beyond."""
    beside = np.zeros_like(masks[level].lung)
    for other in levels.neighbours(level, BLUR_REACH_MM):
        beside |= ~masks[other].lung
    return beside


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
    solid = lung & (mask.hu > TISSUE_HU)
    islands, count = ndimage.label(solid)
    on_dome = tally(islands, solid & ~lung_below, count) > DOME_SHARE * tally(islands, solid, count)
    at_pleura = tally(islands, solid & mask.cells.grown(~lung, max(mask.cells.mm)), count) > 0
    return np.asarray((on_dome & ~at_pleura)[islands])
