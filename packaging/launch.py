"""The frozen application's entry point. It is also the interpreter of its own worker processes."""

import multiprocessing
import os
import runpy
import sys

import platformdirs

LOKY = "joblib.externals.loky.backend"


def serve_as_worker_if_asked() -> None:
    """loky starts workers as if this were Python, and PyInstaller diverts only multiprocessing's own."""
    arguments = sys.argv[1:]
    if arguments[:2] == ["-m", f"{LOKY}.popen_loky_posix"]:
        del sys.argv[1:3]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        sys.exit()
    if "-c" in arguments and arguments[-1].startswith(f"from {LOKY}.resource_tracker import main"):
        exec(arguments[-1])
        sys.exit()
    multiprocessing.freeze_support()


def start_windows_workers_as_loky_does_unfrozen() -> None:
    """Frozen, loky on Windows leaves out the parent's id, which the worker needs to reach its pipe."""
    from joblib.externals.loky.backend import popen_loky_win32 as workers

    if sys.argv[1:2] == ["--multiprocessing-fork"] and sys.argv[-1] == "loky":
        workers.main(int(sys.argv[2]), int(sys.argv[3]))
    workers.get_command_line = lambda pipe_handle, parent_pid, **_: [
        sys.executable,
        "--multiprocessing-fork",
        str(pipe_handle),
        str(parent_pid),
        "loky",
    ]


if __name__ == "__main__":
    # The application's folder may be read-only, or signed.
    os.environ.setdefault("NUMBA_CACHE_DIR", platformdirs.user_cache_dir("groundglass", False))
    if sys.platform == "win32":
        start_windows_workers_as_loky_does_unfrozen()
    serve_as_worker_if_asked()
    from viewer.cli.main import main

    main()
