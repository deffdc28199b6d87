"""What a study is asked to do. Free of heavy imports, so that front ends can list the choices."""

import math
from dataclasses import dataclass
from typing import Literal

from viewer.errors import InputError

CLASSIFIERS = {
    "bagged-trees": "Bagged trees",
    "svm-rbf": "SVM, RBF kernel",
    "svm-poly": "SVM, polynomial",
    "logistic": "Logistic regression",
    "tree": "Decision tree",
    "knn": "Nearest neighbours",
    "stump": "Decision stump",
    "forest": "Random forest",
    "ada-stump": "AdaBoost on stumps",
    "ada-forest": "AdaBoost on forests",
    "mlp": "Neural network",
    "xgboost": "XGBoost",
}
PUBLISHED_CLASSIFIERS = ("bagged-trees", "svm-rbf", "logistic", "tree", "knn")
# The row for "whichever did best", with the choice made again inside every training fold.
NESTED = "best-nested"


@dataclass(frozen=True)
class Settings:
    """The first classifier on the proposed feature set is the choice made in advance."""

    classifiers: tuple[str, ...] = PUBLISHED_CLASSIFIERS
    # The published five, the proposed one alone, or every feature with no selection.
    feature_sets: Literal["five", "proposed", "all"] = "five"
    # A relevance that splits the feature sets; None splits them by rank.
    threshold: float | None = None
    # None leaves one patient out.
    folds: int | None = 10
    # A column that names each row's fold, in place of `folds`.
    fold_column: str | None = None
    seed: int = 0
    # False lets common classes weigh more in training. Probabilities are for equally common classes either way.
    class_weights: bool = True
    paper_protocol: bool = False
    audit: bool = True
    # Columns of the table that might explain the result without any texture.
    audit_columns: tuple[str, ...] = ()
    # The first choice or the inputs were settled after seeing other results on this cohort.
    after_trials: bool = False

    def __post_init__(self) -> None:
        if unknown := [name for name in self.classifiers if name not in CLASSIFIERS]:
            raise InputError(f"There is no classifier '{unknown[0]}'. Choose from: {', '.join(CLASSIFIERS)}.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError("The threshold must be a number.")
        if not self.classifiers:
            raise InputError("Choose at least one classifier.")
        if self.folds is not None and self.folds < 2:
            raise InputError("Validation needs at least 2 folds.")

    @property
    def how_chosen(self) -> str:
        return "chosen after trials on this cohort" if self.after_trials else "chosen in advance"

    @property
    def validation(self) -> str:
        if self.fold_column:
            return "given folds, grouped by patient"
        return "leave-one-patient-out" if self.folds is None else f"{self.folds} folds grouped by patient"
