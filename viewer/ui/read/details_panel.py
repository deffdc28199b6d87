"""The right-hand panel's tabs. They turn to whatever the reader is drawing."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget, QWidget

from viewer.ui.read.desk import Desk


class DetailsPanel(QTabWidget):
    def __init__(
        self, desk: Desk, texture: QWidget, nodule: QWidget, reasons: QWidget, lungs: QWidget
    ) -> None:
        super().__init__(documentMode=True)
        self.setObjectName("details")
        self.setMinimumWidth(290)
        self._kind, self._page_of_kind = "opacity", {"opacity": texture, "nodule": nodule}
        self.tabBar().setDrawBase(False)
        self.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for title, page in (("Texture", texture), ("Nodule", nodule), ("Why", reasons), ("Lungs", lungs)):
            self.addTab(page, title)
        desk.focus_changed.connect(lambda: self._turn_to(desk.session.mark.kind if desk.session.mark else ""))
        desk.tool_changed.connect(lambda: self._turn_to(desk.tool))
        self._desk, self._reasons = desk, reasons

    def _turn_to(self, kind: str) -> None:
        """Only when the kind changes, and never away from the reasons or a review of suggestions."""
        session = self._desk.session
        page = self.currentWidget()
        is_reviewing = page not in (self._reasons, *self._page_of_kind.values())
        # A suggestion's kind is noted, so that accepting it is no change.
        if kind not in self._page_of_kind or (session.guest and not is_reviewing):
            return
        is_wanted = kind != self._kind or (is_reviewing and session.draft)
        if is_wanted and page is not self._reasons and not session.guest:
            self.setCurrentWidget(self._page_of_kind[kind])
        self._kind = kind
