"""A finding's measurements as named numbers, for the PDF's tables and the structured report."""

from contextlib import suppress
from typing import NamedTuple

from viewer.errors import InputError
from viewer.exchange.report.contents import Entry
from viewer.exchange.words import signed
from viewer.imaging.marks import measure
from viewer.lungs.attenuation import attenuation_shares

_TITLES = {
    "long_axis": "Long axis",
    "short_axis": "Short axis",
    "mean_diameter": "Mean diameter",
    "solid_part": "Solid part",
    "volume": "Volume",
    "length": "Length",
    "area": "Area",
    "perimeter": "Perimeter",
    "roundness": "Roundness",
    "width": "Rectangle's width",
    "height": "Rectangle's height",
    "mean": "Mean",
    "sd": "SD",
    "min": "Minimum",
    "max": "Maximum",
    "aerated": "Aerated",
    "ground_glass": "Ground glass",
    "consolidation": "Consolidation",
}
# The ending of a column's name: the unit as it is printed, and the number's format.
_UNITS = {
    "mm": ("mm", ".1f"),
    "mm2": ("mm²", ",.0f"),
    "mm3": ("mm³", ",.0f"),
    "px": ("pixels", ".1f"),
    "px2": ("pixels", ",.0f"),
    "hu": ("HU", "z.0f"),
    "value": ("", ".5g"),
    "percent": ("%", ".0f"),
    "ratio": ("", ".2f"),
}


class Figure(NamedTuple):
    name: str
    unit: str
    value: float
    is_confirmed: bool = False

    @property
    def title(self) -> str:
        return _TITLES[self.name]

    @property
    def text(self) -> str:
        unit, form = _UNITS[self.unit]
        return f"{signed(self.value, form)} {unit}".strip().replace(" %", "%")


def figures_of(entry: Entry) -> list[Figure]:
    """What cannot be measured is left out; the finding's sentence says why."""
    mark, values = entry.finding.mark, {}
    if mark.kind == "nodule":
        return _of_nodule(entry)
    with suppress(InputError):
        values = _of_opacity(entry) if mark.is_rectangle else measure(entry.image, mark)
    return _figures(values)


def _figures(values: dict[str, float], is_confirmed: bool = False) -> list[Figure]:
    return [Figure(*key.rpartition("_")[::2], float(value), is_confirmed) for key, value in values.items()]


def _of_opacity(entry: Entry) -> dict[str, float]:
    image, rect = entry.image, entry.finding.rect
    pixels = image.crop(rect).astype(float)
    length, grey = "mm" if image.spacing_mm else "px", "hu" if image.has_hu else "value"
    width, height = rect.size_mm(image.spacing_mm) or rect[2:]
    values = {f"width_{length}": width, f"height_{length}": height, f"area_{length}2": width * height}
    spread = {"mean": pixels.mean(), "sd": pixels.std(), "min": pixels.min(), "max": pixels.max()}
    values |= {f"{name}_{grey}": value for name, value in spread.items()}
    if image.has_hu and entry.in_lung is not False:
        values |= {
            f"{name}_percent": 100 * share for name, share in attenuation_shares(pixels)._asdict().items()
        }
    return values


def _of_nodule(entry: Entry) -> list[Figure]:
    confirmed, outline, section = entry.finding.confirmed, entry.outline, entry.section
    if confirmed:
        long, short, solid = confirmed.long_mm, confirmed.short_mm, confirmed.solid_part_mm
    elif section and outline:
        long, short, solid = section.shape.long_axis_mm, section.shape.short_axis_mm, outline.solid_mm
    else:
        return []
    sizes = {"long_axis_mm": long, "short_axis_mm": short, "mean_diameter_mm": (long + short) / 2}
    sizes |= {"solid_part_mm": solid, "volume_mm3": entry.volume_mm3 or 0}
    figures = _figures({name: size for name, size in sizes.items() if size}, confirmed is not None)
    if outline:
        shape = outline.shape
        flat = {
            "area_mm2": shape.area_mm2,
            "perimeter_mm": shape.perimeter_mm,
            "roundness_ratio": shape.roundness,
        }
        figures += _figures(flat | {"mean_hu": outline.mean_hu})
    return figures
