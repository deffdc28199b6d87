"""Editing the window presets that the digit keys pick."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QGridLayout, QLineEdit, QWidget

from viewer.imaging.windowing import PRESETS, Window
from viewer.ui.preferences import MAX_PRESETS, Preset
from viewer.ui.widgets import SpinBox, button, column, label, row


class PresetsDialog(QDialog):
    def __init__(
        self, parent: QWidget, presets: list[Preset], current: Window, saved: Callable[[list[Preset]], None]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Window presets")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._current = current
        self.rows = [
            (QLineEdit(placeholderText="Unused"), SpinBox(1, 65535), SpinBox(-32768, 65535))
            for _ in range(MAX_PRESETS)
        ]
        grid = QGridLayout()
        for at, title in enumerate(("Key", "Name", "Width", "Level")):
            grid.addWidget(label(title, "muted"), 0, at)
        for key, fields in enumerate(self.rows, 1):
            for at, field in enumerate((label(str(key)), *fields)):
                grid.addWidget(field, key, at)
        self.save = button("Save", self.accept, "primary")
        self.save.setDefault(True)
        defaults = button("Restore the usual four", lambda: self._show(list(PRESETS.items())))
        hint = label("Unused rows hold the window that is on screen: name one to keep it.", "small")
        self.setLayout(
            column(grid, hint, row(defaults, None, button("Cancel", self.reject), self.save), margin=12)
        )
        self.accepted.connect(
            lambda: saved([(n.text().strip(), Window(w.value(), lv.value())) for n, w, lv in self.rows])
        )
        self._show(presets)

    def _show(self, presets: list[Preset]) -> None:
        for at, (name, width, level) in enumerate(self.rows):
            title, window = presets[at] if at < len(presets) and presets[at][0] else ("", self._current)
            name.setText(title)
            width.setValue(round(window.width))
            level.setValue(round(window.level))
