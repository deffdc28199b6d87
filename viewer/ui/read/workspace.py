"""The Read workspace: its parts, and the wiring between them."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QSplitter, QStackedWidget

from viewer.findings.store import Store
from viewer.imaging.dicom_frames import Frame
from viewer.imaging.image import Image
from viewer.imaging.library import Entry
from viewer.imaging.source import Source
from viewer.ui.identifiers import Identifiers
from viewer.ui.notice_bar import Notice, NoticeBar
from viewer.ui.preferences import Layout, Preferences
from viewer.ui.read.analyst import Analyst
from viewer.ui.read.browser import Browser
from viewer.ui.read.desk import Desk
from viewer.ui.read.details_panel import DetailsPanel
from viewer.ui.read.disease_overlay import DiseaseStrip, opacity_tint
from viewer.ui.read.exchange import Exchange
from viewer.ui.read.finder import Finder
from viewer.ui.read.findings_panel import FindingsPanel
from viewer.ui.read.lungs_panel import LungsPanel, ReviewBar
from viewer.ui.read.map_overlay import MapOverlay
from viewer.ui.read.nodule_analyst import NoduleAnalyst
from viewer.ui.read.nodule_drawing import drawing_of
from viewer.ui.read.nodule_panel import NodulePanel
from viewer.ui.read.opener import Opener
from viewer.ui.read.opinion_panel import OpinionPanel
from viewer.ui.read.reasons_panel import ReasonsPanel
from viewer.ui.read.session import Guest, Session
from viewer.ui.read.stack_list import StackList
from viewer.ui.read.texture_panel import TexturePanel
from viewer.ui.read.viewport import Viewport
from viewer.ui.read.views import Views
from viewer.ui.read.welcome import Welcome
from viewer.ui.tasks import Tasks

# Narrower than this, several views leave no room for the opinion and the texture unless asked.
_WIDE_SCREEN = 2200
_SAVING = "saving"


class ReadWorkspace(QStackedWidget):
    # A passing remark for the status bar.
    said = Signal(str)

    def __init__(self, store: Store, tasks: Tasks, notices: NoticeBar, preferences: Preferences) -> None:
        super().__init__()
        self._notices, self._preferences = notices, preferences
        self.identifiers = Identifiers(self)
        self.identifiers.set_hidden(preferences.hide_identifiers)
        self.desk = desk = Desk(store, self)
        # First, so that the new tool's own hint stays.
        desk.tool_changed.connect(lambda: self.said.emit(""))
        self.opener = opener = Opener(desk, tasks, notices, preferences, self)
        self.views, self.browser = Views(desk, tasks), Browser(tasks)
        self.analyst = analyst = Analyst(desk, tasks, preferences, self)
        self.exchange = Exchange(desk, tasks, notices, self)
        self.findings = FindingsPanel(desk, StackList(desk, opener, tasks), analyst)
        self.finder, self.review = self._add_finder(tasks)
        self.maps = MapOverlay(self.views.viewports, tasks, self)
        self.opinion, self.texture = OpinionPanel(desk, analyst), TexturePanel(desk, analyst, self.maps)
        self.reasons, self.lungs = ReasonsPanel(desk, analyst, tasks), LungsPanel(self.finder)
        self.nodules = NoduleAnalyst(desk, analyst, tasks, self)
        self.nodule = NodulePanel(desk, analyst, self.nodules)
        self.details = DetailsPanel(desk, self.texture, self.nodule, self.reasons, self.lungs)
        self.welcome = Welcome(
            preferences, opener.open, self.browse_folder, self.browse_files, opener.open_demo
        )
        self._splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        for part in (self.findings, self.views, self.opinion, self.details):
            self._splitter.addWidget(part)
        self._splitter.setStretchFactor(1, 1)
        for page in (self.welcome, self._splitter, self.browser):
            self.addWidget(page)
        self._splitter.splitterMoved.connect(self._remember_widths)
        self.views.arranged.connect(self._show_panels)
        self.findings.picked.connect(lambda: self.viewport.reveal_selected())
        for signal in (
            self.findings.finished_typing,
            self.nodule.confirm.finished_typing,
            self.opinion.prior.editingFinished,
            self.opinion.prior.valueChanged,
        ):
            signal.connect(lambda: self.views.current.setFocus())
        for speaker in (*desk.sessions, *self.views.reformats, self.exchange):
            speaker.said.connect(self.said)
        for worker in (*desk.sessions, analyst):
            worker.failed.connect(notices.post_error)
        for session in desk.sessions:
            session.series_changed.connect(self._leave_browser)
            session.not_saved.connect(lambda why: notices.post(Notice(why, severe=True, topic=_SAVING)))
            session.saved.connect(self._take_back_messages)
        self.reasons.case_opened.connect(self._open_case)
        self.browser.left.connect(self._leave_browser)
        self.browser.chosen.connect(self._open_entry)
        opener.previewed.connect(self._show_preview)
        opener.settled.connect(analyst.start)
        analyst.updated.connect(self._show_analysis)
        self.nodules.updated.connect(self._show_nodule)
        for signal in (desk.tool_changed, desk.selection_changed):
            signal.connect(self._fit_panels_to_the_work)
        # A comparison is of two chosen series, so a new run starts with one view.
        self.set_layout("single" if preferences.layout == "compare" else preferences.layout)

    @property
    def session(self) -> Session:
        return self.desk.session

    @property
    def viewport(self) -> Viewport:
        return self.views.viewport

    @property
    def is_reading(self) -> bool:
        return self.currentWidget() is self._splitter

    @property
    def wants_analysis_panels(self) -> bool:
        layout = self.views.arrangement
        return self._preferences.analysis_panels.get(
            layout, layout == "single" or self.width() >= _WIDE_SCREEN
        )

    def say_yes(self) -> None:
        """To the suggestion on offer, or else to the selected nodule's size and type."""
        if self.finder.current is not None:
            self.finder.accept()
        else:
            self.nodule.confirm.toggle()

    def edit_label(self) -> None:
        self._return_to_accepted()
        self.findings.edit_label()

    def repeat_label(self) -> None:
        self._return_to_accepted()
        self.session.repeat_label()

    def edit_note(self) -> None:
        self._return_to_accepted()
        self.findings.note.setFocus()

    def find_opacities(self) -> None:
        self.details.setCurrentWidget(self.lungs)
        self.finder.find()

    def browse_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open a folder"):
            self.opener.open([Path(name)])

    def browse_files(self) -> None:
        if names := QFileDialog.getOpenFileNames(self, "Open DICOM files, a zip, NIfTI or pictures")[0]:
            self.opener.open([Path(name) for name in names])

    def toggle_browser(self) -> None:
        if self.browser.isVisible():
            self._leave_browser()
        else:
            self.browser.compare.setVisible(
                self.session.series is not None or self.desk.other.series is not None
            )
            self.setCurrentWidget(self.browser)

    def set_layout(self, layout: Layout, find_partner: bool = True) -> None:
        self._preferences.layout = layout
        self.views.set_layout(layout)
        if layout == "planes" or self.desk.tool == "crosshair":
            self.desk.set_tool("crosshair" if layout == "planes" else "window")
        if layout == "planes":
            self.viewport.reveal_selected()
        if layout == "compare" and find_partner:
            self.opener.open_partner()
        elif layout != "compare":
            # Out of sight, it could return later beside another patient.
            self.opener.close_series(self.desk.other)

    def show_analysis_panels(self, shown: bool) -> None:
        chosen, layout = self._preferences.analysis_panels, self.views.arrangement
        chosen.pop(layout, None)
        # Back at the default, the nodule's panel again shows when it is needed.
        if shown != self.wants_analysis_panels:
            chosen[layout] = shown
        self._show_panels()

    def hide_identifiers(self, hidden: bool) -> None:
        self._preferences.hide_identifiers = hidden
        self.identifiers.set_hidden(hidden)
        # Messages name files.
        self._notices.clear()
        self.views.redraw()
        self.nodule.follow_up.refresh()
        self.browser.search.clear()
        self.browser.refresh()
        self.welcome.refresh()
        self.window().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._show_panels()

    def _take_back_messages(self) -> None:
        """What was said of an earlier change would be read as about this one."""
        self._notices.withdraw(_SAVING)
        self.said.emit("")

    def _return_to_accepted(self) -> None:
        """Accepting moves on at once, but the words that follow are for what was accepted."""
        if (at := self.finder.just_accepted) is not None:
            self.finder.visit(at)

    def _add_finder(self, tasks: Tasks) -> tuple[Finder, ReviewBar]:
        finder = Finder(self.desk, tasks, self)
        self.views.parts.insertWidget(1, review := ReviewBar(finder))
        for viewport in self.views.viewports:
            frame = self.views.frames[viewport]
            frame.parts.insertWidget(1, DiseaseStrip(finder, viewport, frame.slider))
            viewport.tints.append(partial(opacity_tint, finder))
        finder.surveyed.connect(self.views.redraw)
        finder.visited.connect(lambda: self.viewport.reveal_selected())
        return finder, review

    def _open_case(self, source: Source, guest: Guest) -> None:
        """Beside the scan that is being read, which stays open. Another patient's slices are not linked to it."""
        self.set_layout("compare", find_partner=False)
        self.opener.open_roi(source, guest, self.desk.other, self.views.comparison.toggle_link)

    def _show_panels(self) -> None:
        self.findings.setVisible(not self.views.maximised)
        self.opinion.setVisible(self.wants_analysis_panels and not self.views.maximised)
        # Growth is read while comparing, where there is seldom room for both panels.
        selected = self.session.selected
        on_nodules = self.desk.tool in ("nodule", "brush") or bool(selected and selected.kind == "nodule")
        on_nodules |= self.details.currentWidget() is self.reasons
        is_needed = on_nodules and self.views.arrangement not in self._preferences.analysis_panels
        self.details.setVisible((self.wants_analysis_panels or is_needed) and not self.views.maximised)
        width = self.width()
        left, opinion, texture = self._preferences.panel_widths or (
            min(max(round(0.125 * width), 190), 280),
            min(max(round(0.185 * width), 290), 420),
            min(max(round(0.2 * width), 296), 440),
        )
        taken = opinion * (not self.opinion.isHidden()) + texture * (not self.details.isHidden())
        self._splitter.setSizes([left, width - left - taken, opinion, texture])

    def _fit_panels_to_the_work(self) -> None:
        """Never under a drag, which would move the picture."""
        if not self.wants_analysis_panels and not QApplication.mouseButtons():
            self._show_panels()

    def _remember_widths(self) -> None:
        left, _, opinion, texture = self._splitter.sizes()
        before = self._preferences.panel_widths or (left, self.opinion.width(), self.details.width())
        self._preferences.panel_widths = left, opinion or before[1], texture or before[2]

    def _open_entry(self, entry: Entry, beside: bool) -> None:
        beside = beside and self.session.series is not None
        if beside:
            self.set_layout("compare", find_partner=False)
        self.opener.open(entry.folders, entry.key, self.desk.other if beside else None)

    def _leave_browser(self) -> None:
        anything_open = any(session.series for session in self.desk.sessions)
        self.setCurrentWidget(self._splitter if anything_open else self.welcome)
        self.viewport.setFocus()

    def _show_analysis(self) -> None:
        reading = None if self.analyst.asks_slice else self.analyst.reading
        self.desk.usual_kind = self.analyst.usual_kind
        # In blind mode the shares are named by their HU, not as ground glass or consolidation.
        names_shares = self.analyst.in_lung and not self.analyst.blinded
        self.viewport.show_analysis(names_shares, reading.region if reading else None)

    def _show_nodule(self) -> None:
        self.viewport.show_nodule(drawing_of(self.nodules))

    def _show_preview(self, preview: tuple[Frame, Image] | None) -> None:
        self.viewport.show_preview(preview)
        if preview:
            self.setCurrentWidget(self._splitter)
        elif self.is_reading:
            self._leave_browser()
