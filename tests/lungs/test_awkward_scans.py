"""What must not depend on how a scan was stored, cut or sampled."""

import contextlib
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from tests.nodule_scans import ellipsoid, scanned, write_scan
from tests.samples import GROUND_GLASS, OTHER_GROUND_GLASS, PHANTOM, roi, write_ct, write_table
from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.imaging.marks import METHODS
from viewer.imaging.rect import Rect
from viewer.imaging.series import load_series
from viewer.lungs.alignment import find_shift
from viewer.lungs.levels import Levels
from viewer.lungs.mask import is_whole_slice, lung_mask
from viewer.lungs.mimics import mimic_in
from viewer.lungs.nodules.outline import outline_nodule
from viewer.lungs.nodules.volume import extent_in_series, find_extent
from viewer.lungs.pattern import pattern_features
from viewer.lungs.side import side_of
from viewer.lungs.survey import survey_levels


def field_around(pixels, x_mm, width_mm, padding=None):
    """A smaller field of view: round if it has `padding`."""
    field = pixels[(..., *PHANTOM.square_at(x_mm, 0, width_mm).slices)].copy()
    if padding:
        field[..., np.hypot(*np.indices(field.shape[-2:]) + 0.5 - width_mm / 2) > width_mm / 2] = padding
    return field


def survey_of(volume, z_mm=PHANTOM.z_mm):
    return survey_levels(Levels(volume, (1, 1), dict(enumerate(z_mm)), PHANTOM.step_mm))


def lung_of(image):
    return lung_mask(image).lung_in(Rect.covering(image.shape))


@pytest.fixture(scope="module")
def whole(phantom):
    return survey_of(phantom.volume).extent


@pytest.mark.parametrize("padding", [None, -3024, -1024])
def test_a_field_that_cuts_the_chest_wall_keeps_the_lungs_and_says_so(phantom, middle_slice, whole, padding):
    cut = replace(middle_slice, pixels=field_around(middle_slice.pixels, 0, 240, padding))
    expected = field_around(lung_of(middle_slice), 0, 240) & (cut.pixels > -1024)
    assert lung_of(cut)[expected].mean() > 0.88
    extent = survey_of(field_around(phantom.volume, 0, 240, padding)).extent
    assert extent.left.volume_ml > 0.75 * whole.left.volume_ml
    assert whole.covers_lungs and not extent.covers_lungs


def test_a_mattress_that_the_field_cuts_is_not_the_patient(middle_slice):
    pixels = middle_slice.pixels.copy()
    pixels[300:][pixels[300:] < -300] = -890
    lungs = lung_mask(replace(middle_slice, pixels=pixels[:350]))
    assert not lungs.body_in(PHANTOM.square_at(0, 145, 16)).any()


@pytest.mark.parametrize(("x_mm", "width_mm", "padding"), [(75, 200, None), (-70, 230, -2048)])
def test_a_field_around_one_lung_gives_no_sides(phantom, middle_slice, x_mm, width_mm, padding):
    with pytest.raises(InputError, match="one lung"):
        survey_of(field_around(phantom.volume, x_mm, width_mm, padding))
    image = replace(middle_slice, pixels=field_around(middle_slice.pixels, x_mm, width_mm, padding))
    assert {side_of(image, Rect(x, 100, 10, 10)) for x in range(0, 190, 10)} == {""}


def test_a_narrow_field_around_both_lungs_gives_sides_clear_of_the_midline(middle_slice):
    image = replace(middle_slice, pixels=field_around(middle_slice.pixels, 0, 260))
    assert [side_of(image, Rect(x, 125, 10, 10)) for x in (50, 100, 150, 200)] == ["right", "", "", "left"]


@pytest.mark.parametrize(
    ("orientation", "store"),
    [
        ((-1, 0, 0, 0, -1, 0), lambda plane: plane[::-1, ::-1]),
        ((-1, 0, 0, 0, 1, 0), lambda plane: plane[:, ::-1]),
        ((0, 1, 0, -1, 0, 0), lambda plane: plane.T[::-1]),
    ],
    ids=["upside down", "mirrored", "on its side"],
)
def test_a_slices_lungs_and_sides_follow_the_patient(phantom, middle_slice, orientation, store):
    def stored(image):
        return replace(image, pixels=store(image.pixels), orientation=orientation)

    for image in map(phantom.image, (1, 6, 17)):
        assert np.array_equal(lung_mask(stored(image)).sides, store(lung_mask(image).sides))
    for rect, side in ((GROUND_GLASS, "left"), (OTHER_GROUND_GLASS, "right")):
        marked = np.zeros(middle_slice.shape, bool)
        marked[rect.slices] = True
        assert side_of(stored(middle_slice), Rect.around(store(marked))) == side


def test_extent_survives_mirroring_reversed_order_and_uneven_steps(phantom, whole):
    assert survey_of(phantom.volume[::-1], PHANTOM.z_mm[::-1]).extent == whole
    mirrored = survey_of(phantom.volume[..., ::-1]).extent
    assert [*mirrored.left, *mirrored.right] == pytest.approx([*whole.right, *whole.left], 0.02, 0.002)
    kept = [k for k in range(len(phantom)) if k not in (9, 11, 14)]
    uneven = survey_of(phantom.volume[kept], np.take(PHANTOM.z_mm, kept)).extent
    assert uneven.left.volume_ml == pytest.approx(whole.left.volume_ml, rel=0.02)


@pytest.mark.parametrize("step", [0.3, 0.5, 0.625, 0.7, 1.05])
def test_even_slices_make_even_levels(step):
    levels = Levels([], (1, 1), {k: round(-341.7 + k * step, 3) for k in range(200)}, step)
    assert len(set(map(len, levels.slices[:-1]))) == 1


def test_a_nodules_volume_survives_turning_tilt_and_oblong_pixels():
    specimen = ellipsoid((14, 12, 16))
    hu = scanned(specimen, np.random.default_rng(0))[0]
    middle = len(hu) // 2
    tilted = [ndimage.shift(plane, (0.5 * (k - middle), 0), mode="nearest") for k, plane in enumerate(hu)]
    volumes = []
    for volume, mm in (
        (hu, (0.7, 0.7)),
        (hu[::-1, ::-1].swapaxes(1, 2), (0.7, 0.7)),
        (np.array(tilted), (0.7, 0.7)),
        (hu[:, ::2], (1.4, 0.7)),
    ):
        rect = Rect.around(volume[middle] > -300).grown(3)
        outline = outline_nodule(Image(volume[middle], True, mm), rect)
        volumes.append(find_extent(volume, range(len(hu)), middle, outline).volume_mm3)
    assert volumes == pytest.approx([volumes[0]] * 4, rel=0.06)


def test_thin_slices_far_apart_give_no_volume(tmp_path):
    path, rect = write_scan(tmp_path, ellipsoid((10, 10, 10)))
    kept = sorted(tmp_path.iterdir(), key=lambda each: int(each.stem))[int(path.stem) % 8 :: 8]
    series, index = load_series(*kept), kept.index(path)
    with pytest.raises(InputError, match="8 mm apart"):
        extent_in_series(series, index, outline_nodule(series.image(index), rect))


@pytest.mark.parametrize("folder", ["../scan", "../all.zip/scan"])
def test_measure_finds_the_series_in_a_parent_folder_or_a_zip(cli, tmp_path, folder):
    path, rect = write_scan(tmp_path / "scan", ellipsoid((8, 8, 8)))
    shutil.make_archive(tmp_path / "all", "zip", tmp_path, "scan")
    (tmp_path / "tables").mkdir()
    table = write_table(tmp_path / "tables" / "rois.csv", [roi(f"{folder}/{path.name}", rect)])
    (row,) = cli("measure", table, "--volume").rows
    assert float(row["volume_mm3"]) == pytest.approx(268, rel=0.25)


def test_a_blank_series_is_not_aligned(phantom, tmp_path):
    for k in range(8):
        write_ct(tmp_path / f"{k}.dcm", np.zeros((40, 40), np.int16), 10 * k, k + 1, PixelSpacing=[5, 5])
    with pytest.raises(InputError, match="nothing in common"):
        find_shift(load_series(tmp_path), phantom)


def awkward_volume(random):
    shape = (random.choice([1, 2, 5]), *random.choice([1, 4, 9, 64, 90], 2, p=[0.1, 0.1, 0.1, 0.3, 0.4]))
    field = ndimage.gaussian_filter(random.normal(size=shape), (1, 5, 5))
    values = random.choice([-32768, -3024, -1000, -850, -850, -500, 40, 40, 32767], 3)
    volume = values[np.digitize(field, np.percentile(field, [50, 70]))].astype(np.int16)
    if random.random() < 0.5:
        volume[:, :3] = volume[:, -3:] = volume[..., :3] = volume[..., -3:] = 40
    return volume, tuple(random.choice([1e-4, 0.05, 0.7, 2, 2, 3, 3, 10, 1e4], 2).tolist())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_scan_gets_finite_numbers_or_a_reason():
    """With NUMBA_BOUNDSCHECK=1 and an empty NUMBA_CACHE_DIR, this also checks the kernels' indices."""
    answers = []
    for random in map(np.random.default_rng, range(80)):
        volume, mm = awkward_volume(random)
        image = Image(volume[len(volume) // 2], True, mm)
        rect = Rect(*random.integers(-20, 90, 2).tolist(), 9, 12).pushed_into(image.shape)
        if lungs := lung_mask(image):
            mimic_in(image, rect, lungs)
        with contextlib.suppress(InputError):
            answers.append(pattern_features(image, rect))
        with contextlib.suppress(InputError):
            answers.append(outline_nodule(image, rect, random.choice(list(METHODS))).features)
        if is_whole_slice(image.shape, mm):
            z_mm = random.choice([0.3, 2.5, 30], len(volume)).cumsum()
            with contextlib.suppress(InputError):
                survey = survey_levels(Levels(volume, mm, dict(enumerate(z_mm)), 1))
                assert survey.labels(0).shape == image.shape
                answers.append([*survey.extent.left, *survey.extent.right, *survey.profile.flat])
    assert len(answers) > 20 and np.isfinite(np.concatenate(answers)).all()
