"""The three cohorts that come from LIDC-IDRI, with one assignment of patients to folds."""

import csv
import hashlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from viewer.imaging.image import Mask
from viewer.imaging.marks import Mark
from viewer.imaging.rect import Rect
from viewer.imaging.roi_table import Roi, map_rois, read_roi_table
from viewer.lungs.nodules.network import Outliner
from viewer.lungs.nodules.outline import Outline, outline_with

FOLDS = 5
# One network for each fold, which has not seen that fold's patients.
NETWORKS = Path(__file__).parent / "networks"


class Nodule(NamedTuple):
    roi: Roi
    consensus: Mask
    # (readers, rows, columns); only those who drew on this slice.
    readers: Mask


def fold_of(patient: str) -> int:
    return hashlib.sha256(patient.encode()).digest()[0] % FOLDS


@cache
def outliner_of(fold: int) -> Outliner:
    return Outliner(NETWORKS / f"outliner-{fold}.onnx")


def unseen_outline(roi: Roi, mark: Mark | None = None) -> Outline:
    return outline_with(outliner_of(fold_of(roi.patient)), roi.image, mark or Mark("nodule", roi.rect))


def rois_of(table: Path) -> list[Roi]:
    rois = map_rois(read_roi_table(table), lambda roi: roi)
    for roi in rois:
        if isinstance(roi, Exception):
            raise roi
    return rois


def nodules(cohorts: Path) -> list[Nodule]:
    masks = np.load(cohorts / "nodules/masks.npz")
    rows = zip(rois_of(cohorts / "nodules/rois.csv"), masks["consensus"], masks["readers"], strict=True)
    return [Nodule(roi, consensus, readers[readers.any(axis=(1, 2))]) for roi, consensus, readers in rows]


def candidates(cohorts: Path) -> list[Roi]:
    return rois_of(cohorts / "candidates/rois.csv")


def with_margins(mask: Mask, margins) -> Rect:
    """A rectangle around `mask`, with (left, top, right, bottom) pixels to spare, within the image."""
    box, (left, top, right, bottom) = Rect.around(mask), map(int, margins)
    return Rect.between(box.x - left, box.y - top, box.right + right, box.bottom + bottom).within(mask.shape)


def cubes(cohorts: Path) -> list[tuple[str, str, np.ndarray, Mask]]:
    """(patient, density, HU, one reader's mask), in voxels of 1 mm."""
    arrays = np.load(cohorts / "nodules-3d/cubes.npz")
    with (cohorts / "nodules-3d/cubes.csv").open() as table:
        rows = zip(csv.DictReader(table), arrays["hu"], arrays["mask"] > 0, strict=True)
        return [(row["patient"], row["density"], hu, mask) for row, hu, mask in rows]
