"""The twelve classifiers. Their settings are fixed in advance, so nothing is tuned on the cohort."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from viewer.arrays import Indices, Inputs, Values
from viewer.learning.bagged_trees import BaggedTrees
from viewer.opinion.card import classes_against_rest


class Svm:
    """One SVM per class against the rest, with a softmax over their margins.

    scikit-learn's own probabilities come from an inner split by row, which would mix patients.
    """

    def __init__(self, kernel: str) -> None:
        self.kernel = kernel
        self.degree = 3
        self.gamma = 1.0
        self.machines: list[SVC] = []

    def fit(self, inputs: Inputs, labels: Indices, sample_weight: Values) -> None:
        self.gamma = 1 / (inputs.shape[1] * float(inputs.var(dtype=np.float64)) or 1)
        count = labels.max() + 1
        self.machines = [
            SVC(kernel=self.kernel, gamma=self.gamma, degree=self.degree, coef0=1).fit(
                self.centred(inputs), labels == label, sample_weight
            )
            for label in classes_against_rest(count)
        ]

    @staticmethod
    def centred(inputs: Inputs) -> Values:
        """Around 0, without which the polynomial kernel converges very slowly."""
        return inputs.astype(np.float64) - 0.5

    def predict_proba(self, inputs: Inputs) -> Values:
        margins = [machine.decision_function(self.centred(inputs)) for machine in self.machines]
        if len(margins) == 1:
            margins.append(-margins[0])
        return np.asarray(softmax(np.column_stack(margins), axis=1))


class Neighbours:
    """Equal votes among the nearest rows (Minkowski, p = 2), each class's divided by its frequency."""

    def fit(self, inputs: Inputs, labels: Indices, sample_weight: Values) -> None:
        self.inputs, self.labels = inputs.astype(np.float64), labels
        self.count = min(10, max(len(labels) // 4, 1))
        self.class_weights = 1 / np.bincount(labels)
        self._search = KNeighborsClassifier(self.count, algorithm="brute").fit(self.inputs, labels)

    def predict_proba(self, inputs: Inputs) -> Values:
        votes = self._search.predict_proba(inputs.astype(np.float64)) * self.class_weights
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))


def _make(name: str, seed: int) -> Any:
    if name == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(n_estimators=150, max_depth=4, learning_rate=0.1, n_jobs=1, random_state=seed)
    makers: dict[str, Callable[[], Any]] = {
        "bagged-trees": lambda: BaggedTrees(seed),
        "svm-rbf": lambda: Svm("rbf"),
        "svm-poly": lambda: Svm("poly"),
        "logistic": lambda: LogisticRegression(max_iter=1000),
        "tree": lambda: DecisionTreeClassifier(min_weight_fraction_leaf=0.01, random_state=seed),
        "knn": Neighbours,
        "stump": lambda: DecisionTreeClassifier(max_depth=1, random_state=seed),
        "forest": lambda: RandomForestClassifier(100, random_state=seed),
        "ada-stump": lambda: AdaBoostClassifier(n_estimators=50, random_state=seed),
        "ada-forest": lambda: AdaBoostClassifier(
            RandomForestClassifier(10, max_depth=5), n_estimators=10, random_state=seed
        ),
        "mlp": lambda: MLPClassifier(
            (32,), learning_rate_init=0.01, alpha=0.01, max_iter=200, random_state=seed
        ),
    }
    return makers[name]()


def fit_classifier(name: str, inputs: Inputs, labels: Indices, seed: int, class_weights: bool = True) -> Any:
    """By default every class weighs the same. `labels` must hold each of 0 to K − 1."""
    classifier = _make(name, seed)
    with warnings.catch_warnings():
        # The iteration limits are deliberate, and small cohorts draw small bootstrap samples.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", UserWarning)
        try:
            classifier.fit(
                inputs,
                labels,
                sample_weight=compute_sample_weight("balanced" if class_weights else None, labels),
            )
        except ValueError as error:
            if "worse than random" not in str(error):
                raise
            # Boosting cannot start where no split helps; its first learner is then all there is.
            return fit_classifier(name.removeprefix("ada-"), inputs, labels, seed, class_weights)
    return classifier
