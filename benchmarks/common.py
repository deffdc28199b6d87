import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from viewer.imaging.demo import phantom_dataset, write_phantom
from viewer.imaging.phantom import Phantom

FRAME_MS = 1000 / 60


def write_long_series(folder: Path, slices, size=512, number=1, **tags):
    """The phantom's slices over and over, 0.6 mm apart, as real DICOM files."""
    datasets = _phantom_datasets(size)
    folder.mkdir(parents=True)
    for index in range(slices):
        dataset = datasets[index * len(datasets) // slices]
        dataset.update(
            {"SeriesInstanceUID": f"1.2.{number}", "SOPInstanceUID": f"1.2.{number}.{index}"} | tags
        )
        dataset.InstanceNumber, dataset.ImagePositionPatient[2] = index, round(0.6 * index, 1)
        dataset.save_as(folder / f"{index}.dcm", enforce_file_format=True)
    return folder


@cache
def _phantom_datasets(size):
    phantom = Phantom(size=size, step_mm=12)
    return [phantom_dataset(phantom, index) for index in range(len(phantom.z_mm))]


def side_by_side(contestants, rounds, calls=1, clock=time.perf_counter):
    """Median seconds per call of each, taking turns so that all meet the same machine."""
    times = {name: [] for name in contestants}
    for round_ in range(rounds + 1):
        for name, call in contestants.items():
            count = calls[name] if isinstance(calls, dict) else calls
            start = clock()
            for _ in range(count):
                call()
            if round_:
                times[name].append((clock() - start) / count)
    return {name: float(np.median(each)) for name, each in times.items()}


def verdict(ratio, target):
    return f"{ratio:.1f}× (target {target}×: {'met' if ratio >= target else 'MISSED'})"


@contextmanager
def real_or_phantom(folder: Path):
    if folder.is_dir():
        yield folder
        return
    print(f"{folder} is absent: using the phantom.")
    with tempfile.TemporaryDirectory() as temporary:
        write_phantom(Path(temporary) / "phantom", Phantom())
        yield Path(temporary) / "phantom"
