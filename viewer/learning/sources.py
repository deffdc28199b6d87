"""Where cohorts come from: a table on disk, or a shipped model's feature table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import structs

from viewer import folders
from viewer.errors import InputError
from viewer.imaging.marks import METHODS, Method
from viewer.imaging.sheet import Sheet
from viewer.learning.cohort import Cohort, Selection, select_cohort
from viewer.learning.description import Description, read_description
from viewer.learning.diagnoses import with_diagnoses
from viewer.learning.feature_columns import DIAGNOSIS, INPUTS, check_separators, ready_features
from viewer.learning.measurement import Measurement, measure_table, read_study_table
from viewer.opinion.functions import COMPUTED, Function
from viewer.progress import Progress
from viewer.texture.catalogue import RECIPES

Choice = TypeVar("Choice", bound=str)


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
    function: Function | None = None,
    outline: Method = "network",
) -> Measurement:
    """Under both recipes. Columns `named` for another purpose are never taken for features.

    Without a `function`: what the table says that it holds, or else texture.
    """
    sheet, stated = source.sheet, None if patterns else _stated(source.sheet, INPUTS, COMPUTED)
    if patterns and function not in (None, "texture"):
        raise InputError("Choose either feature columns or inputs to compute, not both.")
    if stated and set(COMPUTED[function or stated].names) <= set(sheet.columns):
        function, outline = function or stated, _stated(sheet, "outline_method", METHODS) or "network"
        ready = COMPUTED[function].names
        check_separators(sheet, ready)
    elif function in (None, "texture"):
        others = {name.casefold() for name in (*named, *source.description.confounds)}
        ready = ready_features(sheet, patterns, [c for c in sheet.columns if c.casefold() in others])
    elif "image" in sheet.columns:
        ready = ()
    else:
        raise InputError(f"{sheet.path.name} names no images, so the {function} inputs cannot be computed.")
    specs = [
        structs.replace(
            source.description.input_spec(recipe), function=function or "texture", outline=outline
        )
        for recipe in RECIPES
    ]
    return measure_table(sheet, specs, ready, progress)


def _stated(sheet: Sheet, column: str, choices: Iterable[Choice]) -> Choice | None:
    cells = {row.cells.get(column, "").lower() for row in sheet.rows}
    return next((choice for choice in choices if cells == {choice}), None)


def external_cohort(
    path: Path,
    training: Cohort,
    selection: Selection,
    diagnoses: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Cohort:
    """Measured as a model trained on `training` would see it, with its classes from the same column."""
    sheet = read_study_table(path, training.label_column)
    has_features = set(training.feature_names) <= set(sheet.columns) or "image" not in sheet.columns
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
