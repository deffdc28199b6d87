"""Images that are not DICOM: PNG, JPEG and TIFF pictures, and NIfTI volumes."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from viewer.errors import InputError, cause_of
from viewer.imaging.image import Image, Pixels, check_size

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
_FORMATS = ("PNG", "JPEG", "TIFF")
# Only CT has values this far below zero: air.
_NIFTI_AIR = -900


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith((".nii", ".nii.gz"))


def choose_frame(frame: int | None, count: int) -> int:
    if frame is None and count > 1:
        raise InputError(f"it has {count} frames; say which in a 'frame' column, from 0")
    if frame is not None and not 0 <= frame < count:
        raise InputError(f"it has no frame {frame}, only 0 to {count - 1}")
    return frame or 0


def read_picture(path: Path, frame: int | None) -> Image:
    """Grey values as stored: uint8, uint16, or wider from a TIFF."""
    try:
        with PIL.Image.open(path, formats=_FORMATS) as picture:
            check_size(picture.height, picture.width)
            picture.seek(choose_frame(frame, getattr(picture, "n_frames", 1)))
            is_grey = picture.mode in ("L", "I", "F") or picture.mode.startswith("I;16")
            pixels = np.asarray(picture if is_grey else picture.convert("L"))
            lossy = picture.format == "JPEG"
    except PIL.UnidentifiedImageError as error:
        raise InputError("not a DICOM, PNG, JPEG, TIFF or NIfTI file") from error
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise InputError(cause_of(error)) from error
    return Image(_finite(pixels.astype(pixels.dtype.newbyteorder("="), copy=False)), lossy=lossy)


def read_nifti(path: Path, frame: int | None) -> Image:
    """x is the volume's first axis, y its second and the frame its third."""
    volume, spacing, is_ct = _nifti_volume(path, path.stat().st_mtime_ns)
    pixels = np.ascontiguousarray(volume[:, :, choose_frame(frame, volume.shape[2])].T, np.float32)
    return Image(_finite(pixels), has_hu=is_ct, spacing_mm=spacing)


@lru_cache(maxsize=1)
def _nifti_volume(path: Path, modified_ns: int) -> tuple[Pixels, tuple[float, float], bool]:
    import nibabel

    try:
        nifti: Any = nibabel.load(path)
        check_size(nifti.shape[1], nifti.shape[0])
        if np.prod(nifti.shape[3:]) > 1:
            raise InputError("it has more than three dimensions")
        volume = np.asarray(nifti.dataobj).reshape(*nifti.shape[:2], -1)
        to_mm = {"meter": 1000, "micron": 0.001}.get(nifti.header.get_xyzt_units()[0], 1)
        across, down = (float(zoom) * to_mm for zoom in nifti.header.get_zooms()[:2])
    except Exception as error:  # nibabel, gzip and NumPy each have their own.
        raise InputError(cause_of(error)) from error
    return volume, (down, across), bool(np.nanmin(volume) <= _NIFTI_AIR)


def _finite(pixels: Pixels) -> Pixels:
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError("some of its pixels are not numbers")
    return pixels
