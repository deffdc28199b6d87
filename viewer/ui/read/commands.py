"""The Read workspace's File, Edit and Tools menus, with their keys and toolbar buttons."""

from functools import partial

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QToolBar

from viewer.imaging.marks import RECTANGLE_KINDS
from viewer.opinion.vgg16_weights import DOWNLOAD_MB
from viewer.ui.actions import WIDE_WINDOW, add_action, add_drop_down, add_toggle, with_caption
from viewer.ui.identifiers import shown
from viewer.ui.preferences import Preferences
from viewer.ui.read.desk import Tool
from viewer.ui.read.report_commands import ReportCommands
from viewer.ui.read.view_commands import ViewCommands
from viewer.ui.read.workspace import ReadWorkspace

_ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
_RESIZES = {"Left": "Narrower", "Right": "Wider", "Up": "Shorter", "Down": "Taller"}
# Tool: its title, key, icon and tip.
_TOOLS: dict[Tool, tuple[str, str, str, str]] = {
    "window": ("Window", "W", "contrast-circle", "Drag to change window and level, or to adjust a finding"),
    "opacity": ("Opacity", "O", "vector-square", "Drag a rectangle inside an opacity"),
    "nodule": ("Nodule", "N", "selection-ellipse", "Drag a rectangle around a nodule"),
    "brush": (
        "Correct an outline",
        "D",
        "brush",
        "Brush: start inside a nodule's outline to add, outside to erase",
    ),
    "ruler": ("Ruler", "R", "ruler", "Ruler"),
    "axes": ("Long and short axis", "A", "arrow-all", "Drag the long axis, then adjust the short one"),
    "ellipse": ("Ellipse", "E", "ellipse-outline", "Ellipse with HU statistics"),
    "crosshair": ("Crosshair", "C", "crosshairs", "Crosshair: point at a place to see it in all planes"),
}


class ReadCommands:
    def __init__(
        self, read: ReadWorkspace, preferences: Preferences, menus: dict[str, QMenu], bar: QToolBar
    ) -> None:
        self._read, self._desk, self._preferences = read, read.desk, preferences
        self._need_series: list[QAction] = []
        self._need_finding: list[QAction] = []
        self._describing: list[QAction] = []
        self._active = True
        self._add_file_menu(menus["File"], bar)
        self._add_tools(menus["Tools"], bar)
        self.view = ViewCommands(read, preferences, menus, bar)
        self._need_series += self.view.actions
        self._add_edit_menu(menus["Edit"], bar)
        bar.addSeparator()
        reports = [*self.reports.actions, self.reports.options.menuAction()]
        self._need_series.append(add_drop_down(bar, "Report", "file-document-outline", reports))
        for signal in (
            self._desk.series_changed,
            self._desk.findings_changed,
            self._desk.selection_changed,
            read.currentChanged,
        ):
            signal.connect(self._refresh)
        self._desk.tool_changed.connect(lambda: self._tools[self._desk.tool].setChecked(True))
        self._refresh()

    def set_active(self, active: bool) -> None:
        """Keys such as Delete must not reach findings that are out of sight."""
        self._active = active
        self._refresh()

    def _add_file_menu(self, menu: QMenu, bar: QToolBar) -> None:
        read = self._read
        with_caption(
            bar,
            add_action(menu, "Open a folder or CD…", read.browse_folder, "Ctrl+O", "folder-open-outline"),
            "Open",
        )
        add_action(menu, "Open files…", read.browse_files, "Ctrl+Shift+O")
        with_caption(
            bar,
            add_action(menu, "Browse patients", read.toggle_browser, "Ctrl+B", "account-search-outline"),
            "Browse",
        )
        recent = menu.addMenu("Open recent")
        recent.aboutToShow.connect(lambda: self._list_recent(recent))
        add_action(menu, "Open the demo phantom", read.opener.open_demo)
        menu.addSeparator()
        add_action(menu, "Import ROI table…", read.exchange.import_table, "Ctrl+I")
        export = add_action(
            menu, "Export this series' findings…", partial(read.exchange.export_table, False), "Ctrl+E"
        )
        add_action(menu, "Export all findings…", partial(read.exchange.export_table, True))
        picture = add_action(
            menu,
            "Save the view as a picture…",
            lambda: read.exchange.save_picture(read.views.picture()),
            "Ctrl+S",
        )
        self.reports = ReportCommands(menu, read)
        menu.addSeparator()
        add_action(menu, "Open a model file…", read.opinion.browse)
        vgg = menu.addMenu("VGG16 weights")
        add_action(vgg, f"Download ({DOWNLOAD_MB} MB)", partial(read.exchange.install_vgg16, False))
        add_action(vgg, "Take from a folder…", partial(read.exchange.install_vgg16, True))
        self._need_series += [export, picture, *self.reports.actions]

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for entry in self._preferences.recent:
            add_action(
                menu, shown(entry.title).replace("&", "&&"), partial(self._read.opener.open, entry.paths)
            )
        menu.addSeparator()
        add_action(menu, "Clear the list", self._clear_recent).setEnabled(bool(self._preferences.recent))

    def _clear_recent(self) -> None:
        self._preferences.recent = []
        self._preferences.save()
        self._read.welcome.refresh()

    def _add_tools(self, menu: QMenu, bar: QToolBar) -> None:
        bar.addSeparator()
        group, self._tools = QActionGroup(menu), {}
        for tool, (title, *looks) in _TOOLS.items():
            self._tools[tool] = action = group.addAction(
                add_toggle(menu, title, partial(self._use_tool, tool), *looks)
            )
            action.setChecked(tool == self._desk.tool)
            # The brush's button is in the nodule's panel.
            if tool != "brush":
                with_caption(bar, action, tool.capitalize(), 0 if tool in RECTANGLE_KINDS else WIDE_WINDOW)
        menu.addSeparator()
        read, finder = self._read, self._read.finder
        tip = "Find opacities; again, hide or show them"
        with_caption(
            bar, add_action(menu, "Find opacities", read.find_opacities, "G", "lungs", tip), "Find", 0
        )
        add_action(menu, "Next suggestion", partial(finder.step, 1), "J")
        add_action(menu, "Previous suggestion", partial(finder.step, -1), "Shift+J")
        add_action(menu, "Accept the suggestion, or confirm the nodule", read.say_yes, "Y")
        add_action(menu, "Reject the suggestion", finder.reject, "X")
        add_action(menu, "Texture map on or off", read.maps.toggle, "V")
        menu.addSeparator()
        tip = "Blind mode: hide the finder's words, and the opinion until you have labelled the rectangle"
        self.blind = add_toggle(menu, "Blind mode", self._set_blind, "B", "eye-off-outline", tip)
        self.blind.setChecked(self._preferences.blind)
        finder.set_blind(self._preferences.blind)
        self._need_series += menu.actions()

    def _set_blind(self, blind: bool) -> None:
        self._read.analyst.set_blind(blind)
        self._read.finder.set_blind(blind)

    def _use_tool(self, tool: Tool, _: bool) -> None:
        self._desk.set_tool(tool)

    def _add_edit_menu(self, menu: QMenu, bar: QToolBar) -> None:
        read, desk = self._read, self._desk
        self.undo = add_action(menu, "Undo", lambda: desk.session.undo(), "Ctrl+Z", "undo")
        self.redo = add_action(menu, "Redo", lambda: desk.session.redo(), ["Ctrl+Shift+Z", "Ctrl+Y"], "redo")
        menu.addSeparator()
        self._need_series += [
            add_action(
                menu,
                "Copy the view",
                lambda: read.exchange.copy_picture(read.views.picture()),
                "Ctrl+Shift+C",
            ),
            add_action(menu, "Previous finding", partial(self._step_finding, -1), "["),
            add_action(menu, "Next finding", partial(self._step_finding, 1), "]"),
        ]
        delete = add_action(
            menu,
            "Delete finding",
            lambda: desk.session.delete_selected(),
            ["Del", "Ctrl+Backspace"],
        )
        self._describing += [
            add_action(menu, "Label finding", read.edit_label, "L"),
            add_action(menu, "Repeat the last label", read.repeat_label, "Shift+L"),
            add_action(menu, "Add a note", read.edit_note, "T"),
        ]
        self._need_finding += [
            delete,
            add_action(menu, "Switch between opacity and nodule", lambda: desk.session.switch_kind(), "K"),
            add_action(menu, "Link or unlink the nodule across scans", read.nodule.follow_up.toggle_link),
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
        bar.addAction(self.blind)
        bar.addSeparator()
        bar.addActions([self.undo, self.redo])

    def _step_finding(self, step: int) -> None:
        self._desk.session.select_next(step)
        self._read.viewport.reveal_selected()

    def _nudge(self, right: int, down: int, resize: bool) -> None:
        dx, dy = self._read.viewport.camera.image_step(right, down)
        if resize:
            dx, dy = abs(dx) * (right + down), abs(dy) * (right + down)
        self._desk.session.nudge(dx, dy, resize)

    def _refresh(self) -> None:
        session, active = self._desk.session, self._active and self._read.is_reading
        for action in self._need_series:
            action.setEnabled(active)
        for action in self._need_finding:
            action.setEnabled(active and session.selected is not None)
        can_describe = session.selected is not None or self._read.finder.just_accepted is not None
        for action in self._describing:
            action.setEnabled(active and can_describe)
        for action, verb, title in (
            (self.undo, "Undo", session.findings.undo_title),
            (self.redo, "Redo", session.findings.redo_title),
        ):
            action.setEnabled(active and bool(title))
            action.setText(f"{verb} {title}".strip())
