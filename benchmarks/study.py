"""The 5×5 table and ReliefF against scikit-learn and skrebate; and memory at ten times the rows."""

import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import side_by_side, verdict
from viewer.learning import sources
from viewer.learning.cohort import Selection, select_cohort
from viewer.learning.feature_sets import feature_sets
from viewer.learning.relieff import relieff_runs
from viewer.learning.settings import Settings
from viewer.learning.study import run_study


def pneumonia_cohort(copies=1):
    """The shipped feature table; further copies are new patients with slightly other values."""
    source, random = sources.example("pneumonia-texture"), np.random.default_rng(0)
    measurement = sources.measure_source(source)
    samples = [
        replace(
            sample,
            patient=f"{sample.patient}-{copy}",
            features={"paper": values * random.normal(1, 0.02 * bool(copy), 34)},
        )
        for copy in range(copies)
        for sample in measurement.samples
        for values in [sample.features["paper"]]
    ]
    return select_cohort(replace(measurement, samples=samples), Selection(), source.description)


def plain_table(features, labels, patients, jobs):
    """The same work as a notebook has it: ten folds by patient, everything fitted inside them."""
    from sklearn.ensemble import BaggingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import MinMaxScaler
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier
    from skrebate import ReliefF

    classifiers = [
        BaggingClassifier(n_estimators=100, n_jobs=jobs),
        SVC(class_weight="balanced"),
        LogisticRegression(max_iter=1000, class_weight="balanced"),
        DecisionTreeClassifier(min_weight_fraction_leaf=0.01, class_weight="balanced"),
        KNeighborsClassifier(10),
    ]
    probabilities = np.empty((5, 5, len(labels)))
    for train, test in StratifiedGroupKFold(10, shuffle=True, random_state=0).split(
        features, labels, patients
    ):
        scaled = MinMaxScaler().fit(features[train]).transform(features)
        relevance = (
            ReliefF(n_neighbors=10, n_jobs=jobs).fit(scaled[train], labels[train]).feature_importances_
        )
        for column, members in enumerate(feature_sets(relevance).values()):
            seen, unseen = scaled[train][:, members], scaled[test][:, members]
            for row, classifier in enumerate(classifiers):
                method = "decision_function" if isinstance(classifier, SVC) else "predict_proba"
                inner = cross_val_predict(
                    classifier,
                    seen,
                    labels[train],
                    groups=patients[train],
                    cv=StratifiedGroupKFold(2),
                    method=method,
                )
                calibration = LogisticRegression(class_weight="balanced").fit(
                    inner.reshape(len(train), -1), labels[train]
                )
                scores = getattr(classifier.fit(seen, labels[train]), method)(unseen)
                probabilities[row, column, test] = calibration.predict_proba(scores.reshape(len(test), -1))[
                    :, 1
                ]
    return roc_auc_score(labels, probabilities[0, -1])


def peak_memory(copies):
    """Of this process and its workers together, in MiB."""
    me, seen, over = psutil.Process(), [], threading.Event()

    def watch():
        while not over.wait(0.05):
            seen.append(sum(process.memory_info().rss for process in (me, *me.children(recursive=True))))

    threading.Thread(target=watch, daemon=True).start()
    cohort, start = pneumonia_cohort(copies), time.perf_counter()
    run_study(cohort, Settings(folds=2, audit=False))
    over.set()
    print(max(seen) / 2**20, time.perf_counter() - start)


def run(data: Path):
    from skrebate import ReliefF

    cohort = pneumonia_cohort()
    features, labels = cohort.features, cohort.labels
    ours, peer = side_by_side(
        {
            "ours": lambda: relieff_runs(features, labels, 0),
            "peer": lambda: ReliefF(n_neighbors=10).fit(features, labels),
        },
        rounds=2,
    ).values()
    print(
        f"1,000 ReliefF runs: {ours * 1e3:.0f} ms; one skrebate fit {peer:.1f} s; {verdict(peer / ours, 1)}",
        flush=True,
    )
    start = time.perf_counter()
    run_study(cohort, Settings(audit=False))
    ours = time.perf_counter() - start
    print(f"5×5 table, ten folds, with intervals: {ours:.0f} s", flush=True)
    for jobs, title in ((1, "as it comes"), (-1, "with n_jobs=-1")):
        start = time.perf_counter()
        auc = plain_table(features, labels, cohort.patients, jobs)
        peer = time.perf_counter() - start
        print(
            f"  scikit-learn and skrebate {title}: {peer:.0f} s (AUC {auc:.2f}); {verdict(peer / ours, 2)}",
            flush=True,
        )
    (small, quick), (large, slow) = (
        map(float, subprocess.check_output([sys.executable, "-m", "benchmarks.study", str(copies)]).split())
        for copies in (1, 10)
    )
    print(
        f"5×5 table, two folds, at ten times the rows: {large:.0f} MiB against {small:.0f} MiB "
        f"({large / small:.1f}×; at most 10×), {slow:.0f} s against {quick:.0f} s"
    )


if __name__ == "__main__":
    peak_memory(int(sys.argv[1]))
