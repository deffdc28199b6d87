"""A table's rows as feature vectors: computed from its images, or read from its own columns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from viewer.arrays import Values
from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.imaging.marks import Method
from viewer.imaging.rect import Rect
from viewer.imaging.roi_table import COLUMNS, Roi, map_rois, patient_of_failed, read_roi_table
from viewer.imaging.sheet import Row, Sheet, parse_number
from viewer.imaging.source import Source
from viewer.learning.feature_columns import DIAGNOSIS, INPUTS, MISSING
from viewer.lungs.nodules.outline import Outline
from viewer.opinion.card import InputSpec
from viewer.opinion.consult import NODULE_FOUND
from viewer.opinion.functions import COMPUTED, WITH_OUTLINE, WITH_TEXTURE, Function
from viewer.opinion.inputs import model_inputs, model_outline
from viewer.opinion.vgg16 import ready_network
from viewer.progress import Progress
from viewer.texture.catalogue import FEATURE_NAMES, Recipe

# Classifiers work in single precision.
MAX_MAGNITUDE = 1e30


@dataclass(frozen=True, eq=False)
class Sample:
    """One row. What comes from its image is empty where the table has only numbers."""

    row: Row
    patient: str
    # (windows, features) by recipe, or why there are none.
    features: Mapping[Recipe, Values | str]
    source: Source | None = None
    rect: Rect | None = None
    digest: str = ""
    has_hu: bool = False
    image_shape: tuple[int, int] | None = None
    # Sizes, attenuation and acquisition, as if they were columns of the table.
    measured: Mapping[str, str] = field(default_factory=dict)

    def cell(self, column: str) -> str:
        return self.row.cells.get(column) or self.measured.get(column, "")


@dataclass(frozen=True, eq=False)
class Measurement:
    sheet: Sheet
    feature_names: tuple[str, ...]
    # Whether the features were read from the table.
    ready: bool
    samples: list[Sample]
    # What computed the features, or would compute them again.
    function: Function = "texture"
    outline: Method = "network"

    @cached_property
    def columns(self) -> list[str]:
        """The table's columns and the measured ones."""
        return list(dict.fromkeys([*self.sheet.columns, *(c for s in self.samples for c in s.measured)]))

    def label_columns(self) -> list[str]:
        """Those that could hold classes: not a row's whereabouts, nor a computed feature."""
        computed = COMPUTED.get(self.function, COMPUTED["texture"]).names
        plumbing = {*COLUMNS, *FEATURE_NAMES, *computed, INPUTS, "recipe", "error", "warning"} - {"label"}
        return [name for name in self.columns if name not in plumbing]

    @cached_property
    def usual_label(self) -> str:
        """The column of classes unless the user names one: a diagnosis outranks a reader's label."""
        return DIAGNOSIS if any(sample.row.cells.get(DIAGNOSIS) for sample in self.samples) else "label"

    def column(self, name: str) -> str:
        return replace(self.sheet, columns=self.columns).column(name)


def read_study_table(path: Path, label: str | None = None) -> Sheet:
    markers = ("patient", (label or "label").lower(), FEATURE_NAMES[0])
    return read_roi_table(path, (*FEATURE_NAMES, DIAGNOSIS, INPUTS, "recipe", "error", "warning"), markers)


def measure_table(
    sheet: Sheet, specs: Sequence[InputSpec], ready: tuple[str, ...] = (), progress: Progress | None = None
) -> Measurement:
    """Features under each of `specs`, or the `ready` columns. Rows that fail keep their place."""
    if not sheet.rows:
        raise InputError(f"{sheet.path.name} has no rows below its header.")
    function = specs[0].function
    if function == "vgg16" and not ready:
        ready_network()

    def measure(roi: Roi) -> Sample:
        features: dict[Recipe, Values | str] = {}
        for spec in () if ready else specs:
            repeats = features and spec.function not in WITH_TEXTURE
            features[spec.recipe] = features[specs[0].recipe] if repeats else _computed(roi, spec)
        image, facts = roi.image, _measured(roi, None if ready else specs[0])
        return Sample(
            roi.row,
            roi.patient,
            features,
            roi.source,
            roi.rect,
            image.digest,
            image.has_hu,
            image.shape,
            facts,
        )

    samples = []
    for row, sample in zip(sheet.rows, map_rois(sheet, measure, progress), strict=True):
        if isinstance(sample, InputError):
            sample = Sample(row, patient_of_failed(row, sample), {spec.recipe: str(sample) for spec in specs})
        if ready:
            values = ready_values(row, ready)
            sample = replace(sample, features={spec.recipe: values for spec in specs})
        samples.append(sample)
    return Measurement(
        sheet, ready or COMPUTED[function].names, bool(ready), samples, function, specs[0].outline
    )


def _computed(roi: Roi, spec: InputSpec) -> Values | str:
    try:
        if spec.function not in WITH_OUTLINE:
            return model_inputs(roi.image, roi.rect, spec).features
        mark = roi.nodule_mark(spec.outline)
        return model_inputs(roi.image, mark.rect, spec, corrected=mark.mask).features
    except InputError as error:
        return str(error)


def ready_values(row: Row, names: tuple[str, ...]) -> Values | str:
    if row.fault:
        return row.fault
    if undefined := [name for name in names if row.cells[name].lower() in MISSING]:
        return row.cells.get("error") or f"{undefined[0]} is undefined"
    try:
        values = [parse_number(row.cells[name], name) for name in names]
    except InputError as error:
        return str(error)
    # Not NumPy's argmax: it lets go of the interpreter so briefly that a waiting window never gets its turn.
    largest = max(values, key=abs)
    if abs(largest) >= MAX_MAGNITUDE:
        return f"{names[values.index(largest)]} is too large a number"
    return np.array([values])


def _measured(roi: Roi, spec: InputSpec | None) -> dict[str, str]:
    image = roi.image
    size = roi.rect.size_mm(image.spacing_mm)
    facts: dict[str, object] = {
        "width_mm": size and size[0],
        "height_mm": size and size[1],
        "mean_hu": float(image.pixels[roi.rect.slices].mean()) if image.has_hu else None,
        "scanner": image.scanner,
        "kernel": image.kernel,
        "thickness_mm": image.thickness_mm,
        "spacing_mm": image.spacing_mm and image.spacing_mm[1],
    }
    if spec and spec.function == "vgg16":
        facts |= _slice_clues(image)
    elif spec and spec.function in WITH_OUTLINE:
        with suppress(InputError):
            mark = roi.nodule_mark(spec.outline)
            if outline := model_outline(image, mark.rect, spec, mark.mask):
                facts |= outline_facts(outline)
    return {
        name: f"{fact:.6g}" if isinstance(fact, float) else str(fact)
        for name, fact in facts.items()
        if fact not in (None, "")
    }


def outline_facts(outline: Outline) -> dict[str, object]:
    return {
        "mean_diameter_mm": outline.shape.mean_diameter_mm,
        NODULE_FOUND: "no" if outline.problem else "yes",
    }


def _slice_clues(image: Image) -> dict[str, float]:
    """What a slice shows of its scanner and its export rather than of the lungs."""
    pixels = image.pixels.astype(np.float32)
    steps = np.abs(np.diff(pixels, 2))
    border = np.ones(image.shape, bool)
    margin = max(min(image.shape) // 10, 1)
    border[margin:-margin, margin:-margin] = False
    # The smaller half of the steps leaves the anatomy's edges out.
    noise = steps[steps <= np.median(steps)].mean() if steps.size else 0
    return {"image_noise": float(noise), "border_level": float(pixels[border].mean())}
