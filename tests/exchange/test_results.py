import re
from copy import deepcopy
from dataclasses import replace

import highdicom as hd
import nibabel
import numpy as np
import pydicom
import pytest
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from tests.reports import NOTE, digests_of, finding_on, report_of, run_tool
from tests.samples import GROUND_GLASS, ct_dataset, noise, write_ct, write_stack
from viewer.errors import InputError
from viewer.exchange.results.nifti_masks import save_masks
from viewer.exchange.results.objects import dicom_results, save_dataset
from viewer.exchange.results.restore import may_be_of, restore_findings
from viewer.findings.nodules import unlinking
from viewer.imaging.marks import Mark
from viewer.imaging.placement import Placement
from viewer.imaging.rect import Rect
from viewer.imaging.runs import runs_of
from viewer.imaging.scan import is_result, scan_paths
from viewer.imaging.series import load_series

PATCH = Mark("opacity", Rect(5, 3, 9, 6))


def saved(report, folder, **options):
    paths = {}
    for kind, dataset in dicom_results(report, **options).datasets.items():
        save_dataset(dataset, paths.setdefault(kind, folder / f"{kind}.dcm"))
    return paths


def restored(series, *paths):
    return restore_findings(paths, series.stack, digests_of(series))


def altered(path, folder, change):
    change(dataset := pydicom.dcmread(path))
    dataset.save_as(copy := folder / path.name)
    return copy


def errors_in(path):
    said = run_tool("dciodvfy", path)
    assert re.search("^(ComprehensiveSR|Segmentation)$", said, re.MULTILINE), said
    return [line for line in said.splitlines() if "Error" in line]


def everything_in(finding):
    return *finding.content, finding.link, finding.risk


@pytest.fixture(scope="module")
def files(report, tmp_path_factory):
    return saved(report, tmp_path_factory.mktemp("results"))


def test_the_objects_are_valid_and_dcmtk_reads_the_report(files):
    assert [errors_in(path) for path in files.values()] == [[], []]
    dump = run_tool("dsrdump", "+Pc", "+Pl", "+Pt", files["sr"])
    assert not re.search("^[EF]: ", dump, re.MULTILINE)
    for words in (
        "TID 1500",
        "(TU9B,IBSI,",
        "Laterality",
        "high suspicion",
        "Consider CT at 3 months",
        "山田",
    ):
        assert words in dump


def test_other_programs_find_the_measurements_and_the_masks(files, report, named):
    content = hd.sr.srread(files["sr"]).content
    nodule, opacity, *_ = content.get_planar_roi_measurement_groups()
    assert nodule.get_measurements(name=codes.SCT.LongAxis)[0].value == 8.6
    entropy = opacity.get_measurements(name=codes.IBSI.JointEntropyOfGLCM)[0].value
    assert entropy == pytest.approx(report.entries[1].texture.by_name()["glcm_entropy"])
    x, y, width, height = GROUND_GLASS
    assert opacity.roi.value[[0, 2]].tolist() == [[x, y], [x + width, y + height]]
    seg = hd.seg.segread(files["seg"])
    volume = content.get_volumetric_roi_measurement_groups()[0]
    assert volume.referenced_segment.referenced_sop_instance_uid == seg.SOPInstanceUID
    assert volume.tracking_uid == nodule.tracking_uid == seg.get_segment_description(1).tracking_uid
    planes = seg.get_pixels_by_source_instance([named.stack.frames[2].sop_uid])[0]
    outline = report.entries[0].outline
    assert runs_of(planes[..., 0] > 0) == runs_of(outline.mask, *outline.rect[:2])
    assert Rect.around(planes[..., 1] > 0) == GROUND_GLASS
    assert (seg.PatientName, seg.AccessionNumber) == ("Yamada^Tarou=山田^太郎", "ACC9931")


def test_opening_them_restores_the_findings_once(files, named, findings):
    wanted = list(map(everything_in, findings))
    assert list(map(everything_in, restored(named, files["sr"]).findings)) == wanted
    assert list(map(everything_in, restored(named, files["seg"]).findings)) == [
        wanted[k] for k in (0, 1, 2, 6)
    ]
    both = restored(named, *files.values())
    assert list(map(everything_in, both.findings)) == wanted and not both.failures and not both.elsewhere
    for present in (findings, both.findings):
        moved = [replace(each, rect=each.rect.moved(1, 0)) for each in present]
        assert both.missing_from(moved[1:]) == both.findings[:1]


def test_they_survive_a_pacs_that_stores_implicit_vr(files, named, findings, tmp_path):
    def as_implicit(dataset):
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian

    stored = altered(files["seg"], tmp_path, as_implicit)
    assert everything_in(restored(named, stored).findings[1]) == everything_in(findings[1])


def test_the_standard_content_alone_restores_the_marks(files, named, findings, report, tmp_path):
    sr, seg = (altered(files[kind], tmp_path, Dataset.remove_private_tags) for kind in ("sr", "seg"))
    found = restored(named, sr).findings
    assert [(f.digest, f.mark[:3], f.label, f.lobe) for f in found] == [
        (f.digest, f.mark[:3], f.label, f.lobe) for f in findings
    ]
    assert found[1].note == NOTE
    nodule, opacity, *_ = restored(named, seg).findings
    outline = report.entries[0].outline
    assert (nodule.mask, nodule.lobe) == (runs_of(outline.mask, *outline.rect[:2]), "RML")
    assert (opacity.mark, opacity.label) == (findings[1].mark, "ground glass")


def test_reused_uids_never_put_findings_on_other_pixels(tmp_path):
    def scan(name, seed, patient):
        same = {"SOPInstanceUID": "1.2.3.4", "StudyInstanceUID": "1.2"}
        return load_series(write_ct(tmp_path / name / "1.dcm", noise(seed=seed), PatientID=patient, **same))

    own = scan("own", 1, "007")
    paths = saved(report_of(own, [finding_on(own, 0, PATCH)]), tmp_path).values()
    other = restored(scan("twin", 2, "007"), *paths)
    assert (other.findings, other.elsewhere) == ([], 2)
    bare = [altered(path, tmp_path, Dataset.remove_private_tags) for path in paths]
    stranger = scan("stranger", 2, "008")
    assert restored(own, *bare).findings and not restored(stranger, *bare).findings
    assert may_be_of(bare[0], own.stack) and not may_be_of(bare[0], stranger.stack)


def test_without_identifiers_they_are_valid_nameless_and_still_restore(anonymous, named, findings, tmp_path):
    tags = named.stack.tags
    secrets = ("Yamada", "YAMADA", "山田", "MRN", "ACC9931", "19570312", "20260504", "2026-05", "毛玻璃影")
    uids = tags.study_uid, tags.series_uid, tags.frame_of_reference, named.stack.frames[2].sop_uid
    paths = saved(anonymous, tmp_path)
    assert len({pydicom.dcmread(path).StudyInstanceUID for path in paths.values()}) == 1
    for path in paths.values():
        assert [word for word in (*secrets, *uids) if word.encode() in path.read_bytes()] == []
        assert restored(named, path).findings[0].content == findings[0].content
        assert errors_in(path) == []


def test_without_identifiers_only_a_random_link_is_kept(named, findings, tmp_path):
    random = unlinking(findings[0]).after
    report = report_of(named, [random, replace(findings[6], link="MRN7701-left")], identifiers=False)
    for path in saved(report, tmp_path).values():
        assert b"MRN" not in path.read_bytes()
        assert [each.link for each in restored(named, path).findings] == [random.link, ""]


def test_scrubbed_headers_odd_sizes_and_overlaps_make_valid_objects(tmp_path):
    for k in range(3):
        dataset = ct_dataset(
            noise((23, 37), k), 2.0 * k, k + 1, SOPInstanceUID="1.2.3.4", PatientSex="UNKNOWN"
        )
        dataset.add(pydicom.DataElement("StudyDate", "DA", "removed", validation_mode=pydicom.config.IGNORE))
        dataset.save_as(tmp_path / f"{k}.dcm", enforce_file_format=True)
    series = load_series(tmp_path)
    findings = [finding_on(series, k, PATCH.moved(dx, 0)) for k, dx in ((0, 0), (2, 0), (2, 4))]
    report = report_of(series, findings)
    assert "lack UIDs" in dicom_results(report, sr=False).remarks[0]
    paths = saved(report, tmp_path)
    seg = hd.seg.segread(paths["seg"])
    assert seg.SegmentsOverlap == "YES"
    assert [Rect.around(seg.get_stored_frame(k) > 0) for k in (1, 2, 3)] == [f.rect for f in findings]
    for path in paths.values():
        assert [f.content for f in restored(series, path).findings] == [f.content for f in findings]
        assert errors_in(path) == []


def test_frames_of_a_multi_frame_image_are_referred_to_by_number(tmp_path):
    dataset = ct_dataset(np.stack([noise(seed=k) for k in range(3)]), StudyInstanceUID="1.2")
    dataset.SOPClassUID, dataset.PerFrameFunctionalGroupsSequence = uid.EnhancedCTImageStorage, []
    for z in (4, 2, 0):
        dataset.PerFrameFunctionalGroupsSequence.append(groups := Dataset())
        groups.PlanePositionSequence = hd.PlanePositionSequence("PATIENT", (0, 0, z))
    dataset.save_as(tmp_path / "ct.dcm", enforce_file_format=True)
    series = load_series(tmp_path / "ct.dcm")
    finding = finding_on(series, 0, PATCH)
    paths = saved(report_of(series, [finding]), tmp_path)
    frame = pydicom.dcmread(paths["seg"]).PerFrameFunctionalGroupsSequence[0]
    source = frame.DerivationImageSequence[0].SourceImageSequence[0]
    assert (source.ReferencedSOPInstanceUID, source.ReferencedFrameNumber) == (dataset.SOPInstanceUID, 3)
    assert scan_paths([tmp_path]).results == sorted(paths.values()) and all(map(is_result, paths.values()))
    for path in paths.values():
        assert errors_in(path) == []
        (found,) = restored(series, altered(path, tmp_path, Dataset.remove_private_tags)).findings
        assert found.content == finding.content


def test_another_programs_cropped_and_flipped_label_map_gives_its_nodule_and_not_its_organ(tmp_path):
    blank = (
        "PatientName",
        "PatientBirthDate",
        "PatientSex",
        "AccessionNumber",
        "StudyID",
        "StudyDate",
        "StudyTime",
    )
    header = dict.fromkeys(blank, "") | {
        "StudyInstanceUID": "1.2",
        "FrameOfReferenceUID": "1.3",
        "SliceThickness": 2,
    }
    sources = [pydicom.dcmread(path) for path in write_stack(tmp_path / "ct", [0, 2, 4], **header)]
    labels = np.ones((1, 6, 8), np.uint8)
    labels[0, 1:3, 2:5] = 2
    kinds = {"Lung": codes.SCT.Lung, "Nodule A": codes.SCT.Nodule}
    hd.seg.Segmentation(
        sources,
        labels,
        "LABELMAP",
        [
            hd.seg.SegmentDescription(number, name, codes.SCT.Tissue, kind, "MANUAL")
            for number, (name, kind) in enumerate(kinds.items(), 1)
        ],
        *(uid.generate_uid(), 9, uid.generate_uid(), 1, "Other", "Other", "1", "1"),
        pixel_measures=hd.PixelMeasuresSequence((0.5, 0.8), 2),
        plane_orientation=hd.PlaneOrientationSequence("PATIENT", (1, 0, 0, 0, -1, 0)),
        plane_positions=[hd.PlanePositionSequence("PATIENT", (10 * 0.8, 15 * 0.5, 2))],
    ).save_as(tmp_path / "other.dcm")
    series = load_series(tmp_path / "ct")
    (nodule,) = restored(series, tmp_path / "other.dcm").findings
    assert (nodule.digest, nodule.label) == (series.image(1).digest, "Nodule A")
    assert nodule.mask == ((13, 12, 3), (14, 12, 3))


def test_automatic_opacities_are_named_so_and_never_become_findings(phantom, tmp_path):
    (path,) = saved(report_of(phantom, []), tmp_path, automatic=True).values()
    segments = pydicom.dcmread(path).SegmentSequence
    assert [(each.SegmentLabel, each.SegmentAlgorithmType) for each in segments] == [
        ("Automatic ground glass (not reviewed)", "AUTOMATIC"),
        ("Automatic consolidation (not reviewed)", "AUTOMATIC"),
    ]
    planes = hd.seg.segread(path).get_pixels_by_source_instance([phantom.stack.frames[10].sop_uid])
    assert planes[0, ..., 0][GROUND_GLASS.slices].mean() > 0.8
    assert vars(restored(phantom, path)) == {
        "found": [],
        "elsewhere": 0,
        "other_series": set(),
        "failures": [],
    }
    assert errors_in(path) == []


def test_damaged_results_are_named_and_restore_nothing(files, named, tmp_path):
    def recorded(old, new):
        def change(dataset):
            dataset.SegmentSequence = [segment := deepcopy(dataset.SegmentSequence[0])]
            element = segment.private_block(0x0071, "Groundglass finding")[1]
            element.value = element.value.replace(old, new)

        return restored(named, altered(files["seg"], tmp_path, change))

    cases = {
        "from a newer Groundglass": recorded(b'"version":1', b'"version":2'),
        "runs off the edge": recorded(b'"rect":[', b'"rect":[90'),
        "it is damaged": recorded(b'"solid"', b'"rocky"'),
        "not a DICOM structured report": restored(named, named.stack.frames[0].path),
        "no such file": restored(named, tmp_path / "gone.dcm"),
    }
    for kind, path in files.items():
        (cut := tmp_path / f"cut-{kind}.dcm").write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        cases[f"{cut.name}: it is truncated"] = restored(named, cut)
    for cause, outcome in cases.items():
        assert not outcome.findings and cause in outcome.failures[0]


def test_a_swapped_disc_cannot_lend_its_patient(tmp_path):
    series = load_series(*write_stack(tmp_path, [0]))
    write_stack(tmp_path, [0], PatientID="008")
    with pytest.raises(InputError, match="another study"):
        dicom_results(report_of(series, [finding_on(series, 0, PATCH)]))


def test_nifti_masks_lie_on_the_patients_voxels(tmp_path):
    write_stack(tmp_path / "ct", [10, 12, 14], ImageOrientationPatient=[0, 1, 0, 1, 0, 0])
    series = load_series(tmp_path / "ct")
    report = report_of(series, [finding_on(series, 2, PATCH)])
    out = tmp_path / "out"
    assert save_masks(report, out) == []
    image, mask = (nibabel.load(out / name) for name in ("image.nii.gz", "finding-1-opacity.nii.gz"))
    inside = mask.get_fdata() == 1
    assert np.array_equal(image.affine, mask.affine) and inside.sum() == 54
    assert image.get_fdata()[inside].sum() == series.volume[2][PATCH.rect.slices].sum()
    corner = nibabel.affines.apply_affine(mask.affine, np.argwhere(inside)[0]) * (-1, -1, 1)
    assert corner == pytest.approx(Placement.of(series.stack).to_patient(2, 5.5, 3.5), abs=1e-4)
    with pytest.raises(InputError, match="not empty"):
        save_masks(report, out)


def test_uneven_slices_are_owned_up_to(tmp_path):
    series = load_series(*write_stack(tmp_path / "ct", [0, 2, 4, 10]))
    (remark,) = save_masks(report_of(series, [finding_on(series, 1, PATCH)]), tmp_path / "out")
    assert "up to 4.0 mm" in remark


def test_pyradiomics_accepts_the_masks(report, tmp_path):
    extractor = pytest.importorskip("radiomics.featureextractor").RadiomicsFeatureExtractor()
    extractor.disableAllFeatures()
    extractor.enableFeaturesByName(firstorder=["Mean"], shape=["VoxelVolume"])
    save_masks(report, tmp_path)
    opacity, nodule = (
        extractor.execute(str(tmp_path / "image.nii.gz"), str(tmp_path / f"finding-{name}.nii.gz"))
        for name in ("2-opacity", "1-nodule")
    )
    assert opacity["original_firstorder_Mean"] == pytest.approx(
        report.entries[1].image.crop(GROUND_GLASS).mean()
    )
    assert nodule["original_shape_VoxelVolume"] == pytest.approx(report.entries[0].extent.volume_mm3)


@pytest.mark.parametrize("sop_class", ["1.2.840.10008.5.1.4.1.1.5", "1.3.46.670589.5.0.9"])
def test_an_image_of_a_retired_or_private_class_is_referred_to_as_it_is(tmp_path, sop_class):
    series = load_series(write_ct(tmp_path / "ct", SOPClassUID=sop_class, StudyInstanceUID="1.2"))
    marks = [PATCH, Mark.through("ruler", (1, 1), (5, 5))]
    paths = saved(report_of(series, [finding_on(series, 0, mark) for mark in marks]), tmp_path)
    for path in paths.values():
        named = {e.value for e in pydicom.dcmread(path).iterall() if e.keyword == "ReferencedSOPClassUID"}
        assert named - {uid.SegmentationStorage} == {sop_class}
    bare = altered(paths["sr"], tmp_path, Dataset.remove_private_tags)
    assert [finding.mark for finding in restored(series, bare).findings] == marks
