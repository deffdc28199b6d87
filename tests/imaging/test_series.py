import contextlib
import gc
import shutil
import weakref

import numpy as np
import pytest

from tests.samples import PHANTOM, noise, write_ct, write_stack
from viewer.errors import InputError
from viewer.imaging.geometry import edge_letters, screen_axes
from viewer.imaging.phantom import LESIONS, Phantom
from viewer.imaging.scan import scan_paths
from viewer.imaging.series import Series, load_series
from viewer.progress import Cancelled, Progress


def test_order_and_spacing_come_from_positions(tmp_path):
    write_stack(tmp_path, [4, 0, 6, 2], SpacingBetweenSlices=-9)
    series = load_series(tmp_path)
    assert [frame.instance_number for frame in series.stack.frames] == [2, 4, 1, 3]
    assert np.array_equal(series.volume[0], noise(seed=2) - 1024)
    assert (series.stack.step_mm, series.stack.notes) == (2, [])


def test_a_missing_slice_and_a_tilt_are_noted(tmp_path):
    write_stack(tmp_path, [0, 2, 4, 8], ImageOrientationPatient=[1, 0, 0, 0, 0.96, -0.28])
    gap, tilt = scan_paths([tmp_path]).stacks[0].notes
    assert "between Se 2 Im 3 and Se 2 Im 4" in gap
    assert "16.3°" in tilt


def test_localizers_and_repeated_positions_become_stacks_of_their_own(tmp_path):
    write_stack(tmp_path, [0, 2, 4, 0, 2])
    write_ct(tmp_path / "scout", number=9, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    stacks = scan_paths([tmp_path]).stacks
    assert [[frame.instance_number for frame in stack.frames] for stack in stacks] == [[1, 2, 3], [4, 5], [9]]


def test_two_scans_with_one_uid_are_not_interleaved(tmp_path):
    write_stack(tmp_path / "a", [0, 2, 4])
    write_stack(tmp_path / "b", [1, 3, 5])
    assert [stack.step_mm for stack in scan_paths([tmp_path]).stacks] == [2, 2]


def test_bad_files_are_named_and_the_rest_opens(tmp_path):
    paths = write_stack(tmp_path, [0, 2, 4])
    paths[2].write_bytes(paths[2].read_bytes()[:-100])
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / ".DS_Store").write_text("clutter")
    (tmp_path / "loop").symlink_to(tmp_path)
    scan = scan_paths([tmp_path, paths[0]])
    assert [len(stack) for stack in scan.stacks] == [2]
    assert list(map(str, scan.skipped)) == [
        "2.dcm: it is truncated: part of its pixels is missing",
        "notes.txt: not a DICOM file",
    ]
    with pytest.raises(InputError, match="truncated"):
        load_series(tmp_path)


def test_nothing_to_open_says_why(tmp_path):
    with pytest.raises(InputError, match="the folder is empty"):
        scan_paths([tmp_path])
    with pytest.raises(InputError, match="absent: no such file"):
        scan_paths([tmp_path / "absent"])


def test_loading_starts_at_the_focus_and_resumes_after_a_cancel(phantom):
    series, progress, order = Series(phantom.stack), Progress(), []
    series.focus = 3
    with pytest.raises(Cancelled):
        series.load(progress, lambda index: (order.append(index), progress.cancel()))
    assert 3 in order
    assert series.image(20) is None
    series.load()
    assert np.array_equal(series.volume, phantom.volume)


def test_a_cancelled_load_leaves_memory_without_a_collection(phantom):
    series, progress = Series(phantom.stack), Progress()
    volume = weakref.ref(series.volume)
    gc.disable()
    try:
        with contextlib.suppress(Cancelled):
            series.load(progress, lambda _: progress.cancel())
        del series
        assert progress.cancelled and volume() is None
    finally:
        gc.enable()


def test_a_file_that_vanishes_fails_alone(tmp_path, phantom_folder):
    shutil.copytree(phantom_folder, tmp_path / "copy")
    series = Series(scan_paths([tmp_path]).stacks[0])
    series.stack.frames[0].path.unlink()
    series.load()
    assert series.failures == {0: "phantom-021.dcm: no such file or directory"}
    assert series.loaded[1:].all()


@pytest.mark.parametrize(
    "orientation", [(1, 0, 0, 0, 1, 0), (-1, 0, 0, 0, -1, 0), (0, 1, 0, -1, 0, 0), (-1, 0, 0, 0, 1, 0)]
)
def test_the_patients_right_is_on_the_left_however_the_slice_is_stored(orientation):
    assert edge_letters(orientation) == ("R", "A", "L", "P")
    assert np.array_equal(screen_axes(orientation) @ np.reshape(orientation, (2, 3)), [[1, 0, 0], [0, 1, 0]])


@pytest.mark.parametrize(
    "nodule", [lesion for lesion in LESIONS if not lesion.is_patch], ids=lambda n: n.name
)
def test_the_phantoms_nodules_have_their_stated_size(nodule):
    phantom, (x, y, z) = Phantom(), nodule.centre_mm
    patch = phantom.slice_hu(phantom.index_at(z))[phantom.square_at(x, y, nodule.diameter_mm + 3).slices]
    area = (patch > (nodule.hu - 870) / 2).sum() * phantom.pixel_mm**2
    assert 2 * np.sqrt(area / np.pi) == pytest.approx(nodule.diameter_mm, abs=0.5)


def test_the_phantom_says_that_it_is_synthetic(phantom):
    assert phantom.stack.tags.synthetic
    assert phantom.stack.step_mm == PHANTOM.step_mm
