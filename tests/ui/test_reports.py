import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QFileDialog

from tests.reports import run_tool
from tests.samples import GROUND_GLASS, OTHER_GROUND_GLASS
from viewer.progress import Progress
from viewer.ui.widgets import ask_open, ask_output_folder, ask_save


def copied(reader):
    reader.keys("Ctrl+R")
    reader.settle()
    return QGuiApplication.clipboard().text()


@pytest.fixture
def marked(reader):
    reader.draw(GROUND_GLASS)
    return reader


def test_one_key_copies_the_report_with_the_lobe_and_blind_mode_holds(reader):
    QGuiApplication.clipboard().setText("the previous patient's report")
    assert copied(reader) == "" and "no findings" in reader.notice
    reader.draw(GROUND_GLASS)
    reader.choose(reader.read.findings.lobe, "LLL")
    assert reader.saved[0].lobe == "LLL"
    assert "1. Left lower lobe: opacity" in (text := copied(reader)) and "   Finding 1: " in text
    reader.keys("Ctrl+Z", "B")
    assert reader.read.findings.lobe.currentData() == ""
    assert "1. Left lung" in (text := copied(reader)) and "withheld" in text and "COVID" not in text
    sr = reader.window.commands.reports.results_for_pacs()(Progress())[0][-1]
    values = " ".join(element.value for element in sr.iterall() if isinstance(element.value, str))
    assert "withheld" in values and "COVID" not in values and "Probability" not in values
    reader.keys("L")
    reader.type("cov")
    assert "withheld" in copied(reader)
    reader.keys("Return")
    assert "   Finding 1: " in copied(reader)


def test_the_pdf_follows_hidden_identifiers_and_can_be_cancelled(marked, monkeypatch, tmp_path, qtlog):
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda _, __, name, ___: (str(tmp_path / Path(name).name), "")
    )
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(Path(url.toLocalFile()).name))
    # Long enough for Qt to lay it out by a timer.
    marked.session.set_note("word " * 3000)
    for keys in (["Ctrl+P"], ["H", "Ctrl+P", "H"]):
        marked.keys(*keys)
        marked.settle()
        marked.click(marked.window.notices.remedy)
    assert sorted(path.name for path in tmp_path.iterdir()) == opened == ["report-DEMO.pdf", "report.pdf"]
    # In the window's own font, hyphens and colons between digits must still be text.
    assert re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d", run_tool("pdftotext", tmp_path / "report-DEMO.pdf", "-"))
    (tmp_path / "report-DEMO.pdf").unlink()

    def cancel_once_drawing(progress):
        if progress and progress.stage == "Drawing the report":
            marked.window.cancel.click()

    marked.window.tasks.progressed.connect(cancel_once_drawing)
    marked.keys("Ctrl+P")
    marked.settle()
    assert [path.name for path in tmp_path.iterdir()] == ["report.pdf"] and not marked.notice
    assert not [record.message for record in qtlog.records if "thread" in record.message.lower()]


def test_damage_beside_a_series_is_still_reported_once_a_prior_is_open(start, phantom_folder, tmp_path):
    scan = shutil.copytree(phantom_folder, tmp_path / "scan")
    cut = sorted(scan.iterdir())[0]
    cut.write_bytes(cut.read_bytes()[:-100])
    reader = start(scan)
    reader.draw(GROUND_GLASS)
    reader.read.set_layout("compare", find_partner=False)
    reader.read.opener.open([phantom_folder], into=reader.read.desk.other)
    reader.settle()
    assert "may lack images: 1 file" in copied(reader)


def test_a_second_file_is_offered_the_folder_of_the_first(marked, monkeypatch, tmp_path):
    offered = []

    def answer(_, __, name, ___):
        offered.append(Path(name))
        return str(tmp_path / "first.pdf"), ""

    monkeypatch.setattr(QFileDialog, "getSaveFileName", answer)
    for _ in range(2):
        marked.keys("Ctrl+P")
        marked.settle()
    assert offered[1] == tmp_path / "report-DEMO.pdf"


def test_results_for_a_pacs_are_built_on_a_worker_and_name_the_patient(marked):
    marked.menu("Leave out identifiers")
    marked.choose(marked.read.findings.lobe, "RLL")
    with ThreadPoolExecutor(1) as worker:
        datasets, remarks = worker.submit(
            marked.window.commands.reports.results_for_pacs(), Progress()
        ).result()
    assert [(each.Modality, each.PatientID) for each in datasets] == [("SEG", "DEMO"), ("SR", "DEMO")]
    assert "Finding 1: CHECK THE SIDE" in remarks[0]


def test_the_options_are_remembered_and_hiding_identifiers_is_not_one(start, phantom_folder):
    def options(reader):
        reports = reader.window.commands.reports
        return reports.anonymous.isChecked(), reports.automatic.isChecked()

    first = start(phantom_folder)
    first.keys("H", "H")
    assert options(first) == (False, False)
    first.menu("Leave out identifiers")
    first.menu("Add the automatic opacities to masks")
    assert options(start()) == (True, True)


def test_exported_results_offer_their_findings_on_another_computer(
    start, phantom_folder, answer_dialogs, tmp_path, monkeypatch
):
    scan = shutil.copytree(phantom_folder, tmp_path / "scan")
    first = start(scan)
    first.draw(GROUND_GLASS)
    first.draw(OTHER_GROUND_GLASS)
    answer_dialogs(scan)
    first.menu("Export DICOM results…")
    first.settle()
    answer_dialogs(tmp_path)
    first.menu("Export NIfTI masks…")
    first.settle()
    assert len(list((tmp_path / "masks-DEMO").glob("finding-*"))) == 2
    contents = [finding.content for finding in first.saved]
    first.window.open_paths([scan])
    first.settle()
    assert first.notice == ""

    monkeypatch.setenv("GROUNDGLASS_HOME", str(tmp_path / "elsewhere"))
    second = start(scan)
    assert second.notice == "DICOM results hold 2 findings of this series." and not second.saved
    assert len(second.read.opener.scan.stacks) == 1
    second.click(second.window.notices.remedy)
    second.settle()
    assert [finding.content for finding in second.saved] == contents
    second.keys("Ctrl+Z")

    third = start((scan / "results-DEMO").rename(tmp_path / "apart") / "segmentation.dcm")
    assert "not open" in third.notice
    for _ in ("Open the series", "Restore"):
        third.click(third.window.notices.remedy)
        third.settle()
    assert [finding.content for finding in third.saved] == contents


def test_imports_and_exports_start_where_the_last_file_went(qapp, tmp_path, answer_dialogs, monkeypatch):
    answer_dialogs(tmp_path / "findings.csv")
    ask_save(None, "", "findings.csv", "")
    starts = []
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *given: (starts.append(given[2]), ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *given: starts.append(given[2]))
    assert (ask_open(None, ""), ask_output_folder(None, "")) == (None, None)
    assert starts == [str(tmp_path)] * 2
