"""Each interaction of the reading room against one 60 Hz frame; and memory over many series."""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import FRAME_MS, write_long_series
from benchmarks.window import open_window, wait_until
from viewer.imaging.slabs import Slab
from viewer.imaging.windowing import Window


def run(data: Path):
    with tempfile.TemporaryDirectory() as temporary, open_window() as (application, window):
        root, read = Path(temporary), window.read

        def opened(folder):
            start = time.perf_counter()
            window.open_paths([folder])
            wait_until(application, lambda: not window.tasks.busy)
            return time.perf_counter() - start

        def timed(title, act):
            times = []
            for step in range(200):
                start = time.perf_counter()
                act(step, 1 if step // 50 % 2 else -1)
                application.processEvents()
                times.append(1000 * (time.perf_counter() - start))
            slow = np.percentile(times, 95)
            print(
                f"  {title}: 95th percentile {slow:.1f} ms ({'within' if slow <= FRAME_MS else 'OVER'} a frame)"
            )

        def lay_out(layout):
            read.set_layout(layout)
            wait_until(application, lambda: not window.tasks.busy)
            application.processEvents()

        print(f"600 slices of 512×512 open in {opened(write_long_series(root / 'a', 600)):.1f} s")
        for layout in ("single", "planes", "compare"):
            lay_out(layout)
            if layout == "compare":
                opened(write_long_series(root / "b", 600, number=2))
            for slab in (None, Slab("MIP", 10)):
                read.session.set_slab(slab)
                name = f"{layout}, {slab or 'no slab'}"
                timed(f"{name}: scrolling", lambda _, way: read.session.step(way))
                timed(
                    f"{name}: windowing", lambda step, _: read.session.set_window(Window(1500 + step, -600))
                )
                if layout == "planes":
                    for view in read.views.reformats:
                        timed(f"{name}: scrolling the {view.plane}", lambda _, way, view=view: view.step(way))
                    timed(
                        f"{name}: crosshair",
                        lambda _, way: read.session.set_point(read.session.point + way * np.array([1, 1, 0])),
                    )
        lay_out("single")
        print(f"3,000 slices open in {opened(write_long_series(root / 'long', 3000, number=3)):.1f} s")
        assert read.session.series.loaded.sum() == 3000
        memory = []
        for number in range(50):
            opened(write_long_series(root / f"s{number}", 60, number=10 + number))
            memory.append(psutil.Process().memory_info().rss / 2**20)
        print(
            f"50 series of 30 MiB in turn: {memory[4]:.0f} MiB after the 5th, {memory[-1]:.0f} MiB after the 50th"
        )
