import json
import subprocess
import sys

import numpy as np
import pytest

from tests.samples import (
    GROUND_GLASS,
    NORMAL_LUNG,
    OTHER_GROUND_GLASS,
    roi,
    write_ct,
    write_stack,
    write_table,
)
from viewer.imaging.rect import Rect
from viewer.opinion.consult import opinion_on, read_rectangle
from viewer.texture.features import measure_texture


def test_info_lists_stacks_and_names_what_it_skipped(cli, tmp_path):
    write_stack(tmp_path, [0, 2.5, 5], SeriesDescription="Thorax")
    write_ct(tmp_path / "mr" / "1", Modality="MR", SeriesInstanceUID="1.9")
    (tmp_path / "readme.txt").write_text("hello")
    result = cli("info", tmp_path, "--json")
    ct, mr = json.loads(result.stdout)
    assert (ct["series_uid"], ct["description"]) == ("1.2.3", "Thorax")
    assert (ct["shape"], ct["spacing_mm"]) == ([3, 24, 40], [2.5, 0.5, 0.8])
    assert "readme.txt" in ct["notes"][0]
    assert "readme.txt" in result.stderr
    assert "MR, not CT" in mr["notes"][0]
    assert cli("info", tmp_path).rows[0]["shape"] == "3 × 24 × 40"


def test_an_empty_folder_is_an_error_without_a_traceback(cli, tmp_path):
    result = cli("info", tmp_path)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "the folder is empty" in result.stderr


@pytest.mark.parametrize("recipe", ["hu", "paper"])
def test_features_keeps_order_columns_and_failed_rows(cli, tmp_path, middle_file, middle_slice, recipe):
    rects = GROUND_GLASS, Rect(200, 200, 1, 1), Rect(380, 200, 9, 9), NORMAL_LUNG
    table = write_table(
        tmp_path / "t.csv", [roi(middle_file, r, patient="007", Site=k) for k, r in enumerate(rects)]
    )
    result = cli("features", table, "--recipe", recipe)
    assert result.exit_code == 1
    assert [(row["patient"], row["Site"], bool(row["error"])) for row in result.rows] == [
        ("007", str(k), k in (1, 2)) for k in range(4)
    ]
    assert "row 3: the rectangle is too small" in result.stderr
    assert "row 4: the rectangle (x 380" in result.stderr
    for name, value in measure_texture(middle_slice, GROUND_GLASS, recipe).by_name().items():
        assert float(result.rows[0][name]) == pytest.approx(value, rel=1e-10)


def test_undefined_features_are_empty_cells_with_a_warning(cli, tmp_path):
    write_ct(tmp_path / "flat.dcm", np.full((9, 9), 400, np.int16))
    result = cli("features", write_table(tmp_path / "t.csv", [{"image": "flat.dcm"}]))
    assert (result.rows[0]["glcm_correlation"], result.rows[0]["glcm_contrast"]) == ("", "0")
    assert "row 2: the rectangle is flat" in result.stderr


def test_opinion_per_roi_and_per_patient(cli, tmp_path, middle_file, middle_slice, pneumonia):
    cases = ((GROUND_GLASS, "01"), (NORMAL_LUNG, "02"), (OTHER_GROUND_GLASS, "01"))
    table = write_table(
        tmp_path / "t.csv", [roi(middle_file, rect, patient=patient) for rect, patient in cases]
    )
    result = cli("opinion", table, "--model", "pneumonia")
    expected = opinion_on(pneumonia, read_rectangle(pneumonia, middle_slice, GROUND_GLASS))
    assert result.exit_code == 0
    assert float(result.rows[0]["p_covid"]) == pytest.approx(expected.probabilities[0])
    assert (result.rows[1]["verdict"], result.rows[1]["p_covid"]) == ("abstained", "")
    pooled = cli("opinion", table, "--per-patient").rows
    assert [(row["patient"], row["rois"]) for row in pooled] == [("01", "2"), ("02", "0")]


def test_a_damaged_model_is_named_and_the_others_are_still_listed(cli, tmp_path, home):
    (home / "models").mkdir()
    (home / "models" / "ours.ggmodel").write_text("not a zip")
    listing = cli("models")
    assert [row["name"] for row in listing.rows if row["error"]] == ["ours"]
    assert {"pneumonia", "pneumonia-texture"} < {row["name"] for row in listing.rows}
    result = cli("opinion", write_table(tmp_path / "t.csv", [{"image": "a"}]), "--model", "ours")
    assert result.exit_code == 1
    assert "ours.ggmodel is damaged" in result.stderr


def test_an_opinion_needs_neither_qt_nor_a_training_library(tmp_path, middle_file):
    table = write_table(tmp_path / "t.csv", [roi(middle_file, GROUND_GLASS)])
    command = [sys.executable, "-X", "importtime", "-m", "viewer", "opinion", table]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "p_covid" in result.stdout
    assert "onnxruntime" in result.stderr
    assert "PySide6" not in result.stderr
    assert "sklearn" not in result.stderr


def test_the_paper_recipe_refuses_a_flat_rectangle(cli, tmp_path):
    write_ct(tmp_path / "flat.dcm", np.full((9, 9), 400, np.int16))
    result = cli("features", write_table(tmp_path / "t.csv", [{"image": "flat.dcm"}]), "--recipe", "paper")
    (row,) = result.rows
    assert (result.exit_code, row["histogram_mean"]) == (1, "")
    assert "flat" in row["error"]
