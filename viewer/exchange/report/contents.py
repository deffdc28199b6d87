"""Everything that a report says, measured once for the text, the PDF and the DICOM objects."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec

from viewer.errors import InputError
from viewer.exchange.report.request import Request
from viewer.exchange.words import counted, one_line
from viewer.findings.finding import Finding
from viewer.findings.nodules import describe_change
from viewer.imaging.dicom_frames import Frame
from viewer.imaging.image import Image, Mask
from viewer.imaging.rect import Rect
from viewer.imaging.series import Series
from viewer.lungs.mask import lung_mask
from viewer.lungs.nodules.outline import LEAST_LUNG_SHARE, Outline, outline_nodule
from viewer.lungs.nodules.volume import Extent, Section, extent_in_series
from viewer.lungs.side import Side, side_of
from viewer.opinion.consult import Reading, opinion_on, pooled_opinion, read_rectangle
from viewer.opinion.model import Model
from viewer.opinion.verdict import Opinion
from viewer.progress import Progress
from viewer.texture.features import Texture, measure_texture

_REMOVED = "•••"
_SAME_MM = 0.005
# As the window makes them. One from a table is somebody's own words, often the patient's id.
_RANDOM_LINK = re.compile(r"n[0-9a-f]{20}")


class Answer(NamedTuple):
    model: Model
    opinion: Opinion
    prior: float | None
    # None for a pooled opinion.
    reading: Reading | None = None


@dataclass(eq=False)
class Entry:
    """One finding. Without identifiers, `finding` has lost its note and its date."""

    number: int
    finding: Finding
    index: int
    image: Image
    side: Side
    # None where the image shows too little to tell.
    in_lung: bool | None
    change: list[str]
    texture: Texture | None = None
    texture_problem: str = ""
    # Never one with a `problem`.
    outline: Outline | None = None
    outline_problem: str = ""
    extent: Extent | None = None
    extent_problem: str = ""
    answers: list[Answer] = field(default_factory=list)
    is_withheld: bool = False

    @property
    def section(self) -> Section | None:
        """Where the nodule is largest. The reader's own outline is never overruled by another slice's."""
        if self.outline is None:
            return None
        if self.extent and not self.outline.is_corrected:
            return self.extent.largest
        return Section(self.index, self.outline.shape)

    @property
    def size_index(self) -> int:
        """The slice that the reported axes come from. Axes that were both typed belong to the rectangle's."""
        confirmed, section = self.finding.confirmed, self.section
        if section is None:
            return self.index
        shape = section.shape
        is_typed = confirmed and all(
            abs(signed - measured) > _SAME_MM
            for signed, measured in (
                (confirmed.long_mm, shape.long_axis_mm),
                (confirmed.short_mm, shape.short_axis_mm),
            )
        )
        return self.index if is_typed else section.slice_index

    @property
    def volume_mm3(self) -> float | None:
        """A reader who confirmed another size than the outline's has rejected its volume."""
        if self.finding.confirmed:
            return self.finding.confirmed.volume_mm3
        return self.extent.volume_mm3 if self.extent else None

    @property
    def outlines(self) -> dict[int, tuple[Rect, Mask]]:
        """By slice index."""
        if self.outline is None:
            return {}
        others = {k: (self.extent.rect, mask) for k, mask in self.extent.masks.items()} if self.extent else {}
        return others | {self.index: (self.outline.rect, self.outline.mask)}


@dataclass(frozen=True, eq=False)
class Report:
    request: Request
    entries: list[Entry]
    # Over all the opacities, by each model that has evidence for pooling.
    pooled: list[Answer]
    # What a reader must know about the images.
    cautions: list[str]

    @property
    def series(self) -> Series:
        return self.request.series

    @property
    def has_identifiers(self) -> bool:
        return self.request.options.identifiers

    def frame(self, index: int) -> Frame:
        return self.series.stack.frames[index]

    def answers_by_model(self) -> dict[Model, list[tuple[Entry, Answer]]]:
        grouped: dict[Model, list[tuple[Entry, Answer]]] = {}
        for entry in self.entries:
            for answer in entry.answers:
                grouped.setdefault(answer.model, []).append((entry, answer))
        return grouped


def build_report(request: Request, models: Sequence[Model] = (), progress: Progress | None = None) -> Report:
    """Each model is asked about the rectangles of its kind."""
    progress = progress or Progress()
    progress.begin("Measuring the findings", len(request.findings))
    entries = []
    for number, finding in enumerate(request.findings, 1):
        if finding.digest in request.indices:
            entries.append(entry := _entry(request, number, finding))
            if finding.kind == "nodule":
                _outline(entry, request.series, progress)
            if finding.mark.is_rectangle:
                _analyse(entry, request, models)
        progress.advance()
    return Report(request, entries, _pooled(entries, request, models), _cautions(request, len(entries)))


def _entry(request: Request, number: int, finding: Finding) -> Entry:
    series, index, identifiers = request.series, request.indices[finding.digest], request.options.identifiers
    image = series.image(index)
    assert image is not None, "only a slice that has loaded has a digest"
    lungs = lung_mask(image)
    least = LEAST_LUNG_SHARE if finding.kind == "nodule" else 0.5
    return Entry(
        number,
        finding if identifiers else _without_identifiers(finding, series),
        index,
        image,
        side_of(image, finding.rect),
        bool(lungs.lung_in(finding.rect).mean() >= least) if lungs else None,
        [
            line
            for growth in request.growth[finding.id]
            for line in describe_change(finding, growth, identifiers)
        ],
    )


def _outline(entry: Entry, series: Series, progress: Progress) -> None:
    mark = entry.finding.mark
    try:
        outline = outline_nodule(entry.image, mark.rect, mark.method, mark.mask)
    except InputError as error:
        entry.outline_problem = str(error)
        return
    if outline.problem:
        entry.outline_problem = outline.problem
        return
    entry.outline = outline
    try:
        entry.extent = extent_in_series(series, entry.index, outline, progress)
    except InputError as error:
        entry.extent_problem = str(error)


def _analyse(entry: Entry, request: Request, models: Sequence[Model]) -> None:
    image, mark, options = entry.image, entry.finding.mark, request.options
    try:
        entry.texture = measure_texture(image, mark.rect, options.recipe if image.has_hu else "paper")
    except InputError as error:
        entry.texture_problem = str(error)
    entry.is_withheld = entry.finding.id in options.withheld
    for model in () if entry.is_withheld else models:
        if model.card.kind in (mark.kind, "slice"):
            reading, prior = (
                read_rectangle(model, image, mark.rect, mark.kind, mark.mask),
                options.priors.get(model),
            )
            entry.answers.append(Answer(model, opinion_on(model, reading, prior), prior, reading))


def _pooled(entries: list[Entry], request: Request, models: Sequence[Model]) -> list[Answer]:
    opacities = [entry for entry in entries if entry.finding.kind == "opacity"]
    if any(entry.is_withheld for entry in opacities):
        return []
    pooled = []
    for model in models:
        if model.card.kind == "opacity" and model.card.evidence[1:]:
            readings = [
                (e.index, a.reading) for e in opacities for a in e.answers if a.model is model and a.reading
            ]
            prior = request.options.priors.get(model)
            if (opinion := pooled_opinion(model, readings, prior)).rois > 1:
                pooled.append(Answer(model, opinion, prior))
    return pooled


def _cautions(request: Request, reported: int) -> list[str]:
    stack = request.series.stack
    cautions = ["This is a synthetic phantom, not a patient."] * stack.tags.synthetic + stack.notes
    if not request.options.identifiers:
        # An image without a number is cited by its file's name.
        for index, frame in sorted(enumerate(stack.frames), key=lambda each: -len(each[1].path.name)):
            if frame.instance_number is None:
                pattern = rf"(?<![\w.]){re.escape(frame.path.name)}(?!\w|\.\w)"
                cautions = [re.sub(pattern, f"slice {index + 1}", each) for each in cautions]
    cautions += request.missing_images
    if missing := len(request.findings) - reported:
        cautions.append(
            f"INCOMPLETE: it lacks {counted(missing, 'finding')} on images that could not be read."
        )
    return cautions


def _without_identifiers(finding: Finding, series: Series) -> Finding:
    """A note may hold anything, so it goes. A label only loses the patient's name and id."""
    tags, label = series.stack.tags, one_line(finding.label)
    words = {*re.findall(r"\w{2,}", tags.patient_name), tags.patient_id, finding.place.patient} - {""}
    for word in sorted(words, key=len, reverse=True):
        # Other scripts need not put spaces around a name.
        pattern = rf"(?<![a-z]){re.escape(word)}(?![a-z])" if word.isascii() else re.escape(word)
        label = re.sub(pattern, _REMOVED, label, flags=re.IGNORECASE)
    confirmed = finding.confirmed and msgspec.structs.replace(finding.confirmed, date=None)
    link = finding.link if _RANDOM_LINK.fullmatch(finding.link) else ""
    return replace(finding, label=label, note="", confirmed=confirmed, link=link)
