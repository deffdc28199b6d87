import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from tests.samples import feature_rows, write_table
from viewer.errors import InputError
from viewer.learning import sources, study_tables
from viewer.learning.cohort import Selection, select_cohort
from viewer.learning.diagnoses import match_summary, read_diagnoses
from viewer.learning.final_model import build_model
from viewer.learning.folds import assign_folds
from viewer.learning.settings import Settings
from viewer.learning.study import NESTED_CHOICE, Key, run_study
from viewer.learning.summary import cohort_summary, headline
from viewer.learning.validation import Choice, Data, cross_validate
from viewer.progress import Cancelled, Progress

QUICK = Settings(classifiers=("logistic",), feature_sets="proposed", folds=3, audit=False)


class InProcess:
    def run(self, work, jobs):
        return {key: work(job) for key, job in jobs}


@pytest.fixture
def cohort_of(tmp_path):
    def make(rows, selection=None, named=()):
        source = sources.table_file(write_table(tmp_path / "t.csv", rows))
        return select_cohort(sources.measure_source(source, named=named), selection or Selection())

    return make


def auc(study, level="roi", protocol="patient", choice=None):
    return study.results[Key(choice or study.primary, protocol, level)].metrics["auc"]


def test_nothing_of_a_test_fold_reaches_its_training(cohort_of):
    """Scaling, ReliefF, fitting and calibration would each change if they saw the tampered rows."""
    cohort = cohort_of(feature_rows())
    data = Data(cohort.features, cohort.labels, cohort.patients, cohort.patients)
    folds, choice = assign_folds(data.labels, data.groups, 3, 0), Choice("logistic", "top-3")
    tampered = folds == 0
    tampered[np.flatnonzero(tampered)[0]] = False
    other = replace(
        data,
        features=np.where(tampered[:, None], 1000 * data.features[:, ::-1], data.features),
        labels=np.where(folds == 0, 1 - data.labels, data.labels),
    )
    first, second = (
        cross_validate(each, folds, [choice], QUICK, InProcess(), Progress(), (1,))[choice].by_fold[0]
        for each in (data, other)
    )
    assert np.array_equal(first.test_scores[0], second.test_scores[0])
    assert first.calibrations == second.calibrations


def test_without_signal_only_the_published_protocol_scores(cohort_of):
    cohort = cohort_of(feature_rows(patients=41, signal=0))
    study = run_study(cohort, replace(QUICK, classifiers=("tree",), paper_protocol=True, audit=True))
    assert auc(study).low < 0.5 < auc(study).high
    assert auc(study, protocol="paper").value > 0.8
    assert not any(check.alarm for check in study.checks)


def test_the_same_seed_gives_the_same_numbers_and_model(cohort_of, tmp_path):
    cohort, settings = cohort_of(feature_rows()), replace(QUICK, classifiers=("ada-forest", "mlp"))
    first, again, other = (run_study(cohort, replace(settings, seed=seed)) for seed in (1, 1, 2))
    assert (
        repr(study_tables.metrics_table(first))
        == repr(study_tables.metrics_table(again))
        != repr(study_tables.metrics_table(other))
    )
    for study, name in ((first, "a"), (again, "b")):
        build_model(study, "m").save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_three_classes_leave_one_out_and_the_nested_choice(cohort_of):
    cohort = cohort_of(feature_rows(patients=18, classes=3, signal=3))
    study = run_study(cohort, replace(QUICK, classifiers=("stump", "logistic"), folds=None))
    assert study.folds.max() + 1 == 18
    assert study.best().classifier == "logistic"
    model = build_model(study, "m", best=True)
    assert model.card.origin.classifier == "logistic"
    assert model.card.evidence[0].metrics["auc"] == auc(study, choice=NESTED_CHOICE)
    assert model.scores(cohort.features).shape == (54, 3)


def test_the_audit_finds_a_shared_image_and_keeps_it_in_one_fold(cohort_table):
    source = sources.table_file(cohort_table)
    source.sheet.rows[0].cells["image"] = source.sheet.rows[20].cells["image"]
    source.sheet.rows[0].cells["patient"] = "0000"
    cohort = select_cohort(sources.measure_source(source), Selection())
    study = run_study(cohort, replace(QUICK, audit=True, audit_columns=("Site", "ward")))
    alarms = {check.name: check.alarm for check in study.checks}
    assert alarms["Same image, two patients"] and alarms["site alone"] and not alarms["ward alone"]
    assert study.folds[0] == study.folds[20]


@pytest.mark.parametrize(("patients", "useless"), [(8, None), (200, False)])
def test_the_audit_finds_a_confound_at_any_size_and_clears_one_only_with_enough(cohort_of, patients, useless):
    rows = [
        row | {"dose": k + 1000 * (row["label"] == "a"), "day": k // 2 % 2}
        for k, row in enumerate(feature_rows(patients, rois=1))
    ]
    settings = replace(QUICK, audit=True, audit_columns=("dose", "day"))
    alarms = {c.name: c.alarm for c in run_study(cohort_of(rows, named=["dose", "day"]), settings).checks}
    assert (alarms["dose alone"], alarms["day alone"]) == (True, useless)


def test_leaving_one_out_does_not_tilt_the_odds_against_the_patient_left_out(cohort_of):
    rows = [row | {f"f{k}": 1 for k in range(6)} for row in feature_rows(8, rois=1)]
    study = run_study(cohort_of(rows), replace(QUICK, feature_sets="all", folds=None))
    key = Key(study.primary, "patient", "roi")
    assert study.results[key].cases.probabilities == pytest.approx(0.5)
    assert study_tables.folds_table(study, key).rows[-1]["fold"] == "all"


def test_a_good_auc_whose_interval_reaches_chance_is_inconclusive(cohort_of):
    study = run_study(cohort_of(feature_rows(6, rois=1, signal=50)), QUICK)
    assert auc(study).low < 0.5 < 0.8 < auc(study).value
    assert "per patient (inconclusive)" in headline(study)[0]


def test_of_two_equal_classes_the_harmless_one_is_not_the_positive(cohort_of):
    rows = [row | {"label": {"a": "benign", "b": "malignant"}[row["label"]]} for row in feature_rows()]
    assert cohort_of(rows).classes == ["malignant", "benign"]


def test_a_card_counts_excluded_rows_without_a_nodule_as_abstained():
    source = sources.example("malignancy")
    for row in source.sheet.rows:
        row.cells["nodule_found"] = "no" if row.cells["label"] == "uncertain" else "yes"
    del source.sheet.rows[300:]
    cohort = select_cohort(sources.measure_source(source), Selection(exclude=("uncertain",)))
    card = build_model(run_study(cohort, replace(QUICK, after_trials=True)), "m").card
    assert card.wording.weaknesses[0].endswith("On those it answers: 100% abstained.")
    assert card.origin.validation.endswith("chosen after trials on this cohort")


def test_a_cancel_stops_a_fit_that_is_under_way(cohort_of):
    cohort, progress, outcome = cohort_of(feature_rows(patients=400, rois=20, signal=0)), Progress(), []

    def work():
        with pytest.raises(Cancelled):
            run_study(cohort, Settings(), progress=progress)
        outcome.append(progress.done)

    thread = threading.Thread(target=work)
    thread.start()
    while progress.stage != "Validating" and thread.is_alive():
        time.sleep(0.01)
    progress.cancel()
    thread.join()
    assert outcome == [0]


def test_labels_in_any_case_and_bookkeeping_columns(cohort_of):
    rows = [
        row | {"Unnamed: 0": k, "case_id": k, "age": 50, "MRN": k, "AccessionNumber": k, "ref": 8810000 + k}
        for k, row in enumerate(feature_rows())
    ]
    rows[0] |= {"label": " A ", "patient": "p000"}
    cohort = cohort_of(rows, Selection(positive="B"), named=["age"])
    assert (cohort.classes, cohort.patient_counts()) == (["b", "a"], [15, 15])
    assert cohort.feature_names == ("f0", "f1", "f2", "f3", "f4", "f5")
    assert "not used as features: Unnamed: 0, case_id, age, MRN, AccessionNumber, ref." in cohort_summary(
        cohort
    )


def test_every_row_that_is_not_used_is_accounted_for(cohort_of):
    rows = feature_rows(classes=3)
    rows[0]["f2"], rows[1]["f3"], rows[2]["label"] = "", "high", ""
    cohort = cohort_of(rows, Selection(exclude=("C",)))
    assert cohort.problems() == [
        "t.csv, row 2: f2 is undefined",
        "t.csv, row 3: f3 is 'high', which is not a number",
    ]
    assert cohort.left_out[4] == "it has no label"
    assert len(cohort.samples) + len(cohort.failures) + len(cohort.left_out) == len(rows)


@pytest.mark.parametrize(
    ("rows", "settings", "cause"),
    [
        (
            [row | {"f0": ("980", "1,234")[k % 2]} for k, row in enumerate(feature_rows())],
            QUICK,
            "row 3: f0 .* ambiguous",
        ),
        (feature_rows(classes=1), QUICK, "only one class"),
        (feature_rows(patients=5), QUICK, "Class 'b' has too few patients: 2"),
        (feature_rows(patients=8), replace(QUICK, folds=10), "too few patients for 10 folds: 8"),
        (
            [row | {"patient": ""} for row in feature_rows()],
            QUICK,
            "no patient for 90 rows .the first is row 2",
        ),
        (feature_rows(), replace(QUICK, audit_columns=("scanner",)), "no column 'scanner'"),
    ],
)
def test_a_study_that_cannot_be_honest_is_refused(cohort_of, rows, settings, cause):
    with pytest.raises(InputError, match=cause):
        run_study(cohort_of(rows), settings)


def test_an_external_table_must_hold_other_patients(cohort_of, tmp_path):
    cohort = cohort_of(feature_rows())
    table = write_table(tmp_path / "e.csv", feature_rows(first=29, seed=1))
    with pytest.raises(InputError, match="row 2: this patient is also in the training table"):
        run_study(cohort, QUICK, sources.external_cohort(table, cohort, Selection()))


def test_a_class_without_a_value_joins_every_subgroup(cohort_of):
    rows = [
        row | {"density": ("solid", "part-solid")[k % 4 // 2] * (row["label"] == "a")}
        for k, row in enumerate(feature_rows(rois=1))
    ]
    study = run_study(cohort_of(rows), QUICK)
    groups = study_tables.subgroup_table(study, Key(study.primary, "patient", "roi"), "density").rows
    assert [(group["value"], group["cases"]) for group in groups] == [
        ("part-solid", 7 + 15),
        ("solid", 8 + 15),
    ]


def test_diagnoses_match_ids_exactly(tmp_path):
    (tmp_path / "d.csv").write_text("Ward list\nPatient ID;Age;Diagnosis\n007;50;COVID\n8;60;other\n9;1;\n")
    diagnoses = read_diagnoses(tmp_path / "d.csv")
    assert diagnoses == {"007": "COVID", "8": "other"}
    assert "1 of 2 patients" in match_summary(diagnoses, ["007", "008"])
    assert "leading zeros" in match_summary(diagnoses, ["007", "008"])
    (tmp_path / "d.csv").write_text("patient,label\n1,a\n1,b\n")
    with pytest.raises(InputError, match="row 3: patient 1 has two different diagnoses"):
        read_diagnoses(tmp_path / "d.csv")


def test_no_pattern_makes_a_feature_of_the_class_or_the_patient(tmp_path):
    rows = [
        row | {"patient": k, "diagnosis": k % 2, "original_glcm_Id": 0.5}
        for k, row in enumerate(feature_rows())
    ]
    measurement = sources.measure_source(sources.table_file(write_table(tmp_path / "t.csv", rows)), ["*"])
    assert measurement.feature_names == ("f0", "f1", "f2", "f3", "f4", "f5", "original_glcm_Id")


def test_an_external_table_is_scored_against_the_same_column(cohort_of, tmp_path):
    cohort = cohort_of([row | {"diagnosis": row["label"]} for row in feature_rows()])
    with pytest.raises(InputError, match="no column 'diagnosis'"):
        sources.external_cohort(write_table(tmp_path / "e.csv", feature_rows(first=50)), cohort, Selection())


def test_opacities_and_nodules_are_studied_apart(cohort_of):
    rows = [row | {"kind": ("opacity", "nodule", "nodule")[k % 3]} for k, row in enumerate(feature_rows())]
    usual, chosen = cohort_of(rows), cohort_of(rows, Selection(kind="opacity"))
    assert (usual.kind, len(usual.samples), chosen.kind, len(chosen.samples)) == ("nodule", 60, "opacity", 30)
    assert usual.left_out[2] == "its kind is opacity, and this study's is nodule"
