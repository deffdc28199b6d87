"""Splitting by patient."""

import numpy as np

from viewer.arrays import Indices
from viewer.errors import InputError


def assign_folds(labels: Indices, groups: Indices, folds: int | None, seed: int) -> Indices:
    """Each row's fold. A group stays whole, and each class is spread as evenly as the groups allow.

    Groups are dealt in rounds, so folds hold equally many patients of a class; within a round the
    largest go to the folds with the fewest ROIs of it.
    """
    _, group_of = np.unique(groups, return_inverse=True)
    if folds is None:
        return group_of
    counts = np.zeros((group_of.max() + 1, labels.max() + 1), np.intp)
    np.add.at(counts, (group_of, labels), 1)
    # A patient with several classes is dealt with the rarest of them.
    strata = np.where(counts > 0, (counts > 0).sum(axis=0), np.inf).argmin(axis=1)
    random = np.random.default_rng(seed)
    fold_of = np.empty(len(counts), np.intp)
    rois = np.zeros((folds, counts.shape[1]), np.intp)
    patients = np.zeros(folds, np.intp)
    for stratum in np.unique(strata):
        members = random.permutation(np.flatnonzero(strata == stratum))
        for start in range(0, len(members), folds):
            dealt = members[start : start + folds]
            dealt = dealt[np.argsort(-counts[dealt, stratum], kind="stable")]
            open_folds = np.argsort(patients, kind="stable")[: len(dealt)]
            chosen = open_folds[np.argsort(rois[open_folds, stratum], kind="stable")]
            fold_of[dealt] = chosen
            rois[chosen] += counts[dealt]
            patients[chosen] += 1
    return fold_of[group_of]


def given_folds(cells: list[str], groups: Indices) -> Indices:
    """For features that another model made out of fold: the study then keeps to that model's folds."""
    folds = np.unique(cells, return_inverse=True)[1]
    if "" in cells or not folds.any():
        raise InputError("The fold column needs a value in every row, and at least two different ones.")
    if len(set(zip(groups.tolist(), folds.tolist(), strict=True))) > len(np.unique(groups)):
        raise InputError("The fold column puts one patient, or one image, in several folds.")
    return folds
