"""Renews the manual's pictures, from the phantom and the example cohort's features."""

from pathlib import Path

import numpy as np
from PySide6.QtTest import QTest

from benchmarks.window import open_window, wait_until
from viewer.findings.nodules import stating_risk
from viewer.imaging.marks import Mark
from viewer.imaging.phantom import Phantom
from viewer.imaging.slabs import Slab

FOLDER = Path(__file__).parent / "images"

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with open_window(1600, 900) as (application, window):

        def settle():
            wait_until(application, lambda: not window.tasks.busy)
            QTest.qWait(200)

        session = window.read.session
        window.read.opener.open_demo()
        settle()
        for square in ((-98, 22, 18), (88, 42, 27)):
            session.select(None)
            session.set_draft(Mark("opacity", Phantom().square_at(*square)))
            session.commit_draft()
            session.set_label("ground glass")
        session.select(session.selected)
        settle()
        window.grab().save(str(FOLDER / "read.png"))
        read = window.read

        def picture(name, tab):
            read.details.setCurrentWidget(tab)
            settle()
            window.grab().save(str(FOLDER / f"{name}.png"))

        picture("reasons", read.reasons)
        middle = session.index
        session.select(None)
        session.go_to(Phantom().index_at(60))
        session.set_draft(Mark("nodule", Phantom().square_at(-66, 24, 26)))
        session.commit_draft()
        settle()
        read.nodule.confirm.density.setCurrentIndex(1)
        read.nodule.confirm.toggle()
        session.commit("risk", stating_risk(session.findings, "low"))
        read.viewport.zoom(2.2)
        read.viewport.reveal_selected()
        picture("nodule", read.nodule)
        read.viewport.reset_view()
        read.find_opacities()
        picture("opacities", read.lungs)
        read.finder.show_overlay(False)
        session.go_to(middle)
        window.read.set_layout("planes")
        session.select(None)
        session.set_slab(Slab("MIP", 10))
        session.set_point(np.array([-66.0, 24, 60]))
        settle()
        window.grab().save(str(FOLDER / "planes.png"))
        window.switch.setCurrentIndex(1)
        settle()
        window.study.state.run()
        settle()
        window.grab().save(str(FOLDER / "study.png"))
