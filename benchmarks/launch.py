"""From the command to the first image, against a bare script; and the first launch ever, with nothing compiled."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import real_or_phantom, side_by_side

BARE = """
import os, sys
from pathlib import Path
import pydicom, pyqtgraph
from PySide6.QtWidgets import QApplication
application = QApplication([])
files = sorted(Path(sys.argv[1]).iterdir())
view = pyqtgraph.image(pydicom.dcmread(files[len(files) // 2]).pixel_array.T)
view.resize(view.screen().availableSize())
application.processEvents()
view.repaint()
os._exit(0)
"""
OURS = """
import os, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from viewer.ui.read.slice_view import SliceView
SliceView._paint_picture = lambda *_, paint=SliceView._paint_picture: (paint(*_), os._exit(0))
from viewer.cli.main import main
main()
"""
FIRST_EVER = """
import os, sys, time
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from pathlib import Path
from benchmarks.window import longest_block
from viewer.ui.application import create_application
from viewer.ui.main_window import MainWindow
application, window = create_application(), MainWindow()
window.show()
application.processEvents()
block, took = longest_block(window, lambda: window.open_paths([Path(sys.argv[1])]))
print(f"{sys.argv[2]}: opinions are ready after {took:.1f} s; the longest pause meanwhile is {block:.0f} ms", flush=True)
from viewer.imaging.marks import Mark
from viewer.imaging.rect import Rect
session = window.read.session
session.go_to(66)
for kind, rect in (("opacity", Rect(358, 340, 16, 16)), ("nodule", Rect(346, 328, 40, 40))):
    session.select(None)
    block, _ = longest_block(window, lambda: (session.set_draft(Mark(kind, rect)), session.commit_draft()))
    print(f"  the first {kind}: {block:.0f} ms", flush=True)
    session.undo()
os._exit(0)
"""


def run(data: Path):
    with real_or_phantom(data / "series" / "lidc-0003") as folder, tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"GROUNDGLASS_HOME": home}
        if not environment.get("DISPLAY"):
            environment.setdefault("QT_QPA_PLATFORM", "offscreen")

        def launch(script, *more, **variables):
            subprocess.run(
                [sys.executable, "-c", script, folder, *more], env=environment | variables, check=True
            )

        ours, bare = side_by_side({"ours": lambda: launch(OURS), "bare": lambda: launch(BARE)}, 7).values()
        outcome = "met" if ours <= 1.5 * bare else "MISSED"
        print(
            f"First image: {ours:.2f} s; bare script {bare:.2f} s; {ours / bare:.2f}× (at most 1.5×: {outcome})",
            flush=True,
        )
        for title in ("Nothing compiled", "The next launch"):
            launch(FIRST_EVER, title, NUMBA_CACHE_DIR=str(Path(home) / "compiled"))
