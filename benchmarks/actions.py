"""Every action of the window, on a usual series and on one ten times as long: its longest pause, and its time."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import FRAME_MS, write_long_series
from benchmarks.window import longest_block, open_window
from viewer.findings.finding import Change, Finding
from viewer.imaging.marks import Mark
from viewer.imaging.phantom import Phantom
from viewer.imaging.rect import Rect

LONGEST_MS = 100


def actions(window, folder, out, findings):
    from PySide6.QtGui import QAction
    from PySide6.QtWidgets import QFileDialog

    read, session = window.read, window.read.session

    def menu(title, file=""):
        def trigger():
            QFileDialog.getSaveFileName = QFileDialog.getOpenFileName = lambda *_: (str(out / file), "")
            next(each for each in window.findChildren(QAction) if each.text().startswith(title)).trigger()

        return trigger

    def draw(kind, *square):
        session.select(None)
        session.go_to(len(session.series) // 2)
        session.set_draft(Mark(kind, Phantom().square_at(*square)))
        session.commit_draft()

    def add_findings():
        random, places = np.random.default_rng(0), list(session.places().items())
        drawn = (
            (places[random.integers(len(places))], random.integers(100, 400, 2).tolist())
            for _ in range(findings)
        )
        session.commit(
            "import",
            [Change(None, Finding(digest, Rect(*at, 20, 20), place)) for (digest, place), at in drawn],
        )

    yield "Open", lambda: window.open_paths([folder])
    yield "Draw an opacity", lambda: draw("opacity", 88, 42, 26)
    yield "Reasons", lambda: read.details.setCurrentWidget(read.reasons)
    yield "Draw a nodule", lambda: draw("nodule", -72, -36, 18)
    yield "Texture map", read.maps.toggle
    yield "Map off", read.maps.toggle
    yield "Find opacities", read.find_opacities
    yield "Accept a suggestion", read.finder.accept
    yield "Three planes", lambda: read.set_layout("planes")
    yield "One view", lambda: read.set_layout("single")
    yield "Copy the report", menu("Copy the report")
    yield "Add the findings", add_findings
    yield "Pool them", lambda: read.analyst.set_pooling(True)
    yield "Stop pooling", lambda: read.analyst.set_pooling(False)
    yield "Export the table", menu("Export this series", "findings.csv")
    yield "Import it again", menu("Import ROI table", "findings.csv")
    yield "Next finding", menu("Next finding")
    yield "Delete it", menu("Delete finding")
    yield "Undo", session.undo
    yield "Hide identifiers", menu("Hide identifiers")
    yield "Browse", read.toggle_browser
    yield "Back", read.toggle_browser


def study_actions(window):
    yield "Enter Study", lambda: window.switch.setCurrentIndex(1)
    yield (
        "Run the example",
        lambda: (window.study.state.configure(classifiers=("logistic",)), window.study.state.run()),
    )
    tabs = window.study.tabs
    for index in range(tabs.count()):
        yield f"Tab {tabs.tabText(index)}", lambda index=index: tabs.setCurrentIndex(index)


def report(window, listed):
    for title, act in listed:
        block, took = longest_block(window, act)
        print(
            f"  {title:28} pause {block:5.0f} ms{' OVER' * (block > LONGEST_MS):5} done in {took:5.2f} s",
            flush=True,
        )


def run(data: Path):
    with tempfile.TemporaryDirectory() as temporary, open_window() as (application, window):
        for slices, findings in ((300, 200), (3000, 2000)):
            print(f"{slices:,} slices, {findings:,} findings")
            folder = write_long_series(Path(temporary) / str(slices), slices, number=slices)
            report(window, actions(window, folder, Path(temporary), findings))
            times = []
            for step in range(300):
                start = time.perf_counter()
                window.read.session.step(1 if step // 100 % 2 else -1)
                application.processEvents()
                times.append(1000 * (time.perf_counter() - start))
            slow = np.percentile(times, 95)
            outcome = "within" if slow <= FRAME_MS else "OVER"
            print(
                f"  Scrolling with the overlay: median {np.median(times):.1f} ms, 95% {slow:.1f} ms ({outcome} a frame)"
            )
        print("Study")
        report(window, study_actions(window))
