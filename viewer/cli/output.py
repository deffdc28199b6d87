"""Tables to standard output; progress and messages to standard error."""

import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import click

from viewer.progress import Progress

# Quicker work shows no bar at all.
_FIRST_LOOK_SECONDS, _LOOK_SECONDS = 1.0, 0.1


def say(message: str) -> None:
    click.echo(message, err=True)


def print_table(columns: Iterable[str], rows: Iterable[Mapping[str, object]]) -> None:
    from viewer.imaging.sheet import write_sheet

    write_sheet(sys.stdout, list(dict.fromkeys(columns)), rows)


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
