"""Commands that describe what is at hand."""

import json
from pathlib import Path
from typing import Any

import click

from viewer.cli.output import fail_if_any, print_table, say, shown_progress
from viewer.errors import InputError


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list instead of a CSV table.")
def info(paths: tuple[Path, ...], as_json: bool) -> None:
    """List the stacks of images under PATHS, best first. Only headers are read."""
    from viewer.imaging.scan import scan_paths

    with shown_progress() as progress:
        scan = scan_paths(paths, progress)
    entries: list[dict[str, Any]] = []
    for stack in scan.stacks:
        tags, folders = stack.tags, {frame.path.parent for frame in stack.frames}
        spacing = stack.step_mm or tags.thickness_mm, *(tags.spacing_mm or (None, None))
        beside = [
            f"Skipped {item}." for item in scan.skipped if item.is_fault and item.path.parent in folders
        ]
        entries.append(
            {
                "series_uid": tags.series_uid,
                "series_number": tags.series_number,
                "description": tags.description,
                "modality": tags.modality,
                "shape": stack.shape,
                "spacing_mm": [mm and round(mm, 6) for mm in spacing],
                "has_hu": tags.has_hu,
                "first_file": str(stack.frames[0].path),
                "notes": stack.notes + beside,
            }
        )
    if as_json:
        click.echo(json.dumps(entries, indent=2, ensure_ascii=False))
    else:
        for entry in entries:
            entry |= {
                name: " × ".join(str(n or "?") for n in entry[name]) for name in ("shape", "spacing_mm")
            }
            entry["notes"] = " ".join(entry["notes"])
        print_table(entries[0], entries)
    for item in scan.skipped:
        say(f"Skipped {item.path}: {item.reason}")


@click.command()
def models() -> None:
    """List the models at hand, each with its evidence."""
    from viewer.opinion.functions import WITH_TEXTURE
    from viewer.opinion.library import model_files
    from viewer.opinion.model import read_card

    rows: list[dict[str, object]] = []
    for name, path in model_files().items():
        try:
            card = read_card(path)
        except InputError as error:
            rows.append({"name": name, "file": path, "error": str(error)})
            continue
        origin, single, pooled = card.origin, card.evidence[0], card.evidence[-1]
        row: dict[str, object] = {"name": name, "classes": " ".join(card.classes), "kind": card.kind}
        row |= {
            "inputs": card.inputs.function,
            "recipe": card.inputs.recipe if card.inputs.function in WITH_TEXTURE else None,
            "classifier": origin.classifier,
            "validation": origin.validation,
        }
        row |= {"patients": single.patients, "rois": sum(origin.rois)}
        for prefix, evidence in (
            {"": single, "pooled_": pooled}.items() if pooled is not single else [("", single)]
        ):
            auc = evidence.metrics["auc"]
            row |= {
                f"{prefix}auc{end}": round(v, 3)
                for end, v in (("", auc.value), ("_low", auc.low), ("_high", auc.high))
            }
        row |= {
            f"auc_{name.lower().replace(' ', '_')}": round(e.value, 3) for name, e in single.baselines.items()
        }
        if pooled is not single:
            row["pooled_rois"] = round(pooled.rois, 1)
        rows.append(row | {"weaknesses": " ".join(card.wording.weaknesses), "file": path, "error": ""})
    print_table((column for row in rows for column in row), rows)
    fail_if_any([str(row["error"]) for row in rows if row["error"]])


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def demo(folder: Path) -> None:
    """Write the synthetic chest phantom to FOLDER as a DICOM series."""
    from viewer.imaging.demo import write_phantom
    from viewer.imaging.phantom import Phantom

    with shown_progress() as progress:
        paths = write_phantom(folder, Phantom(), progress)
    say(f"{len(paths)} synthetic images are in {folder}")


@click.command()
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def weights(folder: Path | None) -> None:
    """Install VGG16's weights for studies of whole slices: from FOLDER, or else as a 553 MB download."""
    from viewer.opinion.vgg16_weights import install_weights, network_file

    if folder or not network_file().is_file():
        with shown_progress() as progress:
            install_weights(folder, progress)
    say(f"VGG16 is installed as {network_file()}")
