"""Why a model answered as it did, and how firmly. It treats any classifier as a closed box."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewer.arrays import Indices, Values
from viewer.imaging.image import Image
from viewer.imaging.marks import Mark
from viewer.opinion.card import FeatureRange
from viewer.opinion.consult import opinion_on, read_rectangle
from viewer.opinion.feature_words import title_of_feature
from viewer.opinion.model import Model
from viewer.opinion.verdict import Opinion, calibrated
from viewer.progress import Progress

SHOWN = 4
# Each is also walked backwards.
_ORDERS = 3
SHIFTS = [(dx * step, dy * step) for step in (1, 2) for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1))]


class Reason(NamedTuple):
    feature: FeatureRange
    value: float
    # How much it moves the log-odds of the two likeliest classes: always above 0, towards the class `favours`.
    weight: float
    favours: int
    words: str


class Stability(NamedTuple):
    """The leading class's probability over the shifted rectangles that got an answer."""

    low: float
    high: float
    same_verdict: int
    abstained: int
    tried: int


def find_reasons(model: Model, features: Values, opinion: Opinion) -> list[Reason]:
    """The strongest Shapley values, from a case that is typical of no class to this one."""
    card = model.card
    if opinion.probabilities is None:
        return []
    other, leader = np.argsort(opinion.probabilities)[-2:].tolist()
    columns = [model.feature_names.index(name) for name in card.selected]
    neutral = np.array([(f.quantiles[leader][2] + f.quantiles[other][2]) / 2 for f in card.features])
    weights = shapley_values(model, features, neutral, columns, leader, other)
    reasons = []
    for k in np.argsort(-np.abs(weights))[:SHOWN].tolist():
        if weight := float(weights[k]):
            feature, value = card.features[columns[k]], float(features[columns[k]])
            favours, against = (leader, other) if weight > 0 else (other, leader)
            place = _placed(value, feature.quantiles[against], card.title_of(card.classes[against]))
            reasons.append(
                Reason(feature, value, abs(weight), favours, f"{title_of_feature(feature.name)}: {place}")
            )
    return reasons


def shapley_values(
    model: Model, features: Values, neutral: Values, columns: list[int], leader: int, other: int
) -> Values:
    """One for each of `columns`. They add up to the change in the log-odds of `leader` against `other`."""
    ranks, taken = _walks(len(columns))
    rows = np.tile(neutral, (len(taken), 1))
    rows[:, columns] = np.where(taken, features[columns], neutral[columns])
    probabilities = calibrated(model.scores(rows), model.card.evidence[0].calibration)
    steps = np.diff(np.log(probabilities[:, leader] / probabilities[:, other]).reshape(len(ranks), -1))
    return np.asarray(np.take_along_axis(steps, ranks, 1).mean(axis=0))


@cache
def _walks(count: int) -> tuple[Indices, NDArray[np.bool_]]:
    """Each feature's turn in each order, and which have had theirs at every step. Fixed, so that nothing flickers."""
    ranks = np.random.default_rng(0).permuted(np.tile(np.arange(count), (_ORDERS, 1)), axis=1)
    ranks = np.vstack([ranks, count - 1 - ranks])
    return ranks, (ranks[:, None, :] < np.arange(count + 1)[:, None]).reshape(-1, count)


def _placed(value: float, quantiles: tuple[float, ...], title: str) -> str:
    low, first, median, third, high = quantiles
    way = "higher" if value > median else "lower"
    if not low <= value <= high:
        return f"{way} than in nearly all “{title}” cases"
    if not first <= value <= third:
        return f"{way} than in most “{title}” cases"
    return f"also usual for “{title}”"


def measure_stability(
    model: Model,
    image: Image,
    mark: Mark,
    opinion: Opinion,
    prior: float | None = None,
    progress: Progress | None = None,
) -> Stability | None:
    """None where the opinion has no probability, or does not depend on the rectangle."""
    if opinion.probabilities is None or model.card.kind == "slice":
        return None
    leader, answers = int(opinion.probabilities.argmax()), []
    for moved in (mark.moved(*shift) for shift in SHIFTS):
        (progress or Progress()).check()
        if moved.rect.fits(image.shape):
            answers.append(
                opinion_on(model, read_rectangle(model, image, moved.rect, mark.kind, moved.mask), prior)
            )
    shares = [
        float(each.probabilities[leader]) for each in (opinion, *answers) if each.probabilities is not None
    ]
    same = sum(answer.verdict == opinion.verdict for answer in answers)
    return Stability(min(shares), max(shares), same, len(answers) + 1 - len(shares), len(answers))


def describe_stability(stability: Stability, title: str) -> str:
    if not stability.tried:
        return "The rectangle fills the image, so it cannot be shifted."
    low, high = (f"{min(share, 0.99):.0%}" for share in stability[:2])
    span = f"stays at {low}" if low == high else f"runs from {low} to {high}"
    changed = stability.tried - stability.same_verdict
    verdict = (
        f"The verdict changes in {changed} of {stability.tried} shifts" if changed else "The verdict holds"
    )
    refused = f"; it abstains in {stability.abstained}" if stability.abstained else ""
    return f"Shifted by one or two pixels, {title} {span}. {verdict}{refused}."
