"""A stack's pixels in memory, readable while the rest is still loading."""

import os
import threading
from bisect import bisect_left
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np

from viewer.errors import InputError
from viewer.imaging.dicom_pixels import image_of, value_type
from viewer.imaging.image import MAX_VOLUME_BYTES, Image, Pixels
from viewer.imaging.incomplete import shortfall
from viewer.imaging.nifti import forget_nifti
from viewer.imaging.scan import scan_paths
from viewer.imaging.source import read_into
from viewer.imaging.stack import Stack
from viewer.progress import Progress

_MAX_THREADS = 8


class Series:
    """`volume` is (slices, rows, columns) in the stack's order; a slice is valid once `loaded`."""

    def __init__(self, stack: Stack) -> None:
        dtype = np.result_type(*{value_type(frame.tags) for frame in stack.frames})
        size = len(stack) * stack.shape[1] * stack.shape[2] * dtype.itemsize
        if size > MAX_VOLUME_BYTES:
            raise InputError(f"{stack.title} needs {size / 2**30:.0f} GiB; the limit for a series is 8 GiB.")
        self.stack = stack
        self.volume: Pixels = np.zeros(stack.shape, dtype)
        self.loaded = np.zeros(len(stack), bool)
        # Why a slice could not be read, by index.
        self.failures: dict[int, str] = {}
        # Loading spreads outwards from here; the window sets it to the slice on screen.
        self.focus = len(stack) // 2
        self._waiting = list(range(len(stack)))
        self._lock = threading.Lock()
        # An image remembers its padding and masks, so only the recent ones are kept.
        frames, volume = stack.frames, self.volume
        self._image = lru_cache(maxsize=16)(lambda index: image_of(frames[index], volume[index]))

    def __len__(self) -> int:
        return len(self.stack)

    @property
    def waiting(self) -> int:
        """How many slices have not been tried yet."""
        return len(self._waiting)

    def image(self, index: int) -> Image | None:
        return self._image(index) if self.loaded[index] else None

    def load(self, progress: Progress | None = None, on_slice: Callable[[int], None] | None = None) -> None:
        """Read every waiting slice, on all cores. After a cancel, a second call resumes."""
        progress = progress or Progress()
        progress.begin("Loading images", self.waiting)

        def work(_: int) -> None:
            while (index := self._take_nearest()) is not None:
                frame = self.stack.frames[index]
                try:
                    read_into(frame, self.volume[index])
                except InputError as error:
                    self.failures[index] = f"{frame.path.name}: {error}"
                else:
                    self.loaded[index] = True
                    if on_slice:
                        on_slice(index)
                progress.advance()

        threads = min(os.cpu_count() or 1, _MAX_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            # A future kept here would form a cycle with a cancel's traceback, and so keep the volume.
            list(pool.map(work, range(threads)))
        forget_nifti()

    def _take_nearest(self) -> int | None:
        with self._lock:
            waiting, focus = self._waiting, self.focus
            if not waiting:
                return None
            at = min(bisect_left(waiting, focus), len(waiting) - 1)
            if at and focus - waiting[at - 1] < waiting[at] - focus:
                at -= 1
            return waiting.pop(at)


def load_series(*paths: Path) -> Series:
    """The best stack under `paths`, whole: a damaged or truncated image raises `InputError`."""
    scan = scan_paths(paths)
    if count := shortfall(scan.stacks[0].tags):
        raise InputError(f"Only {count} images came from the PACS.")
    series = Series(scan.stacks[0])
    series.load()
    faults = list(map(str, scan.damaged()))
    if faults := [*faults, *series.failures.values()]:
        raise InputError("; ".join(faults))
    return series
