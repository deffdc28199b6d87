"""A drop-down of tick boxes."""

from collections.abc import Collection, Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QMenu, QSizePolicy, QWidgetAction

from viewer.ui.widgets import ComboBox, tooltip


class MultiChooser(ComboBox):
    changed = Signal()

    def __init__(self, when_none: str, tip: str) -> None:
        super().__init__()
        self._when_none, self._tip = when_none, tip
        self.boxes: dict[str, QCheckBox] = {}
        self._menu = QMenu(self)
        # The box's only item sums up the ticks.
        self.addItem(when_none)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    @property
    def chosen(self) -> tuple[str, ...]:
        return tuple(value for value, box in self.boxes.items() if box.isChecked())

    def showPopup(self) -> None:
        self._menu.popup(self.mapToGlobal(self.rect().bottomLeft()))
        self.hidePopup()

    def offer(self, titles: Mapping[str, str], chosen: Collection[str]) -> None:
        """`titles` by value. The boxes are kept if they are the same, as the menu may be open."""
        if list(titles) != list(self.boxes):
            self._menu.clear()
            self.boxes = {value: QCheckBox(title.replace("&", "&&")) for value, title in titles.items()}
            for box in self.boxes.values():
                action = QWidgetAction(self._menu)
                action.setDefaultWidget(box)
                self._menu.addAction(action)
                box.setStyleSheet("padding: 3px 8px")
                box.clicked.connect(self._take_click)
        for value, box in self.boxes.items():
            box.setChecked(value in chosen)
        self.setEnabled(bool(titles))
        self._summarise()

    def _take_click(self) -> None:
        self._summarise()
        self.changed.emit()

    def _summarise(self) -> None:
        titles = [self.boxes[value].text().replace("&&", "&") for value in self.chosen]
        self.setItemText(0, f"{len(titles)} chosen" if titles[1:] else "".join(titles) or self._when_none)
        self.setToolTip(tooltip("\n".join([self._tip, *titles])))
