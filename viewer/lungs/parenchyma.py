"""The attenuation of one slice's lung tissue, with vessels and the blur of its borders taken out."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from viewer.imaging.image import AIR_HU, Mask, Pixels
from viewer.imaging.rect import Rect
from viewer.lungs.attenuation import CONSOLIDATION_HU
from viewer.lungs.cells import Cells, Labels, Plane, Spacing, convex_depth, resampled
from viewer.lungs.kernels import downhill_from
from viewer.lungs.mask import LungMask

GRID_MM = 1.5
MARGIN_MM = 8
# A border is drawn halfway between lung and soft tissue, wherever there is air beside it.
BORDER_HU, BESIDE_AIR_HU = -400, -600
PLEURAL_BLUR_MM = 2.4
# The heart and diaphragm cross a slice obliquely, and fade into the lung at least this steeply.
FADE_HU_PER_MM = 12
# A ramp from any border is at least this steep. A wide fade has a tail that is flatter still.
RAMP_HU_PER_MM, TAIL_MM = 10, 8
# Soft tissue this far inside the outline of both lungs is mediastinum or diaphragm, not chest wall.
INNER_MM = 6
# A vessel is too thin for this disc, and stands out from what is left.
VESSEL_RADIUS_MM, VESSEL_CONTRAST_HU = 3.4, 200
SMOOTHING_MM = 1.6


@dataclass(frozen=True, eq=False)
class Parenchyma:
    """Planes of the cells in `box`, which holds both lungs."""

    cells: Cells
    box: Rect
    sides: Labels
    hu: Plane
    # The local mean of the `clear` cells.
    tissue_hu: Plane
    # Lung that is neither a vessel nor blurred by a border.
    clear: Mask
    # The least HU within a vessel's radius: there is air between vessels, and none inside an opacity.
    floor_hu: Plane
    # What is left without anything as thin as a peripheral vessel.
    broad_hu: Plane
    # Lung whose attenuation falls steadily from any border, as where the apex or a base cuts the slice.
    ramp: Mask
    # The mediastinum and the diaphragm.
    inner: Mask
    # From the outline of both lungs, which follows the ribs.
    depth_mm: Plane

    @property
    def lung(self) -> Mask:
        return self.sides > 0

    def aligned(self, plane: Pixels, other: "Parenchyma") -> Pixels:
        """A plane of another slice's box, in this one's."""
        return self.cells.taken_from(plane, other.cells, self.box.moved(-other.box.x, -other.box.y))


def read_parenchyma(pixels: Pixels, spacing_mm: Spacing, mask: LungMask) -> Parenchyma | None:
    """None where the slice has no lung."""
    if not mask.lung.any():
        return None
    cells = Cells.of_about(GRID_MM, spacing_mm)
    whole = cells.means(pixels)
    scale = mask.cells.step[0] / cells.step[0], mask.cells.step[1] / cells.step[1]
    cover = resampled(mask.lung, scale, whole.shape)
    box = Rect.around(cover > 0).grown(round(MARGIN_MM / min(cells.mm))).within(whole.shape)
    hu, cover = np.ascontiguousarray(whole[box.slices]), cover[box.slices]
    beside_air = cells.shrunk(hu, PLEURAL_BLUR_MM) < BESIDE_AIR_HU
    lung = np.where(beside_air, (cover > 0.9) | ((cover > 0.1) & (hu < BORDER_HU)), cover > 0.5)
    if not lung.any():
        return None
    nearest = np.where(mask.lung, mask.sides, mask.cells.grown(mask.sides, 1.5 * max(mask.cells.mm)))
    sides = cells.taken_from(nearest, mask.cells, box) * lung
    lung = sides > 0

    depth = convex_depth(lung, cells)[0]
    inner = ~lung & (depth > INNER_MM)
    smooth = _smoothed(hu, 0.6 * SMOOTHING_MM, cells)
    floor = cells.shrunk(smooth, VESSEL_RADIUS_MM)
    broad = cells.grown(floor, VESSEL_RADIUS_MM)
    dense = lung & (broad > CONSOLIDATION_HU)
    drops = (FADE_HU_PER_MM * mm for mm in cells.mm)
    fading = downhill_from(cells.grown(inner, PLEURAL_BLUR_MM), lung & ~dense, broad, *drops)
    gentle = (RAMP_HU_PER_MM * mm for mm in cells.mm)
    border = cells.grown(~lung, VESSEL_RADIUS_MM)
    ramp = downhill_from(border, lung, _smoothed(floor, SMOOTHING_MM, cells), *gentle)
    ramp |= cells.grown(cells.opened(fading, VESSEL_RADIUS_MM), TAIL_MM)
    clear = cells.shrunk(lung, PLEURAL_BLUR_MM) & ~fading & (hu - broad < VESSEL_CONTRAST_HU)
    weight = _smoothed(clear.astype(np.float32), SMOOTHING_MM, cells)
    tissue = AIR_HU + _smoothed((hu - AIR_HU) * clear, SMOOTHING_MM, cells) / np.maximum(weight, 0.05)
    return Parenchyma(
        cells, box, sides, hu, tissue.astype(np.float32), clear, floor, broad, ramp, inner, depth
    )


def _smoothed(plane: Plane, sigma_mm: float, cells: Cells) -> Plane:
    return np.asarray(ndimage.gaussian_filter(plane, [sigma_mm / mm for mm in cells.mm], truncate=2.5))
