"""The cohort being studied and its results. Long steps run as tasks; newer ones supersede them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from viewer.errors import InputError
from viewer.findings.store import Store
from viewer.findings.table import cohort_sheet
from viewer.imaging.marks import Method
from viewer.imaging.sheet import Sheet
from viewer.learning import sources
from viewer.learning.cohort import Cohort, Selection, class_columns, select_cohort
from viewer.learning.description import Description
from viewer.learning.diagnoses import match_summary, read_diagnoses, with_diagnoses
from viewer.learning.measurement import Measurement
from viewer.learning.presets import Preset
from viewer.learning.settings import Settings
from viewer.learning.study import Key, Study, run_study
from viewer.opinion import library
from viewer.opinion.functions import Function
from viewer.progress import Progress
from viewer.ui.study.turns import Turns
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
    # A `Sample` to open in Read.
    roi_asked = Signal(object)

    def __init__(self, store: Store, tasks: Tasks, parent: QObject) -> None:
        super().__init__(parent)
        self.tasks, self.turns = tasks, Turns(tasks)
        # `FINDINGS`, `EXAMPLE` and a name, or a table's path.
        self.source = ""
        self.patterns: tuple[str, ...] = ()
        # None: what the table says that it holds, or else texture.
        self.function: Function | None = None
        self.outline: Method = "network"
        # Its columns are chosen once the table has been read.
        self.preset: Preset | None = None
        self.measurement: Measurement | None = None
        # The columns that could hold the classes, each with its values.
        self.class_columns: dict[str, list[str]] = {}
        self.selection = Selection()
        self.cohort: Cohort | None = None
        # Why there is no cohort.
        self.problem = ""
        self.settings = Settings()
        self.external: Path | None = None
        self.study: Study | None = None
        self.key: Key | None = None
        # Why the last run gave no study.
        self.failure = ""
        self._store = store
        self._description = Description()
        # Imported for a table; those for the reader's findings are in the store.
        self._diagnoses: dict[str, str] | None = None
        self._findings_seen: Sheet | None = None
        # What `study` was asked for with.
        self._asked: object = None
        # By source and column of classes: the first choice whose results were seen.
        self._first_choices: dict[tuple[str, str], object] = {}
        self._source_is_chosen = False
        self._preparing: Task | None = None
        self._running: Task | None = None

    @property
    def running(self) -> bool:
        return self._running is not None

    @property
    def results_are_stale(self) -> bool:
        return self.study is not None and self._asked != (self.cohort, self.settings, self.external)

    @property
    def most_folds(self) -> int | None:
        return int(self.cohort.fold_groups.max()) + 1 if self.cohort else None

    @property
    def folds(self) -> int | None:
        """Those asked for, or with fewer patients than that, one for each."""
        asked = self.settings.folds
        return asked if asked and asked <= (self.most_folds or asked) else None

    @property
    def follows_preset(self) -> bool:
        if (preset := self.preset) is None:
            return False
        method = replace(self.settings, seed=preset.settings.seed, audit_columns=())
        return (method, self.function, self.outline) == (preset.settings, preset.function, preset.outline)

    def load(self, source: str, patterns: tuple[str, ...] = ()) -> None:
        self._source_is_chosen = True
        if source != self.source:
            self.selection, self.external, self._diagnoses = Selection(), None, None
            self.function, self.preset = None, None
            self.configure(threshold=None, audit_columns=())
        self.source, self.patterns, self.measurement, self.class_columns = source, patterns, None, {}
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
            measurement = sources.measure_source(found, patterns, named, progress, function, outline)
            return measurement, found.description

        self._measure(measure)

    def compute(self, function: Function | None, outline: Method) -> None:
        self.function, self.outline = function, outline
        self.load(self.source)

    def use_preset(self, preset: Preset) -> None:
        self.preset, self.settings = preset, replace(preset.settings, seed=self.settings.seed)
        self.selection = replace(self.selection, positive=None)
        self.settings_changed.emit()
        self.compute(preset.function, preset.outline)

    def catch_up(self) -> None:
        """Take in what the reader has drawn or labelled since. Until there is any, an example stands in."""
        if not self._source_is_chosen:
            has_own = len(self._store.labels()) > 1 or bool(self._store.diagnoses())
            source = FINDINGS if has_own else EXAMPLE + library.DEFAULT_MODEL
            if source != self.source:
                self.load(source)
            self._source_is_chosen = has_own
        elif self.source == FINDINGS:
            with suppress(InputError):
                if cohort_sheet(self._store) == self._findings_seen:
                    return
            self.turns.add(self, lambda: self.load(self.source, self.patterns))

    def import_diagnoses(self, path: Path) -> tuple[str, bool]:
        """How many patients they matched, and whether that is all. For the reader's findings they are kept."""
        diagnoses = read_diagnoses(path)
        patients = {sample.patient for sample in self.measurement.samples} if self.measurement else set()
        self.selection = replace(self.selection, label=None, positive=None, exclude=())
        if self.source == FINDINGS:
            self._store.add_diagnoses(diagnoses)
            self.load(FINDINGS)
        elif measurement := self.measurement:
            self._diagnoses, description = diagnoses, self._description
            self._measure(lambda _: (measurement, description))
        return match_summary(diagnoses, patients), all(name.casefold() in diagnoses for name in patients)

    def select(self, selection: Selection) -> None:
        reserved = selection.label in (self.measurement.feature_names if self.measurement else ())
        self.selection = selection
        if reserved:
            # The column was taken for a feature; it must not predict itself.
            self.load(self.source, self.patterns)
        elif measurement := self.measurement:
            description = self._description

            def choose(progress: Progress) -> Cohort:
                progress.begin("Choosing the rows")
                cohort = select_cohort(measurement, selection, description)
                cohort.fold_groups  # noqa: B018  It is remembered, and too slow for the window's thread.
                return cohort

            self._prepare(choose, self._set_cohort, "Choosing the rows…")

    def configure(self, **changes: object) -> None:
        self.settings = replace(self.settings, **changes)  # type: ignore[arg-type]
        self.settings_changed.emit()

    def set_external(self, path: Path | None) -> None:
        self.external = path
        self.settings_changed.emit()

    def run(self) -> None:
        cohort, table, selection = self.cohort, self.external, self.selection
        diagnoses = self._store.diagnoses() if self.source == FINDINGS else self._diagnoses
        if cohort is None or self.running:
            return
        asked, settings = (cohort, self.settings, table), self.settings
        question = self.source, cohort.label_column
        choice = settings.classifiers[0], settings.feature_sets == "all", settings.threshold, cohort.inputs
        after_trials = self._first_choices.get(question, choice) != choice
        settings = replace(settings, folds=self.folds, after_trials=after_trials)
        self.failure, self._source_is_chosen = "", True

        def work(progress: Progress) -> Study:
            external = (
                sources.external_cohort(table, cohort, selection, diagnoses, progress) if table else None
            )
            return run_study(cohort, settings, external, progress)

        def done(study: Study) -> None:
            self.study, self._asked = study, asked
            self._first_choices.setdefault(question, choice)
            self._stopped()
            self.show(Key(study.primary, "patient", "roi"))

        def failed(message: str) -> None:
            self.failure = message
            self._stopped()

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

    def _measure(self, measure: Callable[[Progress], tuple[Measurement, Description]]) -> None:
        diagnoses = self._diagnoses

        def work(progress: Progress) -> tuple[Measurement, Description, dict[str, list[str]]]:
            progress.begin("Reading the cohort")
            measurement, description = measure(progress)
            if diagnoses is not None:
                measurement = with_diagnoses(measurement, diagnoses)
            return measurement, description, class_columns(measurement)

        self._prepare(work, lambda outcome: self._take_measurement(*outcome), "Measuring the ROIs…")

    def _take_measurement(
        self, measurement: Measurement, description: Description, columns: dict[str, list[str]]
    ) -> None:
        self.measurement, self._description, self.class_columns = measurement, description, columns
        if self.preset and not self.selection.label:
            self.preset = self.preset.for_table(measurement.sheet)
            label = self.preset.label and measurement.column(self.preset.label)
            self.selection = replace(
                self.selection, label=label, exclude=self.preset.exclude or self.selection.exclude
            )
        self.measured.emit()
        self.select(self.selection)

    def _set_cohort(self, cohort: Cohort | None, problem: str = "") -> None:
        if self._preparing:
            self._preparing.abandon()
        self._preparing, self.cohort, self.problem, self.failure = None, cohort, problem, ""
        self.cohort_changed.emit()
