"""From the pneumonia cohort's slices to the shipped model and its feature table."""

import argparse
import csv
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from viewer import folders
from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.imaging.sheet import save_sheet
from viewer.imaging.source import Source
from viewer.lungs.pattern import pattern_features, pattern_rectangles
from viewer.lungs.pattern_catalogue import PATTERN_NAMES

# Patients have 1 to 117 slices; without a limit a few would outweigh the rest.
SLICES_PER_PATIENT, RECTANGLES_PER_SLICE = 10, 2
CLASSIFIER = "logistic"
_KEPT = ("patient", "label", "saturated_share", "short_scan")


def placed_rectangles(cohort: Path) -> Iterator[tuple[dict[str, str], Image, Rect]]:
    """The finder's best rectangles on slices that the collection marks as diseased, each with its slice's row."""
    patients = defaultdict(list)
    with (cohort / "slices.csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            if row["has_lesion"] == "1":
                patients[row["patient"]].append(row)
    for rows in patients.values():
        for index in np.unique(np.linspace(0, len(rows) - 1, SLICES_PER_PATIENT).round().astype(int)):
            image, rects = Source(cohort / rows[index]["image"]).read(), []
            with suppress(InputError):  # A slice at the very apex or base.
                rects = pattern_rectangles(image)
            for rect in rects[:RECTANGLES_PER_SLICE]:
                yield rows[index], image, rect


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path)
    folder, table = folders.resources() / "models", []
    for row, image, rect in placed_rectangles(parser.parse_args().cohorts / "pneumonia"):
        features = (f"{value:.4g}" for value in pattern_features(image, rect))
        cells = {name: row[name] for name in _KEPT} | {"width": rect.width, "height": rect.height}
        table.append(cells | {"inputs": "pattern"} | dict(zip(PATTERN_NAMES, features, strict=True)))
    save_sheet(folder / "pneumonia.csv", list(table[0]), table)
    options = f"--feature-sets all --classifiers {CLASSIFIER} --positive covid --after-trials"
    study = f"study example:pneumonia {options}".split()
    with tempfile.TemporaryDirectory() as out:
        saving = ["--out", out, "--save-model", folder / "pneumonia.ggmodel"]
        subprocess.run([sys.executable, "-m", "viewer", *study, *saving], check=True)


if __name__ == "__main__":
    main()
