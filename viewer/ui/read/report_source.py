"""What a report is made from: the active series as it is now, and the models that the panels use."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.errors import InputError
from viewer.exchange.report.request import Options, Request
from viewer.imaging.scan import Skipped
from viewer.opinion.library import DEFAULT_OF_KIND, NODULE_MODELS, find_model, model_files
from viewer.opinion.model import Model, load_model
from viewer.progress import Progress
from viewer.ui.read.session import Session
from viewer.ui.read.workspace import ReadWorkspace

# Numba and SciPy are slow to import, so a worker does that.
if TYPE_CHECKING:
    from viewer.exchange.report.contents import Report


class ReportSource:
    def __init__(self, read: ReadWorkspace) -> None:
        self._read = read
        self._damaged: dict[Session, list[Skipped]] = {}
        for session in read.desk.sessions:
            session.series_changed.connect(partial(self._note_damage, session))

    def _note_damage(self, session: Session) -> None:
        """Now, because the opener forgets this folder when a prior is opened from another."""
        series = session.series
        self._damaged[session] = self._read.opener.scan.damaged(series.stack) if series else []

    def prepare(
        self, identifiers: bool, may_be_empty: bool = False, opinions: bool = True
    ) -> tuple[Request, Callable[[Progress], Report]]:
        """The series as it is now, and the work that makes its report."""
        session, analyst = self._read.session, self._read.analyst
        if session.series is None:
            raise InputError("No series is open.")
        findings = session.findings_to_export()
        if not session.is_whole:
            raise InputError(
                "The series is still loading, so findings could be missing. Try again in a moment."
            )
        if not findings and not may_be_empty:
            raise InputError("This series has no findings to report.")
        typing = session.selected_id if analyst.labelling else None
        options = Options(
            identifiers,
            analyst.preferences.recipe,
            {f.id for f in findings if analyst.preferences.blind and (not f.label or f.id == typing)},
            {analyst.model: analyst.prior} if analyst.model and analyst.prior is not None else {},
        )
        indices = {digest: index for index, digest in session.digests.items()}
        request = Request.of(
            session.series, findings, indices, session.store, options, self._damaged[session]
        )
        models = self._models_in_use({f.kind for f in findings} if opinions else set())

        def build(progress: Progress) -> Report:
            from viewer.exchange.report.contents import build_report

            loaded = [load_model(find_model(each)) if isinstance(each, str) else each for each in models]
            return build_report(request, loaded, progress)

        return request, build

    def _models_in_use(self, kinds: set[str]) -> list[Model | str]:
        """Those that the panels show for these kinds of rectangle; a name or a file where it is not at hand."""
        analyst = self._read.analyst
        at_hand = analyst.nodule_models | ({analyst.model_key: analyst.model} if analyst.model else {})
        keys = [*NODULE_MODELS] * ("nodule" in kinds)
        for kind in (kind for kind in DEFAULT_OF_KIND if kind in kinds):
            chosen = analyst.preferences.model_of_kind.get(kind, "")
            # As in the panel, the shipped one answers once the reader's own is gone.
            is_there = chosen in at_hand or chosen in model_files() or Path(chosen).is_file()
            keys.append(chosen if is_there else DEFAULT_OF_KIND[kind])
        keys += [analyst.model_key] * (analyst.asks_slice and bool(kinds))
        return [at_hand.get(key, key) for key in dict.fromkeys(keys)]
