import json
import os
import shutil
import zipfile
import zlib

import imagecodecs
import nibabel
import numpy as np
import PIL.Image
import pytest
from pydicom import dcmwrite, uid
from pydicom.encaps import encapsulate

from tests.samples import ct_dataset, noise, write_ct, write_stack
from viewer.errors import InputError
from viewer.imaging import scan
from viewer.imaging.geometry import edge_letters
from viewer.imaging.library import library_entries, scan_and_remember
from viewer.imaging.placement import Placement
from viewer.imaging.scan import scan_paths
from viewer.imaging.series import Series, load_series
from viewer.imaging.source import Source

PIXELS = noise().view(np.uint16)
NEWER_SYNTAXES = {
    "1.2.840.10008.1.2.4.110": lambda: imagecodecs.jpegxl_encode(PIXELS, lossless=True),
    "1.2.840.10008.1.2.4.201": lambda: imagecodecs.htj2k_encode(PIXELS, reversible=True),
    "1.2.840.10008.1.2.8.1": lambda: zlib.compress(PIXELS.tobytes(), wbits=-15),
    "1.2.840.10008.1.2.1.98": PIXELS.tobytes,
}


def write_encapsulated(path, syntax, stream):
    dataset = ct_dataset(PIXELS)
    dataset.PixelData = encapsulate([bytes(stream)])
    dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    dataset.file_meta.TransferSyntaxUID, dataset.preamble = uid.UID(syntax), bytes(128)
    dcmwrite(path, dataset, implicit_vr=False, little_endian=True, force_encoding=True)
    return path


@pytest.mark.parametrize("syntax", NEWER_SYNTAXES)
def test_the_newer_transfer_syntaxes(tmp_path, syntax):
    image = Source(write_encapsulated(tmp_path / "a", syntax, NEWER_SYNTAXES[syntax]())).read()
    assert np.array_equal(image.pixels, noise() - 1024)


def test_a_video_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="MPEG2"):
        Source(write_encapsulated(tmp_path / "a", uid.MPEG2MPML, b"film")).read()


def test_a_zip_opens_without_being_unpacked_and_its_paths_work_in_tables(tmp_path, phantom, phantom_folder):
    archive = shutil.make_archive(tmp_path / "scan", "zip", phantom_folder.parent, phantom_folder.name)
    series = load_series(tmp_path)
    assert np.array_equal(series.volume, phantom.volume)
    assert os.listdir(tmp_path) == ["scan.zip"]  # noqa: PTH208
    assert str(series.stack.frames[3].path).startswith(archive)
    assert Source(series.stack.frames[3].path).read().digest == phantom.image(3).digest


@pytest.mark.parametrize("name", ["../up.dcm", "a/../../up.dcm", "/root.dcm", "C:\\x.dcm", "..\\up.dcm"])
def test_a_zip_that_points_outside_its_folder_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(write_ct(tmp_path / "in" / "1.dcm"), "1.dcm")
        archive.writestr(name, b"x")
    with pytest.raises(InputError, match="points outside its folder"):
        scan_paths([tmp_path / "a.zip"])


def test_a_zip_that_expands_without_bound_or_is_damaged_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("1.dcm", b"x")
        archive.getinfo("1.dcm").file_size = 2**31
    (tmp_path / "cut.zip").write_bytes((tmp_path / "bomb.zip").read_bytes()[:-10])
    with pytest.raises(InputError, match=r"expands to 2\.0 GiB"):
        scan_paths([tmp_path / "bomb.zip"])
    with pytest.raises(InputError, match="the zip cannot be read"):
        scan_paths([tmp_path / "cut.zip"])


def test_a_cd_opens_from_its_dicomdir_without_complaining_about_its_viewer(tmp_path):
    write_stack(tmp_path / "DICOM" / "P1", [0, 2])
    (tmp_path / "VIEWER").mkdir()
    for name in ("DICOMDIR", "autorun.inf", "VIEWER/run.exe"):
        (tmp_path / name).write_text("not an image")
    PIL.Image.new("L", (8, 8)).save(tmp_path / "VIEWER" / "logo.png")
    found = scan_paths([tmp_path / "DICOMDIR"])
    assert [len(stack) for stack in found.stacks] == [2]
    assert [item.is_fault for item in found.skipped] == [False] * 3


def test_a_folder_of_pictures_is_a_stack_in_counting_order_without_hu(tmp_path):
    for number in (10, 2, 1):
        PIL.Image.new("L", (9, 6), number).save(tmp_path / f"slice{number}.{'png' if number > 1 else 'tif'}")
    series = load_series(tmp_path)
    assert series.volume[:, 0, 0].tolist() == [1, 2, 10]
    assert not series.image(0).has_hu
    assert "no HU" in series.stack.notes[0]


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_a_nifti_volume_keeps_its_values_and_its_sides(tmp_path, kind):
    volume, affine = noise((6, 4, 3)) - 1000, np.diag([0.5, 0.8, -2, 1])
    affine[:3, 3] = 10, 20, 30
    nibabel.save(kind(volume, affine), tmp_path / "v.nii.gz")
    series = load_series(tmp_path)
    assert np.array_equal(series.volume, volume.T[::-1])
    x, y, z, _ = affine @ [5, 1, 2, 1]
    assert Placement.of(series.stack).to_patient(0, 5.5, 1.5) == pytest.approx([-x, -y, z])
    assert edge_letters(series.stack.tags.orientation) == ("R", "A", "L", "P")
    assert series.image(0).digest == Source(tmp_path / "v.nii.gz", 2).read().digest


def test_the_thin_axial_series_comes_first(tmp_path):
    write_stack(tmp_path / "thick", range(0, 150, 5), SeriesInstanceUID="1.1", SliceThickness=5)
    write_stack(tmp_path / "thin", range(25), SeriesInstanceUID="1.2", SliceThickness=1)
    write_stack(tmp_path / "bolus", range(3), SeriesInstanceUID="1.3", SliceThickness=0.5)
    write_stack(tmp_path / "mr", range(40), SeriesInstanceUID="1.4", SliceThickness=0.5, Modality="MR")
    assert [stack.title for stack in scan_paths([tmp_path]).stacks] == ["Se 2"] * 4
    assert [stack.tags.series_uid for stack in scan_paths([tmp_path]).stacks] == ["1.2", "1.1", "1.3", "1.4"]


def test_a_second_visit_reads_only_the_folders_that_changed(tmp_path, monkeypatch):
    write_stack(tmp_path / "a", [0, 2, 4], PatientName="Фантом", SpecificCharacterSet="ISO_IR 144")
    write_stack(tmp_path / "b", [0, 2], SeriesInstanceUID="1.9")
    (tmp_path / "a" / "note.txt").write_text("hello")
    first, read, original = scan_and_remember([tmp_path]), [], scan.frames_in
    monkeypatch.setattr(scan, "frames_in", lambda path: (read.append(path.parent.name), original(path))[1])
    again = scan_and_remember([tmp_path])
    assert (read, again.skipped) == ([], first.skipped)
    for old, new in zip(first.stacks, again.stacks, strict=True):
        assert [f._replace(tags=vars(f.tags)) for f in old.frames] == [
            f._replace(tags=vars(f.tags)) for f in new.frames
        ]
    write_ct(tmp_path / "b" / "0.dcm", z=-2, SeriesInstanceUID="1.9", SeriesDescription="changed")
    assert scan_and_remember([tmp_path]).stacks[1].step_mm == 4
    assert read == ["b", "b"]
    assert [(entry.tags.patient_name, entry.images) for entry in library_entries()] == [
        ("Фантом", 3),
        ("", 2),
    ]


def test_a_folder_that_has_moved_is_listed_once(tmp_path):
    write_stack(tmp_path / "old", [0, 2])
    scan_and_remember([tmp_path])
    (tmp_path / "old").rename(tmp_path / "new")
    scan_and_remember([tmp_path])
    assert [entry.folders for entry in library_entries()] == [[tmp_path / "new"]]


def test_a_damaged_library_is_started_afresh(tmp_path, home):
    (home / "library.sqlite").write_text("damaged" * 999)
    write_stack(tmp_path, [0, 2])
    for _ in range(2):
        scan_and_remember([tmp_path])
    assert len(library_entries()) == 1


def test_source_files_are_never_written_to(tmp_path):
    paths = write_stack(tmp_path, [0, 2])
    before = [(path.read_bytes(), path.stat().st_mtime_ns) for path in paths]
    Series(scan_and_remember([tmp_path]).stacks[0]).load()
    assert [(path.read_bytes(), path.stat().st_mtime_ns) for path in sorted(tmp_path.iterdir())] == before


def test_every_awkward_export_gives_the_reference_pixels_and_geometry(data):
    root, checked = (data / "dicom-cases").resolve(), set()
    for case, readings in json.loads((root / "expected.json").read_text("utf-8"))["cases"].items():
        for reading in readings if isinstance(readings, list) else []:
            expected = reading.get("simpleitk", {})
            if "shape_zyx" not in expected or "htj2k" in case:
                continue
            first = root / reading["first_file"]
            paths = [first] if reading["n_files"] == 1 else [first.parent]
            stacks = [s for s in scan_paths(paths).stacks if s.tags.series_uid == reading["series_uid"]]
            loaded = [Series(stack) for stack in stacks]
            for series in loaded:
                series.load()
            volume = np.concatenate([series.volume for series in loaded])
            assert list(volume.shape) == expected["shape_zyx"][:3], first
            if stacks[0].tags.samples > 1:
                continue  # Colour is shown as grey.
            if stacks[0].tags.inverted:
                # SimpleITK inverts such values; we keep them and invert the display.
                volume = expected["min"] + volume.max() - volume
            tolerance = 1 if stacks[0].tags.lossy else 1e-3
            ours = volume.min(), volume.max(), volume.mean(dtype=float)
            assert ours == pytest.approx(
                (expected["min"], expected["max"], expected["mean"]), abs=tolerance
            ), first
            assert stacks[0].tags.patient_name.rstrip("=") == reading["patient_name"].rstrip("="), first
            if len(stacks) == 1 and (geometry := reading.get("header_geometry")):
                assert stacks[0].frames[0].position == pytest.approx(geometry["first_ipp"], abs=1e-2), first
                assert stacks[0].frames[-1].position == pytest.approx(geometry["last_ipp"], abs=1e-2), first
            checked.add(first.relative_to(root).parts[0])
    assert {path.name for path in root.iterdir() if path.is_dir()} - checked == {
        "htj2k-not-ct",
        "no-preamble-not-ct",
    }


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("tilt-unequal-ge", "tilted by 18.5°"),
        ("tilt-unequal-ge", "spacing is uneven"),
        ("missing-slice-ge", "gap of 10.0 mm"),
        ("duplicate-positions-siemens", "stack 1 of 4"),
        ("enhanced-ct", "do not give HU"),
        ("htj2k-not-ct", "not CT"),
    ],
)
def test_what_is_odd_about_an_export_is_said(data, case, said):
    assert said in " ".join(load_series(data / "dicom-cases" / case).stack.notes)


def test_real_files_without_pixels_and_real_twins(data):
    with pytest.raises(InputError, match=r"rtstruct.dcm: not an image \(RT Structure Set"):
        scan_paths([data / "dicom-cases" / "no-preamble-not-ct"])
    first, second = (Source(path).read() for path in (data / "dicom-cases" / "signed-14bit").iterdir())
    assert first.digest == second.digest


@pytest.mark.parametrize(("second", "previews"), [("A", 1), ("B", 0)])
def test_no_image_is_shown_early_if_another_patient_may_open(tmp_path, second, previews):
    write_stack(tmp_path / "one", [0, 1], PatientID="A")
    write_stack(tmp_path / "two", [0, 1], PatientID=second)
    shown = []
    scan_paths([tmp_path], on_first=shown.append)
    assert len(shown) == previews
