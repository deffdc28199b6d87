"""Connected parts of a mask."""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from viewer.imaging.image import Mask, Pixels
from viewer.lungs.cells import pieces_of

_SIDES_AND_CORNERS = np.ones((3, 3), bool)


def heaviest_part(mask: Mask, weights: Pixels | None = None) -> Mask:
    """The connected part with the greatest summed weight; by default, the largest."""
    labels, count = ndimage.label(mask, _SIDES_AND_CORNERS)
    if count < 2:
        return mask
    totals = np.bincount(labels[mask], None if weights is None else weights[mask])
    return np.asarray(labels == totals[1:].argmax() + 1)


def filled(mask: Mask) -> Mask:
    """A cavity counts towards a nodule's size. Several times as fast as SciPy's own, on small masks."""
    outside = np.ones((mask.shape[0] + 2, mask.shape[1] + 2), bool)
    outside[1:-1, 1:-1] = ~mask
    return np.asarray(pieces_of(outside)[0][1:-1, 1:-1] != 1)


@lru_cache(64)
def centrality(shape: tuple[int, ...]) -> Pixels:
    """1 in the middle of a rectangle, and near 0 at its edges."""
    down, across = (np.linspace(1 / size - 1, 1 - 1 / size, size) for size in shape)
    return np.asarray(np.exp(-4 * np.add.outer(down**2, across**2)))
