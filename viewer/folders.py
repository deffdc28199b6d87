"""Where Groundglass keeps the user's data and finds its own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

import platformdirs


def home() -> Path:
    """The per-user folder for findings, models and settings. It may not exist yet."""
    return Path(os.environ.get("GROUNDGLASS_HOME") or platformdirs.user_data_dir("groundglass", False))


def ensure_home() -> Path:
    folder = home()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def ensure_private(path: Path) -> None:
    """Create the file, if need be, for its owner alone. An existing one is not touched."""
    os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))


def resources() -> Path:
    """`resources/` sits inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / "_resources" if (package / "_resources").is_dir() else package.parent / "resources"


def example_cohorts() -> dict[str, Path]:
    """The shipped models' feature tables, by name."""
    return {path.stem: path for path in sorted((resources() / "models").glob("*.csv"))}


def unused(path: Path) -> Path:
    """`path`, or the first of path-2, path-3… that does not exist."""
    numbered = (path.with_name(f"{path.name}-{number}") for number in count(2))
    return next(each for each in chain([path], numbered) if not each.exists())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` on success, so that a failed write spoils nothing."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
