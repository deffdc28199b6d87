"""Any whole chest slice at one size and on one grey scale, whatever its window, its pixels or the patient's size."""

from typing import NamedTuple

import numpy as np
import PIL.Image

from viewer.errors import InputError
from viewer.imaging.image import AIR_HU, Image
from viewer.imaging.rect import Rect
from viewer.lungs.body import TISSUE_HU, body_of
from viewer.lungs.cells import Cells, Plane
from viewer.lungs.mask import lung_mask

SIDE = 128
# Every chest is stretched to an adult's 230 × 330 mm.
CELLS = Cells((1, 1), (230 / SIDE, 330 / SIDE))
FAT_HU = -100
# A lung window may saturate from here on, so nothing denser is told apart.
WHITE_HU = -150
NOT_A_CHEST = "it needs a whole slice of the chest, with the lungs in it"
_MIN_PICTURE_SIDE = 96


class StandardView(NamedTuple):
    hu: Plane
    # The part of the image that it shows.
    body: Rect

    def from_image(self, rect: Rect) -> Rect:
        return _moved_between(rect, self.body, Rect(0, 0, SIDE, SIDE))

    def to_image(self, rect: Rect) -> Rect:
        return _moved_between(rect, Rect(0, 0, SIDE, SIDE), self.body)


def standard_view(image: Image) -> StandardView:
    """Raises `InputError` for a crop, or a picture of something else."""
    if lungs := lung_mask(image):
        hu, body, cells = image.pixels, lungs.body, lungs.cells
    elif (image.has_hu and image.spacing_mm) or min(image.shape) < _MIN_PICTURE_SIDE:
        raise InputError(NOT_A_CHEST)
    else:
        hu, body, cells = _calibrated(image)
    if not body.any():
        raise InputError(NOT_A_CHEST)
    box = cells.in_pixels(Rect.around(body))
    chest = PIL.Image.fromarray(hu[box.slices].clip(AIR_HU, FAT_HU / 2).astype(np.float32))
    small = np.asarray(chest.resize((SIDE, SIDE), PIL.Image.Resampling.BOX))
    return StandardView(np.where(small > WHITE_HU, 0, small), box)


def _calibrated(image: Image) -> tuple[Plane, np.ndarray, Cells]:
    """A picture in HU, from the air around the patient and the fat of the chest wall; and its body."""
    down, across = (max(side // SIDE, 1) for side in image.shape)
    cells = Cells((down, across), CELLS.mm)
    grey = image.pixels.astype(np.float32)
    coarse = cells.means(grey)
    dark, bright = np.percentile(coarse, [3, 80])
    if bright <= dark:
        raise InputError(NOT_A_CHEST)
    rough = AIR_HU * (bright - coarse) / (bright - dark)
    body = body_of(rough)
    around = coarse[~cells.grown(body, 2 * max(cells.mm))]
    # Corners outside the reconstructed field are darker than air.
    measured = around[around > coarse.min()]
    around = measured if 3 * measured.size > around.size else around
    wall = coarse[cells.shrunk(body & (rough > TISSUE_HU), 2 * max(cells.mm))]
    air = float(np.median(around)) if around.size > 30 else dark
    if not wall.size or (fat := float(np.percentile(wall, 20))) <= air:
        raise InputError(NOT_A_CHEST)
    return np.asarray(AIR_HU + (grey - air) * ((FAT_HU - AIR_HU) / (fat - air)), np.float32), body, cells


def _moved_between(rect: Rect, source: Rect, target: Rect) -> Rect:
    xs = (target.x + round((x - source.x) * target.width / source.width) for x in (rect.x, rect.right))
    ys = (target.y + round((y - source.y) * target.height / source.height) for y in (rect.y, rect.bottom))
    (left, right), (top, bottom) = xs, ys
    return Rect.between(left, top, right, bottom)
