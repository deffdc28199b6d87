"""A study's headline, in words."""

import numpy as np

from viewer.learning.audit import with_interval
from viewer.learning.cases import ONE_ROI, VERY_FEW_PATIENTS, pool
from viewer.learning.cohort import Cohort
from viewer.learning.feature_columns import numbers_in, unused_columns
from viewer.learning.roc import auc_of, estimate_auc
from viewer.learning.settings import CLASSIFIERS
from viewer.learning.study import NESTED_CHOICE, Key, Study
from viewer.learning.validation import Choice
from viewer.opinion.card import Estimate, auc_in_words
from viewer.opinion.functions import WITH_OUTLINE

LEVEL_TITLES = {"roi": "per ROI", "patient": "per patient"}


def choice_title(choice: Choice) -> str:
    if choice == NESTED_CHOICE:
        return "Best of the table, chosen within each fold"
    return f"{CLASSIFIERS[choice.classifier]}, {choice.feature_set}"


def cohort_summary(cohort: Cohort) -> str:
    counts = zip(cohort.classes, cohort.roi_counts(), cohort.patient_counts(), strict=True)
    parts = [
        f"Classes from '{cohort.label_column}' –",
        "; ".join(f"{name}: {rois:,} ROIs of {patients:,} patients" for name, rois, patients in counts) + ".",
    ]
    if cohort.left_out:
        parts.append(f"Rows left out as unlabelled, excluded or of another kind: {len(cohort.left_out):,}.")
    if cohort.failures:
        parts.append(f"Rows that could not be used: {len(cohort.failures):,}.")
    if cohort.measurement.ready and (
        unused := unused_columns(cohort.measurement.sheet, cohort.feature_names)
    ):
        named = [name for name in unused if name != cohort.label_column]
        more = f" and {len(named) - 12} more" if named[12:] else ""
        parts += [f"Columns not used as features: {', '.join(named[:12])}{more}."] if named else []
    return " ".join(parts)


def auc_summary(study: Study, choice: Choice, protocol: str = "patient") -> str:
    results = {level: study.results[Key(choice, protocol, level)] for level in study.levels(protocol)}
    # With one ROI a patient, the two levels are one.
    if "patient" in results and results["roi"].cases.independent:
        del results["roi"]
    aucs = {level: result.metrics["auc"] for level, result in results.items()}
    return "AUC " + ", ".join(
        f"{with_interval(auc)} {LEVEL_TITLES[level]} ({auc_in_words(auc)})"
        if auc.value == auc.value
        else f"undefined {LEVEL_TITLES[level]}, as a class is absent"
        for level, auc in aucs.items()
    )


def diameter_alone(study: Study) -> Estimate | None:
    """The AUC per ROI of the outline's mean diameter, for two classes of nodules."""
    cohort, data = study.cohort, study.data
    if cohort.inputs.function not in WITH_OUTLINE or len(cohort.classes) != 2:
        return None
    diameters = numbers_in([sample.cell("mean_diameter_mm") for sample in cohort.samples])
    if np.isnan(diameters).any():
        return None
    larger, smaller = (np.column_stack([sign * diameters, -sign * diameters]) for sign in (1, -1))
    scores = larger if auc_of(data.labels, larger) >= 0.5 else smaller
    return estimate_auc(pool(data.labels, data.patients, scores, ONE_ROI, mixed=False))


def headline(study: Study) -> list[str]:
    primary, settings = study.primary, study.settings
    lines = [
        f"{choice_title(primary)} ({settings.how_chosen}), {settings.validation}: {auc_summary(study, primary)}."
    ]
    if (fewest := min(study.cohort.patient_counts())) < VERY_FEW_PATIENTS:
        lines.append(f"With only {fewest} patients in a class, these figures say little.")
    if diameter := diameter_alone(study):
        lines.append(f"Diameter alone: AUC {with_interval(diameter)} per ROI.")
    if study.external:
        lines.append(f"On the external table: {auc_summary(study, primary, 'external')}.")
        lines.append(cohort_summary(study.external))
    if settings.paper_protocol:
        leaked = study.results[Key(primary, "paper", "roi")].metrics["auc"].value
        lines.append(f"The published protocol reports {leaked:.3f} for the same data, because it leaks.")
    if "patient" not in study.levels():
        lines.append("There are no per-patient figures: patients have ROIs of several classes.")
    return lines
