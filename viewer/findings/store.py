"""The SQLite store of findings. A change is on disk when `apply` returns. Workers may read it."""

import json
import os
import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from viewer import folders
from viewer.errors import InputError, blaming
from viewer.findings.finding import Change, Finding, Place
from viewer.imaging.marks import parse_points, points_text
from viewer.imaging.rect import Rect
from viewer.imaging.runs import parse_runs, runs_text
from viewer.imaging.source import Source
from viewer.lungs.nodules.confirmed import Confirmed

STORE_NAME = "findings.sqlite"
# Entry n takes a store from version n to n + 1. Released entries never change.
_MIGRATIONS = (
    (
        """CREATE TABLE findings (
            id TEXT PRIMARY KEY, digest TEXT NOT NULL,
            x INTEGER NOT NULL, y INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
            path BLOB NOT NULL, frame INTEGER, pixel_mm REAL, hu_black REAL, hu_white REAL,
            patient TEXT NOT NULL, sop_uid TEXT NOT NULL,
            kind TEXT NOT NULL, label TEXT NOT NULL, note TEXT NOT NULL, created REAL NOT NULL, points TEXT NOT NULL
        )""",
        "CREATE INDEX findings_by_digest ON findings (digest)",
        "CREATE TABLE diagnoses (patient TEXT PRIMARY KEY, diagnosis TEXT NOT NULL)",
    ),
    (
        "ALTER TABLE findings ADD mask TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE findings ADD method TEXT NOT NULL DEFAULT 'network'",
        "ALTER TABLE findings ADD confirmed BLOB",
        "ALTER TABLE findings ADD link TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE findings ADD risk TEXT",
        "ALTER TABLE findings ADD lobe TEXT NOT NULL DEFAULT ''",
        "CREATE INDEX findings_by_link ON findings (link)",
    ),
)
SCHEMA_VERSION = len(_MIGRATIONS)
_COLUMNS = (
    *("id", "digest", "x", "y", "width", "height", "path", "frame", "pixel_mm", "hu_black", "hu_white"),
    *("patient", "sop_uid", "kind", "label", "note", "created", "points"),
    *("mask", "method", "confirmed", "link", "risk", "lobe"),
)
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM findings"
_INSERT = f"INSERT OR REPLACE INTO findings ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
# These only make sense together.
_GEOMETRY = {*Rect._fields, "kind", "points", "mask", "method", "confirmed"}
_BUSY_SECONDS = 2
_Row = tuple[Any, ...]


class Store:
    def __init__(self, path: Path | None, copy_of: Path | None = None) -> None:
        """A path of None keeps findings in memory only. They may start as a copy of a store, which is only read."""
        self.path, self._turn = path, threading.Lock()
        with blaming(f"Cannot open the findings store {path or copy_of}", sqlite3.Error, OSError):
            self._file = _claim(path) if path else None
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=_BUSY_SECONDS, check_same_thread=False
            )
            try:
                if copy_of:
                    with closing(_connect_to_read(copy_of)) as original:
                        original.backup(self._connection)
                self._upgrade(path or copy_of)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    def of_images(self, digests: Collection[str]) -> list[Finding]:
        return self._select("WHERE digest IN (SELECT value FROM json_each(?))", json.dumps(list(digests)))

    def linked(self, finding: Finding) -> list[Finding]:
        """The same nodule on every scan, this one included."""
        return self._select("WHERE link = ?", finding.link) if finding.link else []

    def everything(self) -> list[Finding]:
        return self._select("")

    def is_empty(self) -> bool:
        return not self._query("SELECT 1 FROM findings LIMIT 1")

    def image_folders(self) -> set[Path]:
        """Those that hold an image with a finding."""
        paths = self._query("SELECT DISTINCT path FROM findings")
        return {Path(os.fsdecode(folder)) for folder in {os.path.dirname(path) for (path,) in paths}}  # noqa: PTH120

    def labels(self) -> list[str]:
        """Those in use, commonest first."""
        query = "SELECT label FROM findings WHERE label != '' GROUP BY label ORDER BY count(*) DESC LIMIT 30"
        return [label for (label,) in self._query(query)]

    def outside_changes(self) -> int:
        """A number that changes when another window writes."""
        return int(self._query("PRAGMA data_version")[0][0])

    def revision(self) -> tuple[int, int]:
        """It changes when any window writes."""
        return self.outside_changes(), self._connection.total_changes

    def diagnoses(self) -> dict[str, str]:
        """By patient id in lower case. They stand beside the reader's labels and never replace them."""
        return dict(self._query("SELECT patient, diagnosis FROM diagnoses"))

    def add_diagnoses(self, diagnoses: Mapping[str, str]) -> None:
        with self._writing("The diagnoses were not saved"):
            self._connection.executemany("INSERT OR REPLACE INTO diagnoses VALUES (?, ?)", diagnoses.items())

    def apply(self, changes: Iterable[Change]) -> list[Change]:
        """All of them or none. Returns them as they were made, with what other windows had saved meanwhile."""
        with self._writing("The change was not saved"):
            return list(map(self._make, changes))

    @contextmanager
    def _writing(self, failure: str) -> Iterator[None]:
        if not self._is_in_place():
            raise InputError(f"{failure}: {self.path} is gone. Export your findings now.")
        with blaming(f"{failure} to {self.path}", sqlite3.Error), self._turn, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def _is_in_place(self) -> bool:
        """An open file can still be written once it is deleted or replaced, or its disk is gone."""
        try:
            return not (self.path and self._file) or os.path.samestat(self._file, self.path.stat())
        except OSError:
            return False

    def _make(self, change: Change) -> Change:
        execute, (before, after) = self._connection.execute, change
        if not (finding := after or before):
            return change
        saved = execute(f"{_SELECT} WHERE id = ?", (finding.id,)).fetchone()
        if not after:
            execute("DELETE FROM findings WHERE id = ?", (finding.id,))
            return Change(_from_row(saved), None) if saved else change
        row = _merged(saved, _as_row(before), _as_row(after)) if saved and before else _as_row(after)
        execute(_INSERT, row)
        return Change(_from_row(saved), _from_row(row)) if saved else change

    def _select(self, condition: str, *parameters: str) -> list[Finding]:
        return list(map(_from_row, self._query(f"{_SELECT} {condition} ORDER BY created, id", *parameters)))

    def _query(self, query: str, *parameters: str) -> list[Any]:
        with blaming(f"Cannot read the findings store {self.path}", sqlite3.Error), self._turn:
            return self._connection.execute(query, parameters).fetchall()

    def _upgrade(self, path: Path | None) -> None:
        execute = self._connection.execute
        if self._version() > SCHEMA_VERSION:
            raise InputError(f"The findings store {path} is from a newer Groundglass, and is left untouched.")
        execute("PRAGMA journal_mode = WAL")
        execute("PRAGMA synchronous = FULL")
        # A deleted note should not linger in the file.
        execute("PRAGMA secure_delete = ON")
        if self._version() < SCHEMA_VERSION:
            with self._connection:
                # Another window may be upgrading too: look again once the lock is ours.
                execute("BEGIN IMMEDIATE")
                for migration in _MIGRATIONS[self._version() :]:
                    for statement in migration:
                        execute(statement)
                execute(f"PRAGMA user_version = {SCHEMA_VERSION}")

    def _version(self) -> int:
        return int(self._connection.execute("PRAGMA user_version").fetchone()[0])


def _claim(path: Path) -> os.stat_result:
    folders.ensure_private(path)
    # SQLite would open it all the same, and leave read-only files beside it that block later changes.
    if not (os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)):
        raise InputError(f"The findings store {path} is read-only.")
    return path.stat()


def _connect_to_read(path: Path) -> sqlite3.Connection:
    """Changes that a crash left in the log count. Without a log, SQLite must not try to make one."""
    path = path.resolve()
    how = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    return sqlite3.connect(f"{path.as_uri()}?{how}", uri=True)


def _merged(saved: _Row, old: _Row, new: _Row) -> _Row:
    """Only what changed is written over, so another window's edit of the rest stands."""
    changed = {name for name, a, b in zip(_COLUMNS, old, new, strict=True) if a != b}
    if changed & _GEOMETRY:
        changed |= _GEOMETRY
    return tuple(b if name in changed else a for name, a, b in zip(_COLUMNS, saved, new, strict=True))


def _as_row(finding: Finding) -> _Row:
    path, frame, pixel_mm, hu_range = finding.place.source
    identifiers = finding.place.patient, finding.place.sop_uid
    source = os.fsencode(path), frame, pixel_mm, *(hu_range or (None, None))
    words = finding.kind, finding.label, finding.note
    return (
        finding.id,
        finding.digest,
        *finding.rect,
        *source,
        *identifiers,
        *words,
        finding.created,
        points_text(finding.points),
        runs_text(finding.mask),
        finding.method,
        finding.confirmed and msgspec.json.encode(finding.confirmed),
        finding.link,
        finding.risk,
        finding.lobe,
    )


def _from_row(row: _Row) -> Finding:
    id_, digest, rect, (path, frame, pixel_mm, black, white) = row[0], row[1], Rect(*row[2:6]), row[6:11]
    patient, sop_uid, kind, label, note, created, points, mask, method, confirmed, link, risk, lobe = row[11:]
    source = Source(Path(os.fsdecode(path)), frame, pixel_mm, None if black is None else (black, white))
    place = Place(source, patient, sop_uid)
    drawn = parse_points(points), parse_runs(mask), method
    signed = msgspec.json.decode(confirmed, type=Confirmed) if confirmed else None
    return Finding(digest, rect, place, kind, label, note, id_, created, *drawn, signed, link, risk, lobe)


def open_store() -> Store:
    with blaming(f"Cannot create {folders.home()}", OSError):
        return Store(folders.ensure_home() / STORE_NAME)


def read_store() -> Store:
    """The saved findings, in memory: it works where nothing can be written."""
    path = folders.home() / STORE_NAME
    with blaming(f"Cannot open the findings store {path}", OSError):
        return Store(None, path if path.exists() else None)


def unsaved_store() -> Store:
    """For when `open_store` has failed: whatever can still be read, in memory."""
    with suppress(InputError):
        return read_store()
    return Store(None)
