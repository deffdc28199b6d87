"""Lesions as rectangles for a reader to accept or reject."""

from collections.abc import Iterable
from dataclasses import dataclass

from viewer.imaging.rect import Rect
from viewer.lungs.cells import Cells
from viewer.lungs.lesions import Lesion
from viewer.lungs.levels import Levels
from viewer.lungs.mask import RIGHT

# The shares of soft tissue up to which a lesion is ground glass, and from which it is solid.
MIXED_SHARES = 0.1, 0.6
_PATTERNS = {
    "opacity": ("Ground-glass opacity", "Ground glass with consolidation", "Consolidation"),
    "nodule": ("Ground-glass nodule", "Part-solid nodule", "Solid nodule"),
}


@dataclass(frozen=True)
class Suggestion:
    """`rect` lies inside an "opacity" or around a "nodule". `score` ranks, from 0 to 1; it is no probability."""

    index: int
    rect: Rect
    kind: str
    score: float
    description: str


def suggestions_for(
    lesions: Iterable[Lesion],
    levels: Levels,
    cells: Cells,
    min_score: float,
    lung_span_mm: tuple[float, float] | None,
) -> list[Suggestion]:
    """`lung_span_mm` is the height of the lungs' base and apex, where the scan shows both."""
    suggestions = []
    for lesion in lesions:
        if lesion.rect and (lesion.is_nodule or lesion.score >= min_score):
            kind = "nodule" if lesion.is_nodule else "opacity"
            pattern = _PATTERNS[kind][sum(lesion.solid_share >= share for share in MIXED_SHARES)]
            place = _place(lesion, float(levels.heights_mm[lesion.level]), lung_span_mm)
            words = f"{pattern}, {place}; about {lesion.diameter_mm:.0f} mm, {lesion.hu:z.0f} HU"
            rect = levels.stored_rect(cells.in_pixels(lesion.rect))
            suggestions.append(
                Suggestion(
                    levels.middle_slice(lesion.level), rect, kind, lesion.score, words.replace(" -", " −")
                )
            )
    return suggestions


def _place(lesion: Lesion, height_mm: float, lung_span_mm: tuple[float, float] | None) -> str:
    """By zones, since fissures are not found."""
    zone = "lung"
    if lung_span_mm:
        base, apex = lung_span_mm
        zone = _third((height_mm - base) / (apex - base or 1), "lower zone", "middle zone", "upper zone")
    words = [
        f"{'right' if lesion.side == RIGHT else 'left'} {zone}",
        _third(lesion.backness, "anterior", "", "posterior"),
        _third(lesion.peripheral_share, "central", "", "peripheral"),
    ]
    return ", ".join(filter(None, words))


def _third(share: float, *names: str) -> str:
    return names[min(int(3 * share), 2)]
