"""The texture features and probabilities of a structured report: most of its items.

They refer to no image, so they join the report after highdicom has copied it and searched it for references.
"""

import math
from functools import lru_cache

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code

from viewer.exchange.report.contents import Answer, Entry
from viewer.exchange.results.codes import NO_UNITS, feature_code, own
from viewer.exchange.results.sources import decimals, long_string
from viewer.exchange.words import one_line
from viewer.opinion.wording import model_version
from viewer.texture.catalogue import FEATURES

_RECIPES = {
    "hu": own("recipe-hu", "Rectangle in 2D; 56 levels of 25 HU from -1000"),
    "paper": own("recipe-paper", "Rectangle resized to 32x32; 256 levels over its range"),
}
_AUC = own("auc", "Model's area under the ROC curve")


def plain_numbers(entry: Entry) -> list[Dataset]:
    return _texture(entry) + [each for answer in entry.answers for each in _probabilities(answer)]


def _texture(entry: Entry) -> list[Dataset]:
    """An undefined feature is left out."""
    if not (texture := entry.texture):
        return []
    return [
        _filled(_blank(feature_code(feature), _RECIPES[texture.recipe], None), value)
        for feature, value in zip(FEATURES, texture.values.tolist(), strict=True)
        if math.isfinite(value)
    ]


def _probabilities(answer: Answer) -> list[Dataset]:
    model, probabilities = answer.model, answer.opinion.probabilities
    if probabilities is None:
        return []
    version = model_version(model)
    algorithm = one_line(model.name) or "unnamed", version
    # A class is a concept of one version of one model.
    figures = [
        (own(f"{version}-{k}", long_string(f"Probability: {model.card.title_of(label)}")), share)
        for k, (label, share) in enumerate(zip(model.card.classes, probabilities.tolist(), strict=True))
    ]
    figures.append((_AUC, answer.opinion.evidence.metrics["auc"].value))
    return [_filled(_blank(name, None, algorithm), value) for name, value in figures]


@lru_cache(256)
def _blank(name: Code, method: Code | None, algorithm: tuple[str, str] | None) -> Dataset:
    """highdicom takes a millisecond to make one. Its elements are shared, and must not be changed."""
    identification = sr.AlgorithmIdentification(*algorithm) if algorithm else None
    return sr.Measurement(name, 0, NO_UNITS, method=method, algorithm_id=identification)[0]


def _filled(blank: Dataset, value: float) -> Dataset:
    item, measured = Dataset(dict(blank.items())), Dataset()
    measured.add(blank.MeasuredValueSequence[0]["MeasurementUnitsCodeSequence"])
    measured.NumericValue, measured.FloatingPointValue = *decimals(value), value
    item.add_new("MeasuredValueSequence", "SQ", [measured])
    return item
