"""The right and left lung of one axial slice, with peripheral disease counted as lung.

It works on a coarse grid, which is enough to say where a rectangle lies and takes a few milliseconds.
"""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull, QhullError

from viewer.arrays import Indices, Values
from viewer.imaging.image import AIR_HU, Image, Mask, Pixels
from viewer.imaging.rect import Rect
from viewer.lungs.cells import Cells, Labels, Plane, Spacing
from viewer.lungs.kernels import cheapest_seam

RIGHT, LEFT = 1, 2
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


@dataclass(frozen=True, eq=False)
class LungMask:
    """Masks on a coarse grid. `sides` holds 0, `RIGHT` or `LEFT`, for a slice stored as it is read."""

    sides: Labels
    body: Mask
    hu: Plane
    cells: Cells
    # The best-aerated quarter of this slice's lung lies below this.
    aerated_hu: float

    @cached_property
    def lung(self) -> Mask:
        return self.sides > 0

    def lung_in(self, rect: Rect) -> Mask:
        return self.cells.pixels_of(self.lung, rect)

    def holds(self, rect: Rect) -> bool:
        """Whether the rectangle lies mostly in the lung."""
        return bool(self.lung_in(rect).mean() >= 0.5)

    def body_in(self, rect: Rect) -> Mask:
        return self.cells.pixels_of(self.body, rect)


# Weak, so that a remembered mask never keeps a closed series in memory.
_remembered: WeakKeyDictionary[Image, LungMask | None] = WeakKeyDictionary()


def lung_mask(image: Image) -> LungMask | None:
    """None unless the image is a whole slice with HU and a pixel size."""
    if image not in _remembered:
        spacing = image.spacing_mm
        whole = image.has_hu and spacing and is_whole_slice(image.shape, spacing)
        _remembered[image] = find_lungs(image.pixels, spacing) if whole and spacing else None
    return _remembered[image]


def is_whole_slice(shape: tuple[int, int], spacing_mm: Spacing) -> bool:
    return bool(min(np.multiply(shape, spacing_mm)) >= WHOLE_SLICE_MM)


def find_lungs(pixels: Pixels, spacing_mm: Spacing) -> LungMask:
    """`pixels` are HU, with the front at the top and the patient's right on the left."""
    cells = Cells.of_about(GRID_MM, spacing_mm)
    hu = cells.means(pixels)
    body = body_of(hu)
    sides = np.zeros(hu.shape, np.uint8)
    if body.any():
        centre_mm = np.argwhere(body).mean(axis=0) * cells.mm
        aerated = _aerated(hu, body, centre_mm, cells)
        on_left = _left_of_junction(hu, centre_mm, cells)
        for side, own in ((RIGHT, aerated & ~on_left), (LEFT, aerated & on_left)):
            if own.any():
                sides[_with_disease(own, hu, centre_mm, cells)] = side
    typical = float(np.percentile(hu[sides > 0], 25)) if sides.any() else float(AIR_HU)
    return LungMask(sides, body, hu, cells, typical)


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


def _aerated(hu: Plane, body: Mask, centre_mm: Values, grid: Cells) -> Mask:
    """The air-holding part of the lungs, without the central airways and bowel gas."""
    cell_mm = grid.mm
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
        return np.asarray(aerated)
    # Dependent consolidation keeps only specks of air, which show how far the lung reaches.
    reach = 2 * round(SPECK_REACH_MM / max(cell_mm)) + 1
    # Noise takes fat just below the threshold; a speck of air goes well below it.
    certain = np.bincount(labels[hu < TISSUE_HU], minlength=len(areas)) > 0
    specks = ((areas > 0) & certain & (mean_behind > 0) & ~central)[labels] & ~aerated
    aerated |= ndimage.binary_dilation(specks & ndimage.maximum_filter(aerated, reach)) & (hu < BONE_HU)
    return np.asarray(aerated)


def _left_of_junction(hu: Plane, centre_mm: Values, cells: Cells) -> Mask:
    """The patient's left of the path from front to back that crosses least air."""
    columns = np.arange(hu.shape[1])
    aside = np.abs(columns * cells.mm[1] - centre_mm[1])
    middle = np.flatnonzero(aside < MEDIASTINUM_MM)
    cost = np.maximum(HOLDS_AIR_HU - hu[:, middle], 0) + aside[middle]
    return np.asarray(columns > middle[cheapest_seam(cost.astype(np.float32))][:, None])


def _with_disease(aerated: Mask, hu: Plane, centre_mm: Values, cells: Cells) -> Mask:
    """One lung with the dense disease that it encloses or that lies between it and the ribs."""
    cell_mm = cells.mm
    margin = int(SMALL_DENT_MM / min(cell_mm)) + 2
    rows, columns = np.nonzero(aerated)
    box = tuple(slice(max(at.min() - margin, 0), at.max() + margin + 1) for at in (rows, columns))
    centre_mm = centre_mm - np.multiply(np.array([box[0].start, box[1].start]), cell_mm)
    lung = aerated[box]
    lung = lung | (cells.closed(lung, SMALL_DENT_MM) & (hu[box] < BONE_HU))
    gaps, _ = ndimage.label(~lung)
    enclosed = np.bincount(gaps.ravel()) * cell_mm[0] * cell_mm[1] < ENCLOSED_MM2
    enclosed[np.concatenate([gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1]])] = False
    lung |= enclosed[gaps]
    whole = np.zeros_like(aerated)
    whole[box] = lung | _pleural_dents(lung, hu[box], centre_mm, cell_mm)
    return whole


def _pleural_dents(lung: Mask, hu: Pixels, centre_mm: Values, cell_mm: Spacing) -> Mask:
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

    def tally(chosen: Mask) -> Indices:
        return np.bincount(label_of[chosen], minlength=count + 1)

    costal = tally(towards_ribs) > RIB_FACING_SHARE * tally(at_mouth)
    # How far each cell is from both the aerated lung and the pleura.
    clearance = np.minimum(ndimage.distance_transform_edt(~lung, cell_mm)[tuple(cells.T)], depth.min(axis=1))
    dome = tally(clearance > DOME_RADIUS_MM) > 0
    return np.asarray((costal & ~dome)[labels] & (hu < BONE_HU))
