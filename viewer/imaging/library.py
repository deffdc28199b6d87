"""What has been scanned before: headers by folder, for a quick second visit, and a list to browse.

It is only a cache. One that is damaged or of another version is started afresh.
"""

from __future__ import annotations

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from viewer import __version__, folders
from viewer.errors import InputError, blaming
from viewer.imaging.dicom_frames import Frame
from viewer.imaging.dicom_tags import Tags
from viewer.imaging.files import on_disk
from viewer.imaging.image import Vector
from viewer.imaging.scan import Batch, Contents, Scan, Skipped, scan_paths
from viewer.imaging.source import Source
from viewer.imaging.stack import Stack
from viewer.progress import Progress

_NAME = "library.sqlite"
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS batches (folder BLOB PRIMARY KEY, stamp BLOB, contents BLOB);
    CREATE TABLE IF NOT EXISTS stacks (key TEXT PRIMARY KEY, folder BLOB, entry BLOB);
"""
# A file's place in the batch, then `Frame`'s fields with the tags as a place in their own list.
_PackedFrame = tuple[int, int, int, int, int, str, int | None, int | None, Vector | None, None, bool]
_Packed = tuple[list[Tags], list[_PackedFrame], list[tuple[int, str, bool]]]
_unpack = msgspec.msgpack.Decoder(_Packed).decode


class Entry(msgspec.Struct, frozen=True):
    """A stack as the browser lists it."""

    key: str
    tags: Tags
    title: str
    images: int
    plane: str
    rank: tuple[float, ...]
    # Bytes, because a file's name need not be valid text.
    encoded_folders: list[bytes]
    encoded_middle: bytes
    middle_frame: int | None

    @property
    def folders(self) -> list[Path]:
        return [Path(os.fsdecode(folder)) for folder in self.encoded_folders]

    @property
    def middle(self) -> Source:
        return Source(Path(os.fsdecode(self.encoded_middle)), self.middle_frame)

    @classmethod
    def of(cls, stack: Stack) -> Entry:
        middle = Source.of(stack.frames[len(stack) // 2])
        parents = dict.fromkeys(frame.file.rpartition(os.sep)[0] or os.sep for frame in stack.frames)
        homes = dict.fromkeys(os.fsencode(on_disk(Path(parent))) for parent in parents)
        return cls(
            stack.key, stack.tags, stack.title, len(stack), stack.plane, tuple(map(float, stack.rank)), list(homes),
            os.fsencode(middle.path), middle.frame,
        )  # fmt: skip


class Library:
    """Use it on one thread. It holds new rows back and writes them at the end, to lock only briefly."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._fresh: list[tuple[bytes, bytes, bytes]] = []
        self._seen: list[bytes] = []

    def recall(self, batch: Batch) -> Contents | None:
        query = "SELECT contents FROM batches WHERE folder = ? AND stamp = ?"
        self._seen.append(os.fsencode(batch.folder))
        try:
            (packed,) = self._connection.execute(query, (self._seen[-1], _digest(batch))).fetchone() or (b"",)
            tags, frames, skipped = _unpack(packed)
        except (sqlite3.Error, msgspec.DecodeError):
            return None
        files = _files(batch)
        return (
            [Frame(files[f[0]], f[1], f[2], f[3], tags[f[4]], *f[5:]) for f in frames],
            [Skipped(Path(files[file]), reason, is_fault) for file, reason, is_fault in skipped],
        )

    def keep(self, batch: Batch, contents: Contents) -> None:
        frames, skipped = contents
        files = {file: k for k, file in enumerate(_files(batch))}
        tags = {each: k for k, each in enumerate(dict.fromkeys(frame.tags for frame in frames))}
        packed = (
            list(tags),
            [(files[frame.file], *frame[1:4], tags[frame.tags], *frame[5:]) for frame in frames],
            [(files[str(item.path)], *item[1:]) for item in skipped],
        )
        with suppress(UnicodeError, OverflowError):
            self._fresh.append((os.fsencode(batch.folder), _digest(batch), msgspec.msgpack.encode(packed)))

    def record(self, scan: Scan, roots: list[Path]) -> None:
        """List the stacks of the folders that were scanned whole, in place of what they held before."""
        seen = set(self._seen)
        under = tuple(os.fsencode(root.resolve() / "x")[:-1] for root in roots)
        with suppress(sqlite3.Error), self._connection as connection:
            known = connection.execute("SELECT folder FROM batches").fetchall()
            gone = [row for row in known if row[0].startswith(under) and row[0] not in seen]
            for table in ("batches", "stacks"):
                connection.executemany(f"DELETE FROM {table} WHERE folder = ?", gone)
        if not self._fresh:
            return
        entries = [entry for entry in map(Entry.of, scan.stacks) if entry.encoded_folders[0] in seen]
        with suppress(sqlite3.Error, UnicodeError), self._connection as connection:
            connection.executemany("INSERT OR REPLACE INTO batches VALUES (?, ?, ?)", self._fresh)
            connection.executemany(
                "DELETE FROM stacks WHERE folder = ?", ((folder,) for folder in self._seen)
            )
            connection.executemany(
                "INSERT OR REPLACE INTO stacks VALUES (?, ?, ?)",
                [(entry.key, entry.encoded_folders[0], msgspec.msgpack.encode(entry)) for entry in entries],
            )

    def entries(self) -> list[Entry]:
        decode = msgspec.msgpack.Decoder(Entry).decode
        try:
            return [decode(entry) for (entry,) in self._connection.execute("SELECT entry FROM stacks")]
        except (sqlite3.Error, msgspec.DecodeError):
            return []


@contextmanager
def open_library() -> Iterator[Library]:
    with closing(_connect()) as connection:
        yield Library(connection)


def scan_and_remember(
    paths: list[Path], progress: Progress | None = None, on_first: Callable[[Frame], None] | None = None
) -> Scan:
    with open_library() as library:
        scan = scan_paths(paths, progress, on_first, library)
        library.record(scan, paths)
    return scan


def library_entries() -> list[Entry]:
    """Best first."""
    with open_library() as library:
        return sorted(library.entries(), key=lambda entry: entry.rank)


def forget_library() -> None:
    with blaming("The list of scans cannot be cleared", OSError):
        (folders.home() / _NAME).unlink(missing_ok=True)


def _connect() -> sqlite3.Connection:
    try:
        path = folders.ensure_home() / _NAME
        folders.ensure_private(path)
        connection = sqlite3.connect(path, timeout=1)
        connection.executescript(f"PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; {_SCHEMA}")
    except (OSError, sqlite3.Error) as error:
        if type(error) is sqlite3.DatabaseError:
            with suppress(InputError):
                forget_library()
        connection = sqlite3.connect(":memory:")
        connection.executescript(_SCHEMA)
    return connection


def _files(batch: Batch) -> list[str]:
    folder = str(batch.folder).rstrip(os.sep) + os.sep
    return [folder + name.replace("/", os.sep) for name in batch.names]


def _digest(batch: Batch) -> bytes:
    """Another version of Groundglass may read the same headers differently."""
    return hashlib.sha256(os.fsencode(f"{__version__} {list(Tags.__annotations__)} {batch.stamp}")).digest()
