"""The parts of a report's PDF, as rich text with pictures. Every value goes through `_text`."""

import datetime
import html
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QTransform

from viewer.exchange.report.contents import Answer, Entry, Report
from viewer.exchange.report.figures import figures_of
from viewer.exchange.report.sentences import (
    SIGNATURE,
    WITHHELD,
    finding_lines,
    image_text,
    report_parts,
    side_conflict,
    site_text,
    verdict_text,
)
from viewer.exchange.words import counted, one_line, sentence, signed
from viewer.imaging.dicom_words import age_text, date_text, name_forms
from viewer.opinion import wording
from viewer.opinion.card import Evidence, classes_against_rest
from viewer.opinion.model import Model
from viewer.render import theme
from viewer.render.key_images import key_image, key_window
from viewer.render.roc_painting import paint_roc, roc_transform
from viewer.texture.catalogue import FAMILIES, FEATURES

STYLE = """
    h1 { font-size: x-large; margin: 0 0 2px 0; color: #14171b; }
    h2 { font-size: large; margin: 0 0 4px 0; color: #17657a; }
    h3 { font-size: medium; margin: 9px 0 2px 0; color: #17657a; }
    p { margin: 0 0 3px 0; }
    .under { margin-left: 16px; }
    .muted { color: #59626d; }
    .alarm { color: #b3261e; }
    .small { font-size: 9px; }
"""
_PICTURE, _ROC, _SHARPNESS = 204, 240, 3
_DOT = 7


class Sheet(NamedTuple):
    """What should stay on one page if it can."""

    html: str
    # By the name that the text gives it.
    pictures: dict[str, QImage]


def sheet_count(report: Report) -> int:
    return 1 + len(report.entries) + len(_cases(report))


def report_sheets(report: Report) -> Iterator[Sheet]:
    yield Sheet(_summary(report), {})
    for entry in report.entries:
        yield _finding(report, entry)
    for (model, _), cases in _cases(report).items():
        yield _model(model, cases)


def patient_line(report: Report) -> str:
    """For the foot of every page, so that a loose one finds its patient."""
    tags = report.series.stack.tags
    if not report.has_identifiers:
        return "Identifiers left out"
    parts = *name_forms(tags.patient_name)[:1], _patient_id(report), date_text(tags.study_date)
    return one_line("  ·  ".join(filter(None, parts)))


def _patient_id(report: Report) -> str:
    """Pictures have only the one that their table gives."""
    stated = (entry.finding.place.patient for entry in report.entries)
    return report.series.stack.tags.patient_id or next(stated, "")


def _text(text: str) -> str:
    return html.escape(one_line(text))


def _paragraph(text: str, style: str = "") -> str:
    return f'<p class="{style}">{_text(text)}</p>'


def _table(rows: Iterable[Sequence[str]], style: str = "") -> str:
    """A name, then figures to the right."""
    lines = (
        f'<tr><td class="muted {style}">{_text(name)}</td>'
        + "".join(f'<td class="{style}" align="right">{_text(cell)}</td>' for cell in cells)
        + "</tr>"
        for name, *cells in rows
    )
    return f'<table width="100%" cellspacing="0">{"".join(lines)}</table>'


def _columns(*cells: tuple[str, str]) -> str:
    """Each is a width and its rich text."""
    gaps = [*["padding-right: 12px"] * (len(cells) - 1), ""]
    row = "".join(
        f'<td width="{width}" style="{gap}">{content}</td>'
        for (width, content), gap in zip(cells, gaps, strict=True)
    )
    return f'<table width="100%" cellspacing="0" style="margin: 4px 0"><tr>{row}</tr></table>'


def _picture(name: str, side: int) -> tuple[str, str]:
    return str(side + 12), f'<img src="{name}" width="{side}" height="{side}">'


def _summary(report: Report) -> str:
    stack = report.series.stack
    tags = stack.tags
    technique = (
        tags.modality,
        counted(len(stack), "image"),
        f"{tags.thickness_mm:g} mm thick" if tags.thickness_mm else "",
        f"kernel {tags.kernel}" * bool(tags.kernel),
        f"contrast {tags.contrast}" * bool(tags.contrast and report.has_identifiers),
    )
    facts = {"Patient": ["Identifiers left out"], "Series": [tags.series_number]}
    if report.has_identifiers:
        facts = {
            "Patient": name_forms(tags.patient_name),
            "ID": [_patient_id(report), tags.patient_sex, age_text(tags.patient_age)],
            "Study": [date_text(tags.study_date), tags.study_description],
            "Series": [tags.series_number, tags.description],
            "Written": [f"{datetime.datetime.now():%Y-%m-%d %H:%M}"],
        }
    rows = "".join(
        f'<tr><td class="muted" width="80">{name}</td><td>{_text(" · ".join(filter(None, values)))}</td></tr>'
        for name, values in (facts | {"Technique": list(technique)}).items()
        if any(values)
    )
    parts = [f"<h1>Report of findings</h1>{_paragraph(SIGNATURE, 'muted')}"]
    parts.append(f'<table cellspacing="0" style="margin-top: 6px">{rows}</table>')
    for heading, items in report_parts(report):
        parts.append(f"<h3>{heading}</h3>")
        parts += [_paragraph(line, "under" * bool(k)) for item in items for k, line in enumerate(item)]
    return "".join(parts)


def _finding(report: Report, entry: Entry) -> Sheet:
    tags, window = report.frame(entry.index).tags, key_window(entry)
    pictures = {name: key_image(entry, tags, name == "close") for name in ("whole", "close")}
    figures = figures_of(entry)
    table = _table((each.title + " ✓" * each.is_confirmed, each.text) for each in figures)
    levels = f"window {signed(window.width, '.5g')}, level {signed(window.level, '.5g')}"
    caption = f"{image_text(report, entry.index)}; {levels}."
    caption += " ✓ Confirmed by the reader." * any(each.is_confirmed for each in figures)
    if entry.size_index != entry.index:
        caption += f" The axes are from {image_text(report, entry.size_index)}."
    if outline := entry.outline:
        source = "corrected" if outline.is_corrected else "automatic"
        caption += f" Area, perimeter, roundness and mean are of the {source} outline shown."
    if entry.extent_problem and not entry.volume_mm3:
        caption += f" No volume: {entry.extent_problem}."
    title = " · ".join(filter(None, (f"Finding {entry.number}", site_text(entry))))
    parts = [
        f"<h2>{_text(title)}</h2>",
        _paragraph(finding_lines(report, entry)[0]),
        _paragraph(conflict, "alarm") if (conflict := side_conflict(entry)) else "",
        _columns(_picture("whole", _PICTURE), _picture("close", _PICTURE), ("", table)),
        _paragraph(sentence(caption), "muted small"),
        _paragraph(" ".join(f"Model “{a.model.name}”: {verdict_text(a)}." for a in entry.answers))
        * bool(entry.answers),
        _paragraph(f"Model opinions: {WITHHELD}.") * entry.is_withheld,
        _texture(entry),
    ]
    return Sheet("".join(parts), pictures)


def _texture(entry: Entry) -> str:
    if not (texture := entry.texture):
        return _paragraph(f"No texture: {entry.texture_problem}.", "muted") * bool(entry.texture_problem)
    values, columns = texture.by_name(), []
    for family, features in groupby(FEATURES, lambda feature: feature.family):
        rows = [
            (each.title, signed(value, ".4g") if math.isfinite(value := values[each.name]) else "undefined")
            for each in features
        ]
        content = f'<p class="small"><b>{FAMILIES[family].title}</b></p>{_table(rows, "small")}'
        if family == "histogram":
            content += "<br>" + _paragraph(
                f"Texture of the rectangle, by the {'HU' if texture.recipe == 'hu' else texture.recipe} recipe.",
                "muted small",
            )
        columns.append(("33%", content))
    return _columns(*columns)


def _cases(report: Report) -> dict[tuple[Model, float], list[tuple[str, Answer]]]:
    """By model and the number of rectangles that its evidence is for: each answer, with its mark on the curve."""
    cases: dict[tuple[Model, float], list[tuple[str, Answer]]] = {}
    for model, answers in report.answers_by_model().items():
        named = [(str(entry.number), answer) for entry, answer in answers]
        for name, answer in [*named, *(("all", each) for each in report.pooled if each.model is model)]:
            cases.setdefault((model, answer.opinion.evidence.rois), []).append((name, answer))
    return cases


def _model(model: Model, cases: list[tuple[str, Answer]]) -> Sheet:
    card, first = model.card, cases[0][1]
    evidence = first.opinion.evidence
    metrics = [
        (wording.metric_subject(card), "", "95% interval"),
        *wording.metric_rows(card, evidence, first.prior),
    ]
    beside = _table(metrics) + "<br>" + _paragraph(wording.trust_text(card, evidence))
    beside += _paragraph(
        "The ROC curve is from patients that the model had not seen. Each dot is a finding: it shows how many "
        "true and false cases scored at least as high.",
        "muted small",
    )
    origin = card.origin
    about = [
        *(f"• {weakness}" for weakness in card.wording.weaknesses),
        f"{wording.origin_text(card)} {card.wording.credit}",
        f"Version {wording.model_version(model)}: {origin.classifier}, trained with {origin.software}.",
    ]
    is_pooled = evidence is not card.evidence[0]
    parts = [
        f"<h2>{_text(f'Model “{model.name}”' + ', samples together' * is_pooled)}</h2>",
        _paragraph(wording.premise_text(card)),
        _columns(_picture("roc", _ROC), ("", beside)),
        *(_paragraph(line, "small") for line in about[-1 if is_pooled else 0 :]),
    ]
    return Sheet("".join(parts), {"roc": _roc(model, evidence, cases)})


def _roc(model: Model, evidence: Evidence, cases: list[tuple[str, Answer]]) -> QImage:
    card = model.card
    legend = [
        (f"— {card.title_of(card.classes[k])}", theme.series_colour(k))
        for k in classes_against_rest(len(card.classes))
    ]
    picture = QImage(QSize(_ROC, _ROC) * _SHARPNESS, QImage.Format.Format_RGB32)
    picture.setDevicePixelRatio(_SHARPNESS)
    picture.fill(theme.colour(theme.PAPER.background))
    area = QRectF(0, 0, _ROC, _ROC)
    with QPainter(picture) as painter:
        painter.setFont(theme.font(10))
        paint_roc(painter, area, evidence, theme.PAPER, legend)
        painter.setFont(theme.font(9, bold=True))
        for at, names in _dots(roc_transform(area), evidence, cases):
            text = ", ".join(names[:3]) + "…" * (len(names) > 3)
            extra = max(painter.fontMetrics().horizontalAdvance(text) - _DOT, 0)
            dot = QRectF(at, at).adjusted(-_DOT, -_DOT, _DOT + extra, _DOT)
            dot.translate(min(_ROC - dot.right(), 0), 0)
            painter.setPen(theme.colour(theme.PAPER.background))
            painter.setBrush(theme.colour(theme.PAPER.text))
            painter.drawRoundedRect(dot, _DOT, _DOT)
            painter.drawText(dot, Qt.AlignmentFlag.AlignCenter, text)
    picture.setDevicePixelRatio(1)
    return picture


def _dots(
    to_picture: QTransform, evidence: Evidence, cases: list[tuple[str, Answer]]
) -> list[tuple[QPointF, list[str]]]:
    """Cases that would cover each other share a dot."""
    dots: list[tuple[QPointF, list[str]]] = []
    for name, answer in cases:
        if (scores := answer.opinion.scores) is not None:
            # Of several curves, on that of the class that it leans to.
            k = int(scores.argmax()) if len(scores) > 2 else 0
            at = to_picture.map(QPointF(*evidence.curves[k].point_at(scores[k])))
            if near := [names for other, names in dots if (other - at).manhattanLength() < 1.6 * _DOT]:
                near[0].append(name)
            else:
                dots.append((at, [name]))
    return dots
