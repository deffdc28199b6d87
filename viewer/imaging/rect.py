"""A rectangle of whole pixels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Rect(NamedTuple):
    """`x` and `y` are the column and row of the top-left pixel in the stored image, from 0."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def between(cls, x0: int, y0: int, x1: int, y1: int) -> Rect:
        """The rectangle between two pixel corners, in either order; at least one pixel."""
        return cls(min(x0, x1), min(y0, y1), max(abs(x1 - x0), 1), max(abs(y1 - y0), 1))

    @classmethod
    def covering(cls, shape: tuple[int, int]) -> Rect:
        return cls(0, 0, shape[1], shape[0])

    @classmethod
    def around(cls, mask: NDArray[np.bool_]) -> Rect:
        """The least that holds a mask, which must not be empty."""
        rows, columns = np.nonzero(mask)
        return cls.between(int(columns.min()), int(rows[0]), int(columns.max()) + 1, int(rows[-1]) + 1)

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def size_mm(self, spacing_mm: tuple[float, float] | None) -> tuple[float, float] | None:
        """(width, height), from the spacing (between rows, between columns)."""
        return (self.width * spacing_mm[1], self.height * spacing_mm[0]) if spacing_mm else None

    def fits(self, shape: tuple[int, int]) -> bool:
        x, y, width, height = self
        return x >= 0 and y >= 0 and x + width <= shape[1] and y + height <= shape[0]

    def holds(self, other: Rect) -> bool:
        return self.shared_area(other) == other.width * other.height

    def joined(self, other: Rect) -> Rect:
        """The least that holds both."""
        right, bottom = max(self.right, other.right), max(self.bottom, other.bottom)
        return Rect.between(min(self.x, other.x), min(self.y, other.y), right, bottom)

    def moved(self, dx: int, dy: int) -> Rect:
        return self._replace(x=self.x + dx, y=self.y + dy)

    def grown(self, pixels: int) -> Rect:
        return Rect(self.x - pixels, self.y - pixels, self.width + 2 * pixels, self.height + 2 * pixels)

    def within(self, shape: tuple[int, ...]) -> Rect:
        """The part inside an image of `shape`, which it must overlap."""
        return Rect.between(
            max(self.x, 0), max(self.y, 0), min(self.right, shape[1]), min(self.bottom, shape[0])
        )

    def pushed_into(self, shape: tuple[int, int]) -> Rect:
        """The nearest rectangle inside an image of `shape`; it shrinks only if it has to."""
        width, height = min(self.width, shape[1]), min(self.height, shape[0])
        return Rect(
            min(max(self.x, 0), shape[1] - width), min(max(self.y, 0), shape[0] - height), width, height
        )

    def shared_area(self, other: Rect) -> int:
        width = min(self.right, other.right) - max(self.x, other.x)
        height = min(self.bottom, other.bottom) - max(self.y, other.y)
        return max(width, 0) * max(height, 0)
