"""Between a stack's pixels and the patient: the one place that converts.

A pixel position is (x, y) from the image's corner, so the first pixel's centre is (0.5, 0.5).
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from viewer.imaging.geometry import normal_of
from viewer.imaging.stack import Stack

Array = NDArray[np.float64]


class Placement:
    def __init__(
        self, orientation: tuple[float, ...], spacing_mm: tuple[float, float], origins: Array
    ) -> None:
        """`origins` is (slices, 3): the centre of each slice's first pixel, ascending along the normal."""
        # Rows: the step in the patient of one column, and of one row.
        self.steps = np.reshape(orientation, (2, 3)) * np.array(spacing_mm)[::-1, None]
        self.orientation, self.spacing_mm, self.origins = orientation, spacing_mm, origins
        self.normal = normal_of(orientation)
        self.offsets = origins @ self.normal
        self.to_pixels = np.linalg.pinv(self.steps)

    @classmethod
    def of(cls, stack: Stack) -> Placement | None:
        """None for images that do not say where they are."""
        tags = stack.tags
        if tags.orientation is None or tags.spacing_mm is None or stack.offsets_mm is None:
            return None
        return cls(
            tags.orientation, tags.spacing_mm, np.array([frame.position for frame in stack.frames], float)
        )

    def to_patient(self, index: int, x: float, y: float) -> Array:
        return np.asarray(self.origins[index] + np.array([x - 0.5, y - 0.5]) @ self.steps)

    def to_pixel(self, index: int, point: Array) -> tuple[float, float]:
        """Where the point falls, straight along the normal, on that slice."""
        x, y = (point - self.origins[index]) @ self.to_pixels + 0.5
        return float(x), float(y)

    def nearest_slice(self, point: Array) -> int:
        return int(np.abs(self.offsets - point @ self.normal).argmin())

    def onto_slice(self, index: int, point: Array) -> Array:
        return np.asarray(point + (self.offsets[index] - point @ self.normal) * self.normal)

    def beyond_ends_mm(self, point: Array) -> float:
        along = float(point @ self.normal)
        return float(max(self.offsets[0] - along, along - self.offsets[-1], 0))
