"""From folders, zips and files to stacks, with an account of every file left out."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from viewer.errors import InputError, cause_of
from viewer.imaging.dicom_frames import NOT_DICOM, REPORT, SEGMENTATION, Frame, NotAnImage, read_frames
from viewer.imaging.dicom_tags import Tags
from viewer.imaging.files import exists, is_zip, on_disk, zip_members
from viewer.imaging.source import frames_in, is_picture
from viewer.imaging.stack import Stack, build_stacks
from viewer.progress import Progress

MAX_FILES = 500_000
# The most files that are read ahead before the first image shows: on a CD, each costs a seek.
_PEEKS = 6
# What file managers leave behind, and a CD's own index: its files are read directly.
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", "DICOMDIR"}
_CD_EXTRA = "not opened, as there are DICOM images beside it"


class Skipped(NamedTuple):
    path: Path
    reason: str
    # False for a sound file that is not part of a scan.
    is_fault: bool = True

    def __str__(self) -> str:
        return f"{self.path.name}: {self.reason}"


class Batch(NamedTuple):
    """The files of one folder or zip. An equal `stamp` means that none of them has changed."""

    folder: Path
    names: list[str]
    stamp: str


Contents = tuple[list[Frame], list[Skipped]]


class Memory(Protocol):
    def recall(self, batch: Batch) -> Contents | None: ...

    def keep(self, batch: Batch, contents: Contents) -> None: ...


@dataclass(frozen=True)
class Scan:
    stacks: list[Stack]
    skipped: list[Skipped]

    @property
    def results(self) -> list[Path]:
        """The structured reports and segmentations, which may hold findings."""
        return [item.path for item in self.skipped if item.reason in (REPORT, SEGMENTATION)]

    def damaged(self, beside: Stack | None = None) -> list[Skipped]:
        """The files that may be images but cannot be read. Those `beside` a stack's own may belong to it."""
        faults = [item for item in self.skipped if item.is_fault and item.reason != NOT_DICOM]
        if beside is None or not faults:
            return faults
        homes = {frame.path.parent for frame in beside.frames}
        return [item for item in faults if item.path.parent in homes]

    def place_of(self, frame: Frame) -> tuple[Stack, int] | None:
        """Its stack, and its index there."""
        # A scan resolves the path that it is given, and no link below it.
        path = (
            frame.path.resolve() if _is_whole_stack(frame) else frame.path.parent.resolve() / frame.path.name
        )
        return self._places.get((str(path), frame.number))

    @cached_property
    def _places(self) -> dict[tuple[object, ...], tuple[Stack, int]]:
        return {frame[:2]: (stack, k) for stack in self.stacks for k, frame in enumerate(stack.frames)}

    def patients(self) -> list[list[Stack]]:
        """Each patient's stacks, best first; patients in the order of their ids."""
        found: dict[tuple[str, str], list[Stack]] = {}
        for stack in self.stacks:
            found.setdefault(_patient(stack.tags), []).append(stack)
        return [found[patient] for patient in sorted(found)]


def scan_paths(
    paths: Iterable[Path],
    progress: Progress | None = None,
    on_first: Callable[[Frame], None] | None = None,
    memory: Memory | None = None,
) -> Scan:
    """Read the headers under `paths`. `on_first` gets the first image found, to show meanwhile.

    It gets none if a sample of the files shows another patient, who may be the one to open.
    """
    progress = progress or Progress()
    paths = list(dict.fromkeys(path.resolve() for path in paths))
    skipped: list[Skipped] = []
    progress.begin("Looking for files")
    batches, count = [], 0
    for batch in _batches(paths, skipped):
        batches.append(batch)
        progress.check()
        if (count := count + len(batch.names)) > MAX_FILES:
            raise InputError(f"There are more than {MAX_FILES:,} files here. Open a smaller folder.")
    progress.begin("Reading headers", count)
    frames: list[Frame] = []

    def offer(frame: Frame) -> None:
        if on_first and not _shows_another_patient(batches, frame):
            on_first(frame)

    for batch in batches:
        if memory and batch.stamp and (contents := memory.recall(batch)):
            progress.advance(len(batch.names))
        else:
            contents = _read(batch, progress, None if frames else offer)
            if memory and batch.stamp:
                memory.keep(batch, contents)
        frames += contents[0]
        skipped += contents[1]
    if any(frame.tags.is_dicom for frame in frames):
        # A CD holds its viewer's icons, and often a JPEG of every slice.
        extras = {frame.path: None for frame in frames if is_picture(frame) and frame.path not in paths}
        frames = [frame for frame in frames if frame.path not in extras] if extras else frames
        skipped += [Skipped(path, _CD_EXTRA, is_fault=False) for path in extras]
    if not frames:
        raise InputError(_nothing_found(paths, skipped))
    return Scan(build_stacks(frames), _excusing_programs(skipped, frames, paths))


def home_of(frame: Frame) -> Path:
    """What to scan for the rest of an image's series."""
    return on_disk(frame.path if _is_whole_stack(frame) else frame.path.parent)


def _is_whole_stack(frame: Frame) -> bool:
    return frame.count_in_file > 1 or not frame.tags.is_dicom


def is_result(path: Path) -> bool:
    """Whether this is a structured report or a segmentation."""
    try:
        if path.is_file():
            read_frames(path)
    except InputError as error:
        return str(error) in (REPORT, SEGMENTATION)
    return False


def _patient(tags: Tags) -> tuple[str, str]:
    return tags.patient_id, tags.patient_name


def _shows_another_patient(batches: list[Batch], first: Frame) -> bool:
    ends = [batch.folder / name for batch in batches for name in batch.names[-1:]]
    for file in set(ends[:: -(len(ends) // _PEEKS + 1)]) - {first.path}:
        with suppress(InputError):
            tags = frames_in(file)[0].tags
            if tags.is_dicom and _patient(tags) != _patient(first.tags):
                return True
    return False


def _excusing_programs(skipped: list[Skipped], frames: list[Frame], paths: list[Path]) -> list[Skipped]:
    """A stray file is worth a message among images, but not in a CD's folders of programs and help."""
    strays = {item.path for item in skipped if item.reason == NOT_DICOM} - set(paths)
    among_images = {frame.path.parent for frame in frames} if strays else set()
    excused = {path for path in strays if path.parent not in among_images}
    return [item._replace(is_fault=False) if item.path in excused else item for item in skipped]


def _read(batch: Batch, progress: Progress, on_first: Callable[[Frame], None] | None) -> Contents:
    frames: list[Frame] = []
    skipped = []
    for name in batch.names:
        file = batch.folder / name
        try:
            found = frames_in(file)
        except InputError as error:
            skipped.append(Skipped(file, str(error), not isinstance(error, NotAnImage)))
        else:
            if on_first and not frames and found[0].tags.is_dicom:
                on_first(found[0])
            frames += found
        progress.advance()
    return frames, skipped


def _batches(paths: list[Path], skipped: list[Skipped]) -> Iterator[Batch]:
    waiting = [path.parent if path.name == "DICOMDIR" else path for path in reversed(paths)]
    containers = {path for path in waiting if path.is_dir() or is_zip(path)}
    named_files, visited = set(paths) - containers, set()
    while waiting:
        path = waiting.pop()
        # Links can form a loop, and a file can be named beside its folder.
        if (real := path.resolve()) in visited or (path in named_files and path.parent in containers):
            continue
        visited.add(real)
        try:
            if path.is_dir():
                yield _list_folder(path, waiting, skipped)
            elif not exists(path):
                skipped.append(Skipped(path, "no such file or folder"))
            elif is_zip(path):
                names = [
                    member.relative_to(path).as_posix()
                    for member in zip_members(path)
                    if _is_wanted(member.name)
                ]
                yield Batch(path, names, _stamp(path.name, path.stat()))
            else:
                yield Batch(path.parent, [path.name], "")
        except (OSError, InputError) as error:
            skipped.append(Skipped(path, cause_of(error)))


def _list_folder(folder: Path, waiting: list[Path], skipped: list[Skipped]) -> Batch:
    stamps = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir() or (entry.name[-4:].lower() == ".zip" and _is_wanted(entry.name)):
                waiting.append(folder / entry.name)
            elif not entry.is_file():
                skipped.append(Skipped(folder / entry.name, "a broken link or a special file"))
            elif _is_wanted(entry.name):
                stamps[entry.name] = _stamp(entry.name, entry.stat())
    names = sorted(stamps)
    return Batch(folder, names, "".join(stamps[name] for name in names))


def _is_wanted(name: str) -> bool:
    return name not in _CLUTTER and not name.startswith("._")


def _stamp(name: str, status: os.stat_result) -> str:
    # The change time catches a copy that keeps its dates, and a file that has become readable.
    return f"{name}/{status.st_size}/{status.st_mtime_ns}/{status.st_ctime_ns}/"


def _nothing_found(paths: list[Path], skipped: list[Skipped]) -> str:
    where = paths[0] if len(paths) == 1 else "the chosen files"
    if not skipped:
        return f"No images in {where}: the folder is empty."
    if [item.path for item in skipped] == [where]:
        return f"Cannot open {where}: {skipped[0].reason}."
    more = f"; and {len(skipped) - 3} more" if len(skipped) > 3 else ""
    return f"No images in {where}. {'; '.join(map(str, skipped[:3]))}{more}."
