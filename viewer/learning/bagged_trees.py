"""Bagged, fully grown CART trees with the Gini criterion.

They are nine tenths of a study's time in scikit-learn, which sorts every feature again at every node
of every tree. Here the features are sorted once for the whole ensemble, and splits keep that order.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from viewer.arrays import Inputs, Values

Rows = NDArray[np.uint32]
Whole = NDArray[np.int64]

TREES = 100
LEAF = -1
_kernel = njit(cache=True, nogil=True, error_model="numpy")


class Tree(NamedTuple):
    """By node. A row goes to `left` if its `feature` is at most `threshold`, and else to `left` + 1."""

    feature: Whole
    threshold: Inputs
    left: Whole
    # (nodes, classes): the share of each class among the node's rows.
    shares: Values


@_kernel
def _best_cut(
    values: Inputs, rows: Rows, labels: Rows, weights: Whole, totals: Whole, below: Whole
) -> tuple[float, int]:
    """The purity of the best split of sorted `rows`, and how many of them go left (0: no split).

    Minimising Gini impurity is maximising Σ count² / size, summed over both sides.
    """
    below[:] = 0
    size, squares_above = 0, 0
    for total in totals:
        size += total
        squares_above += total * total
    best, best_count, size_below, squares_below = 0.0, 0, 0, 0
    for at in range(rows.size - 1):
        row = rows[at]
        label, weight = labels[row], weights[row]
        squares_below += weight * (2 * below[label] + weight)
        squares_above -= weight * (2 * (totals[label] - below[label]) - weight)
        below[label] += weight
        size_below += weight
        size_above = size - size_below
        purity = (float(squares_below) * size_above + float(squares_above) * size_below) / (
            size_below * size_above
        )
        if purity > best and values[row] < values[rows[at + 1]]:
            best, best_count = purity, at + 1
    return best, best_count


@_kernel
def _partition(rows: Rows, goes_left: NDArray[np.uint8], spare: Rows) -> None:
    """Stable, and without a branch that the processor would mispredict."""
    lefts, rights = np.uint32(0), np.uint32(0)
    for row in rows:
        rows[lefts], spare[rights] = row, row
        lefts = np.uint32(lefts + goes_left[row])
        rights = np.uint32(rights + 1 - goes_left[row])
    for at in range(rights):
        rows[lefts + at] = spare[at]


@_kernel
def _grow(
    columns: Inputs, order: Rows, labels: Rows, weights: Whole, features: Whole, classes: int
) -> tuple[Whole, Inputs, Whole, Values]:
    """`order` is (features, rows drawn), each sorted by its feature; ties go to the first of `features`."""
    most = 2 * order.shape[1]
    feature, threshold, left = np.full(most, LEAF), np.zeros(most, np.float32), np.zeros(most, np.int64)
    shares, starts, stops = np.zeros((most, classes)), np.zeros(most, np.int64), np.full(most, order.shape[1])
    totals, below = np.zeros(classes, np.int64), np.zeros(classes, np.int64)
    goes_left, spare = np.zeros(labels.size, np.uint8), np.zeros(labels.size, np.uint32)
    node, nodes = 0, 1
    while node < nodes:
        start, stop = starts[node], stops[node]
        totals[:] = 0
        for row in order[0, start:stop]:
            totals[labels[row]] += weights[row]
        size, is_pure = totals.sum(), False
        for label in range(classes):
            shares[node, label] = totals[label] / size
            is_pure |= totals[label] == size
        best, cut = 0.0, 0
        for candidate in features[: 0 if is_pure else features.size]:
            purity, count = _best_cut(
                columns[candidate], order[candidate, start:stop], labels, weights, totals, below
            )
            if purity > best:
                best, cut, feature[node] = purity, start + count, candidate
        if cut:
            values, rows = columns[feature[node]], order[feature[node]]
            low, high = values[rows[cut - 1]], values[rows[cut]]
            middle = np.float32(low / 2 + high / 2)
            threshold[node], left[node] = middle if middle < high else low, nodes
            for at in range(start, stop):
                goes_left[rows[at]] = at < cut
            for each in features:
                _partition(order[each, start:stop], goes_left, spare)
            starts[nodes], stops[nodes], starts[nodes + 1], stops[nodes + 1] = start, cut, cut, stop
            nodes += 2
        node += 1
    return feature[:nodes].copy(), threshold[:nodes].copy(), left[:nodes].copy(), shares[:nodes].copy()


@_kernel
def _leaves(inputs: Inputs, feature: Whole, threshold: Inputs, left: Whole) -> Whole:
    leaves = np.empty(inputs.shape[0], np.int64)
    for row in range(inputs.shape[0]):
        node = 0
        while feature[node] != LEAF:
            node = left[node] + (inputs[row, feature[node]] > threshold[node])
        leaves[row] = node
    return leaves


class BaggedTrees:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.trees: list[Tree] = []

    def fit(self, inputs: Inputs, labels: NDArray[np.intp], sample_weight: Values) -> None:
        """Each tree's bootstrap sample draws rows in proportion to `sample_weight`."""
        random, chances = np.random.default_rng(self.seed), sample_weight / sample_weight.sum()
        self.fit_samples(inputs, labels, random.multinomial(len(labels), chances, TREES))

    def fit_samples(self, inputs: Inputs, labels: NDArray[np.intp], samples: Whole) -> None:
        """`samples` is (trees, rows): how often each row was drawn."""
        columns, random = np.ascontiguousarray(inputs.T), np.random.default_rng(self.seed)
        order, classes = (
            np.argsort(columns, axis=1, kind="stable").astype(np.uint32),
            labels.astype(np.uint32),
        )
        self.trees = []
        for weights in samples:
            drawn = np.compress((weights > 0).take(order).ravel(), order).reshape(len(columns), -1)
            features = random.permutation(len(columns))
            self.trees.append(Tree(*_grow(columns, drawn, classes, weights, features, int(labels.max()) + 1)))

    def predict_proba(self, inputs: Inputs) -> Values:
        inputs = np.ascontiguousarray(inputs)
        votes = (tree.shares[_leaves(inputs, tree.feature, tree.threshold, tree.left)] for tree in self.trees)
        return np.asarray(sum(votes) / len(self.trees))
