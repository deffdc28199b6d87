"""Tests of file permissions, which do not bind root: it hands them to the account `nobody`."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Only root may name another user.
_USER = {"user": "nobody", "extra_groups": []} if os.name == "posix" and os.geteuid() == 0 else {}


def unprivileged(scenario):
    """A test that calls `scenario` in a process of its own, with a scratch folder that holds `home`."""

    @pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
    def test():
        if not (python := _python()):
            pytest.skip("needs an ordinary user, or a Python and a checkout that `nobody` can read")
        code = (
            f"import pathlib, sys; from {_module_of(scenario)} import {scenario.__name__} as test;"
            "test.scenario(pathlib.Path(sys.argv[1]))"
        )
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch).chmod(0o777)
            done = _run(python, code, scratch, HOME=scratch, GROUNDGLASS_HOME=f"{scratch}/home")
        assert done.returncode == 0, done.stderr

    test.scenario = scenario
    return test


def make_read_only(folder):
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o500 if path.is_dir() else 0o400)


def _module_of(function):
    return ".".join(Path(function.__code__.co_filename).relative_to(ROOT).with_suffix("").parts)


def _run(python, code, *arguments, **variables):
    libraries = os.pathsep.join([str(ROOT), sysconfig.get_path("platlib")])
    environment = {"PATH": os.defpath, "PYTHONPATH": libraries, "QT_QPA_PLATFORM": "offscreen", **variables}
    command = [python, "-c", code, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, **_USER)


@cache
def _python():
    """Root's own may lie in its home."""
    for python in (sys.executable, f"/usr/bin/python{sysconfig.get_python_version()}"):
        with suppress(OSError):
            if _run(python, "import tests.unprivileged").returncode == 0:
                return python
    return None
