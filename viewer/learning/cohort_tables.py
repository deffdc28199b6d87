"""A cohort as tables, before any study."""

from collections import Counter, defaultdict

from viewer.learning.cohort import Cohort
from viewer.learning.feature_columns import INPUTS
from viewer.learning.table import Table
from viewer.opinion.functions import WITH_OUTLINE, WITH_TEXTURE

# They describe files that a table of features travels without.
_ABOUT_FILES = (
    "image",
    "frame",
    "x",
    "y",
    "sop_uid",
    "pixel_digest",
    "note",
    "points",
    "mask",
    "nodule_link",
    "confirmed_date",
    "warning",
    "error",
)


def class_table(cohort: Cohort) -> Table:
    counts = zip(cohort.classes, cohort.patient_counts(), cohort.roi_counts(), strict=True)
    return Table([{"class": name, "patients": patients, "rois": rois} for name, patients, rois in counts])


def patient_table(cohort: Cohort) -> Table:
    ids: dict[int, str] = {}
    counts: dict[int, Counter[int]] = defaultdict(Counter)
    for sample, patient, label in zip(
        cohort.samples, cohort.patients.tolist(), cohort.labels.tolist(), strict=True
    ):
        ids.setdefault(patient, sample.patient)
        counts[patient][label] += 1
    return Table(
        [
            {
                "patient": ids[patient],
                "rois": labels.total(),
                "class": ", ".join(cohort.classes[k] for k in sorted(labels)),
            }
            for patient, labels in sorted(counts.items())
        ]
    )


def unused_table(cohort: Cohort) -> Table:
    return Table(
        [
            {"row": number, "why": why}
            for each in (cohort.failures, cohort.left_out)
            for number, why in each.items()
        ]
    )


def features_table(cohort: Cohort) -> Table:
    """The cohort as a table of ready features, which a study reads without the images."""
    inputs = cohort.inputs
    origin: dict[str, str] = {"recipe": inputs.recipe} if inputs.function in WITH_TEXTURE else {}
    origin |= {} if inputs.function in ("texture", "table") else {INPUTS: inputs.function}
    origin |= {"outline_method": inputs.outline} if inputs.function in WITH_OUTLINE else {}
    return Table(
        [
            {"patient": ""}
            | {name: cell for name, cell in sample.row.cells.items() if name not in _ABOUT_FILES}
            | {"patient": sample.patient, **sample.measured, **origin}
            | dict(zip(cohort.feature_names, values, strict=True))
            for sample, values in zip(cohort.samples, cohort.features.tolist(), strict=True)
        ]
    )
