"""A series as the survey reads it: upright, from the feet to the head, and thin slices averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viewer.arrays import Values
from viewer.errors import InputError
from viewer.imaging.image import Pixels
from viewer.imaging.rect import Rect
from viewer.imaging.series import Series
from viewer.imaging.upright import Turn, turn_of
from viewer.imaging.windowing import HEAD_PARTS
from viewer.lungs.cells import Spacing
from viewer.lungs.mask import COARSEST_PIXEL_MM, WHOLE_SLICE_MM, is_whole_slice

# Thinner slices are averaged up to this, which takes out their noise. No usual step divides it, so rounding
# never decides how many make a level.
LEVEL_MM = 2.13
# Slices further apart say nothing about each other.
NEIGHBOUR_MM = 10.5
_AS_READ = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


@dataclass(frozen=True, eq=False)
class Levels:
    """`z_mm` is each readable slice's height in the patient, by its index in `volume`."""

    volume: Pixels | Sequence[Pixels]
    stored_spacing_mm: Spacing
    z_mm: dict[int, float]
    thickness_mm: float
    orientation: tuple[float, ...] = _AS_READ

    @classmethod
    def of(cls, series: Series) -> "Levels":
        """Raises `InputError` unless the series is a loaded axial CT with its geometry."""
        stack, tags = series.stack, series.stack.tags
        if tags.modality not in ("", "CT"):
            raise InputError(f"This is {tags.modality}, not CT.")
        if not tags.has_hu:
            raise InputError("These images are not CT slices in Hounsfield units.")
        if tags.body_part in HEAD_PARTS:
            raise InputError("This is a scan of the head, not the chest.")
        if tags.spacing_mm is None or tags.orientation is None or stack.offsets_mm is None:
            raise InputError("These images do not give their pixel size, direction and position.")
        if stack.plane != "axial":
            raise InputError(f"This series is {stack.plane}; opacities are sought on axial slices.")
        if max(tags.spacing_mm) > COARSEST_PIXEL_MM:
            raise InputError(
                f"These pixels measure {max(tags.spacing_mm):g} mm; the limit is {COARSEST_PIXEL_MM}."
            )
        if not is_whole_slice(tags.shape, tags.spacing_mm):
            raise InputError(
                f"These images span under {WHOLE_SLICE_MM} mm; whole slices of the chest are needed."
            )
        if series.waiting:
            raise InputError("The series has not finished loading.")
        if not series.loaded.any():
            raise InputError("None of the series' images could be read.")
        sign = 1 if stack.head_is_last else -1
        z_mm = {index: sign * stack.offsets_mm[index] for index in np.flatnonzero(series.loaded).tolist()}
        return cls(
            series.volume, tags.spacing_mm, z_mm, tags.thickness_mm or stack.step_mm or 1, tags.orientation
        )

    def __len__(self) -> int:
        return len(self.slices)

    @cached_property
    def slices(self) -> list[list[int]]:
        """The indices that make each level."""
        levels: list[list[int]] = []
        last = -np.inf
        for index in sorted(self.z_mm, key=self.z_mm.__getitem__):
            z = self.z_mm[index]
            if levels and (z - self.z_mm[levels[-1][0]]) + (z - last) <= LEVEL_MM:
                levels[-1].append(index)
            else:
                levels.append([index])
            last = z
        return levels

    @cached_property
    def heights_mm(self) -> Values:
        return np.array([np.mean([self.z_mm[index] for index in level]) for level in self.slices])

    @cached_property
    def spans_mm(self) -> Values:
        """The length of the patient that each level stands for, gaps included."""
        if len(self) == 1:
            return np.array([self.thickness_mm])
        return np.asarray(np.gradient(self.heights_mm))

    @cached_property
    def are_contiguous(self) -> bool:
        return len(self) > 2 and bool(np.median(self.spans_mm) <= NEIGHBOUR_MM)

    @property
    def has_gaps(self) -> bool:
        steps = np.diff(sorted(self.z_mm.values()))
        return len(self.z_mm) < len(self.volume) or bool((steps > max(NEIGHBOUR_MM, self.thickness_mm)).any())

    def neighbours(self, level: int, reach_mm: float) -> list[int]:
        """The levels within reach, and at least the next on each side unless there is a gap."""
        apart = np.abs(self.heights_mm - self.heights_mm[level])
        adjacent = np.abs(np.arange(len(self)) - level) == 1
        return [
            int(k) for k in np.flatnonzero(np.where(adjacent, NEIGHBOUR_MM, reach_mm) >= apart) if k != level
        ]

    def middle_slice(self, level: int) -> int:
        return self.slices[level][len(self.slices[level]) // 2]

    @property
    def spacing_mm(self) -> Spacing:
        down, across = self.stored_spacing_mm
        return (across, down) if self._turn.swapped else (down, across)

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.volume[0].shape
        return (columns, rows) if self._turn.swapped else (rows, columns)

    def pixels(self, level: int) -> Pixels:
        """HU, with the front at the top and the patient's right on the left."""
        mean, *others = (self.volume[index] for index in self.slices[level])
        if others:
            # In place: `np.mean` would first copy them all.
            mean = mean.astype(np.float32)
            for other in others:
                mean += other
            mean /= 1 + len(others)
        return self._turn.upright(mean)

    def as_stored(self, upright: Pixels) -> Pixels:
        return np.ascontiguousarray(self._turn.stored(upright))

    def stored_rect(self, upright: Rect) -> Rect:
        mask = np.zeros(self.shape, bool)
        mask[upright.slices] = True
        return Rect.around(self.as_stored(mask))

    @cached_property
    def _turn(self) -> Turn:
        return turn_of(self.orientation)
