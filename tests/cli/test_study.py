import zipfile
from xml.etree import ElementTree

import msgspec
import numpy as np
import PIL.Image
import pytest
from sklearn.metrics import roc_auc_score

from tests.samples import feature_rows, read_table, write_cohort, write_table
from viewer import DISCLAIMER, folders
from viewer.opinion.library import find_model
from viewer.opinion.model import load_model
from viewer.texture.catalogue import FEATURE_NAMES

QUICK = "--classifiers", "logistic", "--feature-sets", "proposed", "--folds", 3, "--no-audit"


def test_a_whole_study_from_an_roi_table(cli, cohort_table, tmp_path):
    (tmp_path / "other").mkdir()
    external, out, model = (
        write_cohort(tmp_path / "other", 8, first=100),
        tmp_path / "out",
        tmp_path / "ours.ggmodel",
    )
    options = (
        "--classifiers",
        "logistic,knn",
        "--folds",
        4,
        "--audit",
        "site",
        "--by",
        "ward",
        "--reader",
        "reader",
    )
    extras = (
        "--compare",
        "reader_mm",
        "width_mm",
        "--test",
        external,
        "--save-model",
        model,
        "--positive",
        "fine",
    )
    result = cli("study", cohort_table, "--out", out, *options, *extras)
    assert (result.exit_code, result.stdout) == (0, "")
    assert "site alone separates the classes" in result.stderr
    rows = {tuple(row.values())[:4]: row for row in read_table(out / "metrics.csv")}
    assert len(rows) == 2 * 5 * 2 * 2 + 2
    predictions = read_table(out / "predictions.csv")
    truth, scores = zip(*((p["label"] == "fine", float(p["score_fine"])) for p in predictions), strict=True)
    assert float(rows["logistic", "top-18", "patient", "roi"]["auc"]) == pytest.approx(
        roc_auc_score(truth, scores)
    )
    assert len({(p["patient"], p["fold"]) for p in predictions}) == 16
    assert len(read_table(out / "relevance.csv")) == 34
    assert float(read_table(out / "kappa.csv")[1]["kappa"]) == pytest.approx(0.5)
    assert float(read_table(out / "agreement.csv")[0]["mean_difference"]) == pytest.approx(-0.5, abs=0.15)
    report = (out / "report.html").read_text("utf-8")
    assert report.count(DISCLAIMER) == 1
    for name in ("relieff", "roc-patient", "accuracy", "calibration-roi", "bland-altman-1"):
        assert f"{name}.png" in report
        assert np.ptp(np.asarray(PIL.Image.open(out / f"{name}.png").convert("L"))) > 100
        assert ElementTree.parse(out / f"{name}.svg").getroot().tag.endswith("svg")
    # The saved model answers the external table exactly as the study reported.
    opinions = cli("opinion", external, "--model", model).rows
    tested = read_table(out / "external-predictions.csv")
    assert [float(row["p_fine"]) for row in opinions] == pytest.approx(
        [float(row["p_fine"]) for row in tested], abs=1e-4
    )
    card = zipfile.ZipFile(model).read("card.json").decode()
    assert not any(secret in card for secret in ('"0003"', "p3/", str(cohort_table.parent), "rois.csv"))


def test_a_failed_row_is_named_keeps_its_place_and_sets_the_status(cli, cohort_table, tmp_path):
    rows = [row | {"image": cohort_table.parent / row["image"]} for row in read_table(cohort_table)]
    rows[4]["image"] = "gone.dcm"
    rows = [row | {"label": f"<b>{row['label']}"} for row in rows]
    result = cli("study", write_table(tmp_path / "t.csv", rows), "--out", tmp_path, *QUICK)
    assert result.exit_code == 1
    assert "row 6" in result.stderr
    assert [
        k for k, row in enumerate(read_table(tmp_path / "predictions.csv")) if "gone.dcm" in row["error"]
    ] == [4]
    assert "<b>" not in (tmp_path / "report.html").read_text("utf-8")


def test_ready_features_with_diagnoses_give_a_model_for_such_tables(cli, tmp_path):
    rows = feature_rows(signal=3)
    diagnoses = write_table(
        tmp_path / "d.csv", [{"patient": r["patient"], "diagnosis": r.pop("label")} for r in rows]
    )
    table, model = write_table(tmp_path / "t.csv", rows), tmp_path / "m.ggmodel"
    assert (
        cli(
            "study", table, "--out", tmp_path, "--diagnoses", diagnoses, "--save-model", model, *QUICK
        ).exit_code
        == 0
    )
    pooled = cli("opinion", table, "--model", model, "--per-patient").rows
    assert np.mean([(float(row["p_b"]) > 0.5) == k % 2 for k, row in enumerate(pooled)]) > 0.9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--by", "nothing"), "no column 'nothing'"),
        (("--classifiers", "magic"), "no classifier 'magic'"),
        (("--exclude", "z"), "no class 'z'"),
    ],
)
def test_a_wrong_option_is_refused_before_any_work(cli, cohort_table, tmp_path, options, cause):
    result = cli("study", cohort_table, "--out", tmp_path / "out", *options)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_the_documented_command_rebuilds_the_shipped_model(cli, data, tmp_path):
    pneumonia = load_model(find_model("pneumonia-texture"))
    card, rebuilt = folders.resources() / "models" / "pneumonia-texture.toml", tmp_path / "pneumonia.ggmodel"
    options = (
        "--card",
        card,
        "--classifiers",
        "bagged-trees",
        "--feature-sets",
        "proposed",
        "--allow-failed-rows",
    )
    table = data / "cohorts" / "pneumonia" / "rois.csv"
    result = cli("study", table, *options, "--save-model", rebuilt, "--out", tmp_path, "--paper-protocol")
    assert result.exit_code == 0
    model = load_model(rebuilt)
    origin = msgspec.structs.replace(model.card.origin, software=pneumonia.card.origin.software)
    assert (model.card.inputs, origin) == (pneumonia.card.inputs, pneumonia.card.origin)
    for ours, shipped in zip(model.card.evidence, pneumonia.card.evidence, strict=True):
        assert ours.metrics["auc"].value == pytest.approx(shipped.metrics["auc"].value, abs=0.03)
    tables = read_table(tmp_path / "features.csv"), read_table(folders.example_cohorts()["pneumonia-texture"])
    for ours, shipped in zip(*tables, strict=True):
        # The last digit differs between processors.
        values = [[float(row.pop(name)) for name in FEATURE_NAMES] for row in (ours, shipped)]
        assert (ours, values[0]) == (shipped, pytest.approx(values[1], rel=1e-9))
    audit = {row["check"]: row for row in read_table(tmp_path / "audit.csv")}
    assert audit["The display window (saturated_share) alone"]["result"] == "problem"
    assert float(audit["Shuffled labels"]["auc_low"]) < 0.5 < float(audit["Shuffled labels"]["auc_high"])
    assert float(audit["Published protocol, shuffled labels"]["auc"]) > 0.99
