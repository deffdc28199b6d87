"""The second opinion, beside the evidence for it."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QButtonGroup, QFrame, QLabel, QPushButton

from viewer.opinion.card import Evidence
from viewer.opinion.library import model_files
from viewer.opinion.model import SUFFIX
from viewer.opinion.wording import origin_text, premise_text, trust_text
from viewer.ui.read import evidence_text
from viewer.ui.read.analyst import GETTING_READY, Analyst
from viewer.ui.read.desk import Desk
from viewer.ui.read.roc_view import RocView
from viewer.ui.read.verdict_view import VerdictView
from viewer.ui.widgets import SpinBox, ask_open, chooser, column, fill, framed, label, row, scrolled, tooltip

_BROWSE = ""


class OpinionPanel(QFrame):
    def __init__(self, desk: Desk, analyst: Analyst) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setMinimumWidth(280)
        self._desk, self._analyst = desk, analyst
        self._shown: tuple[Evidence | None, float | None] = None, None
        self.models = chooser(tip="The model that gives the opinion")
        self.one, self.pooled = QPushButton("This rectangle"), QPushButton()
        self.pooled.setToolTip(tooltip("Pool the rectangles of this series by their mean score."))
        scopes = QButtonGroup(self)
        for scope in (self.one, self.pooled):
            scope.setCheckable(True)
            scope.setProperty("role", "small")
            scope.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            scopes.addButton(scope)
        self.one.setChecked(True)
        self.verdict, self.roc = VerdictView(), RocView()
        self.premise, self.trust = label(role="small", wrap=True), label(role="warning", wrap=True)
        self.metrics = QLabel(textFormat=Qt.TextFormat.RichText)
        self.prior = SpinBox(1, 99)
        self.prior.setSuffix("%")
        self.prior.setToolTip(tooltip("How common this class is among such cases where you work."))
        self.prior.setFixedWidth(70)
        self._prior_title = label(wrap=True)
        self.weaknesses, self._origin = label(role="small", wrap=True), label(role="small", wrap=True)
        self.weaknesses.setTextFormat(Qt.TextFormat.RichText)
        evidence = column(
            self.trust,
            self.roc,
            self.metrics,
            row((self._prior_title, 1), self.prior),
            label("Known weaknesses", "heading"),
            self.weaknesses,
            self._origin,
        )
        self._evidence = framed(evidence)
        body = column(self.premise, row(self.one, self.pooled, spacing=4), self.verdict, self._evidence, None)
        body.setContentsMargins(10, 0, 8, 8)
        header = row(label("Second opinion", "heading"), (self.models, 1), spacing=10)
        header.setContentsMargins(10, 6, 8, 0)
        self.setLayout(column(header, scrolled(body)))
        self.models.activated.connect(self._choose_model)
        self.pooled.toggled.connect(analyst.set_pooling)
        self.prior.valueChanged.connect(lambda percent: analyst.set_prior(percent / 100))
        analyst.model_changed.connect(self._show_model)
        analyst.updated.connect(self._show_opinion)
        desk.findings_changed.connect(self._count_findings)
        self._count_findings()
        self._show_model()
        self._show_opinion()

    def browse(self) -> None:
        if path := ask_open(self, "Open a model", f"Groundglass model (*{SUFFIX});;All files (*)"):
            self._analyst.use_model(str(path))

    def _choose_model(self) -> None:
        chosen = self.models.currentData()
        self._list_models()
        if chosen == _BROWSE:
            self.browse()
        else:
            self._analyst.use_model(chosen)

    def _list_models(self) -> None:
        current, model = self._analyst.model_key, self._analyst.model
        choices = {name: name for name in model_files()}
        choices.setdefault(current, model.name if model else current)
        fill(
            self.models,
            [*((title, key) for key, title in choices.items()), ("Open a model file…", _BROWSE)],
            current,
        )

    def _count_findings(self) -> None:
        count = len(self._analyst.rectangles)
        self.pooled.setText(f"All {count:,} together" if count > 1 else "All together")

    def _show_model(self) -> None:
        self._list_models()
        model = self._analyst.model
        for scope in (self.one, self.pooled):
            scope.setVisible(not self._analyst.asks_slice)
        self._evidence.setVisible(model is not None)
        self.premise.setText(premise_text(model.card) if model else "")
        if model:
            card = model.card
            self._prior_title.setText(f"Prior probability of {card.title_of(card.classes[0])}")
            with QSignalBlocker(self.prior):
                self.prior.setValue(round(100 * (self._analyst.prior or 1 / len(card.classes))))
            self.weaknesses.setText(evidence_text.weakness_list(card))
            credit = f"\nData: {card.wording.credit}" if card.wording.credit else ""
            self._origin.setText(origin_text(card) + credit)

    def _show_opinion(self) -> None:
        analyst = self._analyst
        model, opinion = analyst.model, analyst.opinion
        if model and opinion:
            self.verdict.show_opinion(model.card, opinion, analyst.prior)
        else:
            self.verdict.show_message(*self._why_no_opinion())
        evidence = opinion.evidence if opinion else model.card.evidence[0] if model else None
        self.roc.show_case(evidence, opinion.scores if opinion else None)
        if model and evidence and (evidence is not self._shown[0] or analyst.prior != self._shown[1]):
            self._shown = evidence, analyst.prior
            self.trust.setText(trust_text(model.card, evidence))
            self.metrics.setText(evidence_text.metric_table(model.card, evidence, analyst.prior))

    def _why_no_opinion(self) -> tuple[str, str]:
        analyst = self._analyst
        if not analyst.ready:
            return GETTING_READY
        if analyst.model is None:
            return "No model", analyst.model_error
        if analyst.asks_slice and not analyst.blinded:
            return "Reading this slice…", ""
        if not analyst.pooling and self._desk.session.focus is None:
            if self._desk.session.selected and self._desk.session.mark is None:
                return (
                    "On another slice",
                    "The selected finding's opinion shows on the slice where it was drawn.",
                )
            how = (
                "Press N and drag a rectangle around a nodule"
                if analyst.model.card.kind == "nodule"
                else "Hold Shift and drag a rectangle inside an opacity"
            )
            return "No rectangle", f"{how}, or pick a finding from the list."
        if analyst.blinded and self._desk.session.guest_here and not analyst.pooling:
            return "Hidden", "Blind mode: only a finding that you have labelled shows its opinion."
        if analyst.blinded:
            which = "every rectangle" if analyst.pooling else "this rectangle"
            return "Hidden", f"Blind mode: label {which} and press Enter to see the opinion."
        return "…" if analyst.is_scrolling else "Pooling…", ""
