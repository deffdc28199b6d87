"""Every command of the window, on a usual series and on one ten times as long: its longest pause, and its time."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import FRAME_MS, write_long_series
from benchmarks.window import longest_block, open_window
from viewer.findings.finding import Finding
from viewer.imaging.marks import Mark
from viewer.imaging.phantom import Phantom
from viewer.imaging.rect import Rect

LONGEST_MS = 100
# Actions that are quicker than both are only counted.
SHOWN_MS, SHOWN_SECONDS = 40, 0.5
# These would end the run, leave the series or need the network.
LEFT_OUT = ("Quit", "Open", "VGG16", "Study workspace")
# A report of 2,000 findings is no job for a reader; `commands` times long ones.
REPORTS = ("Copy the report", "Save the report", "Export DICOM", "Export NIfTI")


def answer_file_dialogs(out):
    """Saving takes the suggested name; opening takes the table that was saved."""
    from PySide6.QtWidgets import QFileDialog

    QFileDialog.getSaveFileName = lambda _, __, name, *___: (str(out / Path(name).name), "")
    QFileDialog.getOpenFileName = lambda *_: (str(out / "findings.csv"), "")
    QFileDialog.getOpenFileNames = lambda *_: ([str(path) for path in out.glob("*/*.dcm")], "")
    QFileDialog.getExistingDirectory = lambda *_: str(out)


def menu_commands(window, left_out):
    """Each from the same state: one view, on the selected finding, with no dialog open."""
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QDialog

    read = window.read

    def leaves(menu):
        for action in menu.actions():
            if action.text() and not action.text().startswith(left_out):
                yield from leaves(action.menu()) if action.menu() else [action]

    def put_back():
        for dialog in window.findChildren(QDialog):
            dialog.close()
        if read.browser.isVisible():
            read.toggle_browser()
        read.analyst.set_blind(False)
        read.maps.show("")
        read.views.stop_cine()
        read.set_layout("single")
        read.session.select(next(iter(read.session.findings)))

    # Exports come before imports, which read them.
    commands = [action for menu in window.menus.values() for action in leaves(menu)]
    for action in sorted(commands, key=lambda action: action.text().startswith("Import")):
        longest_block(window, put_back)
        if action.text() == "Cine":
            QTimer.singleShot(300, read.views.stop_cine)
        if action.isEnabled():
            yield action.text(), action.trigger


def first_steps(window, folder):
    read, session = window.read, window.read.session

    def draw(kind, *square):
        session.select(None)
        session.go_to(len(session.series) // 2)
        session.set_draft(Mark(kind, Phantom().square_at(*square)))
        session.commit_draft()

    yield "Open", lambda: window.open_paths([folder])
    yield "Draw an opacity", lambda: draw("opacity", 88, 42, 26)
    yield "Reasons", lambda: read.details.setCurrentWidget(read.reasons)
    yield "Draw a nodule", lambda: draw("nodule", -72, -36, 18)
    yield "Find opacities", read.find_opacities
    yield "Accept a suggestion", read.finder.accept


def many_findings(window, count):
    read, random = window.read, np.random.default_rng(0)
    places = list(read.session.findings.places().items())
    drawn = (
        (places[random.integers(len(places))], random.integers(100, 400, 2).tolist()) for _ in range(count)
    )
    findings = [Finding(digest, Rect(*at, 20, 20), place) for (digest, place), at in drawn]
    yield f"Take in {count:,} imported findings", partial(read.exchange.take_imported, (findings, []))
    yield "Pool them", lambda: read.analyst.set_pooling(True)
    yield "Stop pooling", lambda: read.analyst.set_pooling(False)
    yield from menu_commands(window, LEFT_OUT + REPORTS)


def study_actions(window):
    yield "Enter Study", lambda: window.switch.setCurrentIndex(1)
    yield (
        "Run the example",
        lambda: (window.study.state.configure(classifiers=("logistic",)), window.study.state.run()),
    )
    tabs = window.study.tabs
    for index in range(tabs.count()):
        yield f"Tab {tabs.tabText(index)}", lambda index=index: tabs.setCurrentIndex(index)


def report(window, heading, listed):
    print(heading, flush=True)
    blocks = []
    for title, act in listed:
        block, took = longest_block(window, act)
        blocks.append(block)
        if block > SHOWN_MS or took > SHOWN_SECONDS:
            mark = " OVER" * (block > LONGEST_MS)
            print(f"  {title:44} pause {block:5.0f} ms{mark:5} done in {took:5.2f} s", flush=True)
    print(f"  {len(blocks)} actions: median pause {np.median(blocks):.0f} ms, longest {max(blocks):.0f} ms")


def scroll(application, read):
    read.session.set_slab(None)
    read.session.go_to(len(read.session.series) // 2)
    times = []
    for step in range(300):
        start = time.perf_counter()
        read.session.step(1 if step // 100 % 2 else -1)
        application.processEvents()
        times.append(1000 * (time.perf_counter() - start))
    slow = np.percentile(times, 95)
    outcome = "within" if slow <= FRAME_MS else "OVER"
    print(
        f"  Scrolling with the overlay: median {np.median(times):.1f} ms, 95% {slow:.1f} ms ({outcome} a frame)"
    )


def run(data: Path):
    for slices, findings in ((300, 200), (3000, 2000)):
        with tempfile.TemporaryDirectory() as temporary, open_window() as (application, window):
            answer_file_dialogs(Path(temporary))
            folder = write_long_series(Path(temporary) / "scans" / "ct", slices, number=slices)
            # Or saving a finding would wait for the disk to take all those files.
            for path in folder.iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            report(window, f"{slices:,} slices", first_steps(window, folder))
            report(window, "Every menu command", menu_commands(window, LEFT_OUT))
            report(window, f"And with {findings:,} findings", many_findings(window, findings))
            scroll(application, window.read)
            report(window, "Study", study_actions(window))
