"""A rectangle as a model sees it. Training, the window and the command line all come through here."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from viewer.errors import InputError
from viewer.imaging.geometry import plane_of
from viewer.imaging.image import Image, Pixels
from viewer.imaging.rect import Rect
from viewer.imaging.runs import Runs
from viewer.imaging.upright import upright
from viewer.lungs.mask import LungMask
from viewer.lungs.nodules.outline import Outline, outline_nodule
from viewer.lungs.pattern import pattern_features
from viewer.opinion.card import InputSpec
from viewer.opinion.functions import WITH_OUTLINE
from viewer.opinion.vgg16 import slice_features
from viewer.texture.features import FLAT, features_of_patches, measurable_patch

# Windows overlap by half until there are this many along a side; after that they only cover it.
_OVERLAPPING_WINDOWS = 4
_MAX_WINDOWS = 24


class ModelInputs(NamedTuple):
    # (windows, features); one row unless the rectangle is larger than the training ROIs.
    features: NDArray[np.float64]
    # The pixels that were read: larger than the rectangle where that is smaller than the training ROIs.
    region: Rect


def model_inputs(
    image: Image, rect: Rect, spec: InputSpec, lungs: LungMask | None = None, corrected: Runs = ()
) -> ModelInputs:
    """Raises `InputError` where the rectangle yields none. `corrected` is a reader's outline."""
    if spec.function == "vgg16":
        return ModelInputs(slice_features(upright(image, rect)[0])[None], rect)
    if spec.function == "pattern":
        if image.orientation and (plane := plane_of(image.orientation)) != "axial":
            raise InputError(f"this image is {plane}, and the pattern is read on axial slices")
        return ModelInputs(pattern_features(*upright(image, rect))[None], rect)
    if (outline := model_outline(image, rect, spec, corrected)) is None:
        return _texture_inputs(image, rect, spec, lungs)
    if spec.function != "shape+texture":
        return ModelInputs(
            (outline.shape_features if spec.function == "shape" else outline.features)[None], rect
        )
    texture, region = _texture_inputs(image, rect, spec, lungs)
    return ModelInputs(np.hstack([np.tile(outline.shape_features, (len(texture), 1)), texture]), region)


def model_outline(image: Image, rect: Rect, spec: InputSpec, corrected: Runs = ()) -> Outline | None:
    """None for a model that takes none."""
    return outline_nodule(image, rect, spec.outline, corrected) if spec.function in WITH_OUTLINE else None


def _texture_inputs(image: Image, rect: Rect, spec: InputSpec, lungs: LungMask | None) -> ModelInputs:
    if np.ptp(measurable_patch(image, rect, spec.recipe)) == 0:
        raise InputError(FLAT)
    across, down = _source_pixels_per_model_pixel(image, spec)
    least = spec.window or (2, 2)
    region = _grown(rect, round(least[0] * across), round(least[1] * down), image, lungs)
    shape = max(round(region.height / down), least[1]), max(round(region.width / across), least[0])
    patch = image.pixels[region.slices]
    as_picture = spec.hu_window if image.has_hu else None
    if as_picture:
        black, white = as_picture
        patch = (np.clip(patch, black, white) - black) * (255 / (white - black))
    if shape != patch.shape:
        patch = _area_weights(shape[0], region.height) @ patch @ _area_weights(shape[1], region.width).T
    if as_picture or (patch.dtype.kind == "f" and image.pixels.dtype.kind != "f"):
        patch = np.rint(patch)
    features = features_of_patches(_windows(patch, spec.window), spec.recipe)
    defined = np.isfinite(features).all(axis=1)
    if not defined.any():
        raise InputError("the rectangle is so even that some of its features are undefined")
    return ModelInputs(features[defined], region)


def scale_is_assumed(image: Image, spec: InputSpec) -> bool:
    """Whether the image is taken to show the same field as the training pictures, for lack of sizes."""
    return not (spec.pixel_mm and image.spacing_mm) and spec.picture_shape not in (None, image.shape)


def _source_pixels_per_model_pixel(image: Image, spec: InputSpec) -> tuple[float, float]:
    if spec.pixel_mm and image.spacing_mm:
        return spec.pixel_mm / image.spacing_mm[1], spec.pixel_mm / image.spacing_mm[0]
    if spec.picture_shape:
        return image.shape[1] / spec.picture_shape[1], image.shape[0] / spec.picture_shape[0]
    return 1, 1


def _grown(rect: Rect, width: int, height: int, image: Image, lungs: LungMask | None) -> Rect:
    """`rect` enlarged to a least size: evenly, or away from the pleura where that keeps more lung."""
    extra_x, extra_y = max(width - rect.width, 0), max(height - rect.height, 0)
    if not extra_x and not extra_y:
        return rect
    if width > image.shape[1] or height > image.shape[0]:
        raise InputError("the image is smaller than the regions that this model was trained on")
    size = rect.width + extra_x, rect.height + extra_y
    choices = [
        Rect(rect.x - left, rect.y - up, *size).pushed_into(image.shape)
        for left in (extra_x // 2, 0, extra_x)
        for up in (extra_y // 2, 0, extra_y)
    ]
    if lungs is None:
        return choices[0]
    return max(choices, key=lambda choice: np.count_nonzero(lungs.lung_in(choice)))


def _area_weights(coarse: int, fine: int) -> NDArray[np.float64]:
    """(coarse, fine): the share of each coarse pixel that each fine pixel covers."""
    edges = np.arange(coarse + 1)[:, None] * (fine / coarse)
    return np.diff(np.clip(edges - np.arange(fine), 0, 1), axis=0) * (coarse / fine)


def _windows(patch: Pixels, window: tuple[int, int] | None) -> Pixels:
    if window is None or patch.shape == window[::-1]:
        return patch[None]
    rows, columns = _starts(patch.shape[0], window[1]), _starts(patch.shape[1], window[0])
    return sliding_window_view(patch, window[::-1])[np.ix_(rows, columns)].reshape(-1, *window[::-1])


def _starts(length: int, window: int) -> list[int]:
    overlapping = math.ceil(2 * (length - window) / window) + 1
    count = min(overlapping, max(_OVERLAPPING_WINDOWS, math.ceil(length / window)), _MAX_WINDOWS)
    return [round(k * (length - window) / max(count - 1, 1)) for k in range(count)]
