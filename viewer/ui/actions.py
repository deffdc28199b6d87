"""Menu actions, and the sheet of keys that is read from them."""

import html
from collections.abc import Callable, Iterator

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from viewer.render import theme
from viewer.ui.widgets import icon

_MOUSE = {
    "Wheel": "Slice",
    "Left drag": "The active tool; on a rectangle, move or resize it",
    "Shift + drag": "Draw a rectangle",
    "Middle drag": "Pan",
    "Right drag, Ctrl + wheel": "Zoom",
    "Double-click": "Maximise the image",
    "Esc": "Cancel a drag, or deselect",
}


def add_action(
    menu: QMenu,
    title: str,
    run: Callable[[], object],
    keys: str | list[str] | QKeySequence.StandardKey = "",
    icon_name: str = "",
    tip: str = "",
) -> QAction:
    action = QAction(title, menu)
    action.triggered.connect(lambda: run())
    if keys:
        action.setShortcuts([QKeySequence(key) for key in (keys if isinstance(keys, list) else [keys])])
        action.setToolTip(
            f"{tip or title} ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})"
        )
    if icon_name:
        action.setIcon(icon(icon_name))
        action.setIconVisibleInMenu(False)
    menu.addAction(action)
    return action


def key_sheet(menus: dict[str, QMenu]) -> str:
    """As HTML."""
    sections = {"Mouse": list(_MOUSE.items())} | {name: list(_keys_in(menu)) for name, menu in menus.items()}
    return "<table cellspacing='3'>{}</table>".format(
        "".join(
            f"<tr><td colspan='2' style='color: {theme.ACCENT}; padding-top: 8px'><b>{name}</b></td></tr>"
            + "".join(
                f"<tr><td><b>{html.escape(k)}</b>&nbsp;&nbsp;</td><td>{html.escape(v)}</td></tr>"
                for k, v in keys
            )
            for name, keys in sections.items()
            if keys
        )
    )


def _keys_in(menu: QMenu) -> Iterator[tuple[str, str]]:
    for action in menu.findChildren(QAction):
        if not action.shortcut().isEmpty():
            yield action.shortcut().toString(QKeySequence.SequenceFormat.NativeText), action.text()
