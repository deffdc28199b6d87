"""Tests of single features, and of a reader against the system."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from viewer.arrays import Indices, Values
from viewer.errors import InputError
from viewer.learning.cases import Cases
from viewer.learning.roc import Z_95, estimate_auc
from viewer.opinion.card import Estimate

_CALIBRATION_BINS = 10


class FeatureTest(NamedTuple):
    # Above 0.5: higher in the class than in the rest.
    auc: Estimate
    p_value: float
    # After Holm's correction for testing every feature.
    adjusted_p: float


class Agreement(NamedTuple):
    """System minus reader, with one pair per patient: ROIs of one patient are not independent."""

    pairs: int
    mean_difference: Estimate
    t: float
    p_value: float
    # Bland and Altman's 95% limits of agreement, over single ROIs.
    limits: tuple[float, float]
    means: Values
    differences: Values


def group_means(values: Values, groups: Indices) -> tuple[Values, Indices]:
    """Each group's mean along the first axis, and the first row of each."""
    _, first, member, counts = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    sums = np.zeros((len(first), *values.shape[1:]))
    np.add.at(sums, member, values)
    return (sums.T / counts).T, first


def single_feature_tests(
    features: Values, labels: Indices, patients: Indices, label: int
) -> list[FeatureTest]:
    """One class against the rest, on each patient's mean within a class: AUC and Wilcoxon's rank-sum test."""
    others = (labels != label).astype(np.intp)
    means, first = group_means(features, 2 * patients + others)
    others, patients = others[first], patients[first]
    p_values = np.array([stats.mannwhitneyu(mean[others == 0], mean[others == 1]).pvalue for mean in means.T])
    p_values = np.nan_to_num(p_values, nan=1.0)
    tests = []
    for mean, p_value, adjusted in zip(means.T, p_values.tolist(), holm(p_values).tolist(), strict=True):
        scores = np.column_stack([mean, -mean])
        tests.append(
            FeatureTest(
                estimate_auc(Cases(others, patients, scores, scores, first, first)), p_value, adjusted
            )
        )
    return tests


def holm(p_values: Values) -> Values:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def measurement_agreement(reader: Values, system: Values, patients: Indices) -> Agreement:
    """Rows where either is missing are left out."""
    both = np.isfinite(reader) & np.isfinite(system)
    differences = (system - reader)[both]
    per_patient, _ = group_means(differences, patients[both])
    if len(per_patient) < 2:
        raise InputError("Comparing measurements needs numbers in both columns for at least two patients.")
    mean, freedom = float(per_patient.mean()), len(per_patient) - 1
    error = float(per_patient.std(ddof=1)) / len(per_patient) ** 0.5
    t = mean / error if error else np.inf * mean if mean else 0.0
    margin = float(stats.t.ppf(0.975, freedom)) * error
    bias, spread = float(differences.mean()), Z_95 * float(differences.std(ddof=1))
    return Agreement(
        len(per_patient),
        Estimate(mean, mean - margin, mean + margin),
        t,
        float(2 * stats.t.sf(abs(t), freedom)),
        (bias - spread, bias + spread),
        (system + reader)[both] / 2,
        differences,
    )


def calibration_bins(cases: Cases, label: int) -> tuple[Values, Values, Indices]:
    """(mean probability, observed share, cases) in bins of equal count, as if classes were equally common."""
    probabilities = cases.probabilities[:, label]
    weights = 1 / np.bincount(cases.labels)[cases.labels]
    count = min(max(len(cases) // 20, 2), _CALIBRATION_BINS)
    edges = np.quantile(probabilities, np.arange(1, count) / count)
    bins = np.unique(np.searchsorted(edges, probabilities), return_inverse=True)[1]
    totals = np.bincount(bins, weights)
    stated, observed = (
        np.bincount(bins, weights * side) / totals for side in (probabilities, cases.labels == label)
    )
    return stated, observed, np.bincount(bins)
