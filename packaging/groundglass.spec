"""The self-contained application. Build it with `python3 run.py --package`; see docs/install.md."""

import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

HERE = Path(SPECPATH)
ROOT = HERE.parent
ICON = ROOT / "resources" / "icons" / "groundglass.svg"
NOTICES = [ROOT / "LICENSE", ROOT / "THIRD-PARTY.md"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
VERSION = re.search(r'__version__ = "(.+)"', (ROOT / "viewer" / "__init__.py").read_text("utf-8"))[1]
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def own_modules():
    """All of them, as some are imported by name or only in a worker."""
    files = (path.relative_to(ROOT).with_suffix("") for path in (ROOT / "viewer").rglob("*.py"))
    return [".".join(path.parts).removesuffix(".__init__") for path in files]


def metadata_and_licences():
    """Several libraries read their own version at import, and every licence must travel with its code."""
    requirements = map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["vgg16"])
    names = [each.name for each in requirements if not each.marker or each.marker.evaluate()]
    return sorted({entry for name in names for entry in copy_metadata(name, recursive=True)})


def icon_picture():
    """PyInstaller converts it to the .ico or .icns that the system wants."""
    picture = QImage(1024, 1024, QImage.Format.Format_ARGB32)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        QSvgRenderer(str(ICON)).render(painter)
    picture.save(path := str(Path(workpath) / "groundglass.png"))
    return path


def without_tests(package):
    return collect_submodules(package, lambda name: "test" not in name, on_error="ignore")


analysis = Analysis(
    [str(HERE / "launch.py")],
    pathex=[str(ROOT)],
    hiddenimports=[
        *own_modules(),
        *without_tests("joblib.externals.loky"),
        # These load their codecs and converters by name.
        *without_tests("imagecodecs"),
        *without_tests("pydicom.pixels"),
        *without_tests("skl2onnx"),
    ],
    binaries=collect_dynamic_libs("xgboost"),
    datas=[
        (str(ROOT / "resources"), "viewer/_resources"),
        *collect_data_files("xgboost", includes=["VERSION"]),
        *collect_data_files("highdicom"),
        *collect_data_files("onnxruntime", includes=["LICENSE", "ThirdPartyNotices.txt"]),
        *collect_data_files("imagecodecs", includes=["licenses"]),
        *metadata_and_licences(),
    ],
    # Numba finds a function's cache by its source file. For archived code it would go by the current folder.
    module_collection_mode={"viewer": "py"},
    # What tests, benchmarks and training may have left in the environment.
    excludes=[
        "torch",
        "matplotlib",
        "pandas",
        "statsmodels",
        "SimpleITK",
        "pytest",
        "mypy",
        "tkinter",
        "h5py",
    ],
)
archive, icon = PYZ(analysis.pure), None if sys.platform == "linux" else icon_picture()


def program(name, console):
    return EXE(
        archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon, upx=False
    )


programs = [program("groundglass", console=True)]
if sys.platform != "linux":
    # There a program has either a terminal or none. The last one is what a macOS bundle starts.
    programs.append(program("groundglass-window", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="groundglass", upx=False)

beside = [HERE / "groundglass.desktop", HERE / "add-to-menu", ICON] if sys.platform == "linux" else []
for path in (*NOTICES, *beside):
    shutil.copy(path, folder.name)
shutil.copytree(HERE / "licences", Path(folder.name) / "licences")
if sys.platform == "darwin":
    notices = [(path.name, str(path), "DATA") for path in (*NOTICES, *(HERE / "licences").iterdir())]
    BUNDLE(
        folder,
        notices,
        name="Groundglass.app",
        icon=icon,
        version=VERSION,
        info_plist={"CFBundleExecutable": "groundglass-window", "LSBackgroundOnly": False},
    )
