"""The ROI table: one CSV format for cohorts, exports and the command line."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.imaging.marks import KINDS, MEASUREMENT_KINDS, METHODS, Mark, Method, Point, parse_points
from viewer.imaging.nifti import is_nifti
from viewer.imaging.rect import Rect
from viewer.imaging.runs import PREFIX, Runs, bounds, parse_runs, runs_of
from viewer.imaging.sheet import AMBIGUOUS_NUMBER, Row, Sheet, parse_number, read_sheet
from viewer.imaging.source import Source
from viewer.progress import Progress

T = TypeVar("T")

_MARGIN_AROUND_MASK = 3
_SOURCE_COLUMNS = ("image", "frame", "pixel_mm", "hu_black", "hu_white")
COLUMNS = (
    *("image", *Rect._fields, "frame", "patient", "label", "kind", "note", "sop_uid", "pixel_digest"),
    *("points", "mask", "outline_method", "nodule_link", "pixel_mm", "hu_black", "hu_white"),
)


class RowError(InputError):
    """A row that failed although its image opened, so that its patient is known."""

    def __init__(self, cause: str, patient: str) -> None:
        super().__init__(cause)
        self.patient = patient


def patient_of_failed(row: Row, error: InputError) -> str:
    return row.cells.get("patient") or (error.patient if isinstance(error, RowError) else "")


class Roi(NamedTuple):
    """A table row with its image open."""

    row: Row
    # Among the table's rows, from 0.
    position: int
    source: Source
    image: Image
    rect: Rect
    # Empty where the table does not say.
    kind: str
    points: tuple[Point, ...] = ()
    # The table's folder, which its paths start from.
    folder: Path = Path()

    @property
    def patient(self) -> str:
        return self.row.cells.get("patient") or self.image.patient_id

    def nodule_mark(self, method: Method | None = None) -> Mark:
        """With the row's corrected outline, which the rectangle grows to hold. Default: the row's own method."""
        stated = method or self.row.cells.get("outline_method", "").lower() or "network"
        if stated not in METHODS:
            raise InputError(f"outline_method is '{stated}'; it must be one of {', '.join(METHODS)}")
        rect, runs = self.rect, self._corrected()
        if runs:
            box = bounds(runs)
            if not box.fits(self.image.shape):
                raise InputError("its mask runs off the edge of the image")
            whole_image = not self.row.cells.get("width")
            rect = (
                box.grown(_MARGIN_AROUND_MASK).within(self.image.shape) if whole_image else rect.joined(box)
            )
        return Mark("nodule", rect, (), runs, stated)

    def _corrected(self) -> Runs:
        cell = self.row.cells.get("mask", "")
        if not cell or cell.lower().startswith(PREFIX):
            return parse_runs(cell)
        path = _path(self.folder, cell, "mask")
        mask = Source(path, self.source.frame if is_nifti(path) else None).read()
        if mask.shape != self.image.shape:
            raise InputError(f"its mask {cell} is not of the image's size")
        return runs_of(mask.pixels != 0)


def read_roi_table(path: Path, also_known: Collection[str] = (), markers: Collection[str] = ()) -> Sheet:
    sheet = read_sheet(path, {*COLUMNS, *also_known}, ("image", *markers))
    present = [name for name in Rect._fields if name in sheet.columns]
    if "image" in sheet.columns and present and len(present) < len(Rect._fields):
        missing = ", ".join(name for name in Rect._fields if name not in present)
        raise InputError(f"{path.name} has {', '.join(present)} but not {missing}: give all four or none.")
    return sheet


def map_rois(
    sheet: Sheet,
    work: Callable[[Roi], T],
    progress: Progress | None = None,
    relocate: Callable[[Row, Source], Source] | None = None,
) -> list[T | InputError]:
    """`work` on every row, in order; a row that fails yields its error. Each image is read once.

    `relocate` may name another source for a row, for images that have moved.
    """
    progress = progress or Progress()
    progress.begin("Measuring ROIs", len(sheet.rows))
    results: dict[int, T | InputError] = {}
    by_source: dict[Source, list[int]] = defaultdict(list)
    sources: dict[tuple[str, ...], Source] = {}
    folder = sheet.path.absolute().parent
    for index, row in enumerate(sheet.rows):
        try:
            if row.fault:
                raise InputError(row.fault)
            named = tuple([row.cells.get(column, "") for column in _SOURCE_COLUMNS])
            if named not in sources:
                sources[named] = _source(folder, *named)
            by_source[relocate(row, sources[named]) if relocate else sources[named]].append(index)
        except InputError as error:
            results[index] = error.with_traceback(None)
    for source, indices in by_source.items():
        try:
            image = source.read()
        except InputError as error:
            results.update(dict.fromkeys(indices, InputError(str(error))))
            continue
        for index in indices:
            try:
                results[index] = work(_roi(sheet.rows[index], index, source, image, folder))
            except InputError as error:
                # A fresh error: the traceback would keep the image in memory.
                results[index] = RowError(str(error), image.patient_id)
            progress.advance()
    return [results[index] for index in range(len(sheet.rows))]


def describe_failures(sheet: Sheet, results: Iterable[object]) -> list[str]:
    return [
        f"{sheet.path.name}, row {row.number}: {result}"
        for row, result in zip(sheet.rows, results, strict=True)
        if isinstance(result, InputError)
    ]


def _source(folder: Path, image: str, frame: str, pixel_mm: str, hu_black: str, hu_white: str) -> Source:
    if not image:
        raise InputError("it names no image")
    size = parse_number(pixel_mm, "pixel_mm") if pixel_mm else None
    if size is not None and size <= 0:
        raise InputError(f"pixel_mm is {pixel_mm}; it must be above 0")
    hu_range = None
    if hu_black or hu_white:
        hu_range = _unambiguous(hu_black, "hu_black"), _unambiguous(hu_white, "hu_white")
        if hu_range[0] == hu_range[1]:
            raise InputError("hu_black and hu_white are the same")
    return Source(_path(folder, image, "image"), _whole(frame, "frame") if frame else None, size, hu_range)


def _path(folder: Path, cell: str, column: str) -> Path:
    if "\0" in cell:
        raise InputError(f"its {column} path holds a control character")
    return folder / cell.replace("\\", "/")


def _roi(row: Row, position: int, source: Source, image: Image, folder: Path) -> Roi:
    cells = row.cells
    if (digest := cells.get("pixel_digest")) and digest.lower() != image.digest:
        raise InputError(f"{source.path} is not the image that this rectangle was drawn on (pixel_digest)")
    kind = cells.get("kind", "").lower()
    if kind and kind not in KINDS:
        raise InputError(f"kind is '{cells['kind']}'; it must be one of {', '.join(KINDS)}")
    if count := MEASUREMENT_KINDS.get(kind):
        points = parse_points(cells.get("points", ""))
        if len(points) != count:
            raise InputError(f"kind '{kind}' needs {count} points, and points has {len(points)}")
        mark = Mark.through(kind, *points)
        image.check_fits(mark.rect)
        return Roi(row, position, source, image, mark.rect, kind, mark.points)
    if not any(map(cells.get, Rect._fields)):
        return Roi(row, position, source, image, Rect.covering(image.shape), kind, (), folder)
    rect = Rect._make([_whole(cells[name], name) for name in Rect._fields])
    if rect.width < 1 or rect.height < 1:
        raise InputError(f"the rectangle is {rect.width}×{rect.height}; width and height start at 1")
    image.check_fits(rect)
    return Roi(row, position, source, image, rect, kind, (), folder)


def _unambiguous(text: str, column: str) -> float:
    if not text:
        raise InputError(f"{column} is empty")
    if AMBIGUOUS_NUMBER.fullmatch(text):
        raise InputError(f"{column} is '{text}', which is ambiguous: write it without a thousands separator")
    return parse_number(text, column)


def _whole(text: str, column: str) -> int:
    if text.isdecimal() and len(text) < 10:
        return int(text)
    number = _unambiguous(text, column)
    if not number.is_integer():
        raise InputError(f"{column} is {text}; it must be a whole number")
    return int(number)
