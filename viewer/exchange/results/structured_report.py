"""A report as a DICOM measurement report (PS3.16 TID 1500)."""

from typing import Any

import highdicom as hd
import numpy as np
from highdicom import sr
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes as standard
from pydicom.sr.coding import Code

from viewer import DISCLAIMER, __version__
from viewer.exchange.report.contents import Answer, Entry, Report
from viewer.exchange.report.figures import Figure, figures_of
from viewer.exchange.report.sentences import WITHHELD, evidence_text, finding_lines, pooled_text, verdict_text
from viewer.exchange.results import codes
from viewer.exchange.results.codes import DCM, SCT, own
from viewer.exchange.results.plain_numbers import plain_numbers
from viewer.exchange.results.record import attach_record, stand_in_uid, tracking_uid
from viewer.exchange.results.sources import MAKER, Sources
from viewer.exchange.words import one_line
from viewer.imaging.marks import Mark
from viewer.lungs.nodules.confirmed import DENSITY_TITLES
from viewer.opinion.wording import premise_text
from viewer.progress import Progress

_SERIES_NUMBER = 9001
_CONTAINS = sr.RelationshipTypeValues.CONTAINS
_OPINION = own("opinion", "Model's opinion")


def structured_report(
    report: Report, sources: Sources, segmentation: Dataset | None = None, progress: Progress | None = None
) -> Dataset:
    """With the findings' `segmentation`, each nodule's volume also refers to its segment."""
    progress = progress or Progress()
    progress.begin("Writing the structured report", len(report.entries))
    groups, numbers = [], []
    for entry in report.entries:
        groups.append(group := _group(report, entry, sources))
        numbers.append((group[0], plain_numbers(entry)))
        if segmentation and entry.extent and entry.volume_mm3:
            groups.append(_volume_group(entry, entry.extent.volume_mm3, segmentation))
        progress.advance()
    device = sr.DeviceObserverIdentifyingAttributes(
        stand_in_uid("device"), MAKER, MAKER, f"{MAKER} {__version__}"
    )
    is_ct = report.series.stack.tags.modality == "CT"
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(DCM.Device, device)),
        standard.LN.CTUnspecifiedBodyRegion if is_ct else own("imaging", "Imaging procedure"),
        groups,
        DCM.ImagingMeasurementReport,
    )
    content[0].ContentSequence.append(_summary(report))
    indices = {
        k for entry in report.entries for k in (entry.index, *(entry.outlines if segmentation else ()))
    }
    evidence = list(
        {header.SOPInstanceUID: header for header in map(sources.header, sorted(indices))}.values()
    )
    scheme = hd.coding_schemes.CodingSchemeIdentificationItem(codes.SCHEME, f"{MAKER} concepts")
    dataset = sr.ComprehensiveSR(
        evidence + ([segmentation] if segmentation else []),
        content,
        is_complete=len(report.entries) == len(report.request.findings),
        coding_schemes=[scheme],
        **sources.identity("Groundglass report", _SERIES_NUMBER),
    )
    images = dataset.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0]
    for image in images.ReferencedSOPSequence:
        image.ReferencedSOPClassUID = sources.sop_class
    for item, own_numbers in numbers:
        item.add_new("ContentSequence", "SQ", [*item.ContentSequence, *own_numbers])
    sources.finish(dataset)
    return dataset


def _summary(report: Report) -> sr.ContainerContentItem:
    container = sr.ContainerContentItem(codes.EVALUATIONS, False, relationship_type=_CONTAINS)
    items = [_text(DCM.Recommendation, " ".join(report.request.advice))] if report.request.advice else []
    items += [_text(_OPINION, f"{answer.model.name}, {pooled_text(answer)}") for answer in report.pooled]
    items += [_text(DCM.Comment, line) for line in (*report.cautions, DISCLAIMER)]
    container.ContentSequence = sr.ContentSequence(items)
    return container


def _subject(entry: Entry) -> dict[str, Any]:
    site = codes.site_codes(entry)
    return {
        "tracking_identifier": sr.TrackingIdentifier(tracking_uid(entry.finding), f"Finding {entry.number}"),
        "finding_type": codes.FINDING_TYPES.get(entry.finding.kind),
        "finding_sites": [sr.FindingSite(*site)] if site else None,
    }


def _group(report: Report, entry: Entry, sources: Sources) -> Any:
    finding, reference = entry.finding, sources.reference(entry.index)
    image = sr.SourceImageForRegion(*reference[:2], [reference.frame] if reference.frame else None)
    lines = _lines(entry, image)
    measurements = [_measurement(figure, lines.get(figure.name)) for figure in figures_of(entry)]
    evaluations = []
    if confirmed := finding.confirmed:
        density = own(confirmed.density, DENSITY_TITLES[confirmed.density].capitalize())
        evaluations.append(sr.QualitativeEvaluation(own("nodule-type", "Nodule type"), density))
    contents = {"measurements": measurements, "qualitative_evaluations": evaluations, **_subject(entry)}
    group: Any
    if finding.points:
        group = sr.MeasurementsAndQualitativeEvaluations(**contents)
    else:
        group = sr.PlanarROIMeasurementsAndQualitativeEvaluations(
            referenced_region=_region(finding.mark, image),
            geometric_purpose=SCT.BoundedBy if finding.kind == "nodule" else None,
            **contents,
        )
    described = " ".join(line for line in finding_lines(report, entry) if not line.startswith("Note: "))
    texts = [(codes.DESCRIPTION, described), (codes.LABEL, finding.label), (DCM.Comment, finding.note)]
    texts += [(_OPINION, _opinion_text(answer)) for answer in entry.answers]
    texts += [(_OPINION, WITHHELD)] * entry.is_withheld
    group[0].ContentSequence.extend([_text(name, text) for name, text in texts if one_line(text)])
    attach_record(group[0], finding)
    return group


def _volume_group(entry: Entry, volume_mm3: float, segmentation: Any) -> Any:
    own_id = f"Finding {entry.number}"
    number = next(each.SegmentNumber for each in segmentation.SegmentSequence if each.TrackingID == own_id)
    series = sr.SourceSeriesForSegmentation(segmentation.ReferencedSeriesSequence[0].SeriesInstanceUID)
    segment = sr.ReferencedSegment(
        segmentation.SOPClassUID, segmentation.SOPInstanceUID, number, source_series=series
    )
    volume = sr.Measurement(SCT.Volume, volume_mm3, codes.UNITS["mm3"])
    return sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        referenced_segment=segment, measurements=[volume], **_subject(entry)
    )


def _region(mark: Mark, image: sr.SourceImageForRegion) -> sr.ImageRegion:
    # highdicom looks the image's class up, and knows no retired or private one.
    region = sr.ImageRegion(*_outline(mark), sr.SourceImageForRegion(uid.CTImageStorage, stand_in_uid()))
    region.ContentSequence = [image]
    return region


def _outline(mark: Mark) -> tuple[str, np.ndarray]:
    """DICOM too counts from the first pixel's corner."""
    rect = mark.rect
    left, top, right, bottom = rect.x, rect.y, rect.right, rect.bottom
    if mark.is_rectangle:
        corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        return "POLYLINE", np.array(corners, float)
    x, y = (left + right) / 2, (top + bottom) / 2
    across, down = [(left, y), (right, y)], [(x, top), (x, bottom)]
    return "ELLIPSE", np.array(across + down if rect.width >= rect.height else down + across)


def _lines(entry: Entry, image: sr.SourceImageForRegion) -> dict[str, sr.CoordinatesForMeasurement]:
    """By the name of the figure that each gives."""
    mark = entry.finding.mark
    pairs = [mark._replace(points=mark.points[k : k + 2]) for k in range(0, len(mark.points), 2)]
    pairs.sort(key=lambda pair: pair.lengths(entry.image.spacing_mm), reverse=True)
    names = ["length"] if mark.kind == "ruler" else ["long_axis", "short_axis"]
    return {
        name: sr.CoordinatesForMeasurement("POLYLINE", np.array(pair.points, float), image)
        for name, pair in zip(names, pairs, strict=False)
    }


def _measurement(figure: Figure, line: sr.CoordinatesForMeasurement | None) -> sr.Measurement:
    name = codes.FIGURES.get(figure.name) or own(figure.name.replace("_", "-"), figure.title)
    if derivation := codes.DERIVATIONS.get(figure.name):
        name = DCM.AttenuationCoefficient if figure.unit == "hu" else own("pixel-value", "Pixel value")
    return sr.Measurement(
        name,
        figure.value,
        codes.UNITS[figure.unit],
        derivation=derivation,
        method=own("confirmed", "Confirmed by the reader") if figure.is_confirmed else None,
        referenced_coordinates=[line] if line else None,
    )


def _opinion_text(answer: Answer) -> str:
    model, evidence = answer.model, evidence_text(answer.opinion.evidence)
    return f"{model.name}: {verdict_text(answer)}; {evidence}. {premise_text(model.card)}"


def _text(name: Code, text: str) -> sr.TextContentItem:
    return sr.TextContentItem(name, "\r\n".join(filter(None, map(one_line, text.splitlines()))), _CONTAINS)
