"""Menu actions, and the sheet of keys that is read from them."""

import html
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QToolBar, QToolButton

from viewer.render import theme
from viewer.ui.widgets import icon

WIDE_WINDOW, _LAPTOP_WINDOW = 1780, 1350
_MOUSE = {
    "Wheel": "Scroll through the slices",
    "Left drag": "The active tool; on a finding, move or resize it",
    "Shift + drag": "Draw a rectangle, whichever tool is active",
    "Middle drag": "Pan",
    "Right drag, Ctrl + wheel": "Zoom",
    "Double-click": "Maximise a view",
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


def add_toggle(menu: QMenu, title: str, switched: Callable[[bool], object], *looks: str) -> QAction:
    """`looks` are `add_action`'s keys, icon and tip."""
    action: QAction = add_action(menu, title, lambda: switched(action.isChecked()), *looks)
    action.setCheckable(True)
    return action


def add_choices(
    menu: QMenu, choices: Sequence[tuple[str, Any]], chosen: Callable[[Any], object]
) -> QActionGroup:
    group = QActionGroup(menu)
    for title, value in choices:
        action = group.addAction(add_action(menu, title, partial(chosen, value)))
        action.setCheckable(True)
        action.setData(value)
    return group


def with_caption(bar: QToolBar, action: QAction, caption: str, from_width: int = WIDE_WINDOW) -> None:
    """Add a button that shows a word beside its icon in a window of at least that width."""
    bar.addAction(action)
    action.setIconText(caption)
    bar.widgetForAction(action).setProperty("caption_from", from_width)


def add_drop_down(bar: QToolBar, caption: str, icon_name: str, actions: Sequence[QAction]) -> QAction:
    """Add a button that lists actions of the menus again."""
    action = QAction(icon(icon_name), caption, bar)
    with_caption(bar, action, caption, _LAPTOP_WINDOW)
    button = bar.widgetForAction(action)
    assert isinstance(button, QToolButton)
    button.setMenu(menu := QMenu(button))
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setStyleSheet("QToolButton::menu-indicator { image: none; }")
    menu.addActions(actions)
    return action


def fit_captions(bar: QToolBar, width: int) -> None:
    styles = Qt.ToolButtonStyle
    for button in bar.findChildren(QToolButton):
        if (from_width := button.property("caption_from")) is not None:
            button.setToolButtonStyle(
                styles.ToolButtonTextBesideIcon if width >= from_width else styles.ToolButtonIconOnly
            )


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
        if action.text() and not action.shortcut().isEmpty():
            yield action.shortcut().toString(QKeySequence.SequenceFormat.NativeText), action.text()
