"""What a reader can draw, and what it measures. Points are (x, y) in pixels, from the image's corner."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np

from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.imaging.runs import Runs, bounds

Point = tuple[float, float]
Spacing = tuple[float, float] | None

Method = Literal["network", "top-hat", "region-growing"]

METHODS: dict[Method, str] = {"network": "Network", "top-hat": "Top-hat", "region-growing": "Region growing"}
RECTANGLE_KINDS = ("opacity", "nodule")
# The number of points that each has. An ellipse fills its rectangle.
MEASUREMENT_KINDS = {"ruler": 2, "axes": 4, "ellipse": 0}
KINDS = (*RECTANGLE_KINDS, *MEASUREMENT_KINDS)
_FIRST_SHORT_AXIS = 0.6


class Mark(NamedTuple):
    kind: str
    # For lines, the pixels that they span.
    rect: Rect
    # A ruler's ends; or the long axis's ends and then the short one's.
    points: tuple[Point, ...] = ()
    # A nodule's outline where the reader has corrected it, within `rect`; otherwise, how to find it.
    mask: Runs = ()
    method: Method = "network"

    @classmethod
    def through(cls, kind: str, *points: Point) -> Mark:
        """To a thousandth of a pixel, so that a table restores it exactly."""
        points = tuple((round(x, 3), round(y, 3)) for x, y in points)
        xs, ys = zip(*points, strict=True)
        corners = math.floor(min(xs)), math.floor(min(ys)), math.ceil(max(xs)), math.ceil(max(ys))
        return cls(kind, Rect.between(*corners), points)

    @property
    def is_rectangle(self) -> bool:
        return self.kind in RECTANGLE_KINDS

    def with_rect(self, rect: Rect) -> Mark:
        """A corrected outline stays on its anatomy, for as long as the rectangle holds it."""
        return self._replace(rect=rect, mask=self.mask if self.mask and rect.holds(bounds(self.mask)) else ())

    def moved(self, dx: int, dy: int) -> Mark:
        if not self.points:
            return self.with_rect(self.rect.moved(dx, dy))
        return Mark.through(self.kind, *((x + dx, y + dy) for x, y in self.points))

    def lengths(self, spacing_mm: Spacing) -> list[float]:
        """Of its lines, longest first: in mm, or in pixels without a spacing."""
        ends = np.reshape(self.points, (-1, 2, 2)) * _scale(spacing_mm)
        return sorted(np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1).tolist(), reverse=True)


def _scale(spacing_mm: Spacing) -> np.ndarray:
    return np.array((spacing_mm or (1, 1))[::-1], float)


def with_point(mark: Mark, index: int, point: Point, spacing_mm: Spacing) -> Mark:
    """Move one end. The short axis stays at a right angle to the long one, in millimetres, and crosses it."""
    scale = _scale(spacing_mm)
    old = np.array(mark.points) * scale
    new = old.copy()
    new[index] = np.multiply(point, scale)
    if mark.kind == "ruler":
        return Mark.through(mark.kind, *(new / scale).tolist())
    length = float(np.linalg.norm(new[1] - new[0]))
    if not length:
        return mark
    if len(old) == 2:
        share, sides = 0.5, np.array([-0.5, 0.5]) * _FIRST_SHORT_AXIS * length
    else:
        along, across = _axes(old[0], old[1])
        share = float((new[max(index, 2)] - old[0]) @ along / np.linalg.norm(old[1] - old[0]))
        sides = (new[2:] - old[0]) @ across
        sides = np.array([min(sides[0], 0), max(sides[1], 0)]) if sides[0] <= sides[1] else sides
    crossing = new[0] + min(max(share, 0), 1) * (new[1] - new[0])
    short = crossing + np.outer(sides, _axes(new[0], new[1])[1])
    return Mark.through(mark.kind, *(np.vstack([new[:2], short]) / scale).tolist())


def _axes(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    along = (end - start) / (np.linalg.norm(end - start) or 1)
    return along, np.array([-along[1], along[0]])


def measure(image: Image, mark: Mark) -> dict[str, float]:
    """Named as an export's columns. Without a spacing or HU, the names end in `px` or `value`."""
    unit = "mm" if image.spacing_mm else "px"
    if mark.kind == "ruler":
        return {f"length_{unit}": mark.lengths(image.spacing_mm)[0]}
    if mark.kind == "axes":
        long, short = mark.lengths(image.spacing_mm)
        return {
            f"long_axis_{unit}": long,
            f"short_axis_{unit}": short,
            f"mean_diameter_{unit}": (long + short) / 2,
        }
    rect = mark.rect
    image.check_fits(rect)
    rows, columns = (np.linspace(1 / size - 1, 1 - 1 / size, size) for size in (rect.height, rect.width))
    inside = np.add.outer(rows**2, columns**2) <= 1
    if image.padding is not None and image.padding[rect.slices][inside].any():
        raise InputError("the ellipse touches padding, outside the reconstructed field")
    values, (width, height) = (
        image.pixels[rect.slices][inside].astype(np.float64),
        rect.size_mm(image.spacing_mm) or rect[2:],
    )
    figures = {"mean": values.mean(), "sd": values.std(), "min": values.min(), "max": values.max()}
    suffix = "hu" if image.has_hu else "value"
    return {f"area_{unit}2": math.pi * width * height / 4} | {
        f"{k}_{suffix}": float(v) for k, v in figures.items()
    }


def whole_mm(length: float) -> int:
    """Half up, as the guidelines round; Python's own rounding goes to the even number."""
    return math.floor(round(length, 6) + 0.5)


def size_text(mark: Mark, spacing_mm: Spacing, decimals: int = 1) -> str:
    sizes = mark.lengths(spacing_mm) if mark.points else mark.rect.size_mm(spacing_mm)
    if sizes is None:
        return f"{mark.rect.width} × {mark.rect.height} pixels"
    return " × ".join(f"{size:.{1 if mark.points else decimals}f}" for size in sizes) + (
        " mm" if spacing_mm else " pixels"
    )


def describe_measurement(image: Image, mark: Mark) -> list[str]:
    """Lines for beside it."""
    lines = [size_text(mark, image.spacing_mm)]
    try:
        values = list(measure(image, mark).values())
    except InputError:
        return [*lines, "Outside the reconstructed field"]
    unit = "mm" if image.spacing_mm else "pixels"
    if mark.kind == "axes":
        lines.append(f"Mean {whole_mm(values[2])} {unit}")
    elif mark.kind == "ellipse":
        area, mean, sd, low, high = values
        spread = f"{round(mean)} ± {sd:.0f} HU" if image.has_hu else f"{mean:.5g} ± {sd:.4g} (not HU)"
        lines += [spread, f"{low:.5g} to {high:.5g}", f"{area:.0f} {'mm²' if image.spacing_mm else unit}"]
    return [line.replace("-", "−") for line in lines]


def points_text(points: tuple[Point, ...]) -> str:
    return " ".join(f"{value:.3f}" for point in points for value in point)


def parse_points(text: str) -> tuple[Point, ...]:
    try:
        values = [float(word) for word in text.split()]
        if not math.isfinite(sum(values)):
            raise ValueError
        return tuple(zip(values[::2], values[1::2], strict=True))
    except ValueError:
        raise InputError(f"points is '{text}'; it must be x and y numbers, separated by spaces") from None
