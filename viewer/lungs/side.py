"""Which side of the patient a mark is on. No answer is better than a wrong one."""

from typing import Literal

import numpy as np

from viewer.imaging.geometry import plane_of
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.lungs.body import TISSUE_HU, WHOLE_CHEST_MM
from viewer.lungs.mask import LEFT, RIGHT, LungMask, lung_mask

Side = Literal["", "right", "left"]

MIDLINE_MM = 15
_LEAST_COSINE = 0.9
_LEAST_FIELD_MM = 220
# A body this near the edge of the image may go on beyond it.
_EDGE_MM = 5
# In a narrow field that cuts the body the midline is less sure, and holds only where both lungs show.
_UNSURE_MIDLINE_MM, _BOTH_LUNGS_MM = 35, 200


def side_of(image: Image, rect: Rect) -> Side:
    """From the body's own midline: the scanner's origin need not lie on it."""
    orientation = image.orientation
    if orientation is None or image.spacing_mm is None or not image.has_hu:
        return ""
    # The image's axis that runs across the patient: 0 from row to row, 1 from column to column.
    axis = int(abs(orientation[0]) > abs(orientation[3]))
    leftward, mm = orientation[0 if axis else 3], image.spacing_mm[axis]
    lungs = lung_mask(image) if plane_of(orientation) == "axial" else None
    # With the lungs, where they are known: an airless one would pull the tissue's middle its way.
    body = lungs.body_in(Rect.covering(image.shape)) if lungs else image.pixels > TISSUE_HU
    depths = np.count_nonzero(body, axis=1 - axis)
    if abs(leftward) < _LEAST_COSINE or not depths.any():
        return ""
    first, last = np.flatnonzero(depths)[[0, -1]]
    is_cut = min(first, len(depths) - 1 - last) * mm < _EDGE_MM
    field_mm = len(depths) * mm
    is_unsure = is_cut and field_mm < WHOLE_CHEST_MM
    if field_mm < _LEAST_FIELD_MM or (is_unsure and not (lungs and _shows_both(lungs, axis))):
        return ""
    centre = rect.x + rect.width / 2 if axis else rect.y + rect.height / 2
    left_mm = (centre - np.average(np.arange(len(depths)) + 0.5, weights=depths)) * mm * np.sign(leftward)
    if abs(left_mm) < (_UNSURE_MIDLINE_MM if is_unsure else MIDLINE_MM):
        return ""
    # A lung can reach across the midline.
    if lungs and np.mean(lungs.cells.pixels_of(lungs.sides, rect) == (RIGHT if left_mm > 0 else LEFT)) > 0.5:
        return ""
    return "left" if left_mm > 0 else "right"


def _shows_both(lungs: LungMask, axis: int) -> bool:
    """No one lung is so wide, and a field that is off centre shows much less of one than of the other."""
    across = np.flatnonzero(lungs.lung.any(axis=1 - axis))
    smaller, larger = sorted(np.count_nonzero(lungs.sides == side) for side in (RIGHT, LEFT))
    return bool(2 * smaller > larger and np.ptp(across) * lungs.cells.mm[axis] >= _BOTH_LUNGS_MM)
