"""What a reader has confirmed about a nodule. Growth and follow-up rest on this alone."""

import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from viewer.imaging.marks import whole_mm

Density = Literal["solid", "part-solid", "non-solid"]
Benign = Literal["", "calcification", "fat", "perifissural"]
Risk = Literal["low", "high"]
Size = Annotated[float, Meta(gt=0, le=1e8)]

DENSITY_TITLES: dict[Density, str] = {
    "solid": "solid",
    "part-solid": "part-solid",
    "non-solid": "ground glass",
}
BENIGN_TITLES: dict[Benign, str] = {
    "calcification": "benign calcification",
    "fat": "fat",
    "perifissural": "typical perifissural node",
}
THIN_SECTION_MM = 1.5
_BOTH_AXES_FROM_MM = 10


class Confirmed(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Unrounded. It is stored with its finding, so its fields are part of the store's format."""

    density: Density
    long_mm: Size
    short_mm: Size
    # The long axis of a part-solid nodule's solid part.
    solid_mm: Annotated[float, Meta(ge=0, le=1e8)] = 0
    benign: Benign = ""
    volume_mm3: Size | None = None
    thickness_mm: Size | None = None
    date: datetime.date | None = None

    @property
    def mean_diameter_mm(self) -> float:
        return (self.long_mm + self.short_mm) / 2

    @property
    def solid_part_mm(self) -> float:
        return self.solid_mm if self.density == "part-solid" else 0


def reported_size(long_mm: float, short_mm: float) -> str:
    """As the guidelines report it: the mean in whole millimetres, and from 10 mm both axes too."""
    mean = whole_mm((long_mm + short_mm) / 2)
    return f"{mean} mm" + (
        f" ({whole_mm(long_mm)} × {whole_mm(short_mm)})" if mean >= _BOTH_AXES_FROM_MM else ""
    )
