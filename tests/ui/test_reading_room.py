import gc
import shutil
import weakref

import numpy as np
import PIL.Image
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QAction, QGuiApplication, QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QToolButton

from tests.samples import GROUND_GLASS, PHANTOM, noise, read_table, write_ct, write_stack
from tests.ui.reader import LEFT, PLAIN, SHIFT
from viewer.imaging.demo import phantom_dataset
from viewer.imaging.slabs import Slab
from viewer.ui.actions import key_sheet
from viewer.ui.read.presets_dialog import PresetsDialog

NODULE_MM = np.array([-66, 24, 60])


def grey_under_crosshair(view):
    return view.grab().toImage().pixelColor((view.crosshair() * view.devicePixelRatioF()).toPoint()).red()


def write_visit(folder, shift_mm=(0, 0, 0), first=0, **tags):
    folder.mkdir(parents=True)
    for index in range(first, len(PHANTOM.z_mm)):
        dataset = phantom_dataset(PHANTOM, index)
        dataset.ImagePositionPatient = np.add(dataset.ImagePositionPatient, shift_mm).tolist()
        dataset.PixelData = (dataset.pixel_array + 1).tobytes()
        dataset.update({"SeriesInstanceUID": "1.2.9", "SeriesNumber": 7} | tags)
        dataset.save_as(folder / str(index), enforce_file_format=True)
    return folder


def compare_with(reader, folder):
    reader.keys("F4")
    reader.settle()
    reader.window.open_paths([folder])
    reader.settle()
    reader.settle()
    return reader.read.desk.sessions


def test_the_crosshair_links_three_planes(reader):
    reader.keys("F3")
    reader.settle()
    coronal, sagittal = reader.views.reformats
    reader.keys(*["Up"] * 5)
    reader.drag(*[NODULE_MM[:2] + 192] * 2)
    assert reader.session.point == pytest.approx(NODULE_MM, abs=1)
    for view in (reader.viewport, coronal, sagittal):
        assert view.isVisible()
        assert grey_under_crosshair(view) > 200
    lower = coronal.crosshair() + QPointF(0, 24 * coronal.camera.pixels_per_mm)
    QTest.mouseClick(coronal, LEFT, PLAIN, lower.toPoint())
    assert PHANTOM.z_mm[reader.session.index] == 36
    before = reader.session.point
    reader.wheel(-120 * 3, over=sagittal)
    reader.keys("Down")
    assert reader.session.point[0] - before[0] == pytest.approx(4, abs=0.51)
    QTest.mouseClick(coronal, LEFT, SHIFT)
    assert "acquired" in reader.window.statusBar().currentMessage()
    QTest.mouseDClick(coronal, LEFT)
    assert (coronal.isVisible(), sagittal.isVisible(), reader.viewport.isVisible()) == (True, False, False)
    assert reader.saved == []


def test_a_slab_changes_the_picture_and_never_the_texture(reader, monkeypatch):
    reader.keys("Up")
    reader.draw(GROUND_GLASS)
    texts, callout, plain = (
        reader.read.texture.table.texts,
        reader.viewport.callout,
        reader.read.views.picture().toImage(),
    )
    reader.choose(reader.window.commands.view.thickness, 30)
    assert reader.session.slab == Slab("MIP", 30)
    nodule = reader.at(192 - 72, 192 - 36)
    assert (
        plain.pixelColor(nodule).red() < 120 < 200 < reader.views.picture().toImage().pixelColor(nodule).red()
    )
    assert (reader.read.texture.table.texts, reader.viewport.callout) == (texts, callout)
    assert "Measured on the acquired slice, not the slab" in painted_text(reader, monkeypatch)
    reader.keys("S", "I")
    assert reader.views.picture().toImage().pixelColor(nodule).red() == pytest.approx(
        255 - plain.pixelColor(nodule).red(), abs=2
    )


def painted_text(reader, monkeypatch):
    texts, original = [], QPainter.drawText
    with monkeypatch.context() as patch:
        patch.setattr(QPainter, "drawText", lambda *all_: (texts.append(all_[-1]), original(*all_))[1])
        reader.views.redraw()
        reader.views.picture()
    return texts


def test_cine_loops_until_it_is_stopped(reader):
    reader.menu("40 slices a second")
    reader.keys("End", "Space")
    reader.qtbot.waitUntil(lambda: reader.session.index > 10)
    reader.keys("Space")
    assert not reader.views.cine.isActive()


def test_presets_and_the_layout_are_remembered(start, reader, phantom_folder):
    reader.menu("Edit window presets…")
    dialog = reader.window.findChild(PresetsDialog)
    name, width, level = dialog.rows[4]
    QTest.keyClicks(name, "Embolism")
    width.setValue(700)
    level.setValue(100)
    reader.click(dialog.save)
    reader.menu("Three planes")
    reader.window.close()
    again = start(phantom_folder)
    again.keys("5")
    assert again.session.window == (700, 100)
    assert again.views.reformats[0].pixels is not None


def test_series_in_one_frame_of_reference_scroll_zoom_and_window_together(start, phantom_folder, tmp_path):
    shutil.copytree(phantom_folder, tmp_path / "a")
    write_visit(tmp_path / "b", first=4)
    reader = start(tmp_path)
    reader.keys("F4")
    reader.settle()
    (left, right), views = reader.read.desk.sessions, reader.views.viewports
    assert "by position" in reader.views.comparison.text.text()
    reader.keys("Up", "Up", "1", "+")
    assert (left.index, right.index) == (12, 8)
    assert left.window == right.window == (400, 40)
    reader.drag((100, 100), (130, 140), button=Qt.MouseButton.MiddleButton)
    assert views[0].camera.pixels_per_mm == pytest.approx(views[1].camera.pixels_per_mm)
    assert views[0].camera.centre.toTuple() == pytest.approx(views[1].camera.centre.toTuple())
    reader.wheel(-120 * 12, over=views[0])
    assert (reader.session, right.index, views[1].remark) == (left, 0, "This series ends 48 mm short")
    assert views[0].alarm == ""
    reader.keys("U", "2", "I", "U")
    assert reader.views.comparison.shift.tolist() == [0, 0, 0]
    reader.keys("F2", "F4")
    reader.settle()
    reader.keys("F2")
    assert (reader.session, right.series) == (left, None)


def test_another_date_is_aligned_and_the_reader_can_correct_it(reader, tmp_path):
    later = write_visit(
        tmp_path / "later", (8, -15, 333), first=2, StudyDate="20270101", FrameOfReferenceUID="1.5"
    )
    left, right = compare_with(reader, later)
    assert "automatically" in reader.views.comparison.text.text()
    assert reader.views.comparison.shift == pytest.approx([8, -15, 333], abs=2)
    assert left.index - right.index == 2
    reader.keys("U", "Up", "U", "Down", "Down")
    assert (left.index, right.index) == (8, 7)
    reader.click(reader.views.comparison.again)
    reader.settle()
    assert left.index - right.index == 2
    reader.draw(GROUND_GLASS)
    assert (len(left.findings), len(right.findings)) == (0, 1)
    reader.wheel(0, over=reader.views.viewports[0])
    assert reader.read.texture.table.texts == []


def test_comparing_different_patients_is_unmistakable(reader, tmp_path):
    compare_with(reader, write_visit(tmp_path / "other", PatientID="OTHER"))
    reader.keys("H")
    assert reader.views.comparison.text.text().startswith("DIFFERENT PATIENTS")
    for view in reader.views.viewports:
        assert view.grab().toImage().pixelColor(2, view.height() // 3).name() == "#c62828"


def test_measurements_are_findings(start, tmp_path, answer_dialogs):
    path = write_ct(tmp_path / "a.dcm", noise((60, 60)))
    reader = start(path)
    for key, first, last in (("R", (5, 5), (20, 37)), ("A", (30, 20), (50, 20)), ("E", (30, 40), (50, 52))):
        reader.keys(key)
        reader.drag(first, last)
    assert reader.viewport.callout[0] == "16.0 × 6.0 mm"
    assert reader.read.texture.table.texts == []
    reader.keys("W")
    reader.drag(reader.saved[1].points[3], (42, 26))
    reader.drag((12.5, 21), (14.5, 21))
    reader.keys("Shift+Down", "Ctrl+Z")
    assert reader.saved[0].points[0] == pytest.approx((7, 5), abs=0.2)
    listed = [reader.read.findings.model.index(k).data() for k in range(3)]
    assert [text.split()[-1] for text in listed] == ["ruler", "axes", "ellipse"]
    answer_dialogs(tmp_path / "out.csv")
    reader.keys("Ctrl+E")
    reader.settle()
    ruler, axes, ellipse = read_table(tmp_path / "out.csv")
    assert float(ruler["length_mm"]) == pytest.approx(20, abs=0.2)
    assert (float(axes["long_axis_mm"]), float(axes["short_axis_mm"])) == pytest.approx(
        (16, 4.8 + 3), abs=0.2
    )
    assert float(ellipse["area_mm2"]) == pytest.approx(np.pi * 8 * 3)
    contents = [finding.content for finding in reader.saved]
    reader.keys(*["Ctrl+Z"] * 5)
    assert reader.saved == []
    reader.keys("Ctrl+I")
    reader.settle()
    reader.window.close()
    assert [finding.content for finding in start(path).session.findings] == contents


def test_the_browser_remembers_searches_and_opens_the_thin_series(start, tmp_path):
    for patient, name in (("1", "Alpha^Phantom"), ("2", "Bravo^Phantom")):
        for thickness in (5, 1):
            tags = {
                "PatientID": patient,
                "PatientName": name,
                "SliceThickness": thickness,
                "StudyDate": "20260304",
            }
            for k in range(3):
                write_ct(
                    tmp_path / patient / f"{thickness}-{k}",
                    z=k,
                    number=k,
                    SeriesInstanceUID=f"1.{thickness}",
                    **tags,
                )
    start(tmp_path).window.close()
    reader = start()
    browser = reader.read.browser
    reader.keys("Ctrl+B")
    reader.settle()
    assert browser.tree.topLevelItemCount() == 2
    reader.qtbot.waitUntil(lambda: len(browser.thumbnails.pictures) == 4)
    reader.type("bravo 2026-03")
    assert browser.tree.topLevelItemCount() == 1
    reader.keys("Return")
    reader.settle()
    assert reader.viewport.isVisible()
    assert (reader.session.image.patient_id, reader.session.image.thickness_mm) == ("2", 1)


def test_one_key_hides_identifiers_also_in_a_saved_picture(start, tmp_path, answer_dialogs, monkeypatch):
    secrets = {"PatientName": "Secret^Name", "PatientID": "Secret1", "StudyDate": "20260304"}
    reader = start(
        write_ct(tmp_path / "Secret folder" / "Secret.dcm", SeriesNumber=None, InstanceNumber=None, **secrets)
    )
    reader.drag((5, 5), (20, 15), SHIFT)

    def on_screen():
        lists = reader.read.findings.stacks, reader.read.findings.listing, reader.read.welcome.recent
        reader.read.welcome.refresh()
        return [*painted_text(reader, monkeypatch), *(each.model().index(0, 0).data() for each in lists)]

    assert sum("Secret" in text for text in on_screen()) == 6
    reader.keys("H")
    assert not [text for text in on_screen() if "Secret" in text or "2026" in text]
    answer_dialogs(tmp_path / "view.png")
    reader.keys("Ctrl+S", "Ctrl+Shift+C")
    reader.settle()
    assert PIL.Image.open(tmp_path / "view.png").size == QGuiApplication.clipboard().image().size().toTuple()


def test_every_button_is_in_a_menu_fits_and_no_key_has_two_meanings(reader):
    window = reader.window
    in_menus = [action for menu in window.menus.values() for action in menu.findChildren(QAction)]
    buttons = [button for button in window.toolbar.findChildren(QToolButton) if button.defaultAction()]
    for button in buttons:
        offered = button.menu().actions() if button.menu() else [button.defaultAction()]
        assert button.isVisible() and set(offered) <= set(in_menus)
    keys = [key.toString() for action in in_menus for key in action.shortcuts()]
    assert len(keys) == len(set(keys))
    assert "Long and short axis" in key_sheet(window.menus)


def test_a_closed_series_leaves_memory(reader, tmp_path):
    reader.draw(GROUND_GLASS)
    reader.keys("G", "F3")
    reader.settle()
    volume = weakref.ref(reader.session.series.volume)
    reader.window.open_paths([write_ct(tmp_path / "a.dcm")])
    reader.settle()
    assert volume() is None, gc.get_referrers(volume())


def test_another_patient_at_the_same_path_inherits_nothing(start, tmp_path):
    """As when the next CD goes into the drive."""
    write_ct(tmp_path / "1", PatientID="first")
    reader = start(tmp_path)
    reader.drag((5, 5), (20, 15), SHIFT)
    reader.keys("Ctrl+B")
    reader.settle()
    write_ct(tmp_path / "1", noise(seed=9), PatientID="second")
    reader.keys("Return")
    reader.settle()
    assert "no longer in" in reader.notice
    reader.window.open_paths([tmp_path])
    reader.settle()
    reader.keys("Ctrl+Z")
    assert (reader.session.image.patient_id, len(reader.saved)) == ("second", 1)


def test_an_alignment_that_arrives_during_a_drag_waits_for_it(reader, tmp_path):
    left, right = compare_with(reader, write_visit(tmp_path / "later", (30, 0, 99), StudyDate="20270101"))
    reader.keys("U", "Up", "+", "U", "U", "+", "+", "R")
    reader.press(150, 200)
    reader.move(175, 200)
    measured = reader.viewport.callout
    reader.views.comparison.align()
    reader.settle()
    assert reader.viewport.callout == measured
    reader.release(175, 200)
    assert reader.viewport.callout == measured
    assert left.index == right.index


def test_the_series_list_keeps_what_is_on_either_side(reader, tmp_path):
    listing, phantom = reader.read.findings.stacks, reader.session.series.stack.key
    write_stack(tmp_path, [0, 2, 4])
    reader.read.set_layout("compare", find_partner=False)
    reader.read.opener.open([tmp_path], into=reader.read.desk.other)
    reader.settle()
    keys = [stack.key for stack in listing.listed.stacks]
    assert len(keys) == 2 and keys[listing.currentIndex().row()] == phantom
    reader.read.desk.activate(reader.read.desk.other)
    reader.click_row(listing, keys.index(phantom))
    reader.settle()
    assert reader.session.series.stack.key == phantom
    assert [stack.key for stack in listing.listed.stacks] == [phantom]


def test_the_browser_is_worked_and_left_by_keys(reader):
    reader.keys("Ctrl+B")
    reader.settle()
    reader.keys("Down")
    assert reader.read.browser.tree.hasFocus()
    reader.keys("Esc")
    assert reader.read.is_reading


def test_linked_views_keep_one_scale_when_a_panel_opens(reader, phantom_folder):
    reader.read.set_layout("compare", find_partner=False)
    reader.read.opener.open([phantom_folder], into=reader.read.desk.other)
    reader.settle()
    for session in reader.read.desk.sessions:
        reader.read.desk.activate(session)
        for key in "NW":
            reader.keys(key)
            left, right = (viewport.camera.pixels_per_mm for viewport in reader.views.viewports)
            assert left == pytest.approx(right)
