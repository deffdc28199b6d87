"""The `measure` command."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import click

from viewer.cli.output import fail_if_any, print_extended, say_warnings, shown_progress
from viewer.cli.tables import TABLE
from viewer.errors import InputError, blaming
from viewer.imaging.marks import METHODS, Method
from viewer.lungs.nodules.catalogue import SHAPE_NAMES

if TYPE_CHECKING:
    from viewer.imaging.roi_table import Roi
    from viewer.imaging.scan import Scan
    from viewer.imaging.series import Series
    from viewer.imaging.stack import Stack
    from viewer.lungs.nodules.outline import Outline

_SLICE_COLUMNS = (*SHAPE_NAMES, "mean_hu", "mean_diameter_mm", "solid_part_mm")
_VOLUME_COLUMNS = ("volume_mm3", "height_mm", "largest_mean_diameter_mm")


@click.command()
@click.argument("table", type=TABLE)
@click.option(
    "--masks",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write each outline here as ROW.png, from 0.",
)
@click.option(
    "--outline", "method", type=click.Choice(list(METHODS)), help="Default: the row's own, or network."
)
@click.option(
    "--volume", is_flag=True, help="Follow each nodule through the series that its image belongs to."
)
def measure(table: Path, masks: Path | None, method: Method | None, volume: bool) -> None:
    """Print TABLE with the size and shape of the nodule in each rectangle. Without a nodule, cells stay empty."""
    from viewer.imaging.roi_table import describe_failures, map_rois, read_roi_table
    from viewer.lungs.nodules.outline import outline_nodule

    columns = [*_SLICE_COLUMNS, *_VOLUME_COLUMNS * volume, "warning"]
    sheet = read_roi_table(table, (*columns, "error"))

    def work(roi: Roi) -> dict[str, object]:
        if roi.kind not in ("", "nodule"):
            return dict.fromkeys(columns) | {"warning": f"its kind is {roi.kind}, not nodule"}
        mark = roi.nodule_mark(method)
        outline = outline_nodule(roi.image, mark.rect, mark.method, mark.mask)
        if masks:
            _save_mask(roi, outline, masks / f"{roi.position}.png")
        if outline.problem:
            return dict.fromkeys(columns) | {"warning": outline.problem}
        values = (
            *outline.shape_features.tolist(),
            outline.mean_hu,
            outline.shape.mean_diameter_mm,
            outline.solid_mm,
        )
        cells: dict[str, object] = dict.fromkeys(columns) | dict(zip(_SLICE_COLUMNS, values, strict=True))
        warnings = outline.cautions
        try:
            cells |= _extent(roi, outline) if volume else {}
        except InputError as error:
            warnings.append(f"no volume: {error}")
        return cells | {"warning": "; ".join(warnings)}

    if masks:
        with blaming(f"Cannot write to {masks}", OSError):
            masks.mkdir(parents=True, exist_ok=True)
    with shown_progress() as progress:
        results = map_rois(sheet, work, progress)
    print_extended(sheet, columns, results)
    say_warnings(sheet, results)
    fail_if_any(describe_failures(sheet, results))


def _save_mask(roi: Roi, outline: Outline, path: Path) -> None:
    import numpy as np
    from imagecodecs import png_encode

    picture = np.zeros(roi.image.shape, np.uint8)
    picture[outline.rect.slices] = 0 if outline.problem else 255 * outline.mask
    with blaming(f"Cannot write {path}", OSError):
        path.write_bytes(png_encode(picture, level=1))


def _extent(roi: Roi, outline: Outline) -> dict[str, float]:
    from viewer.imaging.scan import home_of
    from viewer.lungs.nodules.volume import extent_in_series

    frame = roi.source.settled().as_frame()
    if not (place := _scanned(home_of(frame)).place_of(frame)):
        raise InputError("the image belongs to no series")
    stack, index = place
    extent = extent_in_series(_loaded(stack), index, outline)
    return dict(
        zip(
            _VOLUME_COLUMNS,
            (extent.volume_mm3, extent.height_mm, extent.largest.shape.mean_diameter_mm),
            strict=True,
        )
    )


@lru_cache(4)
def _scanned(home: Path) -> Scan:
    from viewer.imaging.scan import scan_paths

    return scan_paths([home])


@lru_cache(1)
def _loaded(stack: Stack) -> Series:
    from viewer.imaging.series import Series

    series = Series(stack)
    series.load()
    return series
