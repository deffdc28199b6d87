"""The right and left lung of one axial slice, with peripheral disease counted as lung.

It works on a coarse grid, which is enough to say where a rectangle lies and takes a few milliseconds.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viewer.arrays import Values
from viewer.imaging.image import AIR_HU, Image, Mask, Pixels, per_image
from viewer.imaging.rect import Rect
from viewer.imaging.upright import turn_of
from viewer.lungs.body import TISSUE_HU, body_of, cut_lungs, edge_of, field_of
from viewer.lungs.cells import Cells, Labels, Plane, Spacing, centre_of, pieces_of, tally
from viewer.lungs.dents import BONE_HU, consolidated_gutter, with_disease
from viewer.lungs.kernels import cheapest_seam

RIGHT, LEFT = 1, 2
GRID_MM = 2.5
# A smaller field is a crop, where the body's outline cannot be judged.
WHOLE_SLICE_MM = 120
# Coarser pixels cannot show a lung.
COARSEST_PIXEL_MM = 10
# Denser than any fat, so anything below it inside the body holds air.
HOLDS_AIR_HU = -200
MIN_LUNG_MM2 = 150
# The trachea and main bronchi: smaller than this, and this near the body's centre.
AIRWAY_MM2, AIRWAY_OFF_CENTRE_MM = 700, 35
# The lungs meet within this of the middle.
MEDIASTINUM_MM = 40
# At the lung bases, where no pocket of air is larger than this, small pockets in front are bowel.
LUNG_BASE_MM2 = 4000
BOWEL_MM2, BOWEL_IN_FRONT_MM = 1800, 25
SPECK_REACH_MM = 30
# The blurred skin is as faint as lung.
SKIN_CELLS = 2


@dataclass(frozen=True, eq=False)
class LungMask:
    """Masks on a coarse grid. `sides` holds 0, `RIGHT` or `LEFT`."""

    sides: Labels
    body: Mask
    field: Mask
    hu: Plane
    cells: Cells
    # The best-aerated quarter of this slice's lung lies below this.
    aerated_hu: float

    @cached_property
    def lung(self) -> Mask:
        return self.sides > 0

    @property
    def cut_mm(self) -> float:
        """The length of the field's edge that runs through lung."""
        cell_mm = max(self.cells.mm)
        airy = edge_of(self.field, self.cells) & self.body & (self.hu < TISSUE_HU)
        if not airy.any():
            return 0
        return np.count_nonzero(airy & self.cells.grown(self.lung, (SKIN_CELLS + 1) * cell_mm)) * cell_mm

    def lung_in(self, rect: Rect) -> Mask:
        return self.cells.pixels_of(self.lung, rect)

    def holds(self, rect: Rect) -> bool:
        """Whether the rectangle lies mostly in the lung."""
        return bool(self.lung_in(rect).mean() >= 0.5)

    def body_in(self, rect: Rect) -> Mask:
        return self.cells.pixels_of(self.body, rect)


@per_image
def lung_mask(image: Image) -> LungMask | None:
    """Laid out as the image is stored. None unless that is a whole slice with HU and a pixel size."""
    spacing = image.spacing_mm
    if not (image.has_hu and spacing and is_whole_slice(image.shape, spacing)):
        return None
    turn, cells = turn_of(image.orientation), Cells.of_about(GRID_MM, spacing)
    # Whole cells only, so that they cover the same pixels from either end.
    found = find_lungs(turn.upright(cells.trimmed(image.pixels)), spacing[::-1] if turn.swapped else spacing)
    sides, body, field, hu = map(turn.stored, (found.sides, found.body, found.field, found.hu))
    return LungMask(sides, body, field, hu, cells, found.aerated_hu)


def is_whole_slice(shape: tuple[int, int], spacing_mm: Spacing) -> bool:
    return (
        bool(min(np.multiply(shape, spacing_mm)) >= WHOLE_SLICE_MM) and max(spacing_mm) <= COARSEST_PIXEL_MM
    )


def find_lungs(pixels: Pixels, spacing_mm: Spacing, may_be_cut: bool = True) -> LungMask:
    """`pixels` are HU, with the front at the top and the patient's right on the left.

    If the field `may_be_cut` through the chest, a lung needs no wall all around it.
    """
    cells = Cells.of_about(GRID_MM, spacing_mm)
    hu = cells.means(pixels)
    body, field = body_of(hu), field_of(pixels, cells)
    sides = np.zeros(hu.shape, np.uint8)
    if body.any():
        if may_be_cut:
            body |= cut_lungs(hu, body, field, cells)
        centre_mm = centre_of(body) * cells.mm
        aerated = _aerated(hu, body, centre_mm, cells)
        on_left = _left_of_junction(hu, centre_mm, cells)
        for side, own in ((RIGHT, aerated & ~on_left), (LEFT, aerated & on_left)):
            if own.any():
                sides[with_disease(own, hu, centre_mm, cells)] = side
        right, left = sides == RIGHT, sides == LEFT
        if right.any() and left.any():
            sides[consolidated_gutter(right, left, hu, centre_mm, cells)] = RIGHT
            sides[consolidated_gutter(left, right, hu, centre_mm, cells)] = LEFT
    typical = float(np.percentile(hu[sides > 0], 25)) if sides.any() else float(AIR_HU)
    return LungMask(sides, body, field, hu, cells, typical)


def _aerated(hu: Plane, body: Mask, centre_mm: Values, cells: Cells) -> Mask:
    """The air-holding part of the lungs, without the central airways and bowel gas."""
    under_skin = cells.shrunk(body, SKIN_CELLS * max(cells.mm))
    holds_air = under_skin & (hu < HOLDS_AIR_HU)
    labels, count = pieces_of(holds_air)
    rows, columns = np.nonzero(holds_air)
    behind, aside = rows * cells.mm[0] - centre_mm[0], columns * cells.mm[1] - centre_mm[1]
    sizes = tally(labels, holds_air, count).clip(1)
    areas = sizes * cells.mm[0] * cells.mm[1]
    areas[0] = 0
    mean_behind, mean_aside = (
        np.bincount(labels[holds_air], mm, count + 1) / sizes for mm in (behind, aside)
    )
    central = (np.abs(mean_aside) < AIRWAY_OFF_CENTRE_MM) & (mean_behind < AIRWAY_OFF_CENTRE_MM)
    airway = (areas < AIRWAY_MM2) & central
    bowel = (areas.max() < LUNG_BASE_MM2) & (areas < BOWEL_MM2) & (mean_behind < -BOWEL_IN_FRONT_MM)
    aerated = ((areas >= MIN_LUNG_MM2) & ~airway & ~bowel)[labels]
    if not aerated.any():
        return np.asarray(aerated)
    # Dependent consolidation keeps only specks of air, which show how far the lung reaches.
    # Noise takes fat just below the threshold; a speck of air goes well below it.
    certain = np.bincount(labels[hu < TISSUE_HU], minlength=len(areas)) > 0
    specks = ((areas > 0) & certain & (mean_behind > 0) & ~central)[labels] & ~aerated
    aerated |= cells.grown(specks & cells.grown(aerated, SPECK_REACH_MM), max(cells.mm)) & (hu < BONE_HU)
    return np.asarray(aerated)


def _left_of_junction(hu: Plane, centre_mm: Values, cells: Cells) -> Mask:
    """The patient's left of the path from front to back that crosses least air."""
    columns = np.arange(hu.shape[1])
    aside = np.abs(columns * cells.mm[1] - centre_mm[1])
    middle = np.flatnonzero(aside < MEDIASTINUM_MM)
    cost = np.maximum(HOLDS_AIR_HU - hu[:, middle], 0) + aside[middle]
    return np.asarray(columns > middle[cheapest_seam(np.ascontiguousarray(cost, np.float32))][:, None])
