"""The Read workspace: its parts, and the wiring between them."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFileDialog, QScrollBar, QSplitter, QStackedWidget

from viewer.errors import InputError
from viewer.findings.finding import Change, Finding
from viewer.findings.store import Store
from viewer.findings.table import export_findings, not_yet_saved, read_findings
from viewer.imaging.dicom_frames import Frame
from viewer.imaging.image import Image
from viewer.ui.notice_bar import Notice, NoticeBar
from viewer.ui.preferences import Preferences
from viewer.ui.read.analyst import Analyst
from viewer.ui.read.findings_panel import FindingsPanel
from viewer.ui.read.opener import Opener
from viewer.ui.read.opinion_panel import OpinionPanel
from viewer.ui.read.session import Session
from viewer.ui.read.texture_panel import TexturePanel
from viewer.ui.read.viewport import Viewport
from viewer.ui.read.welcome import Welcome
from viewer.ui.tasks import Tasks
from viewer.ui.widgets import ask_open, ask_save, counted, framed, row


class ReadWorkspace(QStackedWidget):
    # A passing remark for the status bar.
    said = Signal(str)

    def __init__(self, store: Store, tasks: Tasks, notices: NoticeBar, preferences: Preferences) -> None:
        super().__init__()
        self._tasks, self._notices = tasks, notices
        self.session = session = Session(store, self)
        self.opener = opener = Opener(session, tasks, notices, preferences, self)
        self.viewport = Viewport(session)
        self.analyst = analyst = Analyst(session, tasks, preferences, self)
        self.slider = QScrollBar(Qt.Orientation.Vertical)
        self.slider.setObjectName("slices")
        self.findings = FindingsPanel(session, opener, analyst)
        self.opinion, self.texture = OpinionPanel(session, analyst), TexturePanel(session, analyst)
        self.welcome = Welcome(
            preferences, opener.open, self.browse_folder, self.browse_files, opener.open_demo
        )
        self._splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        for part in (
            self.findings,
            framed(row((self.viewport, 1), self.slider, spacing=0)),
            self.opinion,
            self.texture,
        ):
            self._splitter.addWidget(part)
        self._splitter.setStretchFactor(1, 1)
        self._reader_sized_panels = False
        self.addWidget(self.welcome)
        self.addWidget(self._splitter)
        self._splitter.splitterMoved.connect(lambda: setattr(self, "_reader_sized_panels", True))
        self.slider.valueChanged.connect(lambda value: session.go_to(self._flip(value)))
        self.viewport.double_clicked.connect(self.toggle_panels)
        self.findings.picked.connect(self.viewport.reveal_selected)
        self.findings.finished_typing.connect(self.viewport.setFocus)
        session.series_changed.connect(self._show_series)
        session.slice_changed.connect(self._move_slider)
        self.opinion.prior.editingFinished.connect(self.viewport.setFocus)
        self.opinion.prior.valueChanged.connect(lambda: self.viewport.setFocus())
        session.said.connect(self.said)
        session.failed.connect(notices.post_error)
        opener.previewed.connect(self._show_preview)
        opener.settled.connect(analyst.start)
        analyst.failed.connect(notices.post_error)
        analyst.updated.connect(self._show_analysis)

    def browse_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open a folder of DICOM files"):
            self.opener.open([Path(name)])

    def browse_files(self) -> None:
        if names := QFileDialog.getOpenFileNames(self, "Open DICOM files")[0]:
            self.opener.open([Path(name) for name in names])

    def toggle_panels(self) -> None:
        shown = self.findings.isHidden()
        for panel in (self.findings, self.opinion, self.texture):
            panel.setVisible(shown)

    def export_table(self, everything: bool) -> None:
        try:
            findings = self.session.store.everything() if everything else self.session.findings_to_export()
            if not findings:
                raise InputError("There are no findings to export.")
            if path := ask_save(self, "Export findings as an ROI table", "findings.csv", "CSV table (*.csv)"):
                export_findings(findings, path, self.session.store.diagnoses())
                self.said.emit(f"Exported {counted(len(findings), 'finding')} to {path}")
        except InputError as error:
            self._notices.post_error(str(error))

    def import_table(self, path: Path | None = None) -> None:
        if table := path or ask_open(self, "Import an ROI table"):
            places = self.session.places()
            self._tasks.start(lambda progress: read_findings(table, places, progress), self._take_imported)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if not self._reader_sized_panels:
            width = self.width()
            left, opinion, texture = (round(share * width) for share in (0.125, 0.185, 0.2))
            left, opinion, texture = min(left, 280), min(max(opinion, 290), 420), min(max(texture, 296), 440)
            self._splitter.setSizes([left, width - left - opinion - texture, opinion, texture])

    def _take_imported(self, outcome: tuple[list[Finding], list[str]]) -> None:
        findings, failures = outcome
        fresh = not_yet_saved(findings, self.session.store)
        if fresh and not self.session.commit("import", [Change(None, finding) for finding in fresh]):
            return
        parts = [f"Imported {counted(len(fresh), 'finding')}."]
        if len(fresh) < len(findings):
            parts.append(f"{len(findings) - len(fresh)} were there already.")
        here = [finding for finding in fresh if self.session.findings.get(finding.id)]
        if len(here) < len(fresh):
            parts.append(f"{len(fresh) - len(here)} will show when their series is opened.")
        if failures:
            parts.append(f"{counted(len(failures), 'row')} failed: {failures[0]}.")
        self._notices.post(Notice(" ".join(parts), failures[1:], severe=bool(failures), topic="import"))
        if here:
            self.session.select(here[0])

    def _show_analysis(self) -> None:
        reading, model = self.analyst.reading, self.analyst.model
        self.viewport.model_kind = model.card.kind if model else "opacity"
        self.viewport.show_analysis(self.analyst.in_lung, reading.region if reading else None)

    def _show_preview(self, preview: tuple[Frame, Image] | None) -> None:
        self.viewport.show_preview(preview)
        self.setCurrentIndex(int(preview is not None or self.session.series is not None))

    def _show_series(self) -> None:
        series = self.session.series
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, len(series) - 1 if series else 0)
            self.slider.setPageStep(max(self.slider.maximum() // 14, 1))
        self.setCurrentIndex(int(series is not None))
        self.viewport.setFocus()

    def _flip(self, position: int) -> int:
        """Between a slice's index and the slider, which has the head at the top."""
        series = self.session.series
        return self.slider.maximum() - position if series and series.stack.head_is_last else position

    def _move_slider(self) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setValue(self._flip(self.session.index))
