"""The log of unexpected errors: which kind, and where in the code.

An exception's message, a file's path and a variable can each name a patient, so none is ever written.
"""

import errno
import platform
import threading
import time
import traceback
from pathlib import Path

from viewer import __version__, folders

MAX_BYTES = 2**20
_MAX_FRAMES = 60
_lock = threading.Lock()


def log_path() -> Path:
    return folders.home() / "errors.log"


def describe(error: BaseException) -> str:
    """The error, then those that led to it."""
    lines: list[str] = []
    waiting, seen = [error], set()
    while waiting:
        if id(each := waiting.pop(0)) in seen:
            continue
        seen.add(id(each))
        code = errno.errorcode.get(each.errno or 0, "") if isinstance(each, OSError) else ""
        kind = f"{type(each).__module__}.{type(each).__qualname__}".removeprefix("builtins.")
        lines.append(f"{'Caused by ' if lines else ''}{kind} {code}".rstrip())
        lines += [
            f"  {frame.f_globals.get('__name__', '?')}:{line} in {frame.f_code.co_qualname}"
            for frame, line in traceback.walk_tb(each.__traceback__)
        ][-_MAX_FRAMES:]
        waiting += filter(None, [each.__cause__ or each.__context__])
        waiting += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
    return "\n".join(lines)


def append(description: str) -> None:
    """Raises `OSError`. A full log becomes errors.log.old, in place of the one before."""
    versions = f"Groundglass {__version__}, Python {platform.python_version()}, {platform.system()}"
    with _lock:
        folders.ensure_home()
        path = log_path()
        if path.exists() and path.stat().st_size > MAX_BYTES:
            path.replace(path.with_suffix(".log.old"))
        folders.ensure_private(path)
        with path.open("a", encoding="utf-8") as log:
            log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {versions}\n{description}\n\n")
