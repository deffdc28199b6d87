import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from viewer.learning.cases import ONE_ROI, WHOLE_PATIENT, fit_calibration, pool
from viewer.learning.metrics import confusion_matrix, confusion_metrics, estimate_confusion, estimate_metrics
from viewer.learning.roc import auc_of, compare_aucs, estimate_auc, roc_band, roc_points
from viewer.learning.statistics import calibration_bins, measurement_agreement, single_feature_tests
from viewer.opinion.verdict import calibrated, log_scores


def two_class_cases(count=120, signal=1.0, seed=0, copies=1, decimals=2):
    labels = (np.arange(count) % 3 > 0).astype(np.intp)
    score = (1 / (1 + np.exp(signal * labels - np.random.default_rng(seed).normal(size=count)))).round(
        decimals
    )
    rows = np.repeat(np.arange(count), copies)
    return pool(labels[rows], rows, np.column_stack([score, 1 - score])[rows], ONE_ROI, mixed=False)


@pytest.mark.parametrize(
    ("matrix", "published"),
    [
        ([[18, 0], [8, 10]], (77.8, 100, 55.6, 69.23, 100, 74.5)),
        ([[15, 3], [0, 18]], (91.7, 83.3, 100, 100, 85.71, 91.3)),
    ],
)
def test_the_published_table_rows(matrix, published):
    values = confusion_metrics(np.array(matrix))
    names = "accuracy", "sensitivity", "specificity", "ppv", "npv", "g_mean"
    assert [100 * values[name] for name in names] == pytest.approx(published, abs=0.05)


@pytest.mark.parametrize("count", [2, 4])
def test_confusion_metrics_and_auc_agree_with_scikit_learn(count):
    random = np.random.default_rng(count)
    truth = random.integers(count, size=300)
    scores = random.dirichlet(np.ones(count), 300) * 0.8 + 0.2 * np.eye(count)[truth]
    said, how = scores.argmax(axis=1), {"pos_label": 0} if count == 2 else {"average": "macro"}
    ours = confusion_metrics(confusion_matrix(truth, said, count))
    expected = {
        "accuracy": metrics.accuracy_score(truth, said),
        "sensitivity": metrics.recall_score(truth, said, **how),
        "ppv": metrics.precision_score(truth, said, **how),
        "f1": metrics.f1_score(truth, said, **how),
        "mcc": metrics.matthews_corrcoef(truth, said),
        "kappa": metrics.cohen_kappa_score(truth, said),
        "g_mean": stats.gmean(metrics.recall_score(truth, said, average=None)),
    }
    assert {name: float(ours[name]) for name in expected} == pytest.approx(expected)
    assert auc_of(truth, scores) == pytest.approx(metrics.roc_auc_score(np.eye(count)[truth], scores))


def test_an_undefined_metric_is_not_zero():
    values = confusion_metrics(np.array([[0, 5], [0, 7]]))
    assert np.isnan([values["ppv"], values["mcc"]]).all()


def test_the_roc_curve_agrees_with_scikit_learn_under_ties():
    cases = two_class_cases(decimals=1)
    expected = metrics.roc_curve(cases.labels == 0, cases.scores[:, 0], drop_intermediate=False)
    thresholds, *rates = roc_points(cases.labels == 0, cases.scores[:, 0])
    assert np.allclose([*rates, thresholds], np.array(expected)[:, 1:])
    grid, low, high = roc_band(cases, 0)
    curve = np.interp(grid, *expected[:2])
    assert ((low <= curve + 1e-9) & (curve <= high + 1e-9)).all()


def test_delong_agrees_with_its_definition():
    first, second = two_class_cases(), two_class_cases(signal=0.4, seed=1)
    positive = first.labels == 0
    wins = np.array(
        [
            np.heaviside(np.subtract.outer(c.scores[positive, 0], c.scores[~positive, 0]), 0.5)
            for c in (first, second)
        ]
    )
    covariance = np.cov(wins.mean(axis=2)) / positive.sum() + np.cov(wins.mean(axis=1)) / (~positive).sum()
    auc = estimate_auc(first)
    assert (auc.low, auc.high) == pytest.approx(
        stats.norm.interval(0.95, wins[0].mean(), covariance[0, 0] ** 0.5)
    )
    z = (wins[0].mean() - wins[1].mean()) / np.sqrt([1, -1] @ covariance @ [1, -1])
    assert compare_aucs(first, second)[1] == pytest.approx(2 * stats.norm.sf(abs(z)))
    assert compare_aucs(first, first)[1] == 1


def test_more_rois_of_the_same_patients_do_not_narrow_an_interval():
    once, tenfold = (estimate_metrics(two_class_cases(copies=copies)) for copies in (1, 10))
    for name in ("auc", "sensitivity", "accuracy"):
        assert tenfold[name].value == pytest.approx(once[name].value)
        assert tenfold[name].high - tenfold[name].low == pytest.approx(
            once[name].high - once[name].low, rel=0.15
        )


def test_proportions_have_wilsons_interval_even_at_one():
    labels, said = np.repeat([0, 1], [18, 18]), np.repeat([0, 1], [26, 10])
    estimates = estimate_confusion(labels, said, np.arange(36), 2)
    for name, (hits, count) in {"sensitivity": (18, 18), "specificity": (10, 18), "ppv": (18, 26)}.items():
        expected = proportion_confint(hits, count, method="wilson")
        assert (estimates[name].low, estimates[name].high) == pytest.approx(expected)


@pytest.mark.parametrize("each", [4, 9, 15])
def test_the_interval_of_a_small_cohort_holds_the_true_auc_as_often_as_it_says(each):
    random, labels, held = np.random.default_rng(0), np.arange(2 * each) % 2, []
    for _ in range(300):
        score = random.normal(size=2 * each) - labels * stats.norm.ppf(0.9) * 2**0.5
        auc = estimate_auc(
            pool(labels, np.arange(2 * each), np.column_stack([score, -score]), ONE_ROI, False)
        )
        held.append(auc.low <= 0.9 <= auc.high)
    assert np.mean(held) > 0.92


def test_calibration_is_a_class_weighted_logistic_fit():
    cases = two_class_cases(3000)
    logit = -np.diff(log_scores(cases.scores))
    expected = (
        LogisticRegression(C=1e9, class_weight="balanced").fit(logit, cases.labels).predict_proba(logit)
    )
    probabilities = calibrated(cases.scores, fit_calibration(cases))
    assert probabilities == pytest.approx(expected, abs=0.005)
    stated, observed, _ = calibration_bins(
        pool(cases.labels, cases.patients, probabilities, ONE_ROI, False), 0
    )
    assert stated == pytest.approx(observed, abs=0.09)  # Three standard errors of 300 cases a bin.


def test_a_few_patients_or_a_useless_classifier_cannot_yield_certainty():
    perfect, backwards = two_class_cases(6, signal=50, copies=100), two_class_cases(signal=-2)
    assert calibrated(perfect.scores, fit_calibration(perfect)).max() < 0.9
    assert calibrated(backwards.scores, fit_calibration(backwards)) == pytest.approx(0.5, abs=0.02)


def test_patients_pool_by_the_mean_or_if_mixed_by_the_worst():
    scores, patients = np.array([[0.2, 0.8], [0.9, 0.1], [0.6, 0.4]]), np.array([0, 1, 0])
    pure = pool(np.array([1, 0, 1]), patients, scores, WHOLE_PATIENT, mixed=False)
    mixed = pool(np.array([0, 1, 1]), patients, scores, WHOLE_PATIENT, mixed=True)
    assert (pure.labels.tolist(), pure.scores[:, 0].tolist()) == ([1, 0], [0.4, 0.9])
    assert (mixed.labels.tolist(), mixed.scores[:, 0].tolist()) == ([0, 1], [0.6, 0.9])


def test_single_features_are_tested_on_patient_means_and_corrected():
    patients = np.repeat(np.arange(40), 3)
    labels = patients % 2
    features = np.random.default_rng(0).normal(size=(120, 5)) + np.outer(labels, [1, 0.5, 0, 0, -0.4])
    means = features.reshape(40, 3, 5).mean(axis=1)
    p_values = stats.ranksums(means[::2], means[1::2]).pvalue
    tests = single_feature_tests(features, labels, patients, 0)
    assert [test.p_value for test in tests] == pytest.approx(p_values, rel=0.1)
    assert [test.adjusted_p for test in tests] == pytest.approx(
        multipletests([t.p_value for t in tests], method="holm")[1]
    )
    assert tests[0].auc.value == pytest.approx(metrics.roc_auc_score(np.arange(40) % 2 == 0, means[:, 0]))


def test_the_paired_t_test_and_bland_altman():
    reader, error = np.random.default_rng(0).normal([[10], [0.3]], 1, (2, 25))
    system = reader + error
    agreement = measurement_agreement(np.r_[reader, np.nan], np.r_[system, 4], np.arange(26))
    expected = stats.ttest_rel(system, reader)
    assert (agreement.t, agreement.p_value) == pytest.approx((expected.statistic, expected.pvalue))
    assert (agreement.mean_difference.low, agreement.mean_difference.high) == pytest.approx(
        expected.confidence_interval()
    )
    assert agreement.limits == pytest.approx(stats.norm.interval(0.95, error.mean(), error.std(ddof=1)))


def test_six_patients_who_separate_perfectly_are_no_certainty():
    perfect, useless = two_class_cases(6, signal=50), two_class_cases(6, signal=0, decimals=-1)
    assert estimate_auc(perfect).value == 1
    assert estimate_auc(perfect).low < 0.5
    assert np.isnan(compare_aucs(perfect, useless)[1])
