import contextlib

import numpy as np
import pytest

from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.progress import Cancelled, Progress
from viewer.texture import maps
from viewer.texture.catalogue import FEATURE_NAMES
from viewer.texture.features import measure_texture
from viewer.texture.maps import texture_map


def varied(rows, columns):
    """Lung, noise past both ends of the levels, a flat patch with one speck, and a padded corner."""
    random = np.random.default_rng(0)
    hu = random.normal(-700, 60, (rows, columns))
    hu[:, -9:] = random.normal(-300, 500, (rows, 9)).clip(-1400)
    hu[-13:, :14], hu[-2, 1] = 380, 360
    hu[:2, :3] = -3024
    return hu.astype(np.int16)


def measured_one_by_one(image, window):
    expected = np.full((*image.shape, len(FEATURE_NAMES)), np.nan)
    for y, x in np.ndindex(image.shape):
        with contextlib.suppress(InputError):
            expected[y, x] = measure_texture(image, Rect(x, y, 1, 1).grown(window // 2)).values
    return expected


def assert_all_34_equal(image, window, within=None):
    expected = measured_one_by_one(image, window)
    if within is not None:
        expected[~within] = np.nan
    for k, name in enumerate(FEATURE_NAMES):
        found = texture_map(image, name, window, within)
        assert found.dtype == np.float32 and np.isfinite(found).any()
        np.testing.assert_allclose(found, expected[..., k], rtol=2e-7, atol=1e-12, err_msg=name)


@pytest.mark.parametrize(("window", "shape"), [(3, (20, 27)), (9, (31, 40)), (63, (67, 65))])
def test_every_map_equals_the_rectangles_features(window, shape):
    assert_all_34_equal(Image(varied(*shape), has_hu=True), window)


def test_a_ragged_mask_and_the_seams_between_bands_change_no_value(monkeypatch):
    monkeypatch.setitem(maps._BAND_PIXELS, "hu", 100)
    within = np.random.default_rng(1).random((40, 45)) > 0.3
    within[:7] = within[18:27] = within[:, :6] = False
    assert_all_34_equal(Image(varied(45, 40).T, has_hu=True), 5, within)


@pytest.mark.parametrize("seed", range(4))
def test_metal_and_strided_floats_in_an_image_as_narrow_as_the_window(seed):
    random, window = np.random.default_rng(seed), 3 + 2 * seed
    hu = random.normal(-500, 300, (window, 40)).astype(np.float32)
    hu[random.random(hu.shape) < 0.1] = 32767
    assert_all_34_equal(Image(hu[:, ::-2].T if seed % 2 else hu[:, ::2], has_hu=True), window)


def test_an_image_without_hu_is_mapped_by_the_paper_recipe():
    image = Image(varied(16, 20))
    assert_all_34_equal(image, 7)
    assert np.isnan(texture_map(image, "histogram_mean", 7)[8, 8])


def test_a_flat_window_has_no_entropy_and_no_correlation():
    image = Image(varied(31, 40), has_hu=True)
    assert texture_map(image, "glcm_entropy")[23, 8] == 0
    assert np.isnan(texture_map(image, "glcm_correlation")[23, 8])


def test_nothing_to_map_is_all_undefined(middle_slice):
    assert np.isnan(
        texture_map(middle_slice, "glcm_contrast", within=np.zeros(middle_slice.shape, bool))
    ).all()
    assert np.isnan(texture_map(Image(np.eye(8), has_hu=True), "glcm_contrast")).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("contrast",), "no feature 'contrast'"),
        *((("glcm_contrast", window), "odd number from 3 to 63") for window in (1, 8, 65, 9.0)),
        (("glcm_contrast", 9, np.ones((3, 3), bool)), "mask has the shape"),
    ],
)
def test_bad_arguments_are_named(middle_slice, arguments, cause):
    with pytest.raises(InputError, match=cause):
        texture_map(middle_slice, *arguments)


def test_a_map_reports_progress_and_can_be_cancelled(middle_slice):
    progress = Progress()
    texture_map(middle_slice, "glcm_entropy", progress=progress)
    assert progress.done == progress.total > 0
    progress.cancel()
    with pytest.raises(Cancelled):
        texture_map(middle_slice, "glcm_entropy", progress=progress)
