"""Release 0.2.0 read no HU or geometry from an enhanced image of one frame. What it stored on one must open.

That release wrote the `enhanced-2` files, with a finding on each image of `write_scans`. Never regenerate them.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from pydicom import Dataset, uid

from tests.reports import digests_of
from tests.samples import ct_dataset
from viewer.exchange.results.restore import restore_findings
from viewer.findings.document import Document
from viewer.findings.finding import Place
from viewer.findings.store import Store
from viewer.findings.table import read_findings
from viewer.imaging.library import scan_and_remember
from viewer.imaging.rect import Rect
from viewer.imaging.series import Series, load_series

FOLDER = Path(__file__).parent
RAMP = np.arange(24 * 40).reshape(24, 40)
# The stored pixels, the slope, and what else is odd.
SCANS = {
    "usual": (RAMP.astype(np.uint16), 1, {"BitsStored": 12, "HighBit": 11}),
    "lowest": (np.where(RAMP, RAMP, -32768).astype(np.int16), 1, {}),
    "highest": (np.where(RAMP, RAMP, 65535).astype(np.uint16), 1, {}),
    "fractions": ((61 * RAMP).astype(np.uint16), 0.037, {}),
    "rescaled twice": (RAMP.astype(np.int16), 1, {"RescaleSlope": 2, "RescaleIntercept": -7}),
    "placed twice": (RAMP.astype(np.int16), 1, {"ImagePositionPatient": [4, 5, 6]}),
    "deflated": (RAMP.astype(np.int16), 1, {}),
}


def group(**attributes):
    item = Dataset()
    item.update(attributes)
    return [item]


def write_scans(root):
    """Two slices of each, 2 mm apart."""
    for number, (name, (pixels, slope, oddities)) in enumerate(SCANS.items()):
        (root / name).mkdir(parents=True)
        for k in range(2):
            flat = ("RescaleSlope", "RescaleIntercept", "PixelSpacing", "ImagePositionPatient")
            dataset = ct_dataset(
                np.roll(pixels, 1 + 2 * number + k),
                number=k + 1,
                SOPClassUID=uid.EnhancedCTImageStorage,
                SOPInstanceUID=f"1.2.{number}.{k}",
                StudyInstanceUID="1.2",
                ImageOrientationPatient=None,
                NumberOfFrames=1,
                SharedFunctionalGroupsSequence=group(
                    PixelValueTransformationSequence=group(RescaleSlope=slope, RescaleIntercept=-1024),
                    PixelMeasuresSequence=group(PixelSpacing=[2, 3]),
                    PlaneOrientationSequence=group(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
                ),
                PerFrameFunctionalGroupsSequence=group(
                    PlanePositionSequence=group(ImagePositionPatient=[10, 20, 2 * k])
                ),
                **dict.fromkeys(flat) | oddities,
            )
            if name == "deflated":
                dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
            dataset.save_as(root / name / f"{k}.dcm", enforce_file_format=True)


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    write_scans(root := tmp_path_factory.mktemp("enhanced"))
    return root


@pytest.mark.parametrize("name", SCANS)
def test_it_has_hu_and_geometry_and_its_stored_findings(scans, tmp_path, name):
    # The second scan comes from the library.
    scan_and_remember([scans / name])
    series = Series(scan_and_remember([scans / name]).stacks[0])
    series.load()
    image, (pixels, slope, _) = series.image(1), SCANS[name]
    assert (image.has_hu, image.spacing_mm, image.position) == (True, (2, 3), (10, 20, 2))
    assert (series.stack.step_mm, series.stack.plane) == (2, "axial")
    assert np.median(image.pixels) == pytest.approx(np.median(pixels) * slope - 1024, abs=1e-3)
    with closing(sqlite3.connect(tmp_path / "store")) as connection:
        connection.executescript((FOLDER / "enhanced-2.sql").read_text("utf-8"))
    with closing(Store(tmp_path / "store")) as store:
        document, digests = Document(store), digests_of(series)
        document.attach({digest: Place.of(series.stack.frames[k]) for k, digest in digests.items()})
    for k, digest in digests.items():
        (finding,) = document.on_image(digest)
        assert (finding.rect, finding.label, finding.note) == (Rect(3 + k, 4, 20, 10), name, f"slice {k}")


def test_an_exported_table_still_names_its_images(scans):
    findings, failures = read_findings(Path(shutil.copy(FOLDER / "enhanced-2.csv", scans)), {})
    assert ([each.label for each in findings[::2]], failures) == (list(SCANS), [])


def test_a_structured_report_still_finds_its_images(scans):
    series = load_series(scans / "usual")
    restored = restore_findings([FOLDER / "enhanced-2.dcm"], series.stack, digests_of(series))
    assert [(each.note, each.place.path.name) for each in restored.findings] == [
        ("slice 0", "0.dcm"),
        ("slice 1", "1.dcm"),
    ]
