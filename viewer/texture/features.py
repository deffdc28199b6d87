"""The 34 features of a rectangle, and the matrices behind them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from viewer.arrays import Values
from viewer.errors import InputError
from viewer.imaging.image import Image, Pixels
from viewer.imaging.rect import Rect
from viewer.texture.catalogue import FEATURE_NAMES, GRADIENT_LEVELS, GREY_LEVELS, Recipe
from viewer.texture.kernels import DIRECTIONS, Levels, all_features
from viewer.texture.recipes import hu_levels, paper_levels

MIN_SIDE = 2
FLAT = "the rectangle is flat: all its pixels have one value"


@dataclass(frozen=True, eq=False)
class Texture:
    """`values` follows `FEATURE_NAMES`; an undefined feature is NaN."""

    recipe: Recipe
    values: Values
    grey: Levels
    gradient: Levels

    def by_name(self) -> dict[str, float]:
        return dict(zip(FEATURE_NAMES, self.values.tolist(), strict=True))

    @property
    def warning(self) -> str:
        return why_undefined(self.values)

    def histogram(self, bins: int) -> NDArray[np.intp]:
        return np.bincount(self._binned(bins).ravel(), minlength=bins)

    def glcm(self, bins: int) -> NDArray[np.intp]:
        """Pair counts of all four directions, in `bins`×`bins` cells, for showing."""
        grey = self._binned(bins)
        rows, columns = grey.shape
        cells = [
            grey[: rows - down, max(0, -across) : columns - max(0, across)] * bins
            + grey[down:, max(0, across) : columns - max(0, -across)]
            for down, across in DIRECTIONS
        ]
        counts = np.bincount(np.concatenate(cells, axis=None), minlength=bins * bins).reshape(bins, bins)
        return counts + counts.T

    def glgcm(self, bins: int) -> NDArray[np.intp]:
        """Pixel counts by (gradient level, grey level in `bins` cells), for showing."""
        cells = (self.gradient.astype(np.intp) - 1) * bins + self._binned(bins)
        return np.bincount(cells.ravel(), minlength=GRADIENT_LEVELS * bins).reshape(GRADIENT_LEVELS, bins)

    def _binned(self, bins: int) -> NDArray[np.int32]:
        return (self.grey.astype(np.int32) - 1) * bins // GREY_LEVELS[self.recipe]


def default_recipe(image: Image) -> Recipe:
    return "hu" if image.has_hu else "paper"


def measure_texture(image: Image, rect: Rect, recipe: Recipe | None = None) -> Texture:
    """Raises `InputError` for a rectangle that has no texture, saying why."""
    recipe = recipe or default_recipe(image)
    patch = measurable_patch(image, rect, recipe)
    grey, gradient = _levels(patch[None], recipe)
    values = all_features(grey, gradient, GREY_LEVELS[recipe])[0]
    if recipe == "paper" and is_flat(values):
        raise InputError(FLAT)
    return Texture(recipe, values, grey[0], gradient[0])


def measurable_patch(image: Image, rect: Rect, recipe: Recipe) -> Pixels:
    if recipe == "hu" and not image.has_hu:
        raise InputError("the hu recipe needs Hounsfield units, and this image has none")
    patch = image.crop(rect)
    if min(rect.width, rect.height) < MIN_SIDE:
        raise InputError(
            f"the rectangle is too small: {rect.width}×{rect.height} pixels, "
            f"and texture needs at least {MIN_SIDE}×{MIN_SIDE}"
        )
    return patch


def features_of_patches(patches: Pixels, recipe: Recipe) -> Values:
    """(ROIs, 34) of (ROIs, rows, columns)."""
    return all_features(*_levels(patches, recipe), GREY_LEVELS[recipe])


def is_flat(values: Values) -> NDArray[np.bool_]:
    """Whether the features, of one ROI or of many, are those of a single grey level."""
    flat: NDArray[np.bool_] = values.T[_GREY_SD] == 0
    return flat


def why_undefined(values: Values) -> str:
    """Why some of one ROI's features are undefined, or nothing."""
    if not math.isnan(values @ values):
        return ""
    cause = "flat (one grey level)" if is_flat(values) else "too even"
    names = ", ".join(FEATURE_NAMES[k] for k in np.flatnonzero(np.isnan(values)))
    return f"the rectangle is {cause}, so these are undefined: {names}"


def warm_up() -> None:
    """Compile the kernels, or load them from disk, before anybody waits for them."""
    for recipe in GREY_LEVELS:
        features_of_patches(np.eye(MIN_SIDE)[None], recipe)


def _levels(patches: Pixels, recipe: Recipe) -> tuple[Levels, Levels]:
    # One array type, so that each kernel is compiled once.
    values = np.array(patches, np.float64, order="C")
    return hu_levels(values) if recipe == "hu" else paper_levels(values)


_GREY_SD = FEATURE_NAMES.index("histogram_sd")
