"""From a folder to a sorted HU volume, against SimpleITK; and the window's memory and first image."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import real_or_phantom, side_by_side, verdict
from benchmarks.window import open_window, wait_until
from viewer.imaging import dicom_frames
from viewer.imaging.series import load_series


def with_simpleitk(folder):
    import SimpleITK

    reader = SimpleITK.ImageSeriesReader()
    reader.SetFileNames(reader.GetGDCMSeriesFileNames(str(folder)))
    return reader.Execute()


def with_groundglass(folder):
    # Nothing is remembered from the round before.
    dicom_frames._describe_once.cache_clear()
    return load_series(folder).volume


def in_the_window(folder):
    with open_window() as (application, window):
        memory = psutil.Process().memory_info
        idle, seen, over = memory().rss, [], threading.Event()

        def watch():
            while not over.wait(0.001):
                seen.append(memory().rss)

        threading.Thread(target=watch).start()
        start = time.perf_counter()
        window.open_paths([folder])
        wait_until(application, lambda: window.read.session.image is not None)
        application.processEvents()
        first = time.perf_counter() - start
        wait_until(application, lambda: not window.tasks.busy)
        whole = time.perf_counter() - start
        time.sleep(0.05)
        over.set()
        ratio = (max(seen) - idle) / (2 * window.read.session.series.volume.size)
        print(
            f"  in the window: first image after {first * 1e3:.0f} ms, all after {whole * 1e3:.0f} ms; peak memory "
            f"{ratio:.2f}× the int16 volume (target 1.5×: {'met' if ratio <= 1.5 else 'MISSED'})"
        )


def run(data: Path):
    import SimpleITK

    for name in ("lidc-0003", "covid-p002"):
        with real_or_phantom(data / "series" / name) as folder:
            assert np.array_equal(
                SimpleITK.GetArrayFromImage(with_simpleitk(folder)), with_groundglass(folder)
            )
            contestants = {"ours": lambda: with_groundglass(folder), "peer": lambda: with_simpleitk(folder)}
            ours, peer = side_by_side(contestants, rounds=9).values()
            print(
                f"{folder.name}: {ours * 1e3:.0f} ms; SimpleITK {peer * 1e3:.0f} ms; {verdict(peer / ours, 3)}",
                flush=True,
            )
            subprocess.run([sys.executable, "-m", "benchmarks.loading", folder], check=True)


if __name__ == "__main__":
    in_the_window(Path(sys.argv[1]))
