"""Dense disease that the air-holding part of a lung leaves out."""

import numpy as np

from viewer.arrays import Values
from viewer.imaging.image import Mask
from viewer.imaging.rect import Rect
from viewer.lungs.cells import Cells, Plane, convex_depth, pieces_of, tally

BONE_HU = 200
SPINE_HALF_WIDTH_MM = 20
# Vessels and small opacities: dents up to this radius are closed wherever they are.
SMALL_DENT_MM = 6
# Tissue enclosed by lung is a lesion up to this area; a larger island is the diaphragm's dome.
ENCLOSED_MM2 = 1000
# So is a dent that has room for an airless disc of this radius.
DOME_RADIUS_MM = 17
RIB_FACING_COSINE, RIB_FACING_SHARE = 0.5, 0.8
# The lungs' rearmost part lies beside the spine, and behind the aorta.
GUTTER_MM, BEHIND_AORTA_MM = 50, 32
MID_LUNG_MM2 = 5000
# Thinner tissue there is pleura and fat.
GUTTER_RADIUS_MM = 4
# Darker than any fat: a cell with an air bronchogram in it.
BRONCHOGRAM_HU = -140


def with_disease(aerated: Mask, hu: Plane, centre_mm: Values, cells: Cells) -> Mask:
    """One lung with the dense disease that it encloses or that lies between it and the ribs."""
    box = Rect.around(aerated).grown(int(SMALL_DENT_MM / min(cells.mm)) + 2).within(hu.shape)
    lung, hu = aerated[box.slices], hu[box.slices]
    lung = lung | (cells.closed(lung, SMALL_DENT_MM) & (hu < BONE_HU))
    gaps, _ = pieces_of(~lung)
    enclosed = np.bincount(gaps.ravel()) * cells.mm2 < ENCLOSED_MM2
    enclosed[np.concatenate([gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1]])] = False
    lung |= enclosed[gaps]
    whole = np.zeros_like(aerated)
    whole[box.slices] = lung | _pleural_dents(
        lung, hu, centre_mm - np.multiply((box.y, box.x), cells.mm), cells
    )
    return whole


def _pleural_dents(lung: Mask, hu: Plane, centre_mm: Values, cells: Cells) -> Mask:
    """Hollows of the lung's outline that open towards the ribs, or towards the spine behind the aorta.

    A healthy lung is convex there. Its hollows for the heart, hilum and diaphragm open inwards.
    """
    depth, normal = convex_depth(lung, cells)
    behind = np.arange(lung.shape[0])[:, None] * cells.mm[0] - centre_mm[0]
    aside = np.arange(lung.shape[1]) * cells.mm[1] - centre_mm[1]
    dents = ~lung & (depth > 0) & (np.abs(aside) > SPINE_HALF_WIDTH_MM)
    labels, count = pieces_of(dents)
    faces_ribs = normal[0] * behind + normal[1] * aside > RIB_FACING_COSINE * np.hypot(behind, aside)
    at_mouth = dents & (depth < max(cells.mm))
    costal = tally(labels, at_mouth & faces_ribs, count) > RIB_FACING_SHARE * tally(labels, at_mouth, count)
    dome = tally(labels, (depth > DOME_RADIUS_MM) & ~cells.grown(lung, DOME_RADIUS_MM), count) > 0
    found = (costal & ~dome)[labels]
    if not _is_mid_lung(lung, cells):
        return np.asarray(found & (hu < BONE_HU))
    rear = (behind > max(behind[lung.any(axis=1)].max() - BEHIND_AORTA_MM, 0)) & (np.abs(aside) < GUTTER_MM)
    gutter = _consolidated(dents & rear & ~dome[labels], lung, hu, cells)
    return np.asarray((found | gutter) & (hu < BONE_HU))


def _is_mid_lung(lung: Mask, cells: Cells) -> bool:
    """Not the small section of an apex, or the crescent of a base."""
    return bool(np.count_nonzero(lung) * cells.mm2 >= MID_LUNG_MM2)


def consolidated_gutter(lung: Mask, other: Mask, hu: Plane, centre_mm: Values, cells: Cells) -> Mask:
    """Soft tissue beside the spine where the other side has lung."""
    found = np.zeros_like(lung)
    if not _is_mid_lung(lung, cells):
        return found
    back = int(np.flatnonzero(other.any(axis=1))[-1]) + 1
    rear = slice(max(back - round(GUTTER_MM / cells.mm[0]), 0), back)
    lung, other, hu = lung[rear], other[rear], hu[rear]
    columns = np.arange(hu.shape[1])
    spine = (hu > BONE_HU) & (np.abs(columns * cells.mm[1] - centre_mm[1]) < 1.5 * SPINE_HALF_WIDTH_MM)
    if not spine.any() or not lung.any():
        return found
    middle = np.nonzero(spine)[1].mean()
    mirrored = other.take(round(2 * middle) - columns, 1, mode="clip")
    mirrored &= np.abs(columns - middle) * cells.mm[1] < GUTTER_MM + SPINE_HALF_WIDTH_MM / 2
    lung_behind = np.logical_or.accumulate(lung[::-1])[::-1]
    found[rear] = _consolidated(mirrored & ~lung_behind & ~other, lung, hu, cells)
    return found


def _consolidated(tissue: Mask, lung: Mask, hu: Plane, cells: Cells) -> Mask:
    """The thick pieces of `tissue` that adjoin the lung and show an air bronchogram.

    Without one, a piece may as well be an effusion, the aorta or the abdomen.
    """
    thick = cells.opened(tissue & (hu < BONE_HU), GUTTER_RADIUS_MM)
    if not thick.any():
        return thick
    pieces, count = pieces_of(thick)
    airy = tally(pieces, (hu < BRONCHOGRAM_HU) & ~cells.grown(lung, GUTTER_RADIUS_MM), count) > 0
    not_fat = 2 * tally(pieces, hu > BRONCHOGRAM_HU / 2, count) > tally(pieces, thick, count)
    adjoins = tally(pieces, cells.grown(lung, max(cells.mm)), count) > 0
    return np.asarray((airy & not_fat & adjoins)[pieces])
