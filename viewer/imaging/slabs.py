"""Thick slices: the brightest, darkest or mean value through a few millimetres."""

from typing import Literal, NamedTuple

import numpy as np

from viewer.imaging.image import Pixels
from viewer.imaging.series import Series

Mode = Literal["MIP", "MinIP", "Average"]
MODES: tuple[Mode, ...] = ("MIP", "MinIP", "Average")
THICKNESSES_MM = (3, 5, 8, 10, 15, 20, 30)


class Slab(NamedTuple):
    mode: Mode
    thickness_mm: float

    def __str__(self) -> str:
        return f"{self.mode} {self.thickness_mm:g} mm"


def project(layers: Pixels, mode: Mode) -> Pixels:
    """Along the first axis."""
    if mode == "Average":
        return np.asarray(layers.mean(axis=0, dtype=np.float32))
    return np.asarray(layers.max(axis=0) if mode == "MIP" else layers.min(axis=0))


def slab_of_slices(series: Series, index: int, slab: Slab) -> Pixels | None:
    """Over the slices whose centres lie within the slab; None until they are all loaded."""
    if series.stack.offsets_mm is None:
        return None
    distances = np.abs(np.subtract(series.stack.offsets_mm, series.stack.offsets_mm[index]))
    within = np.flatnonzero(distances <= slab.thickness_mm / 2 + 1e-3)
    chosen = slice(within[0], within[-1] + 1)
    return project(series.volume[chosen], slab.mode) if series.loaded[chosen].all() else None
