"""What a release stored must open in every later one. These files are never regenerated."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from viewer.findings.store import Store
from viewer.imaging.image import Image
from viewer.imaging.marks import Mark
from viewer.imaging.rect import Rect
from viewer.imaging.source import Source
from viewer.opinion.consult import opinion_on, read_rectangle
from viewer.opinion.model import load_model

FOLDER = Path(__file__).parent


def test_a_findings_store_of_version_1(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as connection:
        connection.executescript((FOLDER / "findings-1.sql").read_text("utf-8"))
    store = Store(tmp_path / "store")
    opacity, ruler = store.everything()
    assert (opacity.digest, opacity.mark, opacity.label, opacity.note) == (
        "0" * 32,
        Mark("opacity", Rect(3, 4, 20, 10)),
        "ground glass",
        "肺\nsecond line",
    )
    assert opacity.place == (Source(Path("scans/1.dcm"), 2), "007", "1.2.3")
    assert ruler.mark == Mark.through("ruler", (1.5, 2), (8, 9.25))
    assert ruler.place.source == Source(Path("scans/2.png"), None, 0.5, (-1000, 400))
    assert store.diagnoses() == {"007": "covid"}


def test_a_model_file_of_version_1():
    model, (rows, columns) = load_model(FOLDER / "model-1.ggmodel"), np.mgrid[:20, :20]
    image = Image(np.rint(-520 + 150 * np.sin(0.9 * rows) * np.cos(0.8 * columns + rows / 3)), has_hu=True)
    opinion = opinion_on(model, read_rectangle(model, image, Rect(0, 0, 20, 20)))
    assert opinion.probabilities[0] == pytest.approx(0.90511, abs=1e-4)


def test_a_findings_store_of_version_2(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as connection:
        connection.executescript((FOLDER / "findings-2.sql").read_text("utf-8"))
    store = Store(tmp_path / "store")
    nodule, later = store.everything()
    assert nodule.mark == Mark("nodule", Rect(3, 4, 20, 10), (), ((6, 8, 3), (7, 7, 5)), "top-hat")
    signed = nodule.confirmed
    assert (signed.density, signed.long_mm, signed.short_mm, signed.solid_mm) == ("part-solid", 9.25, 7.5, 3)
    assert (signed.volume_mm3, signed.thickness_mm, str(signed.date)) == (301.5, 1.25, "2025-03-04")
    assert (nodule.risk, nodule.lobe, store.linked(nodule)) == ("high", "RUL", [nodule, later])


def test_a_model_file_of_version_2():
    """Its inputs come from the outlining network, so this also holds that network still."""
    model, (rows, columns) = load_model(FOLDER / "model-2.ggmodel"), np.mgrid[-24:24, -24:24]
    image = Image(np.rint(-850 + 880 * (7.5 - np.hypot(rows, 0.8 * columns)).clip(0, 1)), True, (0.7, 0.7))
    opinion = opinion_on(model, read_rectangle(model, image, Rect(10, 12, 28, 24)))
    assert opinion.probabilities[0] == pytest.approx(0.8376, abs=2e-3)
