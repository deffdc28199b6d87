"""A rectangle's nodule outline, or the reason why it has none."""

import math
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from viewer.arrays import Values
from viewer.errors import InputError
from viewer.imaging.image import Image, Mask, Pixels
from viewer.imaging.marks import Mark, Method
from viewer.imaging.rect import Rect
from viewer.imaging.runs import Runs, mask_in
from viewer.imaging.upright import upright
from viewer.lungs.mask import lung_mask
from viewer.lungs.nodules import classical
from viewer.lungs.nodules.appearance import SURROUNDINGS_MM, appearance
from viewer.lungs.nodules.network import Look, Outliner, shipped_outliner
from viewer.lungs.nodules.regions import centrality, filled, heaviest_part
from viewer.lungs.nodules.shape import Shape, measure_shape, solid_length_mm

MIN_SIDE_PIXELS, MAX_SIDE_MM = 4, 150
FINEST_PIXEL_MM = 0.05
# Below this, the network's log-odds mean "no nodule". See docs/nodules.md for what that costs.
LEAST_PRESENCE = -1.0
# A nodule on the pleura leaves little lung in a tight rectangle.
LEAST_LUNG_SHARE = 0.1
OUTSIDE_LUNG = "the rectangle is outside the lung"
NO_NODULE = "no nodule was found in the rectangle"
_SURE_PRESENCE = 1.0
# From the middle of the body: to the side, and to the front or back.
_HILAR_REACH_MM = 68, 45
_CUT_OFF_SHARE = 0.3
_CLASSICAL = {"top-hat": classical.top_hat, "region-growing": classical.region_growing}


@dataclass(frozen=True, eq=False)
class Outline:
    """With a `problem`, `mask` is only what a nodule would be if there were one: never show it."""

    # The rectangle and its surroundings, in HU, and where the rectangle lies in them.
    around: Pixels
    inner: Rect
    rect: Rect
    spacing_mm: tuple[float, float]
    # Of the rectangle. Never empty.
    mask: Mask
    look: Look
    problem: str = ""
    is_corrected: bool = False
    is_central: bool = False

    @cached_property
    def shape(self) -> Shape:
        return measure_shape(self.mask, self.spacing_mm)

    @property
    def hu(self) -> Pixels:
        return self.around[self.inner.slices]

    @property
    def mean_hu(self) -> float:
        return float(self.hu[self.mask].mean(dtype=np.float64))

    @cached_property
    def solid_mm(self) -> float:
        return solid_length_mm(self.hu, self.mask, self.spacing_mm)

    @cached_property
    def is_cut_off(self) -> bool:
        """Whether the outline runs along the rectangle's edge, so that the nodule may go on beyond it."""
        mask, box = self.mask, Rect.around(self.mask)
        sides = (
            (mask[0], box.width),
            (mask[-1], box.width),
            (mask[:, 0], box.height),
            (mask[:, -1], box.height),
        )
        touching = any(np.count_nonzero(side) > max(_CUT_OFF_SHARE * across, 3) for side, across in sides)
        return touching and not self.is_corrected

    @property
    def cautions(self) -> list[str]:
        doubted = self.look.presence < _SURE_PRESENCE and not self.is_corrected
        return [
            *["the rectangle may cut the nodule off"] * self.is_cut_off,
            *["it may be a vessel or a scar"] * (doubted and not self.is_central),
            *["so near the hilum it may be a vessel"] * self.is_central,
        ]

    @cached_property
    def shape_features(self) -> Values:
        shape = self.shape
        return np.array([*shape[:4], shape.aspect_ratio, shape.roundness])

    @cached_property
    def features(self) -> Values:
        """In the order of `catalogue.FEATURES`."""
        whole = np.zeros(self.around.shape, bool)
        whole[self.inner.slices] = self.mask
        near = Rect.around(whole).grown(_margin(self.spacing_mm)).within(whole.shape).slices
        seen = appearance(
            self.around[near].astype(np.float64), whole[near].copy(), *map(float, self.spacing_mm)
        )
        inside = self.look.inside
        certainty = float((inside * inside).sum() / max(inside.sum(), 1e-9))
        return np.concatenate([self.shape_features, seen, [certainty], self.look.judgements])


# The last few of each image: the overlay and three models all ask for the same one.
_remembered: WeakKeyDictionary[Image, dict[Mark, Outline]] = WeakKeyDictionary()
_REMEMBERED = 8


def outline_nodule(image: Image, rect: Rect, method: Method = "network", corrected: Runs = ()) -> Outline:
    """Raises `InputError` where the image or the rectangle allows no answer at all."""
    key, known = Mark("nodule", rect, (), corrected, method), _remembered.get(image, {})
    if (outline := known.get(key)) is None:
        outline = outline_with(shipped_outliner(), image, key)
        # A new dictionary, as a worker may be reading the old one.
        _remembered[image] = dict([*known.items(), (key, outline)][-_REMEMBERED:])
    return outline


def outline_with(outliner: Outliner, image: Image, mark: Mark) -> Outline:
    rect, spacing = mark.rect, _checked_spacing(image, mark.rect)
    look = outliner.look(image.pixels, rect, spacing)
    if mark.mask:
        mask = mask_in(mark.mask, rect)
    elif mark.method in _CLASSICAL:
        mask = _CLASSICAL[mark.method](image.pixels, rect)
    else:
        mask = likeliest_part(look.inside)
    problem = "" if mark.mask else _why_no_nodule(image, rect, look, mask)
    if not mask.any():
        mask[rect.height // 2, rect.width // 2] = True
    region = rect.grown(_margin(spacing)).within(image.shape)
    # A copy, so that an outline never keeps a closed series in memory.
    around, inner = image.pixels[region.slices].copy(), rect.moved(-region.x, -region.y)
    return Outline(
        around, inner, rect, spacing, mask, look, problem, bool(mark.mask), _is_central(image, rect)
    )


def likeliest_part(inside: Pixels) -> Mask:
    """Where the network is unsure of every pixel, its best guess still counts."""
    likely = inside >= min(0.5, 0.7 * float(inside.max()))
    return filled(heaviest_part(likely, inside * centrality(inside.shape)))


def warm_up() -> None:
    """Load the network and the kernels before anybody waits for them."""
    image = Image(np.zeros((32, 32), np.int16), has_hu=True, spacing_mm=(1.0, 1.0))
    outline = outline_nodule(image, Rect(8, 8, 16, 16))
    _ = outline.features, outline.solid_mm


def _margin(spacing_mm: tuple[float, float]) -> int:
    return int(SURROUNDINGS_MM / min(spacing_mm)) + 2


def _checked_spacing(image: Image, rect: Rect) -> tuple[float, float]:
    if not image.has_hu:
        raise InputError("outlining a nodule needs Hounsfield units, and this image has none")
    if image.spacing_mm is None:
        raise InputError("outlining a nodule needs the pixel size, and this image gives none")
    if min(image.spacing_mm) < FINEST_PIXEL_MM:
        raise InputError(f"the pixels are too small: the least is {FINEST_PIXEL_MM} mm")
    image.crop(rect)
    if min(rect.width, rect.height) < MIN_SIDE_PIXELS:
        raise InputError(f"the rectangle is too small: {rect.width}×{rect.height} pixels")
    if max(rect.height * image.spacing_mm[0], rect.width * image.spacing_mm[1]) > MAX_SIDE_MM:
        raise InputError(f"the rectangle is too large for a nodule: the limit is {MAX_SIDE_MM} mm a side")
    return image.spacing_mm


def _is_central(image: Image, rect: Rect) -> bool:
    image, rect = upright(image, rect)
    if not (lungs := lung_mask(image)) or not lungs.body.any() or not image.spacing_mm:
        return False
    body = lungs.cells.in_pixels(Rect.around(lungs.body))
    aside = (rect.x + rect.right - body.x - body.right) / 2 * image.spacing_mm[1]
    behind = (rect.y + rect.bottom - body.y - body.bottom) / 2 * image.spacing_mm[0]
    return math.hypot(aside / _HILAR_REACH_MM[0], behind / _HILAR_REACH_MM[1]) < 1


def _why_no_nodule(image: Image, rect: Rect, look: Look, mask: Mask) -> str:
    image, rect = upright(image, rect)
    if (lungs := lung_mask(image)) and lungs.lung_in(rect).mean() < LEAST_LUNG_SHARE:
        return OUTSIDE_LUNG
    if look.presence < LEAST_PRESENCE:
        return NO_NODULE
    return "" if mask.any() else "this method finds no outline in the rectangle"
