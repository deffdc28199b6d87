"""What a report is asked for. It is taken from the store at once, so that a worker can do the rest."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from viewer.errors import InputError
from viewer.exchange.words import counted
from viewer.findings.finding import Finding
from viewer.findings.nodules import follow_up_lines, growth_of
from viewer.findings.store import Store
from viewer.imaging.incomplete import shortfall
from viewer.imaging.scan import Skipped
from viewer.imaging.series import Series
from viewer.lungs.nodules.growth import Growth
from viewer.opinion.model import Model
from viewer.texture.catalogue import Recipe

MAX_FINDINGS = 500


@dataclass(frozen=True)
class Options:
    identifiers: bool = True
    # For images with HU; others take the paper recipe.
    recipe: Recipe = "hu"
    # The ids of findings whose opinions blind mode hides.
    withheld: Set[str] = frozenset()
    # The first class's prevalence, for the models where the reader has set one.
    priors: Mapping[Model, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    series: Series
    # In their listed order.
    findings: Sequence[Finding]
    # Slice index by digest. A finding whose image could not be read has none.
    indices: Mapping[str, int]
    growth: Mapping[str, list[Growth]]
    advice: list[str]
    options: Options
    # Files beside the series' own that could not be read.
    damaged: Sequence[Skipped] = ()

    @classmethod
    def of(
        cls,
        series: Series,
        findings: Sequence[Finding],
        indices: Mapping[str, int],
        store: Store,
        options: Options | None = None,
        damaged: Sequence[Skipped] = (),
    ) -> "Request":
        if len(findings) > MAX_FINDINGS:
            raise InputError(f"There are {len(findings):,} findings; a report holds at most {MAX_FINDINGS}.")
        growth = {finding.id: growth_of(finding, store.linked(finding)) for finding in findings}
        advice = follow_up_lines(findings, store)
        return cls(series, findings, indices, growth, advice, options or Options(), damaged)

    @property
    def missing_images(self) -> list[str]:
        """Sentences, without file names, on what the series lacks."""
        lines = []
        if count := shortfall(self.series.stack.tags):
            lines.append(f"INCOMPLETE: only {count} images of this series came from the PACS.")
        if failures := self.series.failures:
            lines.append(f"{counted(len(failures), 'image')} of this series could not be read.")
        if self.damaged:
            files = counted(len(self.damaged), "file")
            lines.append(f"This series may lack images: {files} in its folder could not be read.")
        return lines

    def file_stem(self, what: str) -> str:
        """For a file's name. Without identifiers it is `what` alone."""
        tags = self.series.stack.tags
        parts = (tags.patient_id, tags.study_date) if self.options.identifiers else ()
        return "-".join(filter(None, (what, *(re.sub(r"\W+", "-", part).strip("-")[:40] for part in parts))))
