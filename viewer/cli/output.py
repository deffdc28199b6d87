"""Tables to standard output; progress and messages to standard error."""

import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import click

from viewer.arrays import Values
from viewer.errors import InputError
from viewer.imaging.sheet import Sheet, write_sheet
from viewer.progress import Progress

# Quicker work shows no bar at all.
_FIRST_LOOK_SECONDS, _LOOK_SECONDS = 1.0, 0.1
_WARNINGS_SAID = 20


def say(message: str) -> None:
    click.echo(message, err=True)


def print_table(
    columns: Iterable[str], rows: Iterable[Mapping[str, object]], arrays: Mapping[str, Values] | None = None
) -> None:
    write_sheet(sys.stdout, list(dict.fromkeys(columns)), rows, arrays=arrays)


def print_extended(
    sheet: Sheet,
    added: list[str],
    results: Iterable[Mapping[str, object] | InputError],
    arrays: Mapping[str, Values] | None = None,
) -> None:
    blank = dict.fromkeys(added)
    rows = (
        {**row.cells, **blank, "error": str(result)}
        if isinstance(result, InputError)
        else {**row.cells, **result, "error": ""}
        for row, result in zip(sheet.rows, results, strict=True)
    )
    print_table([*sheet.columns, *added, "error"], rows, arrays)


def say_warnings(sheet: Sheet, results: Iterable[Mapping[str, object] | InputError]) -> None:
    rows = zip(sheet.rows, results, strict=True)
    warned = [(row, r["warning"]) for row, r in rows if not isinstance(r, InputError) and r["warning"]]
    for row, warning in warned[:_WARNINGS_SAID]:
        say(f"{sheet.path.name}, row {row.number}: {warning}")
    if warned[_WARNINGS_SAID:]:
        say(f"{len(warned) - _WARNINGS_SAID} more rows have a warning.")


def fail_if_any(problems: Sequence[str]) -> None:
    for problem in problems:
        say(problem)
    if problems:
        sys.exit(1)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """A bar on a terminal; a line per stage in a log."""
    progress, over = Progress(), threading.Event()

    def watch() -> None:
        if over.wait(_FIRST_LOOK_SECONDS):
            return
        from rich import console
        from rich import progress as bars

        screen, stage = console.Console(stderr=True), ""
        with bars.Progress(
            console=screen, transient=True, redirect_stdout=False, disable=not screen.is_terminal
        ) as bar:
            task = bar.add_task("")
            while not over.wait(_LOOK_SECONDS):
                if progress.stage != stage:
                    stage = progress.stage
                    bar.reset(task, description=stage)
                    if not screen.is_terminal:
                        say(f"{stage}…")
                bar.update(task, completed=progress.done, total=progress.total or 1)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield progress
    finally:
        progress.cancel()
        over.set()
        watcher.join()
