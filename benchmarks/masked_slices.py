"""The slices that radiologists masked, scaled to HU."""

import csv
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
from scipy import ndimage

# The pictures state neither; this is a 360 mm field.
SPACING_MM = (0.8, 0.8)
SOFT_TISSUE_HU = 30


class MaskedSlice(NamedTuple):
    hu: np.ndarray
    body: np.ndarray
    lungs: np.ndarray
    opacities: np.ndarray


def masked_slices(data: Path) -> dict[str, list[MaskedSlice]]:
    """By patient; empty, with a message, without the data."""
    folder, patients = data / "cohorts" / "opacity-masks", defaultdict(list)
    if not folder.is_dir():
        print(f"Skipped: it needs cohorts/opacity-masks in {data}.")
        return {}
    with (folder / "slices.csv").open() as table:
        for row in csv.DictReader(table):
            grey, lungs, opacities = (
                np.asarray(PIL.Image.open(folder / row[c])) for c in ("image", "lungs", "opacities")
            )
            patients[row["patient"]].append(
                MaskedSlice(*estimated_hu(grey.astype(float)), lungs > 0, opacities > 0)
            )
    return patients


def estimated_hu(grey):
    """The pictures have no HU: air around the patient and soft tissue fix the scale. No mask is used."""
    body = ndimage.binary_fill_holes(grey > 150)
    air = np.median(grey[~ndimage.binary_dilation(body, iterations=5) & (grey > 0)])
    soft = np.percentile(grey[grey > 150], 60)
    return -1000 + (grey - air) * (1000 + SOFT_TISSUE_HU) / (soft - air), body
