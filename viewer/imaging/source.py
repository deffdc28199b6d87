"""One image in any supported file, as a table or a finding names it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from viewer.errors import InputError, blaming
from viewer.imaging import dicom_pixels
from viewer.imaging.dicom_frames import Frame, NotDicom, read_frames
from viewer.imaging.dicom_tags import Tags
from viewer.imaging.image import Image, Pixels
from viewer.imaging.pictures import choose_frame, is_nifti, read_nifti, read_picture


class Source(NamedTuple):
    path: Path
    frame: int | None = None
    # For pictures: the pixel size, and the HU of black and of white.
    pixel_mm: float | None = None
    hu_range: tuple[float, float] | None = None

    @classmethod
    def of(cls, frame: Frame) -> Source:
        number = frame.number if frame.count_in_file > 1 else None
        spacing = None if frame.tags.is_dicom else frame.tags.spacing_mm
        return cls(frame.path, number, spacing[0] if spacing else None, frame.hu_range)

    def read(self) -> Image:
        with blaming(self.path, InputError, OSError):
            frame = self._dicom_frame()
            return dicom_pixels.read_image(frame) if frame else self._picture()

    def as_frame(self) -> Frame:
        """A picture gets the header that a DICOM image would have, so that the window can show it."""
        with blaming(self.path, InputError, OSError):
            if frame := self._dicom_frame():
                return frame
            image = self._picture()
        tags = Tags(
            shape=image.shape,
            spacing_mm=image.spacing_mm,
            has_hu=image.has_hu,
            lossy=image.lossy,
            description=self.path.name,
            bits_allocated=8 * image.pixels.itemsize,
            bits_stored=8 * image.pixels.itemsize,
        )
        number = self.frame or 0
        return Frame(
            self.path, number, 1 if self.frame is None else number + 2, 0, tags, hu_range=self.hu_range
        )

    def _dicom_frame(self) -> Frame | None:
        try:
            frames = None if is_nifti(self.path) else read_frames(self.path)
        except NotDicom:
            return None
        return frames[choose_frame(self.frame, len(frames))] if frames else None

    def _picture(self) -> Image:
        if is_nifti(self.path):
            return read_nifti(self.path, self.frame)
        picture = read_picture(self.path, self.frame)
        if self.pixel_mm:
            picture = replace(picture, spacing_mm=(self.pixel_mm, self.pixel_mm))
        if self.hu_range is None:
            return picture
        if picture.pixels.dtype.kind != "u":
            raise InputError("hu_black and hu_white need a picture of 8 or 16 bits")
        black, white = self.hu_range
        hu = black + picture.pixels.astype(np.float64) * (white - black) / np.iinfo(picture.pixels.dtype).max
        return replace(picture, pixels=hu.astype(np.float32), has_hu=True, clipped=True)


def read_into(frame: Frame, out: Pixels) -> None:
    if frame.tags.is_dicom:
        dicom_pixels.read_into(frame, out)
    else:
        out[...] = Source.of(frame).read().pixels
