"""What the HU inside a rectangle say about lung tissue."""

from typing import NamedTuple

import numpy as np

from viewer.errors import InputError
from viewer.imaging.image import Image, Pixels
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


def size_text(spacing_mm: tuple[float, float] | None, rect: Rect) -> str:
    size = rect.size_mm(spacing_mm)
    return f"{size[0]:.1f} × {size[1]:.1f} mm" if size else f"{rect.width} × {rect.height} pixels"


def describe_rectangle(image: Image, rect: Rect) -> list[str]:
    """Lines for beside a rectangle: its size, mean ± SD (population), and shares."""
    try:
        values = image.crop(rect)
    except InputError:
        return [size_text(image.spacing_mm, rect), "Outside the reconstructed field"]
    lines = [size_text(image.spacing_mm, rect)]
    mean, sd = float(values.mean(dtype=np.float64)), float(values.std(dtype=np.float64))
    if not image.has_hu:
        return [*lines, f"{mean:.5g} ± {sd:.4g} (not HU)"]
    aerated, ground_glass, consolidation = attenuation_shares(values)
    return [
        *lines,
        f"{round(mean)} ± {sd:.0f} HU".replace("-", "−"),
        f"{aerated:.0%} aerated",
        f"{ground_glass:.0%} ground glass",
        f"{consolidation:.0%} consolidation",
    ]
