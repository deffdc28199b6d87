import nibabel
import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.samples import noise, write_ct, write_table
from viewer.errors import InputError
from viewer.imaging.roi_table import map_rois, read_roi_table
from viewer.imaging.sheet import read_sheet, save_sheet

CLEAN = "image,x,y,width,height,patient\nscans/a.dcm,1,2,5,6,007\n"


def rois(folder, text):
    write_ct(folder / "scans" / "a.dcm", PatientID="other")
    (folder / "t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return map_rois(read_roi_table(folder / "t.csv"), lambda roi: (*roi.rect, roi.patient))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("image,x", "Image,X"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(";1;", ";1,0;"),
        "Chest study, 2026,,,,\n\n" + CLEAN.replace("\ns", "\n,,,,,\ns") + "\n\n",
        CLEAN.replace("\n", ",,\n").replace(",5,", ",5.0,"),
    ],
)
def test_spreadsheet_variants_give_the_clean_result(tmp_path, text):
    assert rois(tmp_path, text) == [(1, 2, 5, 6, "007")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("gone.dcm,1,2,5,6,", "gone.dcm: no such file"),
        ("t.csv,1,2,5,6,", "not a DICOM file"),
        ("scans/a.dcm,38,2,5,6,", "off the edge of the 40×24 image"),
        ("scans/a.dcm,-1,2,5,6,", "off the edge"),
        ("scans/a.dcm,1.5,2,5,6,", "x is 1.5; it must be a whole number"),
        ("scans/a.dcm,1.000,2,5,6,", "ambiguous"),
        ("scans/a.dcm,one,2,5,6,", "not a number"),
        ("scans/a.dcm,1,,5,6,", "y is empty"),
        ("scans/a.dcm,1,2,0,6,", "start at 1"),
        ("scans/a.dcm,1,2,5,6,p,extra", "more cells"),
        (",1,2,5,6,", "names no image"),
    ],
)
def test_a_bad_row_keeps_its_place_and_names_the_cause(tmp_path, row, cause):
    good, bad, whole = rois(tmp_path, f"{CLEAN}{row}\nscans/a.dcm,,,,,\n")
    assert (good, whole) == ((1, 2, 5, 6, "007"), (0, 0, 40, 24, "other"))
    assert cause in str(bad)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("image,x,y\n", "not width, height"),
        ("image,label,Label\n", "more than once"),
        ('image,note\na,"open\nb,fine\n', "line 2 has a quotation mark"),
        ("image\né".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        rois(tmp_path, text)


def test_pictures_have_hu_only_when_the_table_gives_them(tmp_path):
    PIL.Image.fromarray(np.array([[0, 51, 255]], np.uint8)).save(tmp_path / "a.png")
    rows = [{"image": "a.png"}, {"image": "a.png", "pixel_mm": 0.7, "hu_black": -1000, "hu_white": 400}]
    plain, scaled = map_rois(read_roi_table(write_table(tmp_path / "t.csv", rows)), lambda roi: roi.image)
    assert (plain.has_hu, plain.spacing_mm) == (False, None)
    assert (scaled.pixels.tolist(), scaled.spacing_mm) == ([[-1000, -720, 400]], (0.7, 0.7))


def test_a_nifti_volume_needs_a_frame(tmp_path):
    volume = noise((6, 4, 3)) - 1000
    nibabel.save(nibabel.Nifti1Image(volume, np.diag([0.5, 0.8, 2, 1])), tmp_path / "v.nii.gz")
    table = write_table(tmp_path / "t.csv", [{"image": "v.nii.gz", "frame": 2}, {"image": "v.nii.gz"}])
    image, error = map_rois(read_roi_table(table), lambda roi: roi.image)
    assert np.array_equal(image.pixels, volume[:, :, 2].T)
    assert image.spacing_mm == pytest.approx((0.8, 0.5))
    assert "3 frames" in str(error)


def test_formulas_are_written_as_text(tmp_path):
    save_sheet(tmp_path / "t.csv", ["note"], [{"note": text} for text in ("=1+1", "@A1", "-x", "+x", "-600")])
    assert (tmp_path / "t.csv").read_text().split() == ["note", "'=1+1", "'@A1", "'-x", "'+x", "-600"]


@settings(derandomize=True, deadline=None)
@given(st.text("'=+-@\",;\t\n 01aé肺").map(str.strip))
def test_any_note_reads_back_unchanged(tmp_path_factory, note):
    path = tmp_path_factory.getbasetemp() / "notes.csv"
    save_sheet(path, ["image", "note"], [{"image": "a", "note": note}])
    assert read_sheet(path, (), ["image"]).rows[0].cells["note"] == note
