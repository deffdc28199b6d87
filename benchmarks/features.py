"""The 34 features of one ROI against mahotas's 13, from Python and from the command line."""

import subprocess
import sys
import tempfile
from pathlib import Path

import mahotas
import numpy as np

from benchmarks.common import real_or_phantom, side_by_side, verdict
from viewer.imaging.rect import Rect
from viewer.imaging.series import load_series
from viewer.imaging.sheet import save_sheet
from viewer.texture.features import measure_texture

BATCH = 20_000


def time_command(series, count, random, peer):
    """(the command's seconds, the peer's), in turns."""
    rows = [
        {"image": series.stack.frames[k % len(series)].path.resolve(), **Rect(x, y, 32, 32)._asdict()}
        for k, (x, y) in enumerate(random.integers(120, 360, (count, 2)).tolist())
    ]
    with tempfile.TemporaryDirectory() as temporary:
        save_sheet(table := Path(temporary) / "rois.csv", list(rows[0]), rows)
        command = [sys.executable, "-m", "viewer", "features", table, "--recipe", "paper"]

        def ours():
            with table.with_name("features.csv").open("w") as out:
                subprocess.run(command, check=True, stdout=out, stderr=subprocess.DEVNULL)

        return side_by_side({"ours": ours, "mahotas": peer}, 7, {"ours": 1, "mahotas": 10}).values()


def measure(folder):
    series, random = load_series(folder), np.random.default_rng(0)
    image = series.image(len(series) // 2)
    rects = [Rect(x, y, 32, 32) for x, y in random.integers(120, 360, (20, 2)).tolist()]
    # The peer is handed ready levels; we start from the slice.
    levels = [(measure_texture(image, rect, "paper").grey - 1).astype(np.uint8) for rect in rects]

    def haralick():
        return [mahotas.features.haralick(grey, return_mean=True) for grey in levels]

    seconds = side_by_side(
        {"ours": lambda: [measure_texture(image, rect, "paper") for rect in rects], "mahotas": haralick},
        rounds=9,
        calls={"ours": 50, "mahotas": 1},
    )
    ours, peer = (each / len(rects) for each in seconds.values())
    print(f"  32×32 paper ROI: {ours * 1e6:.1f} µs; mahotas {peer * 1e3:.2f} ms; {verdict(peer / ours, 100)}")
    for count in (1, BATCH):
        took, beside = time_command(series, count, random, haralick)
        # mahotas's time swings twofold with the state of the heap, so its better figure counts.
        best = count * min(peer, beside / len(levels))
        ratio = f"; mahotas's calls alone {best:.0f} s; {verdict(best / took, 50)}" * (count > 1)
        print(f"  `groundglass features` on {count:,} ROIs, start-up included: {took:.2f} s{ratio}")


def run(data: Path):
    # Once it has freed a large block, glibc stops mapping mahotas's matrices afresh: the peer at its best.
    bytearray(2**24)
    for name in ("lidc-0003", "covid-p002"):
        with real_or_phantom(data / "series" / name) as folder:
            print(name)
            measure(folder)
