import shutil

import pydicom
import pytest
from PySide6.QtCore import QEvent, QObject, QPoint
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QToolTip

from tests.samples import GROUND_GLASS, NORMAL_LUNG, OTHER_GROUND_GLASS, read_table
from tests.ui.reader import SHIFT
from viewer.imaging.rect import Rect
from viewer.opinion.consult import opinion_on, read_rectangle
from viewer.texture.features import measure_texture
from viewer.ui.read.feature_table import value_text

X, Y, SIDE, _ = GROUND_GLASS


class Paints(QObject):
    def __init__(self, widgets):
        super().__init__()
        self.painted = set()
        for widget in widgets:
            widget.installEventFilter(self)

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self.painted.add(watched)
        return False


def test_features_and_opinion_follow_the_mouse(reader, pneumonia):
    read, image = reader.read, reader.session.image
    live = {read.viewport, read.texture.table, read.texture.matrices, read.opinion.verdict, read.opinion.roc}
    paints = Paints(live)
    reader.press(X, Y, SHIFT)
    for rect in (Rect(X, Y, 12, 9), Rect(X, Y, 30, 24)):
        paints.painted.clear()
        reader.move(rect.right, rect.bottom)
        expected = opinion_on(pneumonia, read_rectangle(pneumonia, image, rect))
        assert read.texture.table.texts == list(map(value_text, measure_texture(image, rect).values))
        assert f"{expected.probabilities.max():.0%}" in read.opinion.verdict.leaning
        assert read.opinion.roc.marks[0].toTuple() == expected.evidence.curves[0].point_at(expected.scores[0])
        assert len(read.texture.matrices.pictures) == 3
        assert paints.painted == live
    assert reader.saved == []
    reader.release(rect.right, rect.bottom)
    assert [finding.rect for finding in reader.saved] == [rect]
    assert "moderate" in read.opinion.trust.text()
    assert f"{expected.evidence.metrics['auc'].value:.2f}" in read.opinion.metrics.text()


def test_the_window_and_zoom_never_change_a_feature(reader):
    reader.draw(GROUND_GLASS)
    before = reader.read.texture.table.texts
    reader.keys("Del", "1", "+")
    reader.draw(GROUND_GLASS)
    assert reader.read.texture.table.texts == before
    reader.choose(reader.read.texture.recipe, "paper")
    paper = measure_texture(reader.session.image, GROUND_GLASS, "paper")
    assert reader.read.texture.table.texts == list(map(value_text, paper.values))


def test_hovering_on_a_feature_gives_its_meaning_and_formula(reader):
    table = reader.read.texture.table
    point = QPoint(30, round(table.row_top(18)) + 5)
    QApplication.sendEvent(table, QHelpEvent(QEvent.Type.ToolTip, point, table.mapToGlobal(point)))
    assert "How sharply neighbours differ" in QToolTip.text()
    assert "Σ d² p" in QToolTip.text()
    QToolTip.hideText()


def test_move_resize_nudge_delete_undo_and_redo(reader):
    reader.keys("O")
    steps = [
        (lambda: reader.drag((X + SIDE, Y + SIDE), (X, Y)), GROUND_GLASS),
        (lambda: reader.drag((X + 13, Y + 13), (X + 8, Y + 20)), Rect(X - 5, Y + 7, SIDE, SIDE)),
        (lambda: reader.drag((X - 5, Y + 7), (X, Y)), Rect(X, Y, SIDE - 5, SIDE + 7)),
        (lambda: reader.drag((X + SIDE - 5, Y + 15), (X + 30, Y + 2)), Rect(X, Y, 30, SIDE + 7)),
        (lambda: reader.keys("Shift+Left", "Shift+Down", "Shift+Down"), Rect(X - 1, Y + 2, 30, SIDE + 7)),
        (lambda: reader.keys("Ctrl+Right", "Ctrl+Up"), Rect(X - 1, Y + 2, 31, SIDE + 6)),
        (lambda: reader.keys("Del"), None),
    ]
    states = [[]]
    for act, rect in steps:
        act()
        states.append([rect] if rect else [])
        assert [finding.rect for finding in reader.saved] == states[-1]
    for key, expected in (("Ctrl+Z", states[-2::-1]), ("Ctrl+Shift+Z", states[1:])):
        for state in expected:
            reader.keys(key)
            assert [finding.rect for finding in reader.saved] == state


def test_a_click_or_an_escaped_drag_changes_nothing(reader):
    reader.drag((X, Y), (X, Y), SHIFT)
    reader.press(X, Y, SHIFT)
    reader.move(X + 20, Y + 20)
    reader.wheel(-120)
    reader.keys("Esc")
    reader.release(X + 20, Y + 20)
    assert (reader.saved, reader.session.index, reader.read.texture.table.texts) == ([], 10, [])


def test_a_rectangle_stays_on_the_image_and_a_useless_one_says_why(reader):
    reader.drag((300, 192), (400, 220), SHIFT)
    assert reader.saved[0].rect == Rect(300, 192, 84, 28)
    assert "padding" in reader.read.texture.problem.text()
    reader.drag((X, Y), (X + 1, Y + 20), SHIFT)
    assert "too small" in reader.read.texture.problem.text()
    assert reader.read.opinion.verdict.headline == "Abstained"


def test_label_and_note_are_saved_as_typed_and_survive_a_restart(start, reader, phantom_folder):
    reader.keys("Down")
    reader.draw(GROUND_GLASS)
    reader.keys("L")
    reader.type("<b>ground 1")
    reader.keys("Return", "T")
    reader.type("left lower lobe")
    assert (reader.saved[0].label, reader.saved[0].note) == ("<b>ground 1", "left lower lobe")
    assert reader.session.window == (1500, -600)
    reader.window.close()
    again = start(phantom_folder)
    assert again.session.focus[1] == GROUND_GLASS
    assert again.read.findings.note.toPlainText() == "left lower lobe"
    assert again.read.opinion.verdict.leaning


def test_the_list_jumps_to_each_finding(reader):
    reader.draw(GROUND_GLASS)
    reader.keys("Up")
    reader.draw(OTHER_GROUND_GLASS)
    reader.keys("Home")
    assert reader.read.texture.table.texts == []
    listing = reader.read.findings.listing
    assert listing.model().index(0).data() == "1   26 × 26 mm\nSe 1 Im 11 · opacity"
    reader.click_row(listing, 0)
    assert (reader.session.index, reader.session.focus[1]) == (10, GROUND_GLASS)
    reader.keys("]")
    assert (reader.session.index, reader.session.focus[1]) == (11, OTHER_GROUND_GLASS)


def test_findings_belong_to_pixels_and_not_to_uids(start, reader, phantom_folder, tmp_path):
    reader.draw(GROUND_GLASS)
    moved = shutil.copytree(phantom_folder, tmp_path / "moved")
    assert len(start(moved).session.findings) == 1
    dataset = pydicom.dcmread(moved / "phantom-011.dcm")
    dataset.PixelData = (dataset.pixel_array + 1).tobytes()
    dataset.save_as(moved / "phantom-011.dcm")
    assert len(start(moved).session.findings) == 0


def test_pooling_uses_the_evidence_for_that_many_rectangles(reader):
    for rect in (GROUND_GLASS, OTHER_GROUND_GLASS, NORMAL_LUNG):
        reader.draw(rect)
    panel = reader.read.opinion
    assert panel.verdict.headline == "Abstained"
    reader.click(panel.pooled)
    reader.qtbot.waitUntil(lambda: reader.analyst.opinion is not None)
    assert reader.analyst.opinion.rois == 2
    assert "about 2 rectangles" in panel.trust.text()
    even = reader.analyst.opinion.probabilities[0]
    panel.prior.setValue(10)
    assert reader.analyst.opinion.probabilities[0] == pytest.approx(even / (even + 9 * (1 - even)))
    assert "at a 10% prior" in panel.metrics.text()


def test_export_and_import(reader, tmp_path, monkeypatch):
    table = tmp_path / "out.csv"
    for name in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_: (str(table), ""))
    reader.draw(GROUND_GLASS)
    original = reader.saved[0].content
    reader.keys("Ctrl+E", "Del")
    reader.settle()
    assert read_table(table)[0]["patient"] == "DEMO"
    with table.open("a") as file:
        file.write("gone.dcm,1,1,5,5\n")
    for _ in range(2):
        reader.keys("Ctrl+I")
        reader.settle()
        assert [finding.content for finding in reader.saved] == [original]
    assert "row 3" in reader.notice
    reader.keys("Ctrl+Z")
    assert reader.saved == []


def test_a_change_that_cannot_be_saved_is_not_shown(reader):
    reader.draw(GROUND_GLASS)
    reader.window.store._connection.execute("PRAGMA query_only = ON")
    reader.drag((X + 13, Y + 13), (X + 3, Y + 3))
    assert "not saved" in reader.notice
    assert reader.session.focus[1] == GROUND_GLASS


def test_a_damaged_store_is_left_alone_and_the_reader_is_warned(start, home, phantom_folder):
    (home / "findings.sqlite").write_text("damaged" * 999)
    reader = start(phantom_folder)
    reader.draw(GROUND_GLASS)
    assert reader.window.unsaved.isVisible()
    assert reader.read.texture.table.texts
    assert (home / "findings.sqlite").read_text() == "damaged" * 999


def test_a_damaged_model_is_named_and_the_rest_still_works(reader, tmp_path):
    (tmp_path / "broken.ggmodel").write_text("no")
    reader.window.open_paths([tmp_path / "broken.ggmodel"])
    reader.settle()
    reader.draw(GROUND_GLASS)
    assert "broken.ggmodel is damaged" in reader.notice
    assert reader.read.opinion.models.currentText() == "pneumonia"
    assert reader.read.opinion.verdict.leaning


def test_the_main_job_on_a_real_series(start, data):
    folder, rect = data / "series" / "covid-p002", Rect(388, 340, 28, 28)
    reader = start(folder)
    reader.keys("Home")
    reader.wheel(-120 * 84)
    assert reader.session.series.stack.frames[reader.session.index].citation == "Im 85"
    reader.draw(rect)
    assert reader.viewport.callout[0] == "16.9 × 16.9 mm"
    assert reader.read.opinion.verdict.headline == "Indeterminate"
    reader.window.close()
    assert start(folder).session.focus[1] == rect


def test_the_wheel_and_arrows_never_change_a_label_or_the_slice_behind_it(reader):
    reader.draw(GROUND_GLASS)
    reader.keys("L")
    reader.type("mine")
    reader.wheel(-120, over=reader.read.findings.label)
    reader.keys("Down")
    reader.read.findings.label.hidePopup()
    assert (reader.saved[0].label, reader.session.index) == ("mine", 10)


def test_the_prior_hands_the_keyboard_back_and_is_named_in_the_verdict(reader):
    reader.draw(GROUND_GLASS)
    prior = reader.read.opinion.prior
    prior.setFocus()
    prior.selectAll()
    reader.type("85")
    reader.keys("Return", "1")
    assert (prior.value(), reader.session.window) == (85, (400, 40))
    assert "prior 85%" in reader.read.opinion.verdict.leaning


def test_only_a_visible_finding_is_deleted_and_undo_survives_another_series(reader, phantom_folder):
    reader.draw(GROUND_GLASS)
    reader.keys("PgDown", "Del")
    assert (len(reader.saved), reader.session.index) == (1, 10)
    reader.keys("Del")
    assert reader.saved == []
    for path in (phantom_folder / "phantom-003.dcm", phantom_folder):
        reader.window.open_paths([path])
        reader.settle()
    reader.keys("Ctrl+Z")
    assert reader.session.focus[1] == reader.saved[0].rect == GROUND_GLASS


def test_two_windows_keep_each_others_edits(start, reader, phantom_folder):
    reader.draw(GROUND_GLASS)
    start(phantom_folder).session.set_label("from the other window")
    reader.session.nudge(1, 0, resize=False)
    assert [(f.rect.x, f.label) for f in reader.saved] == [(X + 1, "from the other window")]
    reader.session.catch_up()
    assert reader.read.findings.label.currentText() == "from the other window"


def test_a_heart_is_not_called_consolidation(reader):
    reader.draw(Rect(190, 150, 20, 20))
    assert reader.viewport.callout[-1] == "100% ≥ −300 HU"
    reader.draw(GROUND_GLASS)
    assert reader.viewport.callout[-2].endswith("% ground glass")
