"""Findings as masks, and the automatic overlay as masks that are never mistaken for findings."""

from typing import NamedTuple

import numpy as np

from viewer.exchange.report.contents import Entry, Report
from viewer.exchange.report.sentences import nodule_name
from viewer.imaging.image import Mask
from viewer.imaging.rect import Rect
from viewer.imaging.series import Series
from viewer.lungs.opacities import CONSOLIDATION, GROUND_GLASS
from viewer.lungs.survey import survey_lungs
from viewer.progress import Progress

NO_MASKS = "No finding has a mask: only opacities and outlined nodules do."
_AUTOMATIC = {GROUND_GLASS: "ground glass", CONSOLIDATION: "consolidation"}


class Segment(NamedTuple):
    # "nodule", "opacity", or a name in `_AUTOMATIC`.
    kind: str
    title: str
    # By slice index.
    masks: dict[int, tuple[Rect, Mask]]
    # None for the automatic overlay.
    entry: Entry | None = None


def finding_segments(report: Report) -> list[Segment]:
    """An opacity is its rectangle, which is all that the reader has accepted of it."""
    segments = []
    for entry in report.entries:
        rect, number = entry.finding.rect, entry.number
        if entry.finding.kind == "opacity":
            whole = {entry.index: (rect, np.ones((rect.height, rect.width), bool))}
            segments.append(Segment("opacity", f"Finding {number}: opacity (rectangle)", whole, entry))
        elif entry.outline:
            title = f"Finding {number}: {nodule_name(entry)}" + " (one slice only)" * (entry.extent is None)
            segments.append(Segment("nodule", title, entry.outlines, entry))
    return segments


def mask_remarks(report: Report) -> list[str]:
    """On the findings whose masks are missing or partial. A mask has no room to say that images are."""
    remarks = report.request.missing_images
    for entry in report.entries:
        if entry.outline_problem:
            remarks.append(f"Finding {entry.number} has no mask: {entry.outline_problem}.")
        elif entry.extent_problem:
            remarks.append(f"The mask of finding {entry.number} is of one slice: {entry.extent_problem}.")
    return remarks


def automatic_segments(series: Series, progress: Progress) -> list[Segment]:
    """Those that are not empty."""
    survey = survey_lungs(series, progress)
    segments = {
        value: Segment(kind, f"Automatic {kind} (not reviewed)", {}) for value, kind in _AUTOMATIC.items()
    }
    for index in range(len(series)):
        progress.check()
        labels = survey.labels(index)
        for value, segment in segments.items():
            if (mask := labels == value).any():
                box = Rect.around(mask)
                segment.masks[index] = box, mask[box.slices].copy()
    return [segment for segment in segments.values() if segment.masks]
