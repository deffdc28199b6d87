"""A nodule's figures and its three opinions. Painted by hand: they change on every mouse move."""

from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from viewer.exchange.words import sentence, signed
from viewer.lungs.nodules.confirmed import reported_size
from viewer.opinion.card import Card
from viewer.opinion.verdict import INDETERMINATE, Opinion
from viewer.opinion.wording import stated_share
from viewer.render import theme
from viewer.ui.read.analyst import GETTING_READY, Analyst
from viewer.ui.read.corner_text import citation
from viewer.ui.read.desk import Desk
from viewer.ui.read.nodule_analyst import NoduleAnalyst
from viewer.ui.read.session import Session
from viewer.ui.widgets import tooltip

_QUESTIONS = {"nodule": "Nodule?", "density": "Type", "malignancy": "Suspicion"}
_LINE, _ANSWER, _TITLE_WIDTH = 17, 24, 72
_FACTS_TOP, _ANSWERS_TOP = 26, 134
_MIDDLE = Qt.AlignmentFlag.AlignVCenter
_NONE_YET = "Press N and drag a loose rectangle around a nodule, on the slice where it is largest."


def image_citation(session: Session, index: int) -> str:
    """Without the series' number, for which a panel has no room."""
    if session.series is None:
        return ""
    frame = session.series.stack.frames[index]
    return citation(frame).removeprefix(f"Se {frame.tags.series_number} ")


class Answer(NamedTuple):
    text: str
    colour: str = theme.MUTED
    shares: tuple[float, ...] = ()


class NoduleView(QWidget):
    def __init__(self, desk: Desk, analyst: Analyst, nodules: NoduleAnalyst) -> None:
        super().__init__()
        self.headline = self.message = ""
        self.facts: dict[str, str] = {}
        self.answers: dict[str, Answer] = {}
        self._desk, self._analyst, self._nodules = desk, analyst, nodules
        self._large, self._normal = theme.font(20, bold=True), theme.font(12)
        self.setFixedHeight(_ANSWERS_TOP + _ANSWER * len(_QUESTIONS))
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setToolTip(
            tooltip("The size is the mean of the two axes. Click an opinion to see its evidence.")
        )
        nodules.updated.connect(self._refresh)
        analyst.model_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        nodules, models = self._nodules, self._analyst.nodule_models
        self.facts, self.headline = {}, "No outline" if nodules.subject else "No nodule selected"
        self.message = (
            f"{sentence(nodules.problem)} To outline a nodule yourself, use the brush (D)."
            if nodules.subject
            else _NONE_YET
        )
        if not self._analyst.ready:
            self.headline, self.message = GETTING_READY
        if nodules.subject and (outline := nodules.outline):
            shape, place = outline.shape, image_citation(self._desk.session, nodules.subject.slice_index)
            self.headline, self.message = reported_size(shape.long_axis_mm, shape.short_axis_mm), ""
            self.facts = {
                "Marked": f"{shape.long_axis_mm:.1f} × {shape.short_axis_mm:.1f} mm on {place}",
                "Area": f"{shape.area_mm2:.0f} mm², perimeter {shape.perimeter_mm:.0f} mm",
                "Roundness": f"{shape.roundness:.2f}, ratio of axes {shape.aspect_ratio:.2f}",
                "Density": f"{signed(outline.mean_hu)} HU, "
                + (f"solid part {outline.solid_mm:.1f} mm" if outline.solid_mm else "no solid part"),
                **self._extent_facts(),
            }
        session = self._desk.session
        if (
            nodules.subject
            and not session.draft
            and (confirmed := session.selected and session.selected.confirmed)
        ):
            self.headline = f"{reported_size(confirmed.long_mm, confirmed.short_mm)} ✓"
        hidden = Answer("hidden in blind mode" if nodules.subject and self._analyst.blinded else "")
        self.answers = {
            name: _answer(models[name].card, nodules.opinions[name]) if name in nodules.opinions else hidden
            for name in _QUESTIONS
        }
        self.setAccessibleName(self.headline)
        self.update()

    def _extent_facts(self) -> dict[str, str]:
        nodules = self._nodules
        if not (extent := nodules.extent):
            waiting = "measuring…" if nodules.is_busy else "on release"
            return {"Volume": f"none: {nodules.extent_problem}" if nodules.extent_problem else waiting}
        shape, place = extent.largest.shape, image_citation(self._desk.session, extent.largest.slice_index)
        return {
            "Volume": f"{extent.volume_mm3:,.0f} mm³, height {extent.height_mm:.0f} mm",
            "Largest": f"{reported_size(shape.long_axis_mm, shape.short_axis_mm)} on {place}",
        }

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if 0 <= (at := int((event.position().y() - _ANSWERS_TOP) // _ANSWER)) < len(_QUESTIONS):
            self._analyst.show_nodule_model(list(_QUESTIONS)[at])

    def paintEvent(self, event: QPaintEvent) -> None:
        width = self.width()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour(theme.PANEL))
            painter.setFont(self._large)
            painter.setPen(theme.colour(theme.TEXT if self.facts else theme.MUTED))
            painter.drawText(0, 20, self.headline)
            painter.setFont(self._normal)
            painter.drawText(
                QRectF(0, _FACTS_TOP + 4, width, 6 * _LINE), Qt.TextFlag.TextWordWrap, self.message
            )
            for k, (title, text) in enumerate(self.facts.items()):
                top = _FACTS_TOP + k * _LINE
                painter.setPen(theme.colour(theme.MUTED))
                painter.drawText(QRectF(0, top, width, _LINE), title)
                painter.setPen(theme.colour(theme.TEXT))
                box = QRectF(_TITLE_WIDTH, top, width - _TITLE_WIDTH, _ANSWERS_TOP - top)
                painter.drawText(box, Qt.TextFlag.TextWordWrap, text)
            for k, (name, answer) in enumerate(self.answers.items()):
                self._paint_answer(
                    painter, QRectF(0, _ANSWERS_TOP + k * _ANSWER, width, _ANSWER - 2), name, answer
                )

    def _paint_answer(self, painter: QPainter, box: QRectF, name: str, answer: Answer) -> None:
        shown = self._analyst.model_key == name
        painter.fillRect(box, theme.colour(theme.RAISED))
        painter.setPen(theme.colour(theme.ACCENT if shown else theme.MUTED))
        painter.drawText(box.adjusted(5, 0, 0, 0), _MIDDLE, _QUESTIONS[name])
        painter.setPen(theme.colour(answer.colour))
        painter.drawText(box.adjusted(_TITLE_WIDTH, 0, 0, -2), _MIDDLE, answer.text)
        left, room = float(_TITLE_WIDTH), box.width() - _TITLE_WIDTH
        for index, share in enumerate(answer.shares):
            painter.fillRect(
                QRectF(left, box.bottom() - 2, share * room, 2), theme.colour(theme.series_colour(index))
            )
            left += share * room


def _answer(card: Card, opinion: Opinion) -> Answer:
    if opinion.probabilities is None:
        return Answer("abstained")
    shares = tuple(opinion.probabilities.tolist())
    leader = shares.index(max(shares))
    leaning = f"{card.title_of(card.classes[leader])} {stated_share(shares[leader])}"
    if opinion.verdict == INDETERMINATE:
        return Answer(f"indeterminate; {leaning}", theme.TEXT, shares)
    return Answer(leaning, theme.series_colour(leader), shares)
