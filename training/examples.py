"""Random training examples for the outlining network: any pose, any rectangle, any scanner."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from training.lidc import Nodule, with_margins
from viewer.imaging.rect import Rect
from viewer.imaging.roi_table import Roi
from viewer.lungs.nodules.framing import frame_rectangle
from viewer.lungs.nodules.regions import heaviest_part

UNKNOWN = -1.0
_DENSITY = {"solid": 0, "part-solid": 1, "non-solid": 2}
_SUSPICION = {"benign": 0, "uncertain": 0.5, "malignant": 1}


class Example(NamedTuple):
    channels: np.ndarray
    # Where the nodule is, from 0 to 1; all `UNKNOWN` where nobody outlined one.
    target: np.ndarray
    is_nodule: float
    density: float = UNKNOWN
    malignancy: float = UNKNOWN


def outlined(nodule: Nodule, random: np.random.Generator) -> Example:
    hu, mask, pixel_mm = _posed(nodule, random)
    cells = nodule.roi.row.cells
    density, suspicion = _DENSITY[cells["density"]], _SUSPICION[cells["malignancy"]]
    # Few of LIDC's nodules have a clear core within clear ground glass, and a network then outlines the core alone.
    if cells["density"] == "non-solid" and mask.sum() > 60 and random.random() < 0.5:
        hu, density, suspicion = _with_core(hu, mask, random), UNKNOWN, UNKNOWN
    elif cells["density"] == "solid" and 12 < mask.sum() < 300 and random.random() < 0.07:
        (hu, mask), density, suspicion = _with_ground_glass(hu, mask, random), UNKNOWN, UNKNOWN
    style = random.random()
    low, high = (1, 5) if style < 0.55 else (-1, 4) if style < 0.65 else (1, 15)
    framing = frame_rectangle(
        with_margins(mask > 0.5, random.integers(low, high + 1, 4)), (pixel_mm, pixel_mm)
    )
    return Example(framing.channels(hu), framing.sample(mask), 1, density, suspicion)


def beside(nodule: Nodule, random: np.random.Generator) -> Example | None:
    """A rectangle that misses the nodule, from the same file: the format says nothing of the class."""
    hu, mask, pixel_mm = _posed(nodule, random)
    for _ in range(10):
        width = int(random.integers(8, 24))
        height = int(np.clip(width + random.integers(-4, 5), 7, 22))
        x, y = random.integers(14, hu.shape[0] - 14, 2)
        rect = Rect(int(x) - width // 2, int(y) - height // 2, width, height)
        if not mask[rect.grown(1).slices].any():
            return _unoutlined(hu, rect, pixel_mm, 0)
    return None


def candidate(roi: Roi, random: np.random.Generator) -> Example:
    """The cohort's rectangles are all alike, so both classes get random ones."""
    (hu,), pixel_mm = _turned([roi.image.pixels], roi.image.spacing_mm[0], random)
    half = random.integers(4, 10) if random.random() < 0.85 else random.integers(10, 17)
    left, top, right, bottom = (half + random.integers(0, 4, 4) - 1).tolist()
    middle = hu.shape[0] // 2
    rect = Rect.between(middle - left, middle - top, middle + right, middle + bottom)
    return _unoutlined(_rescanned(hu, random), rect, pixel_mm, roi.row.cells["label"] == "nodule")


def _wavy(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    field = ndimage.gaussian_filter(random.standard_normal(shape, np.float32), 2.5)
    return field / field.std()


def _with_core(hu: np.ndarray, mask: np.ndarray, random: np.random.Generator) -> np.ndarray:
    depth = ndimage.distance_transform_edt(mask > 0.5)
    inner = depth / depth.max() + 0.1 * _wavy(hu.shape, random) > random.uniform(0.4, 0.75)
    weight = ndimage.gaussian_filter((inner & (depth > 1.5)).astype(np.float32), 0.8)
    return hu + weight * (random.uniform(-100, 80) - hu[depth > 0].mean())


def _with_ground_glass(
    hu: np.ndarray, mask: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    width = random.uniform(2.5, 8)
    near = ndimage.distance_transform_edt(mask <= 0.5) < width * (
        1 + random.uniform(0, 0.25) * _wavy(hu.shape, random)
    )
    wall = ndimage.binary_opening(hu > -200, iterations=2)
    whole = heaviest_part((near & ~wall) | (mask > 0.5))
    weight = ndimage.gaussian_filter(whole.astype(np.float32), random.uniform(0.6, 1.4))
    # Haze fills a share of whatever air there is.
    return hu + weight * random.uniform(0.2, 0.55) * np.maximum(40 - hu, 0), whole.astype(np.float32)


def _unoutlined(hu: np.ndarray, rect: Rect, pixel_mm: float, is_nodule: float) -> Example:
    channels = frame_rectangle(rect, (pixel_mm, pixel_mm)).channels(hu)
    return Example(channels, np.full_like(channels[0], UNKNOWN), is_nodule)


def _posed(nodule: Nodule, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
    image = nodule.roi.image
    # Where readers disagree, the target is less sure; it still crosses a half at their consensus.
    agreement = nodule.readers.mean(axis=0) if len(nodule.readers) else nodule.consensus
    mask = 0.7 * nodule.consensus + 0.3 * agreement
    (hu, turned), pixel_mm = _turned([image.pixels.clip(-1100), mask], image.spacing_mm[0], random)
    if turned.max() <= 0.5:
        return image.pixels, mask, image.spacing_mm[0]
    return _rescanned(hu, random), turned, pixel_mm


def _turned(layers: list, pixel_mm: float, random: np.random.Generator) -> tuple[list, float]:
    turns, flip = random.integers(4), random.choice([1, -1])
    layers = [np.rot90(layer, turns)[::flip].astype(np.float32) for layer in layers]
    if random.random() < 0.5:
        return layers, pixel_mm
    angle, step = random.uniform(0, np.pi / 2), np.exp(random.uniform(-0.25, 0.35))
    matrix = step * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    middle = np.full(2, (len(layers[0]) - 1) / 2)
    offset = middle - matrix @ middle
    turned = [ndimage.affine_transform(layer, matrix, offset, order=1, mode="mirror") for layer in layers]
    return turned, pixel_mm * step


def _rescanned(hu: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Another kernel, dose and calibration."""
    if random.random() < 0.25:
        hu = hu + random.uniform(-1, 0.8) * (hu - ndimage.gaussian_filter(hu, 0.8))
    if random.random() < 0.35:
        hu = hu + random.uniform(0, 50) * random.standard_normal(hu.shape, np.float32)
    return hu + random.normal(0, 15)
