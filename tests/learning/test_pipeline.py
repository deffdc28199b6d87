import numpy as np
import onnxruntime
import pytest
from sklearn.tree import DecisionTreeClassifier
from skrebate import ReliefF

from viewer.learning.bagged_trees import BaggedTrees
from viewer.learning.classifiers import fit_classifier
from viewer.learning.feature_sets import feature_sets, implied_threshold
from viewer.learning.folds import assign_folds
from viewer.learning.onnx_export import to_onnx
from viewer.learning.relieff import relieff_runs, row_contributions
from viewer.learning.settings import CLASSIFIERS
from viewer.progress import Progress

PUBLISHED_RELEVANCE = """
    .0421 .1036 .0050 .0178 .0032 .1434 .1036 .1329 .1338 .1059 .0582 .0360 .0163 .1184 .0043 .0687 .0548
    .1604 .1574 .2561 .1469 .1348 .1257 .1170 .1574 .2267 .2977 .2094 .1250 .1025 .1490 .1250 .0389 .0963"""


def blobs(classes, count=150):
    labels = np.arange(count) % (classes + 1) % classes
    features = np.random.default_rng(classes).normal(size=(count, 6))
    features[:, :3] += np.eye(3)[labels] * 2
    return features, labels


@pytest.mark.parametrize("classes", [2, 3])
def test_relieff_agrees_with_skrebate(classes):
    features, labels = blobs(classes)
    expected = ReliefF(n_neighbors=10).fit(features, labels).feature_importances_
    exact = row_contributions(features, labels, np.arange(len(labels)), Progress()).mean(axis=0)
    assert exact == pytest.approx(expected, abs=1e-6)
    runs = relieff_runs(features, labels, seed=0)
    assert runs.shape == (1000, 6)
    assert runs.mean(axis=0) == pytest.approx(expected, abs=0.002)


def test_the_published_relevances_give_the_published_sets():
    relevance = np.array(PUBLISHED_RELEVANCE.split(), float)
    proposed, everything = {6, 8, 9, 14, *range(18, 30), 31, 32}, set(range(1, 35))
    published = [everything - proposed, everything, proposed | {2, 7, 10, 30}, proposed - {14, 24}, proposed]
    for threshold, names in (
        (0.11, ["below-0.11", "all", "above-0.1", "above-0.12", "above-0.11"]),
        (None, ["bottom-16", "all", "top-22", "top-16", "top-18"]),
    ):
        sets = feature_sets(relevance, threshold)
        assert list(sets) == names
        assert [set(members + 1) for members in sets.values()] == published
    assert 0.1059 < implied_threshold(relevance, None) < 0.1170
    assert min(map(len, feature_sets(relevance, 9.0).values())) == 1


def test_folds_keep_patients_whole_and_classes_even():
    patients = np.repeat(np.arange(53), np.random.default_rng(0).integers(1, 30, 53))
    labels = (patients >= 20).astype(np.intp)
    folds = assign_folds(labels, patients, 10, seed=1)
    assert len(set(zip(patients, folds, strict=True))) == 53
    assert {len(set(patients[(folds == k) & (labels == 0)])) for k in range(10)} == {2}
    assert {len(set(patients[folds == k])) for k in range(10)} == {5, 6}
    assert not np.array_equal(folds, assign_folds(labels, patients, 10, seed=2))
    assert np.array_equal(assign_folds(labels, patients, None, seed=1), patients)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_every_classifier_learns_and_its_saved_form_answers_alike(name, classes):
    features, labels = blobs(classes)
    inputs = ((features + 3) / 8).astype(np.float32)
    classifier = fit_classifier(name, inputs[:100], labels[:100], seed=0)
    expected = classifier.predict_proba(inputs[100:])
    session = onnxruntime.InferenceSession(to_onnx(classifier, 6))
    assert session.run(["probabilities"], {"features": inputs[100:]})[0] == pytest.approx(expected, abs=1e-5)
    assert (expected.argmax(axis=1) == labels[100:]).mean() > 1 / classes + 0.1


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_every_classifier_survives_features_that_never_vary(name):
    inputs = np.zeros((6, 2), np.float32)
    assert fit_classifier(name, inputs, np.arange(6) % 2, seed=0).predict_proba(
        inputs
    ).sum() == pytest.approx(6)


@pytest.mark.parametrize("classes", [2, 3])
def test_our_trees_split_as_scikit_learns_do(classes):
    """Deep in a tree several features tie, so whole trees are compared on one feature only."""
    features, labels = blobs(classes, 600)
    inputs, weights = features.round(1).astype(np.float32), np.random.default_rng(0).integers(0, 4, 600)
    ours = BaggedTrees(seed=0)
    ours.fit_samples(inputs, labels, weights[None])
    theirs, (tree,) = DecisionTreeClassifier(max_depth=2).fit(inputs, labels, weights).tree_, ours.trees
    nodes = [0, theirs.children_left[0], theirs.children_right[0]]
    assert tree.feature[:3].tolist() == theirs.feature[nodes].tolist()
    assert tree.threshold[:3] == pytest.approx(theirs.threshold[nodes])
    assert np.array_equal(ours.predict_proba(inputs).argmax(axis=1)[weights > 0], labels[weights > 0])
    ours.fit_samples(inputs[:, :1], labels, weights[None])
    between = inputs[:, :1] + np.float32(0.03)
    expected = DecisionTreeClassifier().fit(inputs[:, :1], labels, weights).predict_proba(between)
    assert ours.predict_proba(between) == pytest.approx(expected)
