import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.findings.test_read_only import FINDING
from tests.samples import read_table, write_stack
from tests.ui.random_edits import edit_at_random
from tests.unprivileged import make_read_only, unprivileged
from viewer.findings.finding import Change
from viewer.findings.store import STORE_NAME, Store
from viewer.folders import ensure_home
from viewer.imaging.rect import Rect
from viewer.ui.application import create_application
from viewer.ui.main_window import MainWindow


@pytest.fixture
def scan(tmp_path):
    write_stack(tmp_path / "scan", [0, 2, 4])
    return tmp_path / "scan"


@pytest.mark.parametrize("seed", range(3))
def test_random_actions_stay_in_step_with_the_store_and_all_undo(start, scan, seed):
    reader, chance = start(scan), random.Random(seed)
    session = reader.session
    for _ in range(120):
        edit_at_random(session, chance)
        assert list(session.findings) == reader.saved == reader.read.findings.model.findings
    while session.findings.redo_title:
        session.redo()
    last = reader.saved
    while session.findings.undo_title:
        session.undo()
    assert last != reader.saved == []
    while session.findings.redo_title:
        session.redo()
    assert reader.saved == last


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_killed_window_loses_nothing_that_it_showed(scan, home):
    command = [sys.executable, "-m", "tests.ui.random_edits", scan, home / "killed", "6"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], timeout=120, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    outcome = json.loads(done.stdout)
    assert (outcome["kills"], outcome["lost"], outcome["changes"] > 0) == (6, 0, True)


def test_a_full_disk_refuses_the_change_and_work_goes_on_afterwards(start, scan):
    resource = pytest.importorskip("resource")
    reader = start(scan)
    reader.draw(Rect(2, 2, 8, 8))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        reader.draw(Rect(20, 10, 8, 8))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "not saved" in reader.notice
    assert len(reader.session.findings) == len(reader.saved) == 1
    reader.draw(Rect(20, 10, 8, 8))
    assert (len(reader.saved), reader.window.notices.isVisible()) == (2, False)


def test_a_scan_that_is_unplugged_can_still_be_read_and_its_findings_return(start, scan):
    reader = start(scan)
    shutil.move(scan, scan.with_name("elsewhere"))
    reader.draw(Rect(2, 2, 8, 8))
    assert reader.analyst.texture is not None
    assert [finding.rect for finding in start(scan.with_name("elsewhere")).session.findings] == [
        Rect(2, 2, 8, 8)
    ]


@pytest.mark.skipif(os.name == "nt", reason="an open file cannot be deleted there")
def test_a_store_that_vanishes_is_not_written_into_the_void(start, scan, home):
    reader = start(scan)
    reader.draw(Rect(2, 2, 8, 8))
    shutil.rmtree(home)
    reader.draw(Rect(20, 10, 8, 8))
    assert "not saved" in reader.notice
    assert len(reader.session.findings) == 1


def test_a_store_from_a_newer_version_is_refused_in_the_window_and_untouched(start, scan, home):
    with closing(sqlite3.connect(home / "findings.sqlite")) as connection:
        connection.executescript("CREATE TABLE future (x); PRAGMA user_version = 999")
    before = (home / "findings.sqlite").read_bytes()
    reader = start(scan)
    reader.draw(Rect(2, 2, 8, 8))
    assert "NOT being saved" in reader.window.unsaved.text()
    assert (home / "findings.sqlite").read_bytes() == before


def test_findings_can_be_exported_once_the_store_cannot_be_read(start, scan, answer_dialogs, tmp_path):
    reader = start(scan)
    reader.draw(Rect(2, 2, 8, 8))
    reader.window.store.close()
    answer_dialogs(tmp_path / "last.csv")
    reader.read.exchange.export_table(everything=False)
    reader.settle()
    assert [row["width"] for row in read_table(tmp_path / "last.csv")] == ["8"]


@unprivileged
def test_a_read_only_home_shows_its_findings_under_a_banner(scratch):
    with closing(Store(ensure_home() / STORE_NAME)) as store:
        store.apply([Change(None, FINDING)])
    make_read_only(scratch / "home")
    create_application()
    window = MainWindow()
    assert re.search("NOT being saved.*read-only", window.unsaved.text())
    assert window.store.everything() == [FINDING]
    window.close()
