import numpy as np
import PIL.Image
import pytest

from tests.nodule_scans import ellipsoid, scanned, write_scan
from tests.samples import NORMAL_LUNG, PHANTOM, read_table, roi, write_ct, write_table
from viewer.imaging.rect import Rect
from viewer.opinion import vgg16_weights
from viewer.opinion.model import read_card

SOLID, GLASS = ((-66, 24, 24), 60), ((70, 24, 22), 72)


@pytest.fixture
def table(phantom, middle_file, tmp_path):
    rows = [
        roi(phantom.stack.frames[PHANTOM.index_at(z)].path, PHANTOM.square_at(*place))
        for place, z in (SOLID, GLASS)
    ]
    return write_table(tmp_path / "rois.csv", [*rows, roi(middle_file, NORMAL_LUNG)])


@pytest.fixture(scope="module")
def nodule_cohort(tmp_path_factory):
    """Malignant ones are larger and longer."""
    folder, random, rows = tmp_path_factory.mktemp("nodules"), np.random.default_rng(0), []
    for k in range(15):
        short = 5 + 2 * (k % 3) + random.random()
        long = short * (1 + 0.2 * (k % 3))
        hu, share = scanned(ellipsoid((short, short, long), -450 if k % 2 else 30), random)
        write_ct(folder / f"{k}.dcm", (hu[len(hu) // 2] + 1024).astype(np.int16), PixelSpacing=[0.7, 0.7])
        cells = {"patient": f"P{k}", "malignancy": ("benign", "uncertain", "malignant")[k % 3], "fold": k % 2}
        cells |= {"density": ("solid", "non-solid")[k % 2], "reader_diameter_mm": (short + long) / 2}
        rows.append(roi(f"{k}.dcm", Rect.around(share[len(hu) // 2] > 0.5).grown(3), **cells))
    return write_table(folder / "rois.csv", rows)


def test_measure_writes_sizes_and_masks_that_it_can_read_back(cli, table, tmp_path):
    result = cli("measure", table, "--masks", tmp_path / "masks")
    solid, glass, empty = result.rows
    assert result.exit_code == 0
    assert [float(row["mean_diameter_mm"]) for row in (solid, glass)] == pytest.approx([16, 14], abs=1)
    assert (float(solid["roundness"]), float(glass["solid_part_mm"])) == pytest.approx((1, 0), abs=0.06)
    assert float(glass["mean_hu"]) == pytest.approx(-575, abs=40)
    assert (empty["area_mm2"], empty["warning"]) == ("", "no nodule was found in the rectangle")
    masks = [np.array(PIL.Image.open(tmp_path / "masks" / f"{k}.png")) for k in range(3)]
    assert [(mask.shape, np.count_nonzero(mask)) for mask in masks[::2]] == [
        ((384, 384), float(solid["area_mm2"])),
        ((384, 384), 0),
    ]
    given = [
        {"image": solid["image"], "mask": mask}
        for mask in ("masks/0.png", "runs 200 120 4 201 120 4", "runs 1 2", "runs 999 1 1")
    ]
    again = cli("measure", write_table(tmp_path / "given.csv", given))
    assert [row["area_mm2"] and float(row["area_mm2"]) for row in again.rows] == [
        float(solid["area_mm2"]),
        8,
        "",
        "",
    ]
    assert (again.exit_code, "damaged" in again.rows[2]["error"], "edge" in again.rows[3]["error"]) == (
        1,
        True,
        True,
    )


def test_measure_follows_a_nodule_through_its_series(cli, tmp_path):
    specimen = ellipsoid((14, 12, 12))
    table = write_table(tmp_path / "rois.csv", [roi(*write_scan(tmp_path / "scan", specimen))])
    (row,) = cli("measure", table, "--volume").rows
    assert (float(row["volume_mm3"]), float(row["height_mm"])) == pytest.approx(
        (specimen.volume_mm3, 14), rel=0.15
    )


def test_the_three_shipped_opinions(cli, table):
    said = {name: cli("opinion", table, "--model", name).rows for name in ("nodule", "density", "malignancy")}
    assert [row["verdict"] for row in said["nodule"]] == ["nodule", "nodule", "non-nodule"]
    assert [row["verdict"] for row in said["density"]][::2] == ["solid", "abstained"]
    assert float(said["density"][1]["p_solid"]) < 0.2
    assert (said["malignancy"][2]["p_malignant"], said["malignancy"][2]["reason"]) == (
        "",
        "no nodule was found in the rectangle",
    )
    (patient,) = cli("opinion", table, "--model", "malignancy", "--per-patient").rows
    assert patient["p_malignant"] == max(row["p_malignant"] for row in said["malignancy"])
    assert cli("opinion", table, "--model", "density", "--per-patient").rows[0]["verdict"] == "abstained"
    listed = {row["name"]: row for row in cli("models").rows}
    assert 0.8 < float(listed["malignancy"]["auc_diameter_alone"]) < float(listed["malignancy"]["auc"])
    assert "'uncertain'. On those it answers" in listed["malignancy"]["weaknesses"]


def test_the_shape_preset_and_its_model(cli, nodule_cohort, tmp_path):
    model = tmp_path / "own.ggmodel"
    result = cli(
        "study",
        nodule_cohort,
        "--preset",
        "shape-svm",
        "--no-audit",
        "--out",
        tmp_path,
        "--save-model",
        model,
    )
    assert "leave-one-patient-out" in result.stderr
    assert "Diameter alone: AUC 1.00" in result.stderr
    assert {row["classifier"] for row in read_table(tmp_path / "metrics.csv")} == {
        "svm-poly",
        "svm-rbf",
        "best-nested",
    }
    (agreement,) = read_table(tmp_path / "agreement.csv")
    assert (agreement["patients"], float(agreement["mean_difference"])) == ("10", pytest.approx(0, abs=0.7))
    card = read_card(model)
    assert (card.kind, card.inputs.function, card.inputs.outline, len(card.selected)) == (
        "nodule",
        "shape",
        "top-hat",
        6,
    )
    from_pixels = cli("opinion", nodule_cohort, "--model", model).rows
    from_table = cli("opinion", tmp_path / "features.csv", "--model", model).rows
    assert [float(row["p_malignant"]) for row in from_table] == pytest.approx(
        [float(row["p_malignant"]) for row in from_pixels if row["malignancy"] != "uncertain"], abs=1e-4
    )


def test_the_true_nodule_preset_reports_each_classifier_by_density(cli, nodule_cohort, tmp_path):
    options = "--preset true-nodule --label malignancy --exclude uncertain --no-audit --fold-column fold"
    options += " --classifiers stump,mlp"
    assert cli("study", nodule_cohort, *options.split(), "--out", tmp_path).exit_code == 0
    groups = {(row["classifier"], row["value"]) for row in read_table(tmp_path / "subgroups.csv")}
    assert groups == {(name, density) for name in ("stump", "mlp") for density in ("solid", "non-solid")}
    assert len(read_table(tmp_path / "relevance.csv")) == 6 + 34
    assert all(
        int(row["fold"]) == 1 + k % 2
        for k, row in enumerate(read_table(tmp_path / "predictions.csv"))
        if row["fold"]
    )


def test_given_folds_must_keep_a_patient_whole(cli, cohort_table, tmp_path):
    result = cli("study", cohort_table, "--fold-column", "width", "--out", tmp_path)
    assert (result.exit_code, "several folds" in result.stderr) == (1, True)


def write_small_vgg(folder):
    """VGG16's layers with random weights, two channels wide until the last."""
    from safetensors.numpy import save_file

    random, tensors, inputs = np.random.default_rng(0), {}, 3
    for layer in (layer for block in vgg16_weights.BLOCKS for layer in block):
        outputs = 512 if layer == 28 else 2
        weights = random.uniform(0, 2 / 9 / inputs, (outputs, inputs, 3, 3))
        tensors |= {f"features.{layer}.weight": weights, f"features.{layer}.bias": np.full(outputs, 0.5)}
        inputs = outputs
    folder.mkdir(exist_ok=True)
    save_file(tensors, folder / vgg16_weights.FILE)


def test_a_study_of_whole_slices(cli, tmp_path):
    random, rows = np.random.default_rng(0), []
    for k in range(30):
        PIL.Image.fromarray(random.integers(0, 120 + 130 * (k % 2), (32, 32), np.uint8)).save(
            tmp_path / f"{k}.png"
        )
        rows.append({"image": f"{k}.png", "patient": f"P{k % 10}", "label": ("dark", "light")[k % 2]})
    table, model = write_table(tmp_path / "slices.csv", rows), tmp_path / "slices.ggmodel"
    study = "study", table, "--preset", "vgg16-xgboost", "--out", tmp_path / "out", "--save-model", model
    assert "groundglass weights" in cli(*study).stderr
    assert "has no model.safetensors" in cli("weights", tmp_path).stderr
    (tmp_path / vgg16_weights.FILE).write_text("not weights")
    assert "does not hold VGG16's weights" in cli("weights", tmp_path).stderr
    write_small_vgg(tmp_path)
    assert cli("weights", tmp_path).exit_code == 0
    assert "Image noise alone separates" in cli(*study).stderr
    honest, leaking = (read_table(tmp_path / "out" / f"{name}.csv") for name in ("folds", "paper-folds"))
    assert [(len(each), each[-1]["cases"], each[-1]["patients"]) for each in (honest, leaking)] == [
        (6, "30", "10"),
        (6, "30", "30"),
    ]
    said = cli("opinion", table, "--model", model).rows
    assert all(float(row[f"p_{row['label']}"]) > 0.5 for row in said)
