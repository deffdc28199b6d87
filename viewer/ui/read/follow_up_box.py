"""A confirmed nodule's growth, and the follow-up advice for the scan."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from viewer.errors import InputError
from viewer.findings import nodules
from viewer.findings.document import LINK
from viewer.findings.finding import Finding
from viewer.imaging.identity import patient_doubt
from viewer.lungs.nodules.follow_up import CONDITIONS
from viewer.ui.identifiers import Identifiers
from viewer.ui.read.desk import Desk
from viewer.ui.read.session import Session
from viewer.ui.widgets import button, chooser, column, label, row

_HOW_TO_COMPARE = "Open the prior scan beside this one (F4), and confirm the nodule on both."
_HOW_TO_LINK = "Mark and confirm the nodule on both scans, have it on screen on both, then link the two."
# Linked scrolling seldom lands on the very slice.
_NEAR_MM = 6
_RISKS = [
    ("Does the guideline apply?", ""),
    ("It applies; low risk", "low"),
    ("It applies; high risk", "high"),
]


def _side(session: Session, finding: Finding) -> str:
    from viewer.lungs.side import side_of

    image = session.series.image(session.index_of(finding)) if session.series else None
    return side_of(image, finding.rect) if image else ""


class FollowUpBox(QFrame):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.link = button("", self.toggle_link, "small")
        self.risk = chooser(
            _RISKS,
            f"{CONDITIONS}\nHigh risk: heavy smoking, older age, emphysema, fibrosis, upper lobe or spiculation.",
        )
        self.growth, self.advice, self.basis = (
            label(wrap=True),
            label(wrap=True),
            label(role="small", wrap=True),
        )
        for text in (self.growth, self.advice, self.basis):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._hint, self._conditions = label(role="small", wrap=True), label(CONDITIONS, "small", wrap=True)
        growth = row(label("Growth", "heading"), None, self.link), self.growth, self._hint
        heading = label("Follow-up, Fleischner 2017", "heading")
        heading.setContentsMargins(0, 4, 0, 0)
        follow_up = heading, self._conditions, self.risk
        self.setLayout(column(*growth, *follow_up, self.advice, self.basis, spacing=4))
        self.risk.activated.connect(self._state_risk)
        for signal in (desk.findings_changed, desk.selection_changed, desk.loaded):
            signal.connect(self.refresh)
        for session in desk.sessions:
            session.slice_changed.connect(lambda: self._show_link() if desk.other.series else None)
            session.series_changed.connect(self._show_link)
        self.refresh()

    def toggle_link(self) -> None:
        session, other = self._desk.session, self._desk.other
        if not (finding := session.selected) or finding.kind != "nodule":
            return
        try:
            if self._offers_unlink(finding):
                session.commit(LINK, [nodules.unlinking(finding)])
                return
            if not (session.series and other.series and (partner := self._partner())):
                raise InputError(self._hint.text())
            if doubt := patient_doubt(session.series.stack.tags, other.series.stack.tags):
                raise InputError(f"These scans cannot be linked. {doubt.capitalize()}.")
            if partner.id == finding.id:
                raise InputError("Both sides show the same scan.")
            if {_side(session, finding), _side(other, partner)} == {"left", "right"}:
                raise InputError("These two nodules are in opposite lungs, so they were not linked.")
            changes = nodules.linking(session.store, finding, partner, session.findings)
            nodules.linking(session.store, partner, finding, other.findings)
        except InputError as error:
            session.failed.emit(str(error))
        else:
            session.commit(LINK, changes)

    def _partner(self) -> Finding | None:
        """The other side's nodule, only while its slice is near: scrolling changes what is selected there."""
        other = self._desk.other
        if other.series is None:
            return None
        step_mm = other.series.stack.step_mm or _NEAR_MM

        def is_near(finding: Finding) -> bool:
            reach_mm = _NEAR_MM + (finding.confirmed.long_mm / 2 if finding.confirmed else 0)
            return (
                finding.kind == "nodule" and abs(other.index_of(finding) - other.index) * step_mm < reach_mm
            )

        if other.selected and is_near(other.selected):
            return other.selected
        # A nodule is on screen from the next slice too, where nothing selects it.
        near = list(filter(is_near, other.findings))
        return near[0] if len(near) == 1 else None

    def _show_link(self) -> None:
        selected, partner = self._desk.session.selected, self._partner()
        nodule = selected if selected and selected.kind == "nodule" else None
        self._hint.setText(_HOW_TO_LINK if self._desk.other.series else _HOW_TO_COMPARE)
        if nodule and self._offers_unlink(nodule):
            title = "Unlink the nodules"
        elif nodule and nodule.confirmed and partner and partner.confirmed:
            title = f"Link to other scan's nodule {[*self._desk.other.findings].index(partner) + 1}"
        else:
            title = ""
        self.link.setText(title or "Link the nodules")
        self.link.setEnabled(bool(title))

    def _offers_unlink(self, finding: Finding) -> bool:
        """Unless the other side has a nodule selected that could join the chain."""
        partner = self._partner()
        can_join = partner and partner.confirmed and partner.link != finding.link
        return len(self._desk.store.linked(finding)) > 1 and not can_join

    def _state_risk(self) -> None:
        session = self._desk.session
        if changes := nodules.stating_risk(session.findings, self.risk.currentData() or None):
            session.commit("risk", changes)

    def refresh(self) -> None:
        session, store = self._desk.session, self._desk.store
        findings, selected = [*session.findings], session.selected
        nodule = selected if selected and selected.kind == "nodule" else None
        growth = (
            nodules.growth_lines(nodule, store.linked(nodule), dates=not Identifiers.hidden) if nodule else []
        )
        self.growth.setText("\n".join(growth))
        self.growth.setVisible(bool(growth))
        self._hint.setVisible(not growth)
        self._show_link()
        self.risk.setEnabled(any(finding.kind == "nodule" for finding in findings))
        self.risk.setCurrentIndex(self.risk.findData(nodules.stated_risk(findings) or ""))
        # Once they are answered, the advice needs their room.
        self._conditions.setVisible(not self.risk.currentData())
        lines = nodules.follow_up_lines(findings, store)
        if lines and not session.is_whole:
            lines = ["No advice until the whole series has loaded."]
        self.advice.setText("\n".join(lines[:-1] or lines))
        self.basis.setText(lines[-1] if lines[1:] else "")
