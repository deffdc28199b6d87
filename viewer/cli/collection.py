"""The `collection` command."""

import re
from pathlib import Path

import click

from viewer.cli.output import fail_if_any, say, shown_progress
from viewer.cli.study import study
from viewer.errors import InputError, blaming
from viewer.learning.settings import Settings


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("study_options", nargs=-1, metavar="[-- STUDY_OPTIONS]")
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Folder for the results."
)
@click.option(
    "--exclude", multiple=True, metavar="DIAGNOSIS", help="Leave this folder out, such as the normal scans."
)
@click.option(
    "--rois", type=click.IntRange(1), default=10, show_default=True, help="The most ROIs from one scan."
)
@click.option("--name", default="collection", show_default=True, help="The model's name.")
@click.option("--table-only", is_flag=True, help="Stop after the ROI table.")
@click.option("--allow-failed", is_flag=True, help="Exit with 0 even if scans failed. They are still named.")
@click.pass_context
def collection(
    context: click.Context,
    folder: Path,
    study_options: tuple[str, ...],
    out: Path,
    exclude: tuple[str, ...],
    rois: int,
    name: str,
    table_only: bool,
    allow_failed: bool,
) -> None:
    """Turn FOLDER/diagnosis/patient/ into an ROI table and a validated model.

    The same command resumes an interrupted run. Options after -- go to `groundglass study`.
    """
    from viewer.learning.collection import (
        coverage,
        find_patients,
        identities,
        save_card,
        save_tables,
        survey_patients,
    )
    from viewer.opinion.model import SUFFIX

    def study_context(*more: str) -> click.Context:
        files = {"--out": out / "study", "--save-model": out / f"{name}{SUFFIX}", "--card": card}
        ours = [f"{option}={path}" for option, path in files.items()]
        return study.make_context(
            "study", [str(table.absolute()), *ours, *more, *study_options], context.parent
        )

    table, card, kept = out / "rois.csv", out / "card.toml", out / "progress"
    # Whatever can be refused is refused before the long work.
    if not re.fullmatch(r"\w[\w .-]{0,79}", name):
        raise InputError(
            f"'{name}' cannot name a model: use up to 80 letters, digits, spaces, dots and hyphens."
        )
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"{out} is inside the collection, where it would be taken for scans. Choose another --out."
        )
    patients = find_patients(folder, exclude)
    if not table_only and len({patient.diagnosis for patient in patients}) < 2:
        raise InputError(
            f"There is only one diagnosis, '{patients[0].diagnosis}', and a model needs two. "
            "The layout is FOLDER/diagnosis/patient/images; --table-only makes just the table."
        )
    with blaming(f"Cannot create {out}", OSError):
        if not kept.is_dir() and (taken := [f for f in (table, card, out / "patients.csv") if f.exists()]):
            raise InputError(f"{taken[0]} is not from this command, and would be lost. Choose another --out.")
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        kept.mkdir(exist_ok=True)
        card.touch()
    study_context()

    results = {}
    with shown_progress() as progress:
        for patient, result, recalled in survey_patients(patients, kept, progress):
            results[patient] = result
            found = f"opacities: {len(result.opacities)}" + " (from an earlier run)" * recalled
            outcome = f"left out: {result.error}" if result.error else found
            say(f"{len(results)} of {len(patients)}, {patient.name}, {outcome}")
    names, remarks = identities(results)
    save_tables(results, names, rois, out)
    save_card(card, name, results)
    for line in (*remarks, *coverage(results), f"The ROI table is {table}"):
        say(line)
    used = {names[patient] for patient, result in results.items() if result.opacities}
    if not used:
        raise InputError(f"No scan gave a rectangle: {out / 'patients.csv'} says why.")
    if not table_only:
        fewer_folds = [f"--folds={max(len(used), 2)}"] if len(used) < (Settings().folds or 0) else []
        with study_context(*fewer_folds) as asked:
            study.invoke(asked)
    if (failed := sum(bool(result.error) for result in results.values())) and not allow_failed:
        fail_if_any([f"Scans that failed and were left out: {failed}. {out / 'patients.csv'} says why."])
