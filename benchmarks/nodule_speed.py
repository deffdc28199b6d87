"""Outline, features and three opinions: in batch against PyRadiomics, and during a drag in the window."""

import logging
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import FRAME_MS, side_by_side, verdict
from benchmarks.window import open_window, send_mouse, wait_until
from training import lidc
from viewer.opinion.consult import opinion_on, read_rectangle
from viewer.opinion.library import NODULE_MODELS, find_model
from viewer.opinion.model import load_model

MOVES = 300


def batch(nodules):
    import SimpleITK
    from radiomics import featureextractor

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    extractor = featureextractor.RadiomicsFeatureExtractor(force2D=True, additionalInfo=False)
    extractor.enableFeatureClassByName("shape", False)
    extractor.enableFeatureClassByName("shape2D")
    given = [
        [SimpleITK.GetImageFromArray(array) for array in (n.roi.image.pixels, n.consensus.astype(np.uint8))]
        for n in nodules
    ]
    models = [load_model(find_model(name)) for name in NODULE_MODELS]

    def ours():
        for nodule in nodules:
            # A new image each time: outlines are remembered.
            image = replace(nodule.roi.image)
            for model in models:
                opinion_on(model, read_rectangle(model, image, nodule.roi.rect))

    def theirs():
        for image, mask in given:
            extractor.execute(image, mask)

    own, peer = (1000 * s / len(nodules) for s in side_by_side({"ours": ours, "theirs": theirs}, 3).values())
    print(
        f"Per nodule: {own:.2f} ms; PyRadiomics's features alone, given the mask, {peer:.2f} ms; {verdict(peer / own, 4)}"
    )


def drag(folder):
    from PySide6.QtCore import QEvent

    with open_window() as (application, window):
        read = window.read
        window.open_paths([folder])
        wait_until(application, lambda: not window.tasks.busy)
        read.desk.set_tool("nodule")
        frames = read.session.series.stack.frames
        for name, (x, y), side in (
            ("000135.dcm", (208, 207), 24),
            ("000071.dcm", (345, 328), 44),
            ("000071.dcm", (325, 305), 84),
        ):
            read.session.go_to(next(k for k, frame in enumerate(frames) if frame.path.name == name))
            send_mouse(read.viewport, QEvent.Type.MouseButtonPress, x, y)
            times, outlined = [], 0
            for move in range(MOVES):
                times.append(
                    send_mouse(read.viewport, QEvent.Type.MouseMove, x + side - move % 5, y + side - move % 3)
                )
                outlined += read.nodules.outline is not None
            start = time.perf_counter()
            send_mouse(read.viewport, QEvent.Type.MouseButtonRelease, x + side, y + side)
            wait_until(application, lambda: not window.tasks.busy)
            slow = np.percentile(times, 95)
            print(
                f"{side}×{side}: median {np.median(times):.1f} ms, 95th percentile {slow:.1f} ms "
                f"({'within' if slow <= FRAME_MS else 'OVER'} a frame; {outlined} of {MOVES} outlined); "
                f"volume {1000 * (time.perf_counter() - start):.0f} ms after release"
            )
            read.session.undo()


def run(data: Path):
    batch(lidc.nodules(data / "cohorts")[::10])
    drag(data / "series" / "lidc-0003")
