import os
from pathlib import Path

import pytest

from viewer.errors import InputError
from viewer.render.system_libraries import check_qt_can_start

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_configure():
    try:
        check_qt_can_start(window=True)
    except InputError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("GROUNDGLASS_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"needs the public CT data in {folder}; set GROUNDGLASS_DATA if it is elsewhere")
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("GROUNDGLASS_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def phantom_folder(tmp_path_factory):
    from tests.samples import PHANTOM
    from viewer.imaging.demo import write_phantom

    folder = tmp_path_factory.mktemp("phantom")
    write_phantom(folder, PHANTOM)
    return folder


@pytest.fixture(scope="session")
def phantom(phantom_folder):
    from viewer.imaging.series import load_series

    return load_series(phantom_folder)


@pytest.fixture(scope="session")
def middle_slice(phantom):
    """It holds both ground-glass patches."""
    return phantom.image(len(phantom) // 2)


@pytest.fixture(scope="session")
def middle_file(phantom):
    return phantom.stack.frames[len(phantom) // 2].path


@pytest.fixture(scope="session")
def pneumonia():
    from viewer.opinion.library import find_model
    from viewer.opinion.model import load_model

    return load_model(find_model("pneumonia"))


@pytest.fixture(scope="session")
def cohort_table(tmp_path_factory):
    from tests.samples import write_cohort

    return write_cohort(tmp_path_factory.mktemp("cohort"))


@pytest.fixture
def cli(qapp):
    """Runs the command in this process. `rows` holds what it printed, parsed as CSV."""
    import csv
    import io

    from click.testing import CliRunner

    from viewer.cli.main import groundglass

    def run(*arguments):
        result = CliRunner().invoke(groundglass, list(map(str, arguments)), catch_exceptions=False)
        result.rows = list(csv.DictReader(io.StringIO(result.stdout)))
        return result

    return run
