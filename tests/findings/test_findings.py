import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from tests.samples import GROUND_GLASS, noise, read_table, roi, write_ct, write_table
from viewer.errors import InputError
from viewer.findings.document import Document
from viewer.findings.finding import Change, Finding, Place
from viewer.findings.store import Store
from viewer.findings.table import export_findings, not_yet_saved, read_findings
from viewer.imaging.rect import Rect
from viewer.imaging.source import Source


@pytest.fixture
def store(tmp_path):
    opened = Store(tmp_path / "findings.sqlite")
    yield opened
    opened.close()


@pytest.fixture
def finding(middle_slice, middle_file):
    place = Place(Source(middle_file), "007", middle_slice.sop_uid)
    return Finding(
        middle_slice.digest,
        GROUND_GLASS,
        place,
        label="=cmd|' /C'!A0",
        note='肺; "x",\n\'); DROP TABLE findings',
    )


def document_for(store, finding):
    document = Document(store)
    document.attach({finding.digest: finding.place})
    return document


def test_a_change_is_on_disk_at_once(store, finding):
    store.apply([Change(None, finding)])
    assert Store(store.path).everything() == [finding]
    assert store.path.stat().st_mode & 0o077 == 0


def test_undo_and_redo_are_saved_too_and_typing_is_one_step(store, finding):
    document = document_for(store, finding)
    document.commit("draw", [Change(None, finding)])
    for text in ("g", "gg", "ggo"):
        before = document.get(finding.id)
        document.commit("label", [Change(before, replace(before, label=text))], merge=True)
    document.undo()
    assert store.everything() == list(document) == [finding]
    document.undo()
    assert store.everything() == list(document) == []
    document.redo()
    document.redo()
    assert [each.label for each in store.everything()] == ["ggo"]
    assert document.redo() == ()


def test_a_change_that_cannot_be_saved_is_not_made(store, finding):
    document = document_for(store, finding)
    store._connection.execute("PRAGMA query_only = ON")
    with pytest.raises(InputError, match="not saved"):
        document.commit("draw", [Change(None, finding)])
    assert (len(document), document.undo_title) == (0, "")


def test_findings_follow_a_series_that_has_moved(store, finding, tmp_path):
    store.apply(
        [Change(None, replace(finding, place=finding.place._replace(source=Source(tmp_path / "old.dcm"))))]
    )
    assert list(document_for(store, finding)) == store.everything() == [finding]


@pytest.mark.parametrize("cause", ["newer Groundglass", "not a database"])
def test_a_store_that_cannot_be_used_is_left_untouched(tmp_path, cause):
    path = tmp_path / "store"
    if "newer" in cause:
        sqlite3.connect(path).execute("PRAGMA user_version = 99").connection.close()
    else:
        path.write_text("something else entirely" * 99)
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        Store(path)
    assert path.read_bytes() == before


def test_an_export_restores_every_finding_once(store, finding, tmp_path):
    export_findings([finding], tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv")[0]["label"].startswith("'=")
    (restored,), failures = read_findings(tmp_path / "t.csv", {})
    assert (restored.content, restored.place, failures) == (finding.content, finding.place, [])
    store.apply([Change(None, finding)])
    assert not_yet_saved([restored], store) == []


def test_a_table_from_another_computer_finds_the_open_series(finding, tmp_path):
    rows = [
        roi("D:\\ct\\1.dcm", GROUND_GLASS, **cell)
        for cell in ({"pixel_digest": finding.digest}, {"sop_uid": finding.place.sop_uid})
    ]
    restored, failures = read_findings(write_table(tmp_path / "t.csv", rows), {finding.digest: finding.place})
    assert ([each.digest for each in restored], failures) == ([finding.digest] * 2, [])


def test_a_finding_is_never_put_on_other_pixels(finding, tmp_path):
    path = shutil.copy(finding.place.path, tmp_path / "a.dcm")
    export_findings(
        [replace(finding, rect=Rect(0, 0, 5, 5), place=finding.place._replace(source=Source(path)))],
        tmp_path / "t.csv",
    )
    write_ct(path, noise(), SOPInstanceUID=finding.place.sop_uid)
    restored, (failure,) = read_findings(tmp_path / "t.csv", {})
    assert restored == []
    assert "row 2" in failure
    assert "not the image" in failure


@pytest.fixture
def two_windows(store, finding):
    """The first has drawn the finding, and the second shows it."""
    first = document_for(store, finding)
    first.commit("draw", [Change(None, finding)])
    with closing(Store(store.path)) as other:
        yield first, document_for(other, finding)


def edit(document, **fields):
    (before,) = document
    document.commit("edit", [Change(before, replace(before, **fields))])


def test_two_windows_edit_one_finding_and_each_shows_what_is_saved(two_windows, store, finding):
    first, second = two_windows
    edit(first, label="first")
    edit(second, note="second")
    assert list(second) == store.everything() == [replace(finding, label="first", note="second")]
    first.reload_if_changed()
    first.undo()
    assert list(first) == store.everything() == [replace(finding, note="second")]


def test_undo_and_redo_never_lose_what_another_window_wrote(two_windows, store):
    first, second = two_windows
    edit(second, note="second")
    first.undo()
    first.redo()
    assert [each.note for each in store.everything()] == ["second"]
    edit(second, note="second again")
    edit(first, note="first, not having seen that")
    first.undo()
    assert [each.note for each in (*first, *store.everything())] == ["second again"] * 2


def test_an_edit_brings_back_what_another_window_deleted(two_windows, store, finding):
    first, second = two_windows
    second.commit("delete", [Change(finding, None)])
    edit(first, note="still wanted")
    assert list(first) == store.everything() == [replace(finding, note="still wanted")]


@pytest.mark.skipif(os.name == "nt", reason="an open file cannot be deleted there")
def test_a_store_that_was_replaced_is_not_written_into_the_void(store, finding):
    for file in store.path.parent.glob("findings.sqlite*"):
        file.unlink()
    Store(store.path).close()
    with pytest.raises(InputError, match="is gone"):
        store.apply([Change(None, finding)])
    with pytest.raises(InputError, match="is gone"):
        store.add_diagnoses({"007": "covid"})


def test_findings_stay_in_memory_when_the_store_can_no_longer_be_read(store, finding):
    document = document_for(store, finding)
    document.commit("draw", [Change(None, finding)])
    store.close()
    with pytest.raises(InputError, match="Cannot read"):
        document.reload()
    assert list(document) == [finding]
