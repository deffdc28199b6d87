"""The card: everything about a model except its weights. It is stored as JSON in the model file."""

from bisect import bisect_right
from operator import neg
from typing import Annotated

from msgspec import Meta, Struct

from viewer.imaging.marks import Method
from viewer.opinion.functions import Function, Kind
from viewer.texture.catalogue import Recipe

FORMAT_VERSION = 2

Positive = Annotated[float, Meta(gt=0)]
Side = Annotated[int, Meta(ge=2)]
Share = Annotated[float, Meta(ge=0, le=1)]


class InputSpec(Struct, frozen=True, kw_only=True):
    """How a rectangle becomes the model's inputs; see `inputs.model_inputs`."""

    function: Function = "texture"
    recipe: Recipe
    # For functions that outline a nodule: how, and whether the model learnt only from rectangles that hold one.
    outline: Method = "network"
    needs_nodule: bool = False
    # (width, height) that all training ROIs had. Such a model scores windows of that size.
    window: tuple[Side, Side] | None = None
    # For models trained on pictures: the HU of black and white, the pixel size, and the pictures' shape.
    hu_window: tuple[float, float] | None = None
    pixel_mm: Positive | None = None
    picture_shape: tuple[Side, Side] | None = None

    def __post_init__(self) -> None:
        if self.hu_window and self.hu_window[0] >= self.hu_window[1]:
            raise ValueError("hu_window must run from the HU of black up to the HU of white")


class FeatureRange(Struct, frozen=True):
    """One input in the training data. `quantiles` holds the 5, 25, 50, 75 and 95% points per class."""

    name: str
    minimum: float
    maximum: float
    quantiles: list[tuple[float, float, float, float, float]]


class Calibration(Struct, frozen=True):
    """probabilities = softmax(slope · log(scores) + biases), for equally common classes."""

    slope: float
    biases: list[float]


class Estimate(Struct, frozen=True):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def as_percent(self) -> tuple[str, str]:
        """(value, interval)"""
        return f"{self.value:.0%}", f"{100 * self.low:.0f}–{self.high:.0%}"

    def as_decimal(self) -> tuple[str, str]:
        return f"{self.value:.2f}", f"{self.low:.2f}–{self.high:.2f}"


class RocCurve(Struct, frozen=True):
    """One class against the rest. Thresholds are on the uncalibrated score, descending."""

    thresholds: list[float]
    false_positive_rates: list[Share]
    true_positive_rates: list[Share]

    def point_at(self, score: float) -> tuple[float, float]:
        """(false, true) positive rate if the threshold were at this score."""
        passed = bisect_right(self.thresholds, -score, key=neg)
        return (
            (self.false_positive_rates[passed - 1], self.true_positive_rates[passed - 1])
            if passed
            else (0, 0)
        )


class Evidence(Struct, frozen=True, kw_only=True):
    """Out-of-fold results when about `rois` ROIs of a patient are pooled."""

    rois: Positive
    patients: int
    calibration: Calibration
    # A metric that is undefined on this cohort is left out.
    metrics: dict[str, Estimate]
    curves: list[RocCurve]
    # The AUC of a simple measure alone on the same cases, by its name.
    baselines: dict[str, Estimate] = {}


class Wording(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the model's author says about it."""

    name: str
    # Completes "The model chooses only among its classes": what must be true, and what it cannot see.
    premise: str = ""
    class_titles: dict[str, str] = {}
    weaknesses: list[str] = []
    credit: str = ""


class Origin(Struct, frozen=True, kw_only=True):
    software: str
    classifier: str
    feature_set: str
    validation: str
    seed: int
    rois: list[int]
    patients: list[int]


class Card(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    wording: Wording
    # The positive class is first. Every per-class list follows this order.
    classes: Annotated[list[str], Meta(min_length=2)]
    kind: Kind
    inputs: InputSpec
    features: list[FeatureRange]
    # The features that the classifier takes, in its order.
    selected: Annotated[list[str], Meta(min_length=1)]
    # Ascending by `rois`; the first is for one ROI.
    evidence: Annotated[list[Evidence], Meta(min_length=1)]
    origin: Origin

    def __post_init__(self) -> None:
        count = len(self.classes)
        if not set(self.selected) <= {feature.name for feature in self.features}:
            raise ValueError("it selects a feature that it does not describe")
        if any(len(feature.quantiles) != count for feature in self.features):
            raise ValueError("its feature distributions do not match its classes")
        if {len(set(self.classes)), len(self.origin.rois), len(self.origin.patients)} != {count}:
            raise ValueError("its origin does not match its classes")
        for evidence in self.evidence:
            lengths = [
                {len(c.thresholds), len(c.false_positive_rates), len(c.true_positive_rates)}
                for c in evidence.curves
            ]
            sound_curves = len(lengths) == count and all(len(n) == 1 and 0 not in n for n in lengths)
            if not sound_curves or len(evidence.calibration.biases) != count or "auc" not in evidence.metrics:
                raise ValueError("its evidence is incomplete")

    def title_of(self, label: str) -> str:
        return self.wording.class_titles.get(label, label)

    def evidence_for(self, rois: int) -> Evidence:
        """The evidence for the most ROIs that `rois` earns."""
        return [self.evidence[0], *(e for e in self.evidence if round(e.rois) <= rois)][-1]


def auc_in_words(auc: Estimate) -> str:
    """A good AUC earns nothing while its interval reaches chance."""
    if auc.value >= 0.7 and auc.low <= 0.5:
        return "inconclusive"
    return "excellent" if auc.value > 0.9 and auc.low >= 0.7 else "moderate" if auc.value >= 0.7 else "poor"


def classes_against_rest(count: int) -> range:
    """The classes to take one at a time. Of two, the second would only mirror the first."""
    return range(1 if count == 2 else count)
