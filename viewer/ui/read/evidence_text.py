"""A model's evidence in a reader's words."""

import html
import math

from viewer.opinion.card import Card, Evidence, auc_in_words
from viewer.opinion.verdict import predictive_values
from viewer.render import theme

_ADVICE = {
    "poor": "Do not rely on it; expect “indeterminate”.",
    "moderate": "Treat it as a hint at most.",
    "excellent": "That holds only for scans like those it learnt from.",
}


def trust_text(evidence: Evidence) -> str:
    grade = auc_in_words(evidence.metrics["auc"].value)
    basis = "one rectangle" if evidence.rois == 1 else f"about {evidence.rois:.0f} rectangles"
    return f"The evidence for {basis} is {grade}. {_ADVICE[grade]}"


def premise_text(card: Card) -> str:
    titles = " or ".join(map(card.title_of, card.classes))
    return card.wording.premise or f"It chooses only between {titles}, and cannot recognise anything else."


def metric_table(card: Card, evidence: Evidence, prior: float | None) -> str:
    """As HTML. With two classes the figures are for calling the first at even odds."""
    metrics, two_classes = evidence.metrics, len(card.classes) == 2
    rows = [("AUC", *metrics["auc"].as_decimal())]
    rows += [(html.escape(name), *auc.as_decimal()) for name, auc in evidence.baselines.items()]
    rows += [
        (name.capitalize(), *metrics[name].as_percent())
        for name in ("sensitivity", "specificity", "accuracy")
        if name in metrics
    ]
    if two_classes and {"sensitivity", "specificity"} <= metrics.keys():
        prevalence = 0.5 if prior is None else prior
        values = predictive_values(metrics["sensitivity"].value, metrics["specificity"].value, prevalence)
        rows += [
            (name, "–" if math.isnan(value) else f"{value:.0%}", f"at a {prevalence:.0%} prior")
            for name, value in zip(("PPV", "NPV"), values, strict=True)
        ]
    if "decisive" in metrics:
        rows.append(("Gives a verdict", *metrics["decisive"].as_percent()))
    subject = f"For {card.title_of(card.classes[0])}" if two_classes else "Mean of classes"
    muted = f'style="color: {theme.MUTED}"'
    lines = [
        f'<tr><td colspan="2" {muted}>{html.escape(subject)}</td><td align="right" {muted}>95% interval</td></tr>'
    ]
    lines += [
        f'<tr><td>{name}</td><td align="right"><b>{value}</b></td><td align="right" {muted}>{note}</td></tr>'
        for name, value, note in rows
    ]
    return f'<table width="100%" cellspacing="0" style="font-size: 12px">{"".join(lines)}</table>'


def weakness_list(card: Card) -> str:
    """As HTML."""
    rows = (
        f"<tr><td>•&nbsp;</td><td>{html.escape(weakness)}</td></tr>" for weakness in card.wording.weaknesses
    )
    return f'<table cellspacing="3">{"".join(rows)}</table>'


def origin_text(card: Card) -> str:
    origin = card.origin
    groups = ", ".join(
        f"{n} {card.title_of(label)}" for label, n in zip(card.classes, origin.patients, strict=True)
    )
    return f"{card.evidence[0].patients} patients ({groups}); {sum(origin.rois):,} ROIs; {origin.validation}."
