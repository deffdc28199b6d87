"""A site's labelled cases behind a model. They name patients and files, so they stay out of the model file."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from viewer import folders
from viewer.arrays import Values
from viewer.errors import blaming
from viewer.imaging.rect import Rect
from viewer.imaging.source import Source
from viewer.opinion.model import Model

SHOWN = 6


class Case(msgspec.Struct, frozen=True, array_like=True):
    # Bytes, because a file's name need not be valid text.
    path: bytes
    frame: int | None
    pixel_mm: float | None
    hu_range: tuple[float, float] | None
    rect: Rect
    digest: str
    patient: str
    label: str
    features: tuple[float, ...]

    @property
    def source(self) -> Source:
        return Source(Path(os.fsdecode(self.path)), self.frame, self.pixel_mm, self.hu_range)


class Casebook:
    def __init__(self, model: Model, cases: list[Case]) -> None:
        self._cases = cases
        self._columns = [model.feature_names.index(name) for name in model.card.selected]
        self._rows = np.array([case.features for case in cases])[:, self._columns]
        self._spread = np.where(np.ptp(self._rows, axis=0) > 0, self._rows.std(axis=0), np.inf)

    def nearest(self, features: Values, digest: str) -> list[Case]:
        """By the features that the model uses, each in its own SDs: one case a patient, none from this image."""
        distances = np.linalg.norm((self._rows - features[self._columns]) / self._spread, axis=1)
        found: dict[str, Case] = {}
        for case in (self._cases[k] for k in np.argsort(distances, kind="stable")):
            if len(found) == SHOWN:
                break
            if case.digest != digest:
                found.setdefault(case.patient.casefold(), case)
        return list(found.values())


def save_cases(model: Model, cases: Iterable[Case]) -> None:
    if listed := list(cases):
        path = _file_of(model)
        with blaming(f"Cannot write {path}", OSError):
            folders.ensure_home()
            path.parent.mkdir(0o700, exist_ok=True)
            with folders.replacing(path) as partial:
                folders.ensure_private(partial)
                partial.write_bytes(msgspec.json.encode(listed))


def load_casebook(model: Model) -> Casebook | None:
    """None unless the model was trained on this computer, from images."""
    with suppress(OSError, msgspec.DecodeError, ValueError, IndexError):
        return Casebook(model, msgspec.json.decode(_file_of(model).read_bytes(), type=list[Case]))
    return None


def _file_of(model: Model) -> Path:
    """By the classifier itself, so that the model's file can be moved or renamed."""
    return folders.home() / "cases" / f"{hashlib.sha256(model.network).hexdigest()[:32]}.json"
