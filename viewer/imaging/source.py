"""Any supported file as frames and pixels; and one image in it, as a table or a finding names it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from viewer.errors import InputError, blaming
from viewer.imaging import dicom_pixels
from viewer.imaging.dicom_frames import Frame, NotDicom, read_frames
from viewer.imaging.dicom_pixels import image_of, value_type
from viewer.imaging.image import Image, Pixels
from viewer.imaging.nifti import is_nifti, nifti_frames, nifti_pixels
from viewer.imaging.pictures import PICTURE_SUFFIXES, picture_frames, picture_pixels


def frames_in(path: Path) -> list[Frame]:
    """Raises `InputError` with the cause; the caller names the file."""
    if is_nifti(path):
        return nifti_frames(path)
    try:
        return read_frames(path)
    except NotDicom:
        if path.suffix.lower() not in PICTURE_SUFFIXES:
            raise
    return picture_frames(path)


def read_into(frame: Frame, out: Pixels) -> None:
    if frame.tags.is_dicom:
        dicom_pixels.read_into(frame, out)
        return
    pixels = nifti_pixels(frame) if is_nifti(frame.path) else picture_pixels(frame)
    if pixels.shape != out.shape:
        raise InputError("its frames differ in size")
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError("some of its pixels are not numbers")
    out[...] = pixels


def read_image(frame: Frame) -> Image:
    pixels = np.empty(frame.tags.shape, value_type(frame.tags))
    read_into(frame, pixels)
    return image_of(frame, pixels)


class Source(NamedTuple):
    path: Path
    frame: int | None = None
    # For pictures: the pixel size, and the HU of black and of white.
    pixel_mm: float | None = None
    hu_range: tuple[float, float] | None = None

    @classmethod
    def of(cls, frame: Frame) -> Source:
        number = frame.number if frame.count_in_file > 1 else None
        spacing = frame.tags.spacing_mm if is_picture(frame) else None
        return cls(frame.path, number, spacing[0] if spacing else None, frame.hu_range)

    def settled(self) -> Source:
        """Absolute. A link to a single file is kept: its series lies beside the link, not beside its target."""
        return self._replace(path=self.path.parent.resolve() / self.path.name)

    def read(self) -> Image:
        frame = self.as_frame()
        with blaming(self.path, InputError):
            return read_image(frame)

    def as_frame(self) -> Frame:
        with blaming(self.path, InputError):
            frames = frames_in(self.path)
            if self.frame is None and len(frames) > 1:
                raise InputError(f"it has {len(frames)} frames; say which in a 'frame' column, from 0")
            if not 0 <= (self.frame or 0) < len(frames):
                raise InputError(f"it has no frame {self.frame}, only 0 to {len(frames) - 1}")
        frame = frames[self.frame or 0]
        if not is_picture(frame):
            return frame
        tags = replace(frame.tags, spacing_mm=(self.pixel_mm, self.pixel_mm) if self.pixel_mm else None)
        if self.hu_range:
            tags = replace(tags, has_hu=True, bits_allocated=32, bits_stored=32)
        return frame._replace(tags=tags, hu_range=self.hu_range)


def is_picture(frame: Frame) -> bool:
    return not frame.tags.is_dicom and not is_nifti(frame.path)
