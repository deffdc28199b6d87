"""Messages that stay above the work until dismissed, without blocking it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFrame, QPlainTextEdit

from viewer.ui.identifiers import shown
from viewer.ui.widgets import button, column, label, row

_SHOWN_AT_ONCE = 3
_MAX_CHARACTERS = 400
_WITHHELD = "Something went wrong. The message may hold identifiers: press Details to read it."


@dataclass(frozen=True)
class Notice:
    text: str
    details: Sequence[str] = ()
    severe: bool = False
    remedy: tuple[str, Callable[[], object]] | None = None
    # A later notice of the same topic replaces this one.
    topic: str = ""


class NoticeBar(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.notices: list[Notice] = []
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.remedy = button("", self._take_remedy, "small")
        self._details = button("Details", self._show_details, "small")
        buttons = self.remedy, self._details, button("Dismiss", self.clear, "small")
        # When the bar hides, Qt would pass their focus on to a text box, and the next key would be typed there.
        for control in (self.text, *buttons):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = row((self.text, 1), *buttons)
        layout.setContentsMargins(12, 5, 8, 5)
        self.setLayout(layout)
        self.hide()

    def post(self, notice: Notice) -> None:
        self.notices = [n for n in self.notices if (n.topic or n.text) != (notice.topic or notice.text)]
        self.notices.append(notice)
        self._refresh()

    def post_error(self, message: str) -> None:
        self.post(Notice(message, severe=True))

    def withdraw(self, topic: str) -> None:
        if any(notice.topic == topic for notice in self.notices):
            self.notices = [notice for notice in self.notices if notice.topic != topic]
            self._refresh()

    def clear(self) -> None:
        self.notices = []
        self._refresh()

    def _refresh(self) -> None:
        # Errors and lists of files name paths, which often name the patient.
        lines = [
            shown(n.text, _WITHHELD) if n.severe or n.details else n.text
            for n in self.notices[-_SHOWN_AT_ONCE:]
        ]
        lines = [line[:_MAX_CHARACTERS] for line in lines]
        self.text.setText("\n".join(lines))
        remedies = [notice.remedy for notice in self.notices if notice.remedy]
        self.remedy.setVisible(bool(remedies))
        self.remedy.setText(remedies[-1][0] if remedies else "")
        self._details.setVisible(self._everything() != lines)
        self.setProperty("severe", any(notice.severe for notice in self.notices))
        self.style().polish(self)
        self.setVisible(bool(self.notices))

    def _everything(self) -> list[str]:
        return [line for notice in self.notices for line in (notice.text, *notice.details)]

    def _take_remedy(self) -> None:
        notice = next(notice for notice in reversed(self.notices) if notice.remedy)
        self.notices.remove(notice)
        self._refresh()
        if notice.remedy:
            notice.remedy[1]()

    def _show_details(self) -> None:
        dialog = QDialog(self)
        dialog.setWindowTitle("Details")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        text = QPlainTextEdit("\n".join(self._everything()), readOnly=True)
        dialog.setLayout(column(text, row(None, button("Close", dialog.accept)), margin=10))
        dialog.resize(760, 380)
        dialog.open()
