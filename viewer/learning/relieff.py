"""ReliefF (Kononenko 1994): how well each feature tells a row from its nearest rows of other classes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import cpu_count
from numba import njit
from numpy.typing import NDArray

from viewer.arrays import Indices, Values
from viewer.opinion.model import scale
from viewer.progress import Progress

RUNS, ROWS_PER_RUN, NEIGHBOURS = 1000, 80, 10
# Rows between two looks at the cancel button.
_CHUNK = 256


@njit(cache=True, nogil=True, error_model="numpy")
def _contributions(columns: NDArray[np.float32], labels: Indices, classes: int, rows: Indices) -> Values:
    """(rows, features): mean difference to the nearest misses, less that to the nearest hits."""
    features, count = columns.shape
    out = np.zeros((rows.size, features))
    distance = np.empty(count, np.float32)
    nearest = np.empty((classes, NEIGHBOURS), np.intp)
    nearness = np.empty((classes, NEIGHBOURS), np.float32)
    for at, row in enumerate(rows):
        distance[:] = 0
        for column in columns:
            own = column[row]
            for other in range(count):
                distance[other] += abs(column[other] - own)
        distance[row] = np.inf
        nearness[:] = np.inf
        for other in range(count):
            label, place = labels[other], NEIGHBOURS - 1
            if distance[other] < nearness[label, place]:
                while place and distance[other] < nearness[label, place - 1]:
                    nearness[label, place] = nearness[label, place - 1]
                    nearest[label, place] = nearest[label, place - 1]
                    place -= 1
                nearness[label, place], nearest[label, place] = distance[other], other
        for label in range(classes):
            found = 0
            while found < NEIGHBOURS and nearness[label, found] < np.inf:
                found += 1
            weight = -1.0 if label == labels[row] else 1.0 / (classes - 1)
            for other in nearest[label, :found]:
                for k in range(features):
                    out[at, k] += weight * abs(columns[k, other] - columns[k, row]) / found
    return out


def row_contributions(features: Values, labels: Indices, rows: Indices, progress: Progress) -> Values:
    """ReliefF's weights are the mean of these over the rows that it samples."""
    columns = np.ascontiguousarray(scale(features, features.min(axis=0), features.max(axis=0)).T)
    present, dense = np.unique(labels, return_inverse=True)

    def chunk(start: int) -> Values:
        progress.check()
        return _contributions(columns, dense, len(present), rows[start : start + _CHUNK])

    with ThreadPoolExecutor(cpu_count()) as pool:
        return np.concatenate(list(pool.map(chunk, range(0, len(rows), _CHUNK))))


def relieff_runs(features: Values, labels: Indices, seed: int, progress: Progress | None = None) -> Values:
    """(runs, features). A row's neighbours are the same in every run, so they are found once."""
    draws = np.random.default_rng(seed).integers(len(labels), size=RUNS * ROWS_PER_RUN)
    rows, drawn = np.unique(draws, return_inverse=True)
    contributions = row_contributions(features, labels, rows, progress or Progress())
    return np.array([contributions[run].mean(axis=0) for run in drawn.reshape(RUNS, ROWS_PER_RUN)])
