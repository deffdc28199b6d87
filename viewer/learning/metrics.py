"""What a confusion matrix says, with intervals."""

import numpy as np

from viewer.arrays import Indices, Values
from viewer.learning.cases import Cases
from viewer.learning.roc import estimate_auc, patient_resamples, percentile_estimate, wilson
from viewer.opinion.card import Estimate
from viewer.opinion.verdict import is_decisive

METRIC_TITLES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "error": "Error",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "g_mean": "G-mean",
    "mcc": "MCC",
    "decisive": "Names a class",
    "decisive_accuracy": "…and is right",
}


def confusion_matrix(labels: Indices, predicted: Indices, count: int) -> Indices:
    """Rows are the truth, columns the answer."""
    return np.bincount(labels * count + predicted, minlength=count * count).reshape(count, count)


def confusion_metrics(matrices: Values | Indices) -> dict[str, Values]:
    """Of (..., K, K) matrices. The first of two classes is the positive one; more classes are each
    taken against the rest and averaged. What is undefined is NaN.
    """
    matrices = np.asarray(matrices, np.float64)
    hits = np.diagonal(matrices, axis1=-2, axis2=-1)
    actual, called = matrices.sum(axis=-1), matrices.sum(axis=-2)
    total, correct = actual.sum(axis=-1), hits.sum(axis=-1)
    rejections = total[..., None] - actual - called + hits

    def overall(per_class: Values) -> Values:
        return per_class[..., 0] if hits.shape[-1] == 2 else per_class.mean(axis=-1)

    with np.errstate(invalid="ignore", divide="ignore"):
        chance = (actual * called).sum(axis=-1)
        spread = np.sqrt((total**2 - (called**2).sum(axis=-1)) * (total**2 - (actual**2).sum(axis=-1)))
        return {
            "accuracy": correct / total,
            "error": 1 - correct / total,
            "sensitivity": overall(hits / actual),
            "specificity": overall(rejections / (total[..., None] - actual)),
            "ppv": overall(hits / called),
            "npv": overall(rejections / (total[..., None] - called)),
            "f1": overall(2 * hits / (actual + called)),
            "g_mean": (hits / actual).prod(axis=-1) ** (1 / hits.shape[-1]),
            "mcc": (correct * total - chance) / spread,
            "kappa": (correct * total - chance) / (total**2 - chance),
        }


def estimate_confusion(
    labels: Indices, predicted: Indices, patients: Indices, count: int
) -> dict[str, Estimate]:
    """Wilson's interval for proportions of independent cases; otherwise a bootstrap over patients."""
    matrix = confusion_matrix(labels, predicted, count)
    names, member = np.unique(patients, return_inverse=True)
    by_patient = np.zeros((len(names), count * count))
    np.add.at(by_patient, (member, labels * count + predicted), 1)
    matrices = np.concatenate([weights @ by_patient for weights in patient_resamples(names)])
    resampled = confusion_metrics(matrices.reshape(-1, count, count))
    estimates = {
        name: percentile_estimate(float(value), resampled[name])
        for name, value in confusion_metrics(matrix).items()
    }
    counted = {"accuracy": np.ones(len(labels), bool), "error": np.ones(len(labels), bool)}
    if count == 2:
        counted |= {
            "sensitivity": labels == 0,
            "specificity": labels == 1,
            "ppv": predicted == 0,
            "npv": predicted == 1,
        }
    for name, among in counted.items():
        share = estimates[name].value
        # A bootstrap of a proportion of 0 or 1 has no width; count its patients instead.
        if len(names) == len(labels) or share in (0, 1):
            estimates[name] = wilson(share, len(np.unique(patients[among])))
    return estimates


def estimate_metrics(cases: Cases) -> dict[str, Estimate]:
    """Everything in `METRIC_TITLES`."""
    estimates = {"auc": estimate_auc(cases)}
    estimates |= estimate_confusion(cases.labels, cases.predicted, cases.patients, cases.class_count)
    decisive = is_decisive(cases.probabilities)
    right = (cases.predicted == cases.labels)[decisive]
    estimates["decisive"] = wilson(float(decisive.mean()), len(np.unique(cases.patients)))
    estimates["decisive_accuracy"] = wilson(
        float(right.mean()) if right.size else np.nan, len(np.unique(cases.patients[decisive]))
    )
    return {name: estimates[name] for name in METRIC_TITLES}


def called_at(cases: Cases, label: int, threshold: float) -> tuple[Indices, Indices]:
    """(truth, answer) for one class against the rest at "score ≥ threshold"; 0 is that class."""
    return (cases.labels != label).astype(np.intp), (cases.scores[:, label] < threshold).astype(np.intp)
