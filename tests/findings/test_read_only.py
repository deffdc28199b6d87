import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.samples import write_ct, write_stack, write_table
from tests.unprivileged import ROOT, make_read_only, unprivileged
from viewer import folders
from viewer.cli.main import groundglass
from viewer.errors import InputError
from viewer.findings.finding import Change, Finding, Place
from viewer.findings.store import STORE_NAME, open_store, unsaved_store
from viewer.findings.table import export_findings
from viewer.imaging.library import forget_library, library_entries, scan_and_remember
from viewer.imaging.rect import Rect
from viewer.imaging.series import load_series
from viewer.imaging.source import Source
from viewer.ui.preferences import Preferences

FINDING = Finding("0" * 32, Rect(1, 2, 3, 4), Place(Source(Path("a.dcm")), "007", ""), note="kept")


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


def shown_instead(home):
    """The findings that a window would show, once the store is refused. It leaves the folder as it was."""
    before = contents(home)
    with pytest.raises(InputError, match=r"read-only|permission denied"):
        open_store()
    with closing(unsaved_store()) as store:
        shown = store.everything()
        store.apply([Change(None, replace(FINDING, id="new"))])
        assert (store.path, len(store.everything())) == (None, len(shown) + 1)
    Preferences().save()
    assert contents(home) == before
    return shown


@unprivileged
def test_a_read_only_home_shows_its_findings_and_stays_untouched(scratch):
    def use(name):
        os.environ["GROUNDGLASS_HOME"] = str(scratch / name)
        return folders.ensure_home()

    make_read_only(empty := use("empty"))
    assert shown_instead(empty) == []

    home = use("closed?#")
    with closing(open_store()) as store:
        store.apply([Change(None, FINDING)])
        shutil.copytree(home, scratch / "crashed")
    for name in ("closed?#", "crashed"):
        make_read_only(use(name))
        assert shown_instead(scratch / name) == [FINDING]

    with closing(sqlite3.connect(use("older") / STORE_NAME)) as connection:
        connection.executescript((ROOT / "tests/stored/findings-1.sql").read_text("utf-8"))
    make_read_only(scratch / "older")
    assert len(shown_instead(scratch / "older")) == 2

    # The file alone, as when it was copied from a CD. It must work again once that is put right.
    use("closed?#").chmod(0o700)
    with pytest.raises(InputError, match="read-only"):
        open_store()
    assert unsaved_store().everything() == [FINDING]
    (home / STORE_NAME).chmod(0o600)
    open_store().apply([Change(FINDING, None)])


@unprivileged
def test_a_home_that_becomes_read_only_or_closed_keeps_what_was_said_to_be_saved(scratch):
    write_stack(scratch / "scan", [0, 2, 4])
    make_read_only(scratch / "scan")
    scan_and_remember([scratch / "scan"])
    with closing(open_store()) as store:
        make_read_only(scratch / "home")
        store.apply([Change(None, FINDING)])
        assert len(scan_and_remember([scratch / "scan"]).stacks[0]) == len(load_series(scratch / "scan")) == 3
        with pytest.raises(InputError, match="cannot be cleared: permission denied"):
            forget_library()
        assert len(library_entries()) == 1
        (scratch / "home").chmod(0)
        with pytest.raises(InputError, match="not saved"):
            store.apply([Change(FINDING, None)])
        (scratch / "home").chmod(0o500)
    assert unsaved_store().everything() == [FINDING]


@unprivileged
def test_an_export_to_a_read_only_folder_names_the_cause_and_leaves_nothing(scratch):
    # Without HU nothing needs compiling, which another user would have to do anew.
    image = write_ct(scratch / "scan" / "1.dcm", Modality="MR")
    table = write_table(scratch / "t.csv", [{"image": image, "kind": "ruler", "points": "1 1 5 5"}])
    (out := scratch / "out").mkdir(0o500)
    for kind in ("text", "pdf", "sr"):
        result = CliRunner().invoke(
            groundglass, ["export", str(table), "--format", kind, "--out", f"{out}/x"]
        )
        assert (result.exit_code, f"Cannot write {out}/x: permission denied" in result.stderr) == (1, True)
    with pytest.raises(InputError, match=r"Cannot write .*: permission denied"):
        export_findings([FINDING], out / "x.csv")
    assert not contents(out)


def test_an_export_replaces_only_a_file_and_goes_through_a_link(tmp_path):
    for folder in (Path(), tmp_path):
        with pytest.raises(InputError, match="not a file"):
            export_findings([FINDING], folder)
    if os.name == "posix":
        (tmp_path / "link.csv").symlink_to("real.csv")
        export_findings([FINDING], tmp_path / "link.csv")
        assert "kept" in (tmp_path / "real.csv").read_text()


def test_compiled_code_gets_a_temporary_folder_only_where_nothing_else_is_writable(monkeypatch):
    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"})
    folders.ensure_room_to_compile()
    assert "NUMBA_CACHE_DIR" not in os.environ
    monkeypatch.setattr(os, "access", lambda *_: False)
    folders.ensure_room_to_compile()
    assert Path(os.environ["NUMBA_CACHE_DIR"]).is_dir()
