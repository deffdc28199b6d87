"""A study's results as tables. Files, the report and the window all show these."""

from collections.abc import Mapping, Sequence

import numpy as np

from viewer.errors import InputError
from viewer.learning.cases import Cases
from viewer.learning.cohort import Cohort, tidy_label
from viewer.learning.feature_columns import MISSING, is_numeric, numbers_in
from viewer.learning.measurement import Sample
from viewer.learning.metrics import (
    METRIC_TITLES,
    called_at,
    confusion_matrix,
    confusion_metrics,
    estimate_confusion,
    estimate_metrics,
)
from viewer.learning.roc import compare_aucs, uses_delong
from viewer.learning.settings import CLASSIFIERS
from viewer.learning.statistics import (
    Agreement,
    calibration_bins,
    holm,
    measurement_agreement,
    single_feature_tests,
)
from viewer.learning.study import Key, Study
from viewer.learning.table import Record, Table
from viewer.learning.validation import Choice
from viewer.opinion.card import Estimate, classes_against_rest

MAX_SUBGROUPS = 30


def _counts(cases: Cases) -> Record:
    return {"cases": len(cases), "patients": len(np.unique(cases.patients))}


def metrics_table(study: Study) -> Table:
    return Table(
        [
            {**key.choice._asdict(), "protocol": key.protocol, "level": key.level}
            | dict(result.metrics)
            | _counts(result.cases)
            | {"positive": study.cohort.classes[0], "chosen_in_advance": int(key.choice == study.primary)}
            for key, result in study.results.items()
        ]
    )


def predictions_table(study: Study, key: Key) -> Table:
    """Every row of the input, in order. `score_*` rank the cases; `p_*` are calibrated and decide."""
    cohort, cases = study.cohort_of(key), study.results[key].cases
    answers: dict[int, Record] = {}
    for at, (sample, predicted) in enumerate(zip(cohort.samples, cases.predicted, strict=True)):
        answers[sample.row.number] = {
            "patient": sample.patient,
            "truth": cohort.classes[cases.labels[at]],
            **key.choice._asdict(),
            "fold": int(study.folds[at]) + 1 if key.protocol == "patient" else None,
            "predicted": cohort.classes[predicted],
            **{
                f"p_{name}": float(p) for name, p in zip(cohort.classes, cases.probabilities[at], strict=True)
            },
            **{f"score_{name}": float(s) for name, s in zip(cohort.classes, cases.scores[at], strict=True)},
        }
    blank = dict.fromkeys(next(iter(answers.values())))
    del blank["patient"]
    return Table(
        [
            {name: cell for name, cell in row.cells.items() if name not in cohort.feature_names}
            | answers.get(row.number, {"patient": row.cells.get("patient"), **blank})
            | {"left_out": cohort.left_out.get(row.number), "error": cohort.failures.get(row.number)}
            for row in cohort.measurement.sheet.rows
        ]
    )


def relevance_table(names: Sequence[str], weights: np.ndarray, sets: Mapping[str, np.ndarray]) -> Table:
    relevance, spread = weights.mean(axis=0), weights.std(axis=0)
    ranks = np.argsort(np.argsort(-relevance, kind="stable"))
    return Table(
        [
            {"number": k + 1, "feature": name, "relevance": float(relevance[k]), "sd": float(spread[k])}
            | {"rank": int(ranks[k]) + 1}
            | {title: int(k in members) for title, members in sets.items() if title != "all"}
            for k, name in enumerate(names)
        ]
    )


def grid_table(study: Study, key: Key, metric: str) -> Table:
    """Classifiers by feature sets. Rows of the leaking protocol follow the honest ones."""
    with_paper = (
        key.protocol == "patient" and key._replace(choice=study.primary, protocol="paper") in study.results
    )
    return Table(
        [
            {
                "classifier": CLASSIFIERS[classifier]
                + (" (published protocol: leaks)" if protocol == "paper" else "")
            }
            | {
                name: study.results[Key(Choice(classifier, name), protocol, key.level)].metrics[metric]
                for name in study.sets
            }
            for protocol in (key.protocol, "paper")[: 1 + with_paper]
            for classifier in study.classifiers
        ]
    )


def mistakes_table(study: Study, key: Key) -> tuple[Table, list[Sample]]:
    """Misclassified ROIs, the most confident first, with the sample of each row."""
    cohort, cases = study.cohort_of(key), study.results[key._replace(level="roi")].cases
    confidence, predicted = cases.probabilities.max(axis=1), cases.predicted
    wrong = [
        at for at in np.argsort(-confidence, kind="stable").tolist() if predicted[at] != cases.labels[at]
    ]
    samples = [cohort.samples[at] for at in wrong]
    rows: list[Record] = [
        {"row": sample.row.number, "patient": sample.patient, "truth": cohort.classes[cases.labels[at]]}
        | {"called": cohort.classes[predicted[at]], "probability": float(confidence[at])}
        | {"image": sample.source.path.name if sample.source else ""}
        for at, sample in zip(wrong, samples, strict=True)
    ]
    return Table(rows), samples


def threshold_tables(
    cases: Cases, label: int, name: str, threshold: float, intervals: bool
) -> tuple[Table, Table]:
    """The confusion matrix and the metrics of calling one class at "score ≥ threshold"."""
    truth, called = called_at(cases, label, threshold)
    matrix = confusion_matrix(truth, called, 2)
    values: Mapping[str, object] = {
        metric: float(value) for metric, value in confusion_metrics(matrix).items()
    }
    if intervals:
        values = estimate_confusion(truth, called, cases.patients, 2)
    confusion: list[Record] = [
        {"truth": actual, f"called {name}": counts[0], "called otherwise": counts[1]}
        for actual, counts in zip((name, "other"), matrix.tolist(), strict=True)
    ]
    return Table(confusion), Table(
        [{"metric": t, "value": values[m]} for m, t in METRIC_TITLES.items() if m in values]
    )


def folds_table(study: Study, key: Key) -> Table:
    """Precision, recall and F1 of the positive class; with more classes, their means."""
    cases = study.results[key].cases
    folds = (study.published if key.protocol == "paper" else study.validated)[key.choice].folds[cases.rows]
    parts = [cases[folds == fold] for fold in np.unique(folds)]
    metrics = confusion_metrics(
        np.array([confusion_matrix(p.labels, p.predicted, p.class_count) for p in parts])
    )
    names = {"accuracy": "accuracy", "precision": "ppv", "recall": "sensitivity", "f1": "f1"}
    rows: list[Record] = [
        {"fold": k + 1, **_counts(part), **{title: float(metrics[name][k]) for title, name in names.items()}}
        for k, part in enumerate(parts)
    ]
    if any(len(np.unique(part.labels)) < cases.class_count for part in parts):
        # A fold that lacks a class has a precision of 0 or 1 whatever the model, so a mean would mislead.
        pooled = confusion_metrics(confusion_matrix(cases.labels, cases.predicted, cases.class_count))
        overall = {title: float(pooled[name]) for title, name in names.items()}
        return Table([*rows, {"fold": "all", **_counts(cases), **overall}])
    defined = {title: metrics[name][np.isfinite(metrics[name])] for title, name in names.items()}
    means = {title: float(values.mean()) if values.size else np.nan for title, values in defined.items()}
    return Table([*rows, {"fold": "mean", **_counts(cases), **means}])


def comparison_table(study: Study, key: Key, others: Sequence[Key]) -> Table:
    """Each of `others` against `key`, on the same cases."""
    reference = study.results[key].cases
    others = [other for other in others if other != key]
    tests = [compare_aucs(study.results[other].cases, reference) for other in others]
    adjusted = holm(np.array([p_value for _, p_value in tests]))
    method = "DeLong" if uses_delong(reference) else "bootstrap over patients"
    method += ", on the mean of the classes" * (reference.class_count > 2)
    return Table(
        [
            {**other.choice._asdict(), "level": key.level, "auc": study.results[other].metrics["auc"]}
            | {"against": " ".join(key.choice), "difference": difference, "p": p_value}
            | {"p_holm": float(p_holm), "test": method}
            for other, (difference, p_value), p_holm in zip(others, tests, adjusted, strict=True)
        ]
    )


def calibration_table(study: Study, key: Key) -> Table:
    cases = study.results[key].cases
    return Table(
        [
            {
                "class": study.cohort.classes[label],
                "stated": float(stated),
                "observed": float(observed),
                "cases": int(count),
            }
            for label in classes_against_rest(cases.class_count)
            for stated, observed, count in zip(*calibration_bins(cases, label), strict=True)
        ]
    )


def subgroup_table(study: Study, key: Key, column: str) -> Table:
    """Results by a column's values, or by quarters of a number.

    Where a class has no value in the column at all (false candidates have no density), its cases
    join every subgroup. A patient whose ROIs differ in the column is listed as "several".
    """
    cohort, cases = study.cohort_of(key), study.results[key].cases
    values = subgroup_names(cohort, column)
    if key.level == "patient":
        differing = cohort.patients[values != values[cases.rows][cohort.patients]]
        values[np.isin(cohort.patients, differing)] = "several"
    values = values[cases.rows]
    shared = np.isin(cases.labels, np.setdiff1d(cases.labels, cases.labels[values != ""]))
    rows: list[Record] = []
    for value in np.unique(values[~shared]):
        part = cases[(values == value) | shared]
        rows.append(
            {
                "column": column,
                "value": value or "(empty)",
                "classifier": key.choice.classifier,
                "level": key.level,
                **_counts(part),
                **estimate_metrics(part),
            }
        )
    return Table(rows)


def subgroup_names(cohort: Cohort, column: str) -> np.ndarray:
    cells = cohort.cells(column)
    if not any(cells):
        raise InputError(f"Column '{column}' is empty.")
    distinct = len({cell.casefold() for cell in cells})
    if distinct > 8 and is_numeric(cells):
        numbers = numbers_in(cells)
        edges = np.unique(np.nanquantile(numbers, np.linspace(0, 1, 5)))
        quarters = np.searchsorted(edges[1:-1], numbers)
        cells = [
            f"{k + 1}: {edges[k]:g} to {edges[k + 1]:g}" if n == n else ""
            for k, n in zip(quarters, numbers, strict=True)
        ]
    elif distinct > MAX_SUBGROUPS:
        raise InputError(f"Column '{column}' has {distinct} different values; the limit is {MAX_SUBGROUPS}.")
    spelling: dict[str, str] = {}
    return np.array([spelling.setdefault(cell.casefold(), cell) for cell in cells], object)


def feature_test_table(study: Study) -> Table:
    data, classes = study.data, study.cohort.classes
    return Table(
        [
            {
                "feature": name,
                "class": classes[label],
                "auc": test.auc,
                "p": test.p_value,
                "p_holm": test.adjusted_p,
            }
            for label in classes_against_rest(len(classes))
            for name, test in zip(
                study.cohort.feature_names,
                single_feature_tests(data.features, data.labels, data.patients, label),
                strict=True,
            )
        ]
    )


def audit_table(study: Study) -> Table:
    words = {True: "problem", False: "passed", None: "note"}
    return Table(
        [
            {"check": check.name, "result": words[check.alarm], "finding": check.finding}
            | {"auc": check.auc or Estimate(np.nan, np.nan, np.nan)}
            for check in study.checks
        ]
    )


def compare_measurements(cohort: Cohort, reader: str, system: str) -> Agreement:
    """`system` is a column of the table, a measured one such as `width_mm`, or a feature."""
    if system in cohort.feature_names:
        measured = cohort.features[:, cohort.feature_names.index(system)]
    else:
        measured = _readings(cohort, system)
    return measurement_agreement(_readings(cohort, reader), measured, cohort.patients)


def _readings(cohort: Cohort, column: str) -> np.ndarray:
    """NaN for a missing one; anything else must be a number."""
    cells = cohort.cells(column)
    numbers = numbers_in(cells)
    for sample, cell, number in zip(cohort.samples, cells, numbers, strict=True):
        if np.isnan(number) and cell.lower() not in MISSING:
            raise InputError(f"Row {sample.row.number}: {column} is '{cell}', which is not a number.")
    return numbers


def agreement_table(agreement: Agreement, reader: str, system: str) -> Table:
    row: Record = {
        "reader": reader,
        "system": system,
        "rois": len(agreement.means),
        "patients": agreement.pairs,
    }
    row |= {"mean_difference": agreement.mean_difference, "t": agreement.t, "p": agreement.p_value}
    return Table([row | {"lower_limit": agreement.limits[0], "upper_limit": agreement.limits[1]}])


def reader_labels(cohort: Cohort, column: str) -> np.ndarray:
    """Class numbers; −1 where the reader named no class."""
    numbers = {name: k for k, name in enumerate(cohort.classes)}
    said = np.array([numbers.get(tidy_label(cell), -1) for cell in cohort.cells(column)])
    if said.max() < 0:
        raise InputError(f"Column '{column}' names none of the classes ({', '.join(cohort.classes)}).")
    return said


def kappa_table(study: Study, key: Key, column: str) -> Table:
    """A reader's labels against the system's out-of-fold answers and the truth, per ROI."""
    key = key._replace(level="roi")
    cohort, cases = study.cohort_of(key), study.results[key].cases
    said = reader_labels(cohort, column)
    rated = said >= 0
    reader, cases = said[rated], cases[rated]
    rows: list[Record] = []
    for title, first, second in (
        (f"{column} against system", reader, cases.predicted),
        (f"{column} against truth", reader, cases.labels),
        ("system against truth", cases.predicted, cases.labels),
    ):
        estimates = estimate_confusion(first, second, cases.patients, cases.class_count)
        counts = {"rois": len(cases), "unrated": int((~rated).sum())}
        rows.append(
            {"pair": title, **counts, "agreement": estimates["accuracy"], "kappa": estimates["kappa"]}
        )
    return Table(rows)
