"""Whether the reconstructed field holds both lungs, over a whole series."""

import numpy as np

from viewer.errors import InputError
from viewer.lungs.body import WHOLE_CHEST_MM
from viewer.lungs.levels import Levels
from viewer.lungs.mask import LEFT, RIGHT, LungMask

# Less than this in every slice is bowel, sinuses or airways.
LARGEST_SECTION_MM2 = 2000
# A smaller cut only grazes a lung.
CUT_MM2 = 1000
# One lung was taken for two if the sides adjoin along this share of their depth.
ADJOINING_SHARE = 0.2
# Where the field cuts the lungs, less is enough; or that one side is this share of the other.
CUT_ADJOINING_SHARE, SLIVER_SHARE = 0.1, 0.2


def cuts_lungs(masks: list[LungMask], levels: Levels) -> bool:
    return bool(np.dot([mask.cut_mm for mask in masks], levels.spans_mm) >= CUT_MM2)


def check_lungs_found(masks: list[LungMask], levels: Levels, is_cut: bool) -> None:
    """Sides are told from the middle of the body, which a field around one lung does not show."""
    if max(np.count_nonzero(mask.sides) * mask.cells.mm2 for mask in masks) < LARGEST_SECTION_MM2:
        raise InputError("No lung was found in this series.")
    if levels.shape[1] * levels.spacing_mm[1] >= WHOLE_CHEST_MM:
        return
    sides = np.stack([mask.sides for mask in masks])
    right, left = sides == RIGHT, sides == LEFT
    adjoining = (right[..., :-1] & left[..., 1:]).any(axis=2).sum() / sides.any(axis=2).sum()
    smaller, larger = sorted((right.sum(), left.sum()))
    is_doubtful = adjoining > CUT_ADJOINING_SHARE or smaller < SLIVER_SHARE * larger
    if adjoining > ADJOINING_SHARE or (is_cut and is_doubtful):
        raise InputError(
            "The field of view seems to be centred on one lung; a series of the whole chest is needed."
        )
