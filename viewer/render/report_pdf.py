"""A report as a PDF. No widget or pixmap is used, so a worker can draw it."""

from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QEventLoop, QIODevice, QMarginsF, QObject, QRectF, QSizeF, Qt, QUrl
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QFont,
    QPageSize,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextDocument,
)
from shiboken6 import Shiboken

from viewer import __version__
from viewer.errors import blaming
from viewer.exchange.report.contents import Report
from viewer.folders import replacing
from viewer.progress import Progress
from viewer.render import theme
from viewer.render.report_sheets import STYLE, Sheet, patient_line, report_sheets, sheet_count

# Lengths are in pixels of this resolution; text and lines stay sharp at any size.
_DPI = 96
_MARGINS_PT = QMarginsF(40, 34, 40, 24)
_FOOT, _GAP = 22, 14


class _Placed(NamedTuple):
    """One of a document's own pages, and how far down the file's page it starts."""

    document: QTextDocument
    part: int
    top: float


def save_pdf(report: Report, path: Path, progress: Progress | None = None) -> None:
    """Needs a Qt application. The file is written only at the end, and its metadata never names the patient."""
    # It is never run. It lets a long text's layout start its timers on a thread that Qt did not start.
    owner = QEventLoop()
    try:
        contents = _draw(report, owner, progress or Progress())
    finally:
        # Qt's objects must end on their own thread, and a traceback would carry them to another.
        Shiboken.delete(owner)
    with blaming(f"Cannot write {path}", OSError), replacing(path) as partial:
        partial.write_bytes(contents)


def _draw(report: Report, owner: QObject, progress: Progress) -> bytes:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    for each in (writer, buffer):
        each.setParent(owner)
    writer.setTitle("Report of findings")
    writer.setCreator(f"Groundglass {__version__}")
    writer.setResolution(_DPI)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(_MARGINS_PT, writer.pageLayout().Unit.Point)
    page = QSizeF(writer.width(), writer.height() - _FOOT)
    pages = _lay_out(report, page, owner, progress)
    progress.begin("Writing the PDF", len(pages))
    with QPainter(writer) as painter:
        for number, parts in enumerate(pages, 1):
            if number > 1:
                writer.newPage()
            for document, part, top in parts:
                _paint(painter, document, QRectF(0, part * page.height(), page.width(), page.height()), top)
            _paint_foot(painter, page, patient_line(report), f"Page {number} of {len(pages)}")
            progress.advance()
    return bytes(buffer.data().data())


def _lay_out(report: Report, page: QSizeF, owner: QObject, progress: Progress) -> list[list[_Placed]]:
    progress.begin("Drawing the report", sheet_count(report))
    pages: list[list[_Placed]] = []
    top = page.height()
    for sheet in report_sheets(report):
        document = _document(sheet, page.width(), owner)
        height = document.size().height()
        if top + height <= page.height():
            pages[-1].append(_Placed(document, 0, top))
        elif height <= page.height():
            pages.append([_Placed(document, 0, top := 0)])
        else:
            document.setPageSize(page)
            pages += [[_Placed(document, k, 0)] for k in range(document.pageCount())]
            top, height = page.height(), 0
        top += height + _GAP
        progress.advance()
    return pages


def _font(pixels: int) -> QFont:
    font = theme.font(pixels)
    # Hinting for a screen would space the letters unevenly on paper.
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    # Ligatures and a font's other digits and hyphens cannot be searched for or copied.
    font.clearFeatures()
    for feature in ("liga", "calt"):
        font.setFeature(QFont.Tag(feature), 0)
    return font


def _document(sheet: Sheet, width: float, owner: QObject) -> QTextDocument:
    document = QTextDocument(owner)
    document.setUseDesignMetrics(True)
    document.setDocumentMargin(0)
    document.setDefaultFont(_font(11))
    document.setDefaultStyleSheet(STYLE)
    for name, picture in sheet.pictures.items():
        document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), picture)
    document.setHtml(sheet.html)
    document.setTextWidth(width)
    return document


def _paint(painter: QPainter, document: QTextDocument, part: QRectF, top: float) -> None:
    context = QAbstractTextDocumentLayout.PaintContext()
    # The application's own text colour is for a dark window.
    context.palette.setColor(QPalette.ColorRole.Text, theme.colour(theme.BACKGROUND))
    context.clip = part
    painter.save()
    painter.translate(0, top - part.top())
    painter.setClipRect(part)
    document.documentLayout().draw(painter, context)
    painter.restore()


def _paint_foot(painter: QPainter, page: QSizeF, patient: str, number: str) -> None:
    foot = QRectF(0, page.height(), page.width(), _FOOT)
    painter.setFont(_font(9))
    painter.setPen(theme.colour(theme.PAPER.text))
    patient = painter.fontMetrics().elidedText(
        patient, Qt.TextElideMode.ElideMiddle, int(0.85 * page.width())
    )
    for text, side in ((patient, Qt.AlignmentFlag.AlignLeft), (number, Qt.AlignmentFlag.AlignRight)):
        painter.drawText(foot, side | Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignAbsolute, text)
