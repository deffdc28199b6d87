"""Real installations by pip, which borrow this environment's dependencies and need no network."""

import csv
import io
import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from tests.samples import GROUND_GLASS, roi, write_table

ROOT = Path(__file__).parents[2]
MAIN_JOB = Path(__file__).with_name("main_job.py")
OFFLINE = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as one commit, so that what .gitignore leaves out is missed here too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("viewer", "resources"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "THIRD-PARTY.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for arguments in (("init",), ("add", "."), (*author, "commit", "--message", "Test")):
        run("git", *arguments, cwd=folder)
    return folder


def install(requirement, folder):
    """Returns the new environment's folders of programs and of packages."""
    venv.create(folder, symlinks=os.name != "nt")
    places = sysconfig.get_paths("venv", {"base": str(folder), "platbase": str(folder)})
    programs, packages = Path(places["scripts"]), Path(places["purelib"])
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    run(
        programs / "python",
        "-m",
        "pip",
        "install",
        *OFFLINE,
        "--no-compile",
        "--ignore-installed",
        requirement,
    )
    # Numba takes seconds to compile what this checkout may have compiled already.
    for source in (ROOT / "viewer").rglob("*.nb[ic]"):
        (target := packages / source.relative_to(ROOT)).parent.mkdir(exist_ok=True)
        shutil.copy(source, target)
    return programs, packages


@pytest.fixture
def outside(tmp_path, home):
    """How a user would run it: in another folder, with none of this run's settings for Python."""
    (user := tmp_path / "user").mkdir()
    home.chmod(0o755)
    dropped = ("PYTHONPATH", "ORT_DISABLE_TELEMETRY")
    return {"cwd": user, "env": {name: value for name, value in os.environ.items() if name not in dropped}}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_does_the_main_job_offline(
    source, repository, tmp_path, outside, home, cli, phantom_folder, middle_file
):
    table = write_table(tmp_path / "rois.csv", [roi(middle_file, GROUND_GLASS)])
    expected = cli("opinion", table).rows
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=repository)
        (requirement,) = tmp_path.glob("*.whl")
    programs, packages = install(requirement, tmp_path / "environment")
    assert files_in(packages / "viewer" / "_resources") == files_in(ROOT / "resources")
    assert list(packages.glob("groundglass-*/licenses/LICENSE"))

    outcome = json.loads(
        run(programs / "python", MAIN_JOB, phantom_folder, json.dumps(GROUND_GLASS), **outside)
    )
    assert outcome["network"] == []
    assert Path(outcome["package"]).is_relative_to(packages) and Path(outcome["resources"]).is_relative_to(
        packages
    )
    assert (outcome["model"], outcome["has_icon"], outcome["errors"]) == ("pneumonia", True, [])
    assert outcome["findings"] == [list(GROUND_GLASS)]
    printed = run(programs / "groundglass", "opinion", table, **outside)
    assert list(csv.DictReader(io.StringIO(printed))) == expected and expected[0]["verdict"]

    assert files_in(outside["cwd"]) == set()
    assert Path("findings.sqlite") in files_in(home) and Path("errors.log") not in files_in(home)
    if os.name != "nt":
        assert [name for name in files_in(home) if (home / name).stat().st_mode & 0o077] == []


def test_the_watch_on_the_network_notices_a_socket():
    # Only made, never connected.
    code = f"import runpy, socket; runpy.run_path({str(MAIN_JOB)!r}); socket.socket()"
    assert (
        "PermissionError: socket."
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_every_dependency_is_credited():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    credits = (ROOT / "THIRD-PARTY.md").read_text("utf-8").lower()
    wanted = project["dependencies"] + project["optional-dependencies"]["vgg16"]
    assert [each for each in wanted if re.match(r"[\w-]+", each)[0].lower() not in credits] == []


@pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are Linux's")
def test_the_menu_entry_starts_the_application_where_it_lies(tmp_path):
    (folder := tmp_path / "my apps 100%").mkdir()
    for path in ("packaging/add-to-menu", "packaging/groundglass.desktop", "resources/icons/groundglass.svg"):
        shutil.copy(ROOT / path, folder)
    run(folder / "add-to-menu", env=os.environ | {"XDG_DATA_HOME": str(tmp_path)})
    lines = (tmp_path / "applications" / "groundglass.desktop").read_text().splitlines()
    assert [line for line in lines if line.startswith("Exec")] == [
        f'Exec="{tmp_path}/my apps 100%%/groundglass" %F'
    ]
    assert (tmp_path / "icons/hicolor/scalable/apps/groundglass.svg").is_file()
