"""What the HU inside a rectangle say about lung tissue."""

from typing import NamedTuple

import numpy as np

from viewer.imaging.image import Pixels

# Aerated lung lies below the first, ground glass between the two, consolidation from the second.
GROUND_GLASS_HU = -750
CONSOLIDATION_HU = -300


class Shares(NamedTuple):
    """Fractions of the pixels, by HU alone: a vessel counts as consolidation."""

    aerated: float
    ground_glass: float
    consolidation: float


def attenuation_shares(hu: Pixels) -> Shares:
    aerated = np.count_nonzero(hu < GROUND_GLASS_HU)
    dense = np.count_nonzero(hu >= CONSOLIDATION_HU)
    return Shares(*(int(count) / hu.size for count in (aerated, hu.size - aerated - dense, dense)))
