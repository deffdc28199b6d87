"""Outlines and volumes against LIDC's radiologists, each by a network that has not seen the patient."""

from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from tests.nodule_scans import ellipsoid, read_scan
from training import lidc
from viewer.imaging.image import Image
from viewer.imaging.marks import METHODS, Mark
from viewer.lungs.nodules.outline import outline_with
from viewer.lungs.nodules.regions import heaviest_part
from viewer.lungs.nodules.shape import measure_shape
from viewer.lungs.nodules.volume import find_extent

DENSITIES = ("solid", "part-solid", "non-solid")
# The cohort's usual pixel.
LINE_MM = 0.7


def rectangles(nodules, random):
    def off_centre():
        """Tight on two sides and loose on the others."""
        across, down = (random.permutation([1, random.integers(6, 11)]) for _ in range(2))
        return across[0], down[0], across[1], down[1]

    return {
        "as given": [nodule.roi.rect for nodule in nodules],
        "off centre": [lidc.with_margins(nodule.consensus, off_centre()) for nodule in nodules],
        "margins 5–15": [
            lidc.with_margins(nodule.consensus, random.integers(5, 16, 4)) for nodule in nodules
        ],
    }


def dice(nodule, rect, method):
    """A nodule that gets no outline scores 0."""
    if method == "Otsu":
        patch = nodule.roi.image.pixels[rect.slices]
        mask = heaviest_part(patch > threshold_otsu(patch))
    else:
        outline = lidc.unseen_outline(nodule.roi, Mark("nodule", rect, method=method))
        mask = outline.mask & (not outline.problem)
    return 2 * (mask & nodule.consensus[rect.slices]).sum() / (mask.sum() + nodule.consensus.sum())


def border_level(hu, mask):
    """How dense a mask's outermost pixels are, from 0 (lung) to 1 (its densest)."""
    lung = np.percentile(hu, 20)
    return (np.median(hu[mask & ~ndimage.binary_erosion(mask)]) - lung) / (min(hu[mask].max(), 100) - lung)


def volumes(cohorts, nodules, random):
    errors, inner_errors, levels = [], [], []
    for patient, density, hu, mask in lidc.cubes(cohorts):
        index, outliner = int(mask.sum(axis=(1, 2)).argmax()), lidc.outliner_of(lidc.fold_of(patient))
        mark = Mark("nodule", lidc.with_margins(mask[index], random.integers(1, 6, 4)))
        outline = outline_with(outliner, Image(hu[index], True, (1.0, 1.0)), mark)
        volume = (
            0 if outline.problem else find_extent(hu, range(len(hu)), index, outline, 0, outliner).volume_mm3
        )
        shapes = [measure_shape(plane, (1, 1)) for plane in mask if plane.any()]
        inner = sum(max(s.area_mm2 - LINE_MM * s.perimeter_mm + np.pi * LINE_MM**2, 0) for s in shapes)
        errors.append(volume / mask.sum() - 1)
        inner_errors.append(volume / inner - 1)
        levels += [border_level(hu[index], mask[index])] * (density == "solid")
    for title, each in (
        ("the reader's mask", errors),
        (f"that mask less a {LINE_MM} mm contour line", inner_errors),
    ):
        print(
            f"Volume against {title}: median error {np.median(np.abs(each)):.1%}, median bias {np.median(each):+.1%}"
        )
    solid = [n for n in nodules if n.roi.row.cells["density"] == "solid"]
    consensus = np.median([border_level(n.roi.image.pixels, n.consensus) for n in solid])
    print(
        f"Density of solid masks' borders (lung 0, nodule 1): cubes {np.median(levels):.2f}, consensus {consensus:.2f}"
    )
    for thickness in (1, 2.5, 5):
        spheres = [
            ellipsoid([d] * 3, 30, touch) for d in (6, 8, 12, 20) for touch in ("", "vessel", "pleura")
        ]
        scans = [(read_scan(sphere, random, thickness_mm=thickness), sphere) for sphere in spheres]
        bias = [scan.volume_mm3 / sphere.volume_mm3 - 1 for scan, sphere in scans if scan]
        print(
            f"Spheres of 6 to 20 mm in {thickness} mm sections: median bias {np.median(bias):+.1%} ({len(bias)})"
        )


def run(data: Path):
    nodules, random = lidc.nodules(data / "cohorts"), np.random.default_rng(0)
    density = np.array([nodule.roi.row.cells["density"] for nodule in nodules])
    print(f"Mean Dice of {len(nodules):,} nodules: all, {', '.join(DENSITIES)}")
    for title, rects in rectangles(nodules, random).items():
        for method in (*METHODS, "Otsu"):
            scores = np.array(
                [dice(nodule, rect, method) for nodule, rect in zip(nodules, rects, strict=True)]
            )
            figures = " ".join(
                f"{each.mean():.3f}" for each in (scores, *(scores[density == d] for d in DENSITIES))
            )
            print(f"{title:13} {method:15} {figures}", flush=True)
    volumes(data / "cohorts", nodules, random)
