"""A DICOM file's header, read as the list of frames that it holds."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pydicom
from pydicom import Dataset, FileDataset, uid
from pydicom.datadict import keyword_dict
from pydicom.dataelem import RawDataElement
from pydicom.tag import BaseTag

from viewer.errors import InputError, blaming, cause_of
from viewer.imaging.dicom_elements import PIXEL_DATA, find_elements, fragments_are_whole, starts_an_element
from viewer.imaging.dicom_tags import KEYWORDS, Tags, Ungrouped, as_numbers, as_text, describe
from viewer.imaging.files import open_file
from viewer.imaging.image import Vector

NOT_DICOM = "not a DICOM file"
# Why the objects that may hold findings are not opened as images.
REPORT, SEGMENTATION = "not an image (a structured report)", "not an image (a segmentation)"
MAX_FRAMES = 20_000
NATIVE_SYNTAXES = (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian)

_OWN_KEYWORDS = ("SOPInstanceUID", "InstanceNumber", "AcquisitionNumber", "ImagePositionPatient")
_OWN_TAGS = [keyword_dict[keyword] for keyword in _OWN_KEYWORDS]
_FRAME_COUNT = keyword_dict["NumberOfFrames"]
_MODALITY = keyword_dict["Modality"]
_GROUP_TAGS = [keyword_dict[f"{kind}FunctionalGroupsSequence"] for kind in ("Shared", "PerFrame")]
_WANTED = frozenset(
    {*(keyword_dict[keyword] for keyword in KEYWORDS), *_OWN_TAGS, *_GROUP_TAGS, _FRAME_COUNT}
)
# The functional groups of an enhanced image (PS3.3 §C.7.6.16) that hold what we read.
_FUNCTIONAL_GROUPS = (
    *("PixelMeasuresSequence", "PlanePositionSequence", "PlaneOrientationSequence"),
    *("PixelValueTransformationSequence", "CTReconstructionSequence"),
)

# These libraries' warnings quote tag values, and so could print a patient's name.
warnings.filterwarnings("ignore", module=r"(py|high)dicom\.")


class NotAnImage(InputError):
    """A sound DICOM object without pixels, such as a report or a DICOMDIR."""


class NotDicom(InputError):
    """Some other kind of file."""


class Frame(NamedTuple):
    # Text, because making a `Path` of each file would be a third of the time to browse a folder again.
    file: str
    # Place in a multi-frame file, from 0, and how many frames the file has.
    number: int
    count_in_file: int
    pixel_offset: int
    tags: Tags
    sop_uid: str = ""
    instance_number: int | None = None
    acquisition_number: int | None = None
    position: Vector | None = None
    # For a picture that a table has calibrated: the HU of black and of white.
    hu_range: tuple[float, float] | None = None
    has_stray_bytes: bool = False

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def citation(self) -> str:
        """The image as a PACS names it, such as "Se 2 Im 85"."""
        parts = [f"Se {self.tags.series_number}"] if self.tags.series_number else []
        parts.append(self.path.name if self.instance_number is None else f"Im {self.instance_number}")
        if self.count_in_file > 1:
            parts.append(f"Fr {self.number + 1}")
        return " ".join(parts)


def read_frames(path: Path) -> list[Frame]:
    """Raises `InputError` with the cause; the caller names the file."""
    try:
        with open_file(path, buffering=0) as file:
            frames = _read_plain(file, path) or _read_with_pydicom(path)
            _check_whole(file, frames[0])
            if _has_stray_bytes(file, frames[0]):
                frames[0] = frames[0]._replace(has_stray_bytes=True)
    except InputError:
        raise
    except OSError as error:
        raise InputError(cause_of(error) if error.errno else "it is truncated or damaged") from error
    except Exception as error:  # Damage surfaces in pydicom as almost any error.
        raise InputError(f"its header is damaged ({type(error).__name__})") from error
    return frames


def header_texts(frame: Frame, keywords: Iterable[str]) -> dict[str, str]:
    """Tags that `Tags` does not keep, from the file of an image that is open."""
    with blaming(f"Cannot read {frame.path} again", Exception), open_file(frame.path) as file:
        header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        texts = {key: as_text(header.get(key)) for key in (*keywords, "PatientID", "StudyInstanceUID")}
    # A CD drive gives every patient the same paths.
    if (texts["PatientID"], texts["StudyInstanceUID"]) != (frame.tags.patient_id, frame.tags.study_uid):
        raise InputError(f"{frame.path} now holds another study than the one that is open. Open it again.")
    return texts


def _read_plain(file: BinaryIO, path: Path) -> list[Frame] | None:
    elements = find_elements(file, _WANTED)
    if elements is None or elements.values.pop(_FRAME_COUNT, b"1").strip() != b"1":
        return None
    if elements.values.get(_MODALITY, b"").startswith(b"SEG"):
        raise NotAnImage(SEGMENTATION)
    own = [elements.values.pop(tag, b"").rstrip(b"\0 ").decode("latin-1") for tag in _OWN_TAGS]
    groups = [elements.values.pop(tag, b"") for tag in _GROUP_TAGS]
    tags = _describe_once(tuple(elements.values.items()), elements.syntax)
    frame = _frame(path, 0, 1, elements.pixel_offset, tags, own)
    # A slice that was cut out of an enhanced image says it all itself, but may keep the groups of every frame.
    if not any(groups) or (frame.position and tags.has_hu):
        return [frame]
    ungrouped = Ungrouped(tags.slope, tags.intercept, tags.has_hu, frame.position)
    return [each._replace(tags=replace(each.tags, ungrouped=ungrouped)) for each in _read_with_pydicom(path)]


@lru_cache(maxsize=256)
def _describe_once(values: tuple[tuple[int, bytes], ...], syntax: str) -> Tags:
    """The slices of a series repeat these bytes, so pydicom decodes them once."""
    dataset = Dataset(
        {
            BaseTag(tag): RawDataElement(BaseTag(tag), None, len(value), value, 0, True, True)
            for tag, value in values
        }
    )
    dataset.set_original_encoding(True, True, None)
    return describe(dataset, syntax)


def _read_with_pydicom(path: Path) -> list[Frame]:
    with open_file(path) as file:
        head = file.read(132)
        if not head:
            raise InputError("the file is empty")
        # Without a preamble, a file starts with an element of group 2 or 8.
        if head[128:] != b"DICM" and head[:2] not in (b"\2\0", b"\x08\0", b"\0\x08"):
            raise NotDicom(NOT_DICOM)
        file.seek(0)
        dataset = pydicom.dcmread(file, force=True, defer_size=1024)
        return _frames_of(dataset, path)


def _frames_of(dataset: FileDataset, path: Path) -> list[Frame]:
    if (modality := dataset.get("Modality")) in ("SR", "SEG"):
        raise NotAnImage(REPORT if modality == "SR" else SEGMENTATION)
    pixels = dataset.get_item(PIXEL_DATA, keep_deferred=True)
    if not isinstance(pixels, RawDataElement):
        stated = dataset.get("SOPClassUID"), dataset.file_meta.get("MediaStorageSOPClassUID")
        kinds = [uid.UID(each) for each in stated if each]
        # A class that is cut short passes for a private one, but a sound private object names its series.
        if not any(kind.keyword or "SeriesInstanceUID" in dataset for kind in kinds) or any(
            "Image Storage" in kind.name for kind in kinds
        ):
            raise InputError("it is truncated: the file ends before its pixels")
        raise NotAnImage(f"not an image ({kinds[0].name})")
    syntax = dataset.file_meta.get("TransferSyntaxUID")
    if not syntax:
        syntax = uid.ImplicitVRLittleEndian if pixels.is_little_endian else uid.ExplicitVRBigEndian
    count = int(dataset.get("NumberOfFrames") or 1)
    if not 0 < count <= MAX_FRAMES:
        raise InputError(f"it claims {count} frames; the limit is {MAX_FRAMES}")
    return [
        _frame(
            path,
            number,
            count,
            pixels.value_tell,
            describe(view, str(syntax)),
            [as_text(view.get(keyword)) for keyword in _OWN_KEYWORDS],
        )
        for number, view in enumerate(_frame_views(dataset, count))
    ]


def _frame_views(dataset: Dataset, count: int) -> Iterator[Dataset]:
    """Each frame's attributes laid flat, as a single-frame file has them."""
    shared = list(dataset.get("SharedFunctionalGroupsSequence") or [])
    per_frame = list(dataset.get("PerFrameFunctionalGroupsSequence") or [])
    common = {dataset[key].tag: dataset[key] for key in (*KEYWORDS, *_OWN_KEYWORDS) if key in dataset}
    for number in range(count):
        view = Dataset(dict(common))
        if count > 1:
            view.pop("ImagePositionPatient", None)  # It would place only the first frame.
        for groups in (*shared, *per_frame[number : number + 1]):
            for keyword in _FUNCTIONAL_GROUPS:
                for item in groups.get(keyword) or []:
                    for element in item:
                        view.add(element)
        yield view


def _frame(path: Path, number: int, count: int, pixel_offset: int, tags: Tags, own: list[str]) -> Frame:
    sop_uid, instance, acquisition, position = own
    xyz = as_numbers(position, 3)
    place = (xyz[0], xyz[1], xyz[2]) if xyz else None
    return Frame(
        str(path), number, count, pixel_offset, tags, sop_uid, _whole(instance), _whole(acquisition), place
    )


def _whole(text: str) -> int | None:
    number = as_numbers(text, 1)
    return int(number[0]) if number else None


def _native_end(frame: Frame) -> int:
    tags = frame.tags
    return frame.pixel_offset + frame.count_in_file * tags.shape[0] * tags.shape[1] * tags.bits_allocated // 8


def _has_stray_bytes(file: BinaryIO, frame: Frame) -> bool:
    """Only a later element or padding may follow the pixels; else something has pushed them along."""
    if frame.tags.syntax not in NATIVE_SYNTAXES or frame.tags.samples != 1:
        return False
    end = _native_end(frame)
    file.seek(end + end % 2)
    after = file.read(12)
    return bool(after.strip(b"\0")) and not starts_an_element(after, file.seek(0, os.SEEK_END) - end)


def _check_whole(file: BinaryIO, frame: Frame) -> None:
    tags = frame.tags
    if tags.syntax == uid.DeflatedExplicitVRLittleEndian:
        return  # Inflating it has shown that already.
    if tags.syntax in (*NATIVE_SYNTAXES, uid.ExplicitVRBigEndian):
        whole = file.seek(0, os.SEEK_END) >= _native_end(frame)
    else:
        whole = fragments_are_whole(file, frame.pixel_offset)
    if not whole:
        raise InputError("it is truncated: part of its pixels is missing")
