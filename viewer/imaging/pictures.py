"""PNG, JPEG and TIFF pictures."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import PIL.Image

from viewer.errors import InputError, cause_of
from viewer.imaging.dicom_frames import Frame
from viewer.imaging.dicom_tags import Tags
from viewer.imaging.files import open_file
from viewer.imaging.image import Pixels, check_size

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
_FORMATS = ("PNG", "JPEG", "TIFF")
_BITS = {"I": 32, "F": 32, "I;16": 16, "I;16B": 16, "I;16L": 16}


def picture_frames(path: Path) -> list[Frame]:
    with _opened(path) as picture:
        bits, count = _BITS.get(picture.mode, 8), getattr(picture, "n_frames", 1)
        tags = Tags(
            shape=picture.size[::-1], bits_allocated=bits, bits_stored=bits, lossy=picture.format == "JPEG"
        )
    return [Frame(str(path), number, count, 0, tags) for number in range(count)]


def picture_pixels(frame: Frame) -> Pixels:
    """Grey values as stored, or HU where the frame says what black and white stand for."""
    with _opened(frame.path) as picture:
        picture.seek(frame.number)
        check_size(picture.height, picture.width)
        pixels = np.asarray(picture if picture.mode in _BITS else picture.convert("L"))
    if frame.hu_range is None:
        return pixels
    if pixels.dtype.kind != "u":
        raise InputError("hu_black and hu_white need a picture of 8 or 16 bits")
    black, white = frame.hu_range
    return black + pixels.astype(np.float64) * (white - black) / np.iinfo(pixels.dtype).max


@contextmanager
def _opened(path: Path) -> Iterator[PIL.Image.Image]:
    try:
        with open_file(path) as file, PIL.Image.open(file, formats=_FORMATS) as picture:
            check_size(picture.height, picture.width)
            yield picture
    except PIL.UnidentifiedImageError as error:
        raise InputError("not a DICOM, PNG, JPEG, TIFF or NIfTI file") from error
    except InputError:
        raise
    except Exception as error:  # Pillow's decoders fail in many ways.
        raise InputError(cause_of(error)) from error
