import shutil
import threading

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QScrollArea

from tests.samples import GROUND_GLASS, PHANTOM, write_ct, write_stack
from tests.ui.reader import LEFT, PLAIN
from viewer import DISCLAIMER
from viewer.imaging import demo, scan, series
from viewer.imaging.rect import Rect
from viewer.imaging.windowing import PRESETS
from viewer.ui.read import corner_text


def grey_at(reader, x, y):
    picture = reader.viewport.grab().toImage()
    return picture.pixelColor(reader.at(x, y) * picture.devicePixelRatio()).red()


def test_the_first_start_says_what_to_do_and_offers_the_demo(start, monkeypatch):
    monkeypatch.setattr(demo, "Phantom", lambda: PHANTOM)
    reader = start()
    texts = [label.text() for label in reader.window.findChildren(QLabel)]
    assert reader.read.welcome.isVisible()
    assert "Open a chest CT" in texts
    assert sum(DISCLAIMER in text for text in texts) == 1
    reader.click(reader.read.welcome.demo)
    reader.settle()
    opened = reader.session.series
    assert reader.viewport.isVisible()
    assert "SYNTHETIC" in corner_text.warning_lines(opened.stack.frames[0], opened, 0)[0]


def test_a_dropped_folder_opens_and_becomes_recent(start, phantom_folder):
    reader, mime = start(), QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(phantom_folder))])
    point, actions = QPointF(300, 300), Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    QApplication.sendEvent(reader.window, QDragEnterEvent(point.toPoint(), actions, mime, LEFT, PLAIN))
    QApplication.sendEvent(reader.window, drop := QDropEvent(point, actions, mime, LEFT, PLAIN))
    assert drop.dropAction() == Qt.DropAction.CopyAction
    reader.settle()
    reader.keys("Down", "Down")
    reader.window.close()
    again = start()
    again.click_row(again.read.welcome.recent, 0)
    again.settle()
    assert again.session.index == reader.session.index == 8


def test_keys_wheel_and_slider_move_through_the_slices(reader):
    def number():
        return reader.session.series.stack.frames[reader.session.index].instance_number

    visited = []
    for key in ("Home", "Up", "Down", "PgDown", "End", "PgUp"):
        reader.keys(key)
        visited.append(number())
    assert visited == [1, 1, 2, 12, 21, 11]
    for delta in (-120, -60, -60):
        reader.wheel(delta)
    assert number() == 13 == reader.read.views.frames[reader.viewport].slider.value() + 1
    reader.read.views.frames[reader.viewport].slider.setValue(0)
    assert number() == 1


def test_it_opens_in_the_lung_window_and_presets_and_drags_change_it(reader):
    heart = 200, 160
    assert reader.session.window == (1500, -600)
    assert grey_at(reader, *heart) == pytest.approx((40 + 1350) / 1500 * 255, abs=6)
    for key, name in zip("1234", ("Soft tissue", "Lung", "Bone", "Brain"), strict=True):
        reader.keys(key)
        assert reader.session.window == PRESETS[name]
    reader.keys("3")
    assert grey_at(reader, *heart) == pytest.approx((40 + 770) / 2500 * 255, abs=6)
    reader.drag((100, 100), (140, 130))
    assert reader.session.window.width > 2500
    assert reader.session.window.level > 480
    assert reader.saved == []


def test_pan_zoom_fit_and_maximise(reader):
    before = reader.at(100, 100)
    reader.drag((100, 100), (100, 40), button=Qt.MouseButton.RightButton)
    assert reader.viewport.camera.zoom > 1.3
    assert (reader.at(100, 100) - before).manhattanLength() <= 2
    target = reader.at(130, 120)
    reader.drag((100, 100), (130, 120), button=Qt.MouseButton.MiddleButton)
    assert (reader.at(100, 100) - target).manhattanLength() <= 2
    reader.keys("F")
    assert reader.at(100, 100) == before
    QTest.mouseDClick(reader.viewport, LEFT)
    reader.qtbot.waitUntil(lambda: reader.viewport.width() > 1300)


def test_a_prone_non_square_slice_is_shown_true_and_measured_in_stored_pixels(start, tmp_path):
    pixels = np.full((40, 60), 100, np.int16)
    pixels[10:20, 40:50] = 1100
    reader = start(write_ct(tmp_path / "a.dcm", pixels, ImageOrientationPatient=[-1, 0, 0, 0, -1, 0]))
    span = reader.at(0, 0) - reader.at(60, 40)
    assert span.x() / span.y() == pytest.approx(60 * 0.8 / (40 * 0.5), rel=0.01)
    assert span.x() > 0
    assert grey_at(reader, 45, 15) > 200 > grey_at(reader, 15, 25)
    reader.move(40.5, 10.5)
    assert reader.viewport.probe == "76 HU  x 40, y 10"
    reader.draw(Rect(40, 10, 10, 10))
    assert reader.viewport.callout[:2] == ["8.0 × 5.0 mm", "76 ± 0 HU"]
    reader.keys("Shift+Right")
    assert reader.saved[0].rect == Rect(39, 10, 10, 10)


def test_the_corners_name_the_patient_and_the_acquisition(tmp_path):
    tags = {"PatientName": "Phantom^Chest", "StudyDate": "20260105", "PatientAge": "048Y", "PatientSex": "F"}
    tags |= {"ConvolutionKernel": "B70f", "SliceThickness": 1.25, "ContrastBolusAgent": "Iodine"}
    frame = scan.scan_paths([write_ct(tmp_path / "a", z=-12.5, number=85, **tags)]).stacks[0].frames[0]
    assert corner_text.patient_lines(frame.tags) == ["Phantom, Chest", "ID 007", "F, 48 y", "2026-01-05"]
    assert corner_text.acquisition_lines(frame.tags) == ["Kernel B70f", "1.25 mm thick", "Contrast: Iodine"]
    assert corner_text.place_lines(frame) == ["z −12.5 mm", "Se 2 Im 85"]


def held_back(monkeypatch, module, name, lets_through):
    """Makes a slow disk of `module.name` until the returned event is set."""
    gate, original = threading.Event(), getattr(module, name)

    def slow(first, *others):
        if not lets_through(first):
            gate.wait(20)
        return original(first, *others)

    monkeypatch.setattr(module, name, slow)
    return gate


def test_an_image_shows_while_headers_are_still_being_read(start, phantom_folder, monkeypatch):
    first, *_, last = sorted(phantom_folder.iterdir())
    gate = held_back(monkeypatch, scan, "frames_in", lambda path: path.name in (first.name, last.name))
    reader = start()
    reader.window.open_paths([phantom_folder])
    reader.qtbot.waitUntil(reader.viewport.isVisible)
    assert reader.session.series is None
    assert grey_at(reader, 40, 192) > 200
    gate.set()


def test_loading_shows_progress_cancels_and_resumes(start, phantom_folder, monkeypatch):
    gate = held_back(monkeypatch, series, "read_into", lambda frame: frame.instance_number == 11)
    reader = start()
    reader.window.open_paths([phantom_folder])
    reader.qtbot.waitUntil(lambda: reader.session.image is not None)
    assert reader.window.progress.isVisible()
    reader.click(reader.window.cancel)
    gate.set()
    reader.settle()
    assert "cancelled" in reader.notice
    reader.keys("End", "Ctrl+E")
    assert reader.session.image is None
    assert "their findings would be missing" in reader.notice
    reader.click(reader.window.notices.remedy)
    reader.settle()
    assert reader.session.image is not None
    assert not reader.window.progress.isVisible()


def test_an_empty_folder_leaves_the_open_series_alone(reader, tmp_path):
    reader.draw(GROUND_GLASS)
    reader.window.open_paths([tmp_path])
    reader.settle()
    assert "the folder is empty" in reader.notice
    assert len(reader.session.findings) == 1


def test_bad_files_among_good_ones_are_named(start, phantom_folder, tmp_path):
    folder = shutil.copytree(phantom_folder, tmp_path / "copy")
    (folder / "phantom-005.dcm").write_bytes((folder / "phantom-005.dcm").read_bytes()[:9000])
    (folder / "z.txt").write_text("hello")
    reader = start(folder)
    assert "phantom-005.dcm: it is truncated" in reader.notice
    assert "z.txt: not a DICOM file" in reader.notice
    assert "gap of 24.0 mm" in reader.notice
    opened = reader.session.series
    assert len(opened) == 20
    assert corner_text.warning_lines(opened.stack.frames[15], opened, 15)[-1] == "Gap of 24.0 mm to Se 1 Im 4"


def test_mr_is_shown_without_hu_or_an_opinion(start, tmp_path):
    write_stack(tmp_path / "ct", [0, 1])
    write_stack(tmp_path / "mr", [0, 1], Modality="MR", SeriesInstanceUID="1.9")
    reader = start(tmp_path)
    reader.click_row(reader.read.findings.stacks, 1)
    reader.settle()
    reader.draw(Rect(5, 5, 20, 12))
    assert "MR, not CT" in reader.notice
    assert "not HU" in reader.viewport.callout[1]
    assert reader.analyst.texture.recipe == "paper"
    assert reader.read.opinion.verdict.reason == "This is MR, not CT."


def test_everything_of_the_main_job_fits_a_small_screen(reader):
    reader.draw(GROUND_GLASS)
    read = reader.read
    assert reader.window.size().toTuple() == (1366, 740)
    for widget in (read.opinion.verdict, read.opinion.roc, read.opinion.metrics, read.texture.table):
        assert widget.visibleRegion().boundingRect() == widget.rect()
    for area in read.findChildren(QScrollArea):
        assert area.widget().width() <= area.viewport().width()
