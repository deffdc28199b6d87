"""A study's tables as files, and its report as one HTML page."""

import html
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from viewer import DISCLAIMER, __version__
from viewer.errors import blaming
from viewer.folders import replacing
from viewer.imaging.sheet import save_sheet
from viewer.learning import cohort_tables, study_tables
from viewer.learning.cohort import Cohort
from viewer.learning.statistics import Agreement
from viewer.learning.study import Key, Study
from viewer.learning.summary import LEVEL_TITLES, choice_title, cohort_summary, headline
from viewer.learning.table import Record, Table, cell_for_reading, column_title
from viewer.learning.validation import Choice
from viewer.opinion.functions import WITH_OUTLINE, WITH_TEXTURE

_HEADLINE_COLUMNS = ("auc", "accuracy", "sensitivity", "specificity")
_OPTIONAL_FILES = (
    *(
        f"{name}.csv"
        for name in (
            "external-predictions",
            "subgroups",
            "kappa",
            "agreement",
            "comparisons",
            "audit",
            "paper-folds",
        )
    ),
    *(
        f"{name}.{suffix}"
        for name in (
            "external-roc-*",
            "external-calibration-*",
            "bland-altman-*",
            *("accuracy", "sensitivity", "specificity"),
            "roc-patient",
            "calibration-patient",
        )
        for suffix in ("png", "svg")
    ),
)
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d232a; max-width: 1100px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; font-size: 13px; margin: 1em 0; display: block; overflow-x: auto }
th, td { padding: 3px 10px; border-bottom: 1px solid #dde1e6; text-align: left; vertical-align: top }
figure { display: inline-block; width: 49%; min-width: 420px; margin: 0.5em 0 } img { width: 100% }
figcaption { font-weight: 600 } h2 { margin-top: 1.8em } .muted { color: #5c6672 }
.first { background: #dcedf2 } .problem { color: #a3261a; font-weight: 600 }
"""


@dataclass(frozen=True)
class Extras:
    """Analyses that name columns of the table."""

    by: Sequence[str] = ()
    reader_labels: Sequence[str] = ()
    # (the reader's column, the system's)
    measurements: Sequence[tuple[str, str]] = ()

    @property
    def reader_columns(self) -> list[str]:
        """What a reader said is never a feature."""
        return [*self.reader_labels, *(reader for reader, _ in self.measurements)]

    def check(self, cohort: Cohort) -> None:
        """Raises the errors that `tabulate` would, without waiting for the study."""
        for column in self.by:
            study_tables.subgroup_names(cohort, column)
        for column in self.reader_labels:
            study_tables.reader_labels(cohort, column)
        for reader, system in self.measurements:
            study_tables.compare_measurements(cohort, reader, system)


@dataclass(frozen=True)
class Outputs:
    # By file name, without its suffix.
    tables: dict[str, Table]
    agreements: list[tuple[str, str, Agreement]]


def tabulate(study: Study, extras: Extras) -> Outputs:
    keys = [Key(study.primary, "patient", level) for level in study.levels()]
    agreements = [
        (r, s, study_tables.compare_measurements(study.cohort, r, s)) for r, s in extras.measurements
    ]
    parts: dict[str, list[Table]] = {
        "metrics": [study_tables.metrics_table(study)],
        "predictions": [study_tables.predictions_table(study, keys[0])],
        "features": [cohort_tables.features_table(study.cohort)],
        "relevance": [study_tables.relevance_table(study.cohort.feature_names, study.weights, study.sets)],
        "folds": [study_tables.folds_table(study, keys[0])],
        "comparisons": [
            study_tables.comparison_table(
                study, key, [key._replace(choice=choice) for choice in study.choices]
            )
            for key in keys
        ],
        "calibration": [study_tables.calibration_table(study, keys[0])],
        "feature-tests": [study_tables.feature_test_table(study)],
        "audit": [study_tables.audit_table(study)],
        "subgroups": [
            study_tables.subgroup_table(study, key._replace(choice=choice), column)
            for column in extras.by
            for key in keys
            for choice in _on_the_same_features(study)
        ],
        "kappa": [study_tables.kappa_table(study, keys[0], column) for column in extras.reader_labels],
        "agreement": [study_tables.agreement_table(agreement, r, s) for r, s, agreement in agreements],
    }
    if study.published:
        parts["paper-folds"] = [study_tables.folds_table(study, Key(study.primary, "paper", "roi"))]
    if study.external:
        parts["external-predictions"] = [
            study_tables.predictions_table(study, keys[0]._replace(protocol="external"))
        ]
    joined = {name: Table([row for part in each for row in part.rows]) for name, each in parts.items()}
    return Outputs({name: table for name, table in joined.items() if table.rows}, agreements)


def _on_the_same_features(study: Study) -> list[Choice]:
    """The choice made in advance; and with no feature sets to compare, every classifier."""
    return study.choices if study.settings.feature_sets == "all" else [study.primary]


def save_table(table: Table, path: Path) -> None:
    flat = table.flat()
    save_sheet(path, flat.columns, flat.rows)


def save_tables(outputs: Outputs, folder: Path) -> None:
    with blaming(f"Cannot create {folder}", OSError):
        folder.mkdir(parents=True, exist_ok=True)
        # An earlier study's extras must not pass for this one's.
        for pattern in _OPTIONAL_FILES:
            for stale in folder.glob(pattern):
                stale.unlink()
    for name, table in outputs.tables.items():
        save_table(table, folder / f"{name}.csv")


def save_report(study: Study, outputs: Outputs, plots: Collection[str], folder: Path) -> None:
    path = folder / "report.html"
    with blaming(f"Cannot write {path}", OSError), replacing(path) as partial:
        partial.write_text(_page(study, outputs.tables, plots), "utf-8")


def _page(study: Study, found: dict[str, Table], plots: Collection[str]) -> str:
    cohort, first = study.cohort, choice_title(study.primary)

    def pictures(*prefixes: str) -> str:
        return "".join(
            f'<figure><figcaption>{_caption(name)}</figcaption><img src="{name}.png" alt="{name}"></figure>'
            for name in plots
            if name.startswith(prefixes)
        )

    def section(title: str, name: str, remark: str = "", columns: Sequence[str] = ()) -> str:
        return (
            f"<h2>{title}</h2>{_paragraph(remark, 'muted')}{_table(found[name], columns)}"
            if name in found
            else ""
        )

    recipe = f", {cohort.inputs.recipe} recipe" if cohort.inputs.function in WITH_TEXTURE else ""
    recipe += f", {cohort.inputs.outline} outlines" * (cohort.inputs.function in WITH_OUTLINE)
    problems = cohort.problems() + (study.external.problems() if study.external else [])
    credit = cohort.description.model.credit if cohort.description.model else ""
    parts = [
        f"<h1>Study of {html.escape(cohort.measurement.sheet.path.name)}</h1>",
        _paragraph(f"{DISCLAIMER} Groundglass {__version__}, seed {study.settings.seed}.", "muted"),
        *map(_paragraph, headline(study)),
        _paragraph(cohort_summary(cohort)),
        _paragraph(
            f"{len(cohort.feature_names)} features{recipe}; the positive class is {cohort.classes[0]}. Scaling, "
            "ReliefF, the classifier and its calibration were fitted inside each training fold. Brackets hold 95% "
            "intervals. PPV, NPV and accuracy are at this cohort's class shares.",
            "muted",
        ),
        section("Audit: what else could explain this?", "audit", columns=("check", "result", "finding")),
        f"<h2>ROC curves</h2>{pictures('roc', 'external-roc')}" if plots else "",
        *(_results(study, found["metrics"], level) for level in study.levels()),
        pictures("accuracy", "sensitivity", "specificity"),
        section(
            f"Each choice against {first}",
            "comparisons",
            "A positive difference means a higher AUC than that.",
            ("classifier", "feature_set", "level", "auc", "difference", "p", "p_holm", "test"),
        ),
        section("Folds", "folds", f"Per ROI, for {first}."),
        section("Folds of the published protocol", "paper-folds", "They leak, and are not evidence."),
        f"<h2>Calibration</h2>{pictures('calibration', 'external-calibration')}" if plots else "",
        section(
            "Subgroups",
            "subgroups",
            columns=("column", "value", "classifier", "level", "cases", *_HEADLINE_COLUMNS),
        ),
        section("Reader against system: labels", "kappa"),
        section(
            "Reader against system: measurements", "agreement", "The paired t-test uses one mean per patient."
        ),
        pictures("bland-altman"),
        section(
            "ReliefF", "relevance", "On the whole cohort, for showing. Each fold ranked the features afresh."
        ),
        pictures("relieff"),
        section(
            "Single features",
            "feature-tests",
            "On each patient's mean: Wilcoxon rank-sum, Holm's correction.",
        ),
        "<h2>Rows that could not be used</h2>" + "".join(map(_paragraph, problems)) if problems else "",
        _paragraph(credit and f"Data: {credit}", "muted"),
    ]
    head = f'<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>Groundglass study</title><style>{_STYLE}</style>'
    return "\n".join([head, *filter(None, parts), "</html>"])


def _results(study: Study, metrics: Table, level: str) -> str:
    order = {choice: k for k, choice in enumerate(study.validated)}
    rows = [row for row in metrics.rows if row["level"] == level]
    rows.sort(key=lambda row: order[row["classifier"], row["feature_set"]])  # type: ignore[index]
    remark = "The first choice is shaded. The best of many rows is flattered; “Best, nested” is what picking earns."
    if level == "roi" and study.settings.paper_protocol:
        remark += " Rows of the published protocol leak, and are not evidence."
    protocol = ["protocol"] * any(row["protocol"] != "patient" for row in rows)
    table = _table(Table(rows), ("classifier", "feature_set", *protocol, *_HEADLINE_COLUMNS))
    return f"<h2>Results {LEVEL_TITLES[level]}</h2>{_paragraph(remark * (len(study.choices) > 1), 'muted')}{table}"


def _caption(name: str) -> str:
    words = {"roc": "ROC", "bland": "Bland–Altman", "altman": "", "relieff": "ReliefF weights"} | LEVEL_TITLES
    caption = " ".join(words.get(word, word) for word in name.split("-"))
    return caption[0].upper() + caption[1:]


def _paragraph(text: str, style: str = "") -> str:
    return text and f'<p class="{style}">{html.escape(text)}</p>'


def _table(table: Table, columns: Sequence[str] = ()) -> str:
    columns = columns or table.columns
    head = "".join(f"<th>{html.escape(column_title(column))}</th>" for column in columns)
    return f"<table><tr>{head}</tr>{''.join(_row(row, columns) for row in table.rows)}</table>"


def _row(row: Record, columns: Sequence[str]) -> str:
    first = row.get("chosen_in_advance") and row["protocol"] != "paper"
    style = "problem" if row.get("result") == "problem" else "first" if first else ""
    cells = "".join(f"<td>{html.escape(cell_for_reading(row, column))}</td>" for column in columns)
    return f'<tr class="{style}">{cells}</tr>'
