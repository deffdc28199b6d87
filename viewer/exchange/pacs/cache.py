"""Retrieved series on disk, for their owner alone.

A series enters and leaves by one rename, so no crash leaves part of one to be opened. No name in here comes
from a server: each is a hash.
"""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from viewer import folders
from viewer.errors import blaming
from viewer.exchange.pacs.nodes import Node
from viewer.exchange.pacs.records import SeriesRecord
from viewer.imaging.library import open_library
from viewer.imaging.scan import Scan

_RECEIPT, _IMAGES = "receipt.json", "images"
_SCRATCH = "scratch-"
# No retrieval is silent for this long, so scratch as old is what a crash left behind.
_ABANDONED_S = 2 * 3600


class Receipt(msgspec.Struct, frozen=True):
    images: int
    size: int
    whole: bool


class Cached(NamedTuple):
    # The folder to open.
    folder: Path
    receipt: Receipt
    used: float


def cache_root() -> Path:
    return (folders.home() / "pacs-cache").resolve()


def hashed(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def mark_used(folder: Path) -> None:
    """Put off the eviction of a series. A folder outside the cache is left alone."""
    if folder.parent.parent == cache_root():
        with suppress(OSError):
            os.utime(folder.parent / _RECEIPT)


class Cache:
    """Series are named by their folders. Those in `in_use` are never evicted, and those in `valued` last."""

    def __init__(self, limit: int, in_use: Collection[Path] = (), valued: Collection[Path] = ()) -> None:
        self.root, self.limit = cache_root(), limit
        self._in_use, self._valued = set(in_use), set(valued)

    def folder_of(self, node: Node, series: SeriesRecord) -> Path:
        """The same after an eviction, so that the paths of findings hold again. Anonymisers reuse UIDs."""
        study = series.study
        return self.root / hashed(node.host, node.ae_title, study.patient_id, study.uid, series.uid) / _IMAGES

    def look_up(self, folder: Path) -> Cached | None:
        """Nothing if a file has gone missing since."""
        with suppress(OSError):
            if (cached := _read(folder)) and sum(1 for _ in folder.iterdir()) == cached.receipt.images:
                return cached
        return None

    def contents(self) -> list[Cached]:
        places = (place for place in self.root.glob("*") if not place.name.startswith(_SCRATCH))
        return [cached for place in places if (cached := _read(place / _IMAGES))]

    def size(self) -> int:
        return sum(cached.receipt.size for cached in self.contents())

    def room(self) -> int:
        """The bytes that a new series may take."""
        return self.limit - sum(c.receipt.size for c in self.contents() if c.folder in self._in_use)

    def hold(self, folder: Path) -> None:
        self._in_use.add(folder)
        mark_used(folder)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder to fill and `publish`. Otherwise it is removed."""
        with self._scratch() as scratch:
            (staged := scratch / "series" / _IMAGES).parent.mkdir(0o700)
            staged.mkdir(0o700)
            yield staged

    def publish(self, staged: Path, folder: Path, receipt: Receipt) -> None:
        folders.ensure_private(staged.parent / _RECEIPT)
        (staged.parent / _RECEIPT).write_bytes(msgspec.json.encode(receipt))
        self._remove(folder.parent)
        staged.parent.rename(folder.parent)
        self.hold(folder)
        self.trim()

    def trim(self) -> None:
        """Evict the series that were used longest ago until the rest fits the limit."""
        with blaming("The PACS cache cannot be trimmed", OSError):
            for scratch in self.root.glob(f"{_SCRATCH}*"):
                with suppress(FileNotFoundError):
                    last = max(each.stat().st_mtime for each in (scratch, *scratch.glob(f"*/{_IMAGES}")))
                    if time.time() - last > _ABANDONED_S:
                        shutil.rmtree(scratch)
            contents = sorted(
                self.contents(), key=lambda cached: (cached.folder in self._valued, cached.used)
            )
            excess = sum(cached.receipt.size for cached in contents) - self.limit
            for cached in contents:
                if excess > 0 and cached.folder not in self._in_use:
                    self._remove(cached.folder.parent)
                    excess -= cached.receipt.size

    def clear(self) -> None:
        with blaming("The PACS cache cannot be cleared", OSError):
            for place in list(self.root.glob("*")):
                self._remove(place)

    def _remove(self, place: Path) -> None:
        if place.exists():
            with self._scratch() as scratch:
                place.rename(scratch / place.name)
            # The browser's list would keep the patient's name.
            with open_library() as library:
                library.record(Scan([], []), [place])

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        folders.ensure_home()
        self.root.mkdir(0o700, exist_ok=True)
        self.root.chmod(0o700)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=self.root) as scratch:
            yield Path(scratch)


def _read(folder: Path) -> Cached | None:
    path = folder.parent / _RECEIPT
    try:
        return Cached(folder, msgspec.json.decode(path.read_bytes(), type=Receipt), path.stat().st_mtime)
    except (OSError, msgspec.DecodeError):
        return None
