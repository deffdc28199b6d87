"""What else could explain a study's result? Worded for a radiologist."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from viewer.arrays import Indices, Values
from viewer.learning.cases import ONE_ROI, VERY_FEW_PATIENTS, WHOLE_PATIENT, Cases, has_mixed_patients, pool
from viewer.learning.cohort import Cohort
from viewer.learning.feature_columns import is_numeric, numbers_in
from viewer.learning.folds import assign_folds
from viewer.learning.roc import estimate_auc
from viewer.learning.validation import Data
from viewer.opinion.card import Estimate
from viewer.opinion.functions import WITH_OUTLINE

ACQUISITION = {
    "scanner": "Scanner",
    "kernel": "Reconstruction kernel",
    "thickness_mm": "Slice thickness",
    "spacing_mm": "Pixel size",
}
# Measured on whole slices.
SLICE_CLUES = {"image_noise": "Image noise", "border_level": "Brightness of the image's border"}
SHUFFLES, SHUFFLE_FOLDS = 3, 5
# Below this a clue is too weak to matter, however certain.
NOTABLE_AUC = 0.6
# A clue is cleared only if its interval rules this out.
_STRONG_AUC = 0.75
_MAX_BINS, _PATIENTS_PER_BIN = 8, 4
_CLUE_FOLDS = 10


@dataclass(frozen=True)
class Check:
    name: str
    # True: a problem. False: passed. None: could not be checked, or is for information.
    alarm: bool | None
    finding: str
    auc: Estimate | None = None


def with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:.2f} ({estimate.low:.2f} to {estimate.high:.2f})"


def headline_size(data: Data) -> int:
    """The audit counts patients, unless they mix classes."""
    return ONE_ROI if has_mixed_patients(data.labels, data.patients) else WHOLE_PATIENT


def check_shared_images(cohort: Cohort, data: Data) -> Check:
    name = "Same image, two patients"
    first: dict[str | bytes, int] = {}
    pairs = [
        (cohort.samples[earlier].row.number, cohort.samples[row].row.number)
        for row, fingerprint in enumerate(cohort.fingerprints)
        if data.patients[earlier := first.setdefault(fingerprint, row)] != data.patients[row]
    ]
    if not pairs:
        return Check(name, False, "No image appears under two patients.")
    return Check(
        name,
        True,
        f"{len(pairs)} ROIs repeat an image, or its features, filed under another patient (first: rows {pairs[0][0]} and "
        f"{pairs[0][1]}). Those patients were kept in one fold, but they are still counted twice: check their ids.",
    )


def shuffled(data: Data, seed: int) -> Data:
    """Diagnoses dealt to patients at random; to single ROIs where patients mix classes."""
    random = np.random.default_rng(seed)
    if has_mixed_patients(data.labels, data.patients):
        return replace(data, labels=random.permutation(data.labels))
    _, first, member = np.unique(data.patients, return_index=True, return_inverse=True)
    return replace(data, labels=random.permutation(data.labels[first])[member])


def check_shuffled(runs: Sequence[Cases]) -> Check:
    estimates = [estimate_auc(cases) for cases in runs]
    mean = Estimate(*np.mean([(e.value, e.low, e.high) for e in estimates], axis=0).tolist())
    intro = f"With the diagnoses shuffled at random (mean of {len(runs)}), the AUC is {with_interval(mean)}"
    if mean.low > 0.5:
        finding = f"{intro}. It should be 0.5: something other than the diagnosis links training to testing."
        return Check("Shuffled labels", True, finding, mean)
    return Check("Shuffled labels", False, f"{intro}: no better than chance, as it should be.", mean)


def check_published_protocol(cases: Cases, cohort: Cohort) -> Check:
    auc = estimate_auc(cases)
    leak = "Its rotated copies put each test ROI's twins"
    if cohort.kind == "slice":
        leak = "Its split by slice puts each test slice's neighbours"
    # Shuffled one ROI at a time, as for patients of several classes, neighbours no longer share a label.
    caveat = "" if auc.low > 0.5 else " That does not clear it."
    finding = (
        f"The published protocol scores an AUC of {auc.value:.3f} on shuffled diagnoses, where there is nothing "
        f"to learn.{caveat} {leak} in training, so its figures are not evidence."
    )
    return Check("Published protocol, shuffled labels", None, finding, auc)


def check_outliner(cohort: Cohort) -> list[Check]:
    """The shipped outlining network has seen LIDC's patients, whatever this study's folds are."""
    inputs = cohort.inputs
    uses_network = inputs.function == "nodule" or (
        inputs.function in WITH_OUTLINE and inputs.outline == "network"
    )
    seen = {s.patient for s in cohort.samples if s.patient.upper().startswith("LIDC-IDRI-")}
    if not uses_network or not seen or cohort.measurement.ready:
        return []
    finding = (
        f"{len(seen)} patients are from LIDC-IDRI, which the outlining network learnt from, so the figures are "
        "flattered. The example cohorts hold features from networks that had not seen each patient."
    )
    return [Check("Patients known to the outlining network", True, finding)]


def check_clues(
    cohort: Cohort, data: Data, columns: Sequence[str], seed: int, model_auc: float
) -> list[Check]:
    """Size, acquisition and the named columns, each alone against the model's AUC."""
    known = cohort.measurement.columns
    sides = ("width_mm", "height_mm") if "width_mm" in known else ("width", "height")
    areas = [""] * len(data.labels)
    if sides[0] in known:
        area = numbers_in(cohort.cells(sides[0])) * numbers_in(cohort.cells(sides[1]))
        areas = [f"{value:g}" if np.isfinite(value) else "" for value in area]
    counts = np.bincount(data.patients)[data.patients]
    clues = {"Rectangle size": areas, "Number of ROIs per patient": list(map(str, counts))}
    clues |= {title: cohort.cells(name) if name in known else [] for name, title in ACQUISITION.items()}
    clues |= {title: cohort.cells(name) for name, title in SLICE_CLUES.items() if name in known}
    meanings = {
        cohort.measurement.column(name): title for name, title in cohort.description.confounds.items()
    }
    for name in (*meanings, *map(cohort.measurement.column, columns)):
        clues[f"{meanings[name]} ({name})" if name in meanings else name] = cohort.cells(name)
    fewest = min(cohort.patient_counts())
    # Every fold holds every class: otherwise each case meets a training set that leans against it.
    folds, few = (
        assign_folds(data.labels, data.groups, min(_CLUE_FOLDS, fewest), seed),
        fewest < VERY_FEW_PATIENTS,
    )
    return [_check_clue(title, cells, data, folds, model_auc, few) for title, cells in clues.items()]


def _check_clue(
    title: str, cells: list[str], data: Data, folds: Indices, model_auc: float, few: bool
) -> Check:
    name = f"{title} alone"
    if not any(cells):
        return Check(name, None, f"{title} is not recorded, so it could not be checked.")
    if len(set(cells)) == 1:
        return Check(name, False, f"{title} is the same for every ROI, so it explains nothing.")
    bins = min(max(len(np.unique(data.groups)) // _PATIENTS_PER_BIN, 2), _MAX_BINS)
    scores = _scores_from_clue(cells, data.labels, folds, bins)
    auc = estimate_auc(pool(data.labels, data.patients, scores, headline_size(data), mixed=False))
    if auc.low <= 0.5 or auc.value < NOTABLE_AUC:
        figure = f"AUC {with_interval(auc)}."
        figure += " Out of fold, a useless clue can score below 0.5." * (auc.high < 0.5)
        if few or auc.high >= _STRONG_AUC:
            return Check(name, None, f"There are too few patients to rule this out: {figure}", auc)
        return Check(name, False, f"{title} alone does not separate the classes: {figure}", auc)
    consequence = f"It may explain part of the model's {model_auc:.2f}."
    if auc.high >= model_auc:
        verb = "beats" if auc.value > model_auc else "rivals"
        consequence = f"That {verb} the model's {model_auc:.2f}: it may have learnt this and not the disease."
    return Check(
        name, True, f"{title} alone separates the classes: AUC {with_interval(auc)}. {consequence}", auc
    )


def _scores_from_clue(cells: list[str], labels: Indices, folds: Indices, bins: int) -> Values:
    """Out of fold: how typical each value (or each of a number's `bins` quantile ranges) is of each class."""
    count = labels.max() + 1
    categories = np.unique([cell.casefold() for cell in cells], return_inverse=True)[1]
    numbers = numbers_in(cells) if categories.max() >= bins and is_numeric(cells) else None
    scores = np.empty((len(labels), count))
    for fold in np.unique(folds):
        training = folds != fold
        if numbers is not None and np.isfinite(numbers[training]).any():
            edges = np.nanquantile(numbers[training], np.arange(1, bins) / bins)
            categories = np.where(np.isnan(numbers), bins, np.searchsorted(edges, numbers))
        seen = np.zeros((categories.max() + 1, count))
        np.add.at(seen, (categories[training], labels[training]), 1)
        likelihood = seen / seen.sum(axis=0).clip(1) + 1 / training.sum()
        scores[~training] = (likelihood / likelihood.sum(axis=1, keepdims=True))[categories[~training]]
    return scores
