"""The right-hand panel: a rectangle's texture or its nodule, turning to whichever is being drawn."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QStackedWidget, QTabBar

from viewer.ui.read.desk import Desk
from viewer.ui.read.nodule_panel import NodulePanel
from viewer.ui.read.texture_panel import TexturePanel
from viewer.ui.widgets import column, row

_TAB_OF_KIND = {"opacity": 0, "nodule": 1}


class DetailsPanel(QFrame):
    def __init__(self, desk: Desk, texture: TexturePanel, nodule: NodulePanel) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setMinimumWidth(290)
        self._desk, self._kind = desk, "opacity"
        self.tabs, pages = QTabBar(drawBase=False, expanding=False), QStackedWidget()
        self.tabs.setObjectName("details")
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for title, page in (("Texture", texture), ("Nodule", nodule)):
            self.tabs.addTab(title)
            pages.addWidget(page)
        header = row(self.tabs, (texture.recipe, 1), spacing=4)
        header.setContentsMargins(0, 4, 8, 0)
        self.setLayout(column(header, (pages, 1), spacing=4))
        self.tabs.currentChanged.connect(pages.setCurrentIndex)
        self.tabs.currentChanged.connect(lambda index: texture.recipe.setVisible(index == 0))
        desk.focus_changed.connect(lambda: self._turn_to(desk.session.mark.kind if desk.session.mark else ""))
        desk.tool_changed.connect(lambda: self._turn_to(desk.tool))

    def _turn_to(self, kind: str) -> None:
        """Only when the kind changes, so that the reader can look at a nodule's texture."""
        if kind in _TAB_OF_KIND and kind != self._kind:
            self._kind = kind
            self.tabs.setCurrentIndex(_TAB_OF_KIND[kind])
