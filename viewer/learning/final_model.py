"""From a study to a model: trained on the whole cohort, with the evidence of the folds."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from viewer import __version__
from viewer.learning.cases import (
    FEW_PATIENTS,
    ONE_ROI,
    Cases,
    fit_calibration,
    has_mixed_patients,
    pool_sizes,
)
from viewer.learning.fitting import fit_and_export
from viewer.learning.measurement import Sample
from viewer.learning.metrics import estimate_metrics
from viewer.learning.roc import roc_curve
from viewer.learning.study import NESTED_CHOICE, Study
from viewer.learning.summary import diameter_alone
from viewer.learning.workers import Workers
from viewer.opinion.card import Card, Evidence, FeatureRange, Origin, Wording
from viewer.opinion.consult import opinion_on, read_row
from viewer.opinion.model import Model
from viewer.opinion.similar_cases import Case, save_cases
from viewer.progress import Progress


def build_model(study: Study, name: str, best: bool = False, progress: Progress | None = None) -> Model:
    """The choice made in advance; or, with `best`, the table's best with nested evidence."""
    progress = progress or Progress()
    progress.begin("Training the final model")
    nested = best and NESTED_CHOICE in study.validated
    choice = study.best() if nested else study.primary
    cohort, data, settings = study.cohort, study.data, study.settings
    members = study.sets[choice.feature_set]
    job = data.job(choice.classifier, members, data.features[:0], settings)
    with Workers(progress) as workers:
        network = workers.run(fit_and_export, [(choice, job)])[choice]
    wording = cohort.description.model or Wording(name=name)
    card = Card(
        wording=replace(wording, name=name, weaknesses=[*wording.weaknesses, *_weaknesses(study)]),
        classes=cohort.classes,
        kind=cohort.kind,
        inputs=cohort.inputs,
        features=[_range(study, column) for column in range(data.features.shape[1])],
        selected=[cohort.feature_names[column] for column in members],
        evidence=_evidence(study, nested, progress),
        origin=Origin(
            software=f"Groundglass {__version__}",
            classifier=choice.classifier,
            feature_set=choice.feature_set,
            validation=f"{settings.validation}, {'nested choice' if nested else settings.how_chosen}",
            seed=settings.seed,
            rois=cohort.roi_counts(),
            patients=cohort.patient_counts(),
        ),
    )
    model = Model(card, network)
    answers = [_answers_on(model, label, rows) for label, rows in cohort.excluded.items() if rows]
    return Model(
        replace(card, wording=replace(card.wording, weaknesses=[*answers, *card.wording.weaknesses])), network
    )


def save_model(
    study: Study, name: str, path: Path, best: bool = False, progress: Progress | None = None
) -> None:
    """The cases behind it are noted on this computer only, for showing similar ones."""
    model, cohort = build_model(study, name, best, progress), study.cohort
    model.save(path)
    cases = (
        Case(
            os.fsencode(s.source.settled().path),
            *s.source[1:],
            s.rect,
            s.digest,
            s.patient,
            cohort.classes[label],
            tuple(row),
        )
        for s, label, row in zip(cohort.samples, cohort.labels, study.data.features.tolist(), strict=True)
        if s.source and s.rect
    )
    save_cases(model, cases)


def _answers_on(model: Model, label: str, samples: list[Sample]) -> str:
    """Leaving hard cases out flatters a model, so its card says what it makes of them."""
    card = model.card
    readings = (read_row(model, np.asarray(s.features[card.inputs.recipe]), s.cell) for s in samples)
    verdicts = Counter(opinion_on(model, reading).verdict for reading in readings)
    shares = ", ".join(
        f"{count / len(samples):.0%} {card.title_of(name)}" for name, count in verdicts.most_common()
    )
    return (
        f"Its figures leave out {len(samples):,} ROIs of the class '{label}'. On those it answers: {shares}."
    )


def _range(study: Study, column: int) -> FeatureRange:
    values, labels = study.data.features[:, column], study.data.labels
    quantiles = [
        tuple(np.percentile(values[labels == label], [5, 25, 50, 75, 95]).tolist())
        for label in np.unique(labels)
    ]
    return FeatureRange(
        study.cohort.feature_names[column], float(values.min()), float(values.max()), quantiles
    )


def _evidence(study: Study, nested: bool, progress: Progress) -> list[Evidence]:
    """One entry for each distinct number of pooled ROIs."""
    labels, patients = study.data.labels, study.data.patients
    own = study.validated[study.best() if nested else study.primary]
    by_count: dict[int, Evidence] = {}
    # Opinions pool by the mean, which says nothing about a patient with several classes.
    for size in (ONE_ROI,) if has_mixed_patients(labels, patients) else pool_sizes(labels, patients):
        progress.check()
        cases = own.cases(size)
        honest: Cases = study.validated[NESTED_CHOICE].cases(size) if nested else cases
        rois = float(cases.sizes.mean())
        if size == ONE_ROI or round(rois) > 1:
            by_count[round(rois)] = Evidence(
                rois=rois,
                patients=len(np.unique(patients)),
                calibration=fit_calibration(cases),
                metrics={
                    name: e for name, e in estimate_metrics(honest).items() if np.isfinite(e.value + e.low)
                },
                # The curve must be on this classifier's own scores, for a case to be placed on it.
                curves=[roc_curve(cases, label) for label in range(cases.class_count)],
                baselines={"Diameter alone": auc}
                if size == ONE_ROI and (auc := diameter_alone(study))
                else {},
            )
    return list(by_count.values())


def _weaknesses(study: Study) -> list[str]:
    """What the study itself can tell. Nothing here quotes a patient id or a cell of the table."""
    cohort, weaknesses = study.cohort, []
    if (fewest := min(cohort.patient_counts())) < FEW_PATIENTS:
        weaknesses.append(f"Its smallest class has only {fewest} patients.")
    weaknesses += [check.finding for check in study.checks if check.alarm]
    if not study.checks:
        weaknesses.append("Its study was not audited for confounds.")
    if cohort.inputs.picture_shape and not cohort.inputs.pixel_mm:
        weaknesses.append(
            "It learnt from pictures of unknown scale; a CT is windowed and resized to look like them."
        )
    if study.external is None:
        weaknesses.append("It has not been tested outside the cohort that it learnt from.")
    return weaknesses
