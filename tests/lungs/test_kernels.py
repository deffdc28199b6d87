"""The fast loops against plain versions, on seeded awkward input."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import pdist

from viewer.lungs.cells import Cells, convex_depth
from viewer.lungs.kernels import cheapest_seam, downhill_from, largest_rectangle
from viewer.lungs.nodules.appearance import SURROUNDINGS_MM, _distances
from viewer.lungs.nodules.regions import filled, heaviest_part
from viewer.lungs.nodules.shape import measure_shape


def cases(count=40, sides=(1, 2, 3, 8, 21)):
    """(random, a mask that is not empty, spacing)"""
    for seed in range(count):
        random = np.random.default_rng(seed)
        mask = random.random(random.choice(sides, 2)) < random.choice([0.1, 0.6, 0.9, 1])
        mask.flat[random.integers(mask.size)] = True
        yield random, mask, tuple(random.choice([0.4, 0.7, 1.5, 4.0], 2).tolist())


def test_growing_and_shrinking_take_the_extremes_of_a_disc():
    for random, mask, mm in cases():
        cells, radius = Cells((1, 1), mm), random.choice([0.3, 1.5, 3.4, 8])
        down, across = np.ogrid[-21:22, -21:22]
        disc = np.hypot(down * mm[0], across * mm[1]) <= radius
        for grid in (mask, random.normal(size=mask.shape[::-1]).astype(np.float32).T):
            padded = np.pad(grid, 21, mode="edge")
            around = np.lib.stride_tricks.sliding_window_view(padded, disc.shape)[..., disc]
            assert np.array_equal(cells.grown(grid, radius), around.max(axis=-1))
            assert np.array_equal(cells.shrunk(grid, radius), around.min(axis=-1))


def test_cell_means_do_not_overflow_and_take_padding_for_air():
    pixels = np.random.default_rng(0).choice(np.array([-32768, -3024, -500, 32767], np.int16), (13, 17))
    expected = pixels[:12, :15].clip(-1000).reshape(6, 2, 5, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(Cells((2, 3), (1, 1)).means(pixels), expected, rtol=1e-6)


def test_the_seam_is_the_cheapest_of_all_paths():
    for random, mask, _ in cases(sides=(1, 2, 4)):
        cost, rows = random.random(mask.shape, np.float32), np.arange(len(mask))
        paths = [p for p in product(range(mask.shape[1]), repeat=len(mask)) if (abs(np.diff(p)) <= 1).all()]
        assert tuple(cheapest_seam(cost)) == min(paths, key=lambda path: cost[rows, path].sum())


def test_convex_depth_is_the_distance_to_the_nearest_side():
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    for _, mask, mm in cases():
        along = np.moveaxis(np.indices(mask.shape), 0, -1) * mm @ [np.sin(angles), np.cos(angles)]
        expected = (along[mask].max(axis=0) - along).min(axis=-1)
        np.testing.assert_allclose(convex_depth(mask, Cells((1, 1), mm))[0], expected, atol=0.011)


def test_downhill_reaches_what_repeated_steps_do():
    for random, within, drops in cases():
        start, height = random.random(within.shape) < 0.3, random.normal(0, 3, within.shape).astype("f4")
        expected = np.zeros_like(start)
        for _, axis, way in product(range(12), (0, 1), (1, -1)):
            planes = (start | expected, within, height, expected)
            origin, allowed, high, reached = (np.moveaxis(plane, axis, 0)[::way] for plane in planes)
            reached[1:] |= origin[:-1] & allowed[1:] & (high[:-1] - high[1:] >= drops[axis])
        assert np.array_equal(downhill_from(start, within, height, *drops), expected)


def test_the_largest_rectangle_is_the_largest():
    for _, mask, (down, across) in cases(sides=(1, 2, 5, 8)):
        areas = [
            height * width
            for y, x, height, width in np.ndindex(*mask.shape, len(mask) + 1, mask.shape[1] + 1)
            if 0 < width * across <= 2.4 * height * down <= 2.4**2 * width * across
            and mask[y : y + height, x : x + width].sum() == height * width
        ]
        x, y, width, height = largest_rectangle(mask, down / across, 2.4)
        assert mask[y : y + height, x : x + width].sum() == width * height == max(areas, default=0)


def test_distances_and_filling_equal_scipys():
    for _, mask, mm in cases():
        expected = ndimage.distance_transform_edt(~mask, mm).clip(max=SURROUNDINGS_MM)
        np.testing.assert_allclose(_distances(mask, *mm).clip(max=SURROUNDINGS_MM), expected)
        assert np.array_equal(filled(mask), ndimage.binary_fill_holes(mask))


def test_a_shape_is_the_same_turned_or_mirrored_and_spans_its_farthest_pixels():
    for _, mask, mm in cases():
        mask = filled(heaviest_part(mask))
        shape, farthest = measure_shape(mask, mm), pdist(np.argwhere(mask) * mm).max(initial=0)
        assert 0 < shape.short_axis_mm <= shape.long_axis_mm
        assert farthest <= shape.long_axis_mm <= farthest + 1.01 * max(mm)
        for other in (measure_shape(mask.T, mm[::-1]), measure_shape(mask[::-1], mm)):
            assert other[:2] == pytest.approx(shape[:2])
