"""A first lung mask of one axial slice, with peripheral disease counted as lung.

It works on a coarse grid, which is enough to say where a rectangle lies and takes a few milliseconds.
"""

import math
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull, QhullError

from viewer.imaging.image import AIR_HU, Image, Mask, Pixels
from viewer.imaging.rect import Rect

GRID_MM = 2.5
# A smaller field is a crop, where the body's outline cannot be judged.
WHOLE_SLICE_MM = 120
TISSUE_HU = -300
# Denser than any fat, so anything below it inside the body holds air.
HOLDS_AIR_HU = -200
BONE_HU = 200
MIN_LUNG_MM2 = 150
# The trachea and main bronchi: smaller than this, and this near the body's centre.
AIRWAY_MM2, AIRWAY_OFF_CENTRE_MM = 700, 35
# Half-widths.
MEDIASTINUM_MM, SPINE_MM = 40, 20
# At the lung bases, where no pocket of air is larger than this, small pockets in front are bowel.
LUNG_BASE_MM2 = 4000
BOWEL_MM2, BOWEL_IN_FRONT_MM = 1800, 25
SPECK_REACH_MM = 30
# Vessels and small opacities: dents up to this radius are closed wherever they are.
SMALL_DENT_MM = 6
# Tissue enclosed by lung is a lesion up to this area; a larger island is the diaphragm's dome.
ENCLOSED_MM2 = 1000
# So is a dent that has room for an airless disc of this radius.
DOME_RADIUS_MM = 17
RIB_FACING_COSINE, RIB_FACING_SHARE = 0.5, 0.8

Cell = tuple[float, float]


@dataclass(frozen=True, eq=False)
class LungMask:
    """Masks on a grid whose cells are `step` (rows, columns) pixels of the image."""

    lung: Mask
    body: Mask
    step: tuple[int, int]
    # The best-aerated quarter of this slice's lung lies below this.
    aerated_hu: float

    def lung_in(self, rect: Rect) -> Mask:
        return self._pixels_of(self.lung, rect)

    def holds(self, rect: Rect) -> bool:
        """Whether the rectangle lies mostly in the lung."""
        return bool(self.lung_in(rect).mean() >= 0.5)

    def body_in(self, rect: Rect) -> Mask:
        return self._pixels_of(self.body, rect)

    def _pixels_of(self, grid: Mask, rect: Rect) -> Mask:
        rows = np.arange(rect.y, rect.bottom) // self.step[0]
        columns = np.arange(rect.x, rect.right) // self.step[1]
        return grid.take(rows, 0, mode="clip").take(columns, 1, mode="clip")


# Weak, so that a remembered mask never keeps a closed series in memory.
_remembered: WeakKeyDictionary[Image, LungMask | None] = WeakKeyDictionary()


def lung_mask(image: Image) -> LungMask | None:
    """None unless the image is a whole slice with HU and a pixel size."""
    if image not in _remembered:
        _remembered[image] = _find_lungs(image)
    return _remembered[image]


def _find_lungs(image: Image) -> LungMask | None:
    if not image.has_hu or image.spacing_mm is None:
        return None
    if min(np.multiply(image.shape, image.spacing_mm)) < WHOLE_SLICE_MM:
        return None
    down, across = (max(round(GRID_MM / spacing), 1) for spacing in image.spacing_mm)
    cell_mm = down * image.spacing_mm[0], across * image.spacing_mm[1]
    hu = _block_means(np.maximum(image.pixels, AIR_HU), down, across)
    body = body_of(hu)
    lung = np.zeros_like(body)
    if body.any():
        centre_mm = np.argwhere(body).mean(axis=0) * cell_mm
        for side in _aerated_sides(hu, body, centre_mm, cell_mm):
            lung |= _with_disease(side, hu, centre_mm, cell_mm)
    typical = float(np.percentile(hu[lung], 25)) if lung.any() else float(AIR_HU)
    return LungMask(lung, body, (down, across), typical)


def _block_means(pixels: Pixels, down: int, across: int) -> NDArray[np.float32]:
    rows, columns = pixels.shape[0] // down, pixels.shape[1] // across
    strips = pixels[: rows * down].reshape(rows, down, -1).sum(axis=1, dtype=np.float32)
    sums = sum(strips[:, k : columns * across : across] for k in range(across))
    return np.asarray(sums / np.float32(down * across))


def body_of(hu: Pixels) -> Mask:
    """The patient without the couch, with the lungs filled in."""
    tissue = hu > TISSUE_HU
    labels, count = ndimage.label(tissue)
    if not count:
        return tissue
    areas = np.bincount(labels.ravel())[1:]
    trunk = np.isin(labels, 1 + np.flatnonzero(areas >= areas.max() / 5))
    # A tight field cuts through the lungs, so filling holes is not enough: a gap is inside
    # if it has tissue in front of it and behind it all along.
    between = np.logical_or.accumulate(trunk, 0) & np.logical_or.accumulate(trunk[::-1], 0)[::-1]
    gaps, _ = ndimage.label(~trunk)
    outside = np.unique(gaps[~between])
    return np.asarray(trunk | ~np.isin(gaps, outside))


def _aerated_sides(hu: Pixels, body: Mask, centre_mm: NDArray[np.float64], cell_mm: Cell) -> list[Mask]:
    """The air-holding part of each lung, without the central airways and bowel gas."""
    under_skin = ndimage.binary_erosion(body, iterations=2, border_value=1)
    labels, _ = ndimage.label(under_skin & (hu < HOLDS_AIR_HU))
    rows, columns = np.indices(hu.shape)
    behind, aside = rows * cell_mm[0] - centre_mm[0], columns * cell_mm[1] - centre_mm[1]
    cells = np.bincount(labels.ravel()).clip(1)
    areas = cells * cell_mm[0] * cell_mm[1]
    areas[0] = 0
    mean_behind, mean_aside = (np.bincount(labels.ravel(), mm.ravel()) / cells for mm in (behind, aside))
    central = (np.abs(mean_aside) < AIRWAY_OFF_CENTRE_MM) & (mean_behind < AIRWAY_OFF_CENTRE_MM)
    airway = (areas < AIRWAY_MM2) & central
    bowel = (areas.max() < LUNG_BASE_MM2) & (areas < BOWEL_MM2) & (mean_behind < -BOWEL_IN_FRONT_MM)
    aerated = ((areas >= MIN_LUNG_MM2) & ~airway & ~bowel)[labels]
    if not aerated.any():
        return []
    # Dependent consolidation keeps only specks of air, which show how far the lung reaches.
    reach = 2 * round(SPECK_REACH_MM / max(cell_mm)) + 1
    # Noise takes fat just below the threshold; a speck of air goes well below it.
    certain = np.bincount(labels[hu < TISSUE_HU], minlength=len(areas)) > 0
    specks = ((areas > 0) & certain & (mean_behind > 0) & ~central)[labels] & ~aerated
    aerated |= ndimage.binary_dilation(specks & ndimage.maximum_filter(aerated, reach)) & (hu < BONE_HU)
    # The lungs part where a column near the middle holds least of them.
    distance = np.abs(aside[0])
    divide = np.where(distance < MEDIASTINUM_MM, aerated.sum(axis=0) + distance / 100, np.inf).argmin()
    return [side for side in (aerated & (columns < divide), aerated & (columns > divide)) if side.any()]


def _with_disease(aerated: Mask, hu: Pixels, centre_mm: NDArray[np.float64], cell_mm: Cell) -> Mask:
    """One lung with the dense disease that it encloses or that lies between it and the ribs."""
    margin = math.ceil(SMALL_DENT_MM / min(cell_mm)) + 1
    rows, columns = np.nonzero(aerated)
    box = tuple(slice(max(at.min() - margin, 0), at.max() + margin + 1) for at in (rows, columns))
    centre_mm = centre_mm - np.multiply(np.array([box[0].start, box[1].start]), cell_mm)
    lung = aerated[box]
    down, across = np.ogrid[-margin : margin + 1, -margin : margin + 1]
    disc = np.hypot(down * cell_mm[0], across * cell_mm[1]) <= SMALL_DENT_MM
    lung = lung | (ndimage.binary_closing(lung, disc) & (hu[box] < BONE_HU))
    gaps, _ = ndimage.label(~lung)
    enclosed = np.bincount(gaps.ravel()) * cell_mm[0] * cell_mm[1] < ENCLOSED_MM2
    enclosed[np.concatenate([gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1]])] = False
    lung |= enclosed[gaps]
    whole = np.zeros_like(aerated)
    whole[box] = lung | _pleural_dents(lung, hu[box], centre_mm, cell_mm)
    return whole


def _pleural_dents(lung: Mask, hu: Pixels, centre_mm: NDArray[np.float64], cell_mm: Cell) -> Mask:
    """Hollows of the lung's outline that open towards the ribs.

    A healthy lung is convex there. Its hollows for the heart, hilum and diaphragm open inwards.
    """
    dents = np.zeros_like(lung)
    try:
        hull = ConvexHull(np.argwhere(lung & ~ndimage.binary_erosion(lung)) * cell_mm)
    except QhullError:  # The lung is a line.
        return dents
    cells = np.argwhere(~lung)
    depth = -(cells * cell_mm @ hull.equations[:, :2].T + hull.equations[:, 2])
    inside = (depth.min(axis=1) > 0) & (np.abs(cells[:, 1] * cell_mm[1] - centre_mm[1]) > SPINE_MM)
    cells, depth = cells[inside], depth[inside]
    dents[tuple(cells.T)] = True
    labels, count = ndimage.label(dents)
    label_of = labels[tuple(cells.T)]
    outward = hull.points[hull.simplices].mean(axis=1) - centre_mm
    faces_ribs = (hull.equations[:, :2] * outward).sum(axis=1) > RIB_FACING_COSINE * np.hypot(*outward.T)
    at_mouth = depth.min(axis=1) < max(cell_mm)
    towards_ribs = at_mouth & faces_ribs[depth.argmin(axis=1)]

    def tally(chosen: Mask) -> NDArray[np.intp]:
        return np.bincount(label_of[chosen], minlength=count + 1)

    costal = tally(towards_ribs) > RIB_FACING_SHARE * tally(at_mouth)
    # How far each cell is from both the aerated lung and the pleura.
    clearance = np.minimum(ndimage.distance_transform_edt(~lung, cell_mm)[tuple(cells.T)], depth.min(axis=1))
    dome = tally(clearance > DOME_RADIUS_MM) > 0
    return np.asarray((costal & ~dome)[labels] & (hu < BONE_HU))
