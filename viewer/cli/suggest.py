"""The opacity finder on the command line."""

from pathlib import Path

import click

from viewer.cli.output import fail_if_any, print_table, say, shown_progress

_COLUMNS = (
    *("image", "x", "y", "width", "height", "frame", "patient", "kind", "note", "sop_uid", "pixel_digest"),
    *("citation", "score"),
)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--extent", "as_extent", is_flag=True, help="Print each lung's volume and shares instead.")
def suggest(paths: tuple[Path, ...], as_extent: bool) -> None:
    """Print an ROI table of the opacities in the best series under PATHS, best first."""
    from viewer.imaging.incomplete import shortfall
    from viewer.imaging.scan import scan_paths
    from viewer.imaging.series import Series
    from viewer.lungs.suggestion_rows import suggestion_cells
    from viewer.lungs.survey import describe_extent, survey_lungs

    with shown_progress() as progress:
        scan = scan_paths(paths, progress)
        series = Series(scan.stacks[0])
        if len(scan.stacks) > 1:
            say(f"Of {len(scan.stacks)} stacks, this is {series.stack.title}; `groundglass info` lists them.")
        series.load(progress)
        survey = survey_lungs(series, progress)
    stack, extent = series.stack, survey.extent
    if as_extent:
        both = {"bilateral": int(extent.bilateral), "peripheral_share": round(extent.peripheral_share, 3)}
        row: dict[str, object] = {"patient": stack.tags.patient_id, "series_uid": stack.tags.series_uid}
        for name, side in (("right", extent.right), ("left", extent.left)):
            row |= {f"{name}_{key}": round(value, 4) for key, value in side._asdict().items()}
        row |= both | {"nodules": extent.nodules, "covers_lungs": int(extent.covers_lungs)}
        print_table(row, [row])
    else:
        rows = [
            suggestion_cells(series, each)
            | {"patient": stack.tags.patient_id, "citation": stack.frames[each.index].citation}
            | {"score": round(each.score, 3)}
            for each in survey.suggestions
        ]
        print_table(_COLUMNS, rows)
    for line in (*stack.notes, *describe_extent(extent)):
        say(line)
    faults = [f"Skipped {item}" for item in scan.damaged()]
    if count := shortfall(stack.tags):
        faults.append(f"INCOMPLETE: only {count} images of this series came from the PACS.")
    fail_if_any([*faults, *series.failures.values()])
