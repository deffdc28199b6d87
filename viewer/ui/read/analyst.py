"""Keeps the texture and the opinion in step with the rectangle under study."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.errors import InputError
from viewer.findings.finding import Finding
from viewer.imaging.rect import Rect
from viewer.opinion.library import find_model
from viewer.opinion.model import Model, load_model
from viewer.opinion.verdict import Opinion
from viewer.progress import Progress
from viewer.texture.catalogue import Recipe
from viewer.ui.preferences import Preferences
from viewer.ui.read.desk import Desk
from viewer.ui.tasks import Task, Tasks

# Numba and SciPy take a second to import: `_prepare` does that on a worker, before they are used here.
if TYPE_CHECKING:
    from viewer.opinion.consult import Reading
    from viewer.texture.features import Texture

_CATCH_UP_SECONDS = 0.005


class Analyst(QObject):
    updated = Signal()
    model_changed = Signal()
    failed = Signal(str)

    def __init__(self, desk: Desk, tasks: Tasks, preferences: Preferences, parent: QObject) -> None:
        super().__init__(parent)
        self.ready = False
        self.model: Model | None = None
        self.model_error = ""
        # The first class's prevalence; None for equally common classes.
        self.prior: float | None = None
        self.pooling = False
        # While true the reader is still typing a label, which blind mode does not count.
        self.labelling = False
        self.in_lung = True
        self.texture: Texture | None = None
        self.texture_error = ""
        self.reading: Reading | None = None
        self.opinion: Opinion | None = None
        self.preferences = preferences
        self._desk, self._tasks = desk, tasks
        self._preparing: Task | None = None
        self._readings: dict[tuple[str, Rect, str], Reading] = {}
        self._catch_up = QTimer(self, singleShot=True, interval=0)
        self._catch_up.timeout.connect(self.refresh)
        desk.focus_changed.connect(self.refresh)
        desk.series_changed.connect(self._readings.clear)

    @property
    def rectangles(self) -> list[Finding]:
        """What a pooled opinion covers."""
        return [finding for finding in self._desk.session.findings if finding.mark.is_rectangle]

    @property
    def blinded(self) -> bool:
        """Whether blind mode hides the opinion: until every rectangle that it covers has a label."""
        if not self.preferences.blind:
            return False
        selected = self._desk.session.selected
        covered = self.rectangles if self.pooling else [selected] if selected else []
        drawing = selected is None and self._desk.session.focus is not None
        return self.labelling or drawing or not covered or not all(finding.label for finding in covered)

    def start(self) -> None:
        """Called once the first image is up, so that warming up does not delay it."""
        if not self.ready and self._preparing is None:
            self.use_model(self.preferences.model)

    def use_model(self, name_or_file: str) -> None:
        if self._preparing:
            self._preparing.abandon()
        self._preparing = self._tasks.start(
            lambda progress: _prepare(name_or_file, progress),
            lambda outcome: self._take_model(name_or_file, outcome),
            visible=False,
        )

    def set_recipe(self, recipe: Recipe) -> None:
        self.preferences.recipe = recipe
        self.refresh()

    def set_prior(self, prior: float | None) -> None:
        self.prior = prior
        self.refresh()

    def set_pooling(self, pooling: bool) -> None:
        self.pooling = pooling
        self.refresh()

    def set_blind(self, blind: bool) -> None:
        self.preferences.blind = blind
        self.refresh()

    def set_labelling(self, labelling: bool) -> None:
        self.labelling = labelling
        self.refresh()

    def refresh(self) -> None:
        self.texture = self.reading = self.opinion = None
        self.texture_error = ""
        if self.ready:
            self._measure()
        self.updated.emit()

    def _measure(self) -> None:
        from viewer.lungs.mask import lung_mask
        from viewer.opinion.consult import opinion_on, read_rectangle
        from viewer.texture.features import measure_texture

        focus = self._desk.session.focus
        if focus:
            image, rect, kind = focus
            lungs = lung_mask(image)
            self.in_lung = lungs is None or lungs.holds(rect)
            try:
                self.texture = measure_texture(
                    image, rect, self.preferences.recipe if image.has_hu else "paper"
                )
            except InputError as error:
                self.texture_error = str(error)
        if self.model is None or self.blinded:
            return
        if focus:
            self.reading = read_rectangle(self.model, image, rect, kind)
        if self.pooling:
            self.opinion = self._pooled(self.model)
        elif self.reading:
            self.opinion = opinion_on(self.model, self.reading, self.prior)

    def _pooled(self, model: Model) -> Opinion | None:
        """None while saved findings are still being read, a few milliseconds at a time."""
        from viewer.opinion.consult import pooled_opinion

        session = self._desk.session
        deadline = time.perf_counter() + _CATCH_UP_SECONDS
        live = self.reading if session.draft else None
        readings: list[tuple[object, Reading]] = []
        for finding in self.rectangles:
            if live and finding.id == session.selected_id:
                readings.append((finding.digest, live))
                continue
            key = finding.digest, finding.rect, finding.kind
            if key not in self._readings:
                if time.perf_counter() > deadline:
                    self._catch_up.start()
                    return None
                self._readings[key] = self._read(model, finding)
            readings.append((finding.digest, self._readings[key]))
        if live and session.selected is None:
            readings.append((session.digests[session.index], live))
        return pooled_opinion(model, readings, self.prior)

    def _read(self, model: Model, finding: Finding) -> Reading:
        from viewer.opinion.consult import read_rectangle

        series = self._desk.session.series
        image = series.image(self._desk.session.index_of(finding)) if series else None
        assert image is not None, "a finding is attached only once its slice has loaded"
        return read_rectangle(model, image, finding.rect, finding.kind)

    def _take_model(self, name_or_file: str, outcome: Model | str) -> None:
        self._preparing, self.ready = None, True
        if isinstance(outcome, Model):
            self.model, self.model_error, self.prior = outcome, "", None
            self._readings.clear()
            self.preferences.model = name_or_file
            self.preferences.save()
        else:
            self.model_error = outcome
            self.failed.emit(outcome)
        self.model_changed.emit()
        self.refresh()


def _prepare(name_or_file: str, progress: Progress) -> Model | str:
    """The model, or why there is none: texture works either way."""
    from viewer.opinion import consult  # noqa: F401
    from viewer.texture.features import warm_up

    warm_up()
    try:
        return load_model(find_model(name_or_file))
    except InputError as error:
        return str(error)
