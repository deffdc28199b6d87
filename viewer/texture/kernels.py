"""The feature formulas, on levels that count from 1. A level of 0 is outside the mask.

All compiled callers of these kernels live in this file: Numba's disk cache notices changes only in
a function's own file. Outputs are in the order of `catalogue.FEATURES`.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from viewer.arrays import Values

Levels = NDArray[np.uint16]
Counts = NDArray[np.int32]

GLGCM_COUNT, GLCM_COUNT, HISTOGRAM_COUNT = 15, 13, 6
FEATURE_COUNT = GLGCM_COUNT + GLCM_COUNT + HISTOGRAM_COUNT
# (rows, columns) to the neighbour at 0°, 45°, 90° and 135°.
DIRECTIONS = ((0, 1), (1, -1), (1, 0), (1, 1))

_N_LOG_N = np.array([0.0, *(n * math.log2(n) for n in range(1, 2048))])
_kernel = njit(cache=True, nogil=True, error_model="numpy")


@_kernel
def _n_log_n(count: int) -> float:
    return float(_N_LOG_N[count]) if count < _N_LOG_N.size else count * math.log2(count)


@_kernel
def _entropy(total: int, sum_n_log_n: float) -> float:
    return (_n_log_n(total) - sum_n_log_n) / total


@_kernel
def _distribution(counts: Counts, total: int) -> tuple[float, float, float, float]:
    """Mean, variance, entropy and Σ count² of a histogram indexed by value."""
    first = 0
    squares = 0
    logs = 0.0
    for value in range(counts.size):
        count = int(counts[value])
        first += value * count
        squares += count * count
        logs += _n_log_n(count)
    mean = first / total
    spread = 0.0
    for value in range(counts.size):
        spread += counts[value] * (value - mean) ** 2
    return mean, spread / total, _entropy(total, logs), float(squares)


@_kernel
def _drain(matrix: Counts, cells: NDArray[np.uint32], used: int) -> tuple[float, float]:
    """Σ count² and Σ count·log count over the cells that occur, leaving the matrix zeroed.

    A small ROI touches few of a 256×256 matrix's cells; this never visits the others.
    """
    squares = 0
    logs = 0.0
    for k in range(used):
        count = int(matrix[cells[k]])
        matrix[cells[k]] = 0
        squares += count * count
        logs += _n_log_n(count)
    return float(squares), logs


@_kernel
def _closeness(differences: Counts, total: int) -> tuple[float, float]:
    """Σ d² p and Σ p / (1 + d²)."""
    inertia = 0.0
    moment = 0.0
    for d in range(differences.size):
        if differences[d]:
            inertia += float(differences[d]) * d * d
            moment += differences[d] / (1.0 + d * d)
    return inertia / total, moment / total


@_kernel
def _glcm_direction(
    grey: Levels, top: int, down: int, across: int, matrix: Counts, cells: NDArray[np.uint32], out: Values
) -> None:
    rows, columns = grey.shape
    side = np.uint32(top + 1)
    sums = np.zeros(2 * top + 1, np.int32)
    differences = np.zeros(top + 1, np.int32)
    pairs = 0
    start, stop = max(0, -across), columns - max(0, across)
    for row in range(rows - down):
        here, there = grey[row, start:stop], grey[row + down, start + across : stop + across]
        for k in range(here.size):
            low, high = np.uint32(min(here[k], there[k])), np.uint32(max(here[k], there[k]))
            if low:
                # One cell stands for (i, j) and (j, i); row 0 is the diagonal.
                difference = np.uint32(high - low)
                cell = np.uint32(difference * side + low)
                matrix[cell] += 1
                cells[pairs] = cell
                pairs += 1
                sums[np.uint32(low + high)] += 1
                differences[difference] += 1
    if pairs == 0:
        out[:] = np.nan
        return
    diagonal_squares = 0.0
    for level in range(top + 1):
        diagonal_squares += float(matrix[level]) ** 2
    squares, logs = _drain(matrix, cells, pairs)
    sum_mean, sum_variance, sum_entropy, _ = _distribution(sums, pairs)
    dissimilarity, difference_variance, difference_entropy, _ = _distribution(differences, pairs)
    contrast, inverse_moment = _closeness(differences, pairs)
    # In a symmetric matrix, var(i + j) = 2σ² + 2 cov and E[(i − j)²] = 2σ² − 2 cov.
    variance = (sum_variance + contrast) / 4
    out[0] = (squares + diagonal_squares) / (2.0 * pairs * pairs)
    out[1] = (sum_variance - contrast) / (4 * variance) if variance > 0 else np.nan
    # An unequal pair is shared between two cells, which adds one bit.
    out[2] = _entropy(pairs, logs) + (pairs - differences[0]) / pairs
    out[3] = contrast
    out[4] = inverse_moment
    out[5] = sum_mean
    out[6] = sum_entropy
    out[7] = sum_variance
    out[8] = variance
    out[9] = dissimilarity
    out[10] = contrast
    out[11] = difference_variance
    out[12] = difference_entropy


@_kernel
def _glcm(grey: Levels, top: int, matrix: Counts, cells: NDArray[np.uint32], out: Values) -> None:
    for direction in range(len(DIRECTIONS)):
        down, across = DIRECTIONS[direction]
        _glcm_direction(grey, top, down, across, matrix, cells, out[direction])


@_kernel
def _histogram(counts: Counts, total: int, out: Values) -> None:
    mean, variance, entropy, squares = _distribution(counts, total)
    third = 0.0
    fourth = 0.0
    for level in range(counts.size):
        cubed = counts[level] * (level - mean) ** 3
        third += cubed
        fourth += cubed * (level - mean)
    out[0] = entropy
    out[1] = squares / total / total
    out[2] = mean
    out[3] = math.sqrt(variance)
    out[4] = fourth / total / (variance * variance) - 3 if variance > 0 else np.nan
    out[5] = third / total / (variance * math.sqrt(variance)) if variance > 0 else np.nan


@_kernel
def _glgcm(
    grey: Levels, gradient: Levels, top: int, matrix: Counts, cells: NDArray[np.uint32], out: Values
) -> Counts:
    """Also returns the grey histogram, which is the matrix's marginal."""
    side = np.uint32(top + 1)
    greys = np.zeros(top + 1, np.int32)
    gradients = np.zeros(top + 1, np.int32)
    differences = np.zeros(top + 1, np.int32)
    total = 0
    products = 0
    for row in range(grey.shape[0]):
        for column in range(grey.shape[1]):
            i, j = np.uint32(grey[row, column]), np.uint32(gradient[row, column])
            cell = np.uint32(j * side + i)
            matrix[cell] += 1
            cells[total] = cell
            total += 1
            greys[i] += 1
            gradients[j] += 1
            differences[np.uint32(max(i, j) - min(i, j))] += 1
            products += int(np.int64(i * j))
    squares, logs = _drain(matrix, cells, total)
    grey_mean, grey_variance, grey_entropy, grey_squares = _distribution(greys, total)
    gradient_mean, gradient_variance, gradient_entropy, gradient_squares = _distribution(gradients, total)
    small = 0.0
    for level in range(1, gradients.size):
        if gradients[level]:
            small += gradients[level] / (level * level)
    spread = math.sqrt(grey_variance * gradient_variance)
    out[0] = small / total
    out[1] = gradient_variance + gradient_mean * gradient_mean
    out[2] = grey_squares / total
    out[3] = gradient_squares / total
    out[4] = squares / total / total
    out[5] = grey_mean
    out[6] = gradient_mean
    out[7] = math.sqrt(grey_variance)
    out[8] = math.sqrt(gradient_variance)
    out[9] = (products / total - grey_mean * gradient_mean) / spread if spread > 0 else np.nan
    out[10] = grey_entropy
    out[11] = gradient_entropy
    out[12] = _entropy(total, logs)
    out[13], out[14] = _closeness(differences, total)
    return greys


@_kernel
def all_features(grey: Levels, gradient: Levels, top: int) -> Values:
    """(ROIs, 34) from (ROIs, rows, columns) of unmasked levels, none of them above `top`."""
    out = np.empty((grey.shape[0], FEATURE_COUNT))
    matrix = np.zeros((top + 1) * (top + 1), np.int32)
    cells = np.empty(grey.shape[1] * grey.shape[2], np.uint32)
    directions = np.empty((len(DIRECTIONS), GLCM_COUNT))
    for roi in range(grey.shape[0]):
        greys = _glgcm(grey[roi], gradient[roi], top, matrix, cells, out[roi])
        _glcm(grey[roi], top, matrix, cells, directions)
        for k in range(GLCM_COUNT):
            total = directions[0, k] + directions[1, k] + directions[2, k] + directions[3, k]
            out[roi, GLGCM_COUNT + k] = total / 4
        _histogram(greys, cells.size, out[roi, GLGCM_COUNT + GLCM_COUNT :])
    return out


def glcm_by_direction(levels: NDArray[np.integer], mask: NDArray[np.bool_] | None = None) -> Values:
    """(4 directions, 13 features) of one slice; NaN for a direction without a pair."""
    grey = _masked(levels, mask)
    top = int(grey.max())
    out = np.empty((len(DIRECTIONS), GLCM_COUNT))
    _glcm(grey, top, np.zeros((top + 1) ** 2, np.int32), np.empty(grey.size, np.uint32), out)
    return out


def histogram_features(levels: NDArray[np.integer], mask: NDArray[np.bool_] | None = None) -> Values:
    """The 6 features, of levels with any number of dimensions."""
    counts = np.bincount(_masked(levels, mask).ravel()).astype(np.int32)
    counts[0] = 0
    out = np.empty(HISTOGRAM_COUNT)
    _histogram(counts, int(counts.sum()), out)
    return out


def _masked(levels: NDArray[np.integer], mask: NDArray[np.bool_] | None) -> Levels:
    inside = levels if mask is None else levels[mask]
    if inside.size and not 1 <= inside.min() <= inside.max() <= 4096:
        raise ValueError("levels must lie between 1 and 4096")
    return np.ascontiguousarray(levels if mask is None else np.where(mask, levels, 0), np.uint16)
