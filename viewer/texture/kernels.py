"""The feature formulas, on levels that count from 1. A level of 0 is outside the mask.

Every feature is a formula of a few sums over pixels or over pairs of neighbours. A rectangle takes
those sums from its histograms, here; a map keeps them running as its window slides, in `sliding`.

All compiled callers of these kernels live in this file: Numba's disk cache notices changes only in
a function's own file. Features are numbered in the order of `catalogue.FEATURES`.
"""

import math

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from viewer.arrays import Indices, Values

Levels = NDArray[np.uint16]
Counts = NDArray[np.int32]

GLGCM_COUNT, GLCM_COUNT, HISTOGRAM_COUNT = 15, 13, 6
FIRST_GLCM, FIRST_HISTOGRAM = GLGCM_COUNT, GLGCM_COUNT + GLCM_COUNT
FEATURE_COUNT = FIRST_HISTOGRAM + HISTOGRAM_COUNT
# (rows, columns) to the neighbour at 0°, 45°, 90° and 135°.
DIRECTIONS = ((0, 1), (1, -1), (1, 0), (1, 1))

# Sums are indexed [quantity, term]. A pixel is (grey i, gradient j) and a pair (grey i, grey j);
# the quantities are i, j, i + j, |i − j| and the matrix's cell.
GREY, GRADIENT, SUM, GAP, CELL = range(5)
# The last two terms are summed over a histogram's counts, the others over the values.
LINEAR, SQUARE, CUBE, FOURTH, CLOSENESS, SMALLNESS, NONZERO, COUNT_SQUARE, COUNT_LOG = range(9)
SUMS_SHAPE = (CELL + 1, COUNT_LOG + 1)

# Logarithms are whole multiples of this, so that a running sum of them never drifts.
LOG_STEP = 2.0**-42
_N_LOG_N = np.array([0.0, *(round(n * math.log2(n) / LOG_STEP) * LOG_STEP for n in range(1, 4096))])
_kernel = njit(cache=True, nogil=True, error_model="numpy")
# Helpers get no Python entry point, and are compiled once rather than once per constant argument.
_helper = register_jitable(error_model="numpy")
_inlined = register_jitable(error_model="numpy", forceinline=True)


@_inlined
def _n_log_n(count: int) -> float:
    return float(_N_LOG_N[np.uint32(count)]) if count < _N_LOG_N.size else count * math.log2(count)


@_inlined
def _term(term: int, x: float) -> float:
    if term == LINEAR:
        return x
    if term in (SQUARE, COUNT_SQUARE):
        return x * x
    if term == CUBE:
        return x * x * x
    if term == FOURTH:
        return x * x * x * x
    if term == CLOSENESS:
        return 1 / (1 + x * x)
    if term == SMALLNESS:
        return 1 / (x * x) if x else 0.0
    if term == NONZERO:
        return 1.0 if x else 0.0
    return _n_log_n(int(x))


@_kernel
def term_table(term: int, size: int) -> Values:
    """The term of 0, 1, 2 and so on."""
    out = np.empty(size)
    for x in range(size):
        out[x] = _term(term, float(x))
    return out


@_inlined
def _entropy(s: Values, quantity: int, n: int) -> float:
    return float((_n_log_n(n) - s[quantity, COUNT_LOG]) / n)


@_inlined
def _moments(s: Values, quantity: int, n: int) -> tuple[float, float, float]:
    """The second to fourth central moments. Moving the sums to the nearest level first is exact."""
    s1, s2, s3, s4 = s[quantity, LINEAR], s[quantity, SQUARE], s[quantity, CUBE], s[quantity, FOURTH]
    c = np.rint(s1 / n)
    m1 = (s1 - c * n) / n
    m2 = (s2 - c * (2 * s1 - c * n)) / n
    m3 = (s3 - c * (3 * s2 - c * (3 * s1 - c * n))) / n
    m4 = (s4 - c * (4 * s3 - c * (6 * s2 - c * (4 * s1 - c * n)))) / n
    return m2 - m1 * m1, m3 - m1 * (3 * m2 - 2 * m1 * m1), m4 - m1 * (4 * m3 - m1 * (6 * m2 - 3 * m1 * m1))


@_inlined
def _variance(s: Values, quantity: int, n: int) -> float:
    return _moments(s, quantity, n)[0]


@_inlined
def _ratio(above: float, below: float) -> float:
    return above / below if below > 0 else np.nan


@_inlined
def _glgcm_feature(k: int, s: Values, n: int) -> float:
    value: float
    match k:
        case 0:
            value = s[GRADIENT, SMALLNESS] / n
        case 1:
            value = s[GRADIENT, SQUARE] / n
        case 2 | 3:
            value = s[GREY + k - 2, COUNT_SQUARE] / n
        case 4:
            value = s[CELL, COUNT_SQUARE] / (n * n)
        case 5 | 6:
            value = s[GREY + k - 5, LINEAR] / n
        case 7 | 8:
            value = math.sqrt(_variance(s, GREY + k - 7, n))
        case 9:
            products = (s[GREY, SQUARE] + s[GRADIENT, SQUARE] - s[GAP, SQUARE]) / 2
            covariance = (n * products - s[GREY, LINEAR] * s[GRADIENT, LINEAR]) / (n * n)
            value = _ratio(covariance, math.sqrt(_variance(s, GREY, n) * _variance(s, GRADIENT, n)))
        case 10 | 11:
            value = _entropy(s, GREY + k - 10, n)
        case 12:
            value = _entropy(s, CELL, n)
        case 13:
            value = s[GAP, SQUARE] / n
        case _:
            value = s[GAP, CLOSENESS] / n
    return value


@_inlined
def _glcm_feature(k: int, s: Values, n: int) -> float:
    """One cell stands for (i, j) and (j, i), and the diagonal's squared counts are summed twice."""
    value: float
    match k:
        case 0:
            value = s[CELL, COUNT_SQUARE] / (2 * n * n)
        case 1:
            # In a symmetric matrix, var(i + j) = 2σ² + 2 cov and E[(i − j)²] = 2σ² − 2 cov.
            together, apart = _variance(s, SUM, n), s[GAP, SQUARE] / n
            value = _ratio(together - apart, together + apart)
        case 2:
            # An unequal pair is shared between two cells, which adds one bit.
            value = _entropy(s, CELL, n) + s[GAP, NONZERO] / n
        case 3 | 10:
            value = s[GAP, SQUARE] / n
        case 4:
            value = s[GAP, CLOSENESS] / n
        case 5:
            value = s[SUM, LINEAR] / n
        case 6:
            value = _entropy(s, SUM, n)
        case 7:
            value = _variance(s, SUM, n)
        case 8:
            value = (_variance(s, SUM, n) + s[GAP, SQUARE] / n) / 4
        case 9:
            value = s[GAP, LINEAR] / n
        case 11:
            value = _variance(s, GAP, n)
        case _:
            value = _entropy(s, GAP, n)
    return value


@_inlined
def _histogram_feature(k: int, s: Values, n: int) -> float:
    value: float
    match k:
        case 0:
            value = _entropy(s, GREY, n)
        case 1:
            value = s[GREY, COUNT_SQUARE] / (n * n)
        case 2:
            value = s[GREY, LINEAR] / n
        case 3:
            value = math.sqrt(_variance(s, GREY, n))
        case 4:
            variance, _, fourth = _moments(s, GREY, n)
            value = _ratio(fourth, variance * variance) - 3
        case _:
            variance, third, _ = _moments(s, GREY, n)
            value = _ratio(third, variance * math.sqrt(variance))
    return value


@_kernel
def add_feature(feature: int, slots: Indices, sums: Values, n: int, out: Values) -> None:
    """Adds the feature of each column of `sums`, whose rows are the [quantity, term] in `slots`."""
    s = np.zeros(SUMS_SHAPE)
    flat = s.reshape(-1)
    for column in range(out.size):
        for row in range(slots.size):
            flat[np.uint32(slots[row])] = sums[row, column]
        if feature < FIRST_GLCM:
            out[column] += _glgcm_feature(feature, s, n)
        elif feature < FIRST_HISTOGRAM:
            out[column] += _glcm_feature(feature - FIRST_GLCM, s, n)
        else:
            out[column] += _histogram_feature(feature - FIRST_HISTOGRAM, s, n)


@register_jitable(error_model="numpy", fastmath={"reassoc"})
def _tally(counts: Counts, s: Values, quantity: int) -> None:
    """The sums that every histogram needs."""
    linear = square = count_square = count_log = 0.0
    for value in range(counts.size):
        count = counts[value]
        linear += count * _term(LINEAR, float(value))
        square += count * _term(SQUARE, float(value))
        count_square += _term(COUNT_SQUARE, float(count))
    for value in range(counts.size):
        count_log += _n_log_n(counts[value])
    s[quantity, LINEAR], s[quantity, SQUARE] = linear, square
    s[quantity, COUNT_SQUARE], s[quantity, COUNT_LOG] = count_square, count_log


@register_jitable(error_model="numpy", fastmath={"reassoc"}, forceinline=True)
def _tally_term(counts: Counts, s: Values, quantity: int, term: int) -> None:
    total = 0.0
    for value in range(counts.size):
        total += counts[value] * _term(term, float(value))
    s[quantity, term] = total


@_helper
def _drain(matrix: Counts, cells: NDArray[np.uint32], used: int, s: Values) -> None:
    """The sums over the cells that occur, leaving the matrix zeroed.

    A small ROI touches few of a 256×256 matrix's cells; this never visits the others.
    """
    squares = 0
    logs = 0.0
    for k in range(used):
        count = int(matrix[cells[k]])
        matrix[cells[k]] = 0
        squares += count * count
        logs += _n_log_n(count)
    s[CELL, COUNT_SQUARE], s[CELL, COUNT_LOG] = squares, logs


@_helper
def _tally_pairs(
    grey: Levels, top: int, down: int, across: int, matrix: Counts, cells: NDArray[np.uint32], s: Values
) -> int:
    rows, columns = grey.shape
    side = np.uint32(top + 1)
    sums = np.zeros(2 * top + 1, np.int32)
    gaps = np.zeros(top + 1, np.int32)
    pairs = 0
    start, stop = max(0, -across), columns - max(0, across)
    for row in range(rows - down):
        here, there = grey[row, start:stop], grey[row + down, start + across : stop + across]
        for k in range(here.size):
            low, high = np.uint32(min(here[k], there[k])), np.uint32(max(here[k], there[k]))
            if low:
                # Row 0 is the diagonal.
                gap = np.uint32(high - low)
                cell = np.uint32(gap * side + low)
                matrix[cell] += 1
                cells[np.uint32(pairs)] = cell
                pairs += 1
                sums[np.uint32(low + high)] += 1
                gaps[gap] += 1
    diagonal_squares = 0
    for level in range(top + 1):
        diagonal_squares += np.int64(matrix[level]) * matrix[level]
    _drain(matrix, cells, pairs, s)
    s[CELL, COUNT_SQUARE] += diagonal_squares
    _tally(sums, s, SUM)
    _tally(gaps, s, GAP)
    _tally_term(gaps, s, GAP, CLOSENESS)
    s[GAP, NONZERO] = pairs - gaps[0]
    return pairs


@_kernel
def _glcm(grey: Levels, top: int, matrix: Counts, cells: NDArray[np.uint32], s: Values, out: Values) -> None:
    for direction in range(len(DIRECTIONS)):
        down, across = DIRECTIONS[direction]
        pairs = _tally_pairs(grey, top, down, across, matrix, cells, s)
        for k in range(GLCM_COUNT):
            out[direction, k] = _glcm_feature(k, s, pairs) if pairs else np.nan


@_kernel
def _histogram(greys: Counts, total: int, s: Values, out: Values) -> None:
    _tally(greys, s, GREY)
    _tally_term(greys, s, GREY, CUBE)
    _tally_term(greys, s, GREY, FOURTH)
    for k in range(HISTOGRAM_COUNT):
        out[k] = _histogram_feature(k, s, total)


@_helper
def _glgcm_and_histogram(
    grey: Levels,
    gradient: Levels,
    top: int,
    matrix: Counts,
    cells: NDArray[np.uint32],
    s: Values,
    out: Values,
) -> None:
    side = np.uint32(top + 1)
    greys = np.zeros(top + 1, np.int32)
    gradients = np.zeros(top + 1, np.int32)
    gaps = np.zeros(top + 1, np.int32)
    total = 0
    for row in range(grey.shape[0]):
        for column in range(grey.shape[1]):
            i, j = np.uint32(grey[row, column]), np.uint32(gradient[row, column])
            cell = np.uint32(j * side + i)
            matrix[cell] += 1
            cells[np.uint32(total)] = cell
            total += 1
            greys[i] += 1
            gradients[j] += 1
            gaps[np.uint32(max(i, j) - min(i, j))] += 1
    _drain(matrix, cells, total, s)
    _histogram(greys, total, s, out[FIRST_HISTOGRAM:])
    _tally(gradients, s, GRADIENT)
    _tally_term(gradients, s, GRADIENT, SMALLNESS)
    _tally_term(gaps, s, GAP, SQUARE)
    _tally_term(gaps, s, GAP, CLOSENESS)
    for k in range(GLGCM_COUNT):
        out[k] = _glgcm_feature(k, s, total)


@_kernel
def all_features(grey: Levels, gradient: Levels, top: int) -> Values:
    """(ROIs, 34) from (ROIs, rows, columns) of unmasked levels, none of them above `top`."""
    out = np.empty((grey.shape[0], FEATURE_COUNT))
    matrix = np.zeros((top + 1) * (top + 1), np.int32)
    cells = np.empty(grey.shape[1] * grey.shape[2], np.uint32)
    directions = np.empty((len(DIRECTIONS), GLCM_COUNT))
    s = np.zeros(SUMS_SHAPE)
    for roi in range(grey.shape[0]):
        _glgcm_and_histogram(grey[roi], gradient[roi], top, matrix, cells, s, out[roi])
        _glcm(grey[roi], top, matrix, cells, s, directions)
        for k in range(GLCM_COUNT):
            total = directions[0, k] + directions[1, k] + directions[2, k] + directions[3, k]
            out[roi, FIRST_GLCM + k] = total / 4
    return out


def glcm_by_direction(levels: NDArray[np.integer], mask: NDArray[np.bool_] | None = None) -> Values:
    """(4 directions, 13 features) of one slice; NaN for a direction without a pair."""
    grey = _masked(levels, mask)
    top = int(grey.max())
    out = np.empty((len(DIRECTIONS), GLCM_COUNT))
    matrix, cells = np.zeros((top + 1) ** 2, np.int32), np.empty(grey.size, np.uint32)
    _glcm(grey, top, matrix, cells, np.zeros(SUMS_SHAPE), out)
    return out


def histogram_features(levels: NDArray[np.integer], mask: NDArray[np.bool_] | None = None) -> Values:
    """The 6 features, of levels with any number of dimensions."""
    counts = np.bincount(_masked(levels, mask).ravel()).astype(np.int32)
    counts[0] = 0
    out = np.empty(HISTOGRAM_COUNT)
    _histogram(counts, int(counts.sum()), np.zeros(SUMS_SHAPE), out)
    return out


def _masked(levels: NDArray[np.integer], mask: NDArray[np.bool_] | None) -> Levels:
    inside = levels if mask is None else levels[mask]
    if inside.size and not 1 <= inside.min() <= inside.max() <= 4096:
        raise ValueError("levels must lie between 1 and 4096")
    return np.ascontiguousarray(levels if mask is None else np.where(mask, levels, 0), np.uint16)
