"""What passes for an opacity by its attenuation alone, judged from one slice."""

from typing import NamedTuple

import numpy as np

from viewer.imaging.image import Image, per_image
from viewer.imaging.rect import Rect
from viewer.lungs.cells import Cells, Labels
from viewer.lungs.mask import LungMask, lung_mask
from viewer.lungs.opacities import (
    HAZE_DEPTH_MM,
    HILUM_DEPTH_MM,
    HILUM_MM,
    Thresholds,
    aerated_level,
    find_cores,
    opacities_around,
)
from viewer.lungs.parenchyma import read_parenchyma

_BLUR, _VESSELS = 1, 2
_WORDS = {_BLUR: "the blurred edge of the diaphragm or the mediastinum", _VESSELS: "vessels"}
# A reader's judgement stands unless this much of the rectangle says otherwise.
MIMIC_SHARE = 0.9
# A reader sees an opacity reach further than the finder does.
FRINGE_MM = 10


class _Mimics(NamedTuple):
    cells: Cells
    box: Rect
    kinds: Labels


def mimic_in(image: Image, rect: Rect, lungs: LungMask) -> str:
    """What the rectangle lies on, in words, or "" if it may be an opacity."""
    if (found := _find_mimics(image)) is None:
        return ""
    corner = found.cells.in_pixels(found.box)
    kinds = found.cells.pixels_of(found.kinds, rect.moved(-corner.x, -corner.y))[lungs.lung_in(rect)]
    counts = np.bincount(kinds, minlength=3)
    return _WORDS[1 + int(counts[1:].argmax())] if counts[1:].sum() > MIMIC_SHARE * kinds.size else ""


@per_image
def _find_mimics(image: Image) -> _Mimics | None:
    lungs = lung_mask(image)
    tissue = read_parenchyma(image.pixels, image.spacing_mm, lungs) if lungs and image.spacing_mm else None
    if tissue is None:
        return None
    cores = find_cores(tissue, Thresholds().opaque_hu(aerated_level([tissue])))
    is_aerated = tissue.broad_hu < cores.limit_hu
    vessels = is_aerated | (~cores.usable & (tissue.depth_mm > HILUM_DEPTH_MM))
    blur = tissue.ramp & (tissue.depth_mm > HAZE_DEPTH_MM) & tissue.cells.grown(tissue.inner, HILUM_MM)
    kinds = np.where(blur, _BLUR, _VESSELS * vessels).astype(np.uint8)
    kinds[tissue.cells.grown(opacities_around(tissue, cores), FRINGE_MM) > 0] = 0
    return _Mimics(tissue.cells, tissue.box, kinds)
