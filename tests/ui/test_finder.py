"""Find opacities, texture maps and reasons, through the window."""

import numpy as np
import pytest

from tests.samples import GROUND_GLASS, write_stack
from tests.ui.test_study import enter_study, run_quickly
from viewer.imaging.rect import Rect
from viewer.texture.features import measure_texture
from viewer.ui.read.disease_overlay import DiseaseStrip
from viewer.ui.study.model_dialog import ModelDialog


def colour_at(reader, x, y):
    return np.array(reader.viewport.grab().toImage().pixelColor(reader.at(x, y)).getRgb()[:3])


def test_suggestions_become_findings_only_when_accepted(reader, tmp_path):
    finder, middle = reader.read.finder, reader.session.index
    reader.keys("G")
    reader.settle()
    first, second = finder.suggestions[:2]
    assert (reader.session.index, reader.session.mark.rect, reader.saved) == (first.index, first.rect, [])
    assert reader.read.review.text.text().split()[3:] == first.description.split()
    assert "Bilateral" in reader.read.lungs.extent.text()
    assert reader.viewport.parent().findChild(DiseaseStrip).isVisible()
    reader.keys("Down", "Y")
    assert (reader.session.index, reader.saved) == (first.index, [])
    reader.keys("Y")
    assert ([finding.rect for finding in reader.saved], reader.session.mark.rect) == (
        [first.rect],
        second.rect,
    )
    reader.keys("L")
    reader.type("patchy")
    reader.keys("Return", "J")
    assert (reader.saved[0].label, reader.session.mark.rect) == ("patchy", second.rect)
    reader.keys("X")
    assert ([finder.decision(k) for k in range(3)], len(reader.saved)) == (["accepted", "rejected", ""], 1)
    reader.keys("Ctrl+Z", "Ctrl+Z")
    assert (finder.decision(0), reader.saved) == ("", [])
    reader.session.select(None)
    reader.session.go_to(middle)
    spot = GROUND_GLASS.x + 13, GROUND_GLASS.y + 13
    assert np.ptp(colour_at(reader, *spot)) > 30
    reader.keys("G")
    assert np.ptp(colour_at(reader, *spot)) == 0
    reader.keys("J")
    reader.window.open_paths([write_stack(tmp_path, [0, 2, 4])[0].parent])
    reader.settle()
    assert (finder.search, reader.read.review.isVisible()) == (None, False)


def test_a_review_stays_on_its_tab_and_its_bar_goes_when_all_is_decided(reader):
    read = reader.read
    reader.keys("N", "G")
    reader.settle()
    for _ in read.finder.suggestions:
        assert read.review.isVisible()
        reader.keys("Y")
        assert read.lungs.isVisible()
    assert not read.review.isVisible()
    reader.keys("Ctrl+Z")
    assert read.review.isVisible()


def test_blind_mode_hides_what_the_finder_thinks_and_waits_for_a_label(reader):
    read, spot = reader.read, (GROUND_GLASS.x + 13, GROUND_GLASS.y + 13)
    middle = reader.session.index
    reader.keys("B", "G")
    reader.settle()
    first = read.finder.suggestions[0]
    for text in (read.review.text.text(), read.lungs.listing.item(0).text()):
        assert text.endswith("Hidden in blind mode")
    assert not (read.lungs.extent.isVisible() or reader.viewport.parent().findChild(DiseaseStrip).isVisible())
    assert "ground glass" not in " ".join(reader.viewport.callout)
    reader.keys("Y")
    assert reader.session.selected.rect == first.rect
    reader.session.go_to(middle)
    assert np.ptp(colour_at(reader, *spot)) == 0
    reader.keys("B")
    assert read.lungs.extent.isVisible() and np.ptp(colour_at(reader, *spot)) > 30


def test_a_series_without_lungs_says_so_and_a_new_one_starts_afresh(start, tmp_path, phantom_folder):
    write_stack(tmp_path, [0, 2, 4])
    reader = start(tmp_path)
    reader.keys("G")
    reader.settle()
    assert reader.read.finder.search.problem == reader.read.lungs.status.text() != ""
    reader.window.open_paths([phantom_folder])
    reader.settle()
    assert reader.read.finder.search is None


def test_a_map_follows_the_scroll_with_the_rectangle_s_own_formula(reader):
    maps, (x, y) = reader.read.maps, (GROUND_GLASS.x + 13, GROUND_GLASS.y + 13)
    reader.choose(reader.read.texture.map, "glcm_contrast")
    for key in ("Down", "Up"):
        reader.keys(key)
        reader.settle()
        expected = measure_texture(reader.session.image, Rect(x - 4, y - 4, 9, 9)).by_name()["glcm_contrast"]
        assert maps.map_of(reader.viewport).values[y, x] == pytest.approx(expected, rel=1e-5)
    mapped = colour_at(reader, x, y)
    reader.keys("V")
    assert np.abs(colour_at(reader, x, y) - mapped).max() > 20
    assert (np.ptp(colour_at(reader, x, y)), reader.read.texture.map.currentData()) == (0, "")


def test_reasons_follow_a_drag_and_stay_hidden_in_blind_mode(reader):
    panel = reader.read.reasons
    reader.read.details.setCurrentWidget(panel)
    reader.keys("O")
    reader.press(GROUND_GLASS.x, GROUND_GLASS.y)
    reader.move(GROUND_GLASS.right, GROUND_GLASS.bottom)
    live = panel.view.reasons
    assert (len(live), panel.steadiness.text()) == (4, "On release.")
    reader.release(GROUND_GLASS.right, GROUND_GLASS.bottom)
    reader.settle()
    assert panel.view.reasons == live
    assert panel.steadiness.text().startswith("Shifted by one or two pixels")
    reader.keys("B")
    assert (panel.view.reasons, panel.steadiness.text()) == ([], "")


def test_a_site_s_model_shows_similar_cases_one_click_from_their_images(start, cohort_table, home):
    reader = start(cohort_table.parent / "p3")
    study = enter_study(reader, cohort_table)
    run_quickly(reader)
    reader.click(study.use)
    study.findChild(ModelDialog).accept()
    reader.settle()
    panel = reader.read.reasons
    reader.read.details.setCurrentWidget(panel)
    reader.draw(Rect(8, 8, 20, 20))
    reader.settle()
    cases = [case for case, _ in panel.cases.listed.entries]
    assert len({case.patient for case in cases}) == 6
    assert sum(case.label == "coarse" for case in cases) >= 4
    assert reader.session.digests[reader.session.index] not in {case.digest for case in cases}
    (book,) = (home / "cases").iterdir()
    assert book.stat().st_mode & 0o077 == 0
    reader.click_row(panel.cases, 1)
    reader.settle()
    assert (reader.session.image.digest, reader.session.mark.rect) == (cases[1].digest, cases[1].rect)
    assert reader.read.desk.other.findings
