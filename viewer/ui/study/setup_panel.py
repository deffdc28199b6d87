"""Which cohort to study, and how."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFormLayout, QFrame, QLineEdit, QWidget

from viewer import folders
from viewer.imaging.marks import METHODS
from viewer.learning.cohort import Selection
from viewer.learning.presets import PRESETS
from viewer.learning.settings import CLASSIFIERS
from viewer.opinion.functions import COMPUTED, WITH_OUTLINE, WITH_TEXTURE
from viewer.ui.identifiers import shown
from viewer.ui.study.multi_chooser import MultiChooser
from viewer.ui.study.state import EXAMPLE, FINDINGS, StudyState
from viewer.ui.widgets import SpinBox, ask_open, button, chooser, column, fill, label, scrolled, tooltip

_BROWSE = "browse"
_PAPER_TIP = "Folds by ROI or slice, as published. It leaks, and is shown only beside the honest figure."


def _form(*fields: tuple[str, QWidget]) -> QFormLayout:
    form = QFormLayout()
    form.setVerticalSpacing(4)
    form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for title, field in fields:
        caption = label(title, "muted")
        caption.setFixedWidth(104)
        field.setAccessibleName(title)
        form.addRow(caption, field)
    return form


class SetupPanel(QFrame):
    # How many patients got a diagnosis, and whether all did.
    diagnosed = Signal(str, bool)

    def __init__(self, state: StudyState) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setFixedWidth(304)
        self._state = state
        self.source = chooser()
        self.preset = chooser(
            tip="Sets the inputs, classifiers and folds as a paper had them. You can change each afterwards.",
        )
        self.inputs = chooser(
            ((each.title, name) for name, each in COMPUTED.items()), "What is computed from the images"
        )
        self.outline = chooser(((title, name) for name, title in METHODS.items()), "How nodules are outlined")
        self.label, self.positive = chooser(tip="The column that holds the classes"), chooser()
        self.exclude, self.recipe = MultiChooser("None", "Classes to leave out"), chooser()
        self.kind = chooser(
            [("Inside opacities", "opacity"), ("Around nodules", "nodule")],
            "Rows of the other kind are left out",
        )
        self.patterns = QLineEdit(placeholderText="automatic")
        self.patterns.setToolTip(
            tooltip("Columns to learn from, such as original_*; separate several with commas.")
        )
        self.diagnoses = button(
            "Import diagnoses…", self._import_diagnoses, tip="A spreadsheet of patient id and diagnosis"
        )
        self.first = chooser(
            ((title, name) for name, title in CLASSIFIERS.items()),
            "The headline, the audit and the saved model use it. Choose it before you see any results.",
        )
        self.others = MultiChooser("None", "Other classifiers to validate on the same folds")
        self.audit = MultiChooser(
            "The usual checks", "Also check whether these columns alone give the answer"
        )
        self.sets = chooser(
            [("All five", "five"), ("Only the proposed", "proposed"), ("No selection", "all")],
            "ReliefF ranks the features, and its tab lists the five sets. The proposed set is about the better half.",
        )
        self.folds = chooser()
        self.seed = SpinBox(0, 999_999)
        self.external = chooser(tip="A table of other patients to test on")
        self.paper = QCheckBox("Also the published protocol (leaks)")
        self.paper.setToolTip(tooltip(_PAPER_TIP))
        self.run = button("Run study", lambda: state.cancel() if state.running else state.run(), "primary")
        self.failure = label(role="warning", wrap=True)
        self._measuring = _form(
            *(("Inputs", self.inputs), ("Outline", self.outline), ("Recipe", self.recipe)),
            *(("Rectangles", self.kind), ("Feature columns", self.patterns)),
        )
        body = column(
            label("Cohort", "heading"),
            self.source,
            self.preset,
            _form(("Classes from", self.label), ("Positive class", self.positive), ("Exclude", self.exclude)),
            self._measuring,
            self.diagnoses,
            label("Validation, by patient", "heading"),
            _form(("Classifier", self.first), ("Compare with", self.others), ("Feature sets", self.sets)),
            _form(
                ("Folds", self.folds),
                ("Seed", self.seed),
                ("Audit", self.audit),
                ("External test", self.external),
            ),
            self.paper,
            None,
            spacing=5,
            margin=10,
        )
        self.setLayout(column(scrolled(body), column(self.failure, self.run, margin=10), spacing=0))
        self.source.activated.connect(self._choose_source)
        self.preset.activated.connect(self._choose_preset)
        for box in (self.inputs, self.outline):
            box.activated.connect(
                lambda: state.compute(self.inputs.currentData(), self.outline.currentData())
            )
        self.label.activated.connect(
            lambda: state.select(Selection(self.label.currentData(), kind=state.selection.kind))
        )
        for signal in (
            self.positive.activated,
            self.exclude.changed,
            self.recipe.activated,
            self.kind.activated,
        ):
            signal.connect(self._select)
        self.patterns.editingFinished.connect(self._choose_patterns)
        for signal in (self.first.activated, self.others.changed):
            signal.connect(self._choose_classifiers)
        self.sets.activated.connect(lambda: state.configure(feature_sets=self.sets.currentData()))
        self.folds.activated.connect(lambda: state.configure(folds=self.folds.currentData() or None))
        self.seed.valueChanged.connect(lambda seed: state.configure(seed=seed))
        self.audit.changed.connect(lambda: state.configure(audit_columns=self.audit.chosen))
        self.paper.clicked.connect(lambda on: state.configure(paper_protocol=on))
        self.external.activated.connect(self._choose_external)
        for signal in (state.measured, state.cohort_changed):
            signal.connect(self._show_cohort)
        state.running_changed.connect(self._show_run)
        state.settings_changed.connect(self._show_settings)
        self._show_settings()
        self._show_run()

    def _choose_preset(self) -> None:
        if name := self.preset.currentData():
            self._state.use_preset(PRESETS[name])
        self._show_method()

    def _choose_source(self) -> None:
        chosen = self.source.currentData()
        if chosen != _BROWSE:
            self._state.load(chosen)
        elif path := ask_open(self, "Open an ROI table or a table of features"):
            self._state.load(str(path))
        self._show_cohort()

    def _choose_patterns(self) -> None:
        patterns = tuple(filter(None, map(str.strip, self.patterns.text().split(","))))
        if patterns != self._state.patterns:
            self._state.load(self._state.source, patterns)

    def _choose_external(self) -> None:
        if (chosen := self.external.currentData()) != _BROWSE:
            self._state.set_external(Path(chosen) if chosen else None)
        elif path := ask_open(self, "Open a table of other patients"):
            self._state.set_external(path)
        self._show_cohort()

    def _import_diagnoses(self) -> None:
        if path := ask_open(self, "Import diagnoses by patient id"):
            self.diagnosed.emit(*self._state.import_diagnoses(path))

    def _select(self) -> None:
        excluded, positive = self.exclude.chosen, self.positive.currentData()
        self._state.select(
            replace(
                self._state.selection,
                positive=None if positive in excluded else positive,
                exclude=excluded,
                recipe=self.recipe.currentData() or None,
                kind=self.kind.currentData(),
            )
        )

    def _choose_classifiers(self) -> None:
        first = self.first.currentData()
        self._state.configure(classifiers=(first, *(name for name in self.others.chosen if name != first)))

    def _show_settings(self) -> None:
        settings = self._state.settings
        first, *others = settings.classifiers
        for box, value in ((self.first, first), (self.sets, settings.feature_sets)):
            box.setCurrentIndex(box.findData(value))
        self.paper.setChecked(settings.paper_protocol)
        self.others.offer({name: title for name, title in CLASSIFIERS.items() if name != first}, others)
        self._show_method()

    def _show_method(self) -> None:
        """The choosers that depend on both the cohort and the settings."""
        state = self._state
        titles = {"": "Published method…"} | {name: preset.title for name, preset in PRESETS.items()}
        chosen = next((name for name in titles if state.preset and titles[name] == state.preset.title), "")
        if chosen and not state.follows_preset:
            titles[chosen] += " (changed)"
        fill(self.preset, ((title, name) for name, title in titles.items()), chosen)
        counts = [(f"{k} folds", k) for k in (10, 5, 3, 2) if k <= (state.most_folds or k)]
        fill(self.folds, [*counts, ("Leave one patient out", 0)], state.folds or 0)

    def _show_cohort(self) -> None:
        state = self._state
        measurement, cohort, selection = state.measurement, state.cohort, state.selection
        sources = {FINDINGS: "My findings"} | {
            EXAMPLE + name: f"Example: {name}" for name in folders.example_cohorts()
        }
        sources.setdefault(state.source, Path(state.source).name)
        fill(
            self.source,
            [*((title, key) for key, title in sources.items()), ("Open a table…", _BROWSE)],
            state.source,
        )
        cells = state.class_columns
        chosen = selection.label or (measurement.usual_label if measurement else "")
        fill(self.label, ((name, name) for name in cells), chosen)
        self.label.setCurrentIndex(self.label.findData(chosen))
        classes = cells.get(chosen, [])
        fill(
            self.positive,
            ((n, n) for n in classes if n not in selection.exclude),
            cohort.classes[0] if cohort else selection.positive,
        )
        self.exclude.offer({name: name for name in classes}, selection.exclude)
        known = (
            f" ({cohort.inputs.recipe})"
            if cohort and not selection.recipe and cohort.inputs.function in WITH_TEXTURE
            else ""
        )
        fill(
            self.recipe, [(f"Automatic{known}", ""), ("HU", "hu"), ("Paper", "paper")], selection.recipe or ""
        )
        self.kind.setCurrentIndex(self.kind.findData(cohort.kind if cohort else selection.kind or "opacity"))
        function = measurement.function if measurement else state.function or "texture"
        self.inputs.setCurrentIndex(self.inputs.findData(function))
        self.outline.setCurrentIndex(
            self.outline.findData(measurement.outline if measurement else state.outline)
        )
        self.outline.setEnabled(not (measurement and measurement.ready))
        self._measuring.setRowVisible(self.outline, function in WITH_OUTLINE)
        self._measuring.setRowVisible(self.recipe, function in WITH_TEXTURE)
        self._measuring.setRowVisible(self.kind, function == "texture")
        self._measuring.setRowVisible(self.patterns, function == "texture" and state.source != FINDINGS)
        self.patterns.setText(", ".join(state.patterns))
        self.diagnoses.setEnabled(measurement is not None)
        if cohort:
            self.audit.offer(
                {name: name for name in cohort.descriptive_columns()}, state.settings.audit_columns
            )
        tested = [(state.external.name, str(state.external))] if state.external else []
        fill(self.external, [("None", ""), *tested, ("Open a table…", _BROWSE)], str(state.external or ""))
        self._show_method()
        self._show_run()

    def _show_run(self) -> None:
        self.failure.setText(shown(self._state.failure, "The study failed. Show identifiers to read why."))
        self.failure.setVisible(bool(self._state.failure))
        self.run.setText("Cancel the study" if self._state.running else "Run study")
        self.run.setEnabled(self._state.running or self._state.cohort is not None)
