"""Each command on a small input and on a large one, start-up included, beside the Python function that it calls."""

import io
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import write_long_series
from viewer.cli.main import groundglass
from viewer.imaging.phantom import Phantom
from viewer.imaging.roi_table import map_rois, read_roi_table
from viewer.imaging.scan import scan_paths
from viewer.imaging.series import load_series
from viewer.imaging.sheet import save_sheet
from viewer.lungs.nodules.outline import outline_nodule
from viewer.lungs.survey import survey_lungs
from viewer.opinion.consult import opinion_on, read_rectangle
from viewer.opinion.library import find_model
from viewer.opinion.model import load_model
from viewer.texture.features import measure_texture


def write_rois(path, folder, slices, count, kind, square):
    """On the slices that copy the phantom's middle one, each a little different."""
    rows, random = [], np.random.default_rng(0)
    for k in range(count):
        rect = (
            Phantom()
            .square_at(*square)
            .grown(int(random.integers(3)))
            .moved(*random.integers(-3, 4, 2).tolist())
        )
        rows.append(
            {"image": folder / f"{slices // 2 - k % (slices // 50)}.dcm", **rect._asdict(), "kind": kind}
        )
    save_sheet(path, list(rows[0]), rows)
    return path


def write_features(path, count):
    """Two overlapping classes, five rows a patient."""
    labels = np.arange(count) // 5 % 2
    values = np.random.default_rng(0).normal(0.3 * labels[:, None], size=(count, 34))
    rows = [
        {"patient": k // 5, "label": "ab"[labels[k]], **{f"f{j}": value for j, value in enumerate(row)}}
        for k, row in enumerate(values.tolist())
    ]
    save_sheet(path, list(rows[0]), rows)
    return path


def write_collection(folder, patients):
    for k in range(patients):
        write_long_series(folder / "ab"[k % 2] / f"p{k}", 150, 256, number=k, PatientID=f"p{k}")
    return folder


def jobs(root, slices, count):
    folder = write_long_series(root / str(slices), slices, number=slices)
    opacities = write_rois(root / "opacities.csv", folder, slices, count, "opacity", (88, 42, 22))
    nodules = write_rois(root / "nodules.csv", folder, slices, count, "nodule", (-72, -36, 16))
    findings = write_rois(root / "findings.csv", folder, slices, count // 50, "nodule", (-72, -36, 16))

    def each(table, work):
        return lambda: map_rois(read_roi_table(table), lambda roi: work(roi.image, roi.rect))

    def asking(name):
        model = load_model(find_model(name))
        return lambda image, rect: opinion_on(model, read_rectangle(model, image, rect))

    yield "info", [folder], lambda: scan_paths([folder])
    yield "suggest", [folder], lambda: survey_lungs(load_series(folder))
    yield "features", [opacities], each(opacities, measure_texture)
    yield "measure", [nodules], each(nodules, lambda image, rect: outline_nodule(image, rect).shape)
    yield "opinion", [opacities], each(opacities, asking("pneumonia"))
    yield "opinion --model malignancy", [nodules], each(nodules, asking("malignancy"))
    yield "measure --volume", [findings], None
    for form in ("text", "pdf", "sr", "seg", "nifti"):
        yield f"export --format {form}", [findings, "--out", f"result.{form}"], None
    yield "study", [write_features(root / "features.csv", count), "--out", "study"], None
    patients = write_collection(root / "collection", count // 100)
    yield "collection --table-only", [patients, "--out", "collected"], None
    yield "models", [], None


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def as_a_command(arguments, scratch):
    command = [sys.executable, "-m", "viewer", *arguments]
    subprocess.run(command, check=True, capture_output=True, cwd=tempfile.mkdtemp(dir=scratch))


def in_this_process(arguments, scratch):
    """For a job that is several functions in a row."""
    with chdir(tempfile.mkdtemp(dir=scratch)), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        groundglass(arguments, standalone_mode=False)


def run(data: Path):
    for slices, count in ((150, 200), (1500, 2000)):
        print(
            f"{slices:,} slices, {count:,} ROIs, {count // 50} findings, {count // 100} patients: the command; from Python"
        )
        with tempfile.TemporaryDirectory() as temporary:
            for words, inputs, function in jobs(Path(temporary), slices, count):
                arguments = [*words.split(), *map(str, inputs)]
                function = function or partial(in_this_process, arguments, temporary)
                # Once before, so that the libraries are loaded and the kernels compiled.
                if slices < 1000:
                    function()
                inside, outside = seconds(function), seconds(as_a_command, arguments, temporary)
                print(f"  {words:28}{outside:6.2f} s {inside:6.2f} s", flush=True)
