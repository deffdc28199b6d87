"""From a classifier's scores to a calibrated opinion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from viewer.arrays import Values
from viewer.opinion.card import Calibration, Card, Evidence, auc_in_words

INDETERMINATE, ABSTAINED = "indeterminate", "abstained"
# A class is named only when it is this many times as likely as the next.
DECISIVE_RATIO = 4
# Keeps a unanimous vote from counting as infinite evidence.
_SCORE_FLOOR = 0.005


@dataclass(frozen=True, eq=False)
class Opinion:
    """`verdict` is a class, `INDETERMINATE` or `ABSTAINED`; the last has no scores or probabilities."""

    verdict: str
    reason: str
    evidence: Evidence
    scores: Values | None = None
    probabilities: Values | None = None
    rois: int = 0
    # The image alone would not have given this verdict.
    rests_on_prior: bool = False


def log_scores(scores: Values) -> Values:
    return np.log(scores + _SCORE_FLOOR)


def calibrated(scores: Values, calibration: Calibration) -> Values:
    """Probabilities for equally common classes; classes are on the last axis."""
    logits = calibration.slope * log_scores(scores) + calibration.biases
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def is_decisive(probabilities: Values) -> NDArray[np.bool_]:
    ranked = np.sort(probabilities, axis=-1)
    return np.asarray(ranked[..., -1] >= DECISIVE_RATIO * ranked[..., -2])


def priors(card: Card, first_class: float | None) -> Values:
    """The first class at the given prevalence and the others sharing the rest; None for all equal."""
    count = len(card.classes)
    if first_class is None:
        return np.full(count, 1 / count)
    return np.array([first_class, *[(1 - first_class) / (count - 1)] * (count - 1)])


def abstention(card: Card, reason: str) -> Opinion:
    return Opinion(ABSTAINED, reason, card.evidence[0])


def opinion_from(card: Card, scores: Sequence[Values], prior: float | None = None) -> Opinion:
    """The opinion on one ROI, or on several of one patient pooled by their mean score."""
    evidence = card.evidence_for(len(scores))
    mean = np.mean(scores, axis=0)
    on_evidence = calibrated(mean, evidence.calibration)
    probabilities = on_evidence * priors(card, prior)
    probabilities /= probabilities.sum()
    runner_up, leader = (card.classes[k] for k in np.argsort(probabilities)[-2:])
    ratio = np.divide(*np.sort(probabilities)[:-3:-1])
    times = "over 99" if ratio > 99 else f"{np.floor(10 * ratio) / 10:g}"
    odds = f"{card.title_of(leader)} is {times} times as likely as {card.title_of(runner_up)}"
    if ratio < 1.1:
        odds = f"{card.title_of(leader)} and {card.title_of(runner_up)} are about equally likely"
    auc = evidence.metrics["auc"]
    trust = f"the evidence is {auc_in_words(auc)} (AUC {auc.value:.2f})"
    if not is_decisive(probabilities):
        reason = f"{odds}, and a verdict needs {DECISIVE_RATIO} to 1; {trust}"
        return Opinion(INDETERMINATE, reason, evidence, mean, probabilities, len(scores))
    earned = is_decisive(on_evidence) and on_evidence.argmax() == probabilities.argmax()
    reason = f"{odds}; {trust}" if earned else f"{odds}, because of the prior rather than the image; {trust}"
    return Opinion(leader, reason, evidence, mean, probabilities, len(scores), not earned)


def predictive_values(sensitivity: float, specificity: float, prevalence: float) -> tuple[float, float]:
    """(PPV, NPV); NaN for an answer that the model never gives."""
    true_positive, false_positive = sensitivity * prevalence, (1 - specificity) * (1 - prevalence)
    true_negative, false_negative = specificity * (1 - prevalence), (1 - sensitivity) * prevalence
    return (
        true_positive / ((true_positive + false_positive) or np.nan),
        true_negative / ((true_negative + false_negative) or np.nan),
    )
