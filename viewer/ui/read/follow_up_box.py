"""A confirmed nodule's growth, and the follow-up advice for the scan."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from viewer.errors import InputError
from viewer.findings import nodules
from viewer.findings.document import LINK
from viewer.findings.finding import Finding
from viewer.imaging.identity import patient_doubt
from viewer.lungs.nodules.follow_up import CONDITIONS
from viewer.ui.read.desk import Desk
from viewer.ui.widgets import button, chooser, column, label, row

_HOW_TO_LINK = (
    "Open the prior scan beside this one (F4), confirm and select the nodule on both, then link them."
)
_RISKS = [
    ("Does the guideline apply?", ""),
    ("It applies; low risk", "low"),
    ("It applies; high risk", "high"),
]


class FollowUpBox(QFrame):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.link = button("", self.toggle_link, "small")
        self.risk = chooser(
            _RISKS, "High risk: heavy smoking, older age, emphysema, fibrosis, upper lobe or spiculation."
        )
        self.growth, self.advice, self.basis = (
            label(wrap=True),
            label(wrap=True),
            label(role="small", wrap=True),
        )
        for text in (self.growth, self.advice, self.basis):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._hint = label(_HOW_TO_LINK, "small", wrap=True)
        growth = row(label("Growth", "heading"), None, self.link), self.growth, self._hint
        follow_up = (
            label("Follow-up, Fleischner 2017", "heading"),
            label(CONDITIONS, "small", wrap=True),
            self.risk,
        )
        self.setLayout(column(*growth, *follow_up, self.advice, self.basis, spacing=4))
        self.risk.activated.connect(self._state_risk)
        for signal in (desk.findings_changed, desk.selection_changed, desk.loaded):
            signal.connect(self._refresh)
        self._refresh()

    def toggle_link(self) -> None:
        session, other = self._desk.session, self._desk.other
        if not (finding := session.selected) or finding.kind != "nodule":
            return
        try:
            if self._offers_unlink(finding):
                session.commit(LINK, [nodules.unlinking(finding)])
                return
            if not (session.series and other.series and other.selected and other.selected.kind == "nodule"):
                raise InputError(_HOW_TO_LINK)
            if doubt := patient_doubt(session.series.stack.tags, other.series.stack.tags):
                raise InputError(f"These scans cannot be linked. {doubt.capitalize()}.")
            if other.selected.id == finding.id:
                raise InputError("Both sides show the same scan.")
            changes = nodules.linking(session.store, finding, other.selected, session.findings)
            nodules.linking(session.store, other.selected, finding, other.findings)
        except InputError as error:
            session.failed.emit(str(error))
        else:
            session.commit(LINK, changes)

    def _offers_unlink(self, finding: Finding) -> bool:
        """Unless the other side has a nodule selected that could join the chain."""
        partner = self._desk.other.selected
        can_join = partner and partner.confirmed and partner.link != finding.link
        return len(self._desk.store.linked(finding)) > 1 and not can_join

    def _state_risk(self) -> None:
        session = self._desk.session
        if changes := nodules.stating_risk(session.findings, self.risk.currentData() or None):
            session.commit("risk", changes)

    def _refresh(self) -> None:
        session, store = self._desk.session, self._desk.store
        findings, selected = [*session.findings], session.selected
        nodule = selected if selected and selected.kind == "nodule" else None
        growth = nodules.growth_lines(nodule, store.linked(nodule)) if nodule else []
        self.growth.setText("\n".join(growth))
        self.growth.setVisible(bool(growth))
        self._hint.setVisible(not growth)
        self.link.setEnabled(nodule is not None)
        self.link.setText("Unlink" if nodule and self._offers_unlink(nodule) else "Link to the other side")
        self.risk.setEnabled(any(finding.kind == "nodule" for finding in findings))
        self.risk.setCurrentIndex(self.risk.findData(nodules.stated_risk(findings) or ""))
        lines = nodules.follow_up_lines(findings, store)
        if lines and not session.is_whole:
            lines = ["No advice until the whole series has loaded."]
        self.advice.setText("\n".join(lines[:-1] or lines))
        self.basis.setText(lines[-1] if lines[1:] else "")
