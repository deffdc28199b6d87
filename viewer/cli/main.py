"""The `groundglass` command. Subcommands import what they need when they run, to start quickly."""

import atexit
import gc
import io
import os
import sys
from pathlib import Path
from typing import Any

import click

from viewer import __version__, folders
from viewer.cli.collection import collection
from viewer.cli.export import export
from viewer.cli.inspect import demo, info, models, weights
from viewer.cli.measure import measure
from viewer.cli.study import study
from viewer.cli.suggest import suggest
from viewer.cli.tables import features, opinion
from viewer.errors import InputError


class _OpensPaths(click.Group):
    """Anything that is not a command is a path for the window."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*self.commands, "--help", "-h", "--version"):
            args = ["view", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_OpensPaths, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="groundglass")
def groundglass() -> None:
    """A chest-CT viewer with live texture features and a second opinion.

    `groundglass [PATH...]` opens the window. The other commands need no display.
    """


@groundglass.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--demo", "with_demo", is_flag=True, help="Open the synthetic chest phantom.")
def view(paths: tuple[Path, ...], with_demo: bool) -> None:
    """Open the window on folders or DICOM files. This is the default."""
    from viewer.render.system_libraries import check_qt_can_start

    check_qt_can_start(window=True)
    from viewer.ui.application import run_window

    sys.exit(run_window(list(paths), with_demo))


for command in (info, features, measure, opinion, suggest, export, study, collection, models, weights, demo):
    groundglass.add_command(command)


def main() -> None:
    # Our matrices are tiny: a BLAS thread pool would only take time to start, and spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and table rows make many objects and little garbage, and a last collection would take 0.3 s.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    folders.ensure_room_to_compile()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    groundglass(prog_name="groundglass")
