"""A generated chest with lesions of known size. Millimetres throughout: +x left, +y back, +z head."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from viewer.imaging.image import Mask, Vector
from viewer.imaging.rect import Rect

Plane = NDArray[np.floating]

FIELD_MM = 384.0
HALF_LENGTH_MM = 120.0
PADDING_HU = -2048
LUNG_HU, MUSCLE_HU, FAT_HU, BLOOD_HU, BONE_HU = -870, 45, -100, 40, 650
NOISE_HU = 14


class Lesion(NamedTuple):
    name: str
    centre_mm: Vector
    diameter_mm: float
    hu: float
    # Patches have ragged, fading edges; nodules are spheres.
    is_patch: bool = False


LESIONS = (
    Lesion("ground glass, left", (88, 42, 0), 58, -520, is_patch=True),
    Lesion("ground glass, right", (-98, 22, 12), 44, -600, is_patch=True),
    Lesion("consolidation", (-112, 38, -42), 40, 15, is_patch=True),
    Lesion("solid nodule, 4 mm", (78, -24, 48), 4, 30),
    Lesion("solid nodule, 8 mm", (-72, -36, 0), 8, 30),
    Lesion("solid nodule, 16 mm", (-66, 24, 60), 16, 30),
    Lesion("ground-glass nodule, 14 mm", (70, 24, 72), 14, -560),
)


@dataclass(frozen=True)
class Phantom:
    size: int = 512
    step_mm: float = 3.0

    @property
    def pixel_mm(self) -> float:
        return FIELD_MM / self.size

    @property
    def z_mm(self) -> list[float]:
        """Ascending; the middle slice is at 0."""
        half = int(HALF_LENGTH_MM // self.step_mm)
        return [k * self.step_mm for k in range(-half, half + 1)]

    def index_at(self, z_mm: float) -> int:
        return int(np.abs(np.subtract(self.z_mm, z_mm)).argmin())

    def square_at(self, x_mm: float, y_mm: float, side_mm: float) -> Rect:
        x, y = (round((centre - side_mm / 2 + FIELD_MM / 2) / self.pixel_mm) for centre in (x_mm, y_mm))
        return Rect(x, y, round(side_mm / self.pixel_mm), round(side_mm / self.pixel_mm))

    def slice_hu(self, index: int) -> NDArray[np.int16]:
        z = self.z_mm[index]
        x = ((np.arange(self.size, dtype=np.float32) + 0.5) * self.pixel_mm - FIELD_MM / 2)[None, :]
        y = x.T
        random = np.random.default_rng(round(1000 + 10 * (z + HALF_LENGTH_MM)))
        hu = _chest_wall(x, y, z)
        lungs = _lungs(x, y, z)
        hu[lungs] = self._parenchyma(x, y, z, random)[lungs]
        _mediastinum(hu, x, y, z, lungs)
        hu += NOISE_HU * 2 * random.standard_normal(hu.shape, np.float32)
        hu = np.maximum(ndimage.gaussian_filter(hu, 0.6), -1024)
        hu[x**2 + y**2 > (FIELD_MM / 2) ** 2] = PADDING_HU
        return np.asarray(np.rint(hu), np.int16)

    def _parenchyma(self, x: Plane, y: Plane, z: float, random: np.random.Generator) -> Plane:
        coarse = random.standard_normal((self.size // 4 + 1,) * 2, np.float32)
        mottle = 2 * ndimage.uniform_filter(coarse.repeat(4, 0).repeat(4, 1), 5)[: self.size, : self.size]
        hu: Plane = LUNG_HU + 0.25 * y + 8 * mottle
        for lesion in LESIONS:
            cx, cy, cz = lesion.centre_mm
            radius = lesion.diameter_mm / 2
            if abs(z - cz) > 1.4 * radius:
                continue
            distance = np.sqrt((x - cx) ** 2 + (y - cy) ** 2 + (z - cz) ** 2)
            if lesion.is_patch:
                ragged = np.sin(x / 5 + z / 9) * np.cos(y / 6 - z / 11) + 0.5 * mottle
                weight = np.clip((radius + 0.12 * radius * ragged - distance) / (0.3 * radius) + 0.5, 0, 1)
            else:
                weight = np.clip((radius - distance) / self.pixel_mm + 0.5, 0, 1)
            hu += weight * (lesion.hu + (40 if lesion.hu < -300 else 5) * mottle - hu)
        self._add_vessels(hu, z)
        return hu

    def _add_vessels(self, hu: Plane, z: float) -> None:
        beads = _vessel_beads()
        for cx, cy, cz, radius in beads[np.abs(beads[:, 2] - z) < beads[:, 3] + 1].tolist():
            box = self.square_at(cx, cy, 2 * radius + 3 * self.pixel_mm).pushed_into((self.size, self.size))
            rows, columns = ((axis + 0.5) * self.pixel_mm - FIELD_MM / 2 for axis in np.ogrid[box.slices])
            reach = radius - np.sqrt((columns - cx) ** 2 + (rows - cy) ** 2 + max(abs(cz - z) - 1, 0) ** 2)
            weight = np.clip(reach / self.pixel_mm + 0.5, 0, min(radius / 1.2, 1))
            np.maximum(hu[box.slices], LUNG_HU + weight * (BLOOD_HU - LUNG_HU), out=hu[box.slices])


def _oval(x: Plane, y: Plane, cx: float, cy: float, rx: float, ry: float, power: float = 2) -> Mask:
    if min(rx, ry) <= 0:
        return np.zeros((y.size, x.size), bool)
    return np.asarray(np.abs((x - cx) / rx) ** power + np.abs((y - cy) / ry) ** power <= 1)


def _dome(offset: float, radius: float) -> float:
    """A sphere's relative width at a distance from its centre."""
    return float(np.sqrt(max(1 - (offset / radius) ** 2, 0)))


def _cage(z: float) -> tuple[float, float]:
    """Half-widths of the pleural cavity, which narrows to the apex."""
    taper = 0.35 + 0.65 * _dome(max(z + 20, 0), 140)
    return 134 * taper, 88 * taper


def _chest_wall(x: Plane, y: Plane, z: float) -> Plane:
    hu = np.full((y.size, x.size), -1000, np.float32)
    hu[_oval(x, y, 0, -260, 420, 392) & ~_oval(x, y, 0, -260, 416, 388) & (y > 95)] = 150  # The couch.
    hu[_oval(x, y, 0, 0, 170, 121, 2.5)] = 20
    hu[_oval(x, y, 0, 0, 168, 119, 2.5)] = FAT_HU
    hu[_oval(x, y, 0, 2, 156, 108, 2.5)] = MUSCLE_HU
    rx, ry = _cage(z)
    ring = _oval(x, y, 0, 0, rx + 10, ry + 10, 2.4) & ~_oval(x, y, 0, 0, rx + 3, ry + 3, 2.4)
    angle = np.arctan2(np.abs(x), y)
    hu[ring & (np.sin(11 * angle + z / 4.5) > 0.25) & (angle > 0.25) & (angle < 2.6)] = BONE_HU
    hu[_oval(x, y, 0, -ry - 9, 15, 6, 3)] = 300
    hu[_oval(x, y, 0, 0, rx, ry, 2.4)] = -60
    return hu


def _lungs(x: Plane, y: Plane, z: float) -> Mask:
    rx, ry = _cage(z)
    cavity = _oval(x, y, 0, 0, rx, ry, 2.4) & (z < 114)
    middle = np.abs(x) < 5 + 19 * np.exp(-(((y + 12) / 42) ** 2)) + 22 * np.exp(-(((y - 84) / 18) ** 2))
    heart, liver, spleen = _dome(z + 45, 68), _dome(min(z + 135, 70), 70), _dome(min(z + 140, 58), 58)
    filled = (
        _oval(x, y, 0, 56, 24, 24)
        | _oval(x, y, 22, 32, 15, 15)
        | _oval(x, y, 16, -30, 62 * heart, 48 * heart)
        | _oval(x, y, -58, -12, 84 * liver, 84 * liver)
        | _oval(x, y, 62, -8, 76 * spleen, 80 * spleen)
    )
    return np.asarray(cavity & ~middle & ~filled)


def _mediastinum(hu: Plane, x: Plane, y: Plane, z: float, lungs: Mask) -> None:
    rx, ry = _cage(z)
    free = _oval(x, y, 0, 0, rx, ry, 2.4) & ~lungs
    heart = _dome(z + 45, 68)
    if z < -65:
        hu[free & (np.abs(x) > 24)] = 58
    hu[free & _oval(x, y, 16, -30, 58 * heart, 44 * heart)] = BLOOD_HU
    hu[free & (_oval(x, y, 21, 32, 12, 12) | _oval(x, y, -2, -34, 15, 15))] = BLOOD_HU
    spread = max(45 - z, 0) * 0.6
    if z > 20:
        hu[_oval(np.abs(x), y, spread, 2, 8 - spread / 6, 8 - spread / 6)] = -1000
    hu[_oval(x, y, 0, 57, 19, 17) | _oval(x, y, 0, 84, 15, 14) | _oval(x, y, 0, 100, 3, 10)] = BONE_HU
    hu[_oval(x, y, 0, 57, 17, 15)] = 170
    hu[_oval(x, y, 0, 83, 9, 8)] = 25


@cache
def _vessel_beads() -> NDArray[np.float64]:
    """Two branching trees as (x, y, z, radius) beads, kept clear of the nodules."""
    random = np.random.default_rng(7)
    beads = []

    def grow(start: NDArray[np.float64], heading: NDArray[np.float64], radius: float) -> None:
        heading = heading / np.linalg.norm(heading)
        length = 7 + 4.5 * radius
        for along in np.arange(0, length, max(radius, 1) * 0.8):
            beads.append((*(start + along * heading), radius))
        if radius > 0.55:
            for _ in range(2):
                grow(start + length * heading, heading + random.normal(0, 0.5, 3), radius * 0.7)

    for side in (-1, 1):
        for forward, up in (
            (-0.8, 1),
            (0.5, 1.4),
            (-1, -0.1),
            (0.1, 0.2),
            (1, 0.1),
            (0.7, -1.3),
            (-0.2, -1.2),
        ):
            grow(np.array([side * 26.0, 4, 10]), np.array([side * 0.9, forward, up]), 3.6)
    points = np.array(beads)
    for lesion in LESIONS:
        if not lesion.is_patch:
            distance = np.linalg.norm(points[:, :3] - lesion.centre_mm, axis=1)
            points = points[distance > lesion.diameter_mm / 2 + points[:, 3] + 3]
    return points
