"""A study: a cohort validated under given settings, with its audit."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from viewer.arrays import Indices, Values
from viewer.errors import InputError
from viewer.learning import audit
from viewer.learning.cases import (
    ONE_ROI,
    WHOLE_PATIENT,
    Cases,
    fit_calibration,
    has_mixed_patients,
    pool,
    pool_sizes,
)
from viewer.learning.cohort import Cohort
from viewer.learning.feature_sets import feature_sets
from viewer.learning.fitting import fit_and_score
from viewer.learning.folds import assign_folds, given_folds
from viewer.learning.metrics import estimate_metrics
from viewer.learning.relieff import relieff_runs
from viewer.learning.roc import auc_of
from viewer.learning.settings import NESTED, Settings
from viewer.learning.validation import Choice, Data, Validated, cross_validate, nested_best
from viewer.learning.workers import Workers
from viewer.opinion.card import Estimate
from viewer.opinion.verdict import calibrated
from viewer.progress import Progress

LEVELS = {"roi": ONE_ROI, "patient": WHOLE_PATIENT}
NESTED_CHOICE = Choice(NESTED, "nested")
MIN_PATIENTS_PER_CLASS = 3
_PUBLISHED_FOLDS = {"opacity": 10, "nodule": 10, "slice": 5}


class Key(NamedTuple):
    choice: Choice
    # "patient" is the honest one; "paper" leaks; "external" is a separate test table.
    protocol: str
    level: str


@dataclass(frozen=True, eq=False)
class Result:
    cases: Cases
    metrics: dict[str, Estimate]


@dataclass(frozen=True, eq=False)
class Study:
    cohort: Cohort
    settings: Settings
    data: Data
    # ReliefF on the whole cohort, (runs, features): for showing and for the final model, never for folds.
    weights: Values
    sets: dict[str, Indices]
    validated: dict[Choice, Validated]
    # The choice made in advance.
    primary: Choice
    results: dict[Key, Result]
    checks: list[audit.Check]
    external: Cohort | None
    # Under the published protocol, if that was asked for.
    published: dict[Choice, Validated] = field(default_factory=dict)

    @property
    def choices(self) -> list[Choice]:
        return [choice for choice in self.validated if choice != NESTED_CHOICE]

    @property
    def classifiers(self) -> list[str]:
        return list(dict.fromkeys(self.settings.classifiers))

    @property
    def folds(self) -> Indices:
        return self.validated[self.primary].folds

    def levels(self, protocol: str = "patient") -> list[str]:
        return [level for level in LEVELS if Key(self.primary, protocol, level) in self.results]

    def best(self) -> Choice:
        return max(self.choices, key=lambda c: self.results[Key(c, "patient", "roi")].metrics["auc"].value)

    def cohort_of(self, key: Key) -> Cohort:
        return self.external if key.protocol == "external" and self.external else self.cohort


def run_study(
    cohort: Cohort, settings: Settings, external: Cohort | None = None, progress: Progress | None = None
) -> Study:
    progress = progress or Progress()
    data = Data(cohort.features, cohort.labels, cohort.patients, cohort.fold_groups)
    _check_enough_patients(cohort, data, settings)
    if external:
        _check_separate(cohort, external)
    for column in (*settings.audit_columns, *cohort.description.confounds):
        cohort.measurement.column(column)
    progress.begin("Ranking the features")
    weights = relieff_runs(data.features, data.labels, settings.seed, progress)
    sets = feature_sets(weights.mean(axis=0), settings.threshold)
    if settings.feature_sets != "five":
        sets = (
            dict([sets.popitem()])
            if settings.feature_sets == "proposed"
            else {"all": np.arange(weights.shape[1])}
        )
    choices = [
        Choice(classifier, name) for classifier in dict.fromkeys(settings.classifiers) for name in sets
    ]
    primary = Choice(settings.classifiers[0], list(sets)[-1])
    if settings.fold_column:
        folds = given_folds(cohort.cells(settings.fold_column), data.groups)
    else:
        folds = assign_folds(data.labels, data.groups, settings.folds, settings.seed)
    sizes = pool_sizes(data.labels, data.patients)
    with Workers(progress) as workers:
        progress.begin("Validating", int(folds.max() + 1) * len(choices))
        validated = cross_validate(data, folds, choices, settings, workers, progress, sizes)
        if len(choices) > 1:
            validated[NESTED_CHOICE] = nested_best(list(validated.values()))
        cases = {
            Key(choice, "patient", level): each.cases(size)
            for choice, each in validated.items()
            for level, size in LEVELS.items()
            if size in sizes
        }
        study = Study(cohort, settings, data, weights, sets, validated, primary, {}, [], external)
        if settings.paper_protocol:
            progress.begin("Running the published protocol", _PUBLISHED_FOLDS[cohort.kind] * len(choices))
            study.published.update(_published(study, data, choices, workers, progress))
            cases |= {
                Key(choice, "paper", "roi"): each.cases(ONE_ROI) for choice, each in study.published.items()
            }
        if external:
            cases |= _test_externally(study, external, workers, progress)
        checks = _audit(study, workers, progress) if settings.audit else []
        progress.begin("Computing intervals", len(cases))
        metrics = workers.run(estimate_metrics, cases.items())
    return replace(study, results={key: Result(cases[key], metrics[key]) for key in cases}, checks=checks)


def _check_enough_patients(cohort: Cohort, data: Data, settings: Settings) -> None:
    for label, name in enumerate(cohort.classes):
        if (count := len(np.unique(data.groups[data.labels == label]))) < MIN_PATIENTS_PER_CLASS:
            raise InputError(
                f"Class '{name}' has too few patients: {count}. Training, calibration and testing each need "
                f"their own, so a class needs at least {MIN_PATIENTS_PER_CLASS}."
            )
    if (
        settings.folds
        and not settings.fold_column
        and (count := len(np.unique(data.groups))) < settings.folds
    ):
        raise InputError(
            f"There are too few patients for {settings.folds} folds: {count}. "
            "Use fewer folds, or leave one patient out."
        )


def _check_separate(cohort: Cohort, external: Cohort) -> None:
    patients, images = {sample.patient.casefold() for sample in cohort.samples}, set(cohort.fingerprints)
    for sample, fingerprint in zip(external.samples, external.fingerprints, strict=True):
        if sample.patient.casefold() in patients or fingerprint in images:
            what = "image" if fingerprint in images else "patient"
            raise InputError(
                f"{external.measurement.sheet.path.name}, row {sample.row.number}: this {what} is also in the "
                "training table. An external test needs other patients."
            )


def _published(
    study: Study, data: Data, choices: list[Choice], workers: Workers, progress: Progress
) -> dict[Choice, Validated]:
    """Folds by ROI. The paper on whole slices made no rotated copies."""
    kind, settings = study.cohort.kind, study.settings
    rows = data.as_published(rotate=kind != "slice")
    folds = assign_folds(
        rows.labels, rows.groups, min(_PUBLISHED_FOLDS[kind], len(rows.labels)), settings.seed
    )
    return cross_validate(rows, folds, choices, settings, workers, progress)


def _test_externally(
    study: Study, external: Cohort, workers: Workers, progress: Progress
) -> dict[Key, Cases]:
    """Each choice trained on the whole cohort, and calibrated from its folds, as a saved model is."""
    progress.begin("Testing on the external table", len(study.choices))
    windows = external.windows()
    counts = np.array([len(each) for each in windows])
    test = np.concatenate(windows)
    jobs = (
        (choice, study.data.job(choice.classifier, study.sets[choice.feature_set], test, study.settings))
        for choice in study.choices
    )
    fitted = workers.run(fit_and_score, jobs)
    mixed = has_mixed_patients(study.data.labels, study.data.patients)
    poolable = mixed or not has_mixed_patients(external.labels, external.patients)
    sizes = pool_sizes(study.data.labels, study.data.patients) if poolable else (ONE_ROI,)
    results = {}
    for choice in study.choices:
        scores = np.add.reduceat(fitted[choice].test_scores, counts.cumsum() - counts) / counts[:, None]
        for level, size in LEVELS.items():
            if size in sizes:
                cases = pool(external.labels, external.patients, scores, size, mixed)
                calibration = fit_calibration(study.validated[choice].cases(size))
                results[Key(choice, "external", level)] = replace(
                    cases, probabilities=calibrated(cases.scores, calibration)
                )
    return results


def _audit(study: Study, workers: Workers, progress: Progress) -> list[audit.Check]:
    data, settings, primary = study.data, study.settings, study.primary
    fold_count = min(audit.SHUFFLE_FOLDS, len(np.unique(data.groups)))
    published_folds = _PUBLISHED_FOLDS[study.cohort.kind] * settings.paper_protocol
    progress.begin("Auditing", audit.SHUFFLES * fold_count + published_folds)
    size = audit.headline_size(data)
    shuffles = [audit.shuffled(data, settings.seed + k) for k in range(audit.SHUFFLES)]
    runs = []
    for each in shuffles:
        folds = assign_folds(each.labels, each.groups, fold_count, settings.seed)
        runs.append(cross_validate(each, folds, [primary], settings, workers, progress)[primary].cases(size))
    checks = [audit.check_shared_images(study.cohort, data), audit.check_shuffled(runs)]
    if settings.paper_protocol:
        leaked = _published(study, shuffles[0], [primary], workers, progress)[primary]
        checks.append(audit.check_published_protocol(leaked.cases(ONE_ROI), study.cohort))
    checks += audit.check_outliner(study.cohort)
    honest = study.validated[primary].cases(size)
    model_auc = auc_of(honest.labels, honest.scores)
    return checks + audit.check_clues(study.cohort, data, settings.audit_columns, settings.seed, model_auc)
