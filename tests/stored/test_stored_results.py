"""`segmentation-1.dcm` was written by the first release that had DICOM results. Never regenerate it."""

import datetime
from pathlib import Path

import numpy as np

from tests.reports import digests_of
from tests.samples import write_ct
from viewer.exchange.results.restore import restore_findings
from viewer.imaging.marks import Mark
from viewer.imaging.rect import Rect
from viewer.imaging.series import load_series
from viewer.lungs.nodules.confirmed import Confirmed

PIXELS = np.arange(24 * 40, dtype=np.int16).reshape(24, 40)
MARK = Mark("nodule", Rect(5, 3, 12, 10), mask=((6, 8, 4), (7, 8, 5)), method="top-hat")
FIELDS = {
    "label": "磨玻璃",
    "note": "two\nlines",
    "confirmed": Confirmed(
        density="part-solid", long_mm=7.5, short_mm=6, solid_mm=3, date=datetime.date(2026, 1, 5)
    ),
    "link": "n1",
    "risk": "high",
    "lobe": "lingula",
}


def test_the_first_results_restore_their_finding(tmp_path):
    series = load_series(write_ct(tmp_path / "ct.dcm", PIXELS))
    stored = Path(__file__).with_name("segmentation-1.dcm")
    (finding,) = restore_findings([stored], series.stack, digests_of(series)).findings
    assert finding.mark == MARK and {name: getattr(finding, name) for name in FIELDS} == FIELDS
