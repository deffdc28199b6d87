"""Where cohorts come from: a table on disk, or a shipped model's feature table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from viewer import folders
from viewer.errors import InputError
from viewer.imaging.sheet import Sheet
from viewer.learning.cohort import Cohort, Selection, select_cohort
from viewer.learning.description import Description, read_description
from viewer.learning.diagnoses import with_diagnoses
from viewer.learning.feature_columns import DIAGNOSIS, check_separators, ready_features
from viewer.learning.measurement import Measurement, measure_table, read_study_table
from viewer.progress import Progress
from viewer.texture.catalogue import FEATURE_NAMES, RECIPES


class CohortSource(NamedTuple):
    sheet: Sheet
    description: Description = Description()


def table_file(path: Path, label: str | None = None) -> CohortSource:
    return CohortSource(read_study_table(path, label))


def example(name: str) -> CohortSource:
    if name not in folders.example_cohorts():
        raise InputError(f"There is no example '{name}'. There is: {', '.join(folders.example_cohorts())}.")
    path = folders.example_cohorts()[name]
    return CohortSource(read_study_table(path), read_description(path.with_suffix(".toml")))


def measure_source(
    source: CohortSource,
    patterns: Sequence[str] = (),
    named: Sequence[str] = (),
    progress: Progress | None = None,
) -> Measurement:
    """Under both recipes. Columns `named` for another purpose are never taken for features."""
    others = {name.casefold() for name in (*named, *source.description.confounds)}
    ready = ready_features(
        source.sheet, patterns, [c for c in source.sheet.columns if c.casefold() in others]
    )
    return measure_table(
        source.sheet, [source.description.input_spec(recipe) for recipe in RECIPES], ready, progress
    )


def external_cohort(
    path: Path,
    training: Cohort,
    selection: Selection,
    diagnoses: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Cohort:
    """Measured as a model trained on `training` would see it, with its classes from the same column."""
    sheet = read_study_table(path, training.label_column)
    has_features = set(FEATURE_NAMES) <= set(sheet.columns) or "image" not in sheet.columns
    ready = (
        tuple(map(sheet.column, training.feature_names))
        if has_features or training.inputs.function == "table"
        else ()
    )
    check_separators(sheet, ready)
    measurement = measure_table(sheet, [training.inputs], ready, progress)
    if diagnoses and DIAGNOSIS not in sheet.columns:
        measurement = with_diagnoses(measurement, diagnoses)
    return select_cohort(measurement, replace(selection, label=training.label_column), like=training)
