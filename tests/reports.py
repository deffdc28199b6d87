"""Findings on the phantom, and reports of them."""

import datetime
import shutil
import subprocess
from contextlib import closing

import pytest

from tests.samples import GROUND_GLASS, OTHER_GROUND_GLASS, PHANTOM
from viewer.exchange.report.contents import build_report
from viewer.exchange.report.request import Options, Request
from viewer.findings.finding import Change, Finding, Place
from viewer.findings.store import Store
from viewer.imaging.marks import Mark
from viewer.imaging.rect import Rect
from viewer.lungs.nodules.confirmed import Confirmed

NODULE = PHANTOM.square_at(-72, -36, 18)
NOTE = "<b>毛玻璃影</b> & Ωμέγα\nsecond \\ line"
TODAY = datetime.date(2026, 5, 4)


def finding_on(series, index, mark, **fields):
    place = Place.of(series.stack.frames[index])
    finding = Finding(series.image(index).digest, mark.rect, place).with_mark(mark)
    return Finding(**vars(finding) | fields)


def every_kind(phantom):
    confirmed = Confirmed(
        density="solid", long_mm=8.6, short_mm=8.4, volume_mm3=300, thickness_mm=1, date=TODAY
    )
    corrected = tuple((row, 120, 7) for row in range(210, 216))
    marks = [
        (Mark("nodule", NODULE), {"confirmed": confirmed, "link": "n1", "risk": "high", "lobe": "RML"}),
        (Mark("opacity", GROUND_GLASS), {"label": "ground glass", "note": NOTE, "lobe": "LLL"}),
        (Mark("opacity", OTHER_GROUND_GLASS), {}),
        (Mark.through("ruler", (100.5, 200.25), (130.5, 240.25)), {}),
        (Mark.through("axes", (260, 200), (300, 200), (280, 190), (280, 211)), {}),
        (Mark("ellipse", Rect(180, 170, 12, 20)), {}),
        (
            Mark("nodule", Rect(115, 205, 17, 16), mask=corrected),
            {"confirmed": Confirmed(density="non-solid", long_mm=5, short_mm=4, date=TODAY)},
        ),
    ]
    return [
        finding_on(phantom, len(phantom) // 2, mark, created=k, **more)
        for k, (mark, more) in enumerate(marks)
    ]


def digests_of(series):
    return {index: series.image(index).digest for index in range(len(series)) if series.loaded[index]}


def report_of(series, findings, models=(), others=(), **options):
    indices = {digest: index for index, digest in digests_of(series).items()}
    with closing(Store(None)) as store:
        store.apply(Change(None, finding) for finding in (*findings, *others))
        return build_report(Request.of(series, findings, indices, store, Options(**options)), models)


def run_tool(name, *arguments):
    """What it printed, errors included."""
    if not shutil.which(name):
        pytest.skip(f"needs {name} (Debian: dicom3tools, dcmtk, poppler-utils)")
    done = subprocess.run([name, *map(str, arguments)], capture_output=True, timeout=60)
    return (done.stdout + done.stderr).decode(errors="replace")
