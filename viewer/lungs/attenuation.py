"""What the HU inside a rectangle say about lung tissue."""

from typing import NamedTuple

import numpy as np

from viewer.errors import InputError
from viewer.imaging.image import Image, Pixels
from viewer.imaging.marks import Mark, size_text
from viewer.imaging.rect import Rect

# Aerated lung lies below the first, ground glass between the two, consolidation from the second.
GROUND_GLASS_HU = -750
CONSOLIDATION_HU = -300


class Shares(NamedTuple):
    """Fractions of the pixels, by HU alone: a vessel counts as consolidation."""

    aerated: float
    ground_glass: float
    consolidation: float


def attenuation_shares(hu: Pixels) -> Shares:
    aerated = np.count_nonzero(hu < GROUND_GLASS_HU)
    dense = np.count_nonzero(hu >= CONSOLIDATION_HU)
    return Shares(*(int(count) / hu.size for count in (aerated, hu.size - aerated - dense, dense)))


def describe_rectangle(image: Image, rect: Rect, in_lung: bool = True) -> list[str]:
    """Lines for beside a rectangle: its size, mean ± SD (population), and shares.

    Outside the lung the same shares go by their HU, so that a heart is never called consolidation.
    """
    size = size_text(Mark("opacity", rect), image.spacing_mm)
    try:
        values = image.crop(rect)
    except InputError:
        return [size, "Outside the reconstructed field"]
    lines = [size]
    mean, sd = float(values.mean(dtype=np.float64)), float(values.std(dtype=np.float64))
    if not image.has_hu:
        return [*lines, f"{mean:.5g} ± {sd:.4g} (not HU)"]
    names = ["aerated", "ground glass", "consolidation"]
    if not in_lung:
        names = [f"< {GROUND_GLASS_HU} HU", "between", f"≥ {CONSOLIDATION_HU} HU"]
    lines.append(f"{round(mean)} ± {sd:.0f} HU")
    lines += [f"{share:.0%} {name}" for share, name in zip(attenuation_shares(values), names, strict=True)]
    return [line.replace("-", "−") for line in lines]
