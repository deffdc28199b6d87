"""The `study` command."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from viewer.cli.output import fail_if_any, say, shown_progress
from viewer.errors import InputError, blaming
from viewer.imaging.marks import METHODS
from viewer.learning.presets import PRESETS, Preset
from viewer.learning.settings import CLASSIFIERS, PUBLISHED_CLASSIFIERS, Settings
from viewer.opinion.functions import COMPUTED
from viewer.texture.catalogue import RECIPES

if TYPE_CHECKING:
    from viewer.exchange.study_report import Extras, Outputs
    from viewer.learning.cohort import Cohort
    from viewer.learning.sources import CohortSource
    from viewer.learning.study import Study
    from viewer.progress import Progress

Command = TypeVar("Command", bound=Callable[..., Any])

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _names(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    """The option may be repeated, or list several names with commas."""
    return tuple(name.strip() for each in given for name in each.split(",") if name.strip())


def _several(*names: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(*names, multiple=True, callback=_names, **settings)


@click.command()
@click.argument("table")
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Folder for the results."
)
@click.option(
    "--preset", type=click.Choice(list(PRESETS)), help="A published method. Other options overrule it."
)
@click.option("--label", metavar="COLUMN", help="The column of classes. Default: diagnosis, or else label.")
@click.option("--positive", metavar="CLASS", help="Default: the class with the fewest ROIs.")
@click.option("--exclude", multiple=True, metavar="CLASS", help="Leave this class out.")
@click.option("--diagnoses", type=_FILE, help="A spreadsheet of patient and diagnosis that labels the rows.")
@click.option(
    "--inputs", type=click.Choice(list(COMPUTED)), help="What to compute from the images. Default: texture."
)
@click.option(
    "--outline", type=click.Choice(list(METHODS)), help="How nodules are outlined. Default: network."
)
@click.option("--recipe", type=click.Choice(RECIPES), help="Default: hu if every image has HU.")
@click.option(
    "--kind",
    type=click.Choice(["opacity", "nodule"]),
    help="Rows of the other kind are left out. Default: the commoner.",
)
@_several("--features", metavar="PATTERNS", help="Learn from these columns, such as 'original_*'.")
@_several(
    "--classifiers",
    metavar="NAMES",
    help=f"'all', or some of: {', '.join(CLASSIFIERS)}. The first is the choice made in advance. "
    f"Default: {', '.join(PUBLISHED_CLASSIFIERS)}.",
)
@click.option(
    "--feature-sets", type=click.Choice(["five", "proposed", "all"]), help="Default: five. all: no selection."
)
@click.option("--threshold", type=float, help="Split the feature sets at this relevance instead of by rank.")
@click.option("--folds", type=click.IntRange(2), help="Default: 10.")
@click.option("--fold-column", metavar="COLUMN", help="Take each row's fold from this column.")
@click.option("--leave-one-out", is_flag=True, help="A fold for every patient.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
@click.option("--no-class-weights", is_flag=True, help="Let common classes weigh more in training.")
@click.option(
    "--after-trials", is_flag=True, help="Say that the first choice was made after trials on this cohort."
)
@click.option("--test", type=_FILE, help="An external table of other patients.")
@click.option("--paper-protocol", is_flag=True, help="Also run the published protocol, which leaks.")
@_several("--audit", metavar="COLUMNS", help="Check whether these columns alone separate the classes.")
@click.option("--no-audit", is_flag=True, help="Skip the audit; a saved model says so.")
@_several("--by", metavar="COLUMNS", help="Also give the results by these columns' values.")
@_several("--reader", metavar="COLUMNS", help="A reader's labels, for kappa.")
@click.option(
    "--compare", nargs=2, multiple=True, metavar="READER SYSTEM", help="Two columns of measurements."
)
@click.option(
    "--save-model", type=click.Path(dir_okay=False, path_type=Path), help="Write the model to this file."
)
@click.option("--best", is_flag=True, help="Save the table's best, with nested evidence.")
@click.option("--card", type=_FILE, help="A TOML file with the model's wording and the pictures' scale.")
@click.option(
    "--allow-failed-rows", is_flag=True, help="Exit with 0 even if rows failed. They are still named."
)
def study(table: str, out: Path, **options: Any) -> None:
    """Validate classifiers by patient on TABLE.

    TABLE is an ROI table, a table of ready features, 'findings' for your saved findings, or
    'example:NAME' for a shipped model's cohort.
    """
    from viewer.exchange.study_report import Extras, save_tables, tabulate
    from viewer.learning.final_model import save_model
    from viewer.learning.study import run_study
    from viewer.learning.summary import cohort_summary, headline

    source = _source(table, options)
    preset = PRESETS[options["preset"]].for_table(source.sheet) if options["preset"] else None
    usual = preset.settings if preset else Settings()
    chosen = options["classifiers"] or usual.classifiers
    settings = Settings(
        classifiers=tuple(CLASSIFIERS) if chosen == ("all",) else chosen,
        feature_sets=options["feature_sets"] or usual.feature_sets,
        threshold=options["threshold"],
        folds=None if options["leave_one_out"] else options["folds"] or usual.folds,
        fold_column=options["fold_column"],
        seed=options["seed"],
        class_weights=not options["no_class_weights"],
        paper_protocol=options["paper_protocol"] or usual.paper_protocol,
        audit=not options["no_audit"],
        audit_columns=options["audit"],
        after_trials=options["after_trials"],
    )
    if preset:
        options = _with_preset(options, preset)
    extras = Extras(options["by"], options["reader"], options["compare"])
    model_path = options["save_model"]
    with shown_progress() as progress:
        cohort, external = _cohorts(source, options, extras, progress)
        problems = cohort.problems() + (external.problems() if external else [])
        for line in (*problems, cohort_summary(cohort)):
            say(line)
        # Whatever can be refused is refused before the long work.
        extras.check(cohort)
        for folder in (out, model_path.parent) if model_path else (out,):
            with blaming(f"Cannot create {folder}", OSError):
                folder.mkdir(parents=True, exist_ok=True)
            with blaming(f"Cannot write to {folder}", OSError):
                tempfile.TemporaryFile(dir=folder).close()
        result = run_study(cohort, settings, external, progress)
        progress.begin("Writing the results")
        outputs = tabulate(result, extras)
        save_tables(outputs, out)
        if model_path:
            name = cohort.description.model.name if cohort.description.model else model_path.stem
            save_model(result, name, model_path, options["best"], progress)
        _draw_and_report(result, outputs, out)
    for line in (*headline(result), *(f"Audit: {check.finding}" for check in result.checks if check.alarm)):
        say(line)
    say(f"The report is {out / 'report.html'}" + (f" and the model is {model_path}" if model_path else ""))
    if problems and not options["allow_failed_rows"]:
        fail_if_any([f"Rows that failed and were left out: {len(problems)}. They are named above."])


def _source(table: str, options: dict[str, Any]) -> CohortSource:
    from viewer.findings.store import read_store
    from viewer.findings.table import cohort_sheet
    from viewer.learning import sources
    from viewer.learning.description import read_description

    if table == "findings" and not Path(table).is_file():
        source = sources.CohortSource(cohort_sheet(read_store()))
    elif table.startswith("example:"):
        source = sources.example(table.removeprefix("example:"))
    else:
        source = sources.table_file(Path(table), options["label"])
    return source._replace(description=read_description(options["card"])) if options["card"] else source


def _with_preset(options: dict[str, Any], preset: Preset) -> dict[str, Any]:
    usual: dict[str, Any] = {
        "inputs": preset.function,
        "outline": preset.outline,
        "by": preset.by,
        "compare": preset.compare,
    }
    if (
        preset.label
        and not options["diagnoses"]
        and (options["label"] or preset.label).casefold() == preset.label
    ):
        usual |= {"label": preset.label, "exclude": preset.exclude}
    return options | {name: value for name, value in usual.items() if not options[name]}


def _cohorts(
    source: CohortSource, options: dict[str, Any], extras: Extras, progress: Progress
) -> tuple[Cohort, Cohort | None]:
    from viewer.learning import sources
    from viewer.learning.cohort import Selection, select_cohort
    from viewer.learning.diagnoses import match_summary, read_diagnoses, with_diagnoses

    selection = Selection(
        options["label"], options["positive"], options["exclude"], options["recipe"], options["kind"]
    )
    named = (selection.label or "label", *extras.reader_columns, *filter(None, [options["fold_column"]]))
    measurement = sources.measure_source(
        source, options["features"], named, progress, options["inputs"], options["outline"] or "network"
    )
    diagnoses = options["diagnoses"] and read_diagnoses(options["diagnoses"])
    if diagnoses is not None:
        measurement = with_diagnoses(measurement, diagnoses)
        say(match_summary(diagnoses, (sample.patient for sample in measurement.samples)))
    cohort = select_cohort(measurement, selection, source.description)
    return cohort, options["test"] and sources.external_cohort(
        options["test"], cohort, selection, diagnoses, progress
    )


def _draw_and_report(result: Study, outputs: Outputs, out: Path) -> None:
    from viewer.exchange.study_report import save_report
    from viewer.render.system_libraries import check_qt_can_start

    try:
        check_qt_can_start(window=False)
    except InputError as error:
        save_report(result, outputs, (), out)
        raise InputError(f"The tables and the report are written, but not the plots. {error}") from error
    from viewer.render.study_files import drawing_files, save_plots, study_drawings

    drawings = study_drawings(result, outputs)
    save_plots(drawing_files(drawings, out))
    save_report(result, outputs, drawings, out)
