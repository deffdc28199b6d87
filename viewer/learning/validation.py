"""Cross-validation with scaling, ReliefF, the classifier and its calibration all inside the fold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewer.arrays import Indices, Values
from viewer.learning.cases import Cases, has_mixed_patients, pool
from viewer.learning.feature_sets import feature_sets
from viewer.learning.fitting import Fit, Fitted, fit_and_score
from viewer.learning.relieff import relieff_runs
from viewer.learning.settings import Settings
from viewer.learning.workers import Workers
from viewer.opinion.model import scale
from viewer.opinion.verdict import calibrated
from viewer.progress import Progress

# A rotation by 90°, 180° or 270° leaves all 34 features as they are, so it yields a copy of the row.
_ROTATIONS = 4


class Choice(NamedTuple):
    classifier: str
    feature_set: str


@dataclass(frozen=True, eq=False)
class Data:
    features: Values
    labels: Indices
    patients: Indices
    # What a split keeps together.
    groups: Indices

    def __getitem__(self, chosen: NDArray[np.bool_] | Indices) -> Data:
        return Data(*(array[chosen] for array in vars(self).values()))

    def job(self, classifier: str, members: Indices, test: Values, settings: Settings) -> Fit:
        """Train on these rows' `members` columns, scaled by their range alone."""
        features = self.features[:, members]
        low, high = features.min(axis=0), features.max(axis=0)
        inputs, test_inputs = scale(features, low, high), scale(test[:, members], low, high)
        return Fit(
            classifier,
            settings.seed,
            settings.class_weights,
            inputs,
            self.labels,
            self.patients,
            self.groups,
            test_inputs,
        )

    def as_published(self, rotate: bool = True) -> Data:
        """The leaking protocol's rows: smaller classes rotated, and every row its own patient."""
        largest = np.bincount(self.labels).argmax()
        rows = np.repeat(
            np.arange(len(self.labels)), np.where(rotate & (self.labels != largest), _ROTATIONS, 1)
        )
        each_alone = np.arange(len(rows))
        return Data(self.features[rows], self.labels[rows], each_alone, each_alone)


@dataclass(frozen=True, eq=False)
class Validated:
    """One choice's out-of-fold answers."""

    data: Data
    folds: Indices
    by_fold: list[Fitted]

    def scores(self) -> Values:
        scores = np.empty((len(self.folds), self.by_fold[0].test_scores.shape[1]))
        for fold, fitted in enumerate(self.by_fold):
            scores[self.folds == fold] = fitted.test_scores
        return scores

    def cases(self, size: int) -> Cases:
        """Each case is calibrated as its own training fold would have it, where that was fitted."""
        labels, patients = self.data.labels, self.data.patients
        cases = pool(labels, patients, self.scores(), size, has_mixed_patients(labels, patients))
        probabilities = cases.scores.copy()
        for fold, fitted in enumerate(self.by_fold):
            if size in fitted.calibrations:
                tested = self.folds[cases.rows] == fold
                probabilities[tested] = calibrated(cases.scores[tested], fitted.calibrations[size])
        return replace(cases, probabilities=probabilities)


def cross_validate(
    data: Data,
    folds: Indices,
    choices: Sequence[Choice],
    settings: Settings,
    workers: Workers,
    progress: Progress,
    pool_sizes: tuple[int, ...] = (),
) -> dict[Choice, Validated]:
    """Advances `progress` once per fold and choice."""
    count = folds.max() + 1
    mixed = has_mixed_patients(data.labels, data.patients)

    def jobs() -> Iterator[tuple[tuple[Choice, int], Fit]]:
        for fold in range(count):
            training, test = data[folds != fold], data.features[folds == fold]
            sets = {"all": np.arange(test.shape[1])}
            if settings.feature_sets != "all":
                weights = relieff_runs(training.features, training.labels, settings.seed, progress)
                sets = feature_sets(weights.mean(axis=0), settings.threshold)
            for choice in choices:
                job = training.job(choice.classifier, sets[choice.feature_set], test, settings)
                yield (choice, fold), replace(job, pool_sizes=pool_sizes, mixed=mixed)

    fitted = workers.run(fit_and_score, jobs())
    return {choice: Validated(data, folds, [fitted[choice, k] for k in range(count)]) for choice in choices}


def nested_best(validated: Sequence[Validated]) -> Validated:
    """In each fold, the answers of whichever choice did best inside that fold's training set."""
    candidates = zip(*(each.by_fold for each in validated), strict=True)
    return replace(validated[0], by_fold=[max(fits, key=lambda fit: fit.inner_auc) for fits in candidates])
