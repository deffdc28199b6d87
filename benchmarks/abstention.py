"""Where the pneumonia model answers and where it abstains, against radiologists' masks."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import PIL.Image
from scipy import ndimage

from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.opinion.consult import read_rectangle
from viewer.opinion.library import find_model
from viewer.opinion.model import load_model

# The pictures state neither; this is a 360 mm field.
PIXEL_MM = 0.8
SIDES = (8, 14, 24, 40)
SOFT_TISSUE_HU = 30


def estimated_hu(grey, lungs):
    """The pictures have no HU: air around the patient and soft tissue fix the scale."""
    body = ndimage.binary_fill_holes(grey > 150)
    air = np.median(grey[~ndimage.binary_dilation(body, iterations=5) & (grey > 0)])
    soft = np.percentile(grey[body & ~lungs], 60)
    return -1000 + (grey - air) * (1000 + SOFT_TISSUE_HU) / (soft - air), body


def squares_inside(mask, random, per_size):
    for side in SIDES:
        centres = np.argwhere(ndimage.uniform_filter(mask.astype(float), side, mode="constant") > 0.999)
        for y, x in centres[random.integers(len(centres), size=per_size)].tolist() if len(centres) else []:
            yield Rect(x - side // 2, y - side // 2, side, side)


def answer_counts(data: Path, per_size=5):
    """(answered, tried) by where the square lies."""
    folder, model = data / "cohorts" / "opacity-masks", load_model(find_model("pneumonia"))
    random, answered, tried = np.random.default_rng(1), Counter(), Counter()
    with (folder / "slices.csv").open() as table:
        rows = list(csv.DictReader(table))
    for row in rows:
        grey, lungs, opacities = (
            np.asarray(PIL.Image.open(folder / row[c])) for c in ("image", "lungs", "opacities")
        )
        lungs, opacities = lungs > 0, opacities > 0
        hu, body = estimated_hu(grey.astype(float), lungs)
        image = Image(hu, has_hu=True, spacing_mm=(PIXEL_MM, PIXEL_MM), clipped=True)
        sites = {
            "opacity": opacities,
            "lung without opacity": lungs & ~ndimage.binary_dilation(opacities, iterations=5),
            "body outside the lung": body & ~ndimage.binary_dilation(lungs, iterations=2),
            "air": ~ndimage.binary_dilation(body | lungs, iterations=2),
        }
        for site, mask in sites.items():
            for rect in squares_inside(mask, random, per_size):
                tried[site] += 1
                answered[site] += read_rectangle(model, image, rect).scores is not None
    return {site: (answered[site], tried[site]) for site in tried}


def run(data: Path):
    if not (data / "cohorts" / "opacity-masks").is_dir():
        print(f"Skipped: it needs cohorts/opacity-masks in {data}.")
        return
    for site, (answered, tried) in answer_counts(data).items():
        print(f"Squares on {site}: answered {answered} of {tried} ({answered / tried:.1%})")
