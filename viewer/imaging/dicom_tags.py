"""What the tags of a DICOM image mean: the part that the slices of a series have in common."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydicom import Dataset
from pydicom.multival import MultiValue

from viewer.errors import InputError
from viewer.imaging.image import Vector, check_size

PHANTOM_MANUFACTURER = "Groundglass synthetic phantom"

# Every keyword that `describe` reads.
KEYWORDS = (
    *("SpecificCharacterSet", "ImageType", "StudyDate", "Modality", "Manufacturer", "SeriesDescription"),
    *("StudyDescription", "FrameOfReferenceUID"),
    *("PatientName", "PatientID", "PatientSex", "PatientAge", "ContrastBolusAgent", "BodyPartExamined"),
    *("SliceThickness", "ConvolutionKernel", "StudyInstanceUID", "SeriesInstanceUID", "SeriesNumber"),
    *("ImageOrientationPatient", "SamplesPerPixel", "PhotometricInterpretation", "Rows", "Columns"),
    *("PixelSpacing", "BitsAllocated", "BitsStored", "PixelRepresentation", "PixelPaddingValue"),
    *("RescaleIntercept", "RescaleSlope", "RescaleType", "LossyImageCompression", "ManufacturerModelName"),
)

# JPEG processes that always lose data, and near-lossless JPEG-LS.
_LOSSY_SYNTAXES = {f"1.2.840.10008.1.2.4.{n}" for n in (*range(50, 57), *range(59, 65), 81, 111)}
# JPEG 2000 and JPEG XL syntaxes that may lose data: lossy unless the header says otherwise.
_MAYBE_LOSSY_SYNTAXES = {f"1.2.840.10008.1.2.4.{n}" for n in (91, 93, 112, 203)}


class Ungrouped(NamedTuple):
    """What an enhanced image of one frame says outside its functional groups.

    Release 0.2.0 read no more than this, and stored findings under the digest that it gives.
    """

    slope: float
    intercept: float
    has_hu: bool
    position: Vector | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Tags:
    patient_name: str = ""
    patient_id: str = ""
    patient_sex: str = ""
    patient_age: str = ""
    study_uid: str = ""
    study_date: str = ""
    study_description: str = ""
    frame_of_reference: str = ""
    series_uid: str = ""
    series_number: str = ""
    description: str = ""
    modality: str = ""
    body_part: str = ""
    scanner: str = ""
    kernel: str = ""
    contrast: str = ""
    localizer: bool = False
    synthetic: bool = False
    thickness_mm: float | None = None
    # (between rows, between columns)
    spacing_mm: tuple[float, float] | None = None
    # Direction cosines along a row, then down a column, in LPS.
    orientation: tuple[float, ...] | None = None
    shape: tuple[int, int]
    syntax: str = ""
    samples: int = 1
    inverted: bool = False
    bits_allocated: int
    bits_stored: int
    signed: bool = False
    slope: float = 1.0
    intercept: float = 0.0
    has_hu: bool = False
    padding: float | None = None
    lossy: bool = False
    ungrouped: Ungrouped | None = None

    @property
    def is_dicom(self) -> bool:
        return bool(self.syntax)


def describe(dataset: Dataset, syntax: str) -> Tags:
    def text(keyword: str) -> str:
        return as_text(dataset.get(keyword))

    def whole(keyword: str) -> int:
        value = dataset.get(keyword)
        if not isinstance(value, int):
            raise InputError(f"its {keyword} tag is missing or damaged")
        return value

    shape = whole("Rows"), whole("Columns")
    check_size(*shape)
    bits = whole("BitsAllocated")
    stored = dataset.get("BitsStored") or bits
    if bits not in (8, 16, 32) or not 0 < stored <= bits:
        raise InputError(f"pixels of {stored} bits stored in {bits} are not supported")
    slope, intercept = as_numbers(text("RescaleSlope"), 1), as_numbers(text("RescaleIntercept"), 1)
    if slope == (0.0,):
        raise InputError("its RescaleSlope is 0")
    spacing = as_numbers(text("PixelSpacing"), 2)
    thickness = as_numbers(text("SliceThickness"), 1)
    image_type = text("ImageType").upper().split("\\")
    padding = dataset.get("PixelPaddingValue")
    lossy_flag = text("LossyImageCompression")
    samples = dataset.get("SamplesPerPixel") or 1
    return Tags(
        patient_name=text("PatientName"),
        patient_id=text("PatientID"),
        patient_sex=text("PatientSex"),
        patient_age=text("PatientAge"),
        study_uid=text("StudyInstanceUID"),
        study_date=text("StudyDate"),
        study_description=text("StudyDescription"),
        frame_of_reference=text("FrameOfReferenceUID"),
        series_uid=text("SeriesInstanceUID"),
        series_number=text("SeriesNumber"),
        description=text("SeriesDescription"),
        modality=text("Modality") or "OT",
        body_part=text("BodyPartExamined").upper(),
        scanner=f"{text('Manufacturer')} {text('ManufacturerModelName')}".strip(),
        kernel=text("ConvolutionKernel").replace("\\", " "),
        contrast=text("ContrastBolusAgent"),
        localizer="LOCALIZER" in image_type,
        synthetic=text("Manufacturer") == PHANTOM_MANUFACTURER,
        thickness_mm=thickness[0] if thickness else None,
        spacing_mm=(spacing[0], spacing[1]) if spacing and min(spacing) > 0 else None,
        orientation=_orientation(text("ImageOrientationPatient")),
        shape=shape,
        syntax=syntax,
        samples=samples,
        inverted=text("PhotometricInterpretation") == "MONOCHROME1",
        bits_allocated=bits,
        bits_stored=stored,
        signed=dataset.get("PixelRepresentation") == 1,
        slope=slope[0] if slope else 1.0,
        intercept=intercept[0] if intercept else 0.0,
        has_hu=(
            text("Modality") == "CT"
            and samples == 1
            and bool(slope and intercept)
            and _rescales_to_hu(text("RescaleType").upper(), image_type)
        ),
        padding=(
            padding * slope[0] + intercept[0] if isinstance(padding, int) and slope and intercept else None
        ),
        lossy=(
            lossy_flag == "01"
            or syntax in _LOSSY_SYNTAXES
            or (syntax in _MAYBE_LOSSY_SYNTAXES and lossy_flag != "00")
        ),
    )


def _rescales_to_hu(rescale_type: str, image_type: list[str]) -> bool:
    """PS3.3 §C.8.2.1: an original slice is in HU, even where a writer left the type "unspecified"."""
    if "LOCALIZER" in image_type:
        return False
    if rescale_type == "US":
        return image_type[0] == "ORIGINAL"
    return rescale_type in ("", "HU") or rescale_type.startswith("HOUN")


def _orientation(text: str) -> tuple[float, ...] | None:
    cosines = as_numbers(text, 6)
    crossed = cosines and abs(sum(a * b for a, b in zip(cosines[:3], cosines[3:], strict=True))) < 0.01
    if cosines and crossed and all(abs(math.hypot(*axis) - 1) < 0.01 for axis in (cosines[:3], cosines[3:])):
        return cosines
    return None


def as_text(value: Any) -> str:
    if isinstance(value, MultiValue | list):
        return "\\".join(str(item) for item in value)
    return "" if value is None else str(value).strip()


def as_numbers(text: str, count: int) -> tuple[float, ...] | None:
    """Exactly `count` finite numbers from a DICOM string, or None."""
    try:
        numbers = tuple(map(float, text.split("\\")))
    except ValueError:
        return None
    return numbers if len(numbers) == count and math.isfinite(sum(numbers)) else None
