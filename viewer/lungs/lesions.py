"""The opacities of neighbouring slices joined into lesions, each with the rectangle to offer for it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from viewer.imaging.image import Mask
from viewer.imaging.rect import Rect
from viewer.lungs.attenuation import CONSOLIDATION_HU
from viewer.lungs.cells import Cells, Labels, pieces_of, tally
from viewer.lungs.kernels import largest_rectangle
from viewer.lungs.levels import Levels
from viewer.lungs.opacities import CONSOLIDATION, NOISE_HU, Cores
from viewer.lungs.parenchyma import Parenchyma
from viewer.progress import Progress

# Within this of the ribs is the periphery: about the outer third of an adult's lung.
PERIPHERY_MM, SUBPLEURAL_MM = 20, 5
# A lesion's largest core must be this large; crossing vessels leave smaller ones.
MIN_CORE_MM2 = 12
# A rectangle keeps out of the fringe: what is this much fainter than the lesion.
FRINGE_HU = 120
MIN_RECTANGLE_MM, MAX_ASPECT = 7, 2.5
# A nodule is at most 30 mm; the rest allows for the blur of its outline.
NODULE_MM, NODULE_ROUNDNESS, NODULE_MARGIN_MM = 34, 0.45, 3
# Its length along the patient, in diameters.
NODULE_LENGTHS = 0.4, 2.0
# Its outline is drawn halfway up from the lung, but no higher than this, to keep a rim of ground glass.
OUTLINE_HU = -600
# Ground glass that goes on this far above or below a solid nodule is a lesion of its own.
APART_MM, SOLID_MM2 = 12, 30
# Each of these halves the score.
HALF_SCORE_CORE_MM3, HALF_SCORE_HU = 150, 30
# A nodule has little room for a core, and its shape has already vouched for it.
MIN_NODULE_SCORE = 0.3
# What a slice without neighbours counts for.
LONE_SLICE_MM = 4
# Confluent disease is offered once for each stretch of this length.
STRETCH_MM = 40

# By level, in the cells of that level's parenchyma.
Parts = dict[int, Mask]


class ReadLevel(NamedTuple):
    tissue: Parenchyma
    cores: Cores
    labels: Labels


@dataclass(frozen=True, eq=False)
class Lesion:
    parts: Parts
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


def find_lesions(read: Mapping[int, ReadLevel], levels: Levels, progress: Progress) -> list[Lesion]:
    """Best first."""
    lesions = []
    for whole in _connected(read, levels):
        progress.check()
        for parts in _in_stretches(whole, levels) or _nodules_apart(whole, read, levels):
            cores = [_mm2(part & read[at].cores.cells, read[at]) for at, part in parts.items()]
            if max(cores) >= MIN_CORE_MM2:
                spans = levels.spans_mm[list(parts)] if levels.are_contiguous else [LONE_SLICE_MM]
                lesions.append(_measured(parts, float(np.dot(cores, spans)), read, levels))
    lesions = [each for each in lesions if not each.is_nodule or each.score >= MIN_NODULE_SCORE]
    return sorted(lesions, key=lambda lesion: -lesion.score)


def _mm2(cells: Mask, level: ReadLevel) -> float:
    return np.count_nonzero(cells) * level.tissue.cells.mm2


def _connected(read: Mapping[int, ReadLevel], levels: Levels) -> Iterator[Parts]:
    """No lesion spans a gap in the series."""
    shape = np.max([(each.tissue.box.bottom, each.tissue.box.right) for each in read.values()], axis=0)
    groups: list[Parts] = []
    owners = np.full(shape, -1)
    merged_into: list[int] = []

    def root(number: int) -> int:
        while merged_into[number] != number:
            number = merged_into[number]
        return number

    for level, (tissue, _, labels) in sorted(read.items()):
        below, owners = owners, np.full(shape, -1)
        touches = levels.are_contiguous and level - 1 in read and level - 1 in levels.neighbours(level, 0)
        for side in np.unique(tissue.sides[labels > 0]):
            patches, count = pieces_of((labels > 0) & (tissue.sides == side))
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


def _in_stretches(parts: Parts, levels: Levels) -> list[Parts]:
    """Empty unless the lesion is at least two stretches long."""
    count = min(int(levels.spans_mm[list(parts)].sum() // STRETCH_MM), len(parts))
    stretches = np.array_split(sorted(parts), count) if count > 1 else []
    return [{at: parts[at] for at in stretch.tolist()} for stretch in stretches]


def _nodules_apart(parts: Parts, read: Mapping[int, ReadLevel], levels: Levels) -> list[Parts]:
    """A solid nodule and a ground-glass one that touch end to end are two."""
    if max(_mm2(part, read[at]) for at, part in parts.items()) > NODULE_MM**2:
        return [parts]

    def is_solid(at: int) -> bool:
        return _mm2(read[at].labels[parts[at]] == CONSOLIDATION, read[at]) >= SOLID_MM2

    pieces: list[list[int]] = [[]]
    for solid, run in ((solid, list(run)) for solid, run in groupby(sorted(parts), is_solid)):
        if not solid and levels.spans_mm[run].sum() >= APART_MM:
            pieces += [run, []]
        else:
            pieces[-1] += run
    apart = [{at: parts[at] for at in piece} for piece in pieces if piece]
    return apart if len(apart) > 1 and all(_as_nodule(each, read, levels) for each in apart) else [parts]


def _as_nodule(parts: Parts, read: Mapping[int, ReadLevel], levels: Levels) -> tuple[int, Mask] | None:
    """The level and outline of the lesion's widest section, if the lesion is small and round in every plane."""
    if not levels.are_contiguous or max(_mm2(part, read[at]) for at, part in parts.items()) > NODULE_MM**2:
        return None
    peak = max(np.percentile(read[at].tissue.floor_hu[part], 90) for at, part in parts.items())
    outlines = {}
    for at, part in parts.items():
        tissue, cores, _ = read[at]
        outlines[at] = part & (
            tissue.broad_hu > np.minimum((cores.limit_hu + peak) / 2 - NOISE_HU, OUTLINE_HU)
        )
    # Vessels that run into a nodule add to its area, but not to the rectangle that fits inside.
    middle = sorted(parts)[len(parts) // 3 : len(parts) - len(parts) // 3]
    level, room = _roomiest({at: outlines[at] for at in middle}, read)
    tissue = read[level].tissue
    body = tissue.cells.opened(outlines[level], 0.4 * min(room.width, room.height) * min(tissue.cells.mm))
    pieces, count = pieces_of(body)
    if not count:
        return None
    outline = pieces == tally(pieces, body, count).argmax()
    diameter = _diameter_mm(outline, tissue.cells)
    length = levels.spans_mm[list(parts)].sum() / diameter
    is_round = _mm2(outline, read[level]) >= NODULE_ROUNDNESS * math.pi * diameter**2 / 4
    # Ground glass that spreads along the pleura is a patch, however round.
    is_patch = (
        peak < CONSOLIDATION_HU and _mm2(outline & (tissue.depth_mm < SUBPLEURAL_MM), read[level]) > diameter
    )
    fits = diameter <= NODULE_MM and NODULE_LENGTHS[0] <= length <= NODULE_LENGTHS[1]
    return (level, outline) if fits and is_round and not is_patch else None


def _roomiest(parts: Parts, read: Mapping[int, ReadLevel]) -> tuple[int, Rect]:
    inner = {at: _largest_inside(part, read[at].tissue) for at, part in parts.items() if part.any()}
    return max(
        inner.items(), key=lambda item: item[1].width * item[1].height, default=(min(parts), Rect(0, 0, 0, 0))
    )


def _measured(parts: Parts, core_mm3: float, read: Mapping[int, ReadLevel], levels: Levels) -> Lesion:
    def share(chosen: Parts) -> float:
        return float(np.concatenate(list(chosen.values())).mean())

    cells = read[min(parts)].tissue.cells
    if nodule := _as_nodule(parts, read, levels):
        level, inside = nodule
        rect = Rect.around(inside).grown(round(NODULE_MARGIN_MM / max(cells.mm))).within(inside.shape)
        diameter = _diameter_mm(inside, cells)
    else:
        level, rect = _roomiest(parts, read)
        inside = parts[level]
        diameter = _diameter_mm(max(parts.values(), key=np.count_nonzero), cells)
    tissue, sections = read[level].tissue, {level: inside} if nodule else parts
    fits = min(rect.width * cells.mm[1], rect.height * cells.mm[0]) >= MIN_RECTANGLE_MM
    hu = float(np.median(tissue.hu[rect.slices] if fits and not nodule else tissue.hu[inside]))
    contrast = max(hu - float(read[level].cores.limit_hu[rect.y + rect.height // 2, 0]), 0)
    return Lesion(
        parts,
        level,
        rect.moved(tissue.box.x, tissue.box.y) if fits else None,
        is_nodule=nodule is not None,
        side=int(tissue.sides[inside][0]),
        diameter_mm=diameter,
        hu=hu,
        solid_share=share({at: read[at].labels[part] == CONSOLIDATION for at, part in sections.items()}),
        peripheral_share=share(
            {at: read[at].tissue.depth_mm[part] < PERIPHERY_MM for at, part in parts.items()}
        ),
        backness=(rect.y + rect.height / 2) / len(inside),
        score=core_mm3 / (core_mm3 + HALF_SCORE_CORE_MM3) * contrast / (contrast + HALF_SCORE_HU),
    )


def _diameter_mm(part: Mask, cells: Cells) -> float:
    angles = np.linspace(0, np.pi, 12, endpoint=False)
    along = np.argwhere(part) * cells.mm @ [np.sin(angles), np.cos(angles)]
    return float(np.ptp(along, axis=0).max() + min(cells.mm))


def _largest_inside(part: Mask, tissue: Parenchyma) -> Rect:
    """In the cells of `tissue`, clear of the chest wall, whose edge would pass for texture. It may be empty."""
    down, across = tissue.cells.mm
    inside = part & tissue.cells.shrunk(tissue.lung, max(down, across))
    inside &= tissue.broad_hu > np.median(tissue.broad_hu[part]) - FRINGE_HU
    return Rect(*largest_rectangle(inside, down / across, MAX_ASPECT))
