"""Scored cases: single ROIs, or a patient's ROIs pooled; and their calibration."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from viewer.arrays import Indices, Values
from viewer.opinion.card import Calibration
from viewer.opinion.verdict import log_scores

# How many of a patient's ROIs pool at most. Each gets its own calibration and evidence.
ONE_ROI, WHOLE_PATIENT = 1, 0
POOL_SIZES = (ONE_ROI, 2, 4, 8, 16, WHOLE_PATIENT)
_DRAWS_PER_PATIENT = 5
# A class with fewer is too small to trust; or to estimate even a variance from.
FEW_PATIENTS, VERY_FEW_PATIENTS = 30, 10


@dataclass(frozen=True, eq=False)
class Cases:
    """`scores` are the classifier's own and rank the cases; `probabilities` are calibrated and decide."""

    labels: Indices
    patients: Indices
    scores: Values
    probabilities: Values
    # A row of the cohort that belongs to each case, and how many were pooled.
    rows: Indices
    sizes: Indices

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: NDArray[np.bool_] | Indices) -> Cases:
        return Cases(*(array[chosen] for array in vars(self).values()))

    @property
    def class_count(self) -> int:
        return int(self.scores.shape[1])

    @property
    def predicted(self) -> Indices:
        """At even odds the classifier's own score decides, not the order of the classes."""
        return np.asarray((self.probabilities + 1e-9 * self.scores).argmax(axis=1))

    @property
    def independent(self) -> bool:
        return len(np.unique(self.patients)) == len(self)


def patients_by_class(labels: Indices, patients: Indices, class_count: int) -> list[int]:
    return [len(np.unique(patients[labels == k])) for k in range(class_count)]


def has_mixed_patients(labels: Indices, patients: Indices) -> bool:
    return len(np.unique(patients * (labels.max() + 1) + labels)) > len(np.unique(patients))


def pool_sizes(labels: Indices, patients: Indices) -> tuple[int, ...]:
    """Those that make sense for this cohort."""
    if has_mixed_patients(labels, patients):
        return (ONE_ROI, WHOLE_PATIENT) if labels.max() == 1 else (ONE_ROI,)
    most = np.bincount(patients).max()
    return tuple(size for size in POOL_SIZES if size < most or size in (ONE_ROI, WHOLE_PATIENT))


def pool(labels: Indices, patients: Indices, scores: Values, size: int, mixed: bool) -> Cases:
    """Cases of up to `size` ROIs by their mean score, not yet calibrated.

    Where patients mix two classes (`mixed`), a patient is positive if any ROI is, and takes the
    highest score: pooling by class would use the answer to form the question.
    """
    # Rounded, so that the last bits of arithmetic never rank two equal scores.
    scores = scores.round(12)
    if size == ONE_ROI:
        return Cases(labels, patients, scores, scores, np.arange(len(labels)), np.ones_like(labels))
    _, first, member, counts = np.unique(patients, return_index=True, return_inverse=True, return_counts=True)
    starts = np.cumsum(counts) - counts
    if mixed:
        worst = np.lexsort((-scores[:, 0], member))[starts]
        any_positive = labels[np.lexsort((labels, member))[starts]]
        return Cases(any_positive, patients[first], scores[worst], scores[worst], worst, counts)
    taken = counts if size == WHOLE_PATIENT else np.minimum(counts, size)
    wanted = np.arange(len(member)) - np.repeat(starts, counts) < np.repeat(taken, counts)
    random = np.random.default_rng(size)
    draws = 1 if size == WHOLE_PATIENT else _DRAWS_PER_PATIENT
    means = []
    for _ in range(draws):
        order = np.lexsort((random.random(len(member)), member))
        means.append(np.add.reduceat(scores[order] * wanted[:, None], starts) / taken[:, None])
    # Rounded, so that equal means tie whatever the order of their sum.
    rows, pooled = np.tile(first, draws), np.concatenate(means).round(12)
    return Cases(labels[rows], patients[rows], pooled, pooled, rows, np.tile(taken, draws))


def fit_calibration(cases: Cases) -> Calibration:
    """Platt's method for any number of classes, each weighing the same, on out-of-fold scores.

    Targets are softened by the number of patients, so a few cannot yield certainty. The slope
    cannot be negative: a classifier that does worse than chance gives even odds.
    """
    count = cases.class_count
    patients = np.array(patients_by_class(cases.labels, cases.patients, count))
    if patients.min() < FEW_PATIENTS:
        # Unequal softening favours the larger class. In a small cohort that is the class that the test fold
        # took fewer patients from, so the answers would be wrong more often than chance.
        patients[:] = patients.min()
    softened = (np.diag(patients) + 1) / (patients + count)[:, None]
    weights = 1 / np.bincount(cases.labels, minlength=count)[cases.labels] / count
    targets, logs = softened[cases.labels], log_scores(cases.scores)
    # Standardised for the optimiser: boosted scores span a tiny range.
    offsets = weights @ logs / weights.sum()
    centred = logs - offsets
    centred -= centred.mean(axis=1, keepdims=True)
    spread = max(float(np.sqrt(weights @ (centred**2).mean(axis=1))), 1e-6)
    centred /= spread

    def loss(parameters: Values) -> tuple[float, Values]:
        fitted = log_softmax(parameters[0] * centred + parameters[1:], axis=1)
        residual = weights[:, None] * (np.exp(fitted) - targets)
        gradient = np.array([(residual * centred).sum(), *residual.sum(axis=0)])
        return float(-weights @ (targets * fitted).sum(axis=1)), gradient

    bounds = [(0, None), *[(None, None)] * count]
    best = minimize(loss, np.zeros(count + 1), jac=True, method="L-BFGS-B", bounds=bounds).x
    slope = float(best[0] / spread)
    return Calibration(slope, (best[1:] - slope * offsets).tolist())
