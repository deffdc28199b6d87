import pytest

from tests.damage import damage_copies
from viewer.imaging.demo import write_phantom
from viewer.imaging.phantom import Phantom
from viewer.imaging.scan import scan_paths


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_copies_never_open_silently_wrong(tmp_path):
    outcomes, wrong = damage_copies(tmp_path, 200)
    assert not wrong
    assert outcomes["told"] > 100


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_file_that_ends_anywhere_in_its_header_is_a_fault(tmp_path):
    path = write_phantom(tmp_path, Phantom(size=16, step_mm=60))[0]
    whole = path.read_bytes()
    for length in range(133, 700, 3):
        path.write_bytes(whole[:length])
        assert [item.path for item in scan_paths([tmp_path]).damaged()] == [path], length
