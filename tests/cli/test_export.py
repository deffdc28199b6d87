import numpy as np
import pydicom
import pytest
from imagecodecs import png_encode

from tests.samples import noise, read_table, roi, write_stack, write_table
from viewer.imaging.rect import Rect

RECT = Rect(5, 3, 12, 10)


@pytest.fixture
def table(tmp_path):
    files = write_stack(tmp_path / "ct", [0, 2, 4], StudyInstanceUID="1.2")
    return write_table(tmp_path / "rois.csv", [roi(files[1], RECT, label="=1+1", lobe="lingula")])


def test_every_format_is_written(cli, table, tmp_path):
    assert (
        "1. Lingula: opacity, labelled “=1+1” (series 2, image 2)"
        in cli("export", table, "--format", "text").stdout
    )
    for kind in ("pdf", "sr", "seg", "nifti"):
        assert (
            cli("export", table, "--format", kind, "--out", tmp_path / kind, "--no-opinions").exit_code == 0
        )
    assert (tmp_path / "pdf").read_bytes().startswith(b"%PDF")
    assert [pydicom.dcmread(tmp_path / kind).Modality for kind in ("sr", "seg")] == ["SR", "SEG"]
    (row,) = read_table(tmp_path / "nifti" / "masks.csv")
    assert (tmp_path / "nifti" / row["Mask"]).is_file() and not row["finding_label"].startswith("=")


def test_one_series_is_chosen_and_the_others_give_the_change(cli, tmp_path):
    rows = []
    for number, (day, size) in enumerate((("20260101", 6), ("20260411", 9)), 1):
        (file,) = write_stack(tmp_path / day, [number], SeriesInstanceUID=f"1.9.{number}")
        sizes = {"confirmed_long_mm": size, "confirmed_short_mm": size, "confirmed_date": day}
        rows.append(roi(file, RECT, kind="nodule", nodule_link="n1", confirmed_density="solid", **sizes))
    command = "export", write_table(tmp_path / "rois.csv", rows), "--format", "text", "--no-opinions"
    refused = cli(*command)
    assert refused.exit_code == 1 and "findings of 2 series" in refused.stderr and "1.9.2" in refused.stderr
    text = cli(*command, "--series", "1.9.2").stdout
    assert "nodule, 9 mm" in text and "Since 2026-01-01 (100 days): +3.0 mm" in text and "2. " not in text


def test_a_bad_row_writes_nothing_and_inputs_are_never_overwritten(cli, table, tmp_path):
    image = tmp_path / "ct" / "0.dcm"
    before = image.read_bytes()
    refused = cli("export", table, "--format", "sr", "--out", image, "--no-opinions")
    assert "one of the inputs" in refused.stderr and image.read_bytes() == before
    write_table(table, [roi(image, RECT), roi(image, RECT.moved(90, 0))])
    failed = cli("export", table, "--format", "pdf", "--out", tmp_path / "out.pdf", "--no-opinions")
    assert failed.exit_code == 1 and "row 3" in failed.stderr and not (tmp_path / "out.pdf").exists()


def test_pictures_get_a_report_but_no_dicom(cli, tmp_path):
    (picture := tmp_path / "smith.png").write_bytes(png_encode((noise() // 8).astype(np.uint8)))
    command = "export", write_table(tmp_path / "rois.csv", [roi(picture, RECT, pixel_mm=2)]), "--no-opinions"
    assert "(smith.png). A sample of 24 × 20 mm" in cli(*command, "--format", "text").stdout
    assert "smith" not in cli(*command, "--format", "text", "--no-identifiers").stdout
    assert "these are not" in cli(*command, "--format", "sr", "--out", tmp_path / "sr.dcm").stderr


def test_a_series_without_its_last_image_does_not_pass_for_whole(cli, table, tmp_path):
    last = tmp_path / "ct" / "2.dcm"
    last.write_bytes(last.read_bytes()[:-100])
    text = cli("export", table, "--format", "text", "--no-opinions", "--no-identifiers")
    assert "may lack images: 1 file" in text.stdout and "2.dcm" not in text.stdout
    assert text.exit_code == 1 and "2.dcm" in text.stderr
    write_stack(tmp_path / "ct", [0, 2, 4], StudyInstanceUID="1.2", SeriesDescription="INCOMPLETE (3 of 9)")
    for kind in ("seg", "nifti"):
        assert "only 3 of 9" in cli("export", table, "--format", kind, "--out", tmp_path / kind).stderr
