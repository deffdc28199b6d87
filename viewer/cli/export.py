"""The `export` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from viewer.cli.output import fail_if_any, say, shown_progress
from viewer.cli.tables import TABLE
from viewer.errors import InputError, blaming
from viewer.folders import replacing
from viewer.texture.catalogue import RECIPES, Recipe

if TYPE_CHECKING:
    from viewer.exchange.report.contents import Report
    from viewer.progress import Progress

_WITH_MASKS = ("seg", "nifti")


@click.command()
@click.argument("table", type=TABLE)
@click.option(
    "--format", "kind", required=True, type=click.Choice(["text", "pdf", "sr", *_WITH_MASKS], False)
)
@click.option(
    "--out", type=click.Path(path_type=Path), help="A file; for nifti, a new folder. Text needs none."
)
@click.option(
    "--no-identifiers", is_flag=True, help="Leave out names, ids, dates, UIDs, file names and notes."
)
@click.option(
    "--model", "names", multiple=True, help="Ask this model in place of the shipped ones. Repeatable."
)
@click.option("--no-opinions", is_flag=True, help="Ask no model.")
@click.option(
    "--recipe", type=click.Choice(RECIPES), default="hu", help="Of the texture, where there are HU."
)
@click.option("--series", default="", help="Which series, where TABLE has several: its UID or number.")
@click.option(
    "--automatic", is_flag=True, help="With seg or nifti: also write the unreviewed opacity overlay."
)
def export(
    table: Path,
    kind: str,
    out: Path | None,
    no_identifiers: bool,
    names: tuple[str, ...],
    no_opinions: bool,
    recipe: Recipe,
    series: str,
    automatic: bool,
) -> None:
    """Write the findings in TABLE, all of one series, as a report, a DICOM object or masks."""
    if out is None and kind != "text":
        raise click.UsageError(f"--format {kind} needs --out.")
    if automatic and kind not in _WITH_MASKS:
        raise click.UsageError("--automatic goes with --format seg or nifti.")
    if names and no_opinions:
        raise click.UsageError("--model and --no-opinions contradict each other.")
    from viewer.exchange.report.contents import build_report
    from viewer.exchange.report.from_table import request_from_table
    from viewer.exchange.report.request import Options
    from viewer.imaging.files import on_disk
    from viewer.opinion.library import DEFAULT_MODEL, NODULE_MODELS, find_model
    from viewer.opinion.model import load_model

    asked = () if no_opinions or kind in _WITH_MASKS else names or (DEFAULT_MODEL, *NODULE_MODELS)
    models = [load_model(find_model(name)) for name in dict.fromkeys(asked)]
    with shown_progress() as progress:
        request = request_from_table(table, series, Options(not no_identifiers, recipe), progress)
        inputs = {table, *(on_disk(frame.path) for frame in request.series.stack.frames)}
        if out and out.is_file() and any(map(out.samefile, inputs)):
            raise InputError(f"{out} is one of the inputs. Choose another name for --out.")
        report = build_report(request, models, progress)
        remarks = _write(report, kind, out, automatic, progress)
    answered = report.answers_by_model()
    remarks += [
        f"The model {model.name} was not asked: no finding is of its kind, {model.card.kind}."
        for model in models
        if names and model not in answered
    ]
    for remark in remarks:
        say(remark)
    fail_if_any([*(f"Skipped {item}" for item in request.damaged), *request.series.failures.values()])


def _write(report: Report, kind: str, out: Path | None, automatic: bool, progress: Progress) -> list[str]:
    """Returns remarks."""
    from viewer.exchange.report.sentences import report_text, side_conflicts

    remarks = side_conflicts(report)
    if out is None:
        click.echo(report_text(report), nl=False)
    elif kind == "text":
        with blaming(f"Cannot write {out}", OSError), replacing(out) as partial:
            partial.write_text(report_text(report), "utf-8")
    elif kind == "pdf":
        from viewer.render.system_libraries import check_qt_can_start

        check_qt_can_start(window=False)
        from viewer.render.plot import ensure_application
        from viewer.render.report_pdf import save_pdf

        ensure_application()
        save_pdf(report, out, progress)
    elif kind == "nifti":
        from viewer.exchange.results.nifti_masks import save_masks

        remarks += save_masks(report, out, automatic, progress)
    else:
        from viewer.exchange.results.objects import dicom_results, save_dataset

        results = dicom_results(report, progress, sr=kind == "sr", seg=kind == "seg", automatic=automatic)
        remarks += results.remarks
        if kind in results.datasets:
            save_dataset(results.datasets[kind], out)
        if overlay := results.datasets.get("automatic"):
            save_dataset(overlay, beside := out.with_stem(f"{out.stem}-automatic"))
            remarks.append(f"The automatic opacities are in {beside}.")
    return remarks
