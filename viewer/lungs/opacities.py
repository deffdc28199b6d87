"""Ground glass and consolidation in one slice's parenchyma."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from viewer.arrays import Values
from viewer.imaging.image import AIR_HU, Mask
from viewer.lungs.attenuation import CONSOLIDATION_HU
from viewer.lungs.cells import Labels, tally
from viewer.lungs.parenchyma import Parenchyma

GROUND_GLASS, CONSOLIDATION = 1, 2
# Normal lung is denser where it bears its own weight.
GRAVITY_HU_PER_MM = 0.3
CORE_RADIUS_MM, CORE_CONTRAST_HU = 3.1, 40
BRIDGE_MM = 3.1
# Dependent haze: a faint band along the lowest pleura.
HAZE_DEPTH_MM, HAZE_HEIGHT_MM, HAZE_HU = 9, 30, 100
# Thick soft tissue this near the mediastinum and this far from the ribs is a hilar vessel.
HILUM_MM, HILUM_DEPTH_MM = 25, 20
VESSEL_BLUR_MM = 4.5


class Thresholds(NamedTuple):
    """Tissue is opaque from `contrast_hu` above the patient's aerated lung, and always from `ceiling_hu`."""

    contrast_hu: float = 130
    ceiling_hu: float = -680

    def opaque_hu(self, aerated_hu: float) -> float:
        return min(aerated_hu + self.contrast_hu, self.ceiling_hu)


def aerated_level(slices: Iterable[Parenchyma]) -> float:
    """The HU of the lung that disease has spared: the lower quartile of the tissue."""
    values = np.concatenate([each.tissue_hu[each.clear][::3] for each in slices])
    return float(np.percentile(values, 25)) if values.size else AIR_HU


def find_opacities(tissue: Parenchyma, opaque_hu: float, blurred: Mask | None = None) -> Labels:
    """`blurred` marks cells that neighbouring slices show to be part lung, part something else."""
    cells, lung = tissue.cells, tissue.lung
    rows = np.flatnonzero(lung.any(axis=1))
    below_middle = (np.arange(len(lung))[:, None] - (rows[0] + rows[-1]) / 2) * cells.mm[0]
    excess = tissue.tissue_hu - (opaque_hu + GRAVITY_HU_PER_MM * below_middle)
    vessels = cells.grown(_hilar_vessels(tissue, excess), VESSEL_BLUR_MM)
    usable = tissue.clear & ~vessels
    if blurred is not None:
        usable &= ~blurred
    opaque = usable & (excess > 0)
    haze = (tissue.depth_mm < HAZE_DEPTH_MM) & (below_middle > below_middle[rows[-1]] - HAZE_HEIGHT_MM)
    strong = opaque & (excess > CORE_CONTRAST_HU + HAZE_HU * haze)
    # Vessels run through ground glass without ending it.
    through = lung & ~usable & (excess > 0)
    cores = cells.shrunk(strong | (through & cells.closed(strong, BRIDGE_MM)), CORE_RADIUS_MM)
    if not cores.any():
        return np.zeros(lung.shape, np.uint8)
    patches, count = ndimage.label(cells.opened(cells.closed(opaque, BRIDGE_MM), CORE_RADIUS_MM - 0.8))
    found = (tally(patches, cores, count) > 0)[patches]
    found |= cells.grown(found, BRIDGE_MM) & (through | opaque)
    found = cells.closed(found, BRIDGE_MM) & lung
    solid = cells.opened(tissue.hu >= CONSOLIDATION_HU, CORE_RADIUS_MM - 0.8) & found
    solid = cells.opened(solid, CORE_RADIUS_MM - 0.8)
    return np.asarray(found.astype(np.uint8) + solid)


def _hilar_vessels(tissue: Parenchyma, excess: Values) -> Mask:
    """Thick soft tissue near the mediastinum, unless it reaches the ribs or lies in ground glass."""
    blobs, count = ndimage.label(tissue.dense)
    if not count:
        return tissue.dense
    cells = tissue.cells
    central = tally(blobs, cells.grown(tissue.inner, HILUM_MM), count) > 0
    central &= tally(blobs, tissue.depth_mm < HILUM_DEPTH_MM, count) == 0
    around = cells.grown(blobs, 2 * VESSEL_BLUR_MM) * (
        tissue.clear & ~cells.grown(tissue.dense, VESSEL_BLUR_MM)
    )
    in_opacity = 2 * tally(around, excess > CORE_CONTRAST_HU, count) > tally(around, around > 0, count)
    return np.asarray((central & ~in_opacity)[blobs])
