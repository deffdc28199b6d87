import numpy as np
import pytest

from tests.samples import GROUND_GLASS, feature_rows, write_table
from viewer.imaging.marks import Mark
from viewer.opinion.consult import opinion_on, read_features, read_rectangle
from viewer.opinion.library import find_model, model_files
from viewer.opinion.model import load_model
from viewer.opinion.reasons import SHIFTS, find_reasons, measure_stability, shapley_values
from viewer.opinion.verdict import calibrated


def test_the_reasons_are_the_features_that_carry_the_class(cli, tmp_path):
    table, path = write_table(tmp_path / "t.csv", feature_rows(60, signal=3)), tmp_path / "m.ggmodel"
    options = [
        "--classifiers",
        "logistic",
        "--feature-sets",
        "all",
        "--folds",
        "3",
        "--no-audit",
        "--positive",
        "b",
    ]
    cli("study", table, *options, "--out", tmp_path, "--save-model", path)
    model, case = load_model(path), np.array([4.5, 0.5, 1, -1, 1, -1])
    first, second, *_ = find_reasons(model, case, opinion_on(model, read_features(model, case[None])))
    assert (first.words, first.favours) == ("f0: higher than in nearly all “a” cases", 0)
    assert (second.feature.name, second.favours) == ("f1", 1)


@pytest.mark.parametrize("name", model_files())
def test_the_weights_add_up_to_the_opinion(name):
    model = load_model(find_model(name))
    case, neutral = (np.array([feature.quantiles[k][2] for feature in model.card.features]) for k in (0, 1))
    columns = [model.feature_names.index(name) for name in model.card.selected]
    odds = calibrated(model.scores(np.array([case, neutral])), model.card.evidence[0].calibration)
    expected = -np.diff(np.log(odds[:, 0] / odds[:, 1]))[0]
    assert shapley_values(model, case, neutral, columns, 0, 1).sum() == pytest.approx(expected, abs=1e-4)


def test_steadiness_spans_the_shifted_rectangles(pneumonia, middle_slice):
    opinion, *shifted = (
        opinion_on(pneumonia, read_rectangle(pneumonia, middle_slice, GROUND_GLASS.moved(*by)))
        for by in [(0, 0), *SHIFTS]
    )
    shares = [each.probabilities[opinion.probabilities.argmax()] for each in (opinion, *shifted)]
    stability = measure_stability(pneumonia, middle_slice, Mark("opacity", GROUND_GLASS), opinion)
    assert (stability.low, stability.high, stability.tried) == (min(shares), max(shares), 8)
    assert stability.low < stability.high
