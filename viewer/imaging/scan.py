"""From folders and files to stacks, with an account of every file left out."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from viewer.errors import InputError, cause_of
from viewer.imaging.dicom_frames import Frame, NotAnImage, read_frames
from viewer.imaging.pictures import PICTURE_SUFFIXES
from viewer.imaging.source import Source
from viewer.imaging.stack import Stack, build_stacks
from viewer.progress import Progress

MAX_FILES = 500_000
# What file managers leave behind. No reader put these there, so they are not worth a message.
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", "DICOMDIR"}


class Skipped(NamedTuple):
    path: Path
    reason: str
    # False for a sound DICOM object that is not an image.
    is_fault: bool = True

    def __str__(self) -> str:
        return f"{self.path.name}: {self.reason}"


@dataclass(frozen=True)
class Scan:
    stacks: list[Stack]
    skipped: list[Skipped]

    def patients(self) -> list[list[Stack]]:
        """Each patient's stacks, best first; patients in the order of their ids."""
        found: dict[tuple[str, str], list[Stack]] = {}
        for stack in self.stacks:
            found.setdefault((stack.tags.patient_id, stack.tags.patient_name), []).append(stack)
        return [found[patient] for patient in sorted(found)]


def scan_paths(
    paths: Iterable[Path], progress: Progress | None = None, on_first: Callable[[Frame], None] | None = None
) -> Scan:
    """Read the headers under `paths`. `on_first` gets the first image found, to show meanwhile."""
    progress = progress or Progress()
    paths = [path.resolve() for path in paths]
    skipped: list[Skipped] = []
    progress.begin("Looking for files")
    files: dict[Path, None] = {}
    for file in _files_under(paths, skipped):
        files[file] = None
        progress.check()
        if len(files) > MAX_FILES:
            raise InputError(f"There are more than {MAX_FILES:,} files here. Open a smaller folder.")
    progress.begin("Reading headers", len(files))
    frames: list[Frame] = []
    named_pictures = {path for path in paths if path.suffix.lower() in PICTURE_SUFFIXES}
    for file in files:
        try:
            # A picture is opened only when it is named: beside DICOM files it is a CD's own clutter.
            found = [Source(file).as_frame()] if file in named_pictures else read_frames(file)
        except InputError as error:
            skipped.append(
                Skipped(file, str(error).removeprefix(f"{file}: "), not isinstance(error, NotAnImage))
            )
        else:
            if on_first and not frames and found[0].tags.is_dicom:
                on_first(found[0])
            frames += found
        progress.advance()
    if not frames:
        raise InputError(_nothing_found(paths, skipped))
    return Scan(build_stacks(frames), skipped)


def _files_under(paths: list[Path], skipped: list[Skipped]) -> Iterator[Path]:
    visited = set()
    folders = []
    for path in paths:
        if path.name == "DICOMDIR" and path.is_file():
            folders.append(path.parent)
        elif path.is_dir():
            folders.append(path)
        elif path.is_file():
            yield path
        else:
            skipped.append(Skipped(path, "no such file or folder"))
    while folders:
        folder = folders.pop()
        if (real := folder.resolve()) in visited:  # Links can form a loop.
            continue
        visited.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            skipped.append(Skipped(folder, cause_of(error)))
            continue
        for entry in entries:
            if entry.is_dir():
                folders.append(folder / entry.name)
            elif not entry.is_file():
                skipped.append(Skipped(folder / entry.name, "a broken link or a special file"))
            elif entry.name not in _CLUTTER and not entry.name.startswith("._"):
                yield folder / entry.name


def _nothing_found(paths: list[Path], skipped: list[Skipped]) -> str:
    where = paths[0] if len(paths) == 1 else "the chosen files"
    if not skipped:
        return f"No images in {where}: the folder is empty."
    if [item.path for item in skipped] == [where]:
        return f"Cannot open {where}: {skipped[0].reason}."
    more = f"; and {len(skipped) - 3} more" if len(skipped) > 3 else ""
    return f"No DICOM images in {where}. {'; '.join(map(str, skipped[:3]))}{more}."
