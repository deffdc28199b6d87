"""The cohort being studied and its results. Long steps run as tasks; newer ones supersede them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from viewer.arrays import Values
from viewer.errors import InputError
from viewer.findings.store import Store
from viewer.findings.table import cohort_sheet
from viewer.imaging.marks import Method
from viewer.imaging.sheet import Sheet
from viewer.learning import sources
from viewer.learning.cohort import Cohort, Selection, select_cohort
from viewer.learning.description import Description
from viewer.learning.diagnoses import match_summary, read_diagnoses, with_diagnoses
from viewer.learning.measurement import Measurement
from viewer.learning.presets import Preset
from viewer.learning.relieff import relieff_runs
from viewer.learning.settings import Settings
from viewer.learning.study import Key, Study, run_study
from viewer.opinion.functions import Function
from viewer.progress import Progress
from viewer.ui.tasks import Task, Tasks

T = TypeVar("T")

FINDINGS, EXAMPLE = "findings", "example:"


class StudyState(QObject):
    measured = Signal()
    cohort_changed = Signal()
    settings_changed = Signal()
    # Also when another choice, level or protocol is shown.
    results_changed = Signal()
    running_changed = Signal()

    def __init__(self, store: Store, tasks: Tasks, parent: QObject) -> None:
        super().__init__(parent)
        self.tasks = tasks
        # `FINDINGS`, `EXAMPLE` and a name, or a table's path.
        self.source = ""
        self.patterns: tuple[str, ...] = ()
        # None: what the table says that it holds, or else texture.
        self.function: Function | None = None
        self.outline: Method = "network"
        # Its columns are chosen once the table has been read.
        self.preset: Preset | None = None
        self.measurement: Measurement | None = None
        self.selection = Selection()
        self.cohort: Cohort | None = None
        # Why there is no cohort.
        self.problem = ""
        self.weights: Values | None = None
        self.settings = Settings()
        self.external: Path | None = None
        self.study: Study | None = None
        self.key: Key | None = None
        self._store = store
        self._description = Description()
        # Imported for a table; those for the reader's findings are in the store.
        self._diagnoses: dict[str, str] | None = None
        self._findings_seen: Sheet | None = None
        self._external_tested: Path | None = None
        self._preparing: Task | None = None
        self._running: Task | None = None

    @property
    def running(self) -> bool:
        return self._running is not None

    @property
    def results_are_stale(self) -> bool:
        study = self.study
        current = self.cohort, self.settings, self.external
        return study is not None and (study.cohort, study.settings, self._external_tested) != current

    def load(self, source: str, patterns: tuple[str, ...] = ()) -> None:
        if source != self.source:
            self.selection, self.external, self._diagnoses = Selection(), None, None
            self.function, self.preset = None, None
            self.configure(threshold=None, audit_columns=())
        self.source, self.patterns, self.measurement = source, patterns, None
        self.measured.emit()
        try:
            # The store belongs to this thread.
            self._findings_seen = sheet = cohort_sheet(self._store) if source == FINDINGS else None
        except InputError as error:
            self._set_cohort(None, str(error))
            return
        named, function, outline = [self.selection.label or "label"], self.function, self.outline

        def measure(progress: Progress) -> tuple[Measurement, Description]:
            if sheet:
                found = sources.CohortSource(sheet)
            elif source.startswith(EXAMPLE):
                found = sources.example(source.removeprefix(EXAMPLE))
            else:
                found = sources.table_file(Path(source))
            return sources.measure_source(
                found, patterns, named, progress, function, outline
            ), found.description

        self._prepare(measure, lambda outcome: self._take_measurement(*outcome), "Measuring the ROIs…")

    def compute(self, function: Function | None, outline: Method) -> None:
        self.function, self.outline = function, outline
        self.load(self.source)

    def use_preset(self, preset: Preset) -> None:
        self.preset, self.settings = preset, replace(preset.settings, seed=self.settings.seed)
        self.selection = replace(self.selection, positive=None)
        self.settings_changed.emit()
        self.compute(preset.function, preset.outline)

    def catch_up(self) -> None:
        """Take in what the reader has drawn or labelled since."""
        if (
            self.source == FINDINGS
            and self._store.everything()
            and cohort_sheet(self._store) != self._findings_seen
        ):
            self.load(FINDINGS)

    def import_diagnoses(self, path: Path) -> str:
        """Returns how many patients they matched. For the reader's findings they are kept."""
        diagnoses = read_diagnoses(path)
        samples = self.measurement.samples if self.measurement else []
        self.selection = replace(self.selection, label=None, positive=None, exclude=())
        if self.source == FINDINGS:
            self._store.add_diagnoses(diagnoses)
            self.load(FINDINGS)
        elif self.measurement:
            self._diagnoses = diagnoses
            self._take_measurement(self.measurement, self._description)
        return match_summary(diagnoses, (sample.patient for sample in samples))

    def select(self, selection: Selection) -> None:
        reserved = selection.label in (self.measurement.feature_names if self.measurement else ())
        self.selection = selection
        if reserved:
            # The column was taken for a feature; it must not predict itself.
            self.load(self.source, self.patterns)
        elif measurement := self.measurement:
            description, seed = self._description, self.settings.seed

            def choose(progress: Progress) -> tuple[Cohort, Values]:
                progress.begin("Ranking the features")
                cohort = select_cohort(measurement, selection, description)
                return cohort, relieff_runs(cohort.features(), cohort.labels, seed, progress)

            self._prepare(
                choose, lambda outcome: self._set_cohort(outcome[0], "", outcome[1]), "Ranking the features…"
            )

    def configure(self, **changes: object) -> None:
        seed, self.settings = self.settings.seed, replace(self.settings, **changes)  # type: ignore[arg-type]
        self.settings_changed.emit()
        if seed != self.settings.seed:
            self.select(self.selection)

    def set_external(self, path: Path | None) -> None:
        self.external = path
        self.settings_changed.emit()

    def run(self) -> None:
        cohort, settings, table, selection = self.cohort, self.settings, self.external, self.selection
        diagnoses = self._store.diagnoses() if self.source == FINDINGS else self._diagnoses
        if cohort is None or self.running:
            return

        def work(progress: Progress) -> Study:
            external = (
                sources.external_cohort(table, cohort, selection, diagnoses, progress) if table else None
            )
            return run_study(cohort, settings, external, progress)

        def done(study: Study) -> None:
            self.study, self._external_tested = study, table
            self._stopped()
            self.show(Key(study.primary, "patient", "roi"))

        def failed(message: str) -> None:
            self._stopped()
            self.tasks.failed.emit(message)

        self._running = self.tasks.start(work, done, failed, on_cancelled=self._stopped)
        self.running_changed.emit()

    def cancel(self) -> None:
        if self._running:
            self._running.progress.cancel()

    def show(self, key: Key) -> None:
        """Falls back to the nearest result that exists."""
        if study := self.study:
            nearest = key, key._replace(level="roi"), Key(study.primary, key.protocol, "roi")
            self.key = next(each for each in nearest if each in study.results)
            self.results_changed.emit()

    def _stopped(self) -> None:
        self._running = None
        self.running_changed.emit()

    def _prepare(self, work: Callable[[Progress], T], done: Callable[[T], None], meanwhile: str) -> None:
        self._set_cohort(None, meanwhile)
        self._preparing = self.tasks.start(
            work,
            done,
            lambda message: self._set_cohort(None, message),
            on_cancelled=lambda: self._set_cohort(None, "Cancelled. Choose the cohort again to measure it."),
        )

    def _take_measurement(self, measurement: Measurement, description: Description) -> None:
        if self._diagnoses is not None:
            measurement = with_diagnoses(measurement, self._diagnoses)
        self.measurement, self._description = measurement, description
        if self.preset and not self.selection.label:
            self.preset = self.preset.for_table(measurement.sheet)
            label = self.preset.label and measurement.column(self.preset.label)
            self.selection = replace(
                self.selection, label=label, exclude=self.preset.exclude or self.selection.exclude
            )
        self.measured.emit()
        self.select(self.selection)

    def _set_cohort(self, cohort: Cohort | None, problem: str, weights: Values | None = None) -> None:
        if self._preparing:
            self._preparing.abandon()
        self._preparing, self.cohort, self.problem, self.weights = None, cohort, problem, weights
        self.cohort_changed.emit()
