import numpy as np
import PIL.Image
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest

from tests.samples import feature_rows, read_table, write_table
from tests.ui.reader import LEFT, PLAIN
from viewer.imaging.rect import Rect
from viewer.ui.study.cohort_page import CohortPage
from viewer.ui.study.model_dialog import ModelDialog
from viewer.ui.study.relieff_page import ReliefPage
from viewer.ui.study.result_pages import (
    AuditPage,
    FeaturePage,
    FoldsPage,
    MistakesPage,
    ReaderPage,
    ResultsPage,
    SubgroupPage,
)
from viewer.ui.study.roc_page import RocPage


def enter_study(reader, table=None):
    reader.keys("Ctrl+2")
    reader.settle()
    if table:
        reader.window.open_paths([table])
        reader.settle()
    return reader.window.study


def show(reader, kind):
    tabs = reader.window.study.tabs
    bar, page = tabs.tabBar(), tabs.page(kind)
    QTest.mouseClick(bar, LEFT, PLAIN, bar.tabRect(tabs.indexOf(page.parent())).center())
    reader.settle()
    assert page.isVisible()
    return page


def run_quickly(reader, classifier="logistic"):
    setup = reader.window.study.setup
    reader.choose(setup.first, classifier)
    for name in setup.others.chosen:
        if name != "knn":
            setup.others.boxes[name].click()
    reader.choose(setup.folds, 3)
    reader.click(setup.run)
    reader.settle()


def drag_on(plot, start, end):
    first, last = (plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(*at))) for at in (start, end))
    QTest.mouseMove(plot.viewport(), first)
    QTest.qWait(30)
    QTest.mousePress(plot.viewport(), LEFT, PLAIN, first)
    for point in ((first + last) / 2, last):
        QTest.qWait(30)
        QTest.mouseMove(plot.viewport(), point)
    QTest.mouseRelease(plot.viewport(), LEFT, PLAIN, last)


def test_the_example_cohort_is_there_and_its_threshold_drags(start):
    reader = start()
    study = enter_study(reader)
    assert [(row["class"], row["patients"]) for row in study.tabs.page(CohortPage).classes.table.rows] == [
        ("covid", 61),
        ("pneumonia", 133),
    ]
    study.state.load("example:pneumonia-texture")
    reader.settle()
    page = show(reader, ReliefPage)
    assert [row["size"] for row in page.sets.table.rows] == [16, 34, 22, 16, 18]
    drag_on(page.curves.plot, (5, page.line.value()), (5, 0.006))
    threshold = study.state.settings.threshold
    assert threshold == pytest.approx(0.006, abs=0.0005)
    assert page.sets.table.rows[-1]["size"] == sum(
        row["relevance"] > threshold for row in page.relevance.table.rows
    )
    reader.click(page.by_rank)
    assert study.state.settings.threshold is None


def test_the_chosen_method_stays_named_and_says_when_it_was_changed(start):
    reader = start()
    setup = enter_study(reader).setup
    reader.choose(setup.source, "example:pneumonia-texture")
    reader.choose(setup.preset, "texture-bagging")
    reader.settle()
    assert setup.preset.currentText() == "Texture, ReliefF, bagged trees"
    reader.choose(setup.folds, 5)
    assert setup.preset.currentText() == "Texture, ReliefF, bagged trees (changed)"


def test_a_small_cohort_just_runs_and_a_second_choice_is_not_one_made_in_advance(start, tmp_path):
    reader = start()
    study = enter_study(reader, write_table(tmp_path / "few.csv", feature_rows(patients=5)))
    setup = study.setup
    reader.click(setup.run)
    reader.settle()
    assert "too few patients" in setup.failure.text()
    enter_study(reader, write_table(tmp_path / "t.csv", feature_rows(patients=8)))
    assert (setup.folds.currentText(), setup.failure.isVisible()) == ("Leave one patient out", False)
    for classifier, how in (("stump", "chosen in advance"), ("logistic", "chosen after trials")):
        study.state.configure(classifiers=(classifier,), feature_sets="all", audit=False)
        reader.click(setup.run)
        reader.settle()
        assert how in study.headline.text()
        assert not study.state.results_are_stale
    enter_study(reader, write_table(tmp_path / "more.csv", feature_rows()))
    assert setup.folds.currentText() == "10 folds"


def test_a_running_study_shows_progress_and_cancels(start):
    reader = start()
    study = enter_study(reader)
    reader.click(study.setup.run)
    reader.qtbot.waitUntil(reader.window.progress.isVisible)
    reader.click(reader.window.cancel)
    reader.settle()
    assert (study.state.study, study.setup.run.text(), reader.notice) == (None, "Run study", "")


def test_from_labelling_patients_to_ones_own_second_opinion(start, cohort_table, tmp_path, answer_dialogs):
    reader = start(cohort_table.parent)
    verdict = reader.read.opinion.verdict
    reader.keys("B")
    for patient in range(16):
        assert reader.session.image.patient_id == f"{patient:04}"
        reader.draw(Rect(6, 6, 20 + patient % 3, 24))
        assert verdict.headline == "Hidden"
        if patient:
            reader.keys("Shift+L")
        else:
            reader.keys("L")
            reader.type("fine")
            assert verdict.headline == "Hidden"
            reader.keys("Return")
        assert verdict.headline != "Hidden"
        reader.keys(".")
        reader.settle()
    assert "last of 16" in reader.window.statusBar().currentMessage()
    study = enter_study(reader)
    reader.choose(study.setup.source, "findings")
    reader.settle()
    assert "only one class" in study.tabs.page(CohortPage).summary.text()
    rows = [{"Patient ID": f"{k:04}", "Diagnosis": ("Fine", "Coarse")[k % 2]} for k in range(16)]
    answer_dialogs(write_table(tmp_path / "d.csv", rows))
    reader.click(study.setup.diagnoses)
    reader.settle()
    assert "16 of 16 patients" in reader.window.statusBar().currentMessage()
    assert study.state.cohort.patient_counts() == [8, 8]
    assert {finding.label for finding in reader.saved} == {"fine"}
    reader.qtbot.waitUntil(lambda: len(study.tabs.page(CohortPage).gallery.listed.thumbnails.pictures) >= 12)
    run_quickly(reader)
    reader.click(study.use)
    dialog = study.findChild(ModelDialog)
    QTest.keyClicks(dialog.name, "Our ward")
    reader.click(dialog.confirm)
    reader.settle()
    assert reader.viewport.isVisible()
    assert reader.analyst.model.name == "Our ward"
    assert verdict.leaning.startswith("Leans to coarse")
    reader.window.close()
    assert start(cohort_table.parent).read.opinion.models.currentText() == "Our-ward"


def test_subgroups_offer_no_empty_column(start, cohort_table, tmp_path):
    rows = [
        {"blank": ""} | row | {"image": cohort_table.parent / row["image"]}
        for row in read_table(cohort_table)
    ]
    reader = start()
    enter_study(reader, write_table(tmp_path / "blank.csv", rows))
    run_quickly(reader, "stump")
    page = show(reader, SubgroupPage)
    reader.settle()
    assert (page.column.findData("blank"), page.problem.text()) == (-1, "")
    assert page.groups.table.rows


def test_every_tab_of_the_results(start, cohort_table, tmp_path, answer_dialogs):
    reader = start()
    study = enter_study(reader, cohort_table)
    study.setup.audit.boxes["site"].click()
    run_quickly(reader, "stump")
    assert "site alone" in study.warning.text()
    reader.click_row(study.tabs.page(ResultsPage).grid.view, 1, 2)
    assert study.state.key.choice == ("knn", "all")
    reader.click(study.tabs.page(ResultsPage).grid.copy_button)
    assert QGuiApplication.clipboard().text().startswith("classifier\tbottom-16\tbottom-16_low")
    assert show(reader, AuditPage).checks.table.rows[0]["result"] == "problem"

    roc = show(reader, RocPage)
    drag_on(roc.curves.plot, (0.5, 0.5), (1, 1))
    reader.settle()
    assert [list(row.values())[1:] for row in roc.confusion.table.rows] == [[24, 0], [24, 0]]
    assert {row["metric"]: row["value"].value for row in roc.metrics.table.rows}["Sensitivity"] == 1
    reader.choose(study.level, "patient")
    reader.settle()
    assert roc.tests.table.rows[0]["test"] == "DeLong"
    for name, start_of_file in (("roc.png", b"\x89PNG"), ("roc.svg", b"<?xml")):
        answer_dialogs(tmp_path / name)
        reader.click(roc.curves.save_button)
        reader.settle()
        assert (tmp_path / name).read_bytes().startswith(start_of_file)

    answer_dialogs(tmp_path / "folds.csv")
    reader.click(show(reader, FoldsPage).folds.export_button)
    assert [row["fold"] for row in read_table(tmp_path / "folds.csv")] == ["1", "2", "3", "mean"]
    reader.choose(show(reader, SubgroupPage).column, "ward")
    reader.settle()
    assert [(row["value"], row["cases"]) for row in study.tabs.page(SubgroupPage).groups.table.rows] == [
        ("x", 8),
        ("y", 8),
    ]
    assert len(show(reader, FeaturePage).tests.table.rows) == 34
    page = show(reader, ReaderPage)
    reader.choose(page.reader, "reader_mm")
    reader.choose(page.system, "width_mm")
    reader.settle()
    assert page.kappa.table.rows[1]["kappa"].value == pytest.approx(0.5)
    assert page.t_test.table.rows[0]["p"] < 0.001

    answer_dialogs(tmp_path)
    reader.click(study.export)
    reader.settle()
    assert study.open_report.isVisible()
    assert "<figcaption>ROC per patient" in (tmp_path / "study" / "report.html").read_text("utf-8")
    assert (tmp_path / "study" / "bland-altman-1.svg").exists()

    mistake = show(reader, MistakesPage).mistakes.table.rows[0]
    reader.click_row(study.tabs.page(MistakesPage).mistakes.view, 0)
    reader.settle()
    row = read_table(cohort_table)[mistake["row"] - 2]
    series = reader.session.series
    assert reader.viewport.isVisible()
    assert (len(series), series.stack.frames[reader.session.index].path) == (
        3,
        cohort_table.parent / row["image"],
    )
    assert reader.session.focus[1] == Rect(8, 8, int(row["width"]), 20)
    assert reader.saved == []


def test_a_picture_opens_from_the_gallery_and_its_findings_export(start, tmp_path, answer_dialogs):
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 255, (30, 50), np.uint8)).save(
        tmp_path / "a.png"
    )
    row = {
        "image": "a.png",
        "x": 5,
        "y": 5,
        "width": 9,
        "height": 9,
        "pixel_mm": 0.5,
        "hu_black": -1000,
        "hu_white": 400,
    }
    reader = start()
    study = enter_study(reader, write_table(tmp_path / "t.csv", [row | {"label": "a", "patient": "1"}]))
    reader.click_row(study.tabs.page(CohortPage).gallery, 0)
    reader.settle()
    assert reader.viewport.callout[0] == "4.5 × 4.5 mm"
    reader.draw(Rect(20, 10, 12, 12))
    answer_dialogs(tmp_path / "out.csv")
    reader.keys("Ctrl+E")
    reader.settle()
    reader.keys("Del", "Ctrl+I")
    reader.settle()
    assert reader.session.selected.rect == Rect(20, 10, 12, 12)


def test_a_nodule_rectangle_is_not_put_to_the_pneumonia_model(reader):
    reader.keys("N")
    reader.drag((270, 225), (290, 245))
    assert reader.saved[0].kind == "nodule"
    assert reader.analyst.model.name == "malignancy"
    reader.choose(reader.read.opinion.models, "pneumonia")
    reader.settle()
    assert "not one around a nodule" in reader.read.opinion.verdict.reason
    reader.keys("K")
    assert reader.read.opinion.verdict.leaning
