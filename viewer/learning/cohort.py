"""A cohort: the labelled, usable rows of a table, and an account of the others."""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from msgspec.structs import replace
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from viewer.arrays import Indices, Values
from viewer.errors import InputError
from viewer.imaging.marks import KINDS
from viewer.learning.cases import patients_by_class
from viewer.learning.description import Description
from viewer.learning.feature_columns import numbers_in
from viewer.learning.measurement import Measurement, Sample
from viewer.opinion.card import InputSpec
from viewer.opinion.consult import lacks_nodule
from viewer.opinion.functions import COMPUTED, WITH_OUTLINE, WITH_TEXTURE, Kind, kind_needed
from viewer.opinion.verdict import ABSTAINED, INDETERMINATE
from viewer.texture.catalogue import RECIPES, Recipe

MAX_CLASSES = 20
# Between classes of equal size, one of these is not what a study sets out to detect.
_HARMLESS = ("benign", "normal", "healthy", "control", "negative", "other", "no", "false", "0")
# With no more than this share of rectangles that hold no nodule, a model has not learnt about them.
_FEW_EMPTY = 0.15
# What a picture without HU is taken to show when a model trained on it meets a real CT.
PICTURE_LUNG_WINDOW = (-1250.0, 150.0)


@dataclass(frozen=True)
class Selection:
    # None: `Measurement.usual_label`.
    label: str | None = None
    # None: the class with the fewest ROIs.
    positive: str | None = None
    exclude: tuple[str, ...] = ()
    recipe: Recipe | None = None
    # Rows of another kind are left out. None: the commoner one.
    kind: Literal["opacity", "nodule"] | None = None


@dataclass(frozen=True, eq=False)
class Cohort:
    measurement: Measurement
    description: Description
    label_column: str
    inputs: InputSpec
    kind: Kind
    # The positive class is first.
    classes: list[str]
    samples: list[Sample]
    labels: Indices
    # Numbered from 0 in the order of their ids.
    patients: Indices
    # By row number: rows that cannot be used, and rows that were not asked for.
    failures: dict[int, str] = field(default_factory=dict)
    left_out: dict[int, str] = field(default_factory=dict)
    # The usable rows of each excluded class.
    excluded: dict[str, list[Sample]] = field(default_factory=dict)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.measurement.feature_names

    def windows(self) -> list[Values]:
        return [np.asarray(sample.features[self.inputs.recipe]) for sample in self.samples]

    @cached_property
    def features(self) -> Values:
        """(rows, features). Every caller gets the same array."""
        return np.array([windows.mean(axis=0) for windows in self.windows()])

    def cells(self, column: str) -> list[str]:
        column = self.measurement.column(column)
        return [sample.cell(column) for sample in self.samples]

    def descriptive_columns(self) -> list[str]:
        """Those that say something else about the rows: to split results by, audit or compare."""
        return [name for name in self.measurement.label_columns() if name != self.label_column]

    def roi_counts(self) -> list[int]:
        return [int((self.labels == k).sum()) for k in range(len(self.classes))]

    def patient_counts(self) -> list[int]:
        return patients_by_class(self.labels, self.patients, len(self.classes))

    @cached_property
    def fingerprints(self) -> list[str | bytes]:
        """Equal for rows that show the same image or, lacking images, hold the same measurements."""
        # A few coarse columns repeat by chance.
        distinctive = len(self.feature_names) >= 10 and len(np.unique(self.features[:200])) > 200
        return [
            sample.digest or (windows.tobytes() if distinctive else f"{id(self)} {sample.row.number}")
            for sample, windows in zip(self.samples, self.windows(), strict=True)
        ]

    @cached_property
    def fold_groups(self) -> Indices:
        """Patients, with those who share an image joined: they must stay on one side of a split."""
        first_seen: dict[str | bytes, int] = {}
        twins = [first_seen.setdefault(f, p) for f, p in zip(self.fingerprints, self.patients, strict=True)]
        count = self.patients.max() + 1
        links = coo_array((np.ones(len(twins)), (self.patients, twins)), shape=(count, count))
        return np.asarray(connected_components(links, directed=False)[1][self.patients], np.intp)

    def problems(self) -> list[str]:
        name = self.measurement.sheet.path.name
        return [f"{name}, row {number}: {cause}" for number, cause in self.failures.items()]


def tidy_label(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()).lower())


def class_columns(measurement: Measurement) -> dict[str, list[str]]:
    """The columns that could hold the classes, each with its values."""
    found = {}
    for column in measurement.label_columns():
        values: set[str] = set()
        for sample in measurement.samples:
            if (cell := sample.cell(column)) and cell not in values:
                values.add(tidy_label(cell))
                if len(values) > MAX_CLASSES:
                    break
        if 0 < len(values) <= MAX_CLASSES:
            found[column] = sorted(values)
    return found


def select_cohort(
    measurement: Measurement,
    selection: Selection,
    description: Description | None = None,
    like: Cohort | None = None,
) -> Cohort:
    """With `like`, the rows are read as a test set for that cohort: its classes and its inputs."""
    description = description or Description()
    name = measurement.sheet.path.name
    if not selection.label and measurement.usual_label not in measurement.columns:
        others = ", ".join(measurement.label_columns()[:MAX_CLASSES])
        raise InputError(f"{name} has no column 'label'. Choose the one that holds the classes: {others}.")
    column = measurement.column(selection.label or measurement.usual_label)
    present = sorted({tidy_label(sample.cell(column)) for sample in measurement.samples} - {""})
    excluded = {tidy_label(label) for label in selection.exclude}
    if not like and (unknown := excluded - set(present)):
        raise InputError(
            f"There is no class '{min(unknown)}' to exclude. The classes are: {_listed(present)}."
        )
    kind = (
        like.kind
        if like
        else kind_needed(measurement.function) or selection.kind or _usual_kind(measurement.samples)
    )
    left_out, failures, wanted, set_aside = {}, {}, [], defaultdict(list)
    for sample in measurement.samples:
        label = tidy_label(sample.cell(column))
        if (own_kind := sample.cell("kind").lower()) in KINDS and kind not in (own_kind, "slice"):
            left_out[sample.row.number] = f"its kind is {own_kind}, and this study's is {kind}"
        elif not label or label in excluded:
            left_out[sample.row.number] = f"class '{label}' is excluded" if label else "it has no label"
            set_aside[label].append(sample)
        elif like and label not in like.classes:
            failures[sample.row.number] = f"its class '{label}' was not in the training table"
        else:
            wanted.append(sample)
    recipe = like.inputs.recipe if like else selection.recipe or _default_recipe(measurement, wanted)
    samples = []
    for sample in wanted:
        if isinstance(cause := sample.features[recipe or "paper"], str):
            failures[sample.row.number] = cause
        elif measurement.ready and recipe and sample.cell("recipe").lower() not in ("", recipe):
            failures[sample.row.number] = (
                f"its features are of the {sample.cell('recipe')} recipe, not {recipe}"
            )
        else:
            samples.append(sample)
    if not samples:
        number, cause = min({**left_out, **failures}.items() if not failures else failures.items())
        raise InputError(f"No row of {name} can be used. Row {number}: {cause}.")
    if anonymous := [sample.row.number for sample in samples if not sample.patient]:
        raise InputError(
            f"{name} gives no patient for {len(anonymous)} rows (the first is row {anonymous[0]}). Fill in a "
            "'patient' column: without it, one patient's ROIs would be in both training and testing."
        )
    names = [tidy_label(sample.cell(column)) for sample in samples]
    classes = like.classes if like else _ordered_classes(Counter(names), selection.positive, column)
    return Cohort(
        measurement,
        description,
        column,
        like.inputs if like else _input_spec(measurement, samples, recipe, description),
        kind,
        classes,
        samples,
        np.array([classes.index(label) for label in names]),
        np.unique([sample.patient.casefold() for sample in samples], return_inverse=True)[1],
        dict(sorted(failures.items())),
        left_out,
        {
            label: [s for s in rows if not isinstance(s.features[recipe or "paper"], str)]
            for label, rows in set_aside.items()
            if label
        },
    )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:MAX_CLASSES]) + ("…" if len(names) > MAX_CLASSES else "")


def _default_recipe(measurement: Measurement, samples: list[Sample]) -> Recipe | None:
    """None for ready features of unknown origin."""
    if measurement.function not in WITH_TEXTURE:
        return "hu"
    if measurement.ready:
        stated = Counter(sample.cell("recipe").lower() for sample in samples)
        return max(RECIPES, key=lambda recipe: stated[recipe]) if any(stated[r] for r in RECIPES) else None
    return "hu" if all(sample.has_hu for sample in samples if sample.rect) else "paper"


def _ordered_classes(counts: Counter[str], positive: str | None, column: str) -> list[str]:
    classes = sorted(counts)
    if len(classes) < 2:
        raise InputError(f"Column '{column}' has only one class, '{classes[0]}'. A study needs two or more.")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"Column '{column}' has {len(classes)} different values; the limit is {MAX_CLASSES}."
        )
    if reserved := {ABSTAINED, INDETERMINATE} & set(classes):
        raise InputError(f"'{min(reserved)}' is a verdict and cannot name a class. Rename or exclude it.")
    rarest = min(classes, key=lambda label: (counts[label], label in _HARMLESS))
    first = tidy_label(positive) if positive else rarest
    if first not in classes:
        raise InputError(f"There is no class '{positive}'. The classes are: {_listed(classes)}.")
    return [first, *(label for label in classes if label != first)]


def _usual_kind(samples: list[Sample]) -> Literal["opacity", "nodule"]:
    kinds = Counter(sample.cell("kind").lower() for sample in samples)
    return "nodule" if kinds["nodule"] > kinds["opacity"] else "opacity"


def _input_spec(
    measurement: Measurement, samples: list[Sample], recipe: Recipe | None, description: Description
) -> InputSpec:
    """How to make a reader's rectangle look like these rows."""
    function = measurement.function
    if recipe is None or measurement.feature_names != COMPUTED[function].names:
        return InputSpec(function="table", recipe=recipe or "paper")
    spec = replace(
        description.input_spec(recipe) if function in WITH_TEXTURE else InputSpec(recipe=recipe),
        function=function,
    )
    if function in WITH_OUTLINE:
        empty = sum(lacks_nodule(sample.cell) for sample in samples)
        spec = replace(spec, outline=measurement.outline, needs_nodule=empty <= _FEW_EMPTY * len(samples))
    if function not in WITH_TEXTURE:
        return spec
    resampled = spec.pixel_mm and any(sample.cell("spacing_mm") for sample in samples)
    widths, heights = (np.unique(numbers_in([s.cell(side) for s in samples])) for side in ("width", "height"))
    if len(widths) == len(heights) == 1 and widths[0] >= 2 <= heights[0] and not resampled:
        spec = replace(spec, window=(int(widths[0]), int(heights[0])))
    seen = [sample for sample in samples if sample.rect]
    if seen and not any(sample.has_hu for sample in seen):
        shapes = {sample.image_shape for sample in seen}
        unsized = len(shapes) == 1 and not any(sample.cell("spacing_mm") for sample in seen)
        spec = replace(
            spec,
            hu_window=spec.hu_window or PICTURE_LUNG_WINDOW,
            picture_shape=spec.picture_shape or (shapes.pop() if unsized else None),
        )
    return spec
