"""The words around an image."""

from viewer.imaging.dicom_frames import Frame
from viewer.imaging.dicom_tags import Tags
from viewer.imaging.dicom_words import age_text, date_text, name_forms
from viewer.imaging.geometry import position_text
from viewer.imaging.image import Image
from viewer.imaging.series import Series
from viewer.imaging.windowing import Window
from viewer.ui.identifiers import Identifiers, shown


def patient_name(tags: Tags) -> str:
    return _name(tags) or tags.patient_id


def patient_text(tags: Tags) -> str:
    return shown(patient_name(tags))


def series_title(tags: Tags, title: str) -> str:
    """A title that is not from the header is a folder's or a file's name, which often is the patient's."""
    return title if tags.is_dicom and (tags.series_number or tags.description) else shown(title, "Series")


def citation(frame: Frame) -> str:
    return frame.citation.replace(frame.path.name, shown(frame.path.name, "Image"))


def patient_lines(tags: Tags) -> list[str]:
    if Identifiers.hidden:
        return ["Identifiers hidden"]
    age = age_text(tags.patient_age)
    identifier = f"ID {tags.patient_id}" if tags.patient_id else ""
    return _present(
        _name(tags), identifier, ", ".join(_present(tags.patient_sex, age)), date_text(tags.study_date)
    )


def acquisition_lines(tags: Tags) -> list[str]:
    return _present(
        tags.description if tags.is_dicom else shown(tags.description, ""),
        f"Kernel {tags.kernel}" if tags.kernel else "",
        f"{tags.thickness_mm:g} mm thick" if tags.thickness_mm else "",
        f"Contrast: {tags.contrast}" if tags.contrast else "",
    )


def place_lines(frame: Frame) -> list[str]:
    orientation = frame.tags.orientation
    return _present(
        position_text(orientation, frame.position) if orientation and frame.position else "", citation(frame)
    )


def window_text(window: Window) -> str:
    return f"W {window.width:.5g}  L {window.level:.5g}".replace("-", "−")


def probe_text(image: Image, column: int, row: int) -> str:
    if not (0 <= row < image.shape[0] and 0 <= column < image.shape[1]):
        return ""
    value = image.pixels[row, column].item()
    if image.padding is not None and image.padding[row, column]:
        reading = "Outside the field"
    else:
        reading = f"{round(value)} HU" if image.has_hu else f"Value {value:.5g}"
    return f"{reading}  x {column}, y {row}".replace("-", "−")


def warning_lines(frame: Frame, series: Series | None, index: int) -> list[str]:
    tags = frame.tags
    lines = _present(
        "SYNTHETIC PHANTOM · NOT A PATIENT" if tags.synthetic else "",
        f"{tags.modality} · not CT" if tags.is_dicom and tags.modality != "CT" else "",
        "No HU" if not tags.is_dicom and not tags.has_hu else "",
        "Lossy compression" if tags.lossy else "",
    )
    if series is None:
        return lines
    stack = series.stack
    for before, other in ((index - 1, index - 1), (index, index + 1)):
        if before in stack.gaps_mm:
            lines.append(f"Gap of {stack.gaps_mm[before]:.1f} mm to {citation(stack.frames[other])}")
    if missing := len(series) - int(series.loaded.sum()):
        lines.append(f"Incomplete: {missing} of {len(series)} images not loaded")
    return lines


def _name(tags: Tags) -> str:
    """Family name first, in the first script that the name is given in."""
    return next(iter(name_forms(tags.patient_name)), "")


def _present(*parts: str) -> list[str]:
    return [part for part in parts if part]
