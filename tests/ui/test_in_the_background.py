import gc
import weakref

import numpy as np
from PySide6.QtCore import Qt

from viewer.findings.finding import Finding
from viewer.imaging.grid import build_grid
from viewer.imaging.rect import Rect
from viewer.imaging.slabs import Slab
from viewer.ui import garbage
from viewer.ui.read import reformat_view


def test_a_large_volume_is_cut_by_a_worker_and_ends_on_the_last_plane_asked_for(reader, monkeypatch):
    monkeypatch.setattr(reformat_view, "LARGE_VOXELS", 0)
    reader.keys("F3")
    reader.settle()
    sagittal, slab = reader.views.reformats[1], Slab("MIP", 10)
    first, shown = sagittal.index, sagittal.pixels
    reader.session.set_slab(slab)
    for _ in range(30):
        sagittal.step(1)
    assert sagittal.pixels is shown
    reader.settle()
    assert np.array_equal(
        sagittal.pixels, build_grid(reader.session.series).cut("sagittal", first + 30, slab)
    )


class Cycle:
    def __init__(self):
        self.itself = self


def test_recent_garbage_goes_at_once_and_old_garbage_when_the_reader_looks_away(qapp, qtbot, monkeypatch):
    monkeypatch.setattr(garbage, "_THOROUGH_SECONDS", -1)
    old = Cycle()
    collector = garbage.Collector(qapp)
    try:
        old, recent = weakref.ref(old), [weakref.ref(Cycle()) for _ in range(3000)]
        qtbot.waitUntil(lambda: recent[0]() is None)
        assert old() is not None
        qapp.applicationStateChanged.emit(Qt.ApplicationState.ApplicationInactive)
        assert old() is None
    finally:
        collector.setParent(None)
        gc.unfreeze()
        gc.enable()


def test_a_table_that_is_imported_twice_at_once_is_saved_once(reader):
    digest, place = next(iter(reader.session.findings.places().items()))
    for _ in range(2):
        reader.read.exchange.take_imported(([Finding(digest, Rect(9, 9, 20, 20), place)], []))
    reader.settle()
    assert len(reader.saved) == 1
    assert "1 was there already" in reader.notice
