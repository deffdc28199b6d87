"""Keeps the texture and the opinion in step with the rectangle under study."""

from __future__ import annotations

import time
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.errors import InputError
from viewer.findings.finding import Finding
from viewer.imaging.image import Image
from viewer.imaging.marks import Mark
from viewer.imaging.rect import Rect
from viewer.opinion.library import DEFAULT_OF_KIND, NODULE_MODELS
from viewer.opinion.model import Model
from viewer.opinion.verdict import Opinion
from viewer.texture.catalogue import Recipe
from viewer.ui.latest import Latest
from viewer.ui.preferences import Preferences
from viewer.ui.read.desk import Desk
from viewer.ui.read.preparation import prepare_models
from viewer.ui.tasks import Task, Tasks

# Numba and SciPy take a second to import: `prepare_models` does that on a worker, before they are used here.
if TYPE_CHECKING:
    from viewer.opinion.consult import Reading
    from viewer.texture.features import Texture

GETTING_READY = (
    "Getting ready…",
    "The very first start takes about half a minute. You can read and draw meanwhile.",
)
_CATCH_UP_SECONDS = 0.005
# The first opinion on a slice takes more than a frame, so it waits until scrolling has paused this long.
_REST_MS = 100


class Analyst(QObject):
    updated = Signal()
    model_changed = Signal()
    failed = Signal(str)

    def __init__(self, desk: Desk, tasks: Tasks, preferences: Preferences, parent: QObject) -> None:
        super().__init__(parent)
        self.ready = False
        # The one that answers, and its name or file. It follows the kind of rectangle.
        self.model: Model | None = None
        self.model_key = preferences.model
        # The kind of the one that the reader chose last.
        self.usual_kind = "opacity"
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
        self._loaded: dict[str, Model] = {}
        self._kind_seen = ""
        self._readings: dict[tuple[str, Mark], Reading] = {}
        self._slices: Latest[Reading] = Latest(tasks, self.refresh, kept=1000)
        self._catch_up = QTimer(self, singleShot=True, interval=0)
        self._catch_up.timeout.connect(self.refresh)
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest.timeout.connect(self._come_to_rest)
        self.is_scrolling = False
        for session in desk.sessions:
            session.stepping.connect(self._note_step)
        desk.focus_changed.connect(self.refresh)
        desk.series_changed.connect(self._readings.clear)

    @property
    def rectangles(self) -> list[Finding]:
        """What a pooled opinion covers."""
        return [finding for finding in self._desk.session.findings if finding.mark.is_rectangle]

    @property
    def nodule_models(self) -> dict[str, Model]:
        return {name: self._loaded[name] for name in NODULE_MODELS if name in self._loaded}

    @property
    def asks_slice(self) -> bool:
        return self.model is not None and self.model.card.kind == "slice"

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
        others = {*NODULE_MODELS, *DEFAULT_OF_KIND.values(), *self.preferences.model_of_kind.values()}
        wanted = [name_or_file, *(others - self._loaded.keys() - {name_or_file})]
        self._preparing = self._tasks.start(
            lambda _: prepare_models(wanted), partial(self._take_models, name_or_file), visible=False
        )

    def show_nodule_model(self, name: str) -> None:
        """For nodules only: what a Shift-drag draws stays as it is."""
        if name in self._loaded:
            self.preferences.model_of_kind["nodule"] = name
            self._switch_to(name)
            self.refresh()

    def nodule_opinions(self, image: Image, mark: Mark) -> dict[str, Opinion]:
        from viewer.opinion.consult import opinion_on

        def opinion(model: Model) -> Opinion:
            if model is not self.model:
                return opinion_on(model, _read(model, image, mark))
            return opinion_on(model, self.reading or _read(model, image, mark), self.prior)

        return {} if self.blinded else {name: opinion(model) for name, model in self.nodule_models.items()}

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
        self.is_scrolling &= self._desk.session.draft is None
        if self.is_scrolling and self._desk.session.focus:
            self.in_lung = False
        elif self.ready:
            self._follow_kind()
            self._measure()
        self.updated.emit()

    def _note_step(self) -> None:
        self.is_scrolling = self._rest.isActive()
        self._rest.start()

    def _come_to_rest(self) -> None:
        if self.is_scrolling:
            self.is_scrolling = False
            self.refresh()

    def _follow_kind(self) -> None:
        """Only when the kind changes, so that the reader can still pick any model."""
        focus = self._desk.session.focus
        if not focus or focus[2] == self._kind_seen:
            return
        self._kind_seen = kind = focus[2]
        if self.model and self.model.card.kind not in (kind, "slice"):
            keys = self.preferences.model_of_kind.get(kind), DEFAULT_OF_KIND[kind]
            if key := next((key for key in keys if key in self._loaded), None):
                self._switch_to(key)

    def _switch_to(self, key: str) -> None:
        self.model, self.model_key, self.model_error, self.prior = self._loaded[key], key, "", None
        self._readings.clear()
        self.model_changed.emit()

    def _measure(self) -> None:
        from viewer.lungs.mask import lung_mask
        from viewer.opinion.consult import opinion_on
        from viewer.texture.features import measure_texture

        focus = self._desk.session.focus
        if focus:
            image, rect, _ = focus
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
        if self.asks_slice:
            self.reading = self._slice_reading(self.model)
        elif focus and (mark := self._desk.session.mark):
            self.reading = _read(self.model, image, mark)
        if self.pooling and not self.asks_slice:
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
            key = finding.digest, finding.mark
            if key not in self._readings:
                if time.perf_counter() > deadline:
                    self._catch_up.start()
                    return None
                self._readings[key] = self._read_finding(model, finding)
            readings.append((finding.digest, self._readings[key]))
        if live and session.selected is None:
            readings.append((session.digests[session.index], live))
        return pooled_opinion(model, readings, self.prior)

    def _read_finding(self, model: Model, finding: Finding) -> Reading:
        series = self._desk.session.series
        image = series.image(self._desk.session.index_of(finding)) if series else None
        assert image is not None, "a finding is attached only once its slice has loaded"
        return _read(model, image, finding.mark)

    def _slice_reading(self, model: Model) -> Reading | None:
        """None while a worker reads a slice: that takes several frames. Slices scrolled past are skipped."""
        from viewer.opinion.consult import Reading

        session = self._desk.session
        if (image := session.image) is None:
            return None
        whole = Mark("", Rect.covering(image.shape))
        reading = self._slices.get(
            (model, session.digests[session.index]), lambda _: _read(model, image, whole)
        )
        return Reading(whole.rect, reading) if isinstance(reading, str) else reading

    def _take_models(self, chosen: str, outcomes: dict[str, Model | str]) -> None:
        self._preparing, self.ready = None, True
        self._loaded |= {key: outcome for key, outcome in outcomes.items() if isinstance(outcome, Model)}
        if isinstance(outcome := outcomes[chosen], Model):
            kind = outcome.card.kind
            self.usual_kind = self.usual_kind if kind == "slice" else kind
            self.preferences.model = self.preferences.model_of_kind[kind] = chosen
            self.preferences.save()
            self._switch_to(chosen)
        else:
            self.model_error = outcome
            self.failed.emit(outcome)
            self.model_changed.emit()
        self.refresh()


def _read(model: Model, image: Image, mark: Mark) -> Reading:
    from viewer.opinion.consult import read_rectangle

    return read_rectangle(model, image, mark.rect, mark.kind, mark.mask)
