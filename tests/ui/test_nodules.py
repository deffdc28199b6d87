from dataclasses import replace

import pytest
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest

from tests.nodule_scans import ellipsoid, write_scan
from tests.samples import GROUND_GLASS, NORMAL_LUNG, PHANTOM, write_stack
from tests.ui.test_study import enter_study
from viewer.imaging.runs import bounds

NODULE = PHANTOM.square_at(-72, -36, 18)


def draw_nodule(reader, rect, path=None):
    if path:
        reader.session.go_to(int(path.stem))
    reader.keys("N")
    reader.draw(rect)
    reader.settle()


def confirm(reader, density="solid"):
    reader.choose(reader.read.nodule.confirm.density, density)
    reader.keys("Y")


def test_a_drag_gives_the_outline_and_three_opinions_and_the_kind_picks_the_model(reader):
    view = reader.read.nodule.view
    reader.keys("N")
    reader.press(NODULE.x, NODULE.y)
    reader.move(NODULE.right, NODULE.bottom)
    assert (view.isVisible(), view.headline, view.facts["Volume"]) == (True, "8 mm", "on release")
    assert [view.answers[name].text.split()[0] for name in ("nodule", "density")] == ["nodule", "solid"]
    assert reader.viewport.nodule.runs_on(reader.session.index)
    assert "Diameter alone" in reader.read.opinion.metrics.text()
    reader.release(NODULE.right, NODULE.bottom)
    reader.settle()
    assert "mm³" in view.facts["Volume"]
    reader.keys("B")
    assert {answer.text for answer in view.answers.values()} == {"hidden in blind mode"}
    reader.keys("B")
    reader.draw(NORMAL_LUNG)
    assert (view.headline, view.answers["malignancy"].text) == ("No outline", "abstained")
    assert reader.viewport.callout == ["No nodule was found in the rectangle."]
    assert not reader.viewport.nodule.masks
    reader.keys("W")
    reader.draw(GROUND_GLASS)
    assert (reader.analyst.model.name, reader.read.texture.isVisible()) == ("pneumonia", True)


def test_a_correction_and_a_confirmation_are_saved_undone_and_exported(
    reader, start, answer_dialogs, tmp_path, home, monkeypatch, phantom_folder
):
    draw_nodule(reader, NODULE)
    area, (x, y) = reader.read.nodules.outline.shape.area_mm2, (NODULE.x + 9, NODULE.y + 9)
    reader.keys("D")
    reader.drag((x, y), (x + 14, y))
    reader.settle()
    assert reader.read.nodules.outline.shape.area_mm2 > 1.5 * area
    assert "your outline" in reader.read.opinion.verdict.reason
    confirm(reader)
    reader.choose(reader.read.nodule.follow_up.risk, "high")
    (saved,) = reader.saved
    assert saved.rect.holds(bounds(saved.mask))
    assert (saved.confirmed.long_mm, saved.risk) == (reader.read.nodules.outline.shape.long_axis_mm, "high")
    reader.choose(reader.read.nodule.method, "top-hat")
    assert (reader.saved[0].mask, reader.saved[0].confirmed) == ((), None)
    assert "corrected outline and confirmation" in reader.window.statusBar().currentMessage()
    reader.keys("Ctrl+Z")
    assert reader.saved == [saved]
    answer_dialogs(tmp_path / "out.csv")
    reader.keys("Ctrl+E")
    reader.settle()
    monkeypatch.setenv("GROUNDGLASS_HOME", str(home / "elsewhere"))
    other = start(phantom_folder)
    other.keys("Ctrl+I")
    other.settle()
    assert [replace(each, id=saved.id, created=saved.created) for each in other.saved] == [saved]


def test_a_typed_size_outlives_a_look_elsewhere_and_a_change_of_mind(reader):
    box = reader.read.nodule.confirm
    draw_nodule(reader, NODULE)
    box.long.setFocus()
    box.long.selectAll()
    reader.type("11")
    reader.keys("Return")
    reader.choose(box.density, "solid")
    reader.keys("Esc", "]")
    reader.settle()
    reader.keys("Y", "Y", "Y")
    confirmed = reader.saved[0].confirmed
    assert (confirmed.long_mm, confirmed.density, confirmed.volume_mm3) == (11, "solid", None)


@pytest.mark.parametrize(("key", "density"), [("g", "non-solid"), ("p", None)])
def test_confirming_asks_for_the_type_and_a_solid_part_is_checked_first(reader, key, density):
    box = reader.read.nodule.confirm
    draw_nodule(reader, NODULE)
    assert not reader.read.nodule.follow_up.link.isEnabled()
    reader.keys("Y")
    assert box.types.isVisible() and reader.saved[0].confirmed is None
    QTest.keyClick(box.types, key)
    assert getattr(reader.saved[0].confirmed, "density", None) == density
    assert box.solid.isEnabled() == (density is None)


def test_a_size_from_another_slice_is_shown_and_reported_with_that_slice(start, tmp_path):
    def first_sentence():
        reader.keys("Ctrl+R")
        reader.settle()
        return QGuiApplication.clipboard().text().splitlines()[1]

    path, rect = write_scan(tmp_path, ellipsoid([14] * 3))
    reader, marked = start(tmp_path), int(path.stem) + 5
    reader.session.go_to(marked - 1)
    draw_nodule(reader, rect)
    box, largest = reader.read.nodule.confirm, reader.read.nodules.extent.largest.slice_index
    assert box.source.text() == f"Size from Im {largest + 1}"
    reader.click(box.source)
    assert reader.session.index == largest and largest in reader.viewport.nodule.axes
    confirm(reader)
    assert (
        f"image {largest + 1}). " in (text := first_sentence())
        and f"image {marked}, where it is marked" in text
    )
    reader.keys("Y")
    for length in (box.long, box.short):
        length.setValue(11)
    reader.keys("Y")
    assert "11 mm (11 × 11)" in (text := first_sentence()) and f"image {marked}). " in text


def test_zooming_keeps_the_nodule_in_view_and_the_brush_stays_behind(reader, tmp_path):
    draw_nodule(reader, NODULE)
    reader.keys(*"========", "D")
    assert reader.viewport.rect().contains(reader.viewport.camera.to_screen(NODULE).toRect())
    assert "outside to erase" in reader.window.statusBar().currentMessage()
    reader.window.open_paths([write_stack(tmp_path, [0, 2, 4])[0].parent])
    reader.settle()
    assert reader.read.desk.tool == "window"


def test_nodules_in_opposite_lungs_are_not_linked(reader, phantom_folder):
    reader.session.go_to(PHANTOM.index_at(72))
    draw_nodule(reader, PHANTOM.square_at(70, 24, 22))
    confirm(reader, "non-solid")
    reader.read.set_layout("compare", find_partner=False)
    reader.read.opener.open([phantom_folder], "", reader.read.desk.other)
    reader.settle()
    reader.keys("U")
    reader.read.desk.activate(reader.read.desk.sessions[0])
    reader.session.go_to(PHANTOM.index_at(0))
    reader.read.desk.other.go_to(PHANTOM.index_at(72) + 1)
    reader.read.desk.other.select(None)
    draw_nodule(reader, NODULE)
    confirm(reader)
    link = reader.read.nodule.follow_up.link
    assert link.text() == "Link to other scan's nodule 1"
    reader.click(link)
    assert "opposite lungs" in reader.notice


def test_three_planes_start_on_the_nodule_and_keep_its_panel(reader):
    draw_nodule(reader, NODULE)
    confirm(reader)
    reader.keys("Y")
    assert not reader.window.statusBar().currentMessage()
    reader.keys("F3", "P", "P")
    assert reader.session.point[:2] == pytest.approx((-72, -36), abs=2)
    assert (reader.read.nodule.isVisible(), reader.read.opinion.isVisible()) == (True, False)


def test_a_nodule_that_waits_for_its_outline_shows_no_size(reader):
    reader.analyst.ready = False
    draw_nodule(reader, NODULE)
    assert reader.viewport.callout == ["Measuring…"]


def test_advice_waits_for_the_reader(reader):
    box = reader.read.nodule.follow_up
    draw_nodule(reader, NODULE)
    confirm(reader)
    assert not box.advice.text()
    reader.choose(box.risk, "low")
    assert box.advice.text().startswith("CT at 6–12 months, then consider")
    draw_nodule(reader, NODULE.grown(1))
    assert box.advice.text() == "No advice until nodule 2 is confirmed or deleted."
    confirm(reader)
    assert "Finding 1 is this same nodule" in reader.window.statusBar().currentMessage()
    reader.keys("Del")
    reader.session.go_to(PHANTOM.index_at(60))
    draw_nodule(reader, PHANTOM.square_at(-66, 24, 24))
    confirm(reader)
    assert "multiple solid nodules, over 8 mm, low risk, nodule 2 governs" in box.basis.text()


@pytest.mark.parametrize("patient", ["007", "008"])
def test_growth_between_linked_scans(start, tmp_path, patient):
    then = write_scan(tmp_path / "then", ellipsoid([8] * 3), 1, StudyDate="20250101")
    now = write_scan(tmp_path / "now", ellipsoid([12.7] * 3), 2, StudyDate="20260101", PatientID=patient)
    reader = start(tmp_path / "then")
    draw_nodule(reader, then[1], then[0])
    confirm(reader)
    reader.read.set_layout("compare", find_partner=False)
    reader.read.opener.open([tmp_path / "now"], None, reader.read.desk.other)
    reader.settle()
    reader.read.desk.activate(reader.read.desk.sessions[1])
    draw_nodule(reader, now[1], now[0])
    box = reader.read.nodule.follow_up
    assert reader.read.nodule.isVisible()
    confirm(reader)
    reader.click(box.link)
    if patient != "007":
        assert "Different patients" in reader.notice
        assert len({finding.link for finding in reader.saved}) == 2
        return
    assert all(
        words in box.growth.text() for words in ("(365 days)", "growth: yes", "Exceeds", "is suspicious")
    )
    reader.keys("H")
    assert "2025" not in box.growth.text()
    reader.keys("H")
    reader.choose(box.risk, "low")
    assert box.advice.text().startswith("Nodule 1 has grown")
    reader.keys("Ctrl+Z", "Ctrl+Z")
    assert not box.growth.text()
    reader.keys("Ctrl+Y")
    alone = start(tmp_path / "now")
    alone.keys("]")
    assert "(365 days)" in alone.read.nodule.follow_up.growth.text()


def test_a_preset_sets_the_study_up(reader):
    study = enter_study(reader)
    reader.choose(study.setup.source, "example:malignancy")
    reader.settle()
    assert len(study.state.cohort.feature_names) == 40
    reader.choose(study.setup.preset, "shape-svm")
    reader.settle()
    assert (study.state.cohort.inputs.function, study.setup.first.currentData()) == ("shape", "svm-poly")
    assert study.setup.folds.currentText() == "Leave one patient out"
