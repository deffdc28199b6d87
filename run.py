#!/usr/bin/env python3
"""Set Groundglass up in .venv beside this file, then run it.

python3 run.py [ARGUMENTS]              the viewer, or any groundglass command
python3 run.py --test [ARGUMENTS]       the tests
python3 run.py --benchmark [ARGUMENTS]  the benchmarks
python3 run.py --package                the self-contained application, in dist/
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Option: (the extra that it needs, the module that it runs, its first arguments).
MODES = {
    "--test": ("test", "pytest"),
    "--benchmark": ("benchmark", "benchmarks"),
    "--package": ("package", "PyInstaller", "--noconfirm", "packaging/groundglass.spec"),
}


def set_up(extra: str) -> None:
    """Installs again only when the project's requirements have changed, or it has moved."""
    state = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()[:16]
    stamp = ENVIRONMENT / f"installed-{state}-{extra}"
    if PYTHON.exists() and any(ENVIRONMENT.glob(f"{stamp.name}*")):
        return
    print("Setting up Groundglass in .venv. This takes a minute or two, once.", file=sys.stderr, flush=True)
    if not (PYTHON.exists() and any(ENVIRONMENT.glob("installed-*"))):
        # Without ensurepip, venv itself says which package to install.
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    install = [str(PYTHON), "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]" if extra else "."]
    if subprocess.call(install, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's reason is above.")
    stamp.touch()


def main(arguments: list) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Groundglass needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    extra, *module = MODES.get(arguments[0] if arguments else "", ("", "viewer"))
    set_up(extra)
    if extra:
        return subprocess.call([str(PYTHON), "-m", *module, *arguments[1:]], cwd=ROOT)
    # -P: a folder named "viewer" where the user stands must not be taken for the package.
    return subprocess.call([str(PYTHON), "-P", "-m", *module, *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
