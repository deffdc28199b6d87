from dataclasses import replace

import pytest

from tests.reports import every_kind, report_of
from tests.samples import PHANTOM
from viewer.imaging.demo import phantom_dataset
from viewer.imaging.series import load_series
from viewer.opinion.library import find_model
from viewer.opinion.model import load_model


@pytest.fixture(scope="session")
def named(tmp_path_factory):
    """The middle of the phantom, as a patient's scan."""
    folder, middle = tmp_path_factory.mktemp("named"), len(PHANTOM.z_mm) // 2
    for index in range(middle - 2, middle + 3):
        dataset = phantom_dataset(PHANTOM, index)
        dataset.SpecificCharacterSet = "ISO_IR 192"
        dataset.PatientName, dataset.PatientID = "Yamada^Tarou=山田^太郎", "MRN<77>01"
        dataset.PatientBirthDate, dataset.StudyDate, dataset.AccessionNumber = (
            "19570312",
            "20260504",
            "ACC9931",
        )
        dataset.SeriesDescription = "Yamada's lungs"
        dataset.save_as(folder / f"yamada-{index}.dcm", enforce_file_format=True)
    return load_series(folder)


@pytest.fixture(scope="session")
def models(pneumonia):
    return [pneumonia, *(load_model(find_model(name)) for name in ("density", "malignancy"))]


@pytest.fixture(scope="session")
def findings(named):
    return every_kind(named)


@pytest.fixture(scope="session")
def report(named, findings, models):
    return report_of(named, findings, models)


@pytest.fixture(scope="session")
def anonymous(named, findings, models):
    labelled = [findings[0], replace(findings[1], label="like YAMADA's, 山田さん")]
    return report_of(named, labelled, models, identifiers=False)
