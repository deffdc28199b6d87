"""A frame's stored pixels, decoded and rescaled."""

import threading
import zlib
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels.utils import pixel_array

from viewer.errors import InputError, cause_of
from viewer.imaging.dicom_frames import NATIVE_SYNTAXES, Frame
from viewer.imaging.dicom_tags import Tags, Ungrouped
from viewer.imaging.files import on_disk, open_file
from viewer.imaging.image import Image, Pixels

_JPEG = {f"1.2.840.10008.1.2.4.{n}" for n in (50, 51, 53, 55, 57, 70)}
_JPEG_XL = {f"1.2.840.10008.1.2.4.{n}" for n in (110, 111, 112)}
_ENCAPSULATED_RAW, _DEFLATED_FRAMES = "1.2.840.10008.1.2.1.98", "1.2.840.10008.1.2.8.1"
_whole_file_lock = threading.Lock()
_INT16 = np.iinfo(np.int16)
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def value_type(tags: Tags) -> type[np.int16 | np.float32]:
    """int16 where it holds the rescaled values exactly. HU past its range are padding and saturate."""
    whole = tags.slope == 1 and tags.intercept.is_integer() and abs(tags.intercept) <= _INT16.max
    in_range = tags.has_hu or (tags.intercept == 0 and (tags.signed or tags.bits_stored < 16))
    if tags.ungrouped:
        # Its digest needs the stored values back, so none may saturate.
        lowest = tags.intercept - (2 ** (tags.bits_stored - 1) if tags.signed else 0)
        in_range = _INT16.min <= lowest <= _INT16.max + 1 - 2**tags.bits_stored
    return np.int16 if whole and in_range and tags.bits_allocated <= 16 and tags.samples == 1 else np.float32


def image_of(frame: Frame, pixels: Pixels) -> Image:
    tags = frame.tags
    return Image(
        pixels,
        has_hu=tags.has_hu,
        spacing_mm=tags.spacing_mm,
        modality=tags.modality,
        position=frame.position,
        declared_padding=tags.padding,
        lossy=tags.lossy,
        clipped=frame.hu_range is not None,
        patient_id=tags.patient_id,
        sop_uid=frame.sop_uid,
        body_part=tags.body_part,
        scanner=tags.scanner,
        kernel=tags.kernel,
        thickness_mm=tags.thickness_mm,
        orientation=tags.orientation,
        known_as=partial(_without_groups, pixels, tags, tags.ungrouped) if tags.ungrouped else None,
    )


def _without_groups(pixels: Pixels, tags: Tags, said: Ungrouped) -> Image:
    if tags.samples == 1:
        stored = np.rint((pixels.astype(np.float64) - tags.intercept) / tags.slope).astype(np.int64)
        tags = replace(tags, slope=said.slope, intercept=said.intercept, has_hu=said.has_hu, ungrouped=None)
        _rescale(stored, tags, pixels := np.empty(tags.shape, value_type(tags)))
    return Image(pixels, position=said.position)


def read_into(frame: Frame, out: Pixels) -> None:
    """Fill `out` with the frame's rescaled values. Raises `InputError`; the caller names the file."""
    try:
        stored = _decode(frame, out)
    except InputError:
        raise
    except OSError as error:
        raise InputError(cause_of(error)) from error
    except Exception as error:  # Each codec has errors of its own.
        raise InputError(f"its pixels cannot be decoded ({cause_of(error)})") from error
    if stored.shape[:2] != out.shape:
        raise InputError("its pixels do not have the size that its header states")
    if stored.ndim == 3:
        out[...] = stored[..., :3] @ _LUMA
    else:
        _rescale(_significant_bits(stored, frame.tags), frame.tags, out)


def _decode(frame: Frame, out: Pixels) -> Pixels:
    tags = frame.tags
    if tags.syntax in NATIVE_SYNTAXES and tags.samples == 1:
        dtype = np.dtype(f"<u{tags.bits_allocated // 8}")
        # Reading straight into the volume saves a copy of every slice.
        stored = out.view(dtype) if dtype.itemsize == out.itemsize == 2 else np.empty(tags.shape, dtype)
        with open_file(frame.path) as file:
            file.seek(frame.pixel_offset + frame.number * stored.nbytes)
            if file.readinto(stored.data) != stored.nbytes:
                raise InputError("it is truncated: part of its pixels is missing")
        return stored
    if (codec := _codec(tags)) is not None:
        with open_file(frame.path) as file:
            file.seek(frame.pixel_offset)
            stream = get_frame(file, frame.number, number_of_frames=frame.count_in_file)
        # JPEG decoders fill a stream that stops early with grey instead of failing.
        if stream[:2] in (b"\xff\xd8", b"\xff\x4f") and b"\xff\xd9" not in stream.rstrip(b"\0")[-16:]:
            raise InputError("it is truncated: its compressed pixels stop early")
        return _checked(codec(stream), tags)
    if tags.syntax not in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        raise InputError(f"its transfer syntax, {uid.UID(tags.syntax).name}, is not one for still images")
    with _whole_file_lock:
        dataset = _whole_file(frame.path, on_disk(frame.path).stat().st_mtime_ns, tags.syntax)
        if frame.count_in_file == 1:
            _whole_file.cache_clear()
    return pixel_array(dataset, index=frame.number).copy()


@lru_cache(maxsize=1)
def _whole_file(path: Path, modified_ns: int, syntax: str) -> pydicom.Dataset:
    """Kept for the other frames of the file."""
    with open_file(path) as file:
        dataset = pydicom.dcmread(file, force=True)
    dataset.file_meta.TransferSyntaxUID = uid.UID(syntax)
    return dataset


def _checked(stored: Pixels, tags: Tags) -> Pixels:
    """A damaged lossless stream decodes without complaint, but runs wild past BitsStored."""
    overflows = not tags.signed and stored.dtype.kind == "u" and int(stored.max()) >> tags.bits_stored
    # An old overlay in the spare bits sets only one or two of them.
    if overflows and int(np.bitwise_or.reduce(stored >> tags.bits_stored, axis=None)).bit_count() > 2:
        raise InputError("its compressed pixels are damaged")
    return stored


def _codec(tags: Tags) -> Callable[[bytes], Pixels] | None:
    """imagecodecs releases the GIL, so slices decode on all cores. None: pydicom decodes it."""
    syntax = tags.syntax
    decoders: list[tuple[Collection[str], Callable[[bytes], Pixels]]] = [
        (uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode),
        (uid.JPEG2000TransferSyntaxes, imagecodecs.jpeg2k_decode),
        (_JPEG, imagecodecs.jpeg8_decode),
        (_JPEG_XL, imagecodecs.jpegxl_decode),
    ]
    for syntaxes, decoder in decoders:
        if syntax in syntaxes:
            return decoder
    if syntax not in (_ENCAPSULATED_RAW, _DEFLATED_FRAMES):
        return None

    def raw(stream: bytes) -> Pixels:
        count, size = tags.shape[0] * tags.shape[1] * tags.samples, tags.bits_allocated // 8
        if syntax == _DEFLATED_FRAMES:
            stream = zlib.decompressobj(-zlib.MAX_WBITS).decompress(stream, count * size)
        values = np.frombuffer(stream, f"<u{size}", count).copy()
        return values.reshape(tags.shape if tags.samples == 1 else (*tags.shape, -1))

    return raw


def _significant_bits(stored: Pixels, tags: Tags) -> Pixels:
    """Keep BitsStored bits, signed as the header says: a codec's own idea of sign can be wrong."""
    if stored.itemsize * 8 < tags.bits_stored:
        return stored
    stored = stored.astype(stored.dtype.newbyteorder("="), copy=False)
    stored = stored.view(f"{'i' if tags.signed else 'u'}{stored.itemsize}")
    if spare := stored.itemsize * 8 - tags.bits_stored:
        if tags.signed:
            stored <<= spare
            stored >>= spare
        else:
            stored &= (1 << tags.bits_stored) - 1
    return stored


def _rescale(stored: Pixels, tags: Tags, out: Pixels) -> None:
    if out.dtype == np.int16:
        shift = int(tags.intercept)
        if _INT16.min <= int(stored.min()) + shift and int(stored.max()) + shift <= _INT16.max:
            # Wrap-around in 16 bits is harmless, as the sum is known to fit.
            np.add(stored.view(np.int16) if stored.itemsize == 2 else stored, np.int16(shift), out=out)
        else:
            out[...] = np.clip(stored.astype(np.int32) + shift, _INT16.min, _INT16.max)
    else:
        out[...] = stored * tags.slope + tags.intercept
