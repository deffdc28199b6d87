"""What a table cannot say about itself: a model's wording, and how its pictures relate to a CT."""

from pathlib import Path

import msgspec
from msgspec import Struct

from viewer.errors import blaming
from viewer.opinion.card import InputSpec, Positive, Side, Wording
from viewer.texture.catalogue import Recipe


class Pictures(Struct, frozen=True, forbid_unknown_fields=True):
    hu_window: tuple[float, float] | None = None
    pixel_mm: Positive | None = None
    shape: tuple[Side, Side] | None = None


class Description(Struct, frozen=True, forbid_unknown_fields=True):
    model: Wording | None = None
    pictures: Pictures = Pictures()
    # Columns that every audit of this table checks, each with what it stands for.
    confounds: dict[str, str] = {}

    def __post_init__(self) -> None:
        self.input_spec("paper")  # It checks the pictures' values.

    def input_spec(self, recipe: Recipe) -> InputSpec:
        if recipe == "hu":
            return InputSpec(recipe=recipe)
        pictures = self.pictures
        return InputSpec(
            recipe=recipe,
            hu_window=pictures.hu_window,
            pixel_mm=pictures.pixel_mm,
            picture_shape=pictures.shape,
        )


def read_description(path: Path) -> Description:
    with blaming(path, OSError, msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Description)
