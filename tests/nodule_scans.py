"""Simulated scans of one nodule, for tests and benchmarks."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tests.samples import write_ct
from training.lidc import with_margins
from viewer.imaging.image import Image
from viewer.imaging.marks import Mark
from viewer.lungs.nodules.confirmed import Confirmed
from viewer.lungs.nodules.network import shipped_outliner
from viewer.lungs.nodules.outline import outline_with
from viewer.lungs.nodules.volume import find_extent

LUNG_HU = -860


class Specimen(NamedTuple):
    """Finely sampled HU in cubic voxels, and where the nodule is."""

    hu: np.ndarray
    mask: np.ndarray
    mm: float
    density: str = "solid"

    @property
    def volume_mm3(self):
        return self.mask.sum() * self.mm**3


def ellipsoid(diameters_mm, hu=30, touching=""):
    """`diameters_mm` is (z, y, x). It may touch a "vessel" or the "pleura"."""
    mm = max(0.35, max(diameters_mm) / 40)
    half = round((max(diameters_mm) / 2 + 16) / mm)
    z, y, x = (axis * mm for axis in np.ogrid[(slice(-half, half + 1),) * 3])
    mask = sum((2 * axis / size) ** 2 for axis, size in zip((z, y, x), diameters_mm, strict=True)) <= 1
    values = np.where(mask, hu, LUNG_HU).astype(np.float32)
    if touching == "vessel":
        values[np.broadcast_to((z**2 + (y - 0.45 * diameters_mm[1]) ** 2 <= 1.1**2), mask.shape)] = 40
    elif touching == "pleura":
        values[np.broadcast_to(x >= 0.42 * diameters_mm[2], mask.shape)] = 40
        mask &= x < 0.42 * diameters_mm[2]
    return Specimen(
        ndimage.gaussian_filter(values, 0.4 / mm), mask, mm, "solid" if hu > -300 else "non-solid"
    )


def scanned(specimen, random, pixel_mm=0.7, thickness_mm=1.0, noise_hu=25):
    """(HU, share of nodule) in contiguous sections, at a random shift."""
    hu, share = specimen.hu.astype(np.float32), specimen.mask.astype(np.float32)
    for axis, step in enumerate((thickness_mm, pixel_mm, pixel_mm)):
        length, width = hu.shape[axis], step / specimen.mm
        centres = np.arange(random.uniform(0.5, 1.5) * width, length - width, width)
        weights = (np.maximum(width, 1) / 2 + 0.5 - np.abs(centres[:, None] - np.arange(length))).clip(0, 1)
        weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        hu, share = (np.moveaxis(np.tensordot(weights, each, (1, axis)), 0, axis) for each in (hu, share))
    noise = ndimage.gaussian_filter(random.standard_normal(hu.shape), (0, 0.5, 0.5))
    return hu + noise * (noise_hu / noise.std()), share


def read_scan(specimen, random, pixel_mm=0.7, thickness_mm=1.0, noise_hu=25, outliner=None):
    """As a reader would: a loose rectangle on the largest slice, then confirming. None without an outline."""
    outliner = outliner or shipped_outliner()
    hu, share = scanned(specimen, random, pixel_mm, thickness_mm, noise_hu)
    index, rect = _loose_rectangle(share, random)
    outline = outline_with(outliner, Image(hu[index], True, (pixel_mm, pixel_mm)), Mark("nodule", rect))
    if outline.problem:
        return None
    extent = find_extent(hu, thickness_mm * np.arange(len(hu)), index, outline, outliner=outliner)
    return Confirmed(
        density=specimen.density,
        long_mm=extent.largest.shape.long_axis_mm,
        short_mm=extent.largest.shape.short_axis_mm,
        volume_mm3=extent.volume_mm3,
        thickness_mm=thickness_mm,
    )


def write_scan(folder, specimen, seed=0, thickness_mm=1.0, pixel_mm=0.7, **tags):
    """As a DICOM series. Returns the file of its largest slice, and a loose rectangle on that."""
    random = np.random.default_rng(seed)
    hu, share = scanned(specimen, random, pixel_mm, thickness_mm)
    tags = {
        "PixelSpacing": [pixel_mm] * 2,
        "SliceThickness": thickness_mm,
        "SeriesInstanceUID": f"1.3.{seed}",
    } | tags
    paths = [
        write_ct(folder / f"{k}.dcm", (plane + 1024).astype(np.int16), k * thickness_mm, k + 1, **tags)
        for k, plane in enumerate(hu)
    ]
    index, rect = _loose_rectangle(share, random)
    return paths[index], rect


def _loose_rectangle(share, random):
    index = int(share.sum(axis=(1, 2)).argmax())
    return index, with_margins(share[index] >= share[index].max() / 2, random.integers(2, 7, 4))
