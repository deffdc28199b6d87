"""The Read workspace's menus, toolbar and keys."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QToolBar

from viewer.imaging.windowing import PRESETS
from viewer.ui.actions import add_action
from viewer.ui.preferences import Preferences
from viewer.ui.read.viewport import Tool
from viewer.ui.read.workspace import ReadWorkspace
from viewer.ui.widgets import chooser

_PAGE_SLICES = 10
_ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
_RESIZES = {"Left": "Narrower", "Right": "Wider", "Up": "Shorter", "Down": "Taller"}


class ReadCommands:
    def __init__(
        self, read: ReadWorkspace, preferences: Preferences, menus: dict[str, QMenu], bar: QToolBar
    ) -> None:
        self._read, self._preferences = read, preferences
        self._need_series: list[QAction] = []
        self._need_finding: list[QAction] = []
        self._active = True
        self._add_file_menu(menus["File"], bar)
        self._add_tools(menus["Tools"], bar)
        self._add_view_menu(menus["View"], bar)
        self._add_edit_menu(menus["Edit"], bar)
        session = read.session
        for signal in (session.series_changed, session.findings_changed, session.selection_changed):
            signal.connect(self._refresh)
        session.window_changed.connect(self._show_preset)
        self._refresh()
        self._show_preset()

    def set_active(self, active: bool) -> None:
        """Keys such as Delete must not reach findings that are out of sight."""
        self._active = active
        self._refresh()

    def _add_file_menu(self, menu: QMenu, bar: QToolBar) -> None:
        read = self._read
        opening = add_action(menu, "Open folder…", read.browse_folder, "Ctrl+O", "folder-open-outline")
        opening.setIconText("Open")
        bar.addAction(opening)
        add_action(menu, "Open files…", read.browse_files, "Ctrl+Shift+O")
        recent = menu.addMenu("Open recent")
        recent.aboutToShow.connect(lambda: self._list_recent(recent))
        add_action(menu, "Open the demo phantom", read.opener.open_demo)
        add_action(menu, "Open a model file…", read.opinion.browse)
        menu.addSeparator()
        add_action(menu, "Import ROI table…", read.import_table, "Ctrl+I")
        export = add_action(
            menu, "Export this series' findings…", partial(read.export_table, False), "Ctrl+E"
        )
        add_action(menu, "Export all findings…", partial(read.export_table, True))
        self._need_series.append(export)

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for entry in self._preferences.recent:
            add_action(menu, entry.title.replace("&", "&&"), partial(self._read.opener.open, entry.paths))
        menu.addSeparator()
        add_action(menu, "Clear the list", self._clear_recent).setEnabled(bool(self._preferences.recent))

    def _clear_recent(self) -> None:
        self._preferences.recent = []
        self._preferences.save()
        self._read.welcome.refresh()

    def _add_tools(self, menu: QMenu, bar: QToolBar) -> None:
        bar.addSeparator()
        group = QActionGroup(menu)
        tools: list[tuple[Tool, str, str, str, str]] = [
            ("window", "Window", "W", "contrast-circle", "Drag to change window and level"),
            (
                "opacity",
                "Opacity",
                "O",
                "vector-square",
                "Drag a rectangle inside an opacity",
            ),
            ("nodule", "Nodule", "N", "selection-ellipse", "Drag a rectangle around a nodule"),
        ]
        for tool, title, key, icon, tip in tools:
            action = add_action(
                menu, title, partial(setattr, self._read.viewport, "tool", tool), key, icon, tip
            )
            action.setCheckable(True)
            action.setChecked(tool == self._read.viewport.tool)
            bar.addAction(group.addAction(action))
        self._need_series += group.actions()
        menu.addSeparator()
        analyst = self._read.analyst
        tip = "Hide the opinion until you have labelled the rectangle"
        self.blind = add_action(
            menu, "Blind mode", lambda: analyst.set_blind(self.blind.isChecked()), "B", "eye-off-outline", tip
        )
        self.blind.setCheckable(True)
        self.blind.setChecked(self._preferences.blind)
        self._need_series.append(self.blind)

    def _add_view_menu(self, menu: QMenu, bar: QToolBar) -> None:
        read, session = self._read, self._read.session
        self.presets = chooser(
            ((f"{name}  ({k})", name) for k, name in enumerate(PRESETS, 1)), "Window preset"
        )
        self.presets.setMinimumContentsLength(11)
        self.presets.setPlaceholderText("Custom")
        self.presets.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.presets.activated.connect(lambda: session.set_window(PRESETS[self.presets.currentData()]))
        bar.addSeparator()
        self._need_series.append(bar.addWidget(self.presets))
        for key, (name, window) in enumerate(PRESETS.items(), 1):
            add_action(menu, f"{name} window", partial(session.set_window, window), str(key))
        menu.addSeparator()
        for title, keys, slices in (
            ("Previous slice", "Up", -1),
            ("Next slice", "Down", 1),
            (f"Back {_PAGE_SLICES} slices", "PgUp", -_PAGE_SLICES),
            (f"Forward {_PAGE_SLICES} slices", "PgDown", _PAGE_SLICES),
            ("First slice", "Home", -(10**6)),
            ("Last slice", "End", 10**6),
        ):
            add_action(menu, title, partial(session.step, slices), keys)
        menu.addSeparator()
        for title, keys, step in (("Previous patient", ",", -1), ("Next patient", ".", 1)):
            add_action(menu, title, partial(self._step_patient, step), keys)
        menu.addSeparator()
        add_action(menu, "Zoom in", partial(read.viewport.zoom, 1.25), ["+", "="])
        add_action(menu, "Zoom out", partial(read.viewport.zoom, 0.8), "-")
        fit = add_action(
            menu, "Fit", read.viewport.reset_view, "F", "fit-to-screen-outline", "Undo zoom and pan"
        )
        bar.addAction(fit)
        add_action(menu, "Maximise the image", read.toggle_panels, "M")
        self._need_series += menu.actions()

    def _add_edit_menu(self, menu: QMenu, bar: QToolBar) -> None:
        read, session = self._read, self._read.session
        self.undo = add_action(menu, "Undo", session.undo, "Ctrl+Z", "undo")
        self.redo = add_action(menu, "Redo", session.redo, ["Ctrl+Shift+Z", "Ctrl+Y"], "redo")
        menu.addSeparator()
        self._need_series += [
            add_action(menu, "Previous finding", partial(self._step_finding, -1), "["),
            add_action(menu, "Next finding", partial(self._step_finding, 1), "]"),
        ]
        delete = add_action(
            menu, "Delete finding", session.delete_selected, ["Del", "Ctrl+Backspace"], "delete-outline"
        )
        self._need_finding += [
            delete,
            add_action(menu, "Label finding", read.findings.edit_label, "L"),
            add_action(menu, "Repeat the last label", session.repeat_label, "Shift+L"),
            add_action(menu, "Add a note", read.findings.note.setFocus, "T"),
            add_action(menu, "Switch between opacity and nodule", session.switch_kind, "K"),
            add_action(menu, "Copy features", read.texture.copy_features, QKeySequence.StandardKey.Copy),
        ]
        nudges = menu.addMenu("Nudge by a pixel")
        for resize in (False, True):
            for arrow, way in _ARROWS.items():
                title, keys = (
                    (_RESIZES[arrow], f"Ctrl+{arrow}")
                    if resize
                    else (f"Move {arrow.lower()}", f"Shift+{arrow}")
                )
                self._need_finding.append(add_action(nudges, title, partial(self._nudge, *way, resize), keys))
        bar.addSeparator()
        for action, text in ((self.undo, "Undo"), (self.redo, "Redo"), (delete, "Delete")):
            action.setIconText(text)
            bar.addAction(action)
        bar.addSeparator()
        self.blind.setIconText("Blind")
        bar.addAction(self.blind)

    def _step_patient(self, step: int) -> None:
        self._read.said.emit(self._read.opener.step_patient(step))

    def _step_finding(self, step: int) -> None:
        self._read.session.select_next(step)
        self._read.viewport.reveal_selected()

    def _nudge(self, right: int, down: int, resize: bool) -> None:
        dx, dy = self._read.viewport.camera.image_step(right, down)
        if resize:
            dx, dy = abs(dx) * (right + down), abs(dy) * (right + down)
        self._read.session.nudge(dx, dy, resize)

    def _refresh(self) -> None:
        session = self._read.session
        for action in self._need_series:
            action.setEnabled(self._active and session.series is not None)
        for action in self._need_finding:
            action.setEnabled(self._active and session.selected is not None)
        for action, verb, title in (
            (self.undo, "Undo", session.findings.undo_title),
            (self.redo, "Redo", session.findings.redo_title),
        ):
            action.setEnabled(self._active and bool(title))
            action.setText(f"{verb} {title}".strip())

    def _show_preset(self) -> None:
        window = self._read.session.window
        self.presets.setCurrentIndex(
            next((k for k, preset in enumerate(PRESETS.values()) if preset == window), -1)
        )
