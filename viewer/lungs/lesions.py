"""The opacities of neighbouring slices joined into lesions, each with the rectangle to offer for it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from viewer.imaging.image import Mask
from viewer.imaging.rect import Rect
from viewer.lungs.cells import Labels
from viewer.lungs.kernels import largest_rectangle
from viewer.lungs.levels import Levels
from viewer.lungs.opacities import CONSOLIDATION
from viewer.lungs.parenchyma import Parenchyma
from viewer.progress import Progress

# Within this of the ribs is the periphery: about the outer third of an adult's lung.
PERIPHERY_MM = 20
MIN_LENGTH_MM = 4.5
MIN_RECTANGLE_MM, MAX_ASPECT = 6, 2.5
# A nodule is at most 30 mm; the rest allows for the blur of its outline.
NODULE_MM, NODULE_ROUNDNESS, NODULE_MARGIN_MM = 36, 0.6, 2
NODULE_LENGTHS = 0.4, 2.0
# The score is a half at this rectangle's side, or this nodule's diameter, where contrast is full.
HALF_SCORE_MM, FULL_CONTRAST_HU = 10, 150


@dataclass(frozen=True, eq=False)
class Lesion:
    # By level, in the cells of that level's parenchyma.
    parts: dict[int, Mask]
    level: int
    # In the cells of the whole slice; None where no rectangle fits inside.
    rect: Rect | None
    is_nodule: bool
    side: int
    diameter_mm: float
    hu: float
    solid_share: float
    peripheral_share: float
    # From 0 at the front of the lungs to 1 at their back.
    backness: float
    score: float


def find_lesions(
    tissues: Mapping[int, Parenchyma],
    labels: Mapping[int, Labels],
    opaque_hu: float,
    levels: Levels,
    progress: Progress,
) -> list[Lesion]:
    """Best first."""
    lesions = []
    for parts in _connected(tissues, labels, levels):
        progress.check()
        length = float(levels.spans_mm[list(parts)].sum()) if levels.are_contiguous else None
        if length is None or length >= MIN_LENGTH_MM or max(map(np.count_nonzero, parts.values())) > 100:
            lesions.append(_measured(parts, length, tissues, labels, opaque_hu))
    return sorted(lesions, key=lambda lesion: -lesion.score)


def _connected(
    tissues: Mapping[int, Parenchyma], labels: Mapping[int, Labels], levels: Levels
) -> Iterator[dict[int, Mask]]:
    """No lesion spans both lungs, or a gap in the series."""
    shape = np.max([(tissue.box.bottom, tissue.box.right) for tissue in tissues.values()], axis=0)
    groups: list[dict[int, Mask]] = []
    owners = np.full(shape, -1)
    merged_into: list[int] = []

    def root(number: int) -> int:
        while merged_into[number] != number:
            number = merged_into[number]
        return number

    for level in sorted(tissues):
        tissue, below, owners = tissues[level], owners, np.full(shape, -1)
        touches = levels.are_contiguous and level - 1 in tissues and level - 1 in levels.neighbours(level, 0)
        for side in np.unique(tissue.sides[labels[level] > 0]):
            patches, count = ndimage.label((labels[level] > 0) & (tissue.sides == side))
            for patch in (patches == number for number in range(1, count + 1)):
                own = len(groups)
                groups.append({level: patch})
                merged_into.append(own)
                owners[tissue.box.slices][patch] = own
                under = np.unique(below[tissue.box.slices][patch]).tolist() if touches else []
                for other in {root(number) for number in under if number >= 0} - {own}:
                    merged_into[other] = own
                    for at, part in groups[other].items():
                        groups[own][at] = groups[own][at] | part if at in groups[own] else part
                    groups[other] = {}
    return filter(None, groups)


def _measured(
    parts: dict[int, Mask],
    length_mm: float | None,
    tissues: Mapping[int, Parenchyma],
    labels: Mapping[int, Labels],
    opaque_hu: float,
) -> Lesion:
    def total(chosen: Mapping[int, Mask]) -> int:
        return sum(int(np.count_nonzero(chosen[level])) for level in parts)

    level = max(parts, key=lambda at: np.count_nonzero(parts[at]))
    cells, size = tissues[level].cells, total(parts)
    diameter = _diameter_mm(parts[level], tissues[level])
    roundness = np.count_nonzero(parts[level]) * cells.mm2 / (math.pi * diameter**2 / 4)
    is_nodule = diameter <= NODULE_MM and roundness >= NODULE_ROUNDNESS
    if length_mm is not None:
        is_nodule &= NODULE_LENGTHS[0] <= length_mm / diameter <= NODULE_LENGTHS[1]
    if is_nodule:
        inside = Rect.around(parts[level])
        rect, size_mm = (
            inside.grown(math.ceil(NODULE_MARGIN_MM / max(cells.mm))).within(parts[level].shape),
            diameter / 2,
        )
    else:
        inner = {at: _largest_inside(part, tissues[at]) for at, part in parts.items()}
        level = max(inner, key=lambda at: inner[at].width * inner[at].height)
        rect = inner[level]
        size_mm = math.sqrt(rect.width * rect.height * cells.mm2)
    tissue, part = tissues[level], parts[level]
    fits = min(rect.width * cells.mm[1], rect.height * cells.mm[0]) >= MIN_RECTANGLE_MM
    hu = float(np.median(tissue.hu[rect.slices] if fits and not is_nodule else tissue.hu[part]))
    return Lesion(
        parts,
        level,
        rect.moved(tissue.box.x, tissue.box.y) if fits else None,
        bool(is_nodule),
        side=int(tissue.sides[part][0]),
        diameter_mm=diameter,
        hu=hu,
        solid_share=total({at: labels[at][parts[at]] == CONSOLIDATION for at in parts}) / size,
        peripheral_share=total({at: tissues[at].depth_mm[parts[at]] < PERIPHERY_MM for at in parts}) / size,
        backness=(rect.y + rect.height / 2) / len(part),
        score=size_mm / (size_mm + HALF_SCORE_MM) * float(np.clip((hu - opaque_hu) / FULL_CONTRAST_HU, 0, 1)),
    )


def _diameter_mm(part: Mask, tissue: Parenchyma) -> float:
    angles = np.linspace(0, np.pi, 12, endpoint=False)
    along = np.argwhere(part) * tissue.cells.mm @ [np.sin(angles), np.cos(angles)]
    return float(np.ptp(along, axis=0).max() + min(tissue.cells.mm))


def _largest_inside(part: Mask, tissue: Parenchyma) -> Rect:
    """Clear of the chest wall, whose edge would pass for texture."""
    down, across = tissue.cells.mm
    inside = part & tissue.cells.shrunk(tissue.lung, max(down, across))
    return Rect(*largest_rectangle(inside, down / across, MAX_ASPECT))
