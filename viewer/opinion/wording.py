"""A model and its evidence in a reader's words, for the window and for reports."""

import hashlib
import math

import msgspec

from viewer.opinion.card import Card, Evidence, auc_in_words
from viewer.opinion.model import Model
from viewer.opinion.verdict import predictive_values

_ADVICE = {
    "poor": "Do not rely on it; expect “indeterminate”.",
    "inconclusive": "Do not rely on it: it may be no better than chance.",
    "moderate": "Treat it as a hint at most.",
    "excellent": "That holds only for scans like those it learnt from.",
}


def stated_share(probability: float) -> str:
    """A calibration from a few hundred patients cannot vouch for "100%"."""
    return f"{min(probability, 0.99):.0%}"


def model_version(model: Model) -> str:
    """A fingerprint: it changes with the classifier and with anything on its card."""
    return hashlib.sha256(msgspec.json.encode(model.card) + model.network).hexdigest()[:12]


def trust_text(card: Card, evidence: Evidence) -> str:
    grade = auc_in_words(evidence.metrics["auc"])
    unit = "slice" if card.kind == "slice" else "rectangle"
    basis = f"one {unit}" if evidence.rois == 1 else f"about {evidence.rois:.0f} {unit}s"
    return f"The evidence for {basis} is {grade}. {_ADVICE[grade]}"


def premise_text(card: Card) -> str:
    titles = " or ".join(map(card.title_of, card.classes))
    return card.wording.premise or f"It chooses only between {titles}, and cannot recognise anything else."


def metric_subject(card: Card) -> str:
    return f"For {card.title_of(card.classes[0])}" if len(card.classes) == 2 else "Mean of classes"


def metric_rows(card: Card, evidence: Evidence, prior: float | None) -> list[tuple[str, str, str]]:
    """(name, value, interval). With two classes the figures are for calling the first at even odds."""
    metrics = evidence.metrics
    rows = [("AUC", *metrics["auc"].as_decimal())]
    rows += [(name, *auc.as_decimal()) for name, auc in evidence.baselines.items()]
    rows += [
        (name.capitalize(), *metrics[name].as_percent())
        for name in ("sensitivity", "specificity", "accuracy")
        if name in metrics
    ]
    if len(card.classes) == 2 and {"sensitivity", "specificity"} <= metrics.keys():
        prevalence = 0.5 if prior is None else prior
        values = predictive_values(metrics["sensitivity"].value, metrics["specificity"].value, prevalence)
        rows += [
            (name, "–" if math.isnan(value) else f"{value:.0%}", f"at a {prevalence:.0%} prior")
            for name, value in zip(("PPV", "NPV"), values, strict=True)
        ]
    if "decisive" in metrics:
        rows.append(("Gives a verdict", *metrics["decisive"].as_percent()))
    return rows


def origin_text(card: Card) -> str:
    origin = card.origin
    groups = ", ".join(
        f"{n} {card.title_of(label)}" for label, n in zip(card.classes, origin.patients, strict=True)
    )
    return f"{card.evidence[0].patients} patients ({groups}); {sum(origin.rois):,} ROIs; {origin.validation}."
