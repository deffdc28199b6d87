import pytest

from tests.damage import damage_copies


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_copies_never_open_silently_wrong(tmp_path):
    outcomes, wrong = damage_copies(tmp_path, 200)
    assert not wrong
    assert outcomes["told"] > 100
