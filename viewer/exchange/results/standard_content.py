"""Findings from the standard content alone: other programs' objects, and ours without their private tags."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code

from viewer.errors import InputError
from viewer.exchange.report.sentences import lobe_side
from viewer.exchange.results import codes
from viewer.exchange.results.codes import DCM, SCT
from viewer.exchange.results.target import Elsewhere, Target
from viewer.findings.finding import Finding
from viewer.imaging.dicom_tags import as_text
from viewer.imaging.image import Mask
from viewer.imaging.marks import Mark
from viewer.imaging.placement import Placement
from viewer.imaging.rect import Rect
from viewer.imaging.runs import runs_of

_ROUND_LESIONS = (SCT.Nodule, SCT.Mass, SCT.Neoplasm, SCT.NeoplasmPrimary, SCT.Lesion)
_OPACITIES = (DCM.Opacity, DCM.AbnormalOpacity, DCM.GroundGlassOpacity)
_MARGIN_AROUND_MASK = 3
# In pixels within a slice, and in mm across it.
_SAME_PLACE = 0.1


def is_one_of(sequence: Any, *wanted: Code) -> bool:
    """Of a code sequence. Retired SNOMED codes count as their successors."""
    return any(
        Code(str(item.get("CodeValue")), str(item.get("CodingSchemeDesignator")), "") in wanted
        for item in sequence or ()
    )


def children(item: Dataset, name: Code | None = None) -> list[Dataset]:
    found = item.get("ContentSequence") or ()
    return [each for each in found if name is None or is_one_of(each.get("ConceptNameCodeSequence"), name)]


def from_group(group: Dataset, target: Target, tracking_uid: str) -> Finding | None:
    """None for a measurement group that has no coordinates of its own."""
    items = [*children(group), *(each for item in children(group) for each in children(item))]
    if not (drawn := [item for item in items if item.get("ValueType") == "SCOORD"]):
        return None
    if len(indices := {target.index_of(children(item)[0].ReferencedSOPSequence[0]) for item in drawn}) > 1:
        raise InputError("it is drawn on several images")
    types = [code for item in children(group, DCM.Finding) for code in item.get("ConceptCodeSequence", ())]
    shapes = dict.fromkeys((item.GraphicType, tuple(item.GraphicData)) for item in drawn)
    mark = _mark(
        [(kind, np.reshape(data, (-1, 2))) for kind, data in shapes], is_one_of(types, *_ROUND_LESIONS)
    )
    label, note = (
        "\n".join(
            line for item in children(group, name) for line in as_text(item.get("TextValue")).splitlines()
        )
        for name in (codes.LABEL, DCM.Comment)
    )
    sites = children(group, SCT.FindingSite)
    sides = [
        code for site in sites for each in children(site, SCT.Laterality) for code in each.ConceptCodeSequence
    ]
    lobe = _lobe([code for site in sites for code in site.ConceptCodeSequence], sides)
    return replace(target.finding(indices.pop(), mark, tracking_uid), label=label, note=note, lobe=lobe)


def _mark(shapes: list[tuple[str, np.ndarray]], is_nodule: bool) -> Mark:
    kind, points = shapes[0]
    if len(shapes) <= 2 and all(each == "POLYLINE" and len(ends) == 2 for each, ends in shapes):
        ends = [(float(x), float(y)) for _, line in shapes for x, y in line]
        return Mark.through("ruler" if len(shapes) == 1 else "axes", *ends)
    if kind == "CIRCLE":
        reach = np.linalg.norm(points[1] - points[0])
        kind, points = "ELLIPSE", points[0] + reach * np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
    box = Rect.between(*np.rint([*points.min(axis=0), *points.max(axis=0)]).astype(int).tolist())
    steps = np.diff(points, axis=0)
    if len(shapes) == 1 and kind == "ELLIPSE" and np.abs(steps[0]).min() < _SAME_PLACE:
        return Mark("ellipse", box)
    if (
        len(shapes) == 1
        and kind == "POLYLINE"
        and len(points) == 5
        and np.abs(steps).min(axis=1).max() < _SAME_PLACE
    ):
        return Mark("nodule" if is_nodule else "opacity", box)
    raise InputError("only upright rectangles, upright ellipses and lines can be findings")


def from_segment(dataset: Dataset, segment: Dataset, target: Target, tracking_uid: str) -> Finding | None:
    """A nodule becomes a corrected outline where it is largest. None for anatomy and for diffuse disease."""
    types = segment.get("SegmentedPropertyTypeCodeSequence")
    is_nodule = is_one_of(types, *_ROUND_LESIONS)
    if not is_nodule and not (is_one_of(types, *_OPACITIES) and segment.SegmentAlgorithmType == "MANUAL"):
        return None
    placement = Placement.of(target.stack)
    if placement is None or not _shares_space(dataset, target):
        raise Elsewhere
    frames = ((int(mask.sum()), number, mask) for number, mask in _frames(dataset, segment.SegmentNumber))
    area, number, mask = max(frames, key=lambda frame: frame[0], default=(0, 0, np.zeros(0, bool)))
    if not area:
        return None
    index, mask = _on_slice(dataset, number, mask, placement, target.stack.tags.shape)
    box = Rect.around(mask)
    if is_nodule:
        mark = Mark("nodule", box.grown(_MARGIN_AROUND_MASK).within(mask.shape), mask=runs_of(mask))
    elif mask[box.slices].all():
        mark = Mark("opacity", box)
    else:
        raise InputError("an opacity can be a finding only as a rectangle")
    regions = segment.get("AnatomicRegionSequence") or []
    sides = [code for region in regions for code in region.get("AnatomicRegionModifierSequence", ())]
    is_ours = as_text(segment.get("TrackingID")).startswith("Finding ")
    label = as_text(segment.get("SegmentDescription" if is_ours else "SegmentLabel"))
    return replace(target.finding(index, mark, tracking_uid), label=label, lobe=_lobe(regions, sides))


def _shares_space(dataset: Dataset, target: Target) -> bool:
    tags = target.stack.tags
    if named := [each.SeriesInstanceUID for each in dataset.get("ReferencedSeriesSequence", ())]:
        return tags.series_uid in named
    return bool(tags.frame_of_reference) and dataset.get("FrameOfReferenceUID") == tags.frame_of_reference


def _group(dataset: Dataset, number: int, keyword: str) -> Dataset:
    """A frame's own functional group, or the shared one."""
    own = dataset.PerFrameFunctionalGroupsSequence[number]
    group: Dataset = (own.get(keyword) or getattr(dataset.SharedFunctionalGroupsSequence[0], keyword))[0]
    return group


def _frames(dataset: Dataset, segment: int) -> Iterator[tuple[int, Mask]]:
    # pydicom cannot read single frames of one bit a pixel unless they end on a whole byte.
    from highdicom import Image

    image = Image.from_dataset(dataset, copy=False)
    for number in range(dataset.NumberOfFrames):
        if dataset.SegmentationType == "LABELMAP":
            yield number, image.get_stored_frame(number + 1) == segment
        elif _group(dataset, number, "SegmentIdentificationSequence").ReferencedSegmentNumber == segment:
            yield number, image.get_stored_frame(number + 1) > dataset.get("MaximumFractionalValue", 1) / 2


def _on_slice(
    dataset: Dataset, number: int, mask: Mask, placement: Placement, shape: tuple[int, int]
) -> tuple[int, Mask]:
    """A segmentation may be cropped or turned; it must still lie on the images' own pixels."""
    own = Placement(
        tuple(map(float, _group(dataset, number, "PlaneOrientationSequence").ImageOrientationPatient)),
        tuple(map(float, _group(dataset, number, "PixelMeasuresSequence").PixelSpacing)),  # type: ignore[arg-type]
        np.array([_group(dataset, number, "PlanePositionSequence").ImagePositionPatient], float),
    )
    points = own.origins[0] + np.argwhere(mask)[:, ::-1] @ own.steps
    index = placement.nearest_slice(points[0])
    pixels = (points - placement.origins[index]) @ placement.to_pixels
    off_plane = np.abs(points @ placement.normal - placement.offsets[index]).max()
    same_size = np.allclose(sorted(own.spacing_mm), sorted(placement.spacing_mm), rtol=1e-3)
    if not same_size or max(off_plane, np.abs(pixels - np.rint(pixels)).max()) > _SAME_PLACE:
        raise InputError("it does not lie on the pixels of this series")
    columns, rows = np.rint(pixels).astype(int).T
    if min(rows.min(), columns.min()) < 0 or rows.max() >= shape[0] or columns.max() >= shape[1]:
        raise InputError("it runs off the edge of its image")
    placed = np.zeros(shape, bool)
    placed[rows, columns] = True
    return index, placed


def _lobe(sites: Any, sides: Any) -> str:
    fitting = (
        lobe
        for lobe, site in codes.LOBE_SITES.items()
        if is_one_of(sites, site) and is_one_of(sides, codes.SIDES[lobe_side(lobe)])
    )
    return next(fitting, "")
