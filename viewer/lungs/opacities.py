"""Ground glass and consolidation in one slice: cores that cannot be anything else, and what surrounds them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from viewer.imaging.image import AIR_HU, Mask
from viewer.lungs.attenuation import CONSOLIDATION_HU
from viewer.lungs.cells import Labels, Plane, pieces_of, tally
from viewer.lungs.parenchyma import VESSEL_RADIUS_MM, Parenchyma

GROUND_GLASS, CONSOLIDATION = 1, 2
# Beside emphysema, normal lung would stand out too.
FAINTEST_HU = -800
# Normal lung is denser where it bears its own weight.
GRAVITY_HU_PER_MM = 0.3
# Dependent haze is a faint band along the lowest pleura, so a core there must be this much denser.
HAZE_DEPTH_MM, HAZE_HEIGHT_MM, HAZE_HU = 9, 30, 100
# So must one among the crowded vessels near the mediastinum and far from the ribs.
HILUM_MM, HILUM_DEPTH_MM, HILUM_HU = 25, 20, 100
# Vessels that outlast the disc: denser than this, and too slender for the next or as small as a hilum.
LARGE_VESSEL_HU, LARGE_VESSEL_MM, HILUM_MM2 = -500, 6.5, 800
# None of them comes this near the ribs.
VESSEL_DEPTH_MM, VESSEL_BLUR_MM = 15, 4.5
# A local minimum lies about this far below the mean.
NOISE_HU = 40
REACH_MM, BRIDGE_MM, SPECK_MM = 12, 3.1, 2.3
# Blur takes this much from the rim of a consolidation.
SOLID_BLUR_HU = 100


class Thresholds(NamedTuple):
    """Tissue is opaque from `contrast_hu` above the patient's aerated lung, and always from `ceiling_hu`."""

    contrast_hu: float = 150
    ceiling_hu: float = -650
    # Opacities that score less are shown, but not offered.
    min_score: float = 0.6

    def opaque_hu(self, aerated_hu: float) -> float:
        return min(max(aerated_hu + self.contrast_hu, FAINTEST_HU), self.ceiling_hu)


class Cores(NamedTuple):
    cells: Mask
    # Lung that can be judged by its own attenuation.
    usable: Mask
    # For each row, the HU from which tissue is opaque.
    limit_hu: Plane


def aerated_level(slices: Iterable[Parenchyma], side: int | None = None) -> float:
    """The HU of the lung that disease has spared: the lowest tenth, which outlasts diffuse disease."""
    values = np.concatenate(
        [each.tissue_hu[each.clear & (each.sides == side) if side else each.clear][::3] for each in slices]
    )
    return float(np.percentile(values, 10)) if values.size else AIR_HU


def find_cores(
    tissue: Parenchyma, opaque_hu: float, blurred: Mask | None = None, floor_beside_hu: Plane | None = None
) -> Cores:
    """Cells with no normal lung within a vessel's radius.

    Neighbouring slices, where there are any, give the cells beside which the lung ends, and their own floor.
    """
    cells, lung = tissue.cells, tissue.lung
    top, bottom = np.flatnonzero(lung.any(axis=1))[[0, -1]].tolist()
    below_middle = (np.arange(len(lung), dtype=np.float32)[:, None] - (top + bottom) / 2) * cells.mm[0]
    limit = opaque_hu + GRAVITY_HU_PER_MM * below_middle
    floor = tissue.floor_hu
    if floor_beside_hu is not None:
        floor = np.minimum(floor, floor_beside_hu + NOISE_HU)
    central = cells.grown(tissue.inner, HILUM_MM) & (tissue.depth_mm > HILUM_DEPTH_MM)
    haze = (tissue.depth_mm < HAZE_DEPTH_MM) & (below_middle > below_middle[bottom] - HAZE_HEIGHT_MM)
    usable = tissue.clear & ~cells.grown(_large_vessels(tissue, limit, central), VESSEL_BLUR_MM)
    if blurred is not None:
        usable &= ~blurred
    airless = floor - limit > np.where(haze, HAZE_HU, HILUM_HU * central)
    return Cores(usable & airless & ~tissue.ramp & cells.shrunk(lung, VESSEL_RADIUS_MM), usable, limit)


def opacities_around(tissue: Parenchyma, cores: Cores) -> Labels:
    """0, `GROUND_GLASS` or `CONSOLIDATION` for each cell."""
    cells, lung, limit = tissue.cells, tissue.lung, cores.limit_hu
    if not cores.cells.any():
        return np.zeros(lung.shape, np.uint8)
    opaque = cores.usable & (tissue.tissue_hu > limit) & (tissue.broad_hu > limit - NOISE_HU)
    reach = cells.opened(cells.closed(opaque, BRIDGE_MM), SPECK_MM) & cells.grown(cores.cells, REACH_MM)
    patches, count = pieces_of(reach)
    found = (tally(patches, cores.cells, count) > 0)[patches]
    # Up to the pleura, and over the vessels that run through.
    found |= cells.grown(found, BRIDGE_MM) & ~cores.usable & (tissue.broad_hu > limit)
    found = cells.closed(found, BRIDGE_MM) & lung
    solid = (tissue.hu >= CONSOLIDATION_HU) & (tissue.broad_hu >= CONSOLIDATION_HU - SOLID_BLUR_HU)
    return np.asarray(found.astype(np.uint8) + (found & solid))


def _large_vessels(tissue: Parenchyma, limit_hu: Plane, central: Mask) -> Mask:
    """Slender or hilar soft tissue, unless it lies in ground glass."""
    cells, dense = tissue.cells, tissue.lung & (tissue.broad_hu > LARGE_VESSEL_HU)
    blobs, count = pieces_of(dense)
    if not count:
        return dense
    slender = tally(blobs, cells.shrunk(dense, LARGE_VESSEL_MM), count) == 0
    hilar = (tally(blobs, central, count) > 0) & (tally(blobs, dense, count) * cells.mm2 < HILUM_MM2)
    deep = tally(blobs, tissue.depth_mm < VESSEL_DEPTH_MM, count) == 0
    around = cells.grown(blobs, 2 * VESSEL_BLUR_MM) * (tissue.clear & ~cells.grown(dense, VESSEL_BLUR_MM))
    in_opacity = 2 * tally(around, tissue.broad_hu > limit_hu, count) > tally(around, around > 0, count)
    return np.asarray(((slender | hilar) & deep & ~in_opacity)[blobs] & dense)
