from dataclasses import replace

import numpy as np
import pytest

from tests.samples import GROUND_GLASS, PHANTOM
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.lungs.mask import lung_mask
from viewer.lungs.pattern import pattern_features, pattern_rectangles
from viewer.lungs.pattern_catalogue import PATTERN_NAMES
from viewer.opinion.consult import read_rectangle


def named(image, rect):
    return dict(zip(PATTERN_NAMES, pattern_features(image, rect), strict=True))


def painted(image, *patches):
    pixels = image.pixels.copy()
    for rect, hu in patches:
        pixels[rect.slices] = hu
    return replace(image, pixels=pixels)


@pytest.fixture(scope="module")
def clear_slice(phantom):
    return phantom.image(PHANTOM.index_at(-72))


def test_features_say_what_a_radiologist_would(phantom, middle_slice):
    both = named(middle_slice, GROUND_GLASS)
    one = named(phantom.image(PHANTOM.index_at(-48)), PHANTOM.square_at(-111, 37, 14))
    assert both["slice_bilateral"] > 0.3 and one["slice_bilateral"] == 0
    assert both["roi_consolidation"] < 0.1 and one["roi_consolidation"] > 0.9
    assert both["roi_depth"] > one["roi_depth"]
    assert both["slice_extent"] > one["slice_extent"]


@pytest.mark.parametrize(("black", "white"), [(-1350, 150), (-1200, -80), (-1000, 400)])
def test_the_display_window_does_not_move_the_opinion(pneumonia, middle_slice, black, white):
    grey = ((middle_slice.pixels - black) * (255 / (white - black))).clip(0, 255).astype(np.uint8)
    scores = [read_rectangle(pneumonia, image, GROUND_GLASS).scores for image in (Image(grey), middle_slice)]
    assert scores[0] == pytest.approx(scores[1], abs=0.05)


def test_the_patients_size_does_not_move_the_opinion(pneumonia, middle_slice):
    child = replace(middle_slice, spacing_mm=(0.6, 0.6))
    scores = [read_rectangle(pneumonia, image, GROUND_GLASS).scores for image in (child, middle_slice)]
    assert scores[0] == pytest.approx(scores[1], abs=0.05)


def test_peripheral_ground_glass_leans_further_to_covid_than_consolidation(pneumonia, phantom, middle_slice):
    solid = read_rectangle(pneumonia, phantom.image(PHANTOM.index_at(-48)), PHANTOM.square_at(-111, 37, 14))
    assert read_rectangle(pneumonia, middle_slice, GROUND_GLASS).scores[0] > solid.scores[0]


def test_rectangles_are_placed_on_the_opacities(middle_slice):
    rects = pattern_rectangles(middle_slice)[:2]
    assert sorted(rect.x > PHANTOM.size / 2 for rect in rects) == [False, True]
    assert all(-700 < np.median(middle_slice.pixels[rect.slices]) < -400 for rect in rects)


def test_a_crop_or_noise_gets_no_opinion(pneumonia, middle_slice):
    crop = replace(middle_slice, pixels=middle_slice.pixels[GROUND_GLASS.grown(20).slices])
    noise = np.random.default_rng(0).integers(0, 255, (200, 200), np.uint8)
    for image in (crop, Image(noise), Image(noise * 0)):
        assert "whole slice" in read_rectangle(pneumonia, image, Rect(22, 22, 20, 20)).remark


def test_a_cluster_of_vessels_gets_no_opinion(pneumonia, phantom):
    rect = PHANTOM.square_at(70, -10, 18)
    stripes = [(Rect(rect.x + k, rect.y, 3, rect.height), -200) for k in range(0, rect.width, 9)]
    image = painted(phantom.image(PHANTOM.index_at(36)), (rect.grown(8), -880), *stripes)
    assert "vessels" in read_rectangle(pneumonia, image, Rect(rect.x, rect.y, 4, 12)).remark


def test_the_blur_of_the_diaphragm_gets_no_opinion(pneumonia, clear_slice):
    x = np.arange(PHANTOM.size) * PHANTOM.pixel_mm - 192
    dome = np.clip(50 - 45 * (np.hypot(x + 58, x[:, None] + 12) - 36), -1000, 50)
    image = replace(
        clear_slice, pixels=np.where(dome > -900, np.maximum(clear_slice.pixels, dome), clear_slice.pixels)
    )
    assert "diaphragm" in read_rectangle(pneumonia, image, PHANTOM.square_at(-58, 37, 7)).remark


@pytest.mark.parametrize("has_air", [True, False])
def test_tissue_beside_the_spine_is_lung_only_with_an_air_bronchogram(phantom, has_air):
    image, gutter = phantom.image(PHANTOM.index_at(-24)), PHANTOM.square_at(-24, 72, 52)
    pixels = image.pixels.copy()
    pixels[gutter.slices] = np.maximum(pixels[gutter.slices], 30)
    if has_air:
        pixels[PHANTOM.square_at(-38, 68, 5).slices] = -170
    assert lung_mask(replace(image, pixels=pixels)).holds(PHANTOM.square_at(-38, 68, 12)) == has_air


def test_a_nodule_on_the_pleura_stays_in_the_lung(phantom):
    nodule = PHANTOM.square_at(124, -10, 16)
    assert lung_mask(painted(phantom.image(PHANTOM.index_at(-36)), (nodule, 30))).holds(nodule)
