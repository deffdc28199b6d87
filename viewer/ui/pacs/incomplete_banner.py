"""A warning that stays for as long as a series that arrived in part is on screen."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from viewer.imaging.incomplete import shortfall
from viewer.ui.read.desk import Desk


class IncompleteBanner(QLabel):
    def __init__(self, desk: Desk) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setStyleSheet("background: #c62828; color: white; font-weight: 600; padding: 4px 8px")
        self._desk = desk
        for session in desk.sessions:
            session.series_changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        stacks = [session.series.stack if session.series else None for session in self._desk.sessions]
        sides = (" on the left", " on the right") if all(stacks) else ("", "")
        lines = [
            f"INCOMPLETE SERIES{side}: only {count} images came from the PACS. Retrieve it again before you report."
            for stack, side in zip(stacks, sides, strict=True)
            if stack and (count := shortfall(stack.tags))
        ]
        self.setText("\n".join(lines))
        self.setVisible(bool(lines))
