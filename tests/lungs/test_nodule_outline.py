import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays
from skimage.draw import ellipse

from tests.nodule_scans import LUNG_HU, ellipsoid, read_scan, scanned, write_scan
from tests.samples import NORMAL_LUNG, PHANTOM
from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.imaging.marks import METHODS, Mark
from viewer.imaging.phantom import LESIONS
from viewer.imaging.rect import Rect
from viewer.imaging.runs import bounds, mask_in, parse_runs, runs_of, runs_text
from viewer.imaging.series import load_series
from viewer.lungs.nodules.catalogue import NODULE_NAMES
from viewer.lungs.nodules.correction import Stroke
from viewer.lungs.nodules.outline import outline_nodule
from viewer.lungs.nodules.shape import measure_shape
from viewer.lungs.nodules.volume import extent_in_series

NODULES = [lesion for lesion in LESIONS if not lesion.is_patch]


def disc_image(layers, spacing=(0.7, 0.7), shape=(90, 120)):
    """`layers` are (diameter in mm, HU), outermost first."""
    rows, columns = (
        (axis + 0.5 - size / 2) * mm for axis, size, mm in zip(np.indices(shape), shape, spacing, strict=True)
    )
    hu = np.random.default_rng(0).normal(LUNG_HU, 15, shape)
    for diameter, value in layers:
        hu += ((diameter / 2 - np.hypot(rows, columns)) / 0.9 + 0.5).clip(0, 1) * (value - hu)
    return Image(hu.round(), True, spacing)


def centred(image, side_mm):
    height, width = (round(side_mm / mm) for mm in image.spacing_mm)
    return Rect((image.shape[1] - width) // 2, (image.shape[0] - height) // 2, width, height)


@pytest.mark.parametrize("angle", [0, 0.4, 1.1])
def test_the_shape_of_an_ellipse(angle):
    mask = np.zeros((80, 80), bool)
    mask[ellipse(40.3, 39.6, 12, 30, rotation=angle)] = True
    shape = measure_shape(mask, (0.5, 0.5))
    perimeter = math.pi * (3 * 21 - math.sqrt((3 * 15 + 6) * (15 + 3 * 6)))
    assert shape[:4] == pytest.approx((math.pi * 90, perimeter, 30, 12), rel=0.025)
    assert shape.roundness == pytest.approx(4 * math.pi**2 * 90 / perimeter**2, abs=0.03)


def test_a_circle_in_oblong_pixels_is_round():
    mask = np.zeros((60, 60), bool)
    mask[ellipse(30.2, 30.4, 10, 20)] = True
    shape = measure_shape(mask, (1.0, 0.5))
    assert (shape.long_axis_mm, shape.short_axis_mm, shape.roundness) == pytest.approx((20, 20, 1), rel=0.04)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("lesion", NODULES[1:], ids=lambda lesion: lesion.name)
def test_every_method_sizes_the_phantom_s_nodules(phantom, lesion, method):
    x, y, z = lesion.centre_mm
    outline = outline_nodule(
        phantom.image(PHANTOM.index_at(z)), PHANTOM.square_at(x + 1, y, lesion.diameter_mm + 8), method
    )
    assert not outline.problem
    assert outline.shape.mean_diameter_mm == pytest.approx(lesion.diameter_mm, abs=1.2)
    assert len(outline.features) == len(NODULE_NAMES)
    assert np.isfinite(outline.features).all()


@pytest.mark.parametrize("spacing", [(0.7, 0.7), (0.3, 0.3), (1.3, 1.3), (1.0, 0.5)])
def test_size_does_not_depend_on_the_pixels_or_the_rectangle(spacing):
    image = disc_image([(12, 30)], spacing, (130, 150))
    for side in (16, 24, 34):
        diameter = outline_nodule(image, centred(image, side)).shape.mean_diameter_mm
        assert diameter == pytest.approx(12, abs=max(1, *spacing))


def test_the_solid_part_and_calcium():
    image = disc_image([(16, -520), (7, 40)])
    outline = outline_nodule(image, centred(image, 22))
    assert (outline.shape.mean_diameter_mm, outline.solid_mm) == pytest.approx((16, 7), abs=1)
    calcified = disc_image([(10, 30), (5, 700)])
    features = dict(zip(NODULE_NAMES, outline_nodule(calcified, centred(image, 16)).features, strict=True))
    assert (features["calcified_share"], features["peak_hu"]) == pytest.approx((0.27, 700), rel=0.2)


@pytest.mark.parametrize("method", METHODS)
def test_no_outline_is_invented(middle_slice, method):
    assert "no nodule" in outline_nodule(middle_slice, NORMAL_LUNG, method).problem
    assert "outside the lung" in outline_nodule(middle_slice, PHANTOM.square_at(0, 57, 30), method).problem
    assert "no nodule" in outline_nodule(disc_image([]), Rect(40, 30, 20, 20), method).problem


def test_a_tight_rectangle_is_pointed_out():
    image = disc_image([(20, 30)])
    assert outline_nodule(image, centred(image, 15)).is_cut_off
    assert not outline_nodule(image, centred(image, 25)).is_cut_off


@pytest.mark.parametrize(
    ("image", "rect", "cause"),
    [
        (Image(np.zeros((40, 40))), Rect(5, 5, 9, 9), "Hounsfield"),
        (Image(np.zeros((40, 40)), True), Rect(5, 5, 9, 9), "pixel size"),
        (Image(np.zeros((40, 40)), True, (1, 1)), Rect(5, 5, 2, 9), "too small"),
        (Image(np.zeros((400, 400)), True, (1, 1)), Rect(5, 5, 200, 9), "too large"),
    ],
)
def test_what_cannot_be_outlined(image, rect, cause):
    with pytest.raises(InputError, match=cause):
        outline_nodule(image, rect)


@pytest.mark.parametrize("touching", ["", "vessel", "pleura"])
@pytest.mark.parametrize("diameters", [(12, 12, 12), (20, 11, 13), (9, 15, 16)])
def test_volume(diameters, touching):
    specimen = ellipsoid(diameters, touching=touching)
    assert read_scan(specimen, np.random.default_rng(0)).volume_mm3 == pytest.approx(
        specimen.volume_mm3, rel=0.17
    )


def test_a_rectangle_off_the_middle_finds_the_largest_slice_and_the_same_volume(tmp_path):
    path, rect = write_scan(tmp_path, ellipsoid((16, 16, 16)))
    series, middle = load_series(tmp_path), int(path.stem)
    central, polar = (
        extent_in_series(series, k, outline_nodule(series.image(k), rect)) for k in (middle, middle + 6)
    )
    assert polar.volume_mm3 == pytest.approx(central.volume_mm3, rel=0.05)
    assert polar.largest.shape.mean_diameter_mm == pytest.approx(16, abs=1)
    assert abs(polar.largest.slice_index - middle) <= 3


def test_a_very_loose_rectangle_still_gives_a_volume(phantom):
    index, (x, y, _) = PHANTOM.index_at(0), NODULES[1].centre_mm
    outline = outline_nodule(
        phantom.image(index), PHANTOM.square_at(x, y, 70), corrected=((156, 118, 4), (157, 118, 4))
    )
    assert index in extent_in_series(phantom, index, outline).masks


def test_a_missing_slice_gives_no_volume(tmp_path):
    path, rect = write_scan(tmp_path, ellipsoid((12, 12, 12)))
    path.with_stem(str(int(path.stem) + 3)).unlink()
    series, index = load_series(tmp_path), int(path.stem)
    with pytest.raises(InputError, match="a gap"):
        extent_in_series(series, index, outline_nodule(series.image(index), rect))


def test_a_stroke_adds_from_inside_and_cuts_from_outside():
    image = Image(scanned(ellipsoid((8, 8, 8)), np.random.default_rng(0))[0][0], True, (0.7, 0.7))
    shown, mark = runs_of(np.ones((10, 10), bool), 20, 20), Mark("nodule", Rect(18, 18, 14, 14))
    longer = Stroke(image, mark, shown, (25, 25), 1).reach((40, 25))
    assert bounds(longer.mask) == Rect(20, 20, 21, 10)
    assert longer.rect.holds(bounds(longer.mask))
    assert Stroke(image, longer, longer.mask, (31, 15), 1).reach((31, 35)).mask == shown
    assert Stroke(image, mark, shown, (5, 5), 1).reach((8, 8)) == mark
    assert longer.moved(0, 1).mask == longer.mask
    assert not longer.moved(0, 9).mask


@settings(max_examples=50, deadline=None, derandomize=True)
@given(arrays(bool, (6, 9)))
def test_a_mask_survives_being_text(mask):
    assert np.array_equal(mask_in(parse_runs(runs_text(runs_of(mask, 4, 7))), Rect(4, 7, 9, 6)), mask)
