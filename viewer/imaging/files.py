"""Reading files, also inside a zip: `scan.zip/DICOM/1.dcm` is a path like any other.

Nothing is unpacked to disk, so a finding's path stays valid and no copy of a scan is left behind.
"""

import errno
import io
import os
import threading
import zipfile
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import cast

from viewer.errors import InputError, blaming

MAX_ZIP_BYTES = 64 * 2**30
MAX_MEMBER_BYTES = 4 * 2**30
# Even blank slices stay far below this; it applies once a zip expands past `_HARMLESS_BYTES`.
MAX_EXPANSION = 200
_HARMLESS_BYTES = 2**28
_lock = threading.Lock()


def is_zip(path: Path) -> bool:
    return path.name[-4:].lower() == ".zip"


def zip_members(archive: Path) -> list[Path]:
    """Raises `InputError` for a zip that is damaged, locked or past the limits; the caller names it."""
    with blaming("the zip cannot be read", OSError, zipfile.BadZipFile, NotImplementedError, ValueError):
        entries = _entries(archive)
    return [archive / name for name in sorted(entries)]


def open_file(path: Path, buffering: int = -1) -> io.BufferedReader | io.BytesIO:
    try:
        return cast(io.BufferedReader, path.open("rb", buffering))
    except (NotADirectoryError, FileNotFoundError):
        if (archive := _archive_of(path)) is None:
            raise
    with _lock:
        return io.BytesIO(_content(archive, archive.stat().st_mtime_ns, path.relative_to(archive).as_posix()))


def exists(path: Path) -> bool:
    return os.path.isfile(path) or _archive_of(path) is not None  # noqa: PTH113


def on_disk(path: Path) -> Path:
    """The file itself, or the zip that holds it."""
    return _archive_of(path) or path


def _archive_of(path: Path) -> Path | None:
    return next((parent for parent in path.parents if is_zip(parent) and parent.is_file()), None)


def _entries(archive: Path) -> dict[str, zipfile.ZipInfo]:
    with _lock:
        return _opened(archive, archive.stat().st_mtime_ns)[1]


@lru_cache(maxsize=2)
def _opened(archive: Path, modified_ns: int) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    opened, entries = zipfile.ZipFile(archive), {}
    for entry in opened.infolist():
        # Read the Windows way, a name shows both kinds of slash, a drive and a root.
        name = PureWindowsPath(entry.filename)
        if name.anchor or ".." in name.parts:
            raise InputError(f"the zip is refused: '{entry.filename}' points outside its folder")
        if entry.flag_bits & 1:
            raise InputError("the zip needs a password: unpack it first")
        if name.parts and not entry.filename.endswith(("/", "\\")):
            entries[name.as_posix()] = entry
    sizes = [entry.file_size for entry in entries.values()]
    bound = min(max(MAX_EXPANSION * archive.stat().st_size, _HARMLESS_BYTES), MAX_ZIP_BYTES)
    if sum(sizes) > bound or max(sizes, default=0) > MAX_MEMBER_BYTES:
        raise InputError(
            f"the zip is refused: it expands to {sum(sizes) / 2**30:.1f} GiB. The limits are 64 GiB, "
            f"4 GiB a file and {MAX_EXPANSION} times its own size"
        )
    return opened, entries


@lru_cache(maxsize=1)
def _content(archive: Path, modified_ns: int, name: str) -> bytes:
    """Kept, because the frames of one large file are read one after another."""
    try:
        opened, entries = _opened(archive, modified_ns)
        with opened.open(entries[name]) as member:
            # No further than its stated size, whatever the stream holds.
            return member.read(entries[name].file_size + 1)
    except KeyError:
        raise FileNotFoundError(errno.ENOENT, "No such file in the zip") from None
    except (InputError, OSError):
        raise
    except Exception as error:  # zipfile and its codecs fail in many ways.
        raise OSError(errno.EIO, "It is damaged in the zip") from error
