"""The View, Image and Go menus, and their controls on the toolbar."""

from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QToolBar

from viewer.imaging.slabs import MODES, THICKNESSES_MM, Mode, Slab
from viewer.ui.actions import add_action, add_choices, add_toggle
from viewer.ui.identifiers import Identifiers
from viewer.ui.preferences import MAX_PRESETS, Layout, Preferences, Preset
from viewer.ui.read.presets_dialog import PresetsDialog
from viewer.ui.read.workspace import ReadWorkspace
from viewer.ui.widgets import chooser, fill

_PAGE_SLICES = 10
_CINE_RATES = (5, 10, 15, 25, 40)
_LAYOUTS: dict[Layout, tuple[str, str, str]] = {
    "single": ("One view", "F2", "square-outline"),
    "planes": ("Three planes", "F3", "view-dashboard-outline"),
    "compare": ("Compare two series", "F4", "compare"),
}


class ViewCommands:
    """`actions` holds those that need an open series."""

    def __init__(
        self, read: ReadWorkspace, preferences: Preferences, menus: dict[str, QMenu], bar: QToolBar
    ) -> None:
        self._read, self._desk, self._views, self._preferences = read, read.desk, read.views, preferences
        self.actions: list[QAction] = []
        self._add_display(menus["Image"], bar)
        self._add_moving(menus["Go"])
        self._add_layouts(menus["View"], bar)
        for menu in ("Image", "Go", "View"):
            self.actions += menus[menu].actions()
        menus["View"].addSeparator()
        hide = add_toggle(menus["View"], "Hide identifiers", read.hide_identifiers, "H", "incognito")
        hide.setChecked(Identifiers.hidden)
        bar.addAction(hide)
        self._desk.display_changed.connect(self._show_display)
        self._views.arranged.connect(self._show_layout)
        self._views.cine_changed.connect(lambda: self._cine.setChecked(self._views.cine.isActive()))
        self._show_presets()
        self._show_layout()

    def _add_display(self, menu: QMenu, bar: QToolBar) -> None:
        self.presets = chooser(tip="Window preset")
        self.presets.setPlaceholderText("Custom")
        self.presets.activated.connect(lambda: self._use_preset(self.presets.currentData()))
        self._preset_actions = [
            add_action(menu, "", partial(self._use_preset, k), str(k + 1)) for k in range(MAX_PRESETS)
        ]
        add_action(menu, "Edit window presets…", self._edit_presets)
        self._invert = add_toggle(menu, "Invert", lambda on: self._desk.session.set_inverted(on), "I")
        menu.addSeparator()
        modes = [("Single slice", ""), *((mode, mode) for mode in MODES)]
        self.slab = chooser(modes, "A slab through the slices (S switches MIP on and off)")
        self.slab.setMinimumContentsLength(8)
        self.slab.activated.connect(lambda: self._use_slab(self.slab.currentData() or None))
        add_action(
            menu,
            "Slab on or off",
            lambda: self._use_slab(None if self._desk.session.slab else self._preferences.slab.mode),
            "S",
        )
        self._modes = add_choices(menu.addMenu("Slab"), modes, lambda mode: self._use_slab(mode or None))
        thicknesses = [(f"{mm} mm", mm) for mm in THICKNESSES_MM]
        self._thicknesses = add_choices(menu.addMenu("Slab thickness"), thicknesses, self._use_thickness)
        self.thickness = chooser(thicknesses, "Slab thickness")
        self.thickness.setMinimumContentsLength(4)
        self.thickness.activated.connect(lambda: self._use_thickness(self.thickness.currentData()))
        menu.addSeparator()
        add_action(menu, "Zoom in", self._zoom_in, ["+", "="])
        add_action(menu, "Zoom out", lambda: self._views.current.zoom(0.8), "-")
        add_action(menu, "Fit", lambda: self._views.current.reset_view(), "F")
        bar.addSeparator()
        for box in (self.presets, self.slab, self.thickness):
            box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.actions.append(bar.addWidget(box))

    def _add_moving(self, menu: QMenu) -> None:
        for title, keys, slices in (
            ("Previous slice", "Up", -1),
            ("Next slice", "Down", 1),
            (f"Back {_PAGE_SLICES} slices", "PgUp", -_PAGE_SLICES),
            (f"Forward {_PAGE_SLICES} slices", "PgDown", _PAGE_SLICES),
            ("First slice", "Home", -(10**6)),
            ("Last slice", "End", 10**6),
        ):
            add_action(menu, title, partial(self._step, slices), keys)
        menu.addSeparator()
        self._cine = add_toggle(menu, "Cine", lambda _: self._views.toggle_cine(), "Space", "play-outline")
        rates = add_choices(
            menu.addMenu("Cine speed"), [(f"{n} slices a second", n) for n in _CINE_RATES], self._use_rate
        )
        _tick(rates, self._preferences.cine_rate)
        self._use_rate(self._preferences.cine_rate)
        menu.addSeparator()
        for title, keys, step in (("Previous patient", ",", -1), ("Next patient", ".", 1)):
            add_action(menu, title, partial(self._step_patient, step), keys)

    def _add_layouts(self, menu: QMenu, bar: QToolBar) -> None:
        bar.addSeparator()
        self._layouts = QActionGroup(menu)
        for layout, (title, key, icon) in _LAYOUTS.items():
            action = add_toggle(menu, title, partial(self._use_layout, layout), key, icon)
            action.setData(layout)
            bar.addAction(self._layouts.addAction(action))
        bar.addAction(self._cine)
        add_action(menu, "Maximise the view", self._views.toggle_maximised, "M")
        self._panels = add_toggle(
            menu, "Second opinion and texture", self._read.show_analysis_panels, "P", "dock-right"
        )
        bar.addAction(self._panels)
        menu.addSeparator()
        comparison = self._views.comparison
        add_action(menu, "Link or unlink the two series", comparison.toggle_link, "U")
        add_action(menu, "Align them again", comparison.align)

    def _zoom_in(self) -> None:
        """On the selected finding if it is in view: most lie far from the middle."""
        view, viewport, session = self._views.current, self._views.viewport, self._desk.session
        rect = (
            session.mark.rect
            if session.mark
            else viewport.nodule and viewport.nodule.bounds_on(session.index)
        )
        if rect and view is viewport and view.camera.to_screen(rect).intersects(view.rect()):
            view.camera.look_at(QRectF(*rect).center(), view.camera.pixels_per_mm)
        view.zoom(1.25)

    def _step(self, slices: int) -> None:
        self._views.current.step(slices)

    def _step_patient(self, step: int) -> None:
        self._read.said.emit(self._read.opener.step_patient(step))

    def _use_layout(self, layout: Layout, _: bool) -> None:
        self._read.set_layout(layout)

    def _use_rate(self, rate: int) -> None:
        self._preferences.cine_rate = rate
        self._views.cine.setInterval(round(1000 / max(rate, 1)))

    def _use_preset(self, index: int) -> None:
        self._desk.session.set_window(self._preferences.presets[index][1])

    def _use_slab(self, mode: Mode | None) -> None:
        if mode:
            self._preferences.slab = self._preferences.slab._replace(mode=mode)
        self._desk.session.set_slab(self._preferences.slab if mode else None)
        if mode and self._desk.session.slab is None:
            self._read.said.emit("A slab needs slices with positions and a pixel size.")

    def _use_thickness(self, millimetres: int) -> None:
        self._preferences.slab = Slab(self._preferences.slab.mode, millimetres)
        self._use_slab(self._preferences.slab.mode)

    def _edit_presets(self) -> None:
        def keep(presets: list[Preset]) -> None:
            self._preferences.presets = presets
            self._preferences.save()
            self._show_presets()

        PresetsDialog(self._read, self._preferences.presets, self._desk.session.window, keep).open()

    def _show_presets(self) -> None:
        named = {k: name for k, (name, _) in enumerate(self._preferences.presets[:MAX_PRESETS]) if name}
        fill(self.presets, ((f"{name} ({k + 1})", k) for k, name in named.items()))
        for k, action in enumerate(self._preset_actions):
            action.setVisible(k in named)
            action.setText(f"{named[k].replace('&', '&&')} window" if k in named else "")
        self._show_display()

    def _show_display(self) -> None:
        session, usual = self._desk.session, self._preferences.slab
        matching = (
            k
            for k, (name, window) in enumerate(self._preferences.presets)
            if name and window == session.window
        )
        self.presets.setCurrentIndex(self.presets.findData(next(matching, -1)))
        self._invert.setChecked(session.inverted)
        mode, thickness = session.slab or ("", usual.thickness_mm)
        for box, group, value in (
            (self.slab, self._modes, mode),
            (self.thickness, self._thicknesses, round(thickness)),
        ):
            box.setCurrentIndex(box.findData(value))
            _tick(group, value)

    def _show_layout(self) -> None:
        _tick(self._layouts, self._views.arrangement)
        self._panels.setChecked(self._read.wants_analysis_panels)


def _tick(group: QActionGroup, value: object) -> None:
    for action in group.actions():
        action.setChecked(action.data() == value)
