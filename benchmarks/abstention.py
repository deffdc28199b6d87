"""Where the pneumonia model answers and where it abstains, against radiologists' masks."""

from collections import Counter
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.masked_slices import SPACING_MM, masked_slices
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.opinion.consult import read_rectangle
from viewer.opinion.library import find_model
from viewer.opinion.model import load_model

SIDES = (8, 14, 24, 40)


def squares_inside(mask, random, per_size):
    for side in SIDES:
        centres = np.argwhere(ndimage.uniform_filter(mask.astype(float), side, mode="constant") > 0.999)
        for y, x in centres[random.integers(len(centres), size=per_size)].tolist() if len(centres) else []:
            yield Rect(x - side // 2, y - side // 2, side, side)


def answer_counts(slices, per_size=5):
    """(answered, tried) by where the square lies."""
    model = load_model(find_model("pneumonia"))
    random, answered, tried = np.random.default_rng(1), Counter(), Counter()
    for hu, body, lungs, opacities in slices:
        image = Image(hu, has_hu=True, spacing_mm=SPACING_MM, clipped=True)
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
    slices = [each for patient in masked_slices(data).values() for each in patient]
    for site, (answered, tried) in answer_counts(slices).items():
        print(f"Squares on {site}: answered {answered} of {tried} ({answered / tried:.1%})")
