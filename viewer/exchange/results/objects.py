"""A report's DICOM objects, built together so that they refer to each other. No Qt: a worker can call it."""

from pathlib import Path
from typing import NamedTuple

from pydicom import Dataset

from viewer.errors import InputError, blaming
from viewer.exchange.report.contents import Report
from viewer.exchange.results.segmentation import segmentation
from viewer.exchange.results.segments import NO_MASKS, automatic_segments, finding_segments, mask_remarks
from viewer.exchange.results.sources import Sources
from viewer.exchange.results.structured_report import structured_report
from viewer.folders import replacing
from viewer.imaging.placement import Placement
from viewer.progress import Progress


class Results(NamedTuple):
    # Those of "seg", "automatic" and "sr" that have anything to hold. What is referred to comes first.
    datasets: dict[str, Dataset]
    remarks: list[str]


def dicom_results(
    report: Report,
    progress: Progress | None = None,
    sr: bool = True,
    seg: bool = True,
    automatic: bool = False,
) -> Results:
    progress, stack = progress or Progress(), report.series.stack
    sources = Sources(report)
    datasets: dict[str, Dataset] = {}
    remarks = mask_remarks(report) if seg else []
    if seg and sr and Placement.of(stack) is None:
        seg, remarks = False, ["There is no segmentation: the images have no positions or no pixel size."]
    if seg and (segments := finding_segments(report)):
        progress.begin("Writing the segmentation")
        datasets["seg"] = segmentation(stack, segments, sources)
    elif seg and not sr:
        remarks.insert(0, NO_MASKS)
    if automatic and (segments := automatic_segments(report.series, progress)):
        progress.begin("Writing the automatic segmentation")
        datasets["automatic"] = segmentation(stack, segments, sources)
    elif automatic:
        remarks.append("No opacity was found automatically.")
    if sr and report.entries:
        datasets["sr"] = structured_report(report, sources, datasets.get("seg"), progress)
    if not datasets:
        raise InputError(" ".join(remarks) or "There are no findings to export.")
    return Results(datasets, remarks + sources.remarks)


def save_dataset(dataset: Dataset, path: Path) -> None:
    with blaming(f"Cannot write {path}", OSError), replacing(path) as partial:
        dataset.save_as(partial, enforce_file_format=True)
