"""The Fleischner Society's 2017 advice for incidental nodules. No model's opinion enters here."""

from collections.abc import Sequence
from typing import NamedTuple

from viewer.imaging.marks import whole_mm
from viewer.lungs.nodules.confirmed import THIN_SECTION_MM, Confirmed, Risk

CITATION = "Fleischner Society 2017 (doi 10.1148/radiol.2017161659)"
CONDITIONS = (
    "For incidental nodules from age 35. Not for screening (which needs Lung-RADS), "
    "known cancer or immunosuppression."
)
MASS_ABOVE_MM = 30
SUSPICIOUS_SOLID_PART_MM = 6


class Cell(NamedTuple):
    # Months to the first step at the latest; it ranks the cells, the most urgent first.
    months: int
    low_risk: str
    # Where it differs.
    high_risk: str = ""


_NONE = Cell(99, "No routine follow-up.")
_OPTIONAL = Cell(98, _NONE.low_risk, "Optional CT at 12 months.")
_SOLID_6_TO_8 = Cell(
    12, "CT at 6–12 months, then consider CT at 18–24 months.", "CT at 6–12 months, then CT at 18–24 months."
)
_SOLID_OVER_8 = Cell(3, "Consider CT at 3 months, PET/CT or tissue sampling.")
_SOLIDS = Cell(
    6, "CT at 3–6 months, then consider CT at 18–24 months.", "CT at 3–6 months, then CT at 18–24 months."
)
_GROUND_GLASS = Cell(12, "CT at 6–12 months to confirm persistence, then CT every 2 years until 5 years.")
_PART_SOLID = Cell(
    6,
    "CT at 3–6 months to confirm persistence. If unchanged with a solid part under 6 mm, CT yearly for 5 years.",
)
_SMALL_SUBSOLIDS = Cell(6, "CT at 3–6 months. If stable, consider CT at 2 and 4 years.")
_SUBSOLIDS = Cell(6, "CT at 3–6 months, then manage by the most suspicious nodule.")
_MASS = Cell(0, "Over 30 mm it is a mass: it needs work-up, and the follow-up table does not apply.")
_BENIGN = Cell(100, "No follow-up.")

_BANDS = ("under 6 mm", "6–8 mm", "over 8 mm")
TABLE = {
    "single solid nodule": (_OPTIONAL, _SOLID_6_TO_8, _SOLID_OVER_8),
    "multiple solid nodules": (_OPTIONAL, _SOLIDS, _SOLIDS),
    "single ground-glass nodule": (_NONE, _GROUND_GLASS, _GROUND_GLASS),
    "single part-solid nodule": (_NONE, _PART_SOLID, _PART_SOLID),
    "multiple subsolid nodules": (_SMALL_SUBSOLIDS, _SUBSOLIDS, _SUBSOLIDS),
}
_ROW_OF_ONE = {
    "solid": "single solid nodule",
    "non-solid": "single ground-glass nodule",
    "part-solid": "single part-solid nodule",
}


class Advice(NamedTuple):
    text: str
    # The row and column that it comes from.
    basis: str
    # The index of the nodule that governs.
    governing: int
    remarks: list[str]
    # What asks for more than the table does. It is to be read first.
    urgent: tuple[str, ...] = ()


def advise(nodules: Sequence[Confirmed], risk: Risk) -> Advice:
    """For one scan's nodules, at least one. Solid and subsolid ones are looked up apart; the more urgent governs."""
    sizes = [whole_mm(nodule.mean_diameter_mm) for nodule in nodules]
    ranked = sorted(range(len(nodules)), key=lambda k: -nodules[k].mean_diameter_mm)
    if sizes[ranked[0]] > MASS_ABOVE_MM:
        return Advice(_MASS.low_risk, f"mean diameter {sizes[ranked[0]]} mm", ranked[0], [])
    followed = [k for k in ranked if not nodules[k].benign]
    if not followed:
        return Advice(_BENIGN.low_risk, "benign features", ranked[0], [])
    solid = [k for k in followed if nodules[k].density == "solid"]
    # Of subsolid nodules that reach 6 mm, the one with the largest solid part is the most suspicious.
    subsolid = sorted(
        (k for k in followed if k not in solid), key=lambda k: (sizes[k] < 6, -nodules[k].solid_part_mm)
    )
    found = []
    for group, several in ((solid, "multiple solid nodules"), (subsolid, "multiple subsolid nodules")):
        if group:
            row = several if group[1:] else _ROW_OF_ONE[nodules[group[0]].density]
            band = _band(sizes[group[0]])
            found.append((TABLE[row][band], f"{row}, {_BANDS[band]}", group[0]))
    (cell, basis, governing), *others = sorted(found, key=lambda each: (each[0].months, -sizes[each[2]]))
    remarks = [f"For the {other}: {_words(lesser, risk)}" for lesser, other, _ in others]
    urgent = []
    if solid[1:] and sizes[solid[0]] > 8:
        urgent.append(
            f"The most suspicious nodule governs. For the solid one of {sizes[solid[0]]} mm: {_SOLID_OVER_8.low_risk}"
        )
    if (core := max((whole_mm(nodules[k].solid_part_mm) for k in subsolid), default=0)) > 8:
        urgent.append(f"For the solid part of {core} mm: consider PET/CT, biopsy or resection.")
    if any(whole_mm(nodules[k].solid_part_mm) >= SUSPICIOUS_SOLID_PART_MM for k in subsolid):
        remarks.append("A solid part of 6 mm or more is highly suspicious if it persists.")
    if (thickest := max(nodules[k].thickness_mm or 0 for k in followed)) > THIN_SECTION_MM:
        remarks.append(
            f"Sections of {thickest:g} mm blur size and type; the guideline asks for 1.5 mm or thinner."
        )
    return Advice(_words(cell, risk), basis, governing, remarks, tuple(urgent))


def _band(size_mm: int) -> int:
    return 0 if size_mm < 6 else 1 if size_mm <= 8 else 2


def _words(cell: Cell, risk: Risk) -> str:
    return cell.high_risk if risk == "high" and cell.high_risk else cell.low_risk
