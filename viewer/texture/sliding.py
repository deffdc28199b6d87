"""Running sums over a sliding window. Only what enters and leaves the window is visited.

`cells` is a flattened stack of images, `width` wide. A window is a list of offsets into it, counted
from the window's top-left pixel, so it can take different pixels from different images.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from viewer.arrays import Values
from viewer.imaging.image import Mask

Cells = NDArray[np.uint16]
Offsets = NDArray[np.uint32]

_kernel = njit(cache=True, nogil=True, error_model="numpy")


class Window(NamedTuple):
    offsets: Offsets
    # What a step drops and takes up, counted from before the step.
    leaving: Offsets
    entering: Offsets


def stepping(offsets: NDArray[np.integer], step: int) -> Window:
    here = offsets.ravel().astype(np.uint32)
    there = here + np.uint32(step)
    return Window(here, np.setdiff1d(here, there), np.setdiff1d(there, here))


@_kernel
def slide_values(cells: Cells, width: int, terms: Values, window: Window, wanted: Mask, out: Values) -> None:
    """Σ terms[cell] of each wanted window, in reading order. `window` steps down, a whole row at once."""
    rows, columns = wanted.shape
    values = np.empty(cells.size)
    for k in range(cells.size):
        values[k] = terms[cells[k]]
    totals = np.zeros(columns)
    for offset in window.offsets:
        first = values[offset:]
        for column in range(columns):
            totals[column] += first[column]
    done = np.uint64(0)
    for row in range(rows):
        for k in range(window.leaving.size if row else 0):
            before = (row - 1) * width
            old, new = values[before + window.leaving[k] :], values[before + window.entering[k] :]
            for column in range(columns):
                totals[column] += new[column] - old[column]
        for column in range(columns):
            if wanted[row, column]:
                out[done] = totals[column]
                done += np.uint64(1)


@_kernel
def slide_counts(
    cells: Cells,
    width: int,
    bins: Cells,
    starts: NDArray[np.uint32],
    gains: NDArray[np.int64],
    unit: float,
    window: Window,
    wanted: Mask,
    out: Values,
) -> None:
    """A sum over the histogram of bins[cell] in each wanted window. `window` steps to the right.

    A bin's count begins at `starts`, and raising a count from c adds gains[c] units to the sum.
    """
    rows, columns = wanted.shape
    offsets, leaving, entering = window
    binned = np.empty(cells.size, np.uint16)
    for k in range(cells.size):
        binned[k] = bins[cells[k]]
    counts = starts.copy()
    one = np.uint32(1)
    done = np.uint64(0)
    for row in range(rows):
        column = 0
        while column < columns:
            if not wanted[row, column]:
                column += 1
                continue
            at = np.uint64(row * width + column)
            total = 0
            for k in range(offsets.size):
                new = binned[at + offsets[k]]
                total += gains[counts[new]]
                counts[new] += one
            while True:
                out[done] = total * unit
                done += one
                column += 1
                if column == columns or not wanted[row, column]:
                    break
                for k in range(leaving.size):
                    old, new = binned[at + leaving[k]], binned[at + entering[k]]
                    fewer = np.uint32(counts[old] - one)
                    counts[old] = fewer
                    count = counts[new]
                    counts[new] = count + one
                    total += gains[count] - gains[fewer]
                at += one
            for k in range(offsets.size):
                old = binned[at + offsets[k]]
                counts[old] = starts[old]
