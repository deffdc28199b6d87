"""A report's words: plain sentences that can be pasted into a radiologist's own."""

from typing import NamedTuple

from viewer import DISCLAIMER, __version__
from viewer.errors import InputError
from viewer.exchange.report.contents import Answer, Entry, Report
from viewer.exchange.words import one_line, sentence, signed
from viewer.findings.finding import LOBES
from viewer.imaging.marks import measure, size_text, whole_mm
from viewer.lungs.attenuation import attenuation_shares
from viewer.lungs.nodules.confirmed import BENIGN_TITLES, DENSITY_TITLES, reported_size
from viewer.lungs.nodules.follow_up import MASS_ABOVE_MM
from viewer.lungs.side import Side
from viewer.opinion.card import Evidence, auc_in_words
from viewer.opinion.verdict import INDETERMINATE
from viewer.opinion.wording import premise_text, stated_share

WITHHELD = "withheld in blind mode"
SIGNATURE = f"Groundglass {__version__}. {DISCLAIMER}"
_MEASUREMENTS = {"ruler": "distance", "axes": "long and short axis", "ellipse": "ellipse"}


class Part(NamedTuple):
    heading: str
    # Each is a line, and the lines that belong under it.
    items: list[list[str]]


def report_text(report: Report) -> str:
    parts = (
        "\n".join([f"{part.heading}:", *("\n   ".join(item) for item in part.items)])
        for part in report_parts(report)
    )
    return "\n\n".join([*parts, SIGNATURE]) + "\n"


def report_parts(report: Report) -> list[Part]:
    findings = [finding_lines(report, entry) for entry in report.entries]
    parts = [
        Part(
            "Findings",
            [
                [f"{e.number}. {lines[0]}", *lines[1:]]
                for e, lines in zip(report.entries, findings, strict=True)
            ],
        ),
        Part("Follow-up", [[line] for line in report.request.advice]),
        Part("Limitations", [[one_line(line)] for line in report.cautions]),
        Part("Model opinions", _opinion_items(report)),
    ]
    return [part for part in parts if part.items]


def finding_lines(report: Report, entry: Entry) -> list[str]:
    finding = entry.finding
    describe = {"nodule": _nodule, "opacity": _opacity}.get(finding.kind, _measurement)
    what, *details = describe(entry)
    label = f", labelled “{one_line(finding.label)}”" if finding.label else ""
    site = site_text(entry)
    head = f"{site}: " * bool(site) + f"{what}{label} ({image_text(report, entry.size_index)})"
    if entry.size_index != entry.index:
        confirmed = finding.confirmed
        there = "solid part and mean are" if confirmed and confirmed.solid_part_mm else "mean is"
        details.append(f"the {there} from {image_text(report, entry.index)}, where it is marked")
    lines = [" ".join(map(sentence, (head, *details)))]
    if conflict := side_conflict(entry):
        lines.append(conflict)
    if entry.change:
        lines.append(" ".join(entry.change))
    if finding.note:
        lines.append(f"Note: {one_line(finding.note)}")
    return lines


def lobe_side(lobe: str) -> Side:
    return "" if lobe not in LOBES else "right" if lobe.startswith("R") else "left"


def site_text(entry: Entry) -> str:
    if entry.finding.lobe in LOBES:
        return LOBES[entry.finding.lobe]
    return entry.side and f"{entry.side} {'lung' if entry.in_lung else 'side'}"


def side_conflict(entry: Entry) -> str:
    stated = lobe_side(entry.finding.lobe)
    if stated and entry.side and stated != entry.side:
        return (
            f"CHECK THE SIDE: the lobe is on the {stated}, but the mark lies on the patient's {entry.side}."
        )
    return ""


def side_conflicts(report: Report) -> list[str]:
    return [f"Finding {entry.number}: {words}" for entry in report.entries if (words := side_conflict(entry))]


def image_text(report: Report, index: int) -> str:
    """As a PACS cites it."""
    frame = report.frame(index)
    parts = [f"series {one_line(frame.tags.series_number)}"] * bool(frame.tags.series_number)
    if frame.instance_number is not None:
        parts.append(f"image {frame.instance_number}")
    elif report.has_identifiers:
        parts.append(one_line(frame.path.name))
    elif frame.count_in_file == 1:
        parts.append(f"slice {index + 1}")
    if frame.count_in_file > 1:
        parts.append(f"frame {frame.number + 1}")
    return ", ".join(parts)


def nodule_name(entry: Entry) -> str:
    if not (confirmed := entry.finding.confirmed):
        return "nodule"
    noun = "mass" if whole_mm(confirmed.mean_diameter_mm) > MASS_ABOVE_MM else "nodule"
    return f"{DENSITY_TITLES[confirmed.density].replace(' ', '-')} {noun}"


def _nodule(entry: Entry) -> list[str]:
    confirmed, outline, section = entry.finding.confirmed, entry.outline, entry.section
    figures = [f"volume {entry.volume_mm3:,.0f} mm³"] if entry.volume_mm3 else []
    # The edge pulls a small solid nodule's mean down to where it could be taken for fat.
    figures += [f"mean {signed(outline.mean_hu)} HU with its partly aerated edge"] if outline else []
    details = [", ".join(figures)] * bool(figures)
    if confirmed:
        what = f"{nodule_name(entry)}, {reported_size(confirmed.long_mm, confirmed.short_mm)}"
        if confirmed.solid_part_mm:
            solid = f"solid part of {whole_mm(confirmed.solid_part_mm)} mm"
            # Not before the citation of an image that it was not measured on.
            if entry.size_index == entry.index:
                what += f", with a {solid}"
            else:
                details.insert(0, solid)
        if confirmed.benign:
            details.insert(0, f"benign feature: {BENIGN_TITLES[confirmed.benign].removeprefix('benign ')}")
        return [what, *details]
    if not (outline and section):
        return ["marked as a nodule", f"not measured: {entry.outline_problem}"]
    basis = f"the size is from {'a corrected' if outline.is_corrected else 'an automatic'} outline"
    details.append(f"{basis}; size and type are not confirmed")
    details += outline.cautions
    return [f"nodule, {reported_size(section.shape.long_axis_mm, section.shape.short_axis_mm)}", *details]


def _opacity(entry: Entry) -> list[str]:
    image, mark = entry.image, entry.finding.mark
    # The rectangle lies inside the opacity, so its size is not the opacity's.
    sample = f"a sample of {size_text(mark, image.spacing_mm, decimals=0)}"
    try:
        values = image.crop(mark.rect).astype(float)
    except InputError as error:
        return ["marked region", f"not measured: {error}"]
    if not image.has_hu:
        return ["marked region", f"{sample} was marked; the image has no HU"]
    measured = f"{sample} measures {signed(values.mean())} ± {values.std():.0f} HU"
    if entry.in_lung is False:
        return ["marked region", measured, "it seems to lie outside the lung"]
    shares = zip(attenuation_shares(values), ("aerated", "ground glass", "consolidation"), strict=True)
    ranked = sorted((each for each in shares if each[0] >= 0.005), reverse=True)
    what = "marked region" if ranked[0][1] == "aerated" else "opacity"
    return [
        what,
        f"{measured} (by attenuation, {', '.join(f'{share:.0%} {name}' for share, name in ranked)})",
    ]


def _measurement(entry: Entry) -> list[str]:
    image, mark = entry.image, entry.finding.mark
    what = f"{_MEASUREMENTS[mark.kind]}, {size_text(mark, image.spacing_mm)}"
    try:
        values = measure(image, mark)
    except InputError as error:
        return [what, f"not measured: {error}"]
    if "mean_diameter_mm" in values:
        return [what, f"mean diameter {whole_mm(values['mean_diameter_mm'])} mm"]
    if "mean_hu" in values:
        return [what, f"it measures {signed(values['mean_hu'])} ± {values['sd_hu']:.0f} HU"]
    return [what]


def verdict_text(answer: Answer) -> str:
    """Classes go by their titles: what readers suspected is never called malignant or benign."""
    card, opinion = answer.model.card, answer.opinion
    if opinion.probabilities is None:
        return f"no opinion: {opinion.reason}"
    leader = int(opinion.probabilities.argmax())
    title, share = one_line(card.title_of(card.classes[leader])), stated_share(opinion.probabilities[leader])
    text = f"indeterminate ({title} {share})" if opinion.verdict == INDETERMINATE else f"{title} ({share})"
    if answer.prior is not None:
        text += f", given a {answer.prior:.0%} prior for {one_line(card.title_of(card.classes[0]))}"
        text += ", which decides it rather than the image" * opinion.rests_on_prior
    return f"{text}; {answer.reading.remark}" if answer.reading and answer.reading.remark else text


def evidence_text(evidence: Evidence) -> str:
    auc = evidence.metrics["auc"]
    value, interval = auc.as_decimal()
    grade = auc_in_words(auc)
    return f"{grade} evidence: AUC {value} (95% CI {interval}) in {evidence.patients:,} patients"


def pooled_text(answer: Answer) -> str:
    opinion = answer.opinion
    return f"{opinion.rois} samples together: {verdict_text(answer)}; {evidence_text(opinion.evidence)}."


def _opinion_items(report: Report) -> list[list[str]]:
    items = []
    for model, answers in report.answers_by_model().items():
        card = model.card
        items.append(
            [
                one_line(f"Model “{model.name}”, {evidence_text(card.evidence[0])}. {premise_text(card)}"),
                *(f"Finding {entry.number}: {verdict_text(answer)}." for entry, answer in answers),
                *(pooled_text(answer) for answer in report.pooled if answer.model is model),
            ]
        )
    if withheld := [str(entry.number) for entry in report.entries if entry.is_withheld]:
        items.append([f"Finding{'s' * (len(withheld) > 1)} {', '.join(withheld)}: {WITHHELD}."])
    return items
