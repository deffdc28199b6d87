"""Which side of the patient a mark is on. No answer is better than a wrong one."""

from typing import Literal

import numpy as np

from viewer.imaging.geometry import plane_of
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.lungs.mask import LEFT, RIGHT, lung_mask

Side = Literal["", "right", "left"]

# A narrower field may be centred on one lung, so its middle is not the patient's.
WHOLE_CHEST_MM = 220
MIDLINE_MM = 15
_TISSUE_HU = -300
_LEAST_COSINE = 0.9


def side_of(image: Image, orientation: tuple[float, ...] | None, rect: Rect) -> Side:
    """From the body's own midline: the scanner's origin need not lie on it."""
    if orientation is None or image.spacing_mm is None or not image.has_hu:
        return ""
    # The image's axis that runs across the patient: 0 from row to row, 1 from column to column.
    axis = int(abs(orientation[0]) > abs(orientation[3]))
    leftward, mm = orientation[0 if axis else 3], image.spacing_mm[axis]
    tissue = np.count_nonzero(image.pixels > _TISSUE_HU, axis=1 - axis)
    if abs(leftward) < _LEAST_COSINE or len(tissue) * mm < WHOLE_CHEST_MM or not tissue.any():
        return ""
    centre = rect.x + rect.width / 2 if axis else rect.y + rect.height / 2
    offset_mm = (centre - np.average(np.arange(len(tissue)) + 0.5, weights=tissue)) * mm
    if abs(offset_mm) < MIDLINE_MM:
        return ""
    if axis and plane_of(orientation) == "axial" and (lungs := lung_mask(image)):
        # A lung can reach across the midline. The mask names its sides as the pixels are stored.
        sides = lungs.cells.pixels_of(lungs.sides, rect)
        if np.mean(sides == (RIGHT if offset_mm > 0 else LEFT)) > 0.5:
            return ""
    return "left" if offset_mm * leftward > 0 else "right"
