"""From a mouse move to repainted features and opinion, against the usual libraries with no painting."""

import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import FRAME_MS, real_or_phantom, verdict
from benchmarks.window import open_window, send_mouse, wait_until

MOVES = 300
PROPERTIES = ("contrast", "dissimilarity", "homogeneity", "ASM", "correlation", "variance", "entropy")


def peer():
    """Seven scikit-image features of the paper's 32×32 ROI, then 100 bagged scikit-learn trees."""
    from skimage.feature import graycomatrix, graycoprops
    from skimage.transform import resize
    from sklearn.ensemble import BaggingClassifier

    random = np.random.default_rng(0)
    trees = BaggingClassifier(n_estimators=100).fit(random.random((2000, 7)), random.integers(2, size=2000))

    def answer(patch):
        small = resize(patch.astype(float), (32, 32), order=1, anti_aliasing=False)
        grey = np.minimum(256 * (small - small.min()) / np.ptp(small), 255).astype(np.uint8)
        matrix = graycomatrix(grey, [1], np.arange(4) * np.pi / 4, 256, symmetric=True, normed=True)
        return trees.predict_proba([[graycoprops(matrix, name).mean() for name in PROPERTIES]])

    return answer


def run(data: Path):
    from PySide6.QtCore import QEvent

    from viewer.opinion import consult

    answer = peer()
    # Large rectangles would mostly be refused early. The slow case is the one to time, so the site
    # check runs but its refusal is ignored.
    check_site = consult.check_site

    def lenient(*arguments, **options):
        try:
            check_site(*arguments, **options)
        except consult.InputError:
            return

    consult.check_site = lenient
    with real_or_phantom(data / "series" / "covid-p002") as folder, open_window() as (application, window):
        read = window.read
        window.open_paths([folder])
        wait_until(application, lambda: not window.tasks.busy)
        print(f"{window.width()}×{window.height()} window on Qt's {application.platformName()} platform")

        send = partial(send_mouse, read.viewport)
        for side in (16, 32, 64, 128):
            ours, theirs, answered = [], [], 0
            x, y = 380 - side // 2, 290 - side // 2
            send(QEvent.Type.MouseButtonPress, x, y)
            for move in range(MOVES):
                ours.append(send(QEvent.Type.MouseMove, x + side - move % 5, y + side - move % 3))
                answered += read.analyst.opinion.probabilities is not None
                if move % 10 == 0:
                    start = time.perf_counter()
                    answer(read.session.image.pixels[read.session.draft.rect.slices])
                    theirs.append(1000 * (time.perf_counter() - start))
            release = send(QEvent.Type.MouseButtonRelease, x + side, y + side)
            slow, usual = np.percentile(ours, 95), np.median(theirs)
            print(
                f"{side}×{side}: median {np.median(ours):.1f} ms, 95th percentile {slow:.1f} ms "
                f"({'within' if slow <= FRAME_MS else 'OVER'} a frame; {answered} of {MOVES} scored; saving "
                f"{release:.0f} ms); peer {usual:.1f} ms; {verdict(usual / np.median(ours), 3)}"
            )
            read.session.undo()
