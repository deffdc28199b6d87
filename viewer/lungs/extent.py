"""How much of each lung is diseased, and where."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from viewer.lungs.cells import Labels
from viewer.lungs.lesions import PERIPHERY_MM
from viewer.lungs.levels import Levels
from viewer.lungs.mask import LEFT, RIGHT
from viewer.lungs.opacities import CONSOLIDATION, GROUND_GLASS
from viewer.lungs.parenchyma import Parenchyma

# A lung counts as involved from this share.
INVOLVED_SHARE = 0.002
# The scan stops short if its first or last slice holds this share of the largest cross-section of lung.
CUT_OFF_SHARE = 0.15
PREDOMINANT_SHARE = 0.6


class SideExtent(NamedTuple):
    """`ground_glass` and `consolidation` are shares of this lung's volume."""

    volume_ml: float
    ground_glass: float
    consolidation: float

    @property
    def involved(self) -> bool:
        return self.ground_glass + self.consolidation >= INVOLVED_SHARE


class Extent(NamedTuple):
    """Nodules are counted, and left out of the shares."""

    right: SideExtent
    left: SideExtent
    # Of the opacities' volume, within `PERIPHERY_MM` of the ribs; 0 where there are none.
    peripheral_share: float
    nodules: int
    covers_lungs: bool
    # False where slices lie far apart or could not be read.
    is_contiguous: bool

    @property
    def bilateral(self) -> bool:
        return self.right.involved and self.left.involved


def measure_extent(
    tissues: Mapping[int, Parenchyma], labels: Mapping[int, Labels], levels: Levels, nodules: int
) -> Extent:
    ml, areas, peripheral = np.zeros((3, 3)), np.zeros(len(levels)), 0.0
    for level, tissue in tissues.items():
        cell_ml = tissue.cells.mm2 * levels.spans_mm[level] / 1000
        ml += cell_ml * np.bincount((3 * tissue.sides + labels[level]).ravel(), minlength=9).reshape(3, 3)
        peripheral += cell_ml * np.count_nonzero(tissue.depth_mm[labels[level] > 0] < PERIPHERY_MM)
        areas[level] = np.count_nonzero(tissue.sides)

    def of(side: int) -> SideExtent:
        volume = float(ml[side].sum())
        return SideExtent(
            volume, *(float(ml[side, kind]) / (volume or 1) for kind in (GROUND_GLASS, CONSOLIDATION))
        )

    return Extent(
        of(RIGHT),
        of(LEFT),
        float(peripheral / (ml[:, GROUND_GLASS:].sum() or 1)),
        nodules,
        covers_lungs=bool(max(areas[0], areas[-1]) < CUT_OFF_SHARE * areas.max()),
        is_contiguous=not levels.has_gaps,
    )


def describe_extent(extent: Extent) -> list[str]:
    sides = {"Right": extent.right, "Left": extent.left}
    lines = [
        f"{name} lung {_volume(side.volume_ml)}: {_percent(side.ground_glass)} ground glass, "
        f"{_percent(side.consolidation)} consolidation"
        if side.volume_ml
        else f"{name} lung not found"
        for name, side in sides.items()
    ]
    if involved := [name for name, side in sides.items() if side.involved]:
        share = extent.peripheral_share
        spread = "peripheral and central"
        if max(share, 1 - share) >= PREDOMINANT_SHARE:
            spread = "mainly peripheral" if share > 0.5 else "mainly central"
        where = "Bilateral" if extent.bilateral else f"{involved[0]} lung only"
        lines.append(f"{where}, {spread}: {share:.0%} within {PERIPHERY_MM} mm of the chest wall")
    else:
        lines.append(f"Opacities fill under {INVOLVED_SHARE:.1%} of either lung")
    if extent.nodules:
        lines.append(f"Not counted: {extent.nodules} possible nodule{'s' * (extent.nodules > 1)}")
    if not extent.covers_lungs:
        lines.append("The scan covers only part of the lungs")
    if not extent.is_contiguous:
        lines.append("Volumes are estimated across gaps between slices")
    return lines


def _volume(ml: float) -> str:
    return f"{ml / 1000:.2f} L" if ml >= 100 else f"{ml:.0f} mL"


def _percent(share: float) -> str:
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"
