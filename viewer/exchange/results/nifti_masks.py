"""A series and its masks as NIfTI volumes on one grid, with the table that PyRadiomics' batch mode takes."""

from collections.abc import Sequence
from pathlib import Path

import nibabel
import numpy as np
from zlib_ng import gzip_ng

from viewer.arrays import Values
from viewer.errors import InputError, blaming
from viewer.exchange.report.contents import Report
from viewer.exchange.results.segments import (
    NO_MASKS,
    Segment,
    automatic_segments,
    finding_segments,
    mask_remarks,
)
from viewer.imaging.image import Pixels
from viewer.imaging.placement import Placement
from viewer.imaging.sheet import write_sheet
from viewer.imaging.stack import Stack
from viewer.progress import Progress

IMAGE, TABLE = "image.nii.gz", "masks.csv"
_LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])
# Of a pixel.
_NOTABLE_SHIFT = 0.5
_SCANNER_COORDINATES = 1


def save_masks(
    report: Report, folder: Path, automatic: bool = False, progress: Progress | None = None
) -> list[str]:
    """Into a new or empty folder, so that no mask lies beside another scan's image. Returns remarks."""
    progress, series = progress or Progress(), report.series
    if series.failures:
        raise InputError(f"A NIfTI volume needs every slice. {next(iter(series.failures.values()))}.")
    segments = finding_segments(report) + (automatic_segments(series, progress) if automatic else [])
    if not segments:
        raise InputError(" ".join([NO_MASKS, *mask_remarks(report)]))
    affine, remarks = _affine(series.stack)
    with blaming(f"Cannot write to {folder}", OSError):
        if not (is_new := not folder.exists()) and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Masks need a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            _save_all(series.volume, segments, affine, folder, progress)
        except BaseException:
            for name in (IMAGE, TABLE, *map(_file_name, segments)):
                (folder / name).unlink(missing_ok=True)
            if is_new:
                folder.rmdir()
            raise
    return [*remarks, *mask_remarks(report)]


def _save_all(
    volume: Pixels, segments: Sequence[Segment], affine: Values, folder: Path, progress: Progress
) -> None:
    progress.begin("Writing volumes", 1 + len(segments))
    _save(volume, affine, folder / IMAGE)
    for segment in segments:
        progress.advance()
        voxels = np.zeros(volume.shape, np.uint8)
        for index, (rect, mask) in segment.masks.items():
            voxels[index][rect.slices] = mask
        _save(voxels, affine, folder / _file_name(segment))
    rows = [
        {"Image": IMAGE, "Mask": _file_name(each), "title": each.title}
        | {"finding_label": each.entry.finding.label if each.entry else ""}
        for each in segments
    ]
    # Without a byte-order mark, which PyRadiomics would take for part of the first column's name.
    with (folder / TABLE).open("w", encoding="utf-8", newline="") as file:
        write_sheet(file, list(rows[0]), rows)


def _file_name(segment: Segment) -> str:
    stem = f"finding-{segment.entry.number}" if segment.entry else "automatic"
    return f"{stem}-{segment.kind.replace(' ', '-')}.nii.gz"


def _save(volume: Pixels, affine: Values, path: Path) -> None:
    nifti = nibabel.Nifti1Image(volume.T, affine)
    nifti.set_qform(affine, _SCANNER_COORDINATES)
    nifti.set_sform(affine, _SCANNER_COORDINATES)
    nifti.header.set_xyzt_units("mm")
    # On masks, five times as fast as nibabel's own gzip.
    with gzip_ng.open(path, "wb", compresslevel=2) as file:
        nifti.to_stream(file)


def _affine(stack: Stack) -> tuple[Values, list[str]]:
    """Always at right angles and in even steps: ITK, and so PyRadiomics, reads nothing else."""
    tags, affine = stack.tags, np.eye(4)
    step = stack.step_mm or tags.thickness_mm or 1
    if (placement := Placement.of(stack)) is None:
        down, across = tags.spacing_mm or (1, 1)
        remark = "The images do not say where they lie, so the volumes' sides and slice spacing are nominal."
        return _LPS_TO_RAS @ np.diag([across, down, step, 1]), [remark]
    along = placement.offsets - placement.offsets[0]
    if len(stack) > 1 and np.ptp(np.diff(along)) < 0.1 * step:
        # Positions are rounded, and the error of one step would add up.
        step = float(along[-1]) / (len(stack) - 1)
    affine[:3] = np.column_stack([*placement.steps, placement.normal * step, placement.origins[0]])
    even = placement.origins[0] + np.outer(np.arange(len(stack)), affine[:3, 2])
    shift = float(np.linalg.norm(placement.origins - even, axis=1).max())
    remark = (
        f"NIfTI holds no gaps, uneven steps or tilt: slices lie up to {shift:.1f} mm from their true places. "
        "The masks match the image beside them, but volumes and shapes may be distorted."
    )
    return _LPS_TO_RAS @ affine, [remark] * (shift > _NOTABLE_SHIFT * min(placement.spacing_mm))
