"""The lungs and opacities of a whole series: overlays, suggestions and extent."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from viewer.arrays import Values
from viewer.imaging.rect import Rect
from viewer.imaging.series import Series
from viewer.lungs.cells import Cells, Labels, resampled
from viewer.lungs.continuity import cores_in_context, joined_up, with_cores_beside
from viewer.lungs.coverage import check_lungs_found, cuts_lungs
from viewer.lungs.extent import Extent, describe_extent, measure_extent
from viewer.lungs.lesions import ReadLevel, find_lesions
from viewer.lungs.levels import Levels
from viewer.lungs.mask import LEFT, RIGHT, find_lungs
from viewer.lungs.opacities import CONSOLIDATION, GROUND_GLASS, Thresholds, aerated_level, opacities_around
from viewer.lungs.parenchyma import read_parenchyma
from viewer.lungs.suggestions import Suggestion, suggestions_for
from viewer.progress import Progress

__all__ = ["Extent", "Suggestion", "Survey", "describe_extent", "survey_levels", "survey_lungs"]

T = TypeVar("T")

# Much of the work holds Python's lock, so more would only wait.
_MAX_THREADS = 2


class _Planes(NamedTuple):
    box: Rect
    sides: Labels
    labels: Labels


@dataclass(frozen=True, eq=False)
class Survey:
    # Best first.
    suggestions: list[Suggestion]
    extent: Extent
    # (slices, 2): the shares of each slice's lung that are ground glass and consolidation.
    profile: Values
    _levels: Levels
    _cells: Cells
    _planes: dict[int, _Planes]

    def labels(self, index: int) -> Labels:
        """For each pixel of a slice: 0, `GROUND_GLASS` or `CONSOLIDATION`."""
        return self._in_pixels(index, lambda planes: planes.labels)

    def lungs(self, index: int) -> Labels:
        """For each pixel of a slice: 0, `RIGHT` or `LEFT`."""
        return self._in_pixels(index, lambda planes: planes.sides)

    def _in_pixels(self, index: int, choose: Callable[[_Planes], Labels]) -> Labels:
        upright = np.zeros(self._levels.shape, np.uint8)
        if (planes := self._planes.get(index)) and (grid := choose(planes)).any():
            used = Rect.around(grid > 0).grown(1).within(grid.shape)
            grid = grid[used.slices]
            part = upright[self._cells.in_pixels(used.moved(planes.box.x, planes.box.y)).slices]
            # Interpolated, so that outlines do not show the cells.
            either, twos = (resampled(mask, self._cells.step, part.shape) for mask in (grid > 0, grid == 2))
            part[...] = (either >= 0.5) * (1 + (2 * twos > either))
        return self._levels.as_stored(upright)


def survey_lungs(series: Series, progress: Progress | None = None) -> Survey:
    """Raises `InputError` with the cause unless the series is a loaded axial CT that shows lung."""
    return survey_levels(Levels.of(series), progress)


def survey_levels(
    levels: Levels, progress: Progress | None = None, thresholds: Thresholds | None = None
) -> Survey:
    progress, thresholds = progress or Progress(), thresholds or Thresholds()
    spacing = levels.spacing_mm
    progress.begin("Finding the lungs", len(levels))
    alone = _each(range(len(levels)), lambda level: find_lungs(levels.pixels(level), spacing), progress)
    masks = joined_up(list(alone.values()), levels)
    is_cut = cuts_lungs(masks, levels)
    check_lungs_found(masks, levels, is_cut)

    progress.begin("Finding opacities", 3 * len(levels))
    read = _each(
        range(len(levels)), lambda at: read_parenchyma(levels.pixels(at), spacing, masks[at]), progress
    )
    tissues = {level: tissue for level, tissue in read.items() if tissue}
    progress.advance(2 * (len(levels) - len(tissues)))
    # By the denser lung: air trapped in one must not make the other look diseased.
    opaque_hu = thresholds.opaque_hu(max(aerated_level(tissues.values(), side) for side in (RIGHT, LEFT)))
    cores = _each(tissues, lambda at: cores_in_context(at, tissues, masks, levels, opaque_hu), progress)
    found = _each(
        tissues,
        lambda at: opacities_around(tissues[at], with_cores_beside(at, tissues, cores, levels)),
        progress,
    )
    lesions = find_lesions(
        {at: ReadLevel(tissues[at], cores[at], found[at]) for at in tissues}, levels, progress
    )
    shown, counted = ({level: np.zeros_like(labels) for level, labels in found.items()} for _ in range(2))
    for lesion in lesions:
        for level, part in lesion.parts.items():
            for labels in [shown] if lesion.is_nodule else [shown, counted]:
                labels[level][part] = found[level][part]

    extent = measure_extent(tissues, counted, levels, sum(lesion.is_nodule for lesion in lesions))
    span = float(levels.heights_mm[min(tissues)]), float(levels.heights_mm[max(tissues)])
    cells = tissues[min(tissues)].cells
    profile = np.zeros((len(levels.volume), 2))
    planes: dict[int, _Planes] = {}
    for level, tissue in tissues.items():
        counts = [np.count_nonzero(shown[level] == kind) for kind in (GROUND_GLASS, CONSOLIDATION)]
        profile[levels.slices[level]] = np.divide(counts, np.count_nonzero(tissue.sides))
        planes |= dict.fromkeys(levels.slices[level], _Planes(tissue.box, tissue.sides, shown[level]))
    suggestions = suggestions_for(
        lesions, levels, cells, thresholds.min_score, span if extent.covers_lungs else None
    )
    if is_cut:
        extent = extent._replace(covers_lungs=False)
    return Survey(suggestions, extent, profile, levels, cells, planes)


def _each(levels: Iterable[int], work: Callable[[int], T], progress: Progress) -> dict[int, T]:
    def one(level: int) -> tuple[int, T]:
        progress.advance()
        return level, work(level)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        return dict(pool.map(one, levels))
