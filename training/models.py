"""From the outlining networks to the three shipped nodule models and their feature tables."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from training import lidc
from viewer import folders
from viewer.imaging.roi_table import Roi
from viewer.imaging.sheet import save_sheet
from viewer.learning.measurement import outline_facts
from viewer.lungs.nodules.catalogue import NODULE_NAMES

# By model: its cohort, the column of its classes, other columns to keep, and the study's own options.
MODELS = {
    "nodule": ("candidates", "label", ["density"], "--classifiers xgboost --positive nodule"),
    "density": ("nodules", "density", [], "--classifiers logistic --positive solid --no-class-weights"),
    "malignancy": (
        "nodules",
        "malignancy",
        ["density"],
        "--classifiers logistic --positive malignant --exclude uncertain",
    ),
}


def measured(roi: Roi) -> dict[str, object]:
    outline, image = lidc.unseen_outline(roi), roi.image
    cells = {"patient": roi.patient, "kind": "nodule", "fold": lidc.fold_of(roi.patient) + 1}
    cells |= {"thickness_mm": image.thickness_mm, "spacing_mm": image.spacing_mm[1], "scanner": image.scanner}
    cells |= {**outline_facts(outline), "inputs": "nodule", "outline_method": "network"}
    cells |= dict(zip(NODULE_NAMES, outline.features.tolist(), strict=True))
    return {name: f"{cell:.4g}" if isinstance(cell, float) else cell for name, cell in cells.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path)
    cohorts, folder = parser.parse_args().cohorts, folders.resources() / "models"
    if (trained := lidc.NETWORKS / "outliner-all.onnx").exists():
        shutil.move(trained, folders.resources() / "outliner.onnx")
    rows = {
        cohort: [(roi.row.cells, measured(roi)) for roi in lidc.rois_of(cohorts / cohort / "rois.csv")]
        for cohort in ("candidates", "nodules")
    }
    for name, (cohort, label, kept, options) in MODELS.items():
        table = [
            {"label": given[label], **{k: given[k] for k in kept}, **cells} for given, cells in rows[cohort]
        ]
        save_sheet(
            folder / f"{name}.csv", [column for column in table[0] if any(r[column] for r in table)], table
        )
        study = f"study example:{name} --feature-sets all --fold-column fold --after-trials {options}".split()
        with tempfile.TemporaryDirectory() as out:
            saving = ["--out", out, "--save-model", folder / f"{name}.ggmodel"]
            subprocess.run([sys.executable, "-m", "viewer", *study, *saving], check=True)


if __name__ == "__main__":
    main()
