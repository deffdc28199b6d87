"""A drop-down of tick boxes."""

from collections.abc import Collection, Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QMenu, QPushButton, QSizePolicy, QWidgetAction


class MultiChooser(QPushButton):
    changed = Signal()

    def __init__(self, when_none: str) -> None:
        super().__init__(when_none)
        self._when_none = when_none
        self.boxes: dict[str, QCheckBox] = {}
        self._menu = QMenu(self)
        self.setMenu(self._menu)
        self.setProperty("role", "chooser")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    @property
    def chosen(self) -> tuple[str, ...]:
        return tuple(value for value, box in self.boxes.items() if box.isChecked())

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
        chosen = self.chosen
        self.setText(
            f"{len(chosen)} chosen"
            if chosen[1:]
            else self.boxes[chosen[0]].text()
            if chosen
            else self._when_none
        )
