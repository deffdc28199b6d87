"""A collection of scans, a folder per patient under a folder per diagnosis, as an ROI table."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from viewer import __version__
from viewer.errors import InputError, blaming, cause_of
from viewer.folders import replacing
from viewer.imaging.files import is_zip
from viewer.imaging.incomplete import shortfall
from viewer.imaging.scan import scan_paths
from viewer.imaging.series import Series
from viewer.imaging.sheet import save_sheet
from viewer.lungs.suggestion_rows import suggestion_cells
from viewer.lungs.survey import survey_lungs
from viewer.progress import Progress

ROI_COLUMNS = (
    *("image", "x", "y", "width", "height", "frame", "patient", "label", "kind", "note"),
    *("sop_uid", "pixel_digest", "placed_by", "slices"),
)
PATIENT_COLUMNS = ("folder", "patient", "label", "series", "slices", "opacities", "rois", "notes", "error")
# One death may be a power cut; this many on one patient are the series' doing.
MAX_CRASHES = 2
# A PatientID in more folders than this is a placeholder, not one person's repeated scans.
MAX_SCANS_OF_ONE_PERSON = 5


class Patient(NamedTuple):
    diagnosis: str
    path: Path

    @property
    def name(self) -> str:
        """With the diagnosis, as numbering often starts again under each."""
        return _as_text(f"{self.diagnosis}/{self.path.name}")


class Result(msgspec.Struct):
    """What became of one patient's folder, as kept between runs."""

    stamp: str
    finished: bool = False
    crashes: int = 0
    error: str = ""
    dicom_id: str = ""
    series: str = ""
    slices: int = 0
    notes: list[str] = []
    # Cells of the ROI table, best first.
    opacities: list[dict[str, Any]] = []


Results = dict[Patient, Result]


def find_patients(folder: Path, exclude: Collection[str] = ()) -> list[Patient]:
    """A patient is a folder or a zip. Loose files, such as a collection's spreadsheets, are passed over."""
    with blaming(f"Cannot read {folder}", OSError):
        patients = [
            Patient(_as_text(diagnosis.name), path)
            for diagnosis in _entries(folder)
            if diagnosis.is_dir()
            for path in _entries(diagnosis)
            if path.is_dir() or is_zip(path)
        ]
    diagnoses = list(dict.fromkeys(patient.diagnosis for patient in patients))
    if not patients:
        raise InputError(f"{folder} has no patients. The layout is FOLDER/diagnosis/patient/images.")
    excluded = {name.casefold() for name in exclude}
    if unknown := excluded - {name.casefold() for name in diagnoses}:
        raise InputError(
            f"There is no diagnosis '{min(unknown)}' to exclude. There are: {', '.join(diagnoses)}."
        )
    if len(excluded) == len(diagnoses):
        raise InputError("Every diagnosis is excluded.")
    return [patient for patient in patients if patient.diagnosis.casefold() not in excluded]


def survey_patients(
    patients: Sequence[Patient], kept: Path, progress: Progress | None = None
) -> Iterator[tuple[Patient, Result, bool]]:
    """Each result, and whether an earlier run had left it in the folder `kept`. Failures are tried again."""
    progress = progress or Progress()
    progress.begin("Finding opacities", len(patients))
    for patient in patients:
        file = kept / f"{hashlib.sha256(os.fsencode(patient.path.absolute())).hexdigest()[:24]}.json"
        result = _recall(file, _stamp(patient.path))
        recalled = result.finished
        if result.crashes >= MAX_CRASHES:
            result.error = f"the program died on it {result.crashes} times; delete {file} to try again"
        elif not recalled:
            # Only a death of the whole process leaves this count behind.
            _keep(file, Result(result.stamp, crashes=result.crashes + 1))
            try:
                result = _attempt(patient, result.stamp)
            finally:
                _keep(file, result)
        yield patient, result, recalled
        progress.advance()


def identities(results: Results) -> tuple[dict[Patient, str], list[str]]:
    """Each folder's patient for validation, and doubts. One person's repeated scans must share a fold."""
    by_id: dict[str, list[Patient]] = defaultdict(list)
    for patient, result in results.items():
        if result.dicom_id:
            by_id[result.dicom_id].append(patient)
    names, remarks = {patient: patient.name for patient in results}, []
    for sharing in (each for each in by_id.values() if len(each) > 1):
        listed = ", ".join(patient.name for patient in sharing[:MAX_SCANS_OF_ONE_PERSON])
        if len(sharing) <= MAX_SCANS_OF_ONE_PERSON and len({patient.diagnosis for patient in sharing}) == 1:
            names |= dict.fromkeys(sharing, sharing[0].name)
            remarks.append(f"{listed} share a PatientID, and count as one patient.")
        else:
            remarks.append(
                f"{len(sharing)} folders share a PatientID (such as {listed}), and count as different patients. "
                "If they are one person's, the results are flattered."
            )
    return names, remarks


def save_tables(results: Results, names: dict[Patient, str], max_rois: int, out: Path) -> None:
    """rois.csv, and patients.csv with a row for every folder."""
    rois, patients = [], []
    for patient, result in results.items():
        shared = {"patient": names[patient], "label": patient.diagnosis, "slices": result.slices or None}
        chosen = result.opacities[:max_rois]
        rois += [cells | shared | {"kind": "opacity", "placed_by": "model"} for cells in chosen]
        counts = {} if result.error else {"opacities": len(result.opacities), "rois": len(chosen)}
        words = {"series": result.series, "notes": " ".join(result.notes), "error": result.error}
        patients.append({"folder": patient.name} | shared | counts | words)
    save_sheet(out / "rois.csv", ROI_COLUMNS, rois)
    save_sheet(out / "patients.csv", PATIENT_COLUMNS, patients)


def coverage(results: Results) -> list[str]:
    """Who is left out matters: a model never sees them, and its figures do not count them."""
    lines = []
    for diagnosis in dict.fromkeys(patient.diagnosis for patient in results):
        own = [result for patient, result in results.items() if patient.diagnosis == diagnosis]
        used, failed = sum(bool(each.opacities) for each in own), sum(bool(each.error) for each in own)
        lines.append(
            f"{diagnosis}: {used} of {len(own)} scans have rectangles; "
            f"{len(own) - used - failed} showed no opacity and {failed} could not be used."
        )
    return lines


def save_card(path: Path, name: str, results: Results) -> None:
    """For the study's `--card`: where the rectangles came from, and whom they leave out."""
    weaknesses = [
        "Its rectangles were placed by the opacity finder (model-labelled), and nobody has checked them.",
        f"Only scans with an opacity were used. {' '.join(coverage(results))}",
    ]
    # A JSON string is also a TOML one.
    name, sentences = (msgspec.json.encode(each).decode() for each in (name, weaknesses))
    text = (
        f'[model]\nname = {name}\nweaknesses = {sentences}\n\n[confounds]\nslices = "The number of slices"\n'
    )
    with blaming(f"Cannot write {path}", OSError), replacing(path) as partial:
        partial.write_text(text, "utf-8")


def _attempt(patient: Patient, stamp: str) -> Result:
    try:
        return _survey(patient, stamp)
    except InputError as error:
        cause = str(error)
    except Exception as error:  # Hours of work must not end on one odd series.
        cause = f"{type(error).__name__}: {cause_of(error)}"
    return Result(stamp, error=_as_text(cause))


def _survey(patient: Patient, stamp: str) -> Result:
    scan = scan_paths([patient.path])
    if (people := len(scan.patients())) > 1:
        raise InputError(f"it holds images of {people} patients; each needs a folder of their own")
    stack = scan.stacks[0]
    if any(_as_text(str(frame.path)) != str(frame.path) for frame in stack.frames):
        raise InputError("a file's name is not valid text, so a table cannot hold it")
    if count := shortfall(stack.tags):
        raise InputError(f"only {count} of its images came from the PACS")
    series = Series(stack)
    series.load()
    if damaged := [*map(str, scan.damaged(stack)), *series.failures.values()]:
        raise InputError(f"{len(damaged)} of its images cannot be read, such as {damaged[0]}")
    suggestions = survey_lungs(series).suggestions
    opacities = [suggestion_cells(series, each) for each in suggestions if each.kind == "opacity"]
    others = [f"This is the best of {len(scan.stacks)} stacks."] if len(scan.stacks) > 1 else []
    return Result(
        stamp,
        finished=True,
        dicom_id=stack.tags.patient_id,
        series=stack.title,
        slices=len(stack),
        notes=stack.notes + others,
        opacities=opacities,
    )


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def _as_text(name: str) -> str:
    return name.encode("utf-8", "replace").decode()


def _stamp(path: Path) -> str:
    """Changes with any of a patient's files, as when a download completes, and with our version."""
    files, seen = [] if path.is_dir() else [path], set()
    for folder, inner, names in os.walk(path, followlinks=True):
        # Links can form a loop.
        if (real := os.path.realpath(folder)) in seen:
            inner.clear()
        else:
            seen.add(real)
            files += [Path(folder, name) for name in names]
    states = []
    for file in sorted(files):
        # A file that cannot be reached is named when the patient is read.
        with suppress(OSError):
            status = file.stat()
            states.append((str(file), status.st_size, status.st_mtime_ns))
    return hashlib.sha256(ascii((__version__, states)).encode()).hexdigest()


def _recall(file: Path, stamp: str) -> Result:
    try:
        result = msgspec.json.decode(file.read_bytes(), type=Result)
    except (OSError, msgspec.DecodeError):
        return Result(stamp)
    return result if result.stamp == stamp else Result(stamp)


def _keep(file: Path, result: Result) -> None:
    with blaming(f"Cannot write {file}", OSError), replacing(file) as partial:
        partial.write_bytes(msgspec.json.encode(result))
