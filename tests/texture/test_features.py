import nibabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, stats
from skimage.feature import graycomatrix

from tests.samples import GROUND_GLASS, noise, read_table
from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.imaging.roi_table import map_rois, read_roi_table
from viewer.texture.catalogue import FEATURE_NAMES, FEATURES
from viewer.texture.features import measure_texture
from viewer.texture.kernels import glcm_by_direction, histogram_features


def texture_of(pixels, recipe):
    return measure_texture(Image(pixels, has_hu=True, clipped=True), Rect.covering(pixels.shape), recipe)


def dense_features(grey, gradient):
    """The definitions, on whole matrices."""

    def entropy(p):
        return stats.entropy(p.ravel(), base=2)

    def spread(values, p):
        return (p * (values - (p * values).sum()) ** 2).sum()

    top = max(grey.max(), 32) + 1
    i, j = np.indices((top, top), dtype=float)
    counts = np.zeros((top, top))
    np.add.at(counts, (grey, gradient), 1)
    p, d, s = counts / grey.size, np.abs(i - j), i + j
    glgcm = [(p[:, 1:] / j[:, 1:] ** 2).sum(), (p * j**2).sum()]
    glgcm += [(counts.sum(axis) ** 2).sum() / grey.size for axis in (1, 0)]
    glgcm += [(p**2).sum(), grey.mean(), gradient.mean(), grey.std(), gradient.std()]
    glgcm += [
        np.corrcoef(grey.ravel(), gradient.ravel())[0, 1],
        entropy(p.sum(1)),
        entropy(p.sum(0)),
        entropy(p),
    ]
    glgcm += [(p * d**2).sum(), (p / (1 + d**2)).sum()]
    directions = []
    for p in graycomatrix(grey, [1], np.arange(4) * np.pi / 4, top, symmetric=True, normed=True)[:, :, 0].T:
        mean, contrast = (p * i).sum(), (p * d**2).sum()
        sums, differences = (np.bincount(k.astype(int).ravel(), p.ravel()) for k in (s, d))
        row = [(p**2).sum(), (p * (i - mean) * (j - mean)).sum() / spread(i, p), entropy(p), contrast]
        row += [
            (p / (1 + d**2)).sum(),
            (p * s).sum(),
            entropy(sums),
            spread(s, p),
            spread(i, p),
            (p * d).sum(),
        ]
        directions.append([*row, contrast, spread(d, p), entropy(differences)])
    shares = np.bincount(grey.ravel()) / grey.size
    histogram = [entropy(shares), (shares**2).sum(), grey.mean(), grey.std()]
    return [
        *glgcm,
        *np.mean(directions, axis=0),
        *histogram,
        stats.kurtosis(grey, None),
        stats.skew(grey, None),
    ]


def sobel(grey):
    return np.hypot(*(ndimage.sobel(grey.astype(float), axis, mode="nearest") for axis in (0, 1)))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(4, 90), st.integers(4, 90), st.integers(0, 99), st.sampled_from([20, 300, 2000]))
def test_both_recipes_match_a_plain_dense_version(rows, columns, seed, spread):
    hu = np.random.default_rng(seed).normal(-500, spread, (rows, columns))
    grey = np.clip((hu + 1000) // 25, 0, 55).astype(int) + 1
    expected = dense_features(grey, np.minimum(sobel(grey) // 4, 31).astype(int) + 1)
    assert texture_of(hu, "hu").values == pytest.approx(expected, rel=1e-9, abs=1e-11)
    small = ndimage.zoom(hu, (32 / rows, 32 / columns), order=1, mode="nearest", grid_mode=True)
    grey = np.minimum(np.floor(256 * (small - small.min()) / np.ptp(small)), 255).astype(int) + 1
    gradient = np.minimum(np.floor(32 * sobel(grey) / sobel(grey).max() + 1e-9), 31).astype(int) + 1
    assert texture_of(hu, "paper").values == pytest.approx(
        dense_features(grey, gradient), rel=1e-9, abs=1e-11
    )


def test_counts_past_the_logarithm_table_are_right():
    hu = np.where(noise((150, 150)) > 1900, -400, -800)
    texture = texture_of(hu, "hu")
    assert texture.values == pytest.approx(dense_features(texture.grey, texture.gradient), rel=1e-9)


@pytest.mark.parametrize("recipe", ["hu", "paper"])
def test_a_rotation_changes_no_feature(middle_slice, recipe):
    """The published protocol's rotated copies are therefore plain copies."""
    patch = middle_slice.crop(GROUND_GLASS)[:, :19]
    for turns in (1, 2, 3):
        assert texture_of(np.rot90(patch, turns), recipe).values == pytest.approx(
            texture_of(patch, recipe).values
        )


def test_undefined_features_are_reported_as_undefined():
    flat = texture_of(np.full((8, 8), -600), "hu")
    undefined = [name for name, value in flat.by_name().items() if np.isnan(value)]
    assert undefined == ["glgcm_correlation", "glcm_correlation", "histogram_kurtosis", "histogram_skewness"]
    assert "flat" in flat.warning


@pytest.mark.parametrize(
    ("pixels", "recipe", "cause"),
    [
        (np.ones((1, 1)), "hu", "too small: 1×1"),
        (noise((1, 9)), "paper", "too small"),
        (np.ones((7, 9)), "paper", "flat"),
    ],
)
def test_a_rectangle_without_texture_says_why(pixels, recipe, cause):
    with pytest.raises(InputError, match=cause):
        texture_of(pixels, recipe)


def test_hu_are_never_guessed():
    picture = Image(noise())
    assert measure_texture(picture, Rect(0, 0, 9, 9)).recipe == "paper"
    with pytest.raises(InputError, match="Hounsfield"):
        measure_texture(picture, Rect(0, 0, 9, 9), "hu")


def test_the_pictures_show_the_matrices_that_the_features_come_from(middle_slice):
    texture = measure_texture(middle_slice, GROUND_GLASS)
    pairs = graycomatrix(texture.grey - 1, [1], np.arange(4) * np.pi / 4, 56, symmetric=True)
    assert np.array_equal(texture.glcm(56), pairs.sum(axis=(2, 3)))
    assert ((texture.glgcm(56) / texture.grey.size) ** 2).sum() == pytest.approx(
        texture.by_name()["glgcm_energy"]
    )
    assert np.array_equal(texture.histogram(56), texture.glgcm(56).sum(axis=0))


def test_every_feature_has_a_meaning_and_a_formula():
    assert len(set(FEATURE_NAMES)) == 34
    assert all(feature.meaning.endswith(".") and "Σ" in feature.formula for feature in FEATURES)


def test_the_reference_values(data):
    sheet = read_roi_table(data / "series" / "feature-reference.csv")
    assert sheet.columns[6:] == list(FEATURE_NAMES)
    textures = map_rois(sheet, lambda roi: measure_texture(roi.image, roi.rect, roi.row.cells["recipe"]))
    for row, texture in zip(sheet.rows, textures, strict=True):
        assert texture.values == pytest.approx([float(row.cells[name]) for name in FEATURE_NAMES], rel=1e-9)


IBSI_GLCM = "energy corr joint_entr contrast inv_diff_mom sum_avg sum_entr sum_var joint_var dissimilarity contrast diff_var diff_entr"  # noqa: E501
IBSI_HISTOGRAM = "entropy uniformity mean var kurt skew"


@pytest.mark.parametrize(
    ("folder", "configuration"), [("digital_phantom", "digital_phantom"), ("ct_phantom", "A")]
)
def test_ibsi_reference_values(data, folder, configuration):
    levels, mask = (
        nibabel.load(data / "ibsi" / folder / f"{name}.nii.gz").get_fdata().T for name in ("image", "mask")
    )
    mask = mask > 0
    if configuration == "A":
        mask &= (levels >= -500) & (levels <= 400)
        levels = (levels + 500) // 25 + 1
    levels = levels.astype(int)
    glcm = np.nanmean(
        [glcm_by_direction(*pair) for pair in zip(levels, mask, strict=True) if pair[1].any()], (0, 1)
    )
    histogram = histogram_features(levels, mask)
    histogram[3] **= 2
    tags = [f"cm_{tag}_2D_avg" for tag in IBSI_GLCM.split()] + [f"ih_{tag}" for tag in IBSI_HISTOGRAM.split()]
    reference = {
        r["tag"]: r
        for r in read_table(data / "ibsi" / "reference_values.csv")
        if r["configuration"] == configuration
    }
    for tag, value in zip(tags, [*glcm, *histogram], strict=True):
        expected = pytest.approx(
            float(reference[tag]["value"]), abs=float(reference[tag]["tolerance"]) + 1e-12
        )
        assert float(f"{value:.3g}") == expected, tag
