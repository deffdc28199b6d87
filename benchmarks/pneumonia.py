"""The pneumonia model by patient over repeated folds, under other display windows, and within strata."""

from pathlib import Path

import numpy as np

from training.pneumonia import CLASSIFIER, placed_rectangles
from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.learning.fitting import fit_and_score
from viewer.learning.folds import assign_folds
from viewer.learning.roc import auc_of
from viewer.learning.settings import Settings
from viewer.learning.validation import Data
from viewer.lungs.pattern import pattern_features

REPEATS, FOLDS, RESAMPLES, TARGET = 10, 10, 500, 0.85
# No other-pneumonia patient has more of the body saturated than this.
LIKE_WINDOWS = 0.72


def saturated(grey):
    """As most COVID-19 pictures are: the whole chest wall white."""
    return grey * 255 / (0.97 * np.percentile(grey[grey > 0.7 * np.percentile(grey, 80)], 25))


WINDOWS = {
    "as stored": lambda grey: grey,
    "wider and darker": lambda grey: 0.65 * grey + 10,
    "air black": lambda grey: (grey - 45) * 255 / 210,
    "chest wall saturated": saturated,
}


def features_under(window, placed):
    """The rectangles stay where they were. One that is refused under this window has no features."""
    images, rows = {}, []
    for _, image, rect in placed:
        if image not in images:
            images = {image: Image(window(image.pixels.astype(float)).clip(0, 255).round().astype(np.uint8))}
        try:
            rows.append(pattern_features(images[image], rect))
        except InputError:
            rows.append(None)
    width = len(next(row for row in rows if row is not None))
    return np.array([np.full(width, np.nan) if row is None else row for row in rows])


def patient_scores(data, tested):
    """(repeats, patients, classes): trained on the pictures as stored, and scored on `tested`."""
    usable, runs = np.isfinite(tested).all(axis=1), []
    for seed in range(REPEATS):
        folds, scores = assign_folds(data.labels, data.groups, FOLDS, seed), np.zeros((len(tested), 2))
        for fold in range(FOLDS):
            own = (folds == fold) & usable
            job = data[folds != fold].job(
                CLASSIFIER, np.arange(tested.shape[1]), tested[own], Settings(seed=seed)
            )
            scores[own] = fit_and_score(job).test_scores
        # A patient whose rectangles were all refused is at even odds.
        sums = np.array([np.bincount(data.patients, column) for column in scores.T]).T + 1e-9
        runs.append(sums / sums.sum(axis=1, keepdims=True))
    return np.array(runs)


def mean_auc(labels, runs):
    """The mean over repeats, with a 95% interval from resampling patients within each class."""
    random, classes = np.random.default_rng(0), [np.flatnonzero(labels == k) for k in (0, 1)]

    def auc(chosen):
        return np.mean([auc_of(labels[chosen], scores[chosen]) for scores in runs])

    resampled = [
        auc(np.concatenate([random.choice(own, len(own)) for own in classes])) for _ in range(RESAMPLES)
    ]
    low, high = np.percentile(resampled, [2.5, 97.5])
    value = auc(np.arange(len(labels)))
    return value, f"{value:.3f} ({low:.2f}–{high:.2f}), {len(classes[0])} and {len(classes[1])} patients"


def run(data: Path):
    if not (data / "cohorts" / "pneumonia").is_dir():
        print(f"Skipped: it needs cohorts/pneumonia in {data}.")
        return
    placed = list(placed_rectangles(data / "cohorts" / "pneumonia"))
    rows = [row for row, _, _ in placed]
    _, first, patients = np.unique([row["patient"] for row in rows], return_index=True, return_inverse=True)
    labels = np.array([row["label"] != "covid" for row in rows], np.intp)
    features = {name: features_under(window, placed) for name, window in WINDOWS.items()}
    training = Data(features["as stored"], labels, patients, patients)
    runs = {name: patient_scores(training, tested) for name, tested in features.items()}
    stored, labels = runs["as stored"], labels[first]
    value, text = mean_auc(labels, stored)
    print(
        f"AUC by patient, {REPEATS} × {FOLDS} folds: {text} (target {TARGET}: {'met' if value >= TARGET else 'MISSED'})"
    )
    for name in list(WINDOWS)[1:]:
        moved = np.abs(runs[name] - stored)[..., 0].mean()
        print(
            f"Test pictures re-windowed, {name}: {mean_auc(labels, runs[name])[1]}; scores move by {moved:.3f}"
        )
    share, short, length = (
        np.array([float(rows[k][column]) for k in first])
        for column in ("saturated_share", "short_scan", "scan_n_slices")
    )
    strata = {
        "under 30% of the body saturated": share < 0.3,
        f"under {LIKE_WINDOWS:.0%} saturated": share < LIKE_WINDOWS,
        "no short scans": short == 0,
        "no short scans, under 100 slices": (short == 0) & (length < 100),
        "100 slices or more": length >= 100,
        f"no short scans, under {LIKE_WINDOWS:.0%} saturated": (short == 0) & (share < LIKE_WINDOWS),
    }
    for name, chosen in strata.items():
        print(f"Within '{name}': {mean_auc(labels[chosen], stored[:, chosen])[1]}")
    # Where the diagnosis is the same, a score that is free of a confound gives 0.5.
    for name, within, with_clue in (
        ("saturated windows among COVID-19", labels == 0, share >= LIKE_WINDOWS),
        ("long scans among other pneumonia", labels == 1, short == 0),
    ):
        print(
            f"The score finds {name}: {mean_auc((~with_clue[within]).astype(np.intp), stored[:, within])[1]}"
        )
