"""The two series that can be open side by side. Panels follow whichever is active."""

from typing import Literal

from PySide6.QtCore import QObject, Signal

from viewer.findings.store import Store
from viewer.ui.read.session import Histories, Session

Tool = Literal["window", "crosshair", "opacity", "nodule", "brush", "ruler", "axes", "ellipse"]

_FOLLOWED = (
    "series_changed",
    "findings_changed",
    "selection_changed",
    "display_changed",
    "focus_changed",
    "loaded",
)


class Desk(QObject):
    # These are the active session's, and all of them fire when the other one becomes active.
    series_changed = Signal()
    findings_changed = Signal()
    selection_changed = Signal()
    display_changed = Signal()
    focus_changed = Signal()
    loaded = Signal()
    activated = Signal()
    tool_changed = Signal()

    def __init__(self, store: Store, parent: QObject) -> None:
        super().__init__(parent)
        self.store = store
        histories: Histories = {}
        self.sessions = Session(store, histories, self), Session(store, histories, self)
        self.session = self.sessions[0]
        self.tool: Tool = "window"
        # What a Shift-drag draws while no rectangle tool is active: the kind that the model takes.
        self.usual_kind = "opacity"
        for session in self.sessions:
            for name in _FOLLOWED:
                getattr(session, name).connect(
                    lambda session=session, name=name: self._pass_on(session, name)
                )

    @property
    def other(self) -> Session:
        return self.sessions[self.session is self.sessions[0]]

    def activate(self, session: Session) -> None:
        if session is not self.session and not self.session.is_held:
            self.session = session
            for name in (*_FOLLOWED, "activated"):
                getattr(self, name).emit()

    def set_tool(self, tool: Tool) -> None:
        self.tool = tool
        self.tool_changed.emit()

    def _pass_on(self, session: Session, name: str) -> None:
        if session is not self.session:
            return
        getattr(self, name).emit()
        # The other side may show the same pixels, from the same files or from a copy.
        if name == "findings_changed" and self.other.series:
            self.other.catch_up(always=True)
