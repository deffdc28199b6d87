"""NIfTI volumes. A column is the volume's first axis, a row its second and a frame its third."""

import gzip
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from viewer.errors import InputError, cause_of
from viewer.imaging.dicom_frames import MAX_FRAMES, Frame
from viewer.imaging.dicom_tags import Tags
from viewer.imaging.files import on_disk, open_file
from viewer.imaging.image import MAX_VOLUME_BYTES, Pixels, check_size

NIFTI_SUFFIXES = (".nii", ".nii.gz")
# NIfTI names no modality. Only CT has air this far below zero.
_AIR = -900
_RAS_TO_LPS = np.array([-1, -1, 1])
_NIFTI_2_HEADER = 540
_lock = threading.Lock()


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith(NIFTI_SUFFIXES)


def nifti_frames(path: Path) -> list[Frame]:
    return _read(path)[1]


def nifti_pixels(frame: Frame) -> Pixels:
    return _read(frame.path)[0][:, :, frame.number].T


def forget_nifti() -> None:
    """Free the last volume, once its slices have been copied."""
    _load.cache_clear()


def _read(path: Path) -> tuple[Pixels, list[Frame]]:
    try:
        with _lock:
            return _load(path, on_disk(path).stat().st_mtime_ns)
    except InputError:
        raise
    except Exception as error:  # nibabel, gzip and NumPy each have their own.
        raise InputError(cause_of(error)) from error


@lru_cache(maxsize=1)
def _load(path: Path, modified_ns: int) -> tuple[Pixels, list[Frame]]:
    import nibabel

    with open_file(path) as file:
        stream: Any = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
        size = stream.read(4)
        stream.seek(0)
        second = _NIFTI_2_HEADER in (int.from_bytes(size, "little"), int.from_bytes(size, "big"))
        kind: Any = nibabel.Nifti2Image if second else nibabel.Nifti1Image
        # Not a memory map, which would crash the window if the disk were unplugged.
        nifti = kind.from_file_map(kind.make_file_map({"image": stream}), mmap=False)
        shape: list[int] = [*nifti.shape, 1, 1]
        columns, rows, count, *others = shape
        check_size(rows, columns)
        if np.prod(others) > 1 or nifti.get_data_dtype().kind not in "iuf":
            raise InputError("it is not one volume of plain numbers")
        if count > MAX_FRAMES or 4 * rows * columns * count > MAX_VOLUME_BYTES:
            raise InputError(f"it claims {columns}×{rows}×{count} voxels; the limit is 8 GiB")
        volume = np.asarray(nifti.dataobj).reshape(columns, rows, count, order="F")
    return volume, _frames(path, nifti, volume)


def _frames(path: Path, nifti: Any, volume: Pixels) -> list[Frame]:
    to_mm = {"meter": 1000, "micron": 0.001}.get(nifti.header.get_xyzt_units()[0], 1)
    across, down, step, origin = nifti.affine[:3].T * _RAS_TO_LPS * to_mm
    spacing = float(np.linalg.norm(down)), float(np.linalg.norm(across))
    # Without either code the file does not say which side is which.
    placed = bool(nifti.header["sform_code"] or nifti.header["qform_code"]) and min(spacing) > 0
    fits_int16 = np.can_cast(volume.dtype, np.int16)
    tags = Tags(
        shape=(volume.shape[1], volume.shape[0]),
        series_uid=path.name,
        description=path.name,
        spacing_mm=spacing if min(spacing) > 0 else None,
        thickness_mm=round(float(np.linalg.norm(step)), 4) or None,
        orientation=tuple(np.r_[across / spacing[1], down / spacing[0]].tolist()) if placed else None,
        has_hu=bool(np.nanmin(volume) <= _AIR),
        bits_allocated=16 if fits_int16 else 32,
        bits_stored=16 if fits_int16 else 32,
        signed=True,
    )
    count = volume.shape[2]
    return [
        Frame(str(path), k, count, 0, tags, position=tuple((origin + k * step).tolist()) if placed else None)
        for k in range(count)
    ]
