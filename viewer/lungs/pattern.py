"""An opacity as a radiologist describes it: where it lies, how dense it is, and what else is on the slice.

Every feature is a share or a ratio on the standard view, so none holds a grey level or a length.
"""

from dataclasses import dataclass

import numpy as np

from viewer.arrays import Values
from viewer.errors import InputError
from viewer.imaging.image import Image, Mask, Pixels, per_image
from viewer.imaging.rect import Rect
from viewer.lungs.attenuation import CONSOLIDATION_HU
from viewer.lungs.cells import Plane, pieces_of
from viewer.lungs.lesions import ReadLevel, find_lesions
from viewer.lungs.levels import Levels
from viewer.lungs.mask import LEFT, RIGHT, find_lungs
from viewer.lungs.opacities import CONSOLIDATION, Thresholds, aerated_level, find_cores, opacities_around
from viewer.lungs.parenchyma import read_parenchyma
from viewer.lungs.standard_view import CELLS, NOT_A_CHEST, WHITE_HU, StandardView, standard_view
from viewer.progress import Progress

# A child's normal lung is as dense as an adult's ground glass, and must not count as disease.
_THRESHOLDS = Thresholds(ceiling_hu=-500)
# Depths, where the middle of the lung is 1.
_PLEURAL, _PERIPHERAL, _CENTRAL = 0.15, 0.35, 0.5
_MIN_CLEAR_CELLS = 50


@dataclass(frozen=True, eq=False)
class _Slice:
    view: StandardView
    read: ReadLevel
    patches: Pixels
    depth: Plane
    # From 0 for the slice's aerated lung to 1 for soft tissue.
    density: Pixels
    peripheral_excess: float


def pattern_features(image: Image, rect: Rect) -> Values:
    """In the order of `PATTERN_NAMES`. The rectangle counts as opacity even where the finder sees none."""
    known = _slice_of(image)
    tissue, _, labels = known.read
    lung, box = tissue.lung, known.view.from_image(rect).moved(-tissue.box.x, -tissue.box.y)
    roi = np.zeros_like(lung)
    if box.shared_area(Rect.covering(lung.shape)):
        roi[box.within(lung.shape).slices] = True
    if _mean(tissue.cells.grown(lung, 2 * max(CELLS.mm)), roi) < 0.5:
        raise InputError("the rectangle is mostly outside the lung")
    touched = np.zeros(known.patches.max() + 1, bool)
    touched[known.patches[roi]], touched[0] = True, False
    patch, opaque = roi | touched[known.patches], roi | (labels > 0)
    solid = (labels == CONSOLIDATION) | (roi & (labels == 0) & (tissue.hu >= CONSOLIDATION_HU))
    rows = np.flatnonzero(lung.any(axis=1))
    sides = sorted(_mean(opaque, tissue.sides == side) for side in (RIGHT, LEFT))
    peripheral, area = known.depth < _PERIPHERAL, np.count_nonzero(patch)
    return np.array(
        [
            _mean(known.depth, roi),
            (np.nonzero(roi)[0].mean() - rows[0]) / max(rows[-1] - rows[0], 1),
            _mean(known.density, roi),
            _mean(tissue.hu >= CONSOLIDATION_HU, roi),
            _mean(patch, lung),
            _mean(solid, patch),
            _mean(peripheral, patch),
            np.count_nonzero(known.depth[patch] < _PLEURAL) / np.sqrt(area),
            _mean(opaque, lung),
            sides[0] / (sides[1] or 1),
            _mean(solid, opaque),
            _mean(peripheral, opaque),
            known.peripheral_excess,
        ]
    )


def pattern_rectangles(image: Image) -> list[Rect]:
    """The finder's rectangles on one slice or picture, best first, as these features see it."""
    known = _slice_of(image)
    lesions = find_lesions({0: known.read}, Levels([known.view.hu], CELLS.mm, {0: 0}, 1), Progress())
    return [known.view.to_image(each.rect) for each in lesions if each.rect]


@per_image
def _slice_of(image: Image) -> _Slice:
    view = standard_view(image)
    tissue = read_parenchyma(view.hu, CELLS.mm, find_lungs(view.hu, CELLS.mm, may_be_cut=False))
    if tissue is None or np.count_nonzero(tissue.clear) < _MIN_CLEAR_CELLS:
        raise InputError(NOT_A_CHEST)
    aerated = min(aerated_level([tissue]), CONSOLIDATION_HU)
    cores = find_cores(tissue, _THRESHOLDS.opaque_hu(aerated))
    labels = opacities_around(tissue, cores)
    depth = tissue.depth_mm / max(float(np.percentile(tissue.depth_mm[tissue.lung], 90)), 1)
    density, local = (
        (np.minimum(hu, WHITE_HU) - aerated) / (WHITE_HU - aerated) for hu in (tissue.hu, tissue.tissue_hu)
    )
    excess = _mean(local, tissue.clear & (depth < _PERIPHERAL)) - _mean(
        local, tissue.clear & (depth > _CENTRAL)
    )
    return _Slice(view, ReadLevel(tissue, cores, labels), pieces_of(labels)[0], depth, density, excess)


def _mean(values: Pixels, where: Mask) -> float:
    chosen = values[where]
    return float(chosen.mean()) if chosen.size else 0.0
