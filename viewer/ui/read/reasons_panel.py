"""Why the model answered as it did: its strongest features, its steadiness, and similar labelled cases."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame

from viewer.imaging.image import Image
from viewer.imaging.marks import Mark
from viewer.imaging.rect import Rect
from viewer.opinion.model import Model
from viewer.opinion.similar_cases import Case, load_casebook
from viewer.progress import Progress
from viewer.ui.gallery import Gallery
from viewer.ui.latest import Latest
from viewer.ui.read.analyst import Analyst
from viewer.ui.read.desk import Desk
from viewer.ui.read.reasons_view import ReasonsView
from viewer.ui.read.session import Guest
from viewer.ui.tasks import Tasks
from viewer.ui.widgets import column, framed, label, scrolled

if TYPE_CHECKING:
    from viewer.opinion.consult import Reading
    from viewer.opinion.reasons import Reason

# More features than this take too long to weigh during a drag.
_LIVE_FEATURES = 64
_CAUTION = "This describes the model, not the disease. Features that move together share their weight."
_NO_CASES = "They are shown for models that were trained on this computer, from images."
_casebook = lru_cache(2)(load_casebook)


def _explain(
    model: Model, image: Image, mark: Mark, reading: Reading, prior: float | None, progress: Progress
) -> tuple[list[Reason], str, list[Case] | None]:
    from viewer.opinion.consult import opinion_on
    from viewer.opinion.reasons import describe_stability, find_reasons, measure_stability

    opinion, casebook = opinion_on(model, reading, prior), _casebook(model)
    assert reading.features is not None and opinion.probabilities is not None
    stability = measure_stability(model, image, mark, opinion, prior, progress)
    leader = model.card.title_of(model.card.classes[opinion.probabilities.argmax()])
    return (
        find_reasons(model, reading.features, opinion),
        describe_stability(stability, leader) if stability else "This model reads the whole slice.",
        casebook.nearest(reading.features, image.digest) if casebook else None,
    )


class ReasonsPanel(QFrame):
    # A `Source` and a `Guest`.
    case_opened = Signal(object, object)

    def __init__(self, desk: Desk, analyst: Analyst, tasks: Tasks) -> None:
        super().__init__()
        self.setObjectName("panel")
        self._desk, self._analyst = desk, analyst
        self._explanations: Latest[tuple[list[Reason], str, list[Case] | None]] = Latest(
            tasks, self._refresh, 8
        )
        self.view, self.steadiness = ReasonsView(), label(wrap=True)
        self.cases, self._no_cases = Gallery(tasks, side=72), label(_NO_CASES, "small", wrap=True)
        self.cases.setMinimumHeight(2 * self.cases.gridSize().height() + 4)
        self.steadiness.setMinimumHeight(50)
        details = column(
            label(_CAUTION, "small", wrap=True),
            label("Steadiness", "heading"),
            self.steadiness,
            label("Similar labelled cases", "heading"),
            self._no_cases,
            (self.cases, 1000),
            None,
            spacing=4,
        )
        self.details = framed(details)
        body = column(self.view, (self.details, 1000), None, spacing=4)
        body.setContentsMargins(8, 2, 8, 4)
        self.setLayout(column(scrolled(body)))
        self.cases.opened.connect(self._open)
        analyst.updated.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        analyst, session = self._analyst, self._desk.session
        model, reading, image = analyst.model, analyst.reading, session.image
        if not (model and reading and image and reading.features is not None):
            self.view.show_message(
                "Hidden in blind mode." if analyst.blinded else "There is no opinion to explain."
            )
            self._show_details(model, "", [])
            return
        from viewer.opinion.consult import opinion_on
        from viewer.opinion.reasons import find_reasons

        mark = (
            Mark("", Rect.covering(image.shape)) if analyst.asks_slice or not session.mark else session.mark
        )
        key = model, session.digests[session.index], mark, analyst.prior
        work = partial(_explain, model, image, mark, reading, analyst.prior)
        found = None if session.draft else self._explanations.get(key, work)
        if isinstance(found, tuple):
            self.view.show_reasons(model.card, found[0])
            self._show_details(model, *found[1:])
            return
        if len(model.card.selected) <= _LIVE_FEATURES:
            self.view.show_reasons(
                model.card, find_reasons(model, reading.features, opinion_on(model, reading, analyst.prior))
            )
        else:
            self.view.show_message("Weighing the features…")
        self._show_details(model, found or ("On release." if session.draft else "Measuring…"), [])

    def _show_details(self, model: Model | None, steadiness: str, cases: list[Case] | None) -> None:
        self.details.setVisible(bool(steadiness))
        self.steadiness.setText(steadiness)
        self._no_cases.setVisible(cases is None)
        self.cases.setVisible(bool(cases))
        entries = [(case, model.card.title_of(case.label)) for case in cases or ()] if model else []
        if entries != self.cases.listed.entries:
            self.cases.listed.load(entries)

    def _open(self, case: Case) -> None:
        kind = "nodule" if self._analyst.model and self._analyst.model.card.kind == "nodule" else "opacity"
        self.case_opened.emit(case.source, Guest(case.digest, case.rect, kind, f"Labelled {case.label}"))
