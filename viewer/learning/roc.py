"""ROC curves, AUC, and how sure we can be of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtr
from scipy.stats import rankdata

from viewer.arrays import Indices, Values
from viewer.learning.cases import FEW_PATIENTS, VERY_FEW_PATIENTS, Cases, patients_by_class
from viewer.opinion.card import Estimate, RocCurve, classes_against_rest

Flags = NDArray[np.bool_]

Z_95 = 1.959963984540054
RESAMPLES = 1000
_RESAMPLES_AT_ONCE = 50
_CURVE_POINTS = 400


def roc_points(positive: Flags, scores: Values) -> tuple[Values, Values, Values]:
    """(thresholds, false and true positive rates) of "score ≥ threshold", thresholds descending."""
    values, tie = np.unique(-scores, return_inverse=True)
    hits, misses = (
        np.cumsum(np.bincount(tie[side], minlength=len(values))) for side in (positive, ~positive)
    )
    return -values, misses / max(misses[-1], 1), hits / max(hits[-1], 1)


def roc_curve(cases: Cases, label: int) -> RocCurve:
    """Thinned for drawing and for a model's card."""
    points = roc_points(cases.labels == label, cases.scores[:, label])
    kept = np.unique(np.linspace(0, len(points[0]) - 1, _CURVE_POINTS).round().astype(int))
    return RocCurve(*(axis[kept].round(6).tolist() for axis in points))


def nearest_point(
    cases: Cases, label: int, false_rate: float, true_rate: float
) -> tuple[float, float, float]:
    """The (threshold, false positive rate, true positive rate) on the curve nearest to a point."""
    thresholds, false_rates, true_rates = roc_points(cases.labels == label, cases.scores[:, label])
    at = np.hypot(false_rates - false_rate, true_rates - true_rate).argmin()
    return float(thresholds[at]), float(false_rates[at]), float(true_rates[at])


def usual_point(cases: Cases, label: int) -> tuple[float, float, float]:
    """The point on the curve nearest to where the calibrated answers stand."""
    positive, called = cases.labels == label, cases.predicted == label
    return nearest_point(
        cases, label, *(called[side].sum() / max(side.sum(), 1) for side in (~positive, positive))
    )


def placements(positive: Flags, scores: Values) -> tuple[Values, Values]:
    """DeLong's components: the share of the other class that each case outranks correctly."""
    ranks = rankdata(scores)
    of_positives = (ranks[positive] - rankdata(scores[positive])) / (~positive).sum()
    of_negatives = 1 - (ranks[~positive] - rankdata(scores[~positive])) / positive.sum()
    return of_positives, of_negatives


def auc_of(labels: Indices, scores: Values) -> float:
    """With more than two classes, the mean of each class against the rest. NaN if one is absent."""
    if len(np.unique(labels)) < scores.shape[1]:
        return np.nan
    return float(
        np.mean(
            [placements(labels == k, scores[:, k])[0].mean() for k in classes_against_rest(scores.shape[1])]
        )
    )


def estimate_auc(cases: Cases) -> Estimate:
    """DeLong's interval for independent cases of two classes; otherwise a bootstrap over patients.

    Both are too narrow for small classes, which get DeLong's on the logit scale, or else Wilson's.
    """
    auc = auc_of(cases.labels, cases.scores)
    if np.isnan(auc):
        return Estimate(np.nan, np.nan, np.nan)
    fewest = min(patients_by_class(cases.labels, cases.patients, cases.class_count))
    # An AUC varies at most as a proportion of its smallest class does.
    cautious = wilson(auc, fewest)
    if fewest < VERY_FEW_PATIENTS:
        return cautious
    if uses_delong(cases):
        error = _delong_error(*placements(cases.labels == 0, cases.scores[:, 0]))
        low, high = max(auc - Z_95 * error, 0.0), min(auc + Z_95 * error, 1.0)
        if fewest < FEW_PATIENTS and 0 < auc < 1:
            low, high = expit(logit(auc) + np.array([-Z_95, Z_95]) * error / (auc * (1 - auc))).tolist()
        estimate = Estimate(auc, low, high)
    else:
        estimate = percentile_estimate(auc, _resampled_aucs(cases))
    # A perfect separation has no variance, yet is no certainty.
    return estimate if estimate.high - estimate.low > 1e-9 else cautious


def one_against_rest(cases: Cases, label: int) -> Cases:
    def two(values: Values) -> Values:
        return np.column_stack([values[:, label], 1 - values[:, label]])

    others = (cases.labels != label).astype(np.intp)
    return replace(cases, labels=others, scores=two(cases.scores), probabilities=two(cases.probabilities))


def wilson(share: float, count: float) -> Estimate:
    if not count or np.isnan(share):
        return Estimate(np.nan, np.nan, np.nan)
    pull = Z_95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    margin = Z_95 * float(np.sqrt(share * (1 - share) / count + pull / count / 4)) / (1 + pull)
    return Estimate(share, max(centre - margin, 0.0), min(centre + margin, 1.0))


def compare_aucs(first: Cases, second: Cases) -> tuple[Estimate, float]:
    """The difference in AUC on the same cases, and its two-sided p-value."""
    difference = auc_of(first.labels, first.scores) - auc_of(second.labels, second.scores)
    if uses_delong(first):
        a, b = (placements(cases.labels == 0, cases.scores[:, 0]) for cases in (first, second))
        error = _delong_error(a[0] - b[0], a[1] - b[1])
    else:
        error = float(np.nanstd(_resampled_aucs(first) - _resampled_aucs(second), ddof=1))
    if error < 1e-12:
        return Estimate(difference, np.nan, np.nan), 1.0 if difference == 0 else np.nan
    p_value = float(2 * ndtr(-abs(difference) / error))
    return Estimate(difference, difference - Z_95 * error, difference + Z_95 * error), p_value


@lru_cache(maxsize=4)
def roc_band(cases: Cases, label: int) -> tuple[Values, Values, Values]:
    """(false positive rates, low, high): the pointwise 95% band, by a bootstrap over patients."""
    grid = np.linspace(0, 1, 101)
    curves = [
        np.interp(grid, np.r_[0, miss.cumsum() / miss.sum()], np.r_[0, hit.cumsum() / hit.sum()])
        for hits, misses in _resampled_counts(cases, label)
        for hit, miss in zip(hits, misses, strict=True)
        if hit.any() and miss.any()
    ]
    low, high = np.percentile(curves or [grid], [2.5, 97.5], axis=0)
    return grid, low, high


def uses_delong(cases: Cases) -> bool:
    return (
        cases.class_count == 2 and cases.independent and int(np.bincount(cases.labels, minlength=2).min()) > 1
    )


def patient_resamples(patients: Indices) -> Iterator[Values]:
    """Batches of (resamples, cases) weights. The same patients always get the same resamples."""
    names, member = np.unique(patients, return_inverse=True)
    random = np.random.default_rng(0)
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        drawn = random.integers(len(names), size=(_RESAMPLES_AT_ONCE, len(names)))
        yield np.array([np.bincount(draw, minlength=len(names)) for draw in drawn], np.float64)[:, member]


def percentile_estimate(value: float, resampled: Values) -> Estimate:
    resampled = resampled[np.isfinite(resampled)]
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist() if resampled.size else (np.nan, np.nan)
    return Estimate(value, min(value, low), max(value, high))


def _delong_error(of_positives: Values, of_negatives: Values) -> float:
    return float(np.sqrt(sum(side.var(ddof=1) / len(side) for side in (of_positives, of_negatives))))


def _resampled_counts(cases: Cases, label: int) -> Iterator[tuple[Values, Values]]:
    """Batches of the weights of positives and of negatives at each score, descending."""
    order = np.argsort(-cases.scores[:, label], kind="stable")
    ties = np.flatnonzero(np.diff(cases.scores[order, label], prepend=np.inf))
    positive = cases.labels[order] == label
    for weights in patient_resamples(cases.patients[order]):
        yield (
            np.add.reduceat(weights * positive, ties, axis=1),
            np.add.reduceat(weights * ~positive, ties, axis=1),
        )


# One choice is compared with many.
@lru_cache(maxsize=4)
def _resampled_aucs(cases: Cases) -> Values:
    def of_class(label: int) -> Values:
        batches = [
            (misses * (hits.cumsum(axis=1) - hits / 2)).sum(axis=1) / (hits.sum(axis=1) * misses.sum(axis=1))
            for hits, misses in _resampled_counts(cases, label)
        ]
        return np.concatenate(batches)

    with np.errstate(invalid="ignore"):
        return np.asarray(
            np.mean([of_class(label) for label in classes_against_rest(cases.class_count)], axis=0)
        )
