"""One classifier on one training set: the work that a worker process does."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewer.arrays import Indices, Inputs, Values
from viewer.learning.cases import fit_calibration, pool
from viewer.learning.folds import assign_folds
from viewer.learning.roc import auc_of
from viewer.opinion.card import Calibration

# Halves are large enough to calibrate from once there are this many rows.
_ROWS_FOR_TWO_INNER_FOLDS = 1000


@dataclass(frozen=True, eq=False)
class Fit:
    classifier: str
    seed: int
    class_weights: bool
    inputs: Inputs
    labels: Indices
    patients: Indices
    groups: Indices
    test_inputs: Inputs
    # The pool sizes to calibrate for, by a split inside the training set; none skips that.
    pool_sizes: tuple[int, ...] = ()
    mixed: bool = False


class Fitted(NamedTuple):
    test_scores: Values
    calibrations: dict[int, Calibration]
    inner_auc: float


def fit_and_score(job: Fit) -> Fitted:
    from viewer.learning.classifiers import fit_classifier

    def scores(training: NDArray[np.bool_] | slice, inputs: Inputs) -> Values:
        present, labels = np.unique(job.labels[training], return_inverse=True)
        out = np.zeros((len(inputs), job.labels.max() + 1))
        if len(present) == 1:
            out[:, present] = 1
        elif len(inputs):
            out[:, present] = fit_classifier(
                job.classifier, job.inputs[training], labels, job.seed, job.class_weights
            ).predict_proba(inputs)
        return out

    test_scores = scores(slice(None), job.test_inputs)
    if not job.pool_sizes:
        return Fitted(test_scores, {}, np.nan)
    count = 2 if len(job.labels) >= _ROWS_FOR_TWO_INNER_FOLDS else 3
    folds = assign_folds(job.labels, job.groups, count, job.seed)
    inner = np.empty((len(job.labels), test_scores.shape[1]))
    for fold in np.unique(folds):
        inner[folds == fold] = scores(folds != fold, job.inputs[folds == fold])
    calibrations = {
        size: fit_calibration(pool(job.labels, job.patients, inner, size, job.mixed))
        for size in job.pool_sizes
    }
    return Fitted(test_scores, calibrations, auc_of(job.labels, inner))


def fit_and_export(job: Fit) -> bytes:
    from viewer.learning.classifiers import fit_classifier
    from viewer.learning.onnx_export import to_onnx

    classifier = fit_classifier(job.classifier, job.inputs, job.labels, job.seed, job.class_weights)
    return to_onnx(classifier, job.inputs.shape[1])
