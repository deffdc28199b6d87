"""One calibrated slice."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from viewer.errors import InputError
from viewer.imaging.rect import Rect

T = TypeVar("T")

Pixels = NDArray[Any]
Mask = NDArray[np.bool_]
Vector = tuple[float, float, float]

MAX_SIDE = 8192
MAX_VOLUME_BYTES = 8 * 2**30
AIR_HU = -1000
# Further below air than noise reaches.
IMPOSSIBLE_HU = -1500
# A corner this many pixels wide that holds one value was filled, not measured.
FILLED_CORNER = 8


@dataclass(frozen=True, eq=False)
class Image:
    """`pixels` is (rows, columns) after rescaling; `spacing_mm` is (between rows, between columns)."""

    pixels: Pixels
    has_hu: bool = False
    spacing_mm: tuple[float, float] | None = None
    # Empty for files that do not say, such as pictures.
    modality: str = ""
    position: Vector | None = None
    declared_padding: float | None = None
    lossy: bool = False
    # Values were cut to a display window, so black is not padding.
    clipped: bool = False
    patient_id: str = ""
    sop_uid: str = ""
    body_part: str = ""
    scanner: str = ""
    kernel: str = ""
    thickness_mm: float | None = None
    # See `Tags`.
    orientation: tuple[float, ...] | None = None
    # Makes the image whose digest this one goes by, where a release has read its file differently.
    known_as: Callable[[], "Image"] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    def check_fits(self, rect: Rect) -> None:
        if not rect.fits(self.shape):
            raise InputError(
                f"the rectangle (x {rect.x}, y {rect.y}, {rect.width}×{rect.height}) runs off the edge "
                f"of the {self.shape[1]}×{self.shape[0]} image"
            )

    def crop(self, rect: Rect) -> Pixels:
        """The stored pixels of `rect`, refused unless all of them were measured."""
        self.check_fits(rect)
        if self.padding is not None and np.count_nonzero(self.padding[rect.slices]):
            raise InputError("the rectangle touches padding, outside the reconstructed field")
        return self.pixels[rect.slices]

    @cached_property
    def padding(self) -> Mask | None:
        """Pixels outside the reconstructed field, or None if there are none.

        The padding tag is often absent or wrong, so the pixels decide. The field is convex: padding
        always reaches a corner, and is a run from either end of a row.
        """
        if not self.has_hu or self.clipped:
            return None
        corners = self.pixels, self.pixels[::-1], self.pixels[:, ::-1], self.pixels[::-1, ::-1]
        even = [c[0, 0].item() for c in corners if np.ptp(c[:FILLED_CORNER, :FILLED_CORNER]) == 0]
        # Scanners also clamp the noise of real air to one value, which can fill a corner of a crop.
        fills = {v for v in even if v == self.declared_padding or (v <= AIR_HU and even.count(v) >= 3)}
        if not fills and min(corner[0, 0] for corner in corners) > IMPOSSIBLE_HU:
            return None
        filled = self.pixels <= IMPOSSIBLE_HU
        for value in fills:
            filled |= self.pixels == value
        width, columns = self.shape[1], np.arange(self.shape[1], dtype=np.int16)
        start = np.where(filled.all(axis=1), width, filled.argmin(axis=1)).astype(np.int16)
        stop = (width - filled[:, ::-1].argmin(axis=1)).astype(np.int16)
        padding: Mask = (columns < start[:, None]) | (columns >= stop[:, None])
        return padding

    @cached_property
    def digest(self) -> str:
        """The image's identity: its values and place, whatever its file, compression or UIDs.

        Stored findings are keyed by this, so the formula is part of the store's format.
        """
        if self.known_as:
            return self.known_as().digest
        whole = np.ascontiguousarray(self.pixels)
        if whole.dtype != np.int16:
            whole = np.clip(whole.astype(np.float32), -32768, 32767).astype("<i2")
            if not np.array_equal(whole, self.pixels):
                whole = np.ascontiguousarray(self.pixels, "<f4")
        tenths = [round(10 * coordinate) for coordinate in self.position or ()]
        digest = hashlib.sha256(np.array([*self.shape, *tenths], "<i8").tobytes())
        digest.update(whole.data)
        return digest.hexdigest()[:32]


def per_image(work: Callable[[Image], T]) -> Callable[[Image], T]:
    """Remembers the result for each image; weakly, so that it never keeps a closed series in memory."""
    results: WeakKeyDictionary[Image, T] = WeakKeyDictionary()

    @wraps(work)
    def remembered(image: Image) -> T:
        if image not in results:
            results[image] = work(image)
        return results[image]

    return remembered


def check_size(rows: int, columns: int) -> None:
    if not (0 < rows <= MAX_SIDE and 0 < columns <= MAX_SIDE):
        raise InputError(f"it claims {columns}×{rows} pixels; the limit is {MAX_SIDE} a side")
