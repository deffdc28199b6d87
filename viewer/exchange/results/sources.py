"""The images that a DICOM result refers to, as tidy headers: real ones lack or break what highdicom needs."""

import re
import secrets
from collections import Counter
from copy import deepcopy
from typing import Any, NamedTuple

from pydicom import Dataset, uid
from pydicom.valuerep import DA, TM, format_number_as_ds

from viewer import __version__
from viewer.errors import InputError
from viewer.exchange.report.contents import Report
from viewer.exchange.results.record import stand_in_uid
from viewer.exchange.words import one_line
from viewer.imaging.dicom_frames import header_texts

MAKER = "Groundglass"
_UTF_8 = "ISO_IR 192"
_LONG_STRING_BYTES = 64
# These must be there, if only empty.
_REQUIRED = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyDate", "StudyTime", "StudyID"),
    *("AccessionNumber", "ReferringPhysicianName"),
)
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription")
_UID = re.compile(r"[0-9.]{1,64}")


class Reference(NamedTuple):
    sop_class: str
    sop_uid: str
    # From 1, in a file of several.
    frame: int | None


class Sources:
    """One for all the objects of an export, so that they agree on any UID that is made up."""

    def __init__(self, report: Report) -> None:
        stack = self._stack = report.series.stack
        if not stack.tags.is_dicom:
            raise InputError(
                "DICOM results refer to DICOM images, and these are not. Export a PDF or NIfTI masks."
            )
        self._series, self._identifiers = report.series, report.has_identifiers
        # Unguessable, so that a new UID cannot be traced to the old one.
        self._salt = "" if report.has_identifiers else secrets.token_hex()
        self._uses = Counter((frame.sop_uid, frame.number) for frame in stack.frames)
        self._made_up = False
        texts = header_texts(stack.frames[0], (*_REQUIRED, *_OPTIONAL, "SOPClassUID"))
        self.sop_class = texts["SOPClassUID"] if _UID.fullmatch(texts["SOPClassUID"]) else uid.CTImageStorage
        self._common = self._common_header(texts)

    @property
    def remarks(self) -> list[str]:
        """On what has been referred to so far."""
        if not self._identifiers:
            return ["UIDs are replaced too, so only Groundglass can match these results to their images."]
        return [
            "The images lack UIDs of their own, so only Groundglass can match these results to them."
        ] * self._made_up

    def reference(self, index: int) -> Reference:
        frame = self._stack.frames[index]
        own = frame.sop_uid if self._uses[frame.sop_uid, frame.number] == 1 else ""
        sop_uid = self._uid(own, "image", self._digest(0 if frame.count_in_file > 1 else index))
        return Reference(self.sop_class, sop_uid, frame.number + 1 if frame.count_in_file > 1 else None)

    def header(self, index: int) -> Dataset:
        """It claims to be a CT image, as highdicom knows no retired or private class."""
        header = deepcopy(self._common)
        header.SOPInstanceUID = self.reference(index).sop_uid
        return header

    def identity(self, description: str, number: int) -> dict[str, Any]:
        """The arguments that every highdicom object takes. Each export is a series of its own."""
        own = self._stack.tags.series_number
        return {
            "series_instance_uid": uid.generate_uid(None),
            "sop_instance_uid": uid.generate_uid(None),
            "series_number": number,
            "instance_number": 1,
            "series_description": description + f", series {own}" * (own.isdecimal() and len(own) < 10),
            "manufacturer": MAKER,
            "manufacturer_model_name": MAKER,
            "software_versions": __version__,
            "device_serial_number": "none",
            "transfer_syntax_uid": uid.ExplicitVRLittleEndian,
        }

    def finish(self, dataset: Dataset) -> None:
        if not self._identifiers:
            dataset.PatientIdentityRemoved = "YES"
            dataset.DeidentificationMethod = "No patient or study attributes, dates or notes; new UIDs"

    def _common_header(self, texts: dict[str, str]) -> Dataset:
        common, tags, first = Dataset(), self._stack.tags, self._digest(0)
        common.SpecificCharacterSet = _UTF_8
        for keyword in (*_REQUIRED, *_OPTIONAL):
            text = _valid(keyword, texts[keyword]) if self._identifiers else ""
            if text or keyword in _REQUIRED:
                setattr(common, keyword, text)
        common.SOPClassUID = uid.CTImageStorage
        common.Modality = tags.modality
        common.StudyInstanceUID = self._uid(tags.study_uid, "study", first)
        common.SeriesInstanceUID = self._uid(tags.series_uid, "series", first)
        # Images are matched without it, so its absence is worth no remark.
        own_frame = tags.frame_of_reference or stand_in_uid("frame", first)
        common.FrameOfReferenceUID = self._uid(own_frame, "frame", first)
        common.Rows, common.Columns = tags.shape
        if any(frame.tags.lossy for frame in self._stack.frames):
            common.LossyImageCompression = "01"
        return common

    def _uid(self, own: str, *otherwise: str) -> str:
        is_usable = bool(_UID.fullmatch(own))
        self._made_up |= not is_usable
        return own if is_usable and self._identifiers else stand_in_uid(self._salt, own, *otherwise)

    def _digest(self, index: int) -> str:
        image = self._series.image(index)
        return image.digest if image else self._stack.key


def decimals(*values: float) -> list[str]:
    return [format_number_as_ds(float(value)) for value in values]


def long_string(text: str) -> str:
    """As much of it as one value of VR LO holds."""
    return one_line(text).replace("\\", "/").encode()[:_LONG_STRING_BYTES].decode(errors="ignore")


def _valid(keyword: str, text: str) -> str:
    """Anonymisers write words into dates."""
    if keyword == "PatientSex":
        return text.upper() if text.upper() in ("M", "F", "O") else ""
    if keyword.endswith(("Date", "Time")):
        digits = re.sub(r"[-.]" if keyword.endswith("Date") else ":", "", text)
        try:
            (DA if keyword.endswith("Date") else TM)(digits)
        except ValueError:
            return ""
        return digits
    return text.replace("\\", "/")
