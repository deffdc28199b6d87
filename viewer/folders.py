"""Where Groundglass keeps the user's data and finds its own."""

import atexit
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    """Create the file, if need be, for its owner alone."""
    # An existing one is not even opened: closing it would drop this process's SQLite locks on it.
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)


def ensure_room_to_compile() -> None:
    """Numba refuses to work unless it can write beside the code or in the user's cache folder."""
    cache = platformdirs.user_cache_path()
    nearest = next(filter(os.path.exists, (cache, *cache.parents)), cache)
    places = Path(__file__).parent, nearest
    if "NUMBA_CACHE_DIR" not in os.environ and not any(os.access(place, os.W_OK) for place in places):
        os.environ["NUMBA_CACHE_DIR"] = scratch = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)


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
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "It is a folder or a device, not a file")
    # A link stays one.
    path = Path(os.path.realpath(path))
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
