"""What the window remembers between runs, apart from findings."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from viewer import folders
from viewer.imaging.slabs import Slab
from viewer.imaging.windowing import PRESETS, Window
from viewer.opinion.library import DEFAULT_MODEL
from viewer.texture.catalogue import Recipe

MAX_RECENT, MAX_PRESETS = 8, 9

Layout = Literal["single", "planes", "compare"]
# In the order of their keys. One without a name is unused.
Preset = tuple[str, Window]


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
    # The model last chosen for each kind of rectangle; `model` is the last of all.
    model_of_kind: dict[str, str] = {}
    recipe: Recipe = "hu"
    blind: bool = False
    hide_identifiers: bool = False
    anonymous_reports: bool = False
    automatic_masks: bool = False
    layout: Layout = "single"
    # By layout, where the reader has chosen.
    analysis_panels: dict[str, bool] = {}
    # Of the left panel, the opinion and the texture, once the reader has dragged one.
    panel_widths: tuple[int, int, int] | None = None
    presets: list[Preset] = msgspec.field(default_factory=lambda: list(PRESETS.items()))
    slab: Slab = Slab("MIP", 10)
    cine_rate: int = 15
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
            folders.ensure_private(partial)
            partial.write_bytes(msgspec.json.encode(self))


def load_preferences() -> Preferences:
    try:
        return msgspec.json.decode((folders.home() / "settings.json").read_bytes(), type=Preferences)
    except (OSError, UnicodeError, msgspec.DecodeError):
        return Preferences()
