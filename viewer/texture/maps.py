"""One feature of the window around every pixel of a slice."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from viewer.arrays import Indices, Values
from viewer.errors import InputError
from viewer.imaging.image import Image, Mask, Pixels
from viewer.progress import Progress
from viewer.texture import kernels
from viewer.texture.catalogue import FEATURE_NAMES, GREY_LEVELS
from viewer.texture.features import default_recipe, features_of_patches, is_flat
from viewer.texture.kernels import CELL, COUNT_LOG, COUNT_SQUARE, DIRECTIONS, GREY, SUMS_SHAPE, Levels
from viewer.texture.recipes import hu_gradients_by_place, hu_grey_levels
from viewer.texture.sliding import Cells, Window, slide_counts, slide_values, stepping

MIN_WINDOW, MAX_WINDOW = 3, 63
# A band's sums stay in the processor's cache, and a cancel is noticed between bands.
_BAND_PIXELS = {"hu": 2**15, "paper": 2**11}
# The levels (i, j) are the cell i × _SIDE + j.
_SIDE = GREY_LEVELS["hu"] + 1


class _Items(NamedTuple):
    """The pixels, or the pairs in one direction, of every window of a band."""

    cells: Cells
    down: Window
    right: Window


def texture_map(
    image: Image,
    feature_name: str,
    window: int = 9,
    within: Mask | None = None,
    progress: Progress | None = None,
) -> NDArray[np.float32]:
    """At each pixel, what `measure_texture` gives for the `window`×`window` square centred on it.

    NaN where that square runs off the image or touches padding, where the feature is undefined, and
    outside `within`. The mask picks the centres: a square may reach past it.
    """
    _check(image, feature_name, window, within)
    progress = progress or Progress()
    feature, recipe, reach = FEATURE_NAMES.index(feature_name), default_recipe(image), window // 2
    out = np.full(image.shape, np.nan, np.float32)
    if window > min(image.shape):
        return out
    # From here on, a window is known by its top-left pixel.
    centres = np.s_[reach:-reach, reach:-reach]
    wanted = np.ones(out[centres].shape, bool) if within is None else within[centres].astype(bool)
    if image.padding is not None:
        wanted &= ~_any_in_window(image.padding, window)
    rows, columns = np.flatnonzero(wanted.any(axis=1)), np.flatnonzero(wanted.any(axis=0))
    if not rows.size:
        return out
    left, right = columns[0], columns[-1] + 1
    height = max(_BAND_PIXELS[recipe] // (right - left), 1)
    tops = range(rows[0], rows[-1] + 1, height)
    measure = _by_sliding if recipe == "hu" else _one_by_one
    progress.begin("Mapping texture", len(tops))
    for top in tops:
        bottom = min(top + height, rows[-1] + 1)
        band = np.ascontiguousarray(wanted[top:bottom, left:right])
        if band.any():
            pixels = image.pixels[top : bottom + window - 1, left : right + window - 1]
            out[centres][top:bottom, left:right][band] = measure(pixels, feature, window, band)
        progress.advance()
    return out


def _check(image: Image, feature_name: str, window: int, within: Mask | None) -> None:
    if feature_name not in FEATURE_NAMES:
        raise InputError(f"There is no feature '{feature_name}'. There are: {', '.join(FEATURE_NAMES)}.")
    if not isinstance(window, int | np.integer) or window not in range(MIN_WINDOW, MAX_WINDOW + 1, 2):
        raise InputError(
            f"The window is {window}; it must be an odd number from {MIN_WINDOW} to {MAX_WINDOW}."
        )
    if within is not None and within.shape != image.shape:
        raise InputError(f"The mask has the shape {within.shape}, and the image {image.shape}.")


def _any_in_window(mask: Mask, window: int) -> Mask:
    covered = 1
    while step := min(covered, window - covered):
        mask = mask[step:] | mask[:-step]
        mask = mask[:, step:] | mask[:, :-step]
        covered += step
    return mask


def _one_by_one(pixels: Pixels, feature: int, window: int, wanted: Mask) -> Values:
    """The paper recipe resizes and rescales each window, so neighbours have no work in common."""
    values = features_of_patches(sliding_window_view(pixels, (window, window))[wanted], "paper")
    return np.where(is_flat(values), np.nan, values[:, feature])


def _by_sliding(pixels: Pixels, feature: int, window: int, wanted: Mask) -> Values:
    grey = np.empty(pixels.shape, np.uint16)
    hu_grey_levels(np.array(pixels, np.float64, order="C"), grey)
    slots, width = _slots_of(feature), pixels.shape[1]
    of_pairs = kernels.FIRST_GLCM <= feature < kernels.FIRST_HISTOGRAM
    sums = np.empty((slots.size, np.count_nonzero(wanted)))
    total = np.zeros(sums.shape[1])
    for items in _pairs(grey, window) if of_pairs else [_pixels(grey, window, slots)]:
        count = items.down.offsets.size
        for slot, out in zip(slots.tolist(), sums, strict=True):
            quantity, term = divmod(slot, SUMS_SHAPE[1])
            if term in (COUNT_SQUARE, COUNT_LOG):
                tables = _count_tables(quantity, term, of_pairs)
                slide_counts(items.cells, width, *tables, items.right, wanted, out)
            else:
                slide_values(items.cells, width, _value_table(quantity, term), items.down, wanted, out)
        kernels.add_feature(feature, slots, sums, count, total)
    return total / len(DIRECTIONS) if of_pairs else total


@cache
def _slots_of(feature: int) -> Indices:
    """The sums that a feature's formula reads: those that spoil it when they are NaN."""
    slots = np.arange(np.prod(SUMS_SHAPE))
    # Any sums with a variance above 0 will do.
    sums = np.where(slots % SUMS_SHAPE[1] == kernels.LINEAR, 0.0, 1.0)
    trials = np.where(np.eye(slots.size, dtype=bool), np.nan, sums[:, None])
    results = np.zeros(slots.size)
    kernels.add_feature(feature, slots, trials, 2, results)
    return np.flatnonzero(np.isnan(results))


def _pixels(grey: Levels, window: int, slots: Indices) -> _Items:
    cells, image_size = grey * np.uint16(_SIDE), 0
    if (slots // SUMS_SHAPE[1] != GREY).any():
        cells, image_size = cells + hu_gradients_by_place(grey), grey.size
    return _Items(cells.ravel(), *_windows(window, window, grey.shape[1], image_size))


def _pairs(grey: Levels, window: int) -> Iterator[_Items]:
    """A pair is filed under the top-left corner of its two pixels."""
    levels, width = grey.ravel(), grey.shape[1]
    scaled = levels * np.uint16(_SIDE)
    for down, across in DIRECTIONS:
        first, second = max(0, -across), down * width + max(0, across)
        cells = scaled[first : first + levels.size - second] + levels[second:]
        yield _Items(cells, *_windows(window - down, window - abs(across), width, 0))


@lru_cache(maxsize=256)
def _windows(rows: int, columns: int, width: int, image_size: int) -> tuple[Window, Window]:
    """With an `image_size`, each pixel comes from the image of its place: see `hu_gradients_by_place`."""
    row, column = np.indices((rows, columns))
    place = 3 * (np.sign(row) + (row == rows - 1)) + np.sign(column) + (column == columns - 1)
    offsets = place * image_size + row * width + column
    return stepping(offsets, width), stepping(offsets, 1)


def _quantity(quantity: int, of_pairs: bool = False) -> Indices:
    """Its value in each cell."""
    i, j = np.divmod(np.arange(_SIDE * _SIDE), _SIDE)
    cell = abs(i - j) * _SIDE + np.minimum(i, j) if of_pairs else i * _SIDE + j
    return np.asarray((i, j, i + j, abs(i - j), cell)[quantity], np.intp)


@cache
def _value_table(quantity: int, term: int) -> Values:
    terms: Values = kernels.term_table(term, 2 * _SIDE)[_quantity(quantity)]
    return terms


@cache
def _count_tables(
    quantity: int, term: int, of_pairs: bool
) -> tuple[Cells, NDArray[np.uint32], NDArray[np.int64], float]:
    unit = kernels.LOG_STEP if term == COUNT_LOG else 1.0
    gains = np.diff(kernels.term_table(term, MAX_WINDOW**2 + 1) / unit).astype(np.int64)
    starts = np.zeros(_SIDE * _SIDE, np.uint32)
    if of_pairs and (quantity, term) == (CELL, COUNT_SQUARE):
        # The diagonal is summed twice, so its counts begin in a doubled copy of the gains.
        starts[:_SIDE] = gains.size
        gains = np.concatenate([gains, 2 * gains])
    return _quantity(quantity, of_pairs).astype(np.uint16), starts, gains, unit
