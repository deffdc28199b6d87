"""The patient within one axial slice, and the reconstructed field that may cut through them."""

import numpy as np

from viewer.imaging.image import Image, Mask, Pixels
from viewer.lungs.cells import Cells, Plane, convex_depth, pieces_of, tally

TISSUE_HU = -300
# A narrower field may be centred on one lung, so that its middle is not the patient's.
WHOLE_CHEST_MM = 280
# Air that the field's edge cuts is lung, not a mattress or clothes, if it has room for a disc of this radius,
# is mostly denser than foam, and has this share inside the convex outline of the tissue.
CUT_LUNG_RADIUS_MM, FOAM_HU, EMBRACED_SHARE = 15, -915, 0.15


def body_of(hu: Pixels) -> Mask:
    """The patient without the couch, with the lungs filled in."""
    tissue = hu > TISSUE_HU
    labels, count = pieces_of(tissue)
    if not count:
        return tissue
    areas = tally(labels, tissue, count)
    trunk = (areas >= areas.max() / 5).take(labels)
    # A tight field cuts through the lungs, so filling holes is not enough: a gap is inside
    # if it has tissue in front of it and behind it all along.
    between = np.logical_or.accumulate(trunk, 0) & np.logical_or.accumulate(trunk[::-1], 0)[::-1]
    gaps, count = pieces_of(~trunk)
    return np.asarray((tally(gaps, ~between, count) == 0).take(gaps))


def field_of(pixels: Pixels, cells: Cells) -> Mask:
    """The cells that hold no padding."""
    down, across = cells.step
    centres = cells.trimmed(pixels)[down // 2 :: down, across // 2 :: across]
    padding = Image(centres, has_hu=True).padding
    return np.ones(centres.shape, bool) if padding is None else ~cells.grown(padding, max(cells.mm))


def cut_lungs(hu: Plane, body: Mask, field: Mask, cells: Cells) -> Mask:
    """Lung that `body_of` takes for the air around the patient, because the field leaves out its wall."""
    outside = field & ~body
    gaps, count = pieces_of(outside)
    sizes = tally(gaps, outside, count)
    is_lung = 2 * tally(gaps, hu > FOAM_HU, count) > sizes
    if not (is_lung & (sizes * cells.mm2 > CUT_LUNG_RADIUS_MM**2)).any():
        return np.zeros_like(body)
    is_lung &= tally(gaps, _inner(outside, CUT_LUNG_RADIUS_MM, cells), count) > 0
    is_lung &= tally(gaps, convex_depth(body, cells)[0] > 0, count) > EMBRACED_SHARE * sizes
    return np.asarray(is_lung[gaps])


def edge_of(field: Mask, cells: Cells) -> Mask:
    """The outermost cells of the field."""
    return field & ~_inner(field, max(cells.mm), cells)


def _inner(mask: Mask, radius_mm: float, cells: Cells) -> Mask:
    """Shrunk from the image's border too."""
    return cells.shrunk(np.pad(mask, 1), radius_mm)[1:-1, 1:-1]
