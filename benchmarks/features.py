"""The 34 features of one ROI against mahotas's 13, from Python and from the command line."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import mahotas
import numpy as np

from benchmarks.common import real_or_phantom, side_by_side, verdict
from viewer.imaging.rect import Rect
from viewer.imaging.series import load_series
from viewer.imaging.sheet import save_sheet
from viewer.texture.features import measure_texture

BATCH = 20_000


def run(data: Path):
    with real_or_phantom(data / "series" / "covid-p002") as folder:
        series = load_series(folder)
        image, random = series.image(len(series) // 2), np.random.default_rng(0)
        rects = [Rect(x, y, 32, 32) for x, y in random.integers(120, 360, (20, 2)).tolist()]
        # The peer is handed ready levels; we start from the slice.
        levels = [(measure_texture(image, rect, "paper").grey - 1).astype(np.uint8) for rect in rects]

        def haralick():
            return [mahotas.features.haralick(grey, return_mean=True) for grey in levels]

        seconds = side_by_side(
            {
                "ours": lambda: [measure_texture(image, rect, "paper") for rect in rects],
                "mahotas": haralick,
            },
            rounds=9,
            calls={"ours": 50, "mahotas": 1},
        )
        ours, peer = (seconds[name] / len(rects) for name in ("ours", "mahotas"))
        print(
            f"32×32 paper ROI: {ours * 1e6:.1f} µs; mahotas {peer * 1e3:.2f} ms; {verdict(peer / ours, 100)}"
        )
        for count in (1, BATCH):
            places = random.integers(120, 360, (count, 2)).tolist()
            rows = [
                {
                    "image": series.stack.frames[k % len(series)].path.resolve(),
                    "x": x,
                    "y": y,
                    "width": 32,
                    "height": 32,
                }
                for k, (x, y) in enumerate(places)
            ]
            with tempfile.TemporaryDirectory() as temporary:
                save_sheet(table := Path(temporary) / "rois.csv", list(rows[0]), rows)
                command = [sys.executable, "-m", "viewer", "features", table, "--recipe", "paper"]
                took, peer = side_by_side(
                    {
                        "ours": partial(subprocess.run, command, check=True, capture_output=True),
                        "mahotas": haralick,
                    },
                    rounds=5,
                    calls={"ours": 1, "mahotas": 10},
                ).values()
            ratio = f"; mahotas's calls alone, {verdict(count * peer / len(levels) / took, 50)}" * (count > 1)
            print(f"`groundglass features` on {count:,} ROIs, start-up included: {took:.2f} s{ratio}")
