import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from viewer.imaging.demo import write_phantom
from viewer.imaging.phantom import Phantom


def side_by_side(contestants, rounds, calls=1):
    """Median seconds per call of each, taking turns so that all meet the same machine."""
    times = {name: [] for name in contestants}
    for round_ in range(rounds + 1):
        for name, call in contestants.items():
            count = calls[name] if isinstance(calls, dict) else calls
            start = time.perf_counter()
            for _ in range(count):
                call()
            if round_:
                times[name].append((time.perf_counter() - start) / count)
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
