"""What the cohort holds: counts by class and patient, rows left out, and a gallery."""

from PySide6.QtCore import Qt

from viewer.learning import cohort_tables
from viewer.learning.summary import cohort_summary
from viewer.learning.table import Table
from viewer.ui.gallery import Gallery
from viewer.ui.study.boxes import TableBox
from viewer.ui.study.page import Page
from viewer.ui.study.state import StudyState
from viewer.ui.widgets import button, column, framed, label, row

_NO_IMAGES = (
    "This cohort is a table of features without its images, so there are no thumbnails.\n\n"
    "Press Run study to see how it validates. To study your own scans, label rectangles in Read and choose "
    "“My findings”, or open an ROI table."
)


class CohortPage(Page):
    def __init__(self, state: StudyState) -> None:
        super().__init__(state)
        state.cohort_changed.connect(self.outdate)
        self.summary = label(wrap=True)
        self.classes, self.patients = TableBox("Classes", "classes"), TableBox("Patients", "patients")
        self.unused = TableBox("Rows not used", "rows-not-used")
        self.gallery, self._no_images = Gallery(state.tasks), label(_NO_IMAGES, "muted", wrap=True)
        self._no_images.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._show_all = button("Show all", self._filter, "small")
        self._counts = framed(column(self.classes, (self.patients, 1)))
        self._counts.setFixedWidth(320)
        right = column(
            row(label("Gallery", "heading"), None, self._show_all),
            (self.gallery, 1),
            (self._no_images, 1),
            self.unused,
        )
        self.setLayout(column(self.summary, (row(self._counts, (right, 1), spacing=14), 1), margin=10))
        self.gallery.opened.connect(state.roi_asked)
        for part in (self._counts, self._no_images, self._show_all, self.unused):
            part.hide()
        self.classes.picked.connect(lambda at, _: self._filter(label=at))
        self.patients.picked.connect(lambda at, _: self._filter(patient=at))

    def refresh(self) -> None:
        if cohort := self.state.cohort:
            makers = cohort_tables.class_table, cohort_tables.patient_table, cohort_tables.unused_table
            self.compute(
                lambda _: (cohort_summary(cohort), [make(cohort) for make in makers]),
                lambda outcome: self._show(*outcome),
            )
        else:
            self._show(self.state.problem, [Table([])] * 3)

    def _show(self, summary: str, tables: list[Table]) -> None:
        cohort = self.state.cohort
        self.summary.setText(summary)
        self.summary.setStyleSheet("" if cohort else "font-size: 15px; padding: 12px 0")
        for box, table in zip((self.classes, self.patients, self.unused), tables, strict=True):
            box.show_table(table)
        self.classes.fit_rows(6)
        self.unused.fit_rows(4)
        self.unused.setVisible(self.unused.model.rowCount() > 0)
        self._counts.setVisible(cohort is not None)
        self._filter()

    def _filter(self, label: int | None = None, patient: int | None = None) -> None:
        """Without a cohort yet, as when only one class is labelled, every measured ROI is shown."""
        cohort, measurement = self.state.cohort, self.state.measurement
        if cohort:
            entries = [
                (sample, cohort.classes[own_label])
                for sample, own_label, own_patient in zip(
                    cohort.samples, cohort.labels.tolist(), cohort.patients.tolist(), strict=True
                )
                if label in (None, own_label) and patient in (None, own_patient)
            ]
        else:
            entries = [
                (s, s.cell("label") or "unlabelled") for s in (measurement.samples if measurement else [])
            ]
        pictured = [entry for entry in entries if entry[0].source]
        self.gallery.listed.load(pictured)
        self.gallery.setVisible(bool(pictured) or cohort is None)
        self._no_images.setVisible(self.gallery.isHidden())
        self._show_all.setVisible(label is not None or patient is not None)
