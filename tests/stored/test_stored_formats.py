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
