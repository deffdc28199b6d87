"""Renews the manual's pictures, from the phantom and the example cohort's features."""

from pathlib import Path

import numpy as np

from benchmarks.window import open_window, wait_until
from viewer.imaging.marks import Mark
from viewer.imaging.phantom import Phantom
from viewer.imaging.slabs import Slab

FOLDER = Path(__file__).parent / "images"

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with open_window(1600, 900) as (application, window):

        def settle():
            wait_until(application, lambda: not window.tasks.busy)
            for _ in range(5):
                application.processEvents()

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
