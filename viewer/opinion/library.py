"""The models at hand: those that ship, and the user's own."""

import re
from itertools import count
from pathlib import Path

from viewer import folders
from viewer.errors import InputError
from viewer.opinion.model import SUFFIX

DEFAULT_MODEL = "pneumonia"
NODULE_MODELS = ("nodule", "density", "malignancy")
DEFAULT_OF_KIND = {"opacity": DEFAULT_MODEL, "nodule": "malignancy"}


def user_folder() -> Path:
    return folders.home() / "models"


def model_files() -> dict[str, Path]:
    """By name. A user's file never takes the place of a shipped model."""
    found: dict[str, Path] = {}
    for folder in (folders.resources() / "models", user_folder()):
        for path in sorted(folder.glob(f"*{SUFFIX}")):
            found[f"{path.stem} (own)" if path.stem in found else path.stem] = path
    return found


def unused_file(name: str) -> Path:
    """A place among the user's models for one of this name, which replaces none."""
    stem = re.sub(r"[^\w\-]+", "-", name).strip("-")[:60] or "model"
    taken = {known.casefold() for known in model_files()}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return user_folder() / (next(each for each in names if each.casefold() not in taken) + SUFFIX)


def find_model(name_or_file: str) -> Path:
    known = model_files()
    if name_or_file in known:
        return known[name_or_file]
    if not Path(name_or_file).is_file():
        raise InputError(f"'{name_or_file}' is neither a file nor a model at hand ({', '.join(known)}).")
    return Path(name_or_file)
