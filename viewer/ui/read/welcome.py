"""What the window shows before anything is open."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem

from viewer.ui.identifiers import shown
from viewer.ui.preferences import Preferences
from viewer.ui.widgets import button, column, framed, label, row

_STEPS = (
    "1   Scroll with the mouse wheel, or press G to find opacities.\n"
    "2   Hold Shift and drag inside an opacity, or press N and drag around a nodule.\n"
    "3   Read the second opinion as you drag. Ctrl+R copies the report; F1 lists the keys."
)


class Welcome(QFrame):
    pacs_asked = Signal()

    def __init__(
        self,
        preferences: Preferences,
        open_paths: Callable[[list[Path]], None],
        browse_folder: Callable[[], None],
        browse_files: Callable[[], None],
        open_demo: Callable[[], None],
    ) -> None:
        super().__init__()
        self.setObjectName("page")
        self._preferences = preferences
        self.demo = button(
            "Try the demo", open_demo, tip="A generated chest with ground glass and nodules of known size"
        )
        self.pacs = button("Search PACS…", self.pacs_asked.emit)
        self.recent = QListWidget()
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        for signal in (self.recent.itemClicked, self.recent.itemActivated):
            signal.connect(lambda item: open_paths(item.data(Qt.ItemDataRole.UserRole).paths))
        self._recent_box = framed(column(label("Recent", "heading"), self.recent))
        buttons = row(
            button("Open a folder or CD…", browse_folder, "primary"),
            button("Open files…", browse_files),
            self.pacs,
            self.demo,
            None,
        )
        content = framed(
            column(
                label("Open a chest CT", "title"),
                label("Drop a folder, a zip or files anywhere in this window, or choose them."),
                buttons,
                label(_STEPS, "muted", wrap=True),
                self._recent_box,
                spacing=16,
            )
        )
        content.setFixedWidth(540)
        self.setLayout(column(None, row(None, content, None), None))
        self.refresh()

    def refresh(self) -> None:
        self.recent.clear()
        for entry in self._preferences.recent:
            item = QListWidgetItem(
                shown(f"{entry.title}\n{entry.paths[0]}", "Identifiers hidden\n"), self.recent
            )
            item.setData(Qt.ItemDataRole.UserRole, entry)
        self.recent.setFixedHeight(max(self.recent.sizeHintForRow(0), 0) * min(self.recent.count(), 6) + 6)
        self._recent_box.setVisible(bool(self._preferences.recent))
