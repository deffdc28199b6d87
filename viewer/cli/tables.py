"""Commands that add columns to an ROI table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from viewer.cli.output import fail_if_any, print_extended, print_table, say_warnings, shown_progress
from viewer.errors import InputError
from viewer.texture.catalogue import FEATURE_NAMES, RECIPES, Recipe

if TYPE_CHECKING:
    from viewer.imaging.roi_table import Roi
    from viewer.imaging.sheet import Sheet
    from viewer.opinion.consult import Reading
    from viewer.opinion.model import Model
    from viewer.opinion.verdict import Opinion

TABLE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("table", type=TABLE)
@click.option(
    "--recipe", type=click.Choice(RECIPES), help="Default: the row's own, or hu where there are HU."
)
def features(table: Path, recipe: Recipe | None) -> None:
    """Print TABLE with the 34 texture features of each ROI. An undefined feature is an empty cell."""
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np

    from viewer.imaging.marks import MEASUREMENT_KINDS
    from viewer.imaging.roi_table import describe_failures, map_rois, read_roi_table
    from viewer.texture.batches import TextureQueue
    from viewer.texture.features import FLAT, default_recipe, is_flat, why_undefined

    def begin(roi: Roi) -> dict[str, str]:
        if roi.kind in MEASUREMENT_KINDS:
            return {"warning": f"a measurement ({roi.kind}) has no texture"}
        stated = recipe or roi.row.cells.get("recipe", "").lower() or default_recipe(roi.image)
        if stated not in RECIPES:
            raise InputError(f"recipe is '{stated}'; it must be {' or '.join(RECIPES)}")
        queue.add(roi.position, roi.image, roi.rect, stated)
        return {
            "recipe": stated,
            "warning": "lossy compression has changed this image's texture" * roi.image.lossy,
        }

    sheet = read_roi_table(table, (*FEATURE_NAMES, "recipe", "warning", "error"))
    with shown_progress() as progress, ThreadPoolExecutor(2) as pool:
        queue = TextureQueue(pool)
        results = map_rois(sheet, begin, progress)
        values = queue.values(len(results))
    for k in np.flatnonzero(np.isnan(values).any(axis=1)).tolist():
        if isinstance(cells := results[k], dict) and "recipe" in cells:
            cells["warning"] = "; ".join(filter(None, (why_undefined(values[k]), cells["warning"])))
            if cells["recipe"] == "paper" and is_flat(values[k]):
                results[k], values[k] = InputError(FLAT), np.nan
    print_extended(
        sheet, ["recipe", *FEATURE_NAMES, "warning"], results, dict(zip(FEATURE_NAMES, values.T, strict=True))
    )
    say_warnings(sheet, results)
    fail_if_any(describe_failures(sheet, results))


@click.command()
@click.argument("table", type=TABLE)
@click.option("--model", "name", default="pneumonia", show_default=True, help="A model's name, or its file.")
@click.option("--per-patient", is_flag=True, help="Pool each patient's ROIs into one row.")
@click.option(
    "--prior",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="How common the model's first class is. Default: all classes equally.",
)
def opinion(table: Path, name: str, per_patient: bool, prior: float | None) -> None:
    """Print TABLE with a model's calibrated opinion on each ROI, or on each row of ready features."""
    from viewer.imaging.marks import Mark
    from viewer.imaging.roi_table import describe_failures, map_rois, read_roi_table
    from viewer.opinion.consult import opinion_on, pooled_opinion, read_rectangle
    from viewer.opinion.functions import WITH_OUTLINE
    from viewer.opinion.library import find_model
    from viewer.opinion.model import load_model

    model = load_model(find_model(name))
    columns = [*(f"p_{label}" for label in model.card.classes), "verdict", "reason"]

    def read(roi: Roi) -> tuple[str, str, Reading]:
        if per_patient and not roi.patient:
            raise InputError("it names no patient, and its image has no PatientID")
        mark = (
            roi.nodule_mark("network")
            if model.card.inputs.function in WITH_OUTLINE
            else Mark(roi.kind, roi.rect)
        )
        return roi.patient, roi.image.digest, read_rectangle(model, roi.image, mark.rect, roi.kind, mark.mask)

    def cells(answer: Opinion) -> dict[str, object]:
        shares = (
            [None] * len(model.card.classes)
            if answer.probabilities is None
            else answer.probabilities.tolist()
        )
        return dict(zip(columns, [*shares, answer.verdict, answer.reason], strict=True))

    sheet = read_roi_table(table, (*columns, "recipe", "error"), ("patient", model.feature_names[0].lower()))
    if "image" in sheet.columns and model.card.inputs.function != "table":
        with shown_progress() as progress:
            results = map_rois(sheet, read, progress)
    else:
        results = _read_ready_features(model, sheet, per_patient)
    if per_patient:
        rows = []
        for patient, readings, errors in _by_patient(sheet, results):
            answer = pooled_opinion(model, readings, prior)
            pooled = {"rois": answer.rois, **cells(answer)} if readings else {}
            rows.append({"patient": patient, **pooled, "error": "; ".join(errors)})
        print_table(["patient", "rois", *columns, "error"], rows)
    else:
        answers = (r if isinstance(r, InputError) else cells(opinion_on(model, r[2], prior)) for r in results)
        print_extended(sheet, columns, answers)
    fail_if_any(describe_failures(sheet, results))


def _read_ready_features(
    model: Model, sheet: Sheet, per_patient: bool
) -> list[tuple[str, str, Reading] | InputError]:
    from viewer.learning.measurement import ready_values
    from viewer.opinion.consult import read_row
    from viewer.opinion.functions import WITH_TEXTURE

    names, inputs = tuple(map(sheet.column, model.feature_names)), model.card.inputs
    results: list[tuple[str, str, Reading] | InputError] = []
    for row in sheet.rows:
        values, patient = ready_values(row, names), row.cells.get("patient", "")
        if inputs.function in WITH_TEXTURE and row.cells.get("recipe", "").lower() != inputs.recipe:
            values = f"the model needs features of the {inputs.recipe} recipe, stated in a 'recipe' column"
        elif per_patient and not patient:
            values = "it names no patient"
        results.append(
            InputError(values)
            if isinstance(values, str)
            else (patient, "", read_row(model, values, row.cells.get))
        )
    return results


def _by_patient(
    sheet: Sheet, results: Sequence[tuple[str, str, Reading] | InputError]
) -> list[tuple[str, list[tuple[object, Reading]], list[str]]]:
    """In the order of first appearance. Ids that differ only in letter case are one patient."""
    from viewer.imaging.roi_table import patient_of_failed

    spellings: dict[str, str] = {}
    readings: dict[str, list[tuple[object, Reading]]] = defaultdict(list)
    errors: dict[str, list[str]] = defaultdict(list)
    for row, result in zip(sheet.rows, results, strict=True):
        written = patient_of_failed(row, result) if isinstance(result, InputError) else result[0]
        patient = spellings.setdefault(written.casefold(), written)
        if isinstance(result, InputError):
            errors[patient].append(f"row {row.number}: {result}")
        else:
            readings[patient].append(result[1:])
    return [(patient, readings[patient], errors[patient]) for patient in spellings.values()]
