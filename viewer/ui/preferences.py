"""What the window remembers between runs, apart from findings."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from viewer import folders
from viewer.opinion.library import DEFAULT_MODEL
from viewer.texture.catalogue import Recipe

MAX_RECENT = 8


class Recent(msgspec.Struct):
    # Bytes, because a file's name need not be valid text.
    encoded_paths: list[bytes]
    title: str
    series_uid: str = ""
    index: int = 0

    @property
    def paths(self) -> list[Path]:
        return [Path(os.fsdecode(path)) for path in self.encoded_paths]


class Preferences(msgspec.Struct):
    geometry: bytes = b""
    model: str = DEFAULT_MODEL
    recipe: Recipe = "hu"
    blind: bool = False
    recent: list[Recent] = []

    def find_recent(self, paths: list[Path]) -> Recent | None:
        return next((entry for entry in self.recent if entry.paths == paths), None)

    def remember(self, paths: list[Path], title: str, series_uid: str, index: int) -> None:
        entry = Recent([os.fsencode(path) for path in paths], title, series_uid, index)
        self.recent = [entry, *(other for other in self.recent if other.paths != paths)][:MAX_RECENT]
        self.save()

    def save(self) -> None:
        # Conveniences only: failing to keep them must not interrupt reading.
        with (
            suppress(OSError, UnicodeError),
            folders.replacing(folders.ensure_home() / "settings.json") as partial,
        ):
            partial.touch(0o600)
            partial.write_bytes(msgspec.json.encode(self))


def load_preferences() -> Preferences:
    try:
        return msgspec.json.decode((folders.home() / "settings.json").read_bytes(), type=Preferences)
    except (OSError, UnicodeError, msgspec.DecodeError):
        return Preferences()
