"""Whether names, ids, dates and paths are on screen. Everything that shows one asks here."""

from PySide6.QtCore import QObject, Signal

HIDDEN = "•••"


class Identifiers(QObject):
    changed = Signal()
    # For the whole application: a teacher's screen must not leak through one forgotten panel.
    hidden = False

    def set_hidden(self, hidden: bool) -> None:
        Identifiers.hidden = hidden
        self.changed.emit()


def shown(text: str, instead: str = HIDDEN) -> str:
    return instead if Identifiers.hidden and text else text
