"""Two published ways to outline a nodule. Each gives a mask of the rectangle, which may be empty."""

import math

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import disk

from viewer.imaging.image import Mask, Pixels
from viewer.imaging.rect import Rect
from viewer.lungs.nodules.framing import BRIGHTEST_HU, DARKEST_HU
from viewer.lungs.nodules.regions import centrality, filled, heaviest_part

# The paper's element. It must not fit inside the nodule, so it grows with a large rectangle.
TOP_HAT_RADIUS = 12
_DISC = disk(TOP_HAT_RADIUS, decomposition="sequence")
_SMALL_OBJECT_PIXELS = 4


def top_hat(hu: Pixels, rect: Rect) -> Mask:
    """Alsallal et al. 2019: subtract an opening, stretch the contrast, threshold, drop small objects."""
    # A larger element is the same one on a coarser grid, which keeps a drag quick.
    step = max(math.ceil(min(rect.width, rect.height) / 2 / TOP_HAT_RADIUS), 1)
    patch, inner = _with_context(hu, rect, 2 * TOP_HAT_RADIUS * step)
    background = patch[::step, ::step]
    for operation in (ndimage.grey_erosion, ndimage.grey_dilation):
        for element, times in _DISC:
            for _ in range(times):
                background = operation(background, footprint=element)
    rows, columns = (axis // step for axis in np.ogrid[inner.slices])
    raised = np.maximum(patch[inner.slices] - background[rows, columns], 0)
    stretched = raised.clip(*np.percentile(raised, [1, 99]))
    labels = ndimage.label(stretched > threshold_otsu(stretched))[0]
    large = np.bincount(labels.ravel())[labels] >= _SMALL_OBJECT_PIXELS
    return filled(heaviest_part((labels > 0) & large, centrality(labels.shape)))


def region_growing(hu: Pixels, rect: Rect) -> Mask:
    """Tumor Discovery 2023: a median filter, a threshold, and growth from a dense seed near the middle."""
    patch, inner = _with_context(hu, rect, 1)
    smooth = ndimage.median_filter(patch, 3)[inner.slices]
    seed = ((smooth - smooth.min()) * centrality(smooth.shape)).argmax()
    # Nothing denser than the seed may set the threshold: a chest wall would hide ground glass.
    labels = ndimage.label(smooth > threshold_otsu(np.minimum(smooth, smooth.flat[seed])))[0]
    return filled((labels == labels.flat[seed]) & (labels > 0))


def _with_context(hu: Pixels, rect: Rect, margin: int) -> tuple[Pixels, Rect]:
    region = rect.grown(margin).within(hu.shape)
    patch = hu[region.slices].astype(np.float32).clip(DARKEST_HU, BRIGHTEST_HU)
    return patch, rect.moved(-region.x, -region.y)
