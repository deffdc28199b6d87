import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.samples import PHANTOM, write_ct, write_stack
from viewer.errors import InputError
from viewer.imaging.demo import phantom_dataset
from viewer.imaging.dicom_tags import Tags
from viewer.imaging.grid import EMPTY, PLANES, build_grid
from viewer.imaging.identity import patient_doubt, share_coordinates
from viewer.imaging.image import Image
from viewer.imaging.marks import Mark, describe_measurement, measure, with_point
from viewer.imaging.phantom import Phantom
from viewer.imaging.placement import Placement
from viewer.imaging.rect import Rect
from viewer.imaging.series import Series, load_series
from viewer.imaging.slabs import MODES, Slab, slab_of_slices
from viewer.imaging.stack import Stack
from viewer.lungs.alignment import find_shift

# A pixel's value tells where in the patient it is.
SLOPE = np.array([7.0, 13.0, -21.0])
AXIAL, TILTED = (1, 0, 0, 0, 1, 0), (1, 0, 0, 0, 0.96, -0.28)


def field(folder, orientation, positions, way=(0, 0, 1), **tags):
    across, down = np.reshape(orientation, (2, 3)) * [[0.8], [0.5]]
    rows, columns = np.mgrid[:48, :30]
    for number, along in enumerate(positions):
        origin = np.array([5, -9, 3]) + along * np.array(way, float)
        values = (origin + columns[..., None] * across + rows[..., None] * down) @ SLOPE
        placing = {
            "ImagePositionPatient": origin.round(5).tolist(),
            "ImageOrientationPatient": list(orientation),
        }
        write_ct(
            folder / str(number), np.rint(values + 1024).astype(np.int16), number=number, **placing, **tags
        )
    return load_series(folder)


@pytest.mark.parametrize(
    ("orientation", "positions", "way", "is_view"),
    [
        (AXIAL, range(0, 20, 2), (0, 0, 1), True),
        ((-1, 0, 0, 0, 1, 0), range(0, 20, 2), (0, 0, 1), True),
        ((0, 1, 0, 0, 0, -1), range(0, 20, 2), (1, 0, 0), True),
        (TILTED, range(0, 20, 2), (0, 0, 1), False),
        (TILTED, [0, 2, 4, 5, 7.5, 10, 12, 14.8], (0, 0, 1), False),
        (AXIAL, [0, 2, 4, 5, 7.5, 10, 12, 14.8], (0, 0, 1), False),
        ((0.8, 0.6, 0, -0.6, 0.8, 0), range(0, 20, 2), (0, 0, 1), False),
    ],
    ids=["axial", "mirrored", "sagittal", "tilted", "tilted and uneven", "uneven", "turned"],
)
def test_every_reformatted_pixel_is_where_the_patient_was(tmp_path, orientation, positions, way, is_view):
    series = field(tmp_path, orientation, positions, way)
    grid, own = build_grid(series), Placement.of(series.stack)
    assert np.shares_memory(grid.values, series.volume) == is_view
    for plane in PLANES:
        placement = grid.placement(plane)
        index = len(placement.origins) // 2
        pixels, compared = grid.cut(plane, index, None), 0
        for row, column in np.ndindex(pixels.shape):
            point = placement.to_patient(index, column + 0.5, row + 0.5)
            x, y = own.to_pixel(own.nearest_slice(point), point)
            if 3 < x < 27 and 3 < y < 45 and not own.beyond_ends_mm(point):
                assert pixels[row, column] == pytest.approx(point @ SLOPE, abs=1.01)
                compared += 1
        assert compared > 100


def test_a_missing_slice_is_a_black_band_and_not_invented(tmp_path):
    grid = build_grid(field(tmp_path, AXIAL, [0, 2, 4, 12, 14], SliceThickness=2))
    heights = grid.origin[2] - 3 + grid.spacing[2] * np.flatnonzero(grid.values[10, 10] == EMPTY)
    assert heights.tolist() == [6, 7, 8, 9, 10]


def test_a_single_slice_has_no_other_planes(tmp_path):
    with pytest.raises(InputError, match="several slices"):
        build_grid(field(tmp_path, AXIAL, [0]))


@pytest.mark.parametrize("mode", MODES)
def test_slabs_cover_their_thickness_in_every_plane(tmp_path, mode):
    write_stack(tmp_path, range(0, 18, 2))
    series, reduce = load_series(tmp_path), {"MIP": np.max, "MinIP": np.min, "Average": np.mean}[mode]
    grid, volume, slab = build_grid(series), series.volume, Slab(mode, 5)
    assert slab_of_slices(series, 0, slab) == pytest.approx(reduce(volume[:2], axis=0))
    assert grid.cut("axial", 4, slab) == pytest.approx(reduce(volume[3:6], axis=0))
    assert grid.cut("coronal", 12, slab) == pytest.approx(reduce(volume[::-1, 7:18], axis=1))
    assert grid.cut("sagittal", 12, slab) == pytest.approx(reduce(volume[::-1, :, 9:16], axis=2))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 999), st.floats(0, 512), st.floats(0, 512))
def test_pixel_to_patient_and_back(seed, x, y):
    axes = Rotation.random(rng=seed).as_matrix()
    placement = Placement(
        tuple(axes[:2].ravel()), (0.5, 0.8), np.outer(np.arange(5), 2 * axes[2] + 0.3 * axes[1])
    )
    point = placement.to_patient(3, x, y)
    assert placement.nearest_slice(point) == 3
    assert placement.to_pixel(3, point) == pytest.approx((x, y), abs=1e-6)


def test_alignment_finds_the_shift_between_two_visits(tmp_path, phantom):
    later, shift = Phantom(size=200, step_mm=8), np.array([13, -22, -417.0])
    for index in range(5, 28):
        dataset = phantom_dataset(later, index)
        dataset.ImagePositionPatient = (dataset.ImagePositionPatient + shift).round(3).tolist()
        dataset.save_as(tmp_path / str(index), enforce_file_format=True)
    assert find_shift(phantom, load_series(tmp_path)) == pytest.approx(shift, abs=PHANTOM.step_mm / 4)


def test_alignment_of_two_overlapping_parts_of_a_real_scan(data):
    frames, shift = load_series(data / "series" / "lidc-0003").stack.frames, np.array([-9, 31, 250.0])
    moved = [frame._replace(position=tuple(frame.position + shift)) for frame in frames[41::2]]
    first, second = Series(Stack(frames[:110])), Series(Stack(moved))
    first.load()
    second.load()
    assert find_shift(first, second) == pytest.approx(shift, abs=1.5)


def test_no_single_tag_is_believed_about_a_patient_or_a_frame_of_reference():
    def tags(**changes):
        usual = {
            "patient_id": "1",
            "patient_name": "A^B",
            "frame_of_reference": "1.2",
            "study_date": "20260101",
        }
        return Tags(shape=(1, 1), bits_allocated=16, bits_stored=16, syntax="1.2", **usual | changes)

    assert patient_doubt(tags(), tags(patient_name="a^b^^")) == ""
    assert (
        patient_doubt(tags(), tags(patient_id="2"))
        == patient_doubt(tags(), tags(patient_name="C"))
        == "DIFFERENT PATIENTS"
    )
    assert "NOT CONFIRMED" in patient_doubt(tags(), tags(patient_id=""))
    assert share_coordinates(tags(), tags())
    assert not share_coordinates(tags(), tags(patient_name="C"))
    assert not share_coordinates(tags(), tags(study_date="20260601"))
    assert not share_coordinates(tags(frame_of_reference=""), tags(frame_of_reference=""))


def test_measurements_are_right_on_non_square_pixels():
    spacing, rows, columns = (0.5, 0.8), *np.mgrid[:60, :60]
    outside = np.hypot((columns - 19.5) / 10, (rows - 29.5) / 20) > 1
    image = Image(np.where(outside, 900, -600 + 10 * (columns % 2)), has_hu=True, spacing_mm=spacing)
    assert measure(image, Mark.through("ruler", (1, 2), (6, 8))) == pytest.approx({"length_mm": 5})
    ellipse = measure(image, Mark("ellipse", Rect(10, 10, 20, 40)))
    assert ellipse == pytest.approx(
        {"area_mm2": np.pi * 80, "mean_hu": -595, "sd_hu": 5, "min_hu": -600, "max_hu": -590}
    )
    axes = with_point(Mark.through("axes", (10, 10), (25, 42)), 1, (25, 42), spacing)
    for index, point in ((2, (30, 12)), (0, (8, 20)), (3, (5, 40))):
        axes = with_point(axes, index, point, spacing)
        long, short = np.diff(np.reshape(axes.points, (2, 2, 2)), axis=1)[:, 0] * spacing[::-1]
        assert long @ short == pytest.approx(0, abs=0.02)
    half = Mark.through("axes", (0, 5), (10, 5), (5, 0), (5, 10))
    assert describe_measurement(image, half) == ["8.0 × 5.0 mm", "Mean 7 mm"]
