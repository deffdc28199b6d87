import numpy as np
import pytest

from tests.samples import write_ct, write_stack
from viewer.errors import InputError
from viewer.imaging import phantom as chest
from viewer.imaging.image import Image
from viewer.imaging.phantom import Phantom
from viewer.imaging.rect import Rect
from viewer.imaging.scan import scan_paths
from viewer.imaging.series import Series, load_series
from viewer.lungs.levels import Levels
from viewer.lungs.mask import lung_mask
from viewer.lungs.survey import describe_extent, survey_levels, survey_lungs
from viewer.progress import Cancelled, Progress

FINE = Phantom(size=256, step_mm=3)
SPACING = (FINE.pixel_mm,) * 2
LESIONS = {lesion.name: lesion for lesion in chest.LESIONS}


def generated(every=1):
    return np.array([FINE.slice_hu(index) for index in range(0, len(FINE.z_mm), every)])


def survey_of(volume, z_mm=FINE.z_mm, **more):
    return survey_levels(Levels(volume, SPACING, dict(enumerate(z_mm)), FINE.step_mm, **more))


def at(planes, x, y, z, side=8):
    return planes(FINE.index_at(z))[FINE.square_at(x, y, side).slices]


@pytest.fixture(scope="module")
def volume():
    return generated()


@pytest.fixture(scope="module")
def survey(volume):
    return survey_of(volume)


@pytest.fixture(scope="module")
def healthy():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chest, "LESIONS", ())
        volume = generated(every=2)
    chest._vessel_beads.cache_clear()
    return volume


def test_each_lung_matches_the_phantom_with_its_disease(survey):
    x = ((np.arange(FINE.size) + 0.5) * FINE.pixel_mm - chest.FIELD_MM / 2)[None]
    truth = np.array([chest._lungs(x, x.T, z) * np.where(x < 0, 1, 2) for z in FINE.z_mm])
    found = np.array([survey.lungs(index) for index in range(len(truth))])
    for side, extent in ((1, survey.extent.right), (2, survey.extent.left)):
        ours, theirs = found == side, truth == side
        assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) > 0.96
        assert extent.volume_ml == pytest.approx(
            theirs.sum() * FINE.pixel_mm**2 * FINE.step_mm / 1000, rel=0.05
        )
    assert (at(survey.lungs, -112, 38, -42) == 1).all()
    assert not at(survey.lungs, 0, 2, 80).any(), "the trachea"


def test_the_overlay_tells_ground_glass_from_consolidation(survey):
    assert (at(survey.labels, 88, 42, 0, 20) == 1).mean() > 0.95
    assert (at(survey.labels, -112, 38, -42, 14) == 2).all()
    assert not at(survey.labels, 100, -25, 0, 20).any()
    assert survey.profile[FINE.index_at(0), 0] > 0.1
    assert survey.profile[FINE.index_at(-42), 1] > 0.02
    assert not survey.profile[FINE.index_at(96)].any()


def test_patches_get_a_rectangle_inside_and_nodules_one_around(survey):
    expected = {
        "ground glass, left": ("opacity", "Ground-glass opacity, left"),
        "ground glass, right": ("opacity", "Ground-glass opacity, right"),
        "consolidation": ("opacity", "Consolidation, right"),
        "solid nodule, 16 mm": ("nodule", "Solid nodule, right upper zone"),
        "ground-glass nodule, 14 mm": ("nodule", "Ground-glass nodule, left upper zone"),
    }
    assert len(survey.suggestions) == len(expected)
    for name, (kind, words) in expected.items():
        (found,) = (each for each in survey.suggestions if each.description.startswith(words))
        (x, y, z), diameter = LESIONS[name].centre_mm, LESIONS[name].diameter_mm
        assert found.kind == kind
        assert abs(FINE.z_mm[found.index] - z) < diameter / 3
        if kind == "nodule":
            assert found.rect.holds(FINE.square_at(x, y, diameter))
        else:
            assert FINE.square_at(x, y, 1.25 * diameter).holds(found.rect)
            assert survey.labels(found.index)[found.rect.slices].all()
            assert found.rect.width * found.rect.height * FINE.pixel_mm**2 > diameter**2 / 5
    scores = [each.score for each in survey.suggestions]
    assert scores == sorted(scores, reverse=True)


def test_extent_is_by_side_and_leaves_nodules_out(survey):
    extent = survey.extent
    sphere_ml = np.pi / 6 * (LESIONS["ground glass, left"].diameter_mm / 10) ** 3
    assert extent.left.ground_glass * extent.left.volume_ml == pytest.approx(sphere_ml, rel=0.3)
    assert extent.left.consolidation < 0.001 < extent.right.consolidation
    lines = describe_extent(extent)
    assert lines[2].startswith("Bilateral")
    assert lines[3:] == ["Not counted: 2 possible nodules"]


def test_a_healthy_chest_gets_nothing_despite_dependent_haze_and_bowel_gas(healthy):
    volume = healthy.copy()
    lung = lung_mask(Image(healthy[20], True, SPACING)).lung_in(Rect.covering(healthy[0].shape))
    lowest = lung & ~np.roll(lung, -5, axis=0) & (np.arange(FINE.size)[:, None] > 165)
    volume[17:21, lowest] += 190
    volume[(slice(0, 2), *FINE.square_at(62, -8, 50).slices)] = -1000
    survey = survey_of(volume, FINE.z_mm[::2])
    assert survey.suggestions == []
    assert not survey.extent.right.involved and not survey.extent.left.involved
    assert not at(survey.lungs, 62, -8, -120).any()


def test_trapped_air_in_one_lung_does_not_make_the_other_diseased(healthy):
    change = np.where(np.arange(FINE.size) < FINE.size // 2, -110, 70)
    assert (
        survey_of(np.where(healthy < -700, healthy + change, healthy)[15:25], FINE.z_mm[30:50:2]).suggestions
        == []
    )


@pytest.mark.parametrize(
    ("orientation", "store"),
    [
        ((-1, 0, 0, 0, -1, 0), lambda plane: plane[..., ::-1, ::-1]),
        ((0, 1, 0, -1, 0, 0), lambda plane: plane.swapaxes(-1, -2)[..., ::-1, :]),
    ],
    ids=["upside down", "on its side"],
)
def test_the_result_follows_the_patient_however_slices_are_stored(volume, orientation, store):
    part, z_mm = volume[36:44], FINE.z_mm[36:44]
    usual, turned = survey_of(part, z_mm), survey_of(store(part), z_mm, orientation=orientation)
    assert np.array_equal(turned.lungs(4), store(usual.lungs(4)))
    assert turned.extent == usual.extent
    for ours, theirs in zip(turned.suggestions, usual.suggestions, strict=True):
        assert np.array_equal(
            store(part)[ours.index][ours.rect.slices], store(part[theirs.index][theirs.rect.slices])
        )
    assert "The scan covers only part of the lungs" in describe_extent(usual.extent)


def test_thin_slices_are_read_together_and_each_gets_its_overlay(volume):
    survey = survey_of(volume[38:43].repeat(4, axis=0), np.arange(20) * 0.5)
    assert survey.profile.shape == (20, 2)
    assert all(survey.labels(index)[FINE.square_at(88, 42, 10).slices].all() for index in range(20))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"Modality": "MR"}, "MR, not CT"),
        ({"BodyPartExamined": "HEAD"}, "head"),
        ({"PixelSpacing": None}, "pixel size"),
        ({"PixelSpacing": [0.5, 0.5]}, "whole slices"),
        ({"PixelSpacing": [500, 500]}, "the limit is 10"),
        ({"ImageOrientationPatient": [1, 0, 0, 0, 0, -1]}, "coronal"),
        ({}, "No lung"),
    ],
)
def test_a_series_that_cannot_be_surveyed_says_why(tmp_path, changes, cause):
    write_ct(tmp_path / "a.dcm", np.full((64, 64), 1060, np.int16), **{"PixelSpacing": [4, 4]} | changes)
    with pytest.raises(InputError, match=cause):
        survey_lungs(load_series(tmp_path))


def test_it_needs_the_images_and_can_be_cancelled(phantom_folder, phantom):
    with pytest.raises(InputError, match="loading"):
        survey_lungs(Series(scan_paths([phantom_folder]).stacks[0]))

    class Impatient(Progress):
        def advance(self, steps=1):
            self.cancelled = self.done > 3
            super().advance(steps)

    with pytest.raises(Cancelled):
        survey_lungs(phantom, Impatient())


def test_suggest_prints_a_table_that_other_commands_take(cli, phantom_folder, tmp_path):
    result = cli("suggest", phantom_folder)
    scores = [float(row["score"]) for row in result.rows]
    assert result.exit_code == 0 and len(scores) >= 3 and scores == sorted(scores, reverse=True)
    assert "Bilateral" in result.stderr
    (tmp_path / "t.csv").write_text(result.stdout, encoding="utf-8")
    opinions = cli("opinion", tmp_path / "t.csv")
    assert opinions.exit_code == 0
    assert all(row["p_covid"] for row in opinions.rows)
    (extent,) = cli("suggest", phantom_folder, "--extent").rows
    assert extent["bilateral"] == "1" and 2000 < float(extent["left_volume_ml"]) < 3000


def test_suggest_names_a_damaged_slice_and_refuses_what_is_no_chest(cli, phantom_folder, tmp_path):
    for number, path in enumerate(sorted(phantom_folder.iterdir())):
        (tmp_path / path.name).write_bytes(path.read_bytes()[: 9000 if number == 3 else None])
    result = cli("suggest", tmp_path)
    assert result.exit_code == 1 and result.rows
    assert sorted(tmp_path.iterdir())[3].name in result.stderr
    write_stack(tmp_path / "small", [0, 1, 2])
    result = cli("suggest", tmp_path / "small")
    assert (result.exit_code, result.stdout) == (1, "") and "whole slices" in result.stderr
