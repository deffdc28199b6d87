"""Masks as a DICOM Segmentation."""

import json
from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace

import highdicom as hd
import numpy as np
from highdicom import _standard_utils
from pydicom import Dataset

from viewer import DISCLAIMER, __version__
from viewer.errors import InputError
from viewer.exchange.results.codes import DCM, FINDING_TYPES, SCT, site_codes
from viewer.exchange.results.record import attach_record, stand_in_uid, tracking_uid
from viewer.exchange.results.segments import Segment
from viewer.exchange.results.sources import MAKER, Reference, Sources, decimals, long_string
from viewer.imaging.image import Pixels
from viewer.imaging.marks import METHODS
from viewer.imaging.placement import Placement
from viewer.imaging.stack import Stack

MAX_MASK_BYTES = 2**31
_FINDINGS_SERIES, _AUTOMATIC_SERIES = 9002, 9003
_COLOURS = {
    "nodule": (255, 122, 217),
    "opacity": (111, 227, 160),
    "ground glass": (86, 180, 233),
    "consolidation": (230, 159, 0),
}
# highdicom parses a table of 22 MB in one call, which would hold up the window. A hook lets other threads run.
vars(_standard_utils)["json"] = SimpleNamespace(loads=partial(json.loads, object_hook=lambda found: found))


def segmentation(stack: Stack, segments: Sequence[Segment], sources: Sources) -> Dataset:
    """`segments` are all findings, or all automatic."""
    if (placement := Placement.of(stack)) is None:
        raise InputError(
            "A DICOM segmentation needs the images' positions and pixel size, and these have none."
        )
    indices = sorted({index for segment in segments for index in segment.masks})
    # Each slice stands in as a file of its own, so that multi-frame images need no second way.
    references = {stand_in_uid(str(index)): sources.reference(index) for index in indices}
    (thickness, step) = decimals(stack.tags.thickness_mm or stack.step_mm or 1, stack.step_mm or 0)
    headers = [_slice_header(sources, placement, index, thickness) for index in indices]
    measures = hd.PixelMeasuresSequence(
        placement.spacing_mm, float(thickness), float(step) if stack.step_mm else None
    )
    is_automatic = segments[0].entry is None
    dataset = hd.seg.Segmentation(
        headers,
        _pixels(segments, indices, stack.tags.shape),
        hd.seg.SegmentationTypeValues.BINARY,
        [_description(number, segment) for number, segment in enumerate(segments, 1)],
        pixel_measures=measures,
        content_label="AUTOMATIC" if is_automatic else "FINDINGS",
        content_description=DISCLAIMER,
        **(
            sources.identity("Groundglass automatic opacities, not reviewed", _AUTOMATIC_SERIES)
            if is_automatic
            else sources.identity("Groundglass findings", _FINDINGS_SERIES)
        ),
    )
    _refer_to_the_real_images(dataset, references)
    sources.finish(dataset)
    return dataset


def _slice_header(sources: Sources, placement: Placement, index: int, thickness: str) -> Dataset:
    header = sources.header(index)
    header.SOPInstanceUID = stand_in_uid(str(index))
    header.ImagePositionPatient = decimals(*placement.origins[index])
    header.ImageOrientationPatient = decimals(*placement.orientation)
    header.PixelSpacing = decimals(*placement.spacing_mm)
    header.SliceThickness = thickness
    return header


def _pixels(segments: Sequence[Segment], indices: list[int], shape: tuple[int, int]) -> Pixels:
    """A number for each pixel; where segments overlap, a plane for each segment, which takes far more room."""
    planes = {index: plane for plane, index in enumerate(indices)}
    parts = [
        (number, (planes[index], *rect.slices), mask)
        for number, segment in enumerate(segments)
        for index, (rect, mask) in segment.masks.items()
    ]
    numbers = np.zeros((len(indices), *shape), np.min_scalar_type(len(segments)))
    for number, where, mask in parts:
        numbers[where][mask] = number + 1
    if np.count_nonzero(numbers) == sum(np.count_nonzero(mask) for *_, mask in parts):
        return numbers
    if numbers.size * len(segments) > MAX_MASK_BYTES:
        raise InputError(
            "There are too many overlapping findings for one DICOM segmentation. Export NIfTI masks."
        )
    stacked = np.zeros((*numbers.shape, len(segments)), np.uint8)
    for number, where, mask in parts:
        stacked[..., number][where] = mask
    return stacked


def _description(number: int, segment: Segment) -> hd.seg.SegmentDescription:
    entry, kinds = segment.entry, hd.seg.SegmentAlgorithmTypeValues
    how, name, family = kinds.AUTOMATIC, "opacity finder", DCM.MorphologicalOperations
    if entry and entry.outline:
        method = entry.finding.method
        how, name = kinds.SEMIAUTOMATIC, f"nodule outline ({METHODS[method].lower()})"
        family = DCM.ArtificialIntelligence if method == "network" else family
    elif entry:
        how = kinds.MANUAL
    algorithm = hd.AlgorithmIdentificationSequence(f"{MAKER} {name}", family, __version__)
    site, side = (site_codes(entry) if entry else (SCT.Lung, None)) or (None, None)
    description = hd.seg.SegmentDescription(
        number,
        long_string(segment.title),
        SCT.MorphologicallyAbnormalStructure,
        FINDING_TYPES[segment.kind],
        how,
        None if how == kinds.MANUAL else algorithm,
        tracking_uid=tracking_uid(entry.finding) if entry else None,
        tracking_id=f"Finding {entry.number}" if entry else None,
        anatomic_regions=[site] if site else None,
        display_color=hd.color.CIELabColor.from_rgb(*_COLOURS[segment.kind]),
    )
    if side:
        description.AnatomicRegionSequence[0].AnatomicRegionModifierSequence = [
            hd.sr.CodedConcept.from_code(side)
        ]
    if entry:
        attach_record(description, entry.finding)
        if entry.finding.label:
            description.SegmentDescription = long_string(entry.finding.label)
    return description


def _refer_to_the_real_images(dataset: Dataset, references: dict[str, Reference]) -> None:
    def item(reference: Reference, into: Dataset) -> Dataset:
        into.ReferencedSOPClassUID, into.ReferencedSOPInstanceUID = reference[:2]
        if reference.frame:
            into.ReferencedFrameNumber = reference.frame
        return into

    images = [
        image
        for frame in dataset.PerFrameFunctionalGroupsSequence
        for derivation in frame.DerivationImageSequence
        for image in derivation.SourceImageSequence
    ]
    for image in images:
        # highdicom may use one item in several frames.
        if reference := references.get(image.ReferencedSOPInstanceUID):
            item(reference, image)
    files = dict.fromkeys(reference._replace(frame=None) for reference in references.values())
    dataset.SourceImageSequence = [item(file, Dataset()) for file in files]
    dataset.ReferencedSeriesSequence[0].ReferencedInstanceSequence = [item(file, Dataset()) for file in files]
