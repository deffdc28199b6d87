import os
import shutil
from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from tests.samples import read_table, write_ct, write_stack
from viewer.imaging.phantom import Phantom
from viewer.learning import collection
from viewer.opinion.model import read_card

SMALL = Phantom(size=256, step_mm=6)
QUICK = ("--", "--classifiers", "logistic", "--feature-sets", "proposed", "--folds", "2")


@cache
def chest(z):
    return SMALL.slice_hu(SMALL.index_at(z))


def write_patient(folder, seed, grain=0.0, heights=(-12, -6, 0, 6, 12), **tags):
    """Slices through the phantom's ground glass, with noise of the patient's own and of a given grain."""
    random = np.random.default_rng(seed)
    tags = {"PatientID": str(seed), "PixelSpacing": [SMALL.pixel_mm] * 2, "RescaleIntercept": 0} | tags
    for number, z in enumerate(heights):
        noise = ndimage.gaussian_filter(random.normal(size=chest(z).shape), grain)
        pixels = (chest(z) + (chest(z) > -1500) * 25 * noise / noise.std()).astype(np.int16)
        write_ct(folder / f"{number}.dcm", pixels, z, number + 1, **tags)
    return folder


@pytest.fixture
def scans(tmp_path):
    for seed, name in enumerate(("a/1", "a/2", "b/1")):
        write_patient(tmp_path / "scans" / name, seed)
    return tmp_path / "scans"


@pytest.fixture
def tabulate(cli, scans, tmp_path):
    def run(*options):
        result = cli("collection", scans, "--out", tmp_path / "out", "--table-only", *options)
        file = tmp_path / "out" / "patients.csv"
        result.patients = {row["folder"]: row for row in read_table(file)} if file.exists() else {}
        return result

    return run


def test_folders_become_a_table_and_a_model_that_gives_opinions(cli, tmp_path):
    scans, out = tmp_path / "scans", tmp_path / "out"
    for seed in range(12):
        write_patient(
            scans / ("Fine Cases", "Coarse Cases")[seed % 2] / f"P{seed // 2}", seed, 2.0 * (seed % 2)
        )
    write_stack(scans / "Fine Cases" / "knee", [0, 1], Modality="MR")
    (scans / "Normal Cases" / "P0").mkdir(parents=True)
    (scans / "Clinical-data.csv").write_text("age\n")
    result = cli(
        "collection", scans, "--out", out, "--exclude", "normal cases", "--rois", 2, "--name", "grain", *QUICK
    )
    assert result.exit_code == 1 and "13 of 13, Fine Cases/knee, left out: This is MR" in result.stderr
    rois = read_table(out / "rois.csv")
    assert len(rois) == 24 and len({row["patient"] for row in rois}) == 12
    assert all(row["patient"].startswith(row["label"]) and row["label"] in row["image"] for row in rois)
    card = read_card(out / "grain.ggmodel")
    assert sorted(card.classes) == ["coarse cases", "fine cases"] and card.evidence[0].patients == 12
    assert card.evidence[0].metrics["auc"].value > 0.8
    weaknesses = " ".join(card.wording.weaknesses)
    assert "model-labelled" in weaknesses and "Fine Cases: 6 of 7 scans" in weaknesses
    opinions = cli("opinion", out / "rois.csv", "--model", out / "grain.ggmodel")
    assert opinions.exit_code == 0 and any(row["p_fine cases"] for row in opinions.rows)
    assert (out / "study" / "report.html").is_file()


def test_bad_series_are_named_and_the_rest_go_on(scans, tabulate):
    damaged = write_patient(scans / "a" / "cut", 5) / "2.dcm"
    damaged.write_bytes(damaged.read_bytes()[:9000])
    (scans / "a" / "empty").mkdir()
    (scans / "a" / "broken.zip").write_text("not a zip")
    write_patient(scans / "a" / "two" / "x", 6)
    write_patient(scans / "a" / "two" / "y", 7)
    write_patient(scans / "b" / "clear", 8, heights=(84, 90))
    shutil.make_archive(scans / "b" / "zipped", "zip", write_patient(scans.parent / "loose", 9))
    result = tabulate()
    errors = {name: row["error"] for name, row in result.patients.items() if row["error"]}
    causes = {"a/broken.zip": "zip", "a/cut": "2.dcm", "a/empty": "empty", "a/two": "2 patients"}
    assert errors.keys() == causes.keys() and all(causes[name] in errors[name] for name in causes)
    assert result.patients["b/clear"]["rois"] == "0" and int(result.patients["b/zipped.zip"]["rois"]) > 0
    assert result.exit_code == 1 and "b: 2 of 3 scans have rectangles; 1 showed no opacity" in result.stderr
    assert tabulate("--allow-failed").exit_code == 0


def test_a_series_that_came_from_a_pacs_in_part_is_never_taken_for_whole(cli, scans, tabulate):
    part = write_patient(scans / "a" / "part", 5, SeriesDescription="INCOMPLETE (5 of 9)")
    assert "only 5 of 9" in tabulate().patients["a/part"]["error"]
    suggested = cli("suggest", part)
    assert suggested.exit_code == 1 and "only 5 of 9" in suggested.stderr and suggested.rows


def test_a_run_resumes_and_redoes_only_what_changed_or_failed(scans, tabulate, monkeypatch, tmp_path):
    real, surveyed, troubles = collection.survey_lungs, [], {"1": ZeroDivisionError, "2": KeyboardInterrupt}

    def survey(series):
        surveyed.append(patient := series.stack.tags.patient_id)
        if patient in troubles:
            raise troubles.pop(patient)
        return real(series)

    monkeypatch.setattr(collection, "survey_lungs", survey)
    stopped = tabulate()
    assert "a/2, left out: ZeroDivisionError" in stopped.stderr and "Aborted" in stopped.stderr
    assert tabulate().exit_code == 0 and surveyed == ["0", "1", "2", "1", "2"]
    table = (tmp_path / "out" / "rois.csv").read_bytes()
    os.utime(scans / "a" / "2" / "0.dcm", (0, 0))
    assert tabulate().stderr.count("earlier run") == 2 and surveyed[5:] == ["1"]
    assert (tmp_path / "out" / "rois.csv").read_bytes() == table


def test_a_series_that_kills_the_program_twice_is_passed_over(tabulate, monkeypatch, tmp_path):
    real, kept, at_death = collection.survey_lungs, tmp_path / "out" / "progress", tmp_path / "at-death"

    def die(series):
        if series.stack.tags.patient_id == "1":
            shutil.copytree(kept, at_death, dirs_exist_ok=True)
            raise KeyboardInterrupt
        return real(series)

    monkeypatch.setattr(collection, "survey_lungs", die)
    for _ in range(collection.MAX_CRASHES + 1):
        assert "Aborted" in tabulate().stderr
    for _ in range(collection.MAX_CRASHES):
        assert "Aborted" in tabulate().stderr
        shutil.copytree(at_death, kept, dirs_exist_ok=True)
    patients = tabulate().patients
    assert "died on it 2 times" in patients["a/2"]["error"] and int(patients["b/1"]["rois"]) > 0


def test_one_persons_scans_count_as_one_patient(scans, tabulate):
    write_patient(scans / "a" / "later", 5, PatientID="0")
    write_patient(scans / "b" / "2", 6, PatientID="1")
    result = tabulate()
    assert [row["patient"] for row in result.patients.values()] == ["a/1", "a/2", "a/1", "b/1", "b/2"]
    assert "a/1, a/later share a PatientID" in result.stderr and "such as a/2, b/2" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("scans/a", "--out", "out"), "has no patients"),
        (("scans", "--out", "scans/out"), "inside the collection"),
        (("scans", "--out", "mine"), "would be lost"),
        (("scans", "--out", "out", "--exclude", "c"), "no diagnosis 'c'"),
        (("scans", "--out", "out", "--exclude", "b"), "only one diagnosis"),
        (("scans", "--out", "out", "--name", "../x"), "cannot name a model"),
        (("scans", "--out", "out", "--", "--folds", "many"), "'many' is not a valid"),
    ],
)
def test_mistakes_are_refused_before_any_scan_is_read(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    for folder in ("scans/a/1", "scans/b/1", "mine"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "mine" / "rois.csv").write_text("image\n")
    result = cli("collection", *arguments)
    assert result.exit_code and cause in result.stderr and "1 of" not in result.stderr
